//! `history`: each view's recent publications. A snapshot's current data lies here too.

use xsieve_engine::codec::{decompress, decompress_start, decompressed_size};
use xsieve_engine::{Result, Time};

use super::Listing;
use super::purge::delete_gradually;
use crate::{Row, Statement, Store, sql};

const SELECT: &str = "SELECT scope, at, body FROM history WHERE";

/// A later publication has a greater id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublicationId(pub i64);

pub struct StoredPublication {
    pub scope: String,
    pub at: Time,
    compressed: Vec<u8>,
}

impl StoredPublication {
    /// This can take long, so call it off the async threads.
    pub fn xml(&self) -> Result<Vec<u8>> {
        decompress(&self.compressed)
    }

    pub fn start_of_xml(&self, most_bytes: usize) -> Result<Vec<u8>> {
        decompress_start(&self.compressed, most_bytes)
    }

    pub fn xml_bytes(&self) -> Result<usize> {
        decompressed_size(&self.compressed)
    }
}

fn read(row: &Row) -> Result<StoredPublication> {
    Ok(StoredPublication {
        scope: row.read("scope")?,
        at: row.read("at")?,
        compressed: row.read("body")?,
    })
}

pub async fn get(store: &Store, id: PublicationId) -> Result<Option<StoredPublication>> {
    store
        .first(sql!(SELECT).then(sql!("id = ?", id.0)), read)
        .await
}

/// They come newest first.
pub async fn newest(store: &Store, view: &str, most: usize) -> Result<Vec<StoredPublication>> {
    let condition = sql!("view = ? ORDER BY at DESC, id DESC LIMIT ?", view, most);
    store.all(sql!(SELECT).then(condition), read).await
}

/// They come newest first. The ids must be few enough for one statement, and there must be one.
pub async fn with_ids(store: &Store, ids: &[PublicationId]) -> Result<Vec<StoredPublication>> {
    let select = sql!(SELECT)
        .then(sql!("id IN").list(ids.iter().map(|id| id.0)))
        .then(sql!("ORDER BY at DESC, id DESC"));
    store.all(select, read).await
}

/// A publication without its XML.
pub struct PublicationSummary {
    pub id: PublicationId,
    pub scope: String,
    pub compressed_bytes: u64,
}

/// They come newest first.
pub async fn summaries(store: &Store, view: &str, most: usize) -> Result<Vec<PublicationSummary>> {
    let select = "SELECT id, scope, size FROM history WHERE view = ? \
        ORDER BY at DESC, id DESC LIMIT ?";
    let read = |row: &Row| {
        Ok(PublicationSummary {
            id: PublicationId(row.read("id")?),
            scope: row.read("scope")?,
            compressed_bytes: row.read("size")?,
        })
    };
    store.all(sql!(select, view, most), read).await
}

/// When a publication came.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub id: PublicationId,
    pub at: Time,
}

/// A scope's publications from a time on. They come newest first.
pub async fn arrivals(
    store: &Store,
    view: &str,
    scope: &str,
    since: Time,
    most: usize,
) -> Result<Vec<Arrival>> {
    let select = "SELECT id, at FROM history WHERE view = ? AND scope = ? AND at >= ? \
        ORDER BY at DESC, id DESC LIMIT ?";
    let read = |row: &Row| {
        Ok(Arrival {
            id: PublicationId(row.read("id")?),
            at: row.read("at")?,
        })
    };
    store
        .all(sql!(select, view, scope, since, most), read)
        .await
}

/// They come newest first.
pub async fn list(
    store: &Store,
    view: &str,
    before: Option<PublicationId>,
    listing: Listing<'_>,
) -> Result<Vec<PublicationId>> {
    let select = sql!("SELECT id FROM history WHERE view = ?", view)
        .then_if(before.map(|id| sql!("AND id < ?", id.0)));
    let read_id = |row: &Row| row.read("id").map(PublicationId);
    store
        .all(listing.finish(select, "scope", "id DESC"), read_id)
        .await
}

/// The publication that is a snapshot's current data.
#[derive(Clone, Copy)]
pub struct CurrentSnapshot {
    pub id: PublicationId,
    pub changed_at: Time,
}

pub async fn current(store: &Store, view: &str, scope: &str) -> Result<Option<CurrentSnapshot>> {
    let select = "SELECT id, at FROM scopes JOIN history ON id = latest \
        WHERE scopes.view = ? AND name = ?";
    let read = |row: &Row| {
        Ok(CurrentSnapshot {
            id: PublicationId(row.read("id")?),
            changed_at: row.read("at")?,
        })
    };
    store.first(sql!(select, view, scope), read).await
}

pub fn insert(
    id: PublicationId,
    view: &str,
    scope: &str,
    at: Time,
    compressed: Vec<u8>,
) -> Statement {
    let insert = "INSERT INTO history (id, view, scope, at, size, body) VALUES (?, ?, ?, ?, ?, ?)";
    sql!(insert, id.0, view, scope, at, compressed.len(), compressed)
}

pub fn delete_view(view: &str) -> Statement {
    sql!("DELETE FROM history WHERE view = ?", view)
}

/// Keeps each view to an age and a size. A snapshot's current data always stays.
pub async fn purge(store: &Store, before: Time, most_bytes: u64) -> Result {
    let excess = "SELECT id FROM (\
            SELECT id, at, sum(size) OVER (PARTITION BY view ORDER BY at DESC, id DESC) AS bytes \
            FROM history\
        ) AS kept WHERE at < ? OR bytes > ? EXCEPT SELECT latest FROM scopes";
    let most_bytes = i64::try_from(most_bytes).unwrap_or(i64::MAX);
    delete_gradually(store, "history", sql!(excess, before, most_bytes)).await
}
