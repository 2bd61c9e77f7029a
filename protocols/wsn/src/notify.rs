//! Notify, which publishes messages, and GetCurrentMessage, which gives a topic's last one.

use xsieve_broker::{Caller, Credential, ErrorKind, Mode, Publication, ViewPath as Topic};
use xsieve_formats::Markup;

use crate::Wsn;
use crate::soap::{Element, Fault, FaultName};
use crate::topics::TopicExpression;

/// A message without a topic goes to this one.
const DEFAULT_TOPIC: &str = "notifications";

/// One message of a Notify.
pub(crate) struct Notification {
    pub topic: Option<Topic>,
    pub payload: String,
}

/// Messages that follow each other on one topic, and are published together.
struct TopicRun {
    topic: Topic,
    mode: Mode,
    body: String,
}

pub(crate) fn read_notifications(notify: Element<'_>) -> Result<Vec<Notification>, Fault> {
    notify.required_child("NotificationMessage")?;
    notify
        .children_named("NotificationMessage")
        .map(Notification::read)
        .collect()
}

impl Notification {
    fn read(message: Element<'_>) -> Result<Self, Fault> {
        let topic = match message.child("Topic") {
            Some(topic) => Some(TopicExpression::read(topic)?.into_single_topic()?),
            None => None,
        };

        let payloads: Vec<_> = message.required_child("Message")?.children().collect();
        let [payload] = payloads[..] else {
            return Err(Fault::unnamed("a Message holds exactly one element"));
        };
        Ok(Self {
            topic,
            payload: payload.to_xml(),
        })
    }
}

impl TopicRun {
    /// Each message of a snapshot view is a whole state, so it is published alone.
    fn can_take(&self, topic: &Topic) -> bool {
        self.topic == *topic && self.mode != Mode::Snapshot
    }
}

impl Wsn {
    /// Every topic is checked before any message is published. A Notify that comes again with the
    /// same message id is not published again.
    pub(crate) async fn notify(
        &self,
        credential: &Credential,
        messages: Vec<Notification>,
        message_id: Option<String>,
    ) -> Result<(), Fault> {
        let runs = self.group_by_topic(credential, messages).await?;
        for (number, run) in runs.into_iter().enumerate() {
            // The key includes the body, as some clients give all their messages one id.
            let idempotency_key = message_id
                .as_ref()
                .map(|id| format!("{id} {number} {}", run.body));
            let publication = Publication {
                view: run.topic.view_name(),
                body: run.body.into(),
                idempotency_key,
                ..Publication::default()
            };
            self.broker
                .publishing
                .publish(credential, publication)
                .await?;
        }
        Ok(())
    }

    /// Also opens the view of each topic, which fails unless the sender may publish there.
    async fn group_by_topic(
        &self,
        credential: &Credential,
        messages: Vec<Notification>,
    ) -> Result<Vec<TopicRun>, Fault> {
        let mut runs: Vec<TopicRun> = Vec::new();
        for message in messages {
            let topic = message.topic.unwrap_or_else(default_topic);
            if let Some(run) = runs.last_mut()
                && run.can_take(&topic)
            {
                run.body.push('\n');
                run.body.push_str(&message.payload);
                continue;
            }

            let mode = self
                .broker
                .consumers
                .open_view_at(credential, &topic)
                .await?;
            runs.push(TopicRun {
                topic,
                mode,
                body: message.payload,
            });
        }
        Ok(runs)
    }

    pub(crate) async fn current_message(
        &self,
        caller: &Caller,
        request: Element<'_>,
    ) -> Result<String, Fault> {
        let expression = TopicExpression::read(request.required_child("Topic")?)?;
        let view = expression.into_single_topic()?.view_name();

        let document = match self.broker.history.last_document(caller, &view).await {
            Ok(Some(document)) => document,
            Ok(None) => {
                let reason = "no message of this topic is kept";
                return Err(Fault::new(FaultName::NoCurrentMessageOnTopic, reason));
            }
            Err(error) if error.is(ErrorKind::NotFound) => {
                let reason = "there is no such topic that you can read";
                return Err(Fault::new(FaultName::TopicNotSupported, reason));
            }
            Err(error) => return Err(error.into()),
        };

        let mut xml = Markup::default();
        xml.open("wsnt:GetCurrentMessageResponse");
        xml.verbatim(&document.to_xml(document.root_element()));
        Ok(xml.finish())
    }
}

fn default_topic() -> Topic {
    Topic {
        namespace: String::new(),
        path: DEFAULT_TOPIC.into(),
    }
}
