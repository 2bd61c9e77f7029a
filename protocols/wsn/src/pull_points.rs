//! Pull points: queues for consumers that cannot be called.

use xsieve_broker::{Broker, Caller, Error, Result, require, retrying};
use xsieve_formats::Markup;
use xsieve_store::codec::{pack, unpack};
use xsieve_store::{Batch, sql};

use crate::envelope::{Element, write_reference};
use crate::faults::Fault;
use crate::{Wsn, clean_key, new_key};

/// Starts the address of a channel that leads to a pull point of this broker.
pub(crate) const SCHEME: &str = "pullpoint:";
const MOST_WAITING: i64 = 10_000;
const MOST_OF_A_USER: i64 = 1000;
const MOST_AT_ONCE: i64 = 1000;
const MOST_BYTES_AT_ONCE: usize = 8 << 20;

fn unknown() -> Error {
    Error::not_found("such pull point")
}

/// Each message is a `NotificationMessage`. A full pull point refuses them, and so loses none.
pub(crate) async fn push(broker: &Broker, key: &str, messages: Vec<String>) -> Result {
    let (store, key) = (broker.store(), clean_key(key));
    let count =
        "UPDATE wsn_pull_points SET waiting = waiting + ? WHERE key = ? AND waiting + ? <= ?";
    let mut batch = Batch::guarded(sql!(
        count,
        messages.len(),
        key,
        messages.len(),
        MOST_WAITING
    ));
    batch.insert(
        "INSERT INTO wsn_messages (pull_point, body)",
        messages
            .iter()
            .map(|own| xsieve_store::row![key, pack(own)]),
        "",
    );
    if store.try_write(batch).await? {
        return Ok(());
    }
    store
        .row(sql!("SELECT 1 FROM wsn_pull_points WHERE key = ?", key))
        .await?
        .ok_or_else(unknown)?;
    Err(Error::unavailable(format!(
        "the pull point is full: it holds {MOST_WAITING} messages"
    )))
}

impl Wsn {
    pub(crate) async fn create_pull_point(&self, caller: &Caller) -> Result<String, Fault> {
        let (store, key, mut xml) = (self.broker.store(), new_key(), Markup::default());
        let owned = store
            .number(sql!(
                "SELECT count(*) FROM wsn_pull_points WHERE owner = ?",
                caller.id()
            ))
            .await?;
        require(
            owned < MOST_OF_A_USER,
            format!("a user can have {MOST_OF_A_USER} pull points"),
        )?;
        let insert =
            "INSERT INTO wsn_pull_points (key, owner, waiting, used_at) VALUES (?, ?, 0, ?)";
        store
            .write(sql!(insert, &key, caller.id(), self.broker.now()))
            .await?;
        write_reference(
            xml.open("wsnt:CreatePullPointResponse"),
            "wsnt:PullPoint",
            &self.address(&format!("pullpoints/{key}")),
        );
        Ok(xml.finish())
    }

    /// Fails unless it is the caller's.
    pub(crate) async fn use_pull_point(&self, caller: &Caller, key: &str) -> Result {
        let touch = sql!(
            "UPDATE wsn_pull_points SET used_at = ? WHERE key = ? AND owner = ?",
            self.broker.now(),
            clean_key(key),
            caller.id()
        );
        self.broker
            .store()
            .try_write(Batch::guarded(touch))
            .await?
            .then_some(())
            .ok_or_else(unknown)
    }

    pub(crate) async fn push_messages(&self, key: &str, notify: Element<'_>) -> Result<(), Fault> {
        let messages = notify
            .children()
            .filter(|child| child.name().1 == "NotificationMessage")
            .map(Element::xml)
            .collect();
        push(&self.broker, key, messages)
            .await
            .map_err(Fault::of_resource)
    }

    /// A message that is given out is gone, as the standard has it.
    pub(crate) async fn pull_messages(
        &self,
        caller: &Caller,
        key: &str,
        request: Element<'_>,
    ) -> Result<String, Fault> {
        let most = request
            .child("MaximumNumber")
            .map(|most| most.text().parse::<u64>())
            .transpose();
        let most = most
            .map_err(|_| Fault::plain("MaximumNumber must be a whole number"))?
            .map_or(MOST_AT_ONCE, |most| most.min(MOST_AT_ONCE as u64) as i64);
        self.use_pull_point(caller, key)
            .await
            .map_err(Fault::of_resource)?;
        let store = self.broker.store();
        let take = async || {
            let first = sql!(
                "SELECT sequence, body FROM wsn_messages WHERE pull_point = ? ORDER BY sequence LIMIT ?",
                key,
                most
            );
            let (mut messages, mut batch) = (String::new(), Batch::default());
            for row in store.rows(first).await? {
                if messages.len() < MOST_BYTES_AT_ONCE {
                    messages += &unpack::<String>(&row.bytes(1)?)?;
                    batch.push(sql!(
                        "UPDATE wsn_pull_points SET waiting = waiting - 1 WHERE key = ?",
                        key
                    ));
                    batch.guard(sql!(
                        "DELETE FROM wsn_messages WHERE sequence = ?",
                        row.number(0)?
                    ));
                }
            }
            if messages.is_empty() {
                Ok(messages)
            } else {
                store.write(batch).await.map(|()| messages)
            }
        };
        Ok(format!(
            "<wsnt:GetMessagesResponse>{}</wsnt:GetMessagesResponse>",
            retrying(take).await?
        ))
    }

    pub(crate) async fn destroy_pull_point(&self, caller: &Caller, key: &str) -> Result {
        self.use_pull_point(caller, key).await?;
        let mut batch = Batch::from(sql!("DELETE FROM wsn_pull_points WHERE key = ?", key));
        batch.push(sql!("DELETE FROM wsn_messages WHERE pull_point = ?", key));
        self.broker.store().write(batch).await
    }

    pub(crate) async fn delete_idle_pull_points(&self) -> Result {
        let idle = self.broker.now() - self.broker.settings().retention.deliveries;
        let mut batch = Batch::from(sql!("DELETE FROM wsn_pull_points WHERE used_at < ?", idle));
        batch.push(sql!(
            "DELETE FROM wsn_messages WHERE pull_point NOT IN (SELECT key FROM wsn_pull_points)"
        ));
        self.broker.store().write(batch).await
    }
}
