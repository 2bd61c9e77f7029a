//! Sending a view's publications to the site's own stream.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use async_nats::jetstream::Context;
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use xsieve_broker::{
    Checkpoint, Error, Fetched, FramedRecords, LinkProgress, LinkScope, Mode, Poll, QueuedExport,
    Result, Source, Span, off_thread,
};

use crate::boundary::{Crossing, KeyChanges};
use crate::wire::{Label, PartHeader, digest};
use crate::{Address, Boundary, NEWS_WAIT, Nats, SigningKey};

/// This is well below the usual limit of 1 MiB, as a server on the way may have a lower one.
const MAX_PART_BYTES: usize = 256 << 10;
const MIN_PART_BYTES: usize = 512;
const ROOM_FOR_HEADERS: usize = 4 << 10;
/// Other nodes do not announce what they queue, so a shared store is asked this often.
const SHARED_QUEUE_CHECK_INTERVAL: Duration = Duration::from_millis(100);

pub struct Export {
    link: String,
    nats: Arc<Nats>,
    address: Address,
    key: SigningKey,
    boundary: Arc<Boundary>,
    /// This is false after any failed fetch, so that the next one makes the stream if it is gone.
    has_stream: AtomicBool,
}

/// Names the last publication that has been dealt with. It is stored as the link's checkpoint.
#[derive(Default, Serialize, Deserialize)]
struct ExportPosition {
    sequence: i64,
    number: i64,
    #[serde(flatten)]
    progress: LinkProgress,
}

/// A queued publication that has been through the boundary.
struct Screened {
    publication: QueuedExport,
    /// This is what may cross, or else why nothing may.
    crossing: Result<Crossing>,
}

impl ExportPosition {
    /// Numbers that are skipped were dropped from the queue, and count as missed.
    fn advance(&mut self, screened: &Screened) {
        let publication = &screened.publication;
        if publication.number <= self.number {
            return;
        }

        let passed = (publication.number - self.number) as u64;
        let crossed = u64::from(screened.crossing.is_ok());
        self.progress.crossed += crossed;
        self.progress.missed += passed - crossed;
        self.sequence = publication.sequence;
        self.number = publication.number;
    }
}

impl Export {
    /// `link` is the export's name as a source.
    pub fn new(
        link: String,
        nats: Arc<Nats>,
        address: Address,
        key: SigningKey,
        boundary: Boundary,
    ) -> Self {
        Self {
            link,
            nats,
            address,
            key,
            boundary: Arc::new(boundary),
            has_stream: AtomicBool::new(false),
        }
    }

    /// Sends queued publications until none is left, or it is time to note the progress.
    async fn send_queued(&self, jetstream: &Context, poll: &Poll) -> Result<Vec<Fetched>> {
        let mut position: ExportPosition = poll.checkpoint().unwrap_or_default();
        let mut fetched = Vec::new();
        let mut previous = None;
        let started = Instant::now();

        while let Some(next) = self.screen_next(poll, previous.as_ref()).await? {
            // A reload may have replaced this export with one that lets less through.
            if !poll.is_for(self) {
                break;
            }

            match &next.crossing {
                Ok(crossing) => {
                    let label = self.label(&next.publication, &crossing.xml, poll.view.mode);
                    match self.send(jetstream, label, crossing.xml.as_bytes()).await {
                        Ok(()) => {
                            self.note_crossed(poll, &next.publication, &crossing.keys)
                                .await?
                        }
                        Err(cause) if previous.is_none() => return Err(cause),
                        // What has crossed is noted first. The next fetch meets the failure again.
                        Err(_) => break,
                    }
                }
                Err(cause) => {
                    let error = cause.clone().with_context("a publication was not exported");
                    fetched.push(Fetched::Failed(error));
                }
            }

            position.advance(&next);
            previous = Some(next.publication);
            if started.elapsed() > NEWS_WAIT {
                break;
            }
        }

        fetched.push(Fetched::Passed(Checkpoint::of(&position)));
        Ok(fetched)
    }

    /// Reads the next publication of the queue, and takes it through the boundary.
    async fn screen_next(
        &self,
        poll: &Poll,
        previous: Option<&QueuedExport>,
    ) -> Result<Option<Screened>> {
        let Some(publication) = poll.exports.next(&self.link, previous).await? else {
            return Ok(None);
        };

        let boundary = self.boundary.clone();
        let view = poll.view.clone();
        let screen = move || {
            let crossing = match publication.documents() {
                Ok(mut documents) => boundary.apply(&mut documents, &view, publication.at),
                Err(error) => Err(error),
            };
            Screened {
                publication,
                crossing,
            }
        };
        let mut screened = off_thread(screen).await?;
        if let Ok(crossing) = &mut screened.crossing {
            let place = self.place(poll, &screened.publication);
            let earlier = poll
                .exports
                .last_crossed(place, &crossing.keys.stopped_before)
                .await?;
            crossing.xml += &self.withdrawals(earlier, &crossing.keys).await?;
        }
        Ok(Some(screened))
    }

    /// They follow the publication's records, as each stands for its key's last word in it.
    async fn withdrawals(
        &self,
        mut groups: Vec<FramedRecords>,
        keys: &KeyChanges,
    ) -> Result<String> {
        groups.extend_from_slice(&keys.stopped_within);
        if groups.is_empty() {
            return Ok(String::new());
        }
        let boundary = self.boundary.clone();
        off_thread(move || {
            groups
                .iter()
                .map(|group| boundary.withdrawal_of(group))
                .collect()
        })
        .await?
    }

    /// This follows the sending, so that a publication which is sent again withdraws no less than
    /// the importer still has.
    async fn note_crossed(
        &self,
        poll: &Poll,
        publication: &QueuedExport,
        keys: &KeyChanges,
    ) -> Result {
        let place = self.place(poll, publication);
        if publication.is_deletion {
            return poll.exports.note_scope_deleted(place).await;
        }
        if keys.stopped.is_empty() && keys.passing.is_empty() {
            return Ok(());
        }
        poll.exports
            .note_crossed(place, &keys.passing, &keys.stopped)
            .await
    }

    fn place<'a>(&'a self, poll: &'a Poll, publication: &'a QueuedExport) -> LinkScope<'a> {
        LinkScope {
            link: &self.link,
            view: &poll.view_name,
            scope: &publication.scope,
        }
    }

    fn label(&self, publication: &QueuedExport, xml: &str, mode: Mode) -> Label {
        let mut route = publication.route.clone();
        route.push(self.address.site.clone());
        Label {
            from: self.address.clone(),
            number: publication.number,
            numbered_at: publication.numbered_at,
            published_at: publication.at,
            scope: publication.scope.clone(),
            mode,
            route,
            bytes: xml.len(),
            sha256: digest(xml.as_bytes()),
            deleted: publication.is_deletion,
        }
    }

    /// Each part waits for the one before, so that a failure leaves no gap before a later one.
    async fn send(&self, jetstream: &Context, label: Label, xml: &[u8]) -> Result {
        let max_payload = jetstream.client().max_payload();
        let part_bytes = max_payload
            .saturating_sub(ROOM_FOR_HEADERS)
            .clamp(MIN_PART_BYTES, MAX_PART_BYTES);

        let mut header = PartHeader { label, offset: 0 };
        // An empty publication is sent too, as it shows that the scope is alive.
        if xml.is_empty() {
            return self.send_part(jetstream, &header, xml).await;
        }
        for part in xml.chunks(part_bytes) {
            self.send_part(jetstream, &header, part).await?;
            header.offset += part.len();
        }
        Ok(())
    }

    async fn send_part(&self, jetstream: &Context, header: &PartHeader, part: &[u8]) -> Result {
        let not_taken = |error| Error::failed("NATS did not take a message", error);
        let headers = self.key.sign(header, part)?;
        let acknowledgement = jetstream
            .publish_with_headers(self.address.subject(), headers, part.to_vec().into())
            .await
            .map_err(not_taken)?;
        acknowledgement.await.map_err(not_taken)?;
        Ok(())
    }

    async fn has_queued(&self, poll: &Poll) -> Result<bool> {
        poll.exports.has_queued(&self.link).await
    }
}

#[async_trait]
impl Source for Export {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        self.boundary.check(&poll.view)?;

        let had_stream = self.has_stream.swap(false, Ordering::Relaxed);
        let jetstream = self.nats.jetstream(None).await?;
        if !had_stream {
            let name = self.address.stream();
            let subject = self.address.subject();
            self.nats.ensure_stream(&jetstream, &name, &subject).await?;
        }

        let fetched = self.send_queued(&jetstream, poll).await?;
        self.has_stream.store(true, Ordering::Relaxed);
        Ok(fetched)
    }

    async fn follow(&self, poll: &Poll) -> Result<bool> {
        let mut news = poll.news();
        let started = Instant::now();

        // The checkpoint is committed by now, so what it covers can leave the queue.
        if let Some(position) = poll.checkpoint::<ExportPosition>()
            && self.has_queued(poll).await?
        {
            poll.exports
                .finish(&self.link, position.sequence, position.number)
                .await?;
        }

        let check_interval = if poll.is_store_shared() {
            SHARED_QUEUE_CHECK_INTERVAL
        } else {
            NEWS_WAIT
        };
        while started.elapsed() < NEWS_WAIT && !self.has_queued(poll).await? {
            let _ = timeout(check_interval, news.changed()).await;
        }
        Ok(true)
    }

    fn exports_within(&self) -> Option<Span> {
        Some(self.nats.settings.keep)
    }
}
