//! The rows of `history` that are not packed yet. Those of one scope are its tail.

use xsieve_engine::{Result, Time};

use super::history::{PublicationId, ROW_BYTES};
use super::listing::without_nulls;
use super::purge::delete_gradually;
use crate::{Row, Statement, Store, sql};

pub struct Tail {
    pub view: String,
    pub scope: String,
    pub publications: u64,
    pub bytes: u64,
}

/// Of one view, or else of all.
pub async fn list(store: &Store, view: Option<&str>) -> Result<Vec<Tail>> {
    let select = "SELECT view, scope, count(*) AS publications, CAST(sum(size) AS BIGINT) AS bytes \
        FROM history WHERE packed = 0";
    let select = sql!(select)
        .then_if(view.map(|view| sql!("AND view = ?", view)))
        .then(sql!("GROUP BY view, scope"));
    let read = |row: &Row| {
        let publications = row.read("publications")?;
        let in_bodies: u64 = row.read("bytes")?;
        Ok(Tail {
            view: row.read("view")?,
            scope: row.read("scope")?,
            publications,
            bytes: in_bodies + publications * ROW_BYTES,
        })
    };
    store.all(select, read).await
}

pub struct Unpacked {
    pub id: PublicationId,
    pub at: Time,
    pub bytes: u64,
}

fn select_unpacked(view: &str, scope: &str) -> Statement {
    let select = "SELECT id, at, size FROM history WHERE packed = 0 AND view = ? AND scope = ?";
    sql!(select, view, without_nulls(scope))
}

fn read_unpacked(row: &Row) -> Result<Unpacked> {
    Ok(Unpacked {
        id: PublicationId(row.read("id")?),
        at: row.read("at")?,
        bytes: row.read("size")?,
    })
}

/// They come oldest first.
pub async fn oldest(store: &Store, view: &str, scope: &str, most: usize) -> Result<Vec<Unpacked>> {
    let select = select_unpacked(view, scope).then(sql!("ORDER BY at, id LIMIT ?", most));
    store.all(select, read_unpacked).await
}

/// They come newest first.
pub async fn between(
    store: &Store,
    view: &str,
    scope: &str,
    (from, to): (Time, Time),
    most: usize,
) -> Result<Vec<Unpacked>> {
    let select = select_unpacked(view, scope)
        .then(sql!("AND at >= ? AND at <= ?", from, to))
        .then(sql!("ORDER BY at DESC, id DESC LIMIT ?", most));
    store.all(select, read_unpacked).await
}

/// This guard holds if the publication is there and was not packed. Its body stays as it is.
pub fn pack_whole(id: PublicationId) -> Statement {
    sql!(
        "UPDATE history SET packed = 1 WHERE id = ? AND packed = 0",
        id.0
    )
}

/// This guard holds as [`pack_whole`] does.
pub fn pack_as_differences(id: PublicationId, base: i64, body: Vec<u8>) -> Statement {
    let update = "UPDATE history SET packed = 1, base = ?, size = ?, body = ? \
        WHERE id = ? AND packed = 0";
    sql!(update, base, body.len(), body, id.0)
}

/// Keeps a view's tails to a size, in case it is published to faster than it can be packed. What is
/// current or repeated stays.
pub async fn purge_backlog(store: &Store, most_bytes: u64) -> Result {
    let excess = "SELECT id FROM (\
            SELECT id, sum(size + ?) OVER (PARTITION BY view ORDER BY at DESC, id DESC) AS bytes \
            FROM history WHERE packed = 0\
        ) AS kept WHERE bytes > ? \
        EXCEPT SELECT latest FROM scopes \
        EXCEPT SELECT repeats FROM history WHERE repeats IS NOT NULL";
    let most_bytes = i64::try_from(most_bytes).unwrap_or(i64::MAX);
    let excess = sql!(excess, ROW_BYTES as i64, most_bytes);
    delete_gradually(store, "history", excess).await
}
