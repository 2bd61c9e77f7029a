//! `outbound`: the publications that wait to be exported, in a queue for each link.
//!
//! The last number that a link gave out is in its row of `polls`.

use xsieve_engine::codec::to_json;
use xsieve_engine::{Result, Time};

use crate::{Batch, Row, Statement, Store, sql};

pub struct NewExport<'a> {
    pub link: &'a str,
    pub scope: &'a str,
    pub at: Time,
    pub expires_at: Time,
    pub route: &'a [String],
    pub compressed: Vec<u8>,
    /// It is no publication, but says that the scope was deleted.
    pub is_deletion: bool,
}

pub fn insert(export: NewExport<'_>) -> Statement {
    let insert = "INSERT INTO outbound (link, scope, at, expires_at, route, body, is_deletion) \
        VALUES (?, ?, ?, ?, ?, ?, ?)";
    let route = to_json(&export.route);
    sql!(
        insert,
        export.link,
        export.scope,
        export.at,
        export.expires_at,
        route,
        export.compressed,
        i64::from(export.is_deletion)
    )
}

/// A publication that is next to be exported.
pub struct QueuedExport {
    /// This is its place in the queue.
    pub sequence: i64,
    /// This counts from 1 for each link. A gap means that publications were dropped.
    pub number: i64,
    /// This goes on rising when the numbers start again, as after a restore.
    pub numbered_at: Time,
    pub at: Time,
    pub scope: String,
    /// These are the sites that it came through.
    pub route: Vec<String>,
    /// It has no documents, and says that the scope was deleted.
    pub is_deletion: bool,
    compressed: Vec<u8>,
}

impl QueuedExport {
    /// There are none if the publisher only said that it is alive.
    pub fn documents(&self) -> Result<Vec<xsieve_filter::Document>> {
        let xml = xsieve_engine::codec::decompress(&self.compressed)?;
        if xml.is_empty() {
            return Ok(Vec::new());
        }
        xsieve_engine::rules::read_stored(&xml)
    }
}

/// The first numbered one after `previous`. There is none while the link is cut.
pub async fn next(
    store: &Store,
    link: &str,
    previous: Option<&QueuedExport>,
) -> Result<Option<QueuedExport>> {
    let select = "SELECT sequence, number, outbound.numbered_at AS numbered_at, at, scope, route, \
        is_deletion, body FROM outbound, polls \
        WHERE link = ? AND source = link AND cut = 0 AND number > ? AND sequence > ? \
        ORDER BY sequence LIMIT 1";
    let number = previous.map_or(0, |previous| previous.number);
    let sequence = previous.map_or(0, |previous| previous.sequence);
    let read = |row: &Row| {
        Ok(QueuedExport {
            sequence: row.read("sequence")?,
            number: row.read("number")?,
            numbered_at: row.read("numbered_at")?,
            at: row.read("at")?,
            scope: row.read("scope")?,
            route: row.read_json("route")?,
            is_deletion: row.read::<i64>("is_deletion")? != 0,
            compressed: row.read("body")?,
        })
    };
    store
        .first(sql!(select, link, number, sequence), read)
        .await
}

pub async fn has_any(store: &Store, link: &str) -> Result<bool> {
    store
        .finds(sql!(
            "SELECT sequence FROM outbound WHERE link = ? LIMIT 1",
            link
        ))
        .await
}

pub async fn count_all(store: &Store) -> Result<i64> {
    store.number(sql!("SELECT count(*) FROM outbound")).await
}

#[derive(Default)]
pub struct QueueSize {
    pub waiting: u64,
    pub oldest: Option<Time>,
}

pub async fn queue_size(store: &Store, link: &str) -> Result<QueueSize> {
    let select = "SELECT count(*) AS waiting, min(at) AS oldest FROM outbound WHERE link = ?";
    let read = |row: &Row| {
        Ok(QueueSize {
            waiting: row.read("waiting")?,
            oldest: row.read("oldest")?,
        })
    };
    Ok(store
        .first(sql!(select, link), read)
        .await?
        .unwrap_or_default())
}

/// The last number that a link gave to a publication, and when. Neither ever goes down.
#[derive(Clone, Copy)]
pub struct LastNumber {
    number: i64,
    at: Time,
}

pub async fn last_number(store: &Store, link: &str) -> Result<Option<LastNumber>> {
    let select = sql!(
        "SELECT numbered, numbered_at FROM polls WHERE source = ?",
        link
    );
    let read = |row: &Row| {
        Ok(LastNumber {
            number: row.read("numbered")?,
            at: row.read("numbered_at")?,
        })
    };
    store.first(select, read).await
}

pub struct QueuePlace {
    sequence: i64,
    pub is_numbered: bool,
}

pub async fn front(store: &Store, link: &str, most: usize) -> Result<Vec<QueuePlace>> {
    let select = "SELECT sequence, number FROM outbound WHERE link = ? ORDER BY sequence LIMIT ?";
    let read = |row: &Row| {
        let number: Option<i64> = row.read("number")?;
        Ok(QueuePlace {
            sequence: row.read("sequence")?,
            is_numbered: number.is_some(),
        })
    };
    store.all(sql!(select, link, most), read).await
}

/// Gives these the numbers after `last`, under guards that nobody else has given any.
pub fn number(link: &str, exports: &[QueuePlace], last: LastNumber, now: Time) -> Batch {
    let at = last.at.max(now);
    let advance = "UPDATE polls SET numbered = numbered + ?, numbered_at = ? \
        WHERE source = ? AND numbered = ?";
    let mut batch = Batch::guarded(sql!(advance, exports.len(), at, link, last.number));
    for (export, number) in exports.iter().zip(last.number + 1..) {
        let update = "UPDATE outbound SET number = ?, numbered_at = ? \
            WHERE sequence = ? AND number IS NULL";
        batch.guard(sql!(update, number, at, export.sequence));
    }
    batch
}

pub fn delete_up_to(link: &str, sequence: i64, number: i64) -> Statement {
    let delete = "DELETE FROM outbound WHERE link = ? AND sequence <= ? AND number <= ?";
    sql!(delete, link, sequence, number)
}

/// Drops what has expired, and the oldest of a queue that is too large. What is dropped uses up its
/// number, so that importers see the gap.
pub fn purge(batch: &mut Batch, now: Time, most_bytes: u64) {
    let expire_excess = "UPDATE outbound SET expires_at = 0 WHERE sequence IN (\
        SELECT sequence FROM (\
            SELECT sequence, \
            sum(length(body)) OVER (PARTITION BY link ORDER BY sequence DESC) AS bytes \
            FROM outbound\
        ) AS kept WHERE bytes > ?)";
    batch.push(sql!(
        expire_excess,
        i64::try_from(most_bytes).unwrap_or(i64::MAX)
    ));

    let unnumbered = "FROM outbound WHERE link = source AND number IS NULL AND expires_at <= ?";
    let use_up_numbers = format!(
        "UPDATE polls SET numbered = numbered + (SELECT count(*) {unnumbered}) \
         WHERE EXISTS (SELECT 1 {unnumbered})"
    );
    batch.push(sql!(use_up_numbers, now, now));
    batch.push(sql!("DELETE FROM outbound WHERE expires_at <= ?", now));
}
