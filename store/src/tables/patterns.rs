//! `patterns`, `pattern_queue` and `pattern_states`: each pattern's version, the signals that wait
//! for it, and its detector's state for each partition.

use std::collections::BTreeMap;

use xsieve_engine::catalog::CatalogVersion;
use xsieve_engine::codec::{pack, unpack};
use xsieve_engine::patterns::Signal;
use xsieve_engine::patterns::detector::State;
use xsieve_engine::{Result, SubscriptionId, Time};

use crate::{Batch, Row, Statement, Store, row, sql};

/// The patterns that have signals waiting, or a timer that is due.
pub async fn due(store: &Store, now: Time) -> Result<Vec<SubscriptionId>> {
    let select = "SELECT pattern FROM pattern_queue \
        UNION SELECT pattern FROM pattern_states WHERE due_at <= ?";
    store
        .all(sql!(select, now), |row| row.read("pattern"))
        .await
}

/// Starts a pattern with no state. `since` is the version of the catalog that gave it its form.
pub fn restart(batch: &mut Batch, pattern: SubscriptionId, since: CatalogVersion) {
    delete(batch, pattern);
    let insert = "INSERT INTO patterns (pattern, since, version, dropped) VALUES (?, ?, 0, 0)";
    batch.push(sql!(insert, pattern, since));
}

/// A run that is under way then fails its guard.
pub fn delete(batch: &mut Batch, pattern: SubscriptionId) {
    for table in ["patterns", "pattern_queue", "pattern_states"] {
        batch.push(sql!(
            format!("DELETE FROM {table} WHERE pattern = ?"),
            pattern
        ));
    }
}

/// This moves on with each run.
#[derive(Clone, Copy)]
pub struct RunVersion(i64);

pub async fn version(store: &Store, pattern: SubscriptionId) -> Result<Option<RunVersion>> {
    let select = sql!("SELECT version FROM patterns WHERE pattern = ?", pattern);
    store
        .first(select, |row| row.read("version").map(RunVersion))
        .await
}

/// This guard holds if the pattern has neither run nor changed since it was read.
pub fn advance(pattern: SubscriptionId, version: RunVersion, since: CatalogVersion) -> Statement {
    let update = "UPDATE patterns SET version = version + 1 \
        WHERE pattern = ? AND version = ? AND since = ?";
    sql!(update, pattern, version.0, since)
}

/// The events that a pattern could not use.
pub struct Losses {
    pub pattern: SubscriptionId,
    /// These gave way to a bound.
    pub dropped: i64,
    pub last_dropped_at: Option<Time>,
    /// These had no key, though the pattern needs one.
    pub keyless: i64,
}

/// A pattern that has lost nothing is left out.
pub async fn losses(store: &Store, patterns: &[SubscriptionId]) -> Result<Vec<Losses>> {
    let select = "SELECT pattern, dropped, dropped_at, keyless FROM patterns \
        WHERE dropped + keyless > 0 AND pattern IN";
    let read = |row: &Row| {
        Ok(Losses {
            pattern: row.read("pattern")?,
            dropped: row.read("dropped")?,
            last_dropped_at: row.read("dropped_at")?,
            keyless: row.read("keyless")?,
        })
    };
    let rows = store.rows_among(sql!(select), patterns).await?;
    rows.iter().map(read).collect()
}

pub fn count_dropped(pattern: SubscriptionId, count: i64, now: Time) -> Statement {
    let update = "UPDATE patterns SET dropped = dropped + ?, dropped_at = ? WHERE pattern = ?";
    sql!(update, count, now, pattern)
}

pub fn count_keyless(pattern: SubscriptionId, count: i64) -> Statement {
    sql!(
        "UPDATE patterns SET keyless = keyless + ? WHERE pattern = ?",
        count,
        pattern
    )
}

pub fn queue_signals(batch: &mut Batch, signals: BTreeMap<SubscriptionId, Vec<Signal>>) {
    let rows = signals
        .into_iter()
        .map(|(pattern, signals)| row![pattern, pack(&signals)]);
    batch.insert("INSERT INTO pattern_queue (pattern, body)", rows, "");
}

/// The signals that one commit queued for one pattern.
pub struct QueuedSignals {
    sequence: i64,
    packed: Vec<u8>,
}

impl QueuedSignals {
    pub fn signals(&self) -> Result<Vec<Signal>> {
        unpack(&self.packed)
    }

    pub fn delete(&self) -> Statement {
        sql!(
            "DELETE FROM pattern_queue WHERE sequence = ?",
            self.sequence
        )
    }
}

/// They come oldest first.
pub async fn queued(
    store: &Store,
    pattern: SubscriptionId,
    most: usize,
) -> Result<Vec<QueuedSignals>> {
    let select = "SELECT sequence, body FROM pattern_queue WHERE pattern = ? \
        ORDER BY sequence LIMIT ?";
    let read = |row: &Row| {
        Ok(QueuedSignals {
            sequence: row.read("sequence")?,
            packed: row.read("body")?,
        })
    };
    store.all(sql!(select, pattern, most), read).await
}

pub async fn state(
    store: &Store,
    pattern: SubscriptionId,
    partition: &str,
) -> Result<Option<State>> {
    let select = "SELECT body FROM pattern_states WHERE pattern = ? AND key = ?";
    store
        .first(sql!(select, pattern, partition), |row| row.unpack("body"))
        .await
}

/// The partitions whose timers are due, earliest first.
pub async fn due_partitions(
    store: &Store,
    pattern: SubscriptionId,
    now: Time,
    most: usize,
) -> Result<Vec<String>> {
    let select = "SELECT key FROM pattern_states WHERE pattern = ? AND due_at <= ? \
        ORDER BY due_at LIMIT ?";
    store
        .all(sql!(select, pattern, now, most), |row| row.read("key"))
        .await
}

pub async fn count_states(store: &Store, pattern: SubscriptionId) -> Result<i64> {
    store
        .number(sql!(
            "SELECT count(*) FROM pattern_states WHERE pattern = ?",
            pattern
        ))
        .await
}

pub struct PartitionState<'a> {
    pub partition: &'a str,
    pub due_at: Option<Time>,
    pub state: &'a State,
}

pub fn put_states(
    batch: &mut Batch,
    pattern: SubscriptionId,
    states: &[PartitionState<'_>],
    now: Time,
) {
    let rows = states
        .iter()
        .map(|kept| row![pattern, kept.partition, kept.due_at, now, pack(kept.state)]);
    batch.insert(
        "INSERT INTO pattern_states (pattern, key, due_at, used_at, body)",
        rows,
        "ON CONFLICT (pattern, key) DO UPDATE SET due_at = excluded.due_at, \
         used_at = excluded.used_at, body = excluded.body",
    );
}

pub fn delete_state(pattern: SubscriptionId, partition: &str) -> Statement {
    sql!(
        "DELETE FROM pattern_states WHERE pattern = ? AND key = ?",
        pattern,
        partition
    )
}

/// Deletes the states that have gone unused for longest.
pub fn evict_states(pattern: SubscriptionId, count: i64) -> Statement {
    let delete = "DELETE FROM pattern_states WHERE pattern = ? AND key IN \
        (SELECT key FROM pattern_states WHERE pattern = ? ORDER BY used_at LIMIT ?)";
    sql!(delete, pattern, pattern, count)
}
