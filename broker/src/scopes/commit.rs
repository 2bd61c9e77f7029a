//! Turning what an update changed into one batch. Its guards keep the invariant in [`super`].
//!
//! The batch has only a few rows, however much changed: the scope's, the blocks of events, and the
//! entries of the journal.

use xsieve_engine::Time;
use xsieve_engine::catalog::{CatalogVersion, View};
use xsieve_engine::ids::Ids;
use xsieve_engine::rules::Changes;
use xsieve_engine::warnings::DataOrigin;
use xsieve_store::Batch;
use xsieve_store::tables::journal::{self, Origin};
use xsieve_store::tables::scopes::{self, ScopeVersion, ScopeWrite};
use xsieve_store::tables::{catalog, events, newcomers, patterns, records, series_log, troubles};

use super::cache::LoadedScope;
use crate::base::journal::MOST_UNAWAITED_WEIGHT;

pub(super) struct Commit<'a> {
    pub ids: &'a Ids,
    pub view: &'a View,
    pub name: &'a str,
    pub catalog_version: CatalogVersion,
    pub now: Time,
}

/// What a commit adds to the journal.
#[derive(Clone, Copy, Default)]
pub(super) struct Appended {
    pub weight: usize,
    pub is_awaited: bool,
}

impl Commit<'_> {
    pub fn next_id(&self) -> i64 {
        self.ids.next(self.now)
    }

    /// Moves `loaded` on to the version that the batch makes.
    pub fn prepare(&self, loaded: &mut LoadedScope, mut changes: Changes) -> (Batch, Appended) {
        let view = self.view.name();
        let version = self.version_after(loaded.row.version);
        let mut batch = Batch::guarded(catalog::view_untouched_after(view, self.catalog_version));
        if changes.deleted {
            batch.guard(scopes::delete(view, self.name, loaded.row.version));
            batch.push(troubles::delete(DataOrigin::publications(view, self.name)));
            batch.push(series_log::delete_scope(view, self.name));
            batch.push(newcomers::delete_scope(view, self.name));
            loaded.row.version = None;
        } else {
            self.write_scope(&mut batch, loaded, version);
            self.write_newcomers(&mut batch, &mut changes);
        }

        let origin = Origin {
            view,
            scope: self.name,
            version,
            at: self.now,
            is_awaited: true,
        };
        let appended = write_changes(&mut batch, changes, origin);
        (batch, appended)
    }

    /// Versions rise even where the nodes' clocks differ, as a node catches up on a scope by them.
    fn version_after(&self, before: Option<ScopeVersion>) -> ScopeVersion {
        let least = before.map_or(0, |before| before.0 + 1);
        ScopeVersion(self.next_id().max(least))
    }

    fn write_newcomers(&self, batch: &mut Batch, changes: &mut Changes) {
        let view = self.view.name();
        let names = std::mem::take(&mut changes.newcomers);
        newcomers::insert(batch, view, names, self.now);
        let records = std::mem::take(&mut changes.awaited_records);
        newcomers::insert_records(batch, view, self.name, records, || self.next_id());
    }

    fn write_scope(&self, batch: &mut Batch, loaded: &mut LoadedScope, version: ScopeVersion) {
        loaded.scope.facts.live_alerts = loaded.scope.alerts.count();
        let series_entry = loaded.scope.next_series_entry();
        let row = ScopeWrite {
            view: self.view.name(),
            name: self.name,
            scope: &loaded.scope,
            latest: loaded.row.latest,
            version,
        };
        batch.guard(scopes::write(row, loaded.row.version));
        if let Some(entry) = series_entry {
            series_log::append(batch, self.view.name(), self.name, entry);
        }
        loaded.row.version = Some(version);
    }
}

/// The entries are awaited only if `origin` allows that, and they are heavy.
fn write_changes(batch: &mut Batch, mut changes: Changes, mut origin: Origin<'_>) -> Appended {
    events::insert(batch, changes.events, origin.at);
    records::write_headers(batch, changes.headers, origin.at);
    patterns::queue_signals(batch, changes.signals);

    // Notices come last, so that a report counts all the alerts.
    changes
        .journal
        .add_notices(changes.notices, origin.view, origin.scope);
    let entries = changes.journal.finish();
    let weight = entries.iter().map(|entry| entry.weight).sum();
    origin.is_awaited &= weight > MOST_UNAWAITED_WEIGHT;
    journal::append(batch, origin, entries);
    Appended {
        weight,
        is_awaited: origin.is_awaited,
    }
}

/// Writes a few alerts that are over as soon as they occur, and so are no part of a scope's state.
/// Gives their weight in the journal.
pub(crate) fn write_outside_scopes(
    batch: &mut Batch,
    changes: Changes,
    view: &str,
    scope: &str,
    now: Time,
) -> usize {
    let origin = Origin {
        view,
        scope,
        version: ScopeVersion(0),
        at: now,
        is_awaited: false,
    };
    write_changes(batch, changes, origin).weight
}
