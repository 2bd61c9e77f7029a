//! `history_bases`: the publications from which packed ones differ.
//!
//! A base is written together with its first user, and each later user is written under a guard that
//! locks the base. So a base that nothing uses can go.

use std::collections::HashMap;
use std::sync::Arc;

use xsieve_engine::{Result, Time};

use crate::{Batch, Row, Statement, Store, sql};

const IS_UNUSED: &str = "NOT EXISTS (SELECT 1 FROM history WHERE base = history_bases.id)";

pub struct StoredBase {
    pub id: i64,
    pub at: Time,
    pub compressed: Vec<u8>,
}

pub async fn newest(store: &Store, view: &str, scope: &str) -> Result<Option<StoredBase>> {
    let select = "SELECT id, at, body FROM history_bases WHERE view = ? AND scope = ? \
        ORDER BY at DESC LIMIT 1";
    let read = |row: &Row| {
        Ok(StoredBase {
            id: row.read("id")?,
            at: row.read("at")?,
            compressed: row.read("body")?,
        })
    };
    store.first(sql!(select, view, scope), read).await
}

/// They are still compressed.
pub(super) async fn bodies(store: &Store, ids: &[i64]) -> Result<HashMap<i64, Arc<Vec<u8>>>> {
    let select = sql!("SELECT id, body FROM history_bases WHERE id IN");
    let read = |row: Row| Ok((row.read("id")?, Arc::new(row.read("body")?)));
    let rows = store.rows_among(select, ids).await?;
    rows.into_iter().map(read).collect()
}

pub fn insert(view: &str, scope: &str, base: StoredBase) -> Statement {
    let insert = "INSERT INTO history_bases (id, view, scope, at, size, body) \
        VALUES (?, ?, ?, ?, ?, ?)";
    let size = base.compressed.len();
    sql!(insert, base.id, view, scope, base.at, size, base.compressed)
}

/// This guard holds if the base is still there, and keeps it there until the commit.
pub fn hold(id: i64) -> Statement {
    sql!("SELECT id FROM history_bases WHERE id = ? {share}", id)
}

pub async fn purge_unused(store: &Store) -> Result {
    let select = sql!(format!("SELECT id FROM history_bases WHERE {IS_UNUSED}"));
    let ids: Vec<i64> = store.all(select, |row| row.read("id")).await?;
    if ids.is_empty() {
        return Ok(());
    }

    // The first statement waits for whoever holds one, and the second then sees their use of it.
    let mut batch = Batch::default();
    batch.for_all(sql!("UPDATE history_bases SET at = at WHERE id IN"), &ids);
    let delete = format!("DELETE FROM history_bases WHERE {IS_UNUSED} AND id IN");
    batch.for_all(sql!(delete), &ids);
    store.write(batch).await
}

pub(super) fn delete_view(view: &str) -> Statement {
    sql!("DELETE FROM history_bases WHERE view = ?", view)
}
