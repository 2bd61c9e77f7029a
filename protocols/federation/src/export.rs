//! Sending a view's publications to the site's own stream.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use async_nats::jetstream::Context;
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use xsieve_broker::{Checkpoint, Fetched, LinkProgress, Outbound, Poll, Source, Span};

use crate::wire::{Head, Label, digest};
use crate::{Address, Boundary, Nats, SigningKey, WAIT, words};

/// Well below the usual limit of 1 MiB, as a server on the way may have a lower one.
const PART_BYTES: usize = 256 << 10;
const ROOM_FOR_HEADERS: usize = 4 << 10;
/// Other nodes do not announce what they queue.
const LOOK_AGAIN: Duration = Duration::from_millis(100);

pub struct Export {
    link: String,
    nats: Arc<Nats>,
    address: Address,
    key: SigningKey,
    boundary: Arc<Boundary>,
    has_stream: AtomicBool,
}

/// The last publication that has been dealt with.
#[derive(Default, Serialize, Deserialize)]
struct Position {
    sequence: i64,
    number: i64,
    #[serde(flatten)]
    progress: LinkProgress,
}

impl Position {
    fn pass(&mut self, publication: &Outbound, has_crossed: bool) {
        if publication.number > self.number {
            self.progress.missed +=
                (publication.number - self.number) as u64 - u64::from(has_crossed);
            self.progress.crossed += u64::from(has_crossed);
            (self.sequence, self.number) = (publication.sequence, publication.number);
        }
    }
}

impl Export {
    /// `link` is its name as a source.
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

    /// One part after the other, so that a failure leaves no gap before a later one.
    async fn send(
        &self,
        jetstream: &Context,
        publication: &Outbound,
        xml: &[u8],
        poll: &Poll,
    ) -> Result<(), String> {
        let label = Label {
            from: self.address.clone(),
            number: publication.number,
            numbered_at: publication.numbered_at,
            published_at: publication.at,
            scope: publication.scope.clone(),
            mode: poll.view.mode,
            route: publication
                .route
                .iter()
                .chain([&self.address.site])
                .cloned()
                .collect(),
            bytes: xml.len(),
            sha256: digest(xml),
        };
        let size = jetstream
            .client()
            .max_payload()
            .saturating_sub(ROOM_FOR_HEADERS)
            .clamp(512, PART_BYTES);
        let mut head = Head { label, offset: 0 };
        for part in xml.chunks(size).chain(xml.is_empty().then_some(xml)) {
            let sent = jetstream.publish_with_headers(
                self.address.subject(),
                self.key.seal(&head, part)?,
                part.to_vec().into(),
            );
            async { sent.await?.await }
                .await
                .map_err(|error| format!("NATS did not take a message: {error}"))?;
            head.offset += part.len();
        }
        Ok(())
    }
}

#[async_trait]
impl Source for Export {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>, String> {
        self.boundary.check(&poll.view)?;
        let had_stream = self.has_stream.swap(false, Ordering::Relaxed);
        let jetstream = self.nats.jetstream(None).await?;
        if !had_stream {
            self.nats
                .ensure_stream(&jetstream, self.address.stream(), self.address.subject())
                .await?;
        }
        let (mut position, mut fetched) = (
            poll.checkpoint::<Position>().unwrap_or_default(),
            Vec::new(),
        );
        let (started, mut previous) = (Instant::now(), None);
        while let Some(next) = poll
            .broker
            .next_outbound(&self.link, previous.as_ref())
            .await
            .map_err(words)?
        {
            let (boundary, view) = (self.boundary.clone(), poll.view.clone());
            let allowed = xsieve_broker::off_thread(move || {
                (
                    next.documents()
                        .map_err(words)
                        .and_then(|mut docs| boundary.apply(&mut docs, &view, next.at)),
                    next,
                )
            });
            let (allowed, next) = allowed.await.map_err(words)?;
            if !poll.is_for(self) {
                break;
            }
            match &allowed {
                Ok(xml) => match self.send(&jetstream, &next, xml.as_bytes(), poll).await {
                    Err(cause) if previous.is_none() => return Err(cause),
                    // What has crossed is noted first, and the next round meets the failure again.
                    Err(_) => break,
                    Ok(()) => {}
                },
                Err(cause) => fetched.push(Fetched::Failed(format!(
                    "a publication was not exported: {cause}"
                ))),
            }
            position.pass(&next, allowed.is_ok());
            previous = Some(next);
            if started.elapsed() > WAIT {
                break;
            }
        }
        self.has_stream.store(true, Ordering::Relaxed);
        fetched.push(Fetched::Passed(Checkpoint::of(&position)));
        Ok(fetched)
    }

    async fn follow(&self, poll: &Poll) -> Result<bool, String> {
        let (broker, mut news, started) = (&poll.broker, poll.broker.news(), Instant::now());
        let is_waiting = async || broker.has_outbound(&self.link).await.map_err(words);
        if let Some(Position {
            sequence, number, ..
        }) = poll.checkpoint()
            && is_waiting().await?
        {
            broker
                .finish_outbound(&self.link, sequence, number)
                .await
                .map_err(words)?;
        }
        while started.elapsed() < WAIT && !is_waiting().await? {
            let _ = tokio::time::timeout(
                if broker.store().is_shared() {
                    LOOK_AGAIN
                } else {
                    WAIT
                },
                news.changed(),
            )
            .await;
        }
        Ok(true)
    }

    fn exports_within(&self) -> Option<Span> {
        Some(self.nats.settings.keep)
    }
}
