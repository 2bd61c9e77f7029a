//! `events`: the record of an alert inside its ancestors, as compressed XML. Alerts share them.

use std::collections::HashMap;
use std::sync::Arc;

use xsieve_engine::codec::decompress;
use xsieve_engine::ids::first_id_at;
use xsieve_engine::{EventId, Result, Span, Time};

use super::purge::delete_gradually;
use crate::{Batch, Row, Store, row, sql};

/// An id is ahead of its time by less than this, unless the clock has been set back.
const ID_LEAD: Span = Span::days(1);

fn read_xml(row: &Row) -> Result<Vec<u8>> {
    let compressed: Vec<u8> = row.read("body")?;
    decompress(&compressed)
}

pub async fn xml(store: &Store, id: EventId) -> Result<Option<Vec<u8>>> {
    store
        .first(sql!("SELECT body FROM events WHERE id = ?", id), read_xml)
        .await
}

/// A damaged event is left out, as its alert is worth telling of without it.
pub async fn texts(store: &Store, ids: &[EventId]) -> Result<HashMap<EventId, Arc<str>>> {
    let mut texts = HashMap::new();
    for select in sql!("SELECT id, body FROM events WHERE id IN").lists(ids) {
        for row in store.rows(select).await? {
            let id: EventId = row.read("id")?;
            match read_xml(&row) {
                Ok(xml) => {
                    texts.insert(id, String::from_utf8_lossy(&xml).into());
                }
                Err(error) => tracing::error!(event = id.0, "cannot read an event: {error}"),
            }
        }
    }
    Ok(texts)
}

/// Each event is compressed already.
pub fn insert(batch: &mut Batch, events: Vec<(EventId, Vec<u8>)>, now: Time) {
    let rows = events.into_iter().map(|(id, body)| row![id, now, body]);
    batch.insert("INSERT INTO events (id, at, body)", rows, "");
}

/// An event stays for as long as an alert refers to it.
///
/// An alert never refers to an event from before it opened, and ids go by time. So this reads only
/// the old events and the old alerts, of which few are left, and any alerts from a wrong clock.
pub async fn purge_unused(store: &Store, before: Time, now: Time) -> Result {
    let old = first_id_at(before + ID_LEAD);
    let unused = sql!(
        "SELECT id FROM events WHERE id < ? AND at < ? \
        EXCEPT SELECT event FROM alerts WHERE id < ? EXCEPT SELECT event FROM alerts WHERE id > ?",
        old,
        before,
        old,
        old.max(first_id_at(now))
    );
    delete_gradually(store, "events", unused).await
}
