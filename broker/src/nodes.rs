//! The running brokers: their numbers, their signs of life, and the time in which none ran.

use std::sync::atomic::Ordering;
use std::time::Duration;

use serde::Serialize;
use utoipa::ToSchema;

use crate::ids::{NODES, secret};
use crate::store::{Batch, Row, Store, sql};
use crate::{Broker, Caller, Error, Result, Role, Span, Time};

/// How often a running broker notes that it is alive.
pub(crate) const HEARTBEAT: Span = Span::seconds(5);
const SILENT_AFTER: Span = Span::seconds(15);
/// Until then its number is not given to another.
const FORGOTTEN_AFTER: Span = Span::hours(24);

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct NodeInfo {
    /// Its host and port.
    pub name: String,
    pub version: String,
    /// `ok`, or `silent` after 15 s without a sign of life.
    pub state: &'static str,
    pub started_at: Time,
    /// Since its last sign of life, which it gives every 5 s.
    pub lag_ms: i64,
}

/// Gives this broker a number that no other has, and makes sure that the time for which none ran
/// counts against no scope.
pub(crate) async fn join(store: &Store, name: &str, now: Time) -> Result<i64> {
    let counter =
        |name: &str| store.number(sql!("SELECT value FROM counters WHERE name = ?", name));
    let (starts, alive_at) = (counter("starts").await?, Time(counter("alive_at").await?));
    let mut batch = Batch::guarded(sql!(
        "UPDATE counters SET value = value + 1 WHERE name = 'starts' AND value = ?",
        starts
    ));
    batch.push(sql!(
        "INSERT INTO secrets (name, value) VALUES ('links', ?) ON CONFLICT DO NOTHING",
        secret()
    ));
    if alive_at > now + SILENT_AFTER {
        tracing::error!(
            "the clock shows {now}, but a broker used this store at {alive_at}; check the clocks"
        );
        rewind(now, &mut batch);
    }
    if !store.is_shared() || now - alive_at > SILENT_AFTER {
        excuse(alive_at, now, &mut batch);
        batch.push(sql!(
            "UPDATE outlets SET due_at = 0, leased = 0 WHERE leased = 1"
        ));
        batch.push(sql!("UPDATE polls SET due_at = 0, leased = 0"));
    }
    let gone_before = if store.is_shared() {
        now - FORGOTTEN_AFTER
    } else {
        Time(i64::MAX)
    };
    let others = sql!(
        "SELECT number FROM nodes WHERE alive_at >= ? AND name <> ?",
        gone_before,
        name
    );
    let taken = store.all(others, |row| row.number(0)).await?;
    let number = (starts + 1..=starts + NODES)
        .map(|number| number % NODES)
        .find(|number| !taken.contains(number));
    let number = number.ok_or(Error::conflict(format!(
        "{NODES} nodes have joined within a day without stopping"
    )))?;
    batch.push(sql!(
        "DELETE FROM nodes WHERE alive_at < ? OR name = ?",
        gone_before,
        name
    ));
    note_alive(number, name, now, &mut batch);
    store.write(batch).await.map(|()| number)
}

fn note_alive(number: i64, name: &str, now: Time, batch: &mut Batch) {
    let own = "INSERT INTO nodes (number, name, version, started_at, alive_at) VALUES (?, ?, ?, ?, ?) \
        ON CONFLICT (number) DO UPDATE SET alive_at = excluded.alive_at";
    batch.push(sql!(
        "UPDATE counters SET value = ? WHERE name = 'alive_at'",
        now
    ));
    batch.push(sql!(own, number, name, env!("CARGO_PKG_VERSION"), now, now));
}

/// Nobody could have been heard between these times.
fn excuse(from: Time, to: Time, batch: &mut Batch) {
    let moved = "CASE WHEN silent_since > ? THEN ? ELSE silent_since + ? END";
    for table in ["scopes", "heartbeats"] {
        batch.push(sql!(
            format!("UPDATE {table} SET silent_since = {moved}"),
            from,
            to,
            (to - from).0
        ));
    }
}

/// After the clock went back, nothing should wait for it to catch up.
fn rewind(now: Time, batch: &mut Batch) {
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
    ] {
        batch.push(sql!(
            format!("UPDATE {table} SET {column} = ? WHERE {column} > ?"),
            now,
            now
        ));
    }
}

impl Broker {
    pub(crate) async fn note_alive(&self) -> Result {
        self.watch_clock().await?;
        let mut batch = Batch::default();
        note_alive(
            self.ids.node(),
            &self.settings.node_name,
            self.now(),
            &mut batch,
        );
        self.store
            .write(batch)
            .await
            .inspect_err(|_| self.has_lost_store.store(true, Ordering::Relaxed))
    }

    /// While the store took nothing, no publisher could be heard. The first node to get through
    /// says so.
    async fn excuse_outage(&self) -> Result {
        let alive_at = Time(
            self.store
                .number(sql!("SELECT value FROM counters WHERE name = 'alive_at'"))
                .await?,
        );
        let (now, back) = (
            self.now(),
            "UPDATE counters SET value = ? WHERE name = 'alive_at' AND value = ?",
        );
        let mut batch = Batch::guarded(sql!(back, now, alive_at));
        if now - alive_at > SILENT_AFTER {
            excuse(alive_at, now, &mut batch);
        }
        self.store.try_write(batch).await?;
        self.scopes.forget_idle(Duration::ZERO);
        self.has_lost_store.store(false, Ordering::Relaxed);
        Ok(())
    }

    pub(crate) async fn leave(&self) -> Result {
        self.note_alive().await?;
        self.store
            .write(sql!("DELETE FROM nodes WHERE number = ?", self.ids.node()))
            .await
    }

    /// Comes before whatever acts on the passing of time. An outage or a jump forward is treated as
    /// downtime.
    pub(crate) async fn watch_clock(&self) -> Result {
        let mut deletes_nothing_until = self.clock_in_doubt.lock().await;
        if self.has_lost_store.load(Ordering::Relaxed) {
            self.excuse_outage().await?;
        }
        let Some((from, to)) = self.clock.jump() else {
            return Ok(());
        };
        tracing::error!(
            "the clock jumped from {from} to {to}; check it, if this machine was not asleep"
        );
        // If the clock is wrong, retention would delete what is still wanted.
        *deletes_nothing_until = to + (to - from).min(Span::days(1));
        let mut batch = Batch::default();
        if to > from {
            excuse(from, to, &mut batch);
        } else {
            rewind(to, &mut batch);
            self.clock_went_back.notify_one();
        }
        self.store.write(batch).await?;
        self.scopes.forget_idle(Duration::ZERO);
        Ok(())
    }

    pub async fn nodes(&self, caller: &Caller) -> Result<Vec<NodeInfo>> {
        caller.require(Role::Admin)?;
        self.gather_nodes().await
    }

    pub(crate) async fn gather_nodes(&self) -> Result<Vec<NodeInfo>> {
        let (now, known) = (
            self.now(),
            "SELECT name, version, started_at, alive_at FROM nodes WHERE alive_at >= ? ORDER BY name",
        );
        let read = |row: &Row| {
            let lag = now - row.time(3)?;
            let state = if lag > SILENT_AFTER { "silent" } else { "ok" };
            Ok(NodeInfo {
                name: row.text(0)?,
                version: row.text(1)?,
                state,
                started_at: row.time(2)?,
                lag_ms: lag.0,
            })
        };
        self.store
            .all(sql!(known, now - FORGOTTEN_AFTER), read)
            .await
    }
}
