//! `scopes`: one row for each scope of a view. Its version guards every commit in the scope.

use xsieve_engine::catalog::is_glob;
use xsieve_engine::codec::{read_json, to_json};
use xsieve_engine::rules::{Scope, ScopeFacts};
use xsieve_engine::{Result, Time};

use super::Listing;
use super::history::PublicationId;
use super::listing::{escape_like, without_nulls};
use crate::{Row, Statement, Store, sql};

const SELECT_SUMMARY: &str = "SELECT view, name, latest, data FROM scopes WHERE";

/// Each commit gives its scope a greater version.
#[derive(Clone, Copy, PartialEq)]
pub struct ScopeVersion(pub i64);

pub struct ScopeRow {
    pub version: ScopeVersion,
    pub silent_since: Time,
    /// This is a snapshot's current data.
    pub latest: Option<PublicationId>,
    facts: String,
}

impl ScopeRow {
    /// They can be large, and are not needed if the scope is in memory already.
    pub fn read_facts(&self) -> Result<ScopeFacts> {
        read_json(&self.facts)
    }
}

fn read_latest(row: &Row) -> Result<Option<PublicationId>> {
    let latest: Option<i64> = row.read("latest")?;
    Ok(latest.map(PublicationId))
}

pub async fn get(store: &Store, view: &str, name: &str) -> Result<Option<ScopeRow>> {
    let read = |row: &Row| {
        Ok(ScopeRow {
            version: ScopeVersion(row.read("version")?),
            silent_since: row.read("silent_since")?,
            latest: read_latest(row)?,
            facts: row.read("data")?,
        })
    };
    let select = "SELECT version, silent_since, latest, data FROM scopes \
        WHERE view = ? AND name = ?";
    store.first(sql!(select, view, name), read).await
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ScopeName {
    pub view: String,
    pub name: String,
}

fn read_name(row: &Row) -> Result<ScopeName> {
    Ok(ScopeName {
        view: row.read("view")?,
        name: row.read("name")?,
    })
}

/// The scopes that have a timer due.
pub async fn due(store: &Store, now: Time) -> Result<Vec<ScopeName>> {
    let select = "SELECT view, name FROM scopes WHERE due_at <= ?";
    store.all(sql!(select, now), read_name).await
}

/// The scopes of a view that are still as [`make_due`] left them.
pub async fn made_due(store: &Store, view: &str) -> Result<Vec<ScopeName>> {
    let select = "SELECT view, name FROM scopes WHERE view = ? AND due_at = 0";
    store.all(sql!(select, view), read_name).await
}

/// Gives all of them, unless `most` is given.
pub async fn names(store: &Store, view: &str, most: Option<usize>) -> Result<Vec<String>> {
    let select = sql!("SELECT name FROM scopes WHERE view = ?", view)
        .then_if(most.map(|most| sql!("LIMIT ?", most)));
    store.all(select, |row| row.read("name")).await
}

/// Whether the view has the named scope, or without a name any.
pub async fn exists(store: &Store, view: &str, name: Option<&str>) -> Result<bool> {
    let select = sql!("SELECT 1 FROM scopes WHERE view = ?", view)
        .then_if(name.map(|name| sql!("AND name = ?", name)))
        .then(sql!("LIMIT 1"));
    store.finds(select).await
}

/// A scope without its alerts.
pub struct ScopeSummary {
    pub view: String,
    pub name: String,
    pub latest: Option<PublicationId>,
    pub facts: ScopeFacts,
}

fn read_summary(row: &Row) -> Result<ScopeSummary> {
    Ok(ScopeSummary {
        view: row.read("view")?,
        name: row.read("name")?,
        latest: read_latest(row)?,
        facts: row.read_json("data")?,
    })
}

pub async fn of_view(store: &Store, view: &str) -> Result<Vec<ScopeSummary>> {
    store
        .all(
            sql!(SELECT_SUMMARY).then(sql!("view = ?", view)),
            read_summary,
        )
        .await
}

/// They come in the order of their views and names.
pub async fn of_all_views_but(store: &Store, view: &str) -> Result<Vec<ScopeSummary>> {
    let condition = sql!("view <> ? ORDER BY view, name", view);
    store
        .all(sql!(SELECT_SUMMARY).then(condition), read_summary)
        .await
}

/// The scopes that are stale or still believed to be, or in which some subscription runs out of
/// budget or has too short a window.
pub async fn blind_in(store: &Store, views: &[&str]) -> Result<Vec<ScopeSummary>> {
    let select = sql!(SELECT_SUMMARY).then(sql!("blind = 1 AND view IN"));
    let rows = store.rows_among(select, views).await?;
    rows.iter().map(read_summary).collect()
}

/// They come in the order of their names.
pub async fn list(
    store: &Store,
    view: &str,
    after: Option<&str>,
    listing: Listing<'_>,
) -> Result<Vec<ScopeSummary>> {
    let select = sql!(SELECT_SUMMARY)
        .then(sql!("view = ?", view))
        .then_if(after.map(|name| sql!("AND name > ?", without_nulls(name))));
    store
        .all(listing.finish(select, "name", "name"), read_summary)
        .await
}

/// Where a scope's current data is, and how new.
pub struct ScopeState {
    pub name: String,
    pub version: ScopeVersion,
    pub latest: Option<PublicationId>,
    pub first_published_at: Time,
    pub published_at: Time,
    pub is_stale: bool,
}

/// They come in the order of their names. With `only`, there is at most that one.
pub async fn states(
    store: &Store,
    view: &str,
    only: Option<&str>,
    after: Option<&str>,
    most: usize,
) -> Result<Vec<ScopeState>> {
    let columns = "SELECT name, version, latest, data FROM scopes WHERE view = ?";
    let select = sql!(columns, view)
        .then_if(only.map(|name| sql!("AND name = ?", without_nulls(name))))
        .then_if(after.map(|name| sql!("AND name > ?", name)))
        .then(sql!("ORDER BY name LIMIT ?", most));
    let read = |row: &Row| {
        let facts: ScopeFacts = row.read_json("data")?;
        Ok(ScopeState {
            name: row.read("name")?,
            version: ScopeVersion(row.read("version")?),
            latest: read_latest(row)?,
            first_published_at: facts.first_published_at,
            published_at: facts.published_at,
            is_stale: facts.stale,
        })
    };
    store.all(select, read).await
}

/// What a commit leaves in a scope's row.
pub struct ScopeWrite<'a> {
    pub view: &'a str,
    pub name: &'a str,
    pub scope: &'a Scope,
    pub latest: Option<PublicationId>,
    pub version: ScopeVersion,
}

/// This guard holds if the row still has the version `before`, or with `None` if there is no row.
pub fn write(row: ScopeWrite<'_>, before: Option<ScopeVersion>) -> Statement {
    let ScopeWrite {
        view,
        name,
        scope,
        latest,
        version,
    } = row;
    let text = match before {
        Some(_) => {
            "UPDATE scopes SET version = ?, due_at = ?, silent_since = ?, latest = ?, blind = ?, \
             data = ? WHERE view = ? AND name = ?"
        }
        None => {
            "INSERT INTO scopes (version, due_at, silent_since, latest, blind, data, view, name) \
             VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        }
    };
    let is_blind = scope.facts.stale
        || !scope.facts.told_stale.is_empty()
        || !scope.facts.over_budget.is_empty()
        || !scope.facts.told_over_budget.is_empty()
        || scope.facts.starving_pause.is_some();
    let latest = latest.map(|id| id.0);
    let facts = to_json(&scope.facts);
    sql!(
        text,
        version.0,
        scope.due_at(),
        scope.silent_since,
        latest,
        is_blind,
        facts,
        view,
        name
    )
    .then_if(before.map(|before| sql!("AND version = ?", before.0)))
}

/// This guard holds if the row still has that version.
pub fn delete(view: &str, name: &str, version: Option<ScopeVersion>) -> Statement {
    let delete = "DELETE FROM scopes WHERE view = ? AND name = ? AND version = ?";
    sql!(delete, view, name, version.map(|version| version.0))
}

/// Has those of a view's scopes updated that a name or a glob fits, as the catalog has changed for
/// them. On SQLite a glob also fits in other letter cases, which does no harm.
pub fn make_due(view: &str, scopes: &str) -> Statement {
    let update = sql!("UPDATE scopes SET due_at = 0 WHERE view = ?", view);
    if !is_glob(scopes) {
        return update.then(sql!("AND name = ?", scopes));
    }
    let pattern = escape_like(scopes).replace('*', "%").replace('?', "_");
    update.then(sql!("AND name LIKE ? ESCAPE '!'", pattern))
}

/// Has those of a view's scopes updated whose channels may have to hear of their staleness.
pub fn make_blind_ones_due(view: &str) -> Statement {
    sql!(
        "UPDATE scopes SET due_at = 0 WHERE view = ? AND blind = 1",
        view
    )
}

/// `select` gives views and names.
pub(crate) fn make_these_due(select: Statement) -> Statement {
    sql!("UPDATE scopes SET due_at = 0 WHERE (view, name) IN (")
        .then(select)
        .then(sql!(")"))
}

pub fn delete_view(view: &str) -> Statement {
    sql!("DELETE FROM scopes WHERE view = ?", view)
}
