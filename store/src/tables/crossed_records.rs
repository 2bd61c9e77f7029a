//! `crossed_records`: each record of a view in update mode, as it last passed a link's filter.
//!
//! When a record stops passing, the importer is sent this form of it, and so learns nothing that it
//! did not have. A key is stored as in `records`. What stands around many records is stored once, in
//! `crossed_frames`.

use std::collections::BTreeMap;
use std::sync::Arc;

use xsieve_engine::codec::{pack, to_json, unpack};
use xsieve_engine::ids::digest;
use xsieve_engine::rules::Key;
use xsieve_engine::{Error, Result, Time};

use crate::{Batch, Row, Statement, Store, sql};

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

/// Records with the same ancestors. Within the frame, they make a document.
#[derive(Clone)]
pub struct FramedRecords {
    pub frame: Arc<EventFrame>,
    /// Each record is XML.
    pub records: Vec<(Key, String)>,
}

/// The XML before and after a record in its event.
#[derive(PartialEq, Eq, PartialOrd, Ord, Default)]
pub struct EventFrame {
    pub opening: String,
    pub closing: String,
}

/// Gives those of these keys that have crossed, in the same order each time.
pub async fn with_keys(
    store: &Store,
    place: LinkScope<'_>,
    keys: &[Key],
) -> Result<Vec<FramedRecords>> {
    let keys: Vec<String> = keys.iter().map(to_json).collect();
    let keys: Vec<&String> = keys.iter().collect();
    let select = sql!("SELECT key, frame, body FROM crossed_records")
        .then(place.condition())
        .then(sql!("AND key IN"));

    let mut by_frame: BTreeMap<String, Vec<(Key, String)>> = BTreeMap::new();
    for row in store.rows_among(select, &keys).await? {
        let record = (
            row.read_json("key")?,
            unpack(&row.read::<Vec<u8>>("body")?)?,
        );
        by_frame.entry(row.read("frame")?).or_default().push(record);
    }

    let mut found = Vec::new();
    for (digest, mut records) in by_frame {
        let select = sql!("SELECT body FROM crossed_frames WHERE digest = ?", digest);
        let read = |row: &Row| unpack(&row.read::<Vec<u8>>("body")?);
        let Some((opening, closing)) = store.first(select, read).await? else {
            return Err(Error::internal(
                "the frame of a record that has crossed is missing",
            ));
        };
        records.sort();
        let frame = Arc::new(EventFrame { opening, closing });
        found.push(FramedRecords { frame, records });
    }
    Ok(found)
}

/// Each key must come at most once.
pub fn write(batch: &mut Batch, place: LinkScope<'_>, group: &FramedRecords, now: Time) {
    let frame = pack(&(&group.frame.opening, &group.frame.closing));
    let frame_digest = digest(&frame);
    let insert = "INSERT INTO crossed_frames (digest, at, body) VALUES (?, ?, ?) \
        ON CONFLICT (digest) DO UPDATE SET at = excluded.at";
    batch.push(sql!(insert, &frame_digest, now, frame));

    let rows = group.records.iter().map(|(key, record)| {
        [
            place.link.into(),
            place.view.into(),
            place.scope.into(),
            to_json(key).into(),
            now.into(),
            frame_digest.as_str().into(),
            pack(record).into(),
        ]
    });
    batch.insert(
        "INSERT INTO crossed_records (link, view, scope, key, at, frame, body)",
        rows,
        "ON CONFLICT (link, scope, key) DO UPDATE SET view = excluded.view, at = excluded.at, \
         frame = excluded.frame, body = excluded.body",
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
pub fn purge(batch: &mut Batch, before: Time) {
    let delete = "DELETE FROM crossed_records WHERE at < ? \
        AND NOT EXISTS (SELECT 1 FROM outbound WHERE outbound.link = crossed_records.link) \
        AND NOT EXISTS (SELECT 1 FROM records WHERE records.view = crossed_records.view \
            AND records.scope = crossed_records.scope AND records.key = crossed_records.key)";
    batch.push(sql!(delete, before));

    let delete = "DELETE FROM crossed_frames \
        WHERE at < ? AND digest NOT IN (SELECT frame FROM crossed_records)";
    batch.push(sql!(delete, before));
}
