//! Anyone's messages as publications. All nodes pull from one durable consumer, and acknowledge
//! after the commit.

use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream::Message;
use async_nats::jetstream::consumer::PullConsumer;
use async_trait::async_trait;
use tokio::sync::Mutex;
use xsieve_broker::{Fetched, Mode, Poll, Publishable, Source};
use xsieve_formats::Origin;
use xsieve_sources::Input;

use crate::connection::pull;
use crate::settings::ConsumerSettings;
use crate::{Nats, check_subject, words};

/// After this, what a dead node held goes to another. A repeat does no harm.
const ACK_WAIT: Duration = Duration::from_secs(12);
const MESSAGES_AT_ONCE: u64 = 64;

pub struct NatsSource {
    nats: Arc<Nats>,
    subject: String,
    consumer: String,
    domain: Option<String>,
    input: Input,
    /// With the messages that are not yet acknowledged.
    reading: Mutex<Option<(PullConsumer, Vec<Message>)>>,
}

impl NatsSource {
    pub fn new(
        nats: Arc<Nats>,
        subject: String,
        consumer: String,
        domain: Option<String>,
        input: Input,
    ) -> Result<Self, String> {
        check_subject(&subject, true).map_err(|cause| format!("subject: {cause}"))?;
        if consumer.contains('.') || check_subject(&consumer, false).is_err() {
            return Err("consumer must be one word".into());
        }
        Ok(Self {
            nats,
            subject,
            consumer,
            domain,
            input,
            reading: Mutex::default(),
        })
    }

    async fn open(&self, mode: Mode) -> Result<PullConsumer, String> {
        let (jetstream, subject) = (
            self.nats.jetstream(self.domain.as_deref()).await?,
            &self.subject,
        );
        let stream = jetstream.stream_by_subject(subject).await;
        let stream = stream
            .map_err(|error| format!("cannot find a stream that holds {subject}: {error}"))?;
        let name = &self.consumer;
        let settings = ConsumerSettings {
            stream: &stream,
            name,
            subject,
            ack_wait: ACK_WAIT,
            // State depends on order, which NATS keeps only for one message at a time.
            max_ack_pending: if mode == Mode::Stream { 1024 } else { 1 },
        };
        settings
            .apply(&jetstream)
            .await
            .map_err(|cause| format!("cannot make the consumer {name}: {cause}"))?;
        let consumer = jetstream.get_consumer_from_stream(name, &stream).await;
        consumer.map_err(|error| format!("cannot open the consumer {name}: {error}"))
    }

    async fn read(&self, message: &Message, poll: &Poll) -> Result<Publishable, String> {
        let (info, subject) = (message.info().map_err(words)?, &message.subject);
        let read = self
            .input
            .read(message.payload.to_vec(), Origin::default(), poll)
            .await;
        let mut data = read.map_err(|cause| {
            format!(
                "message {} on {subject} was refused: {cause}",
                info.stream_sequence
            )
        })?;
        if self.subject.contains(['*', '>']) && poll.scope.is_empty() {
            data.scope = subject.to_string();
        }
        let idempotency_key = Some(format!(
            "{} {} {}",
            info.stream, info.stream_sequence, info.published
        ));
        Ok(Publishable {
            is_message: true,
            idempotency_key,
            ..data
        })
    }
}

#[async_trait]
impl Source for NatsSource {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>, String> {
        let mut slot = self.reading.lock().await;
        let (_, messages) = match &*slot {
            Some(reading) => reading,
            None => slot.insert((self.open(poll.view.mode).await?, Vec::new())),
        };
        let mut fetched = Vec::new();
        for message in messages {
            fetched.push(
                self.read(message, poll)
                    .await
                    .map_or_else(Fetched::Failed, Fetched::Data),
            );
        }
        Ok(fetched)
    }

    async fn follow(&self, poll: &Poll) -> Result<bool, String> {
        let mut slot = self.reading.lock().await;
        let Some((consumer, committed)) = slot.take() else {
            return Ok(true);
        };
        for message in &committed {
            message.ack().await.map_err(words)?;
        }
        let last = committed
            .last()
            .filter(|_| poll.view.mode == Mode::Stream)
            .and_then(|own| own.info().ok());
        let messages = pull(
            &consumer,
            last.map_or(0, |info| info.pending),
            MESSAGES_AT_ONCE,
        )
        .await?;
        if messages.is_empty() {
            // Silence may also be a broken link.
            consumer
                .get_info()
                .await
                .map_err(|error| format!("cannot reach the consumer {}: {error}", self.consumer))?;
        }
        *slot = Some((consumer, messages));
        Ok(true)
    }

    fn is_shared(&self) -> bool {
        true
    }
}
