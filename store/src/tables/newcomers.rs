//! `newcomers` and `awaited_records`: owners who wait for an account, and the records of streams
//! that wait with them.

use std::collections::BTreeSet;

use xsieve_engine::rules::{AwaitedRecord, StoredRecord};
use xsieve_engine::{Result, Time};

use crate::{Batch, Row, Statement, Store, row, sql};

const RELEASED: &str = "name NOT IN (SELECT name FROM newcomers)";

/// A record whose owner waits no longer.
pub struct ReleasedRecord {
    pub id: i64,
    pub awaited: AwaitedRecord,
}

pub fn insert(batch: &mut Batch, view: &str, names: BTreeSet<String>, now: Time) {
    let rows = names.into_iter().map(|name| row![name, view, now]);
    let head = "INSERT INTO newcomers (name, view, since)";
    batch.insert(head, rows, "ON CONFLICT DO NOTHING");
}

pub fn insert_records(
    batch: &mut Batch,
    view: &str,
    scope: &str,
    records: Vec<AwaitedRecord>,
    next_id: impl Fn() -> i64,
) {
    let rows = records.into_iter().map(|AwaitedRecord { name, record }| {
        let key = record.key.as_deref().map(String::from);
        row![
            next_id(),
            name,
            view,
            scope,
            key,
            record.depth,
            record.event,
            record.at
        ]
    });
    let head = "INSERT INTO awaited_records (id, name, view, scope, key, depth, event, at)";
    batch.insert(head, rows, "");
}

/// Of one view, or else of all. Those who have waited longest come first.
pub async fn names(store: &Store, view: Option<&str>) -> Result<Vec<String>> {
    let select = sql!("SELECT name FROM newcomers")
        .then_if(view.map(|view| sql!("WHERE view = ?", view)))
        .then(sql!("GROUP BY name ORDER BY min(since), name"));
    store.all(select, |row| row.read("name")).await
}

/// This releases their records.
pub fn delete(batch: &mut Batch, names: &[String]) {
    let names: Vec<&String> = names.iter().collect();
    batch.for_all(sql!("DELETE FROM newcomers WHERE name IN"), &names);
}

/// Gives each scope with its view.
pub async fn scopes_with_released_records(store: &Store) -> Result<Vec<(String, String)>> {
    let select =
        sql!("SELECT DISTINCT view, scope FROM awaited_records WHERE").then(sql!(RELEASED));
    store
        .all(select, |row| Ok((row.read("view")?, row.read("scope")?)))
        .await
}

/// They come oldest first.
pub async fn released_records(
    store: &Store,
    view: &str,
    scope: &str,
    most: usize,
) -> Result<Vec<ReleasedRecord>> {
    let select = sql!("SELECT id, name, key, depth, event, at FROM awaited_records WHERE")
        .then(sql!(RELEASED))
        .then(sql!(
            "AND view = ? AND scope = ? ORDER BY id LIMIT ?",
            view,
            scope,
            most
        ));
    store.all(select, read_released).await
}

fn read_released(row: &Row) -> Result<ReleasedRecord> {
    let key: Option<String> = row.read("key")?;
    let depth: u64 = row.read("depth")?;
    let record = StoredRecord {
        key: key.map(Into::into),
        event: row.read("event")?,
        depth: depth as usize,
        at: row.read("at")?,
    };
    Ok(ReleasedRecord {
        id: row.read("id")?,
        awaited: AwaitedRecord {
            name: row.read("name")?,
            record,
        },
    })
}

pub fn delete_records(batch: &mut Batch, ids: &[i64]) {
    batch.for_all(sql!("DELETE FROM awaited_records WHERE id IN"), ids);
}

pub fn delete_scope(view: &str, scope: &str) -> Statement {
    sql!(
        "DELETE FROM awaited_records WHERE view = ? AND scope = ?",
        view,
        scope
    )
}

pub fn delete_view(batch: &mut Batch, view: &str) {
    batch.push(sql!("DELETE FROM newcomers WHERE view = ?", view));
    batch.push(sql!("DELETE FROM awaited_records WHERE view = ?", view));
}

pub fn purge(batch: &mut Batch, before: Time) {
    batch.push(sql!("DELETE FROM awaited_records WHERE at < ?", before));
    let delete = "DELETE FROM newcomers WHERE since < ? AND NOT EXISTS \
                  (SELECT 1 FROM awaited_records WHERE awaited_records.name = newcomers.name)";
    batch.push(sql!(delete, before));
}
