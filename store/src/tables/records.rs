//! `records`: the current data of a view in update mode, which is the last record of each key.
//!
//! A key is stored as JSON, to tell no key from an empty one.

use std::collections::BTreeMap;

use xsieve_engine::Result;
use xsieve_engine::codec::{pack, to_json};
use xsieve_engine::rules::{Key, StoredRecord};

use crate::{Batch, Row, Statement, Store, off_thread, row, sql};

const SELECT: &str = "SELECT body FROM records WHERE view = ? AND scope = ?";

async fn unpack_all(rows: Vec<Row>) -> Result<Vec<StoredRecord>> {
    off_thread(move || rows.iter().map(|row| row.unpack("body")).collect()).await?
}

/// Gives all of them, unless `most` is given.
pub async fn in_scope(
    store: &Store,
    view: &str,
    scope: &str,
    most: Option<usize>,
) -> Result<Vec<StoredRecord>> {
    let select = sql!(SELECT, view, scope).then_if(most.map(|most| sql!("LIMIT ?", most)));
    unpack_all(store.rows(select).await?).await
}

pub async fn with_keys(
    store: &Store,
    view: &str,
    scope: &str,
    keys: &[&Key],
) -> Result<Vec<StoredRecord>> {
    let keys: Vec<String> = keys.iter().map(to_json).collect();
    let keys: Vec<&String> = keys.iter().collect();
    let select = sql!(SELECT, view, scope).then(sql!("AND key IN"));
    unpack_all(store.rows_among(select, &keys).await?).await
}

pub async fn count_in_view(store: &Store, view: &str) -> Result<i64> {
    store
        .number(sql!("SELECT count(*) FROM records WHERE view = ?", view))
        .await
}

/// Writes each key's new record, or deletes the key if it has none.
pub fn write(
    batch: &mut Batch,
    view: &str,
    scope: &str,
    changes: BTreeMap<Key, Option<StoredRecord>>,
) {
    let mut rows = Vec::new();
    for (key, record) in changes {
        let key = to_json(&key);
        match record {
            Some(record) => rows.push(row![view, scope, key, pack(&record)]),
            None => batch.push(delete_scope(view, scope).then(sql!("AND key = ?", key))),
        }
    }
    batch.insert(
        "INSERT INTO records (view, scope, key, body)",
        rows,
        "ON CONFLICT (view, scope, key) DO UPDATE SET body = excluded.body",
    );
}

pub fn delete_scope(view: &str, scope: &str) -> Statement {
    sql!(
        "DELETE FROM records WHERE view = ? AND scope = ?",
        view,
        scope
    )
}

pub fn delete_view(view: &str) -> Statement {
    sql!("DELETE FROM records WHERE view = ?", view)
}
