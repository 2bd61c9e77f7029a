//! `nodes`: the running brokers. What all of them share lies in `counters` and `secrets`.

use xsieve_engine::{Result, Time};

use crate::{Batch, Row, Statement, Store, sql};

pub struct NodeRow {
    /// This is in every id that the node makes.
    pub number: i64,
    pub name: String,
    pub version: String,
    pub started_at: Time,
    pub alive_at: Time,
}

/// They come in the order of their names.
pub async fn alive_since(store: &Store, time: Time) -> Result<Vec<NodeRow>> {
    let read = |row: &Row| {
        Ok(NodeRow {
            number: row.read("number")?,
            name: row.read("name")?,
            version: row.read("version")?,
            started_at: row.read("started_at")?,
            alive_at: row.read("alive_at")?,
        })
    };
    let select = "SELECT number, name, version, started_at, alive_at FROM nodes \
        WHERE alive_at >= ? ORDER BY name";
    store.all(sql!(select, time), read).await
}

/// How many times a broker has started on this store.
pub async fn starts(store: &Store) -> Result<i64> {
    store
        .number(sql!("SELECT value FROM counters WHERE name = 'starts'"))
        .await
}

/// This guard holds if no other broker has started since the count was read.
pub fn count_start(starts_before: i64) -> Statement {
    let update = "UPDATE counters SET value = value + 1 WHERE name = 'starts' AND value = ?";
    sql!(update, starts_before)
}

/// The last sign of life of any node.
pub async fn last_alive_at(store: &Store) -> Result<Time> {
    let select = sql!("SELECT value FROM counters WHERE name = 'alive_at'");
    store.number(select).await.map(Time)
}

/// This guard holds for the first node to give a sign of life since `last_alive_at`.
pub fn be_first_alive(last_alive_at: Time, now: Time) -> Statement {
    let update = "UPDATE counters SET value = ? WHERE name = 'alive_at' AND value = ?";
    sql!(update, now, last_alive_at)
}

pub fn note_alive(batch: &mut Batch, number: i64, name: &str, version: &str, now: Time) {
    batch.push(sql!(
        "UPDATE counters SET value = ? WHERE name = 'alive_at'",
        now
    ));
    let upsert = "INSERT INTO nodes (number, name, version, started_at, alive_at) \
        VALUES (?, ?, ?, ?, ?) ON CONFLICT (number) DO UPDATE SET alive_at = excluded.alive_at";
    batch.push(sql!(upsert, number, name, version, now, now));
}

pub fn delete(number: i64) -> Statement {
    sql!("DELETE FROM nodes WHERE number = ?", number)
}

/// Deletes the nodes that have been silent for too long, and an earlier run of the named one.
pub fn delete_gone(silent_before: Time, name: &str) -> Statement {
    sql!(
        "DELETE FROM nodes WHERE alive_at < ? OR name = ?",
        silent_before,
        name
    )
}

/// This guard holds if no node has applied retention since `since`. After the clock has gone back,
/// it holds too.
pub fn claim_tidying(since: Time, now: Time) -> Statement {
    let update =
        "UPDATE counters SET value = ? WHERE name = 'tidied_at' AND (value <= ? OR value > ?)";
    sql!(update, now, since, now + (now - since))
}

/// Like [`claim_tidying`], for packing the history.
pub fn claim_packing(since: Time, now: Time) -> Statement {
    let update =
        "UPDATE counters SET value = ? WHERE name = 'packed_at' AND (value <= ? OR value > ?)";
    sql!(update, now, since, now + (now - since))
}

/// The key that signs the links in messages.
pub async fn link_key(store: &Store) -> Result<String> {
    let select = sql!("SELECT value FROM secrets WHERE name = 'links'");
    let key = store.first(select, |row| row.read("value")).await?;
    Ok(key.unwrap_or_default())
}

/// A key that is there already stays.
pub fn offer_link_key(key: String) -> Statement {
    sql!(
        "INSERT INTO secrets (name, value) VALUES ('links', ?) ON CONFLICT DO NOTHING",
        key
    )
}

/// Nobody could be heard between these times, so that span counts as nobody's silence.
pub fn excuse_silence(batch: &mut Batch, from: Time, to: Time) {
    let moved = "CASE WHEN silent_since > ? THEN ? ELSE silent_since + ? END";
    for table in ["scopes", "heartbeats"] {
        let update = format!("UPDATE {table} SET silent_since = {moved}");
        batch.push(sql!(update, from, to, (to - from).millis()));
    }
}

/// After the clock went back, nothing should wait for it to catch up.
pub fn rewind_timers(batch: &mut Batch, now: Time) {
    for (table, column) in [
        ("scopes", "silent_since"),
        ("scopes", "due_at"),
        ("heartbeats", "silent_since"),
        ("lanes", "reported_at"),
        ("lanes", "waiting_since"),
        ("lanes", "due_at"),
        ("outlets", "due_at"),
        ("polls", "due_at"),
        ("throttles", "until"),
        ("view_versions", "held_until"),
    ] {
        batch.push(sql!(
            format!("UPDATE {table} SET {column} = ? WHERE {column} > ?"),
            now,
            now
        ));
    }
}
