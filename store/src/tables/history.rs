//! `history`: each view's recent publications. A snapshot's current data lies here too.
//!
//! A row starts with the whole publication. Once it is packed, it may have only its differences from
//! a row of `history_bases`. A snapshot that repeats the one before only refers to that.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use xsieve_engine::codec::{decompress, decompress_start, decompressed_size};
use xsieve_engine::history::{Member, restore_publication, restored_size};
use xsieve_engine::rules::VisiblePart;
use xsieve_engine::{Result, Time};

use super::listing::without_nulls;
use super::purge::delete_gradually;
use super::{Listing, history_bases, history_runs};
use crate::{Batch, Row, Statement, Store, sql};

/// A row and its entries in the indexes take about this much besides the body.
pub const ROW_BYTES: u64 = 200;
const MOST_FETCHED_AT_ONCE: usize = 500;
const BYTES_FETCHED_AT_ONCE: u64 = 1 << 20;

/// A later publication has a greater id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublicationId(pub i64);

pub struct StoredPublication {
    pub id: PublicationId,
    pub view: String,
    pub scope: String,
    pub at: Time,
    /// The earlier snapshot whose XML this one has too.
    pub repeats: Option<PublicationId>,
    /// The size of its own row's body.
    pub stored_bytes: u64,
    content: Content,
}

/// Publications that are read together share what they have in common.
#[derive(Clone)]
enum Content {
    Whole(Arc<Vec<u8>>),
    Differences {
        body: Arc<Vec<u8>>,
        base: Arc<Vec<u8>>,
    },
}

impl StoredPublication {
    /// This can take long, so call it off the async threads.
    pub fn xml(&self) -> Result<Vec<u8>> {
        match &self.content {
            Content::Whole(body) => decompress(body),
            Content::Differences { body, base } => restore_publication(&decompress(base)?, body),
        }
    }

    pub fn start_of_xml(&self, most_bytes: usize) -> Result<Vec<u8>> {
        if let Content::Whole(body) = &self.content {
            return decompress_start(body, most_bytes);
        }
        let mut xml = self.xml()?;
        xml.truncate(most_bytes);
        Ok(xml)
    }

    pub fn xml_bytes(&self) -> Result<usize> {
        match &self.content {
            Content::Whole(body) => decompressed_size(body),
            Content::Differences { body, .. } => restored_size(body),
        }
    }

    pub fn as_member(&self) -> Member {
        Member {
            id: self.id.0,
            at: self.at,
            repeats: self.repeats.map(|id| id.0),
            stored_bytes: self.stored_bytes + ROW_BYTES,
            is_left_out: false,
        }
    }
}

struct HistoryRow {
    id: i64,
    view: String,
    scope: String,
    at: Time,
    base: Option<i64>,
    repeats: Option<i64>,
    body: Arc<Vec<u8>>,
}

async fn rows_with_ids(store: &Store, ids: &[i64]) -> Result<Vec<HistoryRow>> {
    let read = |row: Row| {
        Ok(HistoryRow {
            id: row.read("id")?,
            view: row.read("view")?,
            scope: row.read("scope")?,
            at: row.read("at")?,
            base: row.read("base")?,
            repeats: row.read("repeats")?,
            body: Arc::new(row.read("body")?),
        })
    };
    let select = sql!("SELECT id, view, scope, at, base, repeats, body FROM history WHERE id IN");
    let rows = store.rows_among(select, ids).await?;
    rows.into_iter().map(read).collect()
}

/// The content of these rows and of those that they repeat, by id.
async fn contents_for(store: &Store, rows: &[HistoryRow]) -> Result<HashMap<i64, Content>> {
    let repeated = distinct(rows.iter().filter_map(|row| row.repeats));
    let repeated = rows_with_ids(store, &repeated).await?;
    let all_rows = || rows.iter().chain(&repeated);
    let bases = distinct(all_rows().filter_map(|row| row.base));
    let bases = history_bases::bodies(store, &bases).await?;

    let content_of = |row: &HistoryRow| {
        let body = row.body.clone();
        let Some(base) = row.base else {
            return Some((row.id, Content::Whole(body)));
        };
        let base = bases.get(&base)?.clone();
        Some((row.id, Content::Differences { body, base }))
    };
    Ok(all_rows().filter_map(content_of).collect())
}

fn distinct(ids: impl Iterator<Item = i64>) -> Vec<i64> {
    let mut ids: Vec<i64> = ids.collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}

/// They come newest first, without those that are no longer kept.
pub async fn with_ids(store: &Store, ids: &[PublicationId]) -> Result<Vec<StoredPublication>> {
    let ids: Vec<i64> = ids.iter().map(|id| id.0).collect();
    let mut rows = rows_with_ids(store, &ids).await?;
    rows.sort_unstable_by_key(|row| Reverse((row.at, row.id)));

    // A row's content is deleted only after the row, so one that lacks it has just gone.
    let contents = contents_for(store, &rows).await?;
    let complete = |row: HistoryRow| {
        Some(StoredPublication {
            content: contents.get(&row.repeats.unwrap_or(row.id))?.clone(),
            id: PublicationId(row.id),
            view: row.view,
            scope: row.scope,
            at: row.at,
            repeats: row.repeats.map(PublicationId),
            stored_bytes: row.body.len() as u64,
        })
    };
    Ok(rows.into_iter().filter_map(complete).collect())
}

pub async fn get(store: &Store, id: PublicationId) -> Result<Option<StoredPublication>> {
    Ok(with_ids(store, &[id]).await?.pop())
}

fn read_id(row: &Row) -> Result<PublicationId> {
    row.read("id").map(PublicationId)
}

/// They come newest first, without repeats.
pub async fn newest(store: &Store, view: &str, most: usize) -> Result<Vec<StoredPublication>> {
    let select = "SELECT id FROM history WHERE view = ? AND size > 0 \
        ORDER BY at DESC, id DESC LIMIT ?";
    let ids = store.all(sql!(select, view, most), read_id).await?;
    with_ids(store, &ids).await
}

/// A publication without its XML.
pub struct PublicationSummary {
    pub id: PublicationId,
    pub scope: String,
    pub compressed_bytes: u64,
}

/// Whether snapshots that repeat the one before are wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Repeats {
    Included,
    LeftOut,
}

impl Repeats {
    /// Whether a snapshot repeats depends on all its records, so only a reader may be shown that.
    pub fn for_listing(visible: &VisiblePart) -> Self {
        if visible.is_everything() {
            Self::LeftOut
        } else {
            Self::Included
        }
    }

    fn condition(self) -> Option<Statement> {
        (self == Self::LeftOut).then(|| sql!("AND size > 0"))
    }
}

/// They come newest first.
pub async fn summaries(
    store: &Store,
    view: &str,
    repeats: Repeats,
    most: usize,
) -> Result<Vec<PublicationSummary>> {
    let select = sql!("SELECT id, scope, size FROM history WHERE view = ?", view)
        .then_if(repeats.condition())
        .then(sql!("ORDER BY at DESC, id DESC LIMIT ?", most));
    let read = |row: &Row| {
        Ok(PublicationSummary {
            id: PublicationId(row.read("id")?),
            scope: row.read("scope")?,
            compressed_bytes: row.read("size")?,
        })
    };
    store.all(select, read).await
}

/// How many of the first of some publications to fetch in one query. Their size as XML shows only
/// once they are fetched, so it is few.
pub fn count_to_fetch(compressed_sizes: impl Iterator<Item = u64>) -> usize {
    let mut count = 0;
    let mut bytes = 0;
    for size in compressed_sizes.take(MOST_FETCHED_AT_ONCE) {
        count += 1;
        bytes += size;
        if bytes >= BYTES_FETCHED_AT_ONCE {
            break;
        }
    }
    count
}

/// When a publication came.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub id: PublicationId,
    pub at: Time,
    pub compressed_bytes: u64,
}

/// A scope's publications from a time on. They come newest first.
pub async fn arrivals(
    store: &Store,
    view: &str,
    scope: &str,
    since: Time,
    most: usize,
) -> Result<Vec<Arrival>> {
    // Each half of the index is in order, so nothing has to be sorted.
    let half = |is_packed: bool| {
        let select = "SELECT id, at, size FROM history \
            WHERE packed = ? AND view = ? AND scope = ? AND at >= ?";
        sql!(select, is_packed, view, scope, since)
    };
    let select = half(false)
        .then(sql!("UNION ALL"))
        .then(half(true))
        .then(sql!("ORDER BY at DESC, id DESC LIMIT ?", most));
    let read = |row: &Row| {
        Ok(Arrival {
            id: PublicationId(row.read("id")?),
            at: row.read("at")?,
            compressed_bytes: row.read("size")?,
        })
    };
    store.all(select, read).await
}

/// They come newest first.
pub async fn list(
    store: &Store,
    view: &str,
    repeats: Repeats,
    before: Option<PublicationId>,
    listing: Listing<'_>,
) -> Result<Vec<PublicationId>> {
    let select = sql!("SELECT id FROM history WHERE view = ?", view)
        .then_if(repeats.condition())
        .then_if(before.map(|id| sql!("AND id < ?", id.0)));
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

/// Notes that a scope's current snapshot has come again.
pub fn insert_repeat(
    id: PublicationId,
    view: &str,
    scope: &str,
    at: Time,
    repeated: PublicationId,
) -> Statement {
    let insert = "INSERT INTO history (id, view, scope, at, size, body, repeats) \
        VALUES (?, ?, ?, ?, 0, ?, ?)";
    sql!(insert, id.0, view, scope, at, Vec::new(), repeated.0)
}

/// How many publications are kept, and of what period.
#[derive(Default)]
pub struct Extent {
    pub publications: u64,
    pub first_at: Option<Time>,
    pub last_at: Option<Time>,
}

/// Of one scope, or else of all. It leaves out what is older than `since`.
pub async fn extent(store: &Store, view: &str, scope: Option<&str>, since: Time) -> Result<Extent> {
    let select = "SELECT count(*) AS publications, min(at) AS first_at, max(at) AS last_at \
        FROM history WHERE packed IN (0, 1) AND view = ? AND at >= ?";
    let in_scope = scope.map(|scope| sql!("AND scope = ?", without_nulls(scope)));
    let read = |row: &Row| {
        Ok(Extent {
            publications: row.read("publications")?,
            first_at: row.read("first_at")?,
            last_at: row.read("last_at")?,
        })
    };
    let select = sql!(select, view, since).then_if(in_scope);
    Ok(store.first(select, read).await?.unwrap_or_default())
}

/// Deletes publications of a view, but not what is still current or repeated.
pub fn delete_members(batch: &mut Batch, view: &str, members: &[Member]) {
    let ids_of = |are_repeats: bool| -> Vec<i64> {
        let is_wanted = |member: &&Member| member.repeats.is_some() == are_repeats;
        members
            .iter()
            .filter(is_wanted)
            .map(|member| member.id)
            .collect()
    };
    batch.for_all(sql!("DELETE FROM history WHERE id IN"), &ids_of(true));

    let delete = "DELETE FROM history WHERE \
        NOT EXISTS (SELECT 1 FROM history AS later WHERE later.repeats = history.id) \
        AND NOT EXISTS (SELECT 1 FROM scopes \
            WHERE scopes.view = ? AND name = history.scope AND latest = history.id) \
        AND id IN";
    batch.for_all(sql!(delete, view), &ids_of(false));
}

/// Whoever is packing holds a row of `history` or of `history_runs`. In this order the statements
/// wait for that, and then see all that it wrote.
pub fn delete_view(batch: &mut Batch, view: &str) {
    batch.push(sql!("DELETE FROM history WHERE view = ?", view));
    history_runs::delete_view(batch, view);
    batch.push(history_bases::delete_view(view));
}

/// Keeps each view to an age. A snapshot stays while it is current, or a repeat of it is kept.
pub async fn purge(store: &Store, before: Time) -> Result {
    let expired = "SELECT id FROM history WHERE packed IN (0, 1) AND at < ? \
        EXCEPT SELECT latest FROM scopes \
        EXCEPT SELECT repeats FROM history WHERE repeats IS NOT NULL AND at >= ?";
    delete_gradually(store, "history", sql!(expired, before, before)).await?;
    history_runs::purge(store, before).await?;
    history_bases::purge_unused(store).await
}
