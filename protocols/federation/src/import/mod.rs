//! Reading another site's export. The position is the importer's own, and is committed with each
//! publication.

mod order;

use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream::Message;
use async_nats::jetstream::consumer::{AckPolicy, DeliverPolicy, PullConsumer, pull};
use async_nats::jetstream::stream::Stream;
use async_trait::async_trait;
use order::{Arrival, Assembly, Position};
use tokio::sync::Mutex;
use xsieve_broker::{Checkpoint, Fetched, Mode, Poll, Publishable, Source};

use crate::connection::pull;
use crate::wire::{Label, open};
use crate::{Address, Nats, PublicKey, words};

const MESSAGES_AT_ONCE: u64 = 64;

pub struct Import {
    nats: Arc<Nats>,
    own_site: String,
    from: Address,
    domain: Option<String>,
    keys: Vec<PublicKey>,
    /// Taken out while it is used, so that any failure leads to a new one, from the committed
    /// position.
    reader: Mutex<Option<Reader>>,
}

struct Reader {
    stream: Stream,
    consumer: PullConsumer,
    /// How many messages the consumer has given.
    received: u64,
    unread: Vec<Message>,
    assembly: Assembly,
    /// What the broker has committed, if all went well.
    handed_on: Option<Checkpoint>,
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

    fn unreachable(&self, error: impl std::fmt::Display) -> String {
        let (stream, Address { site, export }) = (self.from.stream(), &self.from);
        match error.to_string() {
            cause if cause.contains("stream not found") => {
                format!(
                    "there is no stream {stream}; check that {site} exports {export:?}, and in which domain"
                )
            }
            cause => format!("cannot reach the stream {stream}: {cause}"),
        }
    }

    async fn open(
        &self,
        position: &mut Position,
        fetched: &mut Vec<Fetched>,
    ) -> Result<Reader, String> {
        let (jetstream, name) = (
            self.nats.jetstream(self.domain.as_deref()).await?,
            self.from.stream(),
        );
        let stream = jetstream
            .get_stream(&name)
            .await
            .map_err(|error| self.unreachable(error))?;
        let (created, state) = (
            stream.cached_info().created.to_string(),
            &stream.cached_info().state,
        );
        position.sequence = position.refused_after.take().unwrap_or(position.sequence);
        if position.stream_created != created || state.last_sequence < position.sequence {
            (position.stream_created, position.sequence) = (created, 0);
        } else if state.first_sequence > position.sequence + 1 {
            let (first, last) = (position.sequence + 1, state.first_sequence - 1);
            fetched.push(Fetched::Failed(format!(
                "missed messages {first} to {last} of {name}, which it no longer keeps"
            )));
        }
        position.sequence = position
            .sequence
            .max(state.first_sequence.saturating_sub(1));
        let config = pull::Config {
            deliver_policy: DeliverPolicy::ByStartSequence {
                start_sequence: position.sequence + 1,
            },
            ack_policy: AckPolicy::None,
            inactive_threshold: Duration::from_secs(120),
            memory_storage: true,
            num_replicas: 1,
            ..Default::default()
        };
        let consumer = stream
            .create_consumer(config)
            .await
            .map_err(|error| format!("cannot read {name}: {error}"))?;
        let waiting = consumer.cached_info().num_pending;
        position.progress.waiting = waiting;
        // Read at once, or a link that cannot get past them would seem well after each try.
        let unread = if waiting > 0 {
            pull(&consumer, waiting, MESSAGES_AT_ONCE).await?
        } else {
            Vec::new()
        };
        Ok(Reader {
            stream,
            consumer,
            received: 0,
            unread,
            assembly: Assembly::default(),
            handed_on: None,
        })
    }

    fn publishable(
        &self,
        label: Label,
        xml: Vec<u8>,
        position: &mut Position,
        poll: &Poll,
    ) -> Result<Option<Fetched>, String> {
        let (site, is_snapshot) = (&self.from.site, poll.view.mode == Mode::Snapshot);
        if label.route.contains(&self.own_site) || is_snapshot && xml.is_empty() {
            return Ok(None);
        }
        // Taken for the whole state, news would end every other alert.
        if is_snapshot && label.mode != Mode::Snapshot {
            return Err(format!(
                "{site} sends no snapshots, so this view's mode must be update or stream"
            ));
        }
        position.progress.crossed += 1;
        position.progress.lag_ms = (poll.broker.now() - label.published_at).millis();
        Ok(Some(Fetched::Data(Publishable {
            scope: if label.scope.is_empty() {
                site.clone()
            } else {
                format!("{site}/{}", label.scope)
            },
            is_quiet: xml.is_empty(),
            xml,
            checkpoint: Some(Checkpoint::of(position)),
            is_message: true,
            route: label.route,
            ..Publishable::default()
        })))
    }
}

#[async_trait]
impl Source for Import {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>, String> {
        let (mut slot, mut fetched) = (self.reader.lock().await, Vec::new());
        let mut position: Position = poll.checkpoint().unwrap_or_default();
        let mut reader = match slot.take().filter(|own| own.handed_on == poll.checkpoint) {
            Some(reader) => reader,
            None => self.open(&mut position, &mut fetched).await?,
        };
        let (unread, from, keys) = (
            std::mem::take(&mut reader.unread),
            self.from.clone(),
            self.keys.clone(),
        );
        let verify = move |message: Message| {
            (
                open(message.headers.as_ref(), &message.payload, &from, &keys),
                message,
            )
        };
        let verified =
            xsieve_broker::off_thread(move || unread.into_iter().map(verify).collect::<Vec<_>>());
        for (head, message) in verified.await.map_err(words)? {
            let info = message.info().map_err(words)?;
            reader.received += 1;
            if info.consumer_sequence != reader.received {
                return Err("the link dropped messages, which will be read again".into());
            }
            position.progress.waiting = info.pending;
            let part = head.map(|head| (head, &message.payload[..]));
            for arrival in
                reader
                    .assembly
                    .take(info.stream_sequence, part, poll.limit(), &mut position)
            {
                fetched.extend(match arrival {
                    Arrival::Whole(label, xml) => {
                        self.publishable(*label, xml, &mut position, poll)?
                    }
                    Arrival::Trouble(cause) => Some(Fetched::Failed(cause)),
                });
            }
        }
        // Otherwise a link with the wrong key would seem well whenever it is quiet.
        if position.refused_after.is_some() && fetched.is_empty() {
            fetched.push(Fetched::Failed(
                "the last message was refused, as none of public_keys signed it".into(),
            ));
        }
        fetched.push(Fetched::Passed(
            reader.handed_on.insert(Checkpoint::of(&position)).clone(),
        ));
        *slot = Some(reader);
        Ok(fetched)
    }

    async fn follow(&self, poll: &Poll) -> Result<bool, String> {
        let mut slot = self.reader.lock().await;
        let Some(mut reader) = slot.take() else {
            return Ok(true);
        };
        let position: Position = poll.checkpoint().unwrap_or_default();
        let waiting = position.progress.waiting;
        reader.unread = pull(&reader.consumer, waiting, MESSAGES_AT_ONCE).await?;
        if reader.unread.is_empty() {
            // Silence may also be a broken link, or messages that expired unread.
            let given = reader
                .consumer
                .get_info()
                .await
                .map_err(|error| self.unreachable(error))?
                .delivered;
            let kept = reader
                .stream
                .get_info()
                .await
                .map_err(|error| self.unreachable(error))?
                .state;
            if given.consumer_sequence != reader.received
                || waiting > 0
                || kept.first_sequence > position.sequence + 1
            {
                return Ok(true);
            }
        }
        *slot = Some(reader);
        Ok(true)
    }
}
