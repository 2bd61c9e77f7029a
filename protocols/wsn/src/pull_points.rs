//! Pull points, which are queues for consumers that cannot be called.

use xsieve_broker::{Broker, Caller, Error, Result, require, retrying};
use xsieve_formats::Markup;

use crate::Wsn;
use crate::keys::PullPointKey;
use crate::notify::read_notifications;
use crate::soap::{Element, Fault, write_reference};
use crate::store::pull_points;

/// A channel whose address starts with this leads to a pull point of this broker.
pub(crate) const PULL_POINT_SCHEME: &str = "pullpoint:";
const MAX_WAITING_MESSAGES: i64 = 10_000;
const MAX_PULL_POINTS_PER_USER: i64 = 1000;
const MAX_MESSAGES_PER_RESPONSE: u64 = 1000;
/// A response takes no further message once it has this many bytes.
const MAX_RESPONSE_BYTES: usize = 8 << 20;

/// Each message is a `NotificationMessage`. A full pull point refuses them, and so loses none.
pub(crate) async fn push_messages(broker: &Broker, key: &str, messages: &[String]) -> Result {
    let key = PullPointKey::parse(key)?;
    let store = broker.node.store();
    if pull_points::add_messages(store, &key, messages, MAX_WAITING_MESSAGES).await? {
        return Ok(());
    }

    if !pull_points::exists(store, &key).await? {
        return Err(PullPointKey::not_found());
    }
    Err(Error::unavailable(format!(
        "the pull point is full: it holds {MAX_WAITING_MESSAGES} messages"
    )))
}

impl Wsn {
    pub(crate) async fn create_pull_point(&self, caller: &Caller) -> Result<String, Fault> {
        let store = self.broker.node.store();
        let owned = pull_points::count_owned_by(store, caller.id()).await?;
        require(
            owned < MAX_PULL_POINTS_PER_USER,
            format!("a user can have {MAX_PULL_POINTS_PER_USER} pull points"),
        )?;

        let key = PullPointKey::random();
        pull_points::insert(store, &key, caller.id(), self.broker.node.now()).await?;

        let address = self.address(&format!("pullpoints/{key}"));
        let mut xml = Markup::default();
        xml.open("wsnt:CreatePullPointResponse");
        write_reference(&mut xml, "wsnt:PullPoint", &address);
        Ok(xml.finish())
    }

    /// Keeps the pull point from being deleted as idle, and fails unless it is the caller's.
    pub(crate) async fn use_pull_point(&self, caller: &Caller, key: &str) -> Result<PullPointKey> {
        let key = PullPointKey::parse(key)?;
        let now = self.broker.node.now();
        if !pull_points::mark_used(self.broker.node.store(), &key, caller.id(), now).await? {
            return Err(PullPointKey::not_found());
        }
        Ok(key)
    }

    pub(crate) async fn notify_pull_point(
        &self,
        key: &str,
        notify: Element<'_>,
    ) -> Result<(), Fault> {
        // The messages are read only to check them, and are queued as they came.
        read_notifications(notify)?;
        let messages: Vec<String> = notify
            .children_named("NotificationMessage")
            .map(Element::to_xml)
            .collect();
        push_messages(&self.broker, key, &messages)
            .await
            .map_err(Fault::of_resource)
    }

    /// A message that is given out is gone, as the standard has it.
    pub(crate) async fn get_messages(
        &self,
        caller: &Caller,
        key: &str,
        request: Element<'_>,
    ) -> Result<String, Fault> {
        let limit = read_maximum_number(request)?;
        let key = self
            .use_pull_point(caller, key)
            .await
            .map_err(Fault::of_resource)?;
        let messages = retrying(|| self.take_messages(&key, limit)).await?;

        let mut xml = Markup::default();
        xml.open("wsnt:GetMessagesResponse").verbatim(&messages);
        Ok(xml.finish())
    }

    /// Removes the oldest messages that fit into a response, and gives their XML.
    async fn take_messages(&self, key: &PullPointKey, limit: u64) -> Result<String> {
        let store = self.broker.node.store();
        let mut xml = String::new();
        let mut taken = Vec::new();
        for message in pull_points::oldest_messages(store, key, limit as i64).await? {
            if xml.len() >= MAX_RESPONSE_BYTES {
                break;
            }
            xml += &message.xml()?;
            taken.push(message);
        }

        if !taken.is_empty() {
            pull_points::remove_messages(store, key, &taken).await?;
        }
        Ok(xml)
    }

    pub(crate) async fn destroy_pull_point(&self, caller: &Caller, key: &str) -> Result {
        let key = self.use_pull_point(caller, key).await?;
        pull_points::delete(self.broker.node.store(), &key).await
    }

    pub(crate) async fn delete_idle_pull_points(&self) -> Result {
        let idle_since = self.broker.node.now() - self.broker.node.settings().retention.deliveries;
        pull_points::delete_unused_since(self.broker.node.store(), idle_since).await
    }
}

fn read_maximum_number(request: Element<'_>) -> Result<u64, Fault> {
    let Some(element) = request.child("MaximumNumber") else {
        return Ok(MAX_MESSAGES_PER_RESPONSE);
    };
    match element.text().parse::<u64>() {
        Ok(asked) => Ok(asked.min(MAX_MESSAGES_PER_RESPONSE)),
        Err(_) => Err(Fault::unnamed("MaximumNumber must be a whole number")),
    }
}
