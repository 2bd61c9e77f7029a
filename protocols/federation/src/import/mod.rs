//! Reading another site's export. The position is the importer's own, and is committed with each
//! publication.

mod order;
mod position;
mod reader;

use std::mem;
use std::sync::Arc;

use async_nats::jetstream::Message;
use async_trait::async_trait;
use order::{StreamMessage, WholePublication};
use position::ImportPosition;
use reader::StreamReader;
use tokio::sync::Mutex;
use xsieve_broker::{
    Checkpoint, Error, Fetched, Mode, Poll, Publishable, Result, Source, off_thread,
};

use crate::signing::verified_header;
use crate::wire::PartHeader;
use crate::{Address, Nats, PublicKey};

pub struct Import {
    nats: Arc<Nats>,
    own_site: String,
    from: Address,
    domain: Option<String>,
    keys: Vec<PublicKey>,
    /// The reader is taken out while it is used, so that any failure leads to a new one, which
    /// starts from the committed position.
    reader: Mutex<Option<StreamReader>>,
}

struct CheckedMessage {
    message: Message,
    /// This is `None` if the site did not sign the message.
    header: Option<PartHeader>,
}

impl Import {
    pub fn new(
        nats: Arc<Nats>,
        own_site: String,
        from: Address,
        domain: Option<String>,
        keys: Vec<PublicKey>,
    ) -> Self {
        Self {
            nats,
            own_site,
            from,
            domain,
            keys,
            reader: Mutex::default(),
        }
    }

    async fn check_signatures(&self, messages: Vec<Message>) -> Result<Vec<CheckedMessage>> {
        let from = self.from.clone();
        let keys = self.keys.clone();
        let check = move |message: Message| {
            let header = verified_header(message.headers.as_ref(), &message.payload, &from, &keys);
            CheckedMessage { message, header }
        };
        let check_all = move || messages.into_iter().map(check).collect();
        off_thread(check_all).await
    }

    /// Turns the reader's unread messages into publications and problems.
    async fn read_unread(
        &self,
        reader: &mut StreamReader,
        position: &mut ImportPosition,
        poll: &Poll,
    ) -> Result<Vec<Fetched>> {
        let unread = mem::take(&mut reader.unread);
        let mut fetched = Vec::new();
        for checked in self.check_signatures(unread).await? {
            let info = checked.message.info().map_err(Error::unavailable_from)?;
            reader.count_message(info.consumer_sequence)?;
            position.progress.waiting = info.pending;

            let message = StreamMessage {
                sequence: info.stream_sequence,
                header: checked.header,
                bytes: &checked.message.payload,
            };
            let arrival = reader.assembly.receive(message, poll.limit(), position);
            for problem in arrival.problems {
                fetched.push(Fetched::Failed(problem.into()));
            }
            if let Some(whole) = arrival.publication
                && let Some(data) = self.publishable(whole, position, poll)?
            {
                fetched.push(Fetched::Data(data));
            }
        }
        Ok(fetched)
    }

    /// Gives `None` for a publication that this site has no use for.
    fn publishable(
        &self,
        whole: WholePublication,
        position: &mut ImportPosition,
        poll: &Poll,
    ) -> Result<Option<Publishable>> {
        let WholePublication { label, xml } = whole;
        let site = &self.from.site;
        let wants_snapshots = poll.view.mode == Mode::Snapshot;

        let has_been_here = label.route.contains(&self.own_site);
        let is_quiet = xml.is_empty() && !label.deleted;
        if has_been_here || (wants_snapshots && is_quiet) {
            return Ok(None);
        }
        // News that was taken for the whole state would end every other alert.
        if wants_snapshots && label.mode != Mode::Snapshot {
            return Err(Error::invalid(format!(
                "{site} sends no snapshots, so this view's mode must be update or stream"
            )));
        }

        position.progress.crossed += 1;
        position.progress.lag_ms = (poll.now() - label.published_at).millis();

        let scope = if label.scope.is_empty() {
            site.clone()
        } else {
            format!("{site}/{}", label.scope)
        };
        Ok(Some(Publishable {
            scope,
            is_quiet,
            deletes_scope: label.deleted,
            xml,
            checkpoint: Some(Checkpoint::of(position)),
            is_message: true,
            route: label.route,
            ..Publishable::default()
        }))
    }
}

#[async_trait]
impl Source for Import {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        let mut slot = self.reader.lock().await;
        let mut position: ImportPosition = poll.checkpoint().unwrap_or_default();
        let mut fetched = Vec::new();

        // A reader can go on only if the broker committed all that the reader last gave it.
        let mut reader = match slot.take() {
            Some(reader) if reader.last_checkpoint == poll.checkpoint => reader,
            _ => {
                let jetstream = self.nats.jetstream(self.domain.as_deref()).await?;
                StreamReader::open(&jetstream, &self.from, &mut position, &mut fetched).await?
            }
        };
        fetched.extend(self.read_unread(&mut reader, &mut position, poll).await?);

        // Without this, a link with the wrong key would seem well whenever it is quiet.
        if position.refused_after.is_some() && fetched.is_empty() {
            let cause = "the last message was refused, as none of public_keys signed it";
            fetched.push(Fetched::Failed(Error::unavailable(cause)));
        }

        let checkpoint = Checkpoint::of(&position);
        reader.last_checkpoint = Some(checkpoint.clone());
        fetched.push(Fetched::Passed(checkpoint));
        *slot = Some(reader);
        Ok(fetched)
    }

    async fn follow(&self, poll: &Poll) -> Result<bool> {
        let mut slot = self.reader.lock().await;
        let Some(mut reader) = slot.take() else {
            return Ok(true);
        };
        let position: ImportPosition = poll.checkpoint().unwrap_or_default();
        reader.pull_more(&position).await?;

        if reader.unread.is_empty() {
            let is_up_to_date = reader
                .is_up_to_date(&position)
                .await
                .map_err(|failure| failure.into_error(&self.from))?;
            if !is_up_to_date {
                // The reader is dropped, and the next fetch opens another.
                return Ok(true);
            }
        }
        *slot = Some(reader);
        Ok(true)
    }
}
