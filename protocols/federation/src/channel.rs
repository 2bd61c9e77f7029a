//! Reports as messages in a stream. Each user has subjects of their own, beneath one that the
//! operator chose.

use std::sync::Arc;

use async_nats::HeaderMap;
use async_nats::header::NATS_MESSAGE_ID;
use async_nats::jetstream::Context;
use async_nats::jetstream::context::{PublishError, PublishErrorKind};
use async_nats::jetstream::publish::PublishAck;
use async_trait::async_trait;
use xsieve_broker::{Error, Result};
use xsieve_notifiers::{
    Capabilities, Channel, Choice, Destination, Message, Outcome, Reach, Report,
};
use xsieve_store::codec::to_json;

use crate::Nats;
use crate::subject::check_subject;

pub struct NatsChannel {
    nats: Arc<Nats>,
    prefix: String,
}

struct ReportMessage {
    subject: String,
    headers: HeaderMap,
    body: String,
}

impl ReportMessage {
    /// Returns once the stream has stored the message.
    async fn publish(&self, jetstream: &Context) -> Result<PublishAck, PublishError> {
        let subject = self.subject.clone();
        let headers = self.headers.clone();
        let acknowledgement = jetstream
            .publish_with_headers(subject, headers, self.body.clone().into())
            .await?;
        acknowledgement.await
    }
}

impl NatsChannel {
    pub fn new(nats: Arc<Nats>, prefix: String) -> Result<Self> {
        check_subject(&prefix).map_err(|cause| Error::invalid_field("reports", cause))?;
        Ok(Self { nats, prefix })
    }

    fn compose(&self, to: &Destination, report: &Report) -> Result<ReportMessage> {
        // No name holds a tilde, so nobody can reach into another's subjects.
        let user = report.user.replace('.', "~");
        let subject = format!("{}.{user}.{}", self.prefix, to.address);
        let body = to_json(report);

        let mut headers = HeaderMap::new();
        for (name, value) in to.signing(&report.id, body.as_bytes())? {
            headers.insert(name, value);
        }
        headers.insert(NATS_MESSAGE_ID, report.id.as_str());
        Ok(ReportMessage {
            subject,
            headers,
            body,
        })
    }

    async fn make_stream(&self, jetstream: &Context) -> Result {
        let name = format!("xsieve-reports_{}", self.prefix.replace('.', "_"));
        let subjects = format!("{}.>", self.prefix);
        self.nats.ensure_stream(jetstream, &name, &subjects).await
    }

    async fn deliver(&self, to: &Destination, report: &Report) -> Result<Outcome> {
        let jetstream = self.nats.jetstream(None).await?;
        let message = self.compose(to, report)?;

        let mut published = message.publish(&jetstream).await;
        if let Err(error) = &published
            && error.kind() == PublishErrorKind::StreamNotFound
        {
            self.make_stream(&jetstream).await?;
            published = message.publish(&jetstream).await;
        }

        match published {
            Ok(stored) => {
                let reply = format!(
                    "stored as message {} on {}",
                    stored.sequence, message.subject
                );
                Ok(Outcome::Delivered(reply))
            }
            Err(error) if error.kind() == PublishErrorKind::MaxPayloadExceeded => {
                let cause = "the report is larger than NATS takes";
                Ok(Outcome::TooLarge(cause.into()))
            }
            Err(error) => Err(Error::failed("NATS did not take it", error)),
        }
    }
}

#[async_trait]
impl Channel for NatsChannel {
    fn capabilities(&self) -> Capabilities {
        const CHOICES: &[Choice] = &[Choice::usual("NATS subject")];
        Capabilities {
            kind: "nats",
            reach: Reach::Callback,
            max_items: 10_000,
            formats: &[],
            choices: CHOICES,
            takes_password_resets: false,
        }
    }

    fn check(&self, address: &str) -> Result<String> {
        let subject = address.trim();
        check_subject(subject)?;
        Ok(subject.into())
    }

    async fn send(&self, to: &Destination, message: &Message) -> Outcome {
        let Message::Report(report) = message else {
            return Outcome::Rejected("NATS takes only reports".into());
        };
        match self.deliver(to, report).await {
            Ok(outcome) => outcome,
            Err(cause) => Outcome::Retry(cause.to_string(), None),
        }
    }
}
