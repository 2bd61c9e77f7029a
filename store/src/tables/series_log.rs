//! `series_log`: what each scope remembers for functions of time.

use xsieve_engine::Result;
use xsieve_engine::trends::LogEntry;

use crate::{Batch, Row, Statement, Store, sql};

/// Gives the number and the body of each later entry, oldest first. They are read at once, as a
/// commit between two reads could replace them.
pub async fn after(
    store: &Store,
    view: &str,
    scope: &str,
    number: u64,
) -> Result<Vec<(u64, Vec<u8>)>> {
    let select = "SELECT number, body FROM series_log \
        WHERE view = ? AND scope = ? AND number > ? ORDER BY number";
    let read = |row: &Row| Ok((row.read("number")?, row.read("body")?));
    store
        .all(sql!(select, view, scope, number as i64), read)
        .await
}

pub fn append(batch: &mut Batch, view: &str, scope: &str, entry: LogEntry) {
    if entry.is_whole {
        batch.push(delete_scope(view, scope));
    }
    let insert = "INSERT INTO series_log (view, scope, number, body) VALUES (?, ?, ?, ?)";
    batch.push(sql!(insert, view, scope, entry.number as i64, entry.body));
}

pub fn delete_scope(view: &str, scope: &str) -> Statement {
    sql!(
        "DELETE FROM series_log WHERE view = ? AND scope = ?",
        view,
        scope
    )
}

pub fn delete_view(view: &str) -> Statement {
    sql!("DELETE FROM series_log WHERE view = ?", view)
}
