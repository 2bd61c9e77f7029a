//! `heartbeats`: when each service of a `heartbeat` source last called in.

use xsieve_engine::codec::{read_json, to_json};
use xsieve_engine::{JobRun, Result, Time};

use crate::{Batch, Row, Statement, Store, row, sql};

pub struct LastCall {
    pub name: String,
    pub called_at: Option<Time>,
    /// Any downtime of the broker has moved this on.
    pub silent_since: Time,
    pub last_run: Option<JobRun>,
}

pub async fn of_view(store: &Store, view: &str) -> Result<Vec<LastCall>> {
    let read = |row: &Row| {
        let last_run: Option<String> = row.read("last_run")?;
        Ok(LastCall {
            name: row.read("service")?,
            called_at: row.read("called_at")?,
            silent_since: row.read("silent_since")?,
            last_run: last_run.map(read_json).transpose()?,
        })
    };
    let select = "SELECT service, called_at, silent_since, last_run FROM heartbeats WHERE view = ?";
    store.all(sql!(select, view), read).await
}

/// A call without a run shows no recovery, so the last run stays.
pub fn note_call(view: &str, service: &str, run: Option<&JobRun>, now: Time) -> Statement {
    let upsert = "INSERT INTO heartbeats (view, service, called_at, silent_since, last_run) \
        VALUES (?, ?, ?, ?, ?) ON CONFLICT (view, service) \
        DO UPDATE SET called_at = excluded.called_at, silent_since = excluded.silent_since, \
        last_run = coalesce(excluded.last_run, heartbeats.last_run)";
    sql!(upsert, view, service, now, now, run.map(to_json))
}

/// Starts to count the silence of services that have never called.
pub fn expect(batch: &mut Batch, view: &str, services: &[&String], now: Time) {
    batch.insert(
        "INSERT INTO heartbeats (view, service, silent_since)",
        services.iter().map(|&service| row![view, service, now]),
        "ON CONFLICT DO NOTHING",
    );
}

pub fn delete(view: &str, service: &str) -> Statement {
    sql!(
        "DELETE FROM heartbeats WHERE view = ? AND service = ?",
        view,
        service
    )
}

pub fn delete_view(view: &str) -> Statement {
    sql!("DELETE FROM heartbeats WHERE view = ?", view)
}
