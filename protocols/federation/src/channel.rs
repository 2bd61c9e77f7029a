//! Reports as messages in a stream. Each user has subjects of their own, beneath one that the
//! operator chose.

use std::sync::Arc;

use async_nats::HeaderMap;
use async_nats::jetstream::context::PublishErrorKind;
use async_trait::async_trait;
use xsieve_notifiers::{Capabilities, Channel, Destination, Message, Outcome, Report, Role};
use xsieve_store::codec::to_json;

use crate::{Nats, check_subject};

pub struct NatsChannel {
    nats: Arc<Nats>,
    prefix: String,
}

impl NatsChannel {
    pub fn new(nats: Arc<Nats>, prefix: String) -> Result<Self, String> {
        check_subject(&prefix, false).map_err(|cause| format!("reports: {cause}"))?;
        Ok(Self { nats, prefix })
    }

    async fn publish(&self, to: &Destination, report: &Report) -> Result<Outcome, String> {
        // No name holds a tilde, so nobody can reach into another's subjects.
        let (subject, body) = (
            format!(
                "{}.{}.{}",
                self.prefix,
                report.user.replace('.', "~"),
                to.address
            ),
            to_json(report),
        );
        let (jetstream, mut headers) = (self.nats.jetstream(None).await?, HeaderMap::new());
        to.signing(&report.id, body.as_bytes())?
            .into_iter()
            .for_each(|(name, value)| headers.insert(name, value));
        headers.insert(async_nats::header::NATS_MESSAGE_ID, report.id.as_str());
        let send = async || {
            jetstream
                .publish_with_headers(subject.clone(), headers.clone(), body.clone().into())
                .await?
                .await
        };
        let mut sent = send().await;
        if sent
            .as_ref()
            .is_err_and(|error| error.kind() == PublishErrorKind::StreamNotFound)
        {
            let name = format!("xsieve-reports_{}", self.prefix.replace('.', "_"));
            self.nats
                .ensure_stream(&jetstream, name, format!("{}.>", self.prefix))
                .await?;
            sent = send().await;
        }
        match sent {
            Ok(stored) => Ok(Outcome::Delivered(format!(
                "stored as message {} on {subject}",
                stored.sequence
            ))),
            Err(error) if error.kind() == PublishErrorKind::MaxPayloadExceeded => Ok(
                Outcome::TooLarge("the report is larger than NATS takes".into()),
            ),
            Err(error) => Err(format!("NATS did not take it: {error}")),
        }
    }
}

#[async_trait]
impl Channel for NatsChannel {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            kind: "nats",
            role: Role::Callback,
            max_items: 10_000,
            formats: &[],
        }
    }

    fn check(&self, address: &str) -> Result<String, String> {
        check_subject(address.trim(), false).map(|()| address.trim().into())
    }

    async fn send(&self, to: &Destination, message: &Message) -> Outcome {
        let Message::Report(report) = message else {
            return Outcome::Rejected("NATS takes only reports".into());
        };
        self.publish(to, report)
            .await
            .unwrap_or_else(|cause| Outcome::Retry(cause, None))
    }
}
