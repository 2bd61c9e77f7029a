//! The `wsn` channel, which sends a Notify to a consumer or puts its messages into a pull point.

use async_trait::async_trait;
use xsieve_broker::{Broker, ErrorKind, Result};
use xsieve_notifiers::{
    Callbacks, Capabilities, Channel, Choice, Destination, Message, Outcome, Reach, Report,
    label_by_host,
};

use crate::Opened;
use crate::namespaces::XSIEVE;
use crate::operations::Operation;
use crate::payloads::{notification_messages, raw_record};
use crate::pull_points::{PULL_POINT_SCHEME, push_messages};
use crate::soap::{Header, Reference, Version};

pub struct SoapChannel(pub Callbacks, pub Opened);

#[async_trait]
impl Channel for SoapChannel {
    fn capabilities(&self) -> Capabilities {
        const CHOICES: &[Choice] = &[Choice::usual("WS-Notification consumer")];
        Capabilities {
            kind: "wsn",
            reach: Reach::Callback,
            max_items: 10_000,
            formats: &["soap1.1", "soap1.2"],
            choices: CHOICES,
            takes_password_resets: false,
        }
    }

    fn label(&self, address: &str) -> Option<String> {
        if address.starts_with(PULL_POINT_SCHEME) {
            return Some("a pull point".into());
        }
        Some(label_by_host("wsn", address))
    }

    fn check(&self, address: &str) -> Result<String> {
        let Self(callbacks, _) = self;
        callbacks.check(address)
    }

    async fn send(&self, to: &Destination, message: &Message) -> Outcome {
        let Self(callbacks, opened) = self;
        let (Message::Report(report), Some(broker)) = (message, opened.get()) else {
            return Outcome::Rejected("a SOAP consumer takes only reports".into());
        };

        let messages = notification_messages(broker, to, report);
        if let Some(key) = to.address.strip_prefix(PULL_POINT_SCHEME) {
            return deliver_to_pull_point(broker, key, &messages).await;
        }

        let content = match raw_record(to, report) {
            Some(record) => record.into(),
            None => Operation::Notify.request(&messages.concat()),
        };
        post_to_consumer(callbacks, to, report, &content).await
    }
}

async fn deliver_to_pull_point(broker: &Broker, key: &str, messages: &[String]) -> Outcome {
    match push_messages(broker, key, messages).await {
        Ok(()) => Outcome::Delivered("it is in the pull point".into()),
        Err(error) if error.is(ErrorKind::NotFound) => {
            Outcome::Gone("that the pull point is destroyed".into())
        }
        Err(error) => Outcome::Retry(error.to_string(), None),
    }
}

async fn post_to_consumer(
    callbacks: &Callbacks,
    to: &Destination,
    report: &Report,
    content: &str,
) -> Outcome {
    let version = Version::of_channel_format(&to.format);
    let parameters = match &to.consumer {
        Some(consumer) => consumer.parameters.clone(),
        None => String::new(),
    };
    let consumer = Reference {
        address: to.address.clone(),
        parameters,
    };
    let header = Header {
        version,
        action: &Operation::Notify.request_action(),
        to: Some(&consumer),
        message_id: Some(&format!("{XSIEVE}:{}", report.id)),
        relates_to: None,
    };

    let body = header.envelope(content);
    let request = match callbacks.signed(to, &report.id, version.content_type(), body) {
        Ok(request) => request.header("soapaction", header.soap_action()),
        Err(cause) => return Outcome::Rejected(cause.to_string()),
    };
    callbacks.attempt(request, to).await
}
