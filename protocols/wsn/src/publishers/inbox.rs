//! The address to which a registered publisher sends.

use crate::Wsn;
use crate::keys::InboxKey;
use crate::notify::Notification;
use crate::registration::Registration;
use crate::soap::{Fault, FaultName};
use crate::store::publishers;

impl Wsn {
    pub(super) fn inbox_address(&self, registration: &Registration) -> String {
        self.address(&format!("inboxes/{}", registration.inbox))
    }

    /// The publisher acts for whoever registered it, within the topics that they registered.
    pub(crate) async fn notify_inbox(
        &self,
        inbox: &str,
        mut messages: Vec<Notification>,
        message_id: Option<String>,
    ) -> Result<(), Fault> {
        let inbox = InboxKey::parse(inbox).map_err(Fault::of_resource)?;
        let now = self.broker.node.now();
        let registration = publishers::active_by_inbox(self.broker.node.store(), &inbox, now)
            .await?
            .ok_or_else(unknown_inbox)?;
        let directory = self.broker.users.directory().await?;

        fill_in_topics(&registration, &mut messages);
        check_topics(&registration, &messages)?;

        let owner = directory
            .user(registration.owner)
            .ok_or_else(unknown_inbox)?;
        self.notify(&owner.into(), messages, message_id).await
    }
}

fn unknown_inbox() -> Fault {
    Fault::of_resource(InboxKey::not_found())
}

/// A publisher that is registered for one topic need not name it.
fn fill_in_topics(registration: &Registration, messages: &mut [Notification]) {
    let [only] = &registration.topics[..] else {
        return;
    };
    for message in messages {
        if message.topic.is_none() {
            message.topic.clone_from(&only.topic);
        }
    }
}

fn check_topics(registration: &Registration, messages: &[Notification]) -> Result<(), Fault> {
    let registered = registration.topic_set();
    for message in messages {
        let is_allowed = match &message.topic {
            Some(topic) => registered.contains(&topic.document()),
            None => registration.topics.is_empty(),
        };
        if !is_allowed {
            let reason = "this topic is not among those of the registration";
            return Err(Fault::new(FaultName::TopicNotSupported, reason));
        }
    }
    Ok(())
}
