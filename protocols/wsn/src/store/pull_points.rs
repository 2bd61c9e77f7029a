//! The tables `wsn_pull_points` and `wsn_messages`.
//!
//! A pull point's `waiting` is always the number of its messages, as every write changes both
//! tables together.

use xsieve_broker::{Result, Time, UserId};
use xsieve_store::codec::{pack, unpack};
use xsieve_store::{Batch, Row, Store, row, sql};

use crate::keys::PullPointKey;

pub(crate) struct WaitingMessage {
    sequence: i64,
    /// It stays packed until it is known to fit into the response.
    packed: Vec<u8>,
}

impl WaitingMessage {
    fn read(row: &Row) -> Result<Self> {
        Ok(Self {
            sequence: row.read("sequence")?,
            packed: row.read("body")?,
        })
    }

    pub fn xml(&self) -> Result<String> {
        unpack(&self.packed)
    }
}

pub(crate) async fn exists(store: &Store, key: &PullPointKey) -> Result<bool> {
    let select = sql!("SELECT 1 FROM wsn_pull_points WHERE key = ?", key);
    store.finds(select).await
}

pub(crate) async fn count_owned_by(store: &Store, owner: UserId) -> Result<i64> {
    let select = sql!(
        "SELECT count(*) AS owned FROM wsn_pull_points WHERE owner = ?",
        owner
    );
    let owned = store.first(select, |row| row.read("owned")).await?;
    Ok(owned.unwrap_or(0))
}

pub(crate) async fn insert(store: &Store, key: &PullPointKey, owner: UserId, now: Time) -> Result {
    let insert = sql!(
        "INSERT INTO wsn_pull_points (key, owner, waiting, used_at) VALUES (?, ?, 0, ?)",
        key,
        owner,
        now
    );
    store.write(insert).await
}

/// Returns false if the owner has no such pull point.
pub(crate) async fn mark_used(
    store: &Store,
    key: &PullPointKey,
    owner: UserId,
    now: Time,
) -> Result<bool> {
    let update = sql!(
        "UPDATE wsn_pull_points SET used_at = ? WHERE key = ? AND owner = ?",
        now,
        key,
        owner
    );
    store.try_write(Batch::guarded(update)).await
}

/// Adds all of the messages or none. Returns false if the pull point is gone, or would then hold
/// more than `capacity`.
pub(crate) async fn add_messages(
    store: &Store,
    key: &PullPointKey,
    messages: &[String],
    capacity: i64,
) -> Result<bool> {
    let mut batch = Batch::guarded(sql!(
        "UPDATE wsn_pull_points SET waiting = waiting + ? WHERE key = ? AND waiting + ? <= ?",
        messages.len(),
        key,
        messages.len(),
        capacity
    ));
    let rows = messages.iter().map(|message| row![key, pack(message)]);
    batch.insert("INSERT INTO wsn_messages (pull_point, body)", rows, "");
    store.try_write(batch).await
}

pub(crate) async fn oldest_messages(
    store: &Store,
    key: &PullPointKey,
    limit: i64,
) -> Result<Vec<WaitingMessage>> {
    let select = sql!(
        "SELECT sequence, body FROM wsn_messages WHERE pull_point = ? ORDER BY sequence LIMIT ?",
        key,
        limit
    );
    store.all(select, WaitingMessage::read).await
}

/// Fails as outdated if another request has taken any of the messages.
pub(crate) async fn remove_messages(
    store: &Store,
    key: &PullPointKey,
    messages: &[WaitingMessage],
) -> Result {
    let mut batch = Batch::default();
    for message in messages {
        batch.push(sql!(
            "UPDATE wsn_pull_points SET waiting = waiting - 1 WHERE key = ?",
            key
        ));
        batch.guard(sql!(
            "DELETE FROM wsn_messages WHERE sequence = ?",
            message.sequence
        ));
    }
    store.write(batch).await
}

pub(crate) async fn delete(store: &Store, key: &PullPointKey) -> Result {
    let mut batch = Batch::default();
    batch.push(sql!("DELETE FROM wsn_pull_points WHERE key = ?", key));
    batch.push(sql!("DELETE FROM wsn_messages WHERE pull_point = ?", key));
    store.write(batch).await
}

pub(crate) async fn delete_unused_since(store: &Store, since: Time) -> Result {
    let mut batch = Batch::default();
    batch.push(sql!("DELETE FROM wsn_pull_points WHERE used_at < ?", since));
    batch.push(sql!(
        "DELETE FROM wsn_messages WHERE pull_point NOT IN (SELECT key FROM wsn_pull_points)"
    ));
    store.write(batch).await
}
