//! Reading from the store all that an update of a scope needs.

use xsieve_engine::catalog::{Catalog, View};
use xsieve_engine::rules::{Input, Scope};
use xsieve_engine::trends::Past;
use xsieve_engine::{Mode, Result};
use xsieve_store::tables::alerts::ScopePages;
use xsieve_store::tables::history::{self, PublicationId};
use xsieve_store::tables::journal::Part;
use xsieve_store::tables::{records, scopes};
use xsieve_store::{Store, off_thread};

use super::cache::{LoadedScope, RowState};
use super::tracks;
use crate::base::node::Node;

pub(super) async fn scope(
    node: &Node,
    view: &str,
    name: &str,
    cached: Option<LoadedScope>,
) -> Result<LoadedScope> {
    let mut loaded = facts_and_alerts(node, view, name, cached).await?;
    tracks::catch_up(&node.store, view, name, &mut loaded.scope).await?;
    Ok(loaded)
}

/// With other nodes about, a cached scope serves only while its row's version is the same.
/// Otherwise the alerts that have changed since are read.
async fn facts_and_alerts(
    node: &Node,
    view: &str,
    name: &str,
    cached: Option<LoadedScope>,
) -> Result<LoadedScope> {
    let store = &node.store;
    let mut loaded = match cached {
        Some(cached) if !store.is_shared() && !cached.is_in_doubt => return Ok(cached),
        doubtful => doubtful.unwrap_or_default(),
    };
    loaded.is_in_doubt = false;

    let Some(row) = scopes::get(store, view, name).await? else {
        return Ok(LoadedScope::default());
    };
    if loaded.row.version == Some(row.version) {
        return Ok(loaded);
    }

    node.journal
        .catch_up(Part::OfScope { view, scope: name })
        .await?;
    let state = RowState {
        version: Some(row.version),
        latest: row.latest,
    };
    let silent_since = row.silent_since;
    let facts = off_thread(move || row.read_facts()).await??;

    let mut scope = loaded.scope;
    let mut known_version = loaded.row.version;
    if scope.facts.first_published_at != facts.first_published_at {
        // The scope was deleted and made anew.
        known_version = None;
    }
    if known_version.is_some() {
        for is_live in [true, false] {
            let changed = ScopePages::new(view, name, is_live, known_version);
            scope = take_in(store, scope, changed).await?;
        }
    }
    // An alert's end leaves no trace once retention has deleted its row.
    if known_version.is_none() || scope.alerts.count() != facts.live_alerts {
        let all = ScopePages::new(view, name, true, None);
        scope = take_in(store, Scope::default(), all).await?;
    }

    scope.facts = facts;
    scope.silent_since = silent_since;
    Ok(LoadedScope {
        row: state,
        scope,
        is_in_doubt: false,
    })
}

async fn take_in(store: &Store, mut scope: Scope, mut pages: ScopePages<'_>) -> Result<Scope> {
    while let Some(alerts) = pages.next(store).await? {
        let add_page = move || {
            scope.take_in(alerts);
            scope
        };
        scope = off_thread(add_page).await?;
    }
    Ok(scope)
}

/// The catalog has changed for the scope's view.
pub(super) struct Reevaluation {
    /// This is the current data, if subscriptions have to be evaluated on it again.
    pub input: Option<Input>,
    /// The functions of time that are new to the scope start from this.
    pub past: Option<Past>,
}

pub(super) async fn reevaluation(
    node: &Node,
    catalog: &Catalog,
    view: &View,
    name: &str,
    loaded: &LoadedScope,
) -> Result<Option<Reevaluation>> {
    let facts = &loaded.scope.facts;
    if catalog.touched(view.name()) <= facts.evaluated {
        return Ok(None);
    }
    let mut changed = catalog.changed_since(facts.evaluated);
    let needs_data = catalog.reopens(view, facts.evaluated)
        || changed.any(|subscription| subscription.policy().covers(view.name(), name));
    let has_other_keys = facts.rule != view.rule && !view.had_rule(facts.rule);
    let records_are_void = view.spec().mode == Mode::Update && has_other_keys;

    let mut input = None;
    if needs_data && !records_are_void {
        let part = Part::OfScope {
            view: view.name(),
            scope: name,
        };
        node.journal.catch_up(part).await?;
        input = current_data(&node.store, view, name, loaded.row.latest, None).await?;
    }
    let calls = loaded.scope.untracked_calls(catalog, view, name);
    let fetched = tracks::fetch_past(&node.store, view, name, calls, facts.published_at).await?;
    let past = fetched.map(|fetched| fetched.past);
    Ok(Some(Reevaluation { input, past }))
}

/// A snapshot's last publication, or the records in update mode. A stream has no current data.
pub(crate) async fn current_data(
    store: &Store,
    view: &View,
    name: &str,
    latest: Option<PublicationId>,
    most_records: Option<usize>,
) -> Result<Option<Input>> {
    match (view.spec().mode, latest) {
        (Mode::Update, _) => {
            let records = records::in_scope(store, view.name(), name, most_records).await?;
            Ok(Some(Input::Records(records)))
        }
        (Mode::Snapshot, Some(latest)) => {
            let Some(publication) = history::get(store, latest).await? else {
                return Ok(None);
            };
            let xml = off_thread(move || publication.xml()).await??;
            Ok(Some(Input::Snapshot(xml)))
        }
        (Mode::Snapshot, None) | (Mode::Stream, _) => Ok(None),
    }
}
