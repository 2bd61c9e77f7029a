//! Anyone's messages as publications. All nodes pull from one durable consumer, and acknowledge
//! after the commit.

use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream::Message;
use async_nats::jetstream::consumer::PullConsumer;
use async_trait::async_trait;
use tokio::sync::Mutex;
use xsieve_broker::{Error, Fetched, Mode, Poll, Publishable, Result, Source};
use xsieve_formats::Origin;
use xsieve_sources::Input;

use crate::Nats;
use crate::pulling::pull;
use crate::settings::ConsumerSettings;
use crate::subject::{check_subject, check_subject_pattern, has_wildcards};

/// After this long, what a dead node held goes to another. A repeat does no harm.
const ACK_WAIT: Duration = Duration::from_secs(12);
const MAX_UNACKNOWLEDGED: u32 = 1024;

pub struct NatsSource {
    nats: Arc<Nats>,
    subject: String,
    consumer: String,
    domain: Option<String>,
    input: Input,
    /// `follow` takes this out while it uses it, so that any failure leads to a new consumer.
    open_consumer: Mutex<Option<OpenConsumer>>,
}

struct OpenConsumer {
    consumer: PullConsumer,
    unacknowledged: Vec<Message>,
}

impl NatsSource {
    pub fn new(
        nats: Arc<Nats>,
        subject: String,
        consumer: String,
        domain: Option<String>,
        input: Input,
    ) -> Result<Self> {
        check_subject_pattern(&subject).map_err(|cause| Error::invalid_field("subject", cause))?;
        if consumer.contains('.') || check_subject(&consumer).is_err() {
            return Err(Error::invalid_setting(
                "consumer",
                "consumer must be one word",
            ));
        }
        Ok(Self {
            nats,
            subject,
            consumer,
            domain,
            input,
            open_consumer: Mutex::default(),
        })
    }

    async fn open(&self, mode: Mode) -> Result<OpenConsumer> {
        let subject = &self.subject;
        let name = &self.consumer;
        let jetstream = self.nats.jetstream(self.domain.as_deref()).await?;
        let stream = jetstream
            .stream_by_subject(subject)
            .await
            .map_err(|error| {
                Error::failed(format!("cannot find a stream that holds {subject}"), error)
            })?;

        // A view's state depends on order, which NATS keeps only for one message at a time.
        let max_ack_pending = match mode {
            Mode::Stream => MAX_UNACKNOWLEDGED,
            _ => 1,
        };
        let settings = ConsumerSettings {
            stream: &stream,
            name,
            subject,
            ack_wait: ACK_WAIT,
            max_ack_pending,
        };
        settings
            .apply(&jetstream)
            .await
            .map_err(|cause| cause.with_context(format!("cannot make the consumer {name}")))?;

        let consumer = jetstream
            .get_consumer_from_stream(name, &stream)
            .await
            .map_err(|error| Error::failed(format!("cannot open the consumer {name}"), error))?;
        Ok(OpenConsumer {
            consumer,
            unacknowledged: Vec::new(),
        })
    }

    async fn read(&self, message: &Message, poll: &Poll) -> Result<Publishable> {
        let info = message.info().map_err(Error::unavailable_from)?;
        let sequence = info.stream_sequence;
        let subject = &message.subject;

        let mut data = self
            .input
            .read(message.payload.to_vec(), Origin::default(), poll)
            .await
            .map_err(|cause| {
                cause.with_context(format!("message {sequence} on {subject} was refused"))
            })?;
        if has_wildcards(&self.subject) && poll.scope.is_empty() {
            data.scope = subject.to_string();
        }
        data.is_message = true;
        data.idempotency_key = Some(format!("{} {sequence} {}", info.stream, info.published));
        Ok(data)
    }
}

/// Says how many messages were waiting behind these. Only a view of a stream takes several at once.
fn waiting_after(messages: &[Message], mode: Mode) -> u64 {
    if mode != Mode::Stream {
        return 0;
    }
    match messages.last().map(Message::info) {
        Some(Ok(info)) => info.pending,
        _ => 0,
    }
}

#[async_trait]
impl Source for NatsSource {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        let mut slot = self.open_consumer.lock().await;
        let Some(open) = &*slot else {
            // The first messages are pulled by `follow`.
            *slot = Some(self.open(poll.view.mode).await?);
            return Ok(Vec::new());
        };

        let mut fetched = Vec::new();
        for message in &open.unacknowledged {
            match self.read(message, poll).await {
                Ok(data) => fetched.push(Fetched::Data(data)),
                Err(cause) => fetched.push(Fetched::Failed(cause)),
            }
        }
        Ok(fetched)
    }

    async fn follow(&self, poll: &Poll) -> Result<bool> {
        let mut slot = self.open_consumer.lock().await;
        let Some(mut open) = slot.take() else {
            return Ok(true);
        };
        for committed in &open.unacknowledged {
            committed.ack().await.map_err(Error::unavailable_from)?;
        }

        let waiting = waiting_after(&open.unacknowledged, poll.view.mode);
        open.unacknowledged = pull(&open.consumer, waiting).await?;

        // Silence may also be a broken link.
        if open.unacknowledged.is_empty()
            && let Err(error) = open.consumer.get_info().await
        {
            let name = &self.consumer;
            return Err(Error::failed(
                format!("cannot reach the consumer {name}"),
                error,
            ));
        }
        *slot = Some(open);
        Ok(true)
    }

    fn is_shared(&self) -> bool {
        true
    }
}
