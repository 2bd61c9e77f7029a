//! `crossed_records`: each record of a view in update mode, as it last passed a link's filter.
//!
//! When a record stops passing, the importer is sent this form of it, and so learns nothing that it
//! did not have. A key is stored as in `records`.

use std::collections::BTreeMap;

use xsieve_engine::codec::{compress, decompress, to_json};
use xsieve_engine::rules::Key;
use xsieve_engine::{Result, Time};

use crate::{Batch, Statement, Store, sql};

#[derive(Clone, Copy)]
pub struct LinkScope<'a> {
    pub link: &'a str,
    pub view: &'a str,
    pub scope: &'a str,
}

impl LinkScope<'_> {
    fn condition(self) -> Statement {
        sql!("WHERE link = ? AND scope = ?", self.link, self.scope)
    }
}

/// Gives the event of each of these keys that has crossed, in the order of the keys' text.
pub async fn events_of(store: &Store, place: LinkScope<'_>, keys: &[Key]) -> Result<Vec<Vec<u8>>> {
    let keys: Vec<String> = keys.iter().map(to_json).collect();
    let keys: Vec<&String> = keys.iter().collect();
    let select = sql!("SELECT key, body FROM crossed_records")
        .then(place.condition())
        .then(sql!("AND key IN"));

    let mut found = BTreeMap::new();
    for row in store.rows_among(select, &keys).await? {
        let body: Vec<u8> = row.read("body")?;
        found.insert(row.read::<String>("key")?, decompress(&body)?);
    }
    Ok(found.into_values().collect())
}

/// Each key must come at most once.
pub fn write(batch: &mut Batch, place: LinkScope<'_>, events: &[(Key, String)], now: Time) {
    let rows = events.iter().map(|(key, event)| {
        [
            place.link.into(),
            place.view.into(),
            place.scope.into(),
            to_json(key).into(),
            now.into(),
            compress(event.as_bytes()).into(),
        ]
    });
    batch.insert(
        "INSERT INTO crossed_records (link, view, scope, key, at, body)",
        rows,
        "ON CONFLICT (link, scope, key) DO UPDATE \
         SET view = excluded.view, at = excluded.at, body = excluded.body",
    );
}

pub fn delete(batch: &mut Batch, place: LinkScope<'_>, keys: &[Key]) {
    let keys: Vec<String> = keys.iter().map(to_json).collect();
    let keys: Vec<&String> = keys.iter().collect();
    batch.for_all(delete_scope(place).then(sql!("AND key IN")), &keys);
}

pub fn delete_scope(place: LinkScope<'_>) -> Statement {
    sql!("DELETE FROM crossed_records").then(place.condition())
}

/// Drops those that the view no longer has, unless their link may yet have to withdraw them.
pub fn purge(before: Time) -> Statement {
    let delete = "DELETE FROM crossed_records WHERE at < ? \
        AND NOT EXISTS (SELECT 1 FROM outbound WHERE outbound.link = crossed_records.link) \
        AND NOT EXISTS (SELECT 1 FROM records WHERE records.view = crossed_records.view \
            AND records.scope = crossed_records.scope AND records.key = crossed_records.key)";
    sql!(delete, before)
}
