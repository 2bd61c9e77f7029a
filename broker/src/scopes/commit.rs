//! Turning what an update changed into one batch. Its guards keep the invariant in [`super`].
//!
//! A million rows in one transaction would hold SQLite's only writer for many seconds. So a large
//! update commits its rows packed, as a backlog, and `backlog` spreads them out afterwards.

use xsieve_engine::Time;
use xsieve_engine::catalog::{CatalogVersion, View};
use xsieve_engine::ids::Ids;
use xsieve_engine::rules::Changes;
use xsieve_engine::warnings::DataOrigin;
use xsieve_store::Batch;
use xsieve_store::tables::backlog::{self, BacklogPiece, PieceId, ScopeRows};
use xsieve_store::tables::scopes::{self, ScopeVersion, ScopeWrite};
use xsieve_store::tables::{catalog, events, patterns, records, troubles};

use super::cache::LoadedScope;

const ROWS_AT_ONCE: usize = 5000;

pub(super) struct Commit<'a> {
    pub ids: &'a Ids,
    pub view: &'a View,
    pub name: &'a str,
    pub catalog_version: CatalogVersion,
    pub now: Time,
}

pub(super) struct PreparedCommit {
    pub batch: Batch,
    pub has_backlog: bool,
}

impl Commit<'_> {
    pub fn next_id(&self) -> i64 {
        self.ids.next(self.now)
    }

    /// Moves `loaded` on to the version that the batch makes.
    pub fn prepare(&self, loaded: &mut LoadedScope, changes: Changes) -> PreparedCommit {
        let view = self.view.name();
        let mut batch = Batch::guarded(catalog::view_untouched_after(view, self.catalog_version));
        if changes.deleted {
            self.delete_scope(&mut batch, loaded);
        } else {
            self.write_scope(&mut batch, loaded);
        }

        if changes.forget_records || changes.deleted {
            batch.push(records::delete_scope(view, self.name));
        }
        records::write(&mut batch, view, self.name, changes.records);
        events::insert(&mut batch, changes.events, self.now);
        patterns::queue_signals(&mut batch, changes.signals);

        let mut rows = ScopeRows::default();
        let mut pieces = Vec::new();
        let mut alerts = changes.alerts;
        alerts.sort_by_key(|alert| alert.id);
        for versions in alerts.chunk_by(|a, b| a.id == b.id) {
            if rows.count() >= ROWS_AT_ONCE {
                pieces.push(self.set_aside(&mut rows));
            }
            let first = &versions[0];
            let last = &versions[versions.len() - 1];
            if first.is_new {
                rows.add_new_alert(last);
            } else {
                rows.add_changed_alert(last);
            }
        }
        // Notices come last, so that a report counts all the alerts. A channel's stay together, so
        // that it gets one report.
        for ((channel, schedule, subscription), notices) in changes.notices {
            if rows.last_channel() != Some(channel) && rows.count() >= ROWS_AT_ONCE {
                pieces.push(self.set_aside(&mut rows));
            }
            rows.add_notices(channel, schedule, subscription, notices);
        }

        let has_backlog = !pieces.is_empty();
        if has_backlog {
            pieces.push(self.set_aside(&mut rows));
            backlog::insert(&mut batch, view, self.name, pieces);
        } else {
            rows.write(&mut batch, view, self.name, self.now);
        }
        PreparedCommit { batch, has_backlog }
    }

    fn set_aside(&self, rows: &mut ScopeRows) -> BacklogPiece {
        BacklogPiece::new(PieceId(self.next_id()), &std::mem::take(rows))
    }

    fn write_scope(&self, batch: &mut Batch, loaded: &mut LoadedScope) {
        let version = ScopeVersion(self.next_id());
        let row = ScopeWrite {
            view: self.view.name(),
            name: self.name,
            scope: &loaded.scope,
            latest: loaded.row.latest,
            version,
        };
        batch.guard(scopes::write(row, loaded.row.version));
        loaded.row.version = Some(version);
    }

    fn delete_scope(&self, batch: &mut Batch, loaded: &mut LoadedScope) {
        let view = self.view.name();
        batch.guard(scopes::delete(view, self.name, loaded.row.version));
        batch.push(troubles::delete(DataOrigin::publications(view, self.name)));
        loaded.row.version = None;
    }
}

/// Writes a few alerts that are over as soon as they occur, and so are no part of a scope's state.
pub(crate) fn write_outside_scopes(
    batch: &mut Batch,
    changes: Changes,
    view: &str,
    scope: &str,
    now: Time,
) {
    let mut rows = ScopeRows::default();
    for alert in &changes.alerts {
        rows.add_new_alert(alert);
    }
    for ((channel, schedule, subscription), notices) in changes.notices {
        rows.add_notices(channel, schedule, subscription, notices);
    }
    events::insert(batch, changes.events, now);
    patterns::queue_signals(batch, changes.signals);
    rows.write(batch, view, scope, now);
}
