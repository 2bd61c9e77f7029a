//! `catalog`, with its version in `counters` and each view's in `view_versions`.
//!
//! A row holds a user, team, view, channel, subscription or silence as JSON. A row with no data
//! marks a removal, for other nodes to see.

use std::collections::BTreeMap;

use xsieve_engine::catalog::{CatalogVersion, Entity, Owner};
use xsieve_engine::codec::{read_json, to_json};
use xsieve_engine::{Error, Result, Time};

use crate::{Batch, Row, Statement, Store, row, sql};

/// An entity in the form in which it is stored.
pub struct EncodedEntity(String);

impl EncodedEntity {
    pub fn of(entity: &Entity) -> Result<Self> {
        let encoded = Self(to_json(entity));
        // What cannot be read back would keep every node from starting.
        match encoded.decode() {
            Ok(_) => Ok(encoded),
            Err(_) => Err(Error::invalid("it is nested too deeply to be stored")),
        }
    }

    pub fn decode(&self) -> Result<Entity> {
        read_json(&self.0)
    }
}

pub struct CatalogRow {
    pub id: i64,
    pub version: CatalogVersion,
    /// It is `None` if the entity was removed.
    pub entity: Option<EncodedEntity>,
}

fn read(row: &Row) -> Result<CatalogRow> {
    let data: Option<String> = row.read("data")?;
    Ok(CatalogRow {
        id: row.read("id")?,
        version: row.read("version")?,
        entity: data.map(EncodedEntity),
    })
}

pub async fn version(store: &Store) -> Result<i64> {
    store
        .number(sql!("SELECT value FROM counters WHERE name = 'catalog'"))
        .await
}

/// They come in the order in which they must be applied.
pub async fn changed_since(store: &Store, version: CatalogVersion) -> Result<Vec<CatalogRow>> {
    let select = "SELECT id, version, data FROM catalog WHERE version > ? ORDER BY version, id";
    store.all(sql!(select, version), read).await
}

/// Writes the next version, under guards that nobody else has, and that no touched view is held.
pub fn write_version(
    batch: &mut Batch,
    version: CatalogVersion,
    entities: BTreeMap<i64, Option<EncodedEntity>>,
    touched_views: &[String],
    now: Time,
) {
    let advance = "UPDATE counters SET value = ? WHERE name = 'catalog' AND value = ?";
    batch.guard(sql!(advance, version, version.0 - 1));
    let rows = entities
        .into_iter()
        .map(|(id, entity)| row![id, version, now, entity.map(|entity| entity.0)]);
    batch.insert(
        "INSERT INTO catalog (id, version, changed_at, data)",
        rows,
        "ON CONFLICT (id) DO UPDATE SET version = excluded.version, \
         changed_at = excluded.changed_at, data = excluded.data",
    );
    for view in touched_views {
        let upsert = "INSERT INTO view_versions (view, version) VALUES (?, ?) ON CONFLICT (view) \
            DO UPDATE SET version = excluded.version WHERE view_versions.held_until <= ?";
        batch.guard(sql!(upsert, view, version, now));
    }
}

/// Keeps edits from touching a view until that time.
pub fn hold_view(view: &str, until: Time) -> Statement {
    sql!(
        "UPDATE view_versions SET held_until = ? WHERE view = ?",
        until,
        view
    )
}

/// The views that edits cannot touch now.
pub async fn held_views(store: &Store, now: Time) -> Result<Vec<String>> {
    let select = sql!("SELECT view FROM view_versions WHERE held_until > ?", now);
    store.all(select, |row| row.read("view")).await
}

/// This guard holds if no later version of the catalog has changed anything about the view's alerts.
pub fn view_untouched_after(view: &str, version: CatalogVersion) -> Statement {
    let select = "SELECT version FROM view_versions WHERE view = ? AND version <= ? {share}";
    sql!(select, view, version)
}

/// Whoever else locks the user's or team's row must wait for this batch to commit.
pub fn lock_owner(owner: Owner) -> Statement {
    sql!(
        "UPDATE catalog SET changed_at = changed_at WHERE id = ?",
        owner.number()
    )
}

/// The newest row stays, as it carries the catalog's version.
pub fn purge_removals(before: Time) -> Statement {
    let delete = "DELETE FROM catalog WHERE data IS NULL AND changed_at < ? \
        AND version < (SELECT value FROM counters WHERE name = 'catalog')";
    sql!(delete, before)
}
