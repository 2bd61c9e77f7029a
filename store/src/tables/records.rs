//! `records`: the current data of a view in update mode, which is the last record of each key.
//!
//! A key is stored as JSON, to tell no key from an empty one. What the events of many records start
//! with is stored once, in `headers`.

use std::collections::BTreeMap;

use xsieve_engine::codec::{compress, decompress, to_json};
use xsieve_engine::journal::{RecordRow, read_record_body};
use xsieve_engine::rules::{Key, StoredRecord};
use xsieve_engine::{Result, Time};

use crate::{Batch, Row, Statement, Store, off_thread, row, sql};

const SELECT: &str = "SELECT key, header, body FROM records WHERE view = ? AND scope = ?";

/// A record whose header has gone was replaced after its row was read, and is left out.
async fn read_all(store: &Store, rows: Vec<Row>) -> Result<Vec<StoredRecord>> {
    let headers = headers_of(store, &rows).await?;
    let read = move || {
        let mut records = Vec::new();
        for row in rows {
            let header = match row.read::<Option<String>>("header")? {
                Some(digest) => headers.get(&digest).map(String::as_str),
                None => Some(""),
            };
            if let Some(header) = header {
                let body = decompress(&row.read::<Vec<u8>>("body")?)?;
                records.push(read_record_body(row.read_json("key")?, header, &body)?);
            }
        }
        Ok(records)
    };
    off_thread(read).await?
}

async fn headers_of(store: &Store, records: &[Row]) -> Result<BTreeMap<String, String>> {
    let mut digests = Vec::new();
    for record in records {
        digests.extend(record.read::<Option<String>>("header")?);
    }
    digests.sort_unstable();
    digests.dedup();

    let digests: Vec<&String> = digests.iter().collect();
    let select = sql!("SELECT digest, body FROM headers WHERE digest IN");
    let mut headers = BTreeMap::new();
    for row in store.rows_among(select, &digests).await? {
        let text = decompress(&row.read::<Vec<u8>>("body")?)?;
        headers.insert(row.read("digest")?, String::from_utf8_lossy(&text).into());
    }
    Ok(headers)
}

/// Gives all of them, unless `most` is given.
pub async fn in_scope(
    store: &Store,
    view: &str,
    scope: &str,
    most: Option<usize>,
) -> Result<Vec<StoredRecord>> {
    let select = sql!(SELECT, view, scope).then_if(most.map(|most| sql!("LIMIT ?", most)));
    read_all(store, store.rows(select).await?).await
}

/// Some of a scope's records, and where the next of them start.
pub struct Portion {
    pub records: Vec<StoredRecord>,
    pub next: Option<StoredKey>,
}

pub struct StoredKey(String);

/// Reads a scope a portion at a time, so that a large one is never in memory whole.
pub async fn portion(
    store: &Store,
    view: &str,
    scope: &str,
    after: Option<StoredKey>,
    most: usize,
) -> Result<Portion> {
    let select = sql!(SELECT, view, scope)
        .then_if(after.map(|key| sql!("AND key > ?", key.0)))
        .then(sql!("ORDER BY key LIMIT ?", most));
    let rows = store.rows(select).await?;

    let mut next = None;
    if let Some(last) = rows.last()
        && rows.len() == most
    {
        next = Some(StoredKey(last.read("key")?));
    }
    let records = read_all(store, rows).await?;
    Ok(Portion { records, next })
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
    read_all(store, store.rows_among(select, &keys).await?).await
}

pub async fn count_in_view(store: &Store, view: &str) -> Result<i64> {
    store
        .number(sql!("SELECT count(*) FROM records WHERE view = ?", view))
        .await
}

/// A scope with no record is left out.
pub async fn count_by_scope(store: &Store, view: &str) -> Result<BTreeMap<String, u64>> {
    let select = "SELECT scope, count(*) AS total FROM records WHERE view = ? GROUP BY scope";
    let read = |row: &Row| Ok((row.read("scope")?, row.read("total")?));
    let counts: Vec<(String, u64)> = store.all(sql!(select, view), read).await?;
    Ok(counts.into_iter().collect())
}

/// Each key must come at most once.
pub(crate) fn write(batch: &mut Batch, view: &str, scope: &str, records: &[&RecordRow<'_>]) {
    let rows = records.iter().map(|record| {
        let header = record.header.map(String::from);
        row![
            view,
            scope,
            to_json(&record.key),
            header,
            compress(record.body)
        ]
    });
    batch.insert(
        "INSERT INTO records (view, scope, key, header, body)",
        rows,
        "ON CONFLICT (view, scope, key) DO UPDATE SET header = excluded.header, body = excluded.body",
    );
}

pub(crate) fn delete(batch: &mut Batch, view: &str, scope: &str, keys: &[Option<&str>]) {
    let keys: Vec<String> = keys.iter().map(to_json).collect();
    let keys: Vec<&String> = keys.iter().collect();
    batch.for_all(delete_scope(view, scope).then(sql!("AND key IN")), &keys);
}

pub(crate) fn delete_scope(view: &str, scope: &str) -> Statement {
    sql!(
        "DELETE FROM records WHERE view = ? AND scope = ?",
        view,
        scope
    )
}

pub(crate) fn delete_view(view: &str) -> Statement {
    sql!("DELETE FROM records WHERE view = ?", view)
}

/// `headers` has each text by its digest.
pub fn write_headers(batch: &mut Batch, headers: BTreeMap<String, String>, now: Time) {
    let rows = headers
        .into_iter()
        .map(|(digest, text)| row![digest, now, compress(text.as_bytes())]);
    batch.insert(
        "INSERT INTO headers (digest, used_at, body)",
        rows,
        "ON CONFLICT (digest) DO UPDATE SET used_at = excluded.used_at",
    );
}

/// A header stays while a record has it, or an entry of the journal may.
pub fn purge_headers(before: Time) -> Statement {
    let delete = "DELETE FROM headers WHERE used_at < ? \
        AND NOT EXISTS (SELECT 1 FROM records WHERE header = digest) \
        AND NOT EXISTS (SELECT 1 FROM journal WHERE at < ?)";
    sql!(delete, before, before)
}
