//! Writing what a turn changed, all or nothing.
//!
//! A million rows in one transaction would hold SQLite's only writer for many seconds. So a large
//! turn commits its rows packed, as a backlog, and then spreads them out a few thousand at a time,
//! with other writers in between.

use super::load::Loaded;
use super::rows::Rows;
use crate::rules::Changes;
use crate::store::codec::{pack, to_json, unpack};
use crate::store::{Batch, row, sql};
use crate::warnings::forget_troubles;
use crate::{Broker, Result, Time, patterns};

const ROWS_AT_ONCE: usize = 5000;

pub(super) struct Commit<'a> {
    pub broker: &'a Broker,
    pub view: &'a str,
    pub name: &'a str,
    pub catalog_version: i64,
    pub now: Time,
}

fn write_events(events: Vec<(i64, Vec<u8>)>, now: Time, batch: &mut Batch) {
    batch.insert(
        "INSERT {whole} INTO events (id, at, body)",
        events.into_iter().map(|(id, body)| row![id, now, body]),
        "",
    );
}

/// For a few alerts that are over as soon as they occur, and so are no part of a scope's state.
pub(crate) fn write_outside_scopes(
    changes: Changes,
    view: &str,
    scope: &str,
    now: Time,
    batch: &mut Batch,
) {
    let mut rows = Rows::default();
    changes
        .alerts
        .iter()
        .for_each(|alert| rows.push_alert(alert, true));
    changes
        .notices
        .into_iter()
        .for_each(|(lane, notices)| rows.push_notices(lane, notices));
    write_events(changes.events, now, batch);
    patterns::queue(changes.signals, batch);
    rows.write(view, scope, now, batch);
}

impl Commit<'_> {
    /// The batch, and whether it leaves a backlog. Moves `loaded` on to the version that the batch
    /// makes.
    pub fn prepare(&self, loaded: &mut Loaded, changes: Changes) -> (Batch, bool) {
        let Self {
            view, name, now, ..
        } = *self;
        let mut batch = Batch::guarded(sql!(
            "SELECT version FROM view_versions WHERE view = ? AND version <= ? {share}",
            view,
            self.catalog_version
        ));
        self.scope_row(loaded, changes.deleted, &mut batch);
        if changes.forget_records || changes.deleted {
            batch.push(sql!(
                "DELETE FROM records WHERE view = ? AND scope = ?",
                view,
                name
            ));
        }
        let mut kept = Vec::new();
        for (key, record) in changes.records {
            // As JSON, to tell no key from an empty one.
            let key = to_json(&key);
            match record {
                Some(record) => kept.push(row![view, name, key, pack(&record)]),
                None => batch.push(sql!(
                    "DELETE FROM records WHERE view = ? AND scope = ? AND key = ?",
                    view,
                    name,
                    key
                )),
            }
        }
        batch.insert(
            "INSERT INTO records (view, scope, key, body)",
            kept,
            "ON CONFLICT (view, scope, key) DO UPDATE SET body = excluded.body",
        );
        write_events(changes.events, now, &mut batch);
        patterns::queue(changes.signals, &mut batch);

        let (mut rows, mut backlog) = (Rows::default(), Vec::new());
        let mut set_aside = |rows: &mut Rows| {
            backlog.push(row![
                self.broker.ids.next(now),
                view,
                name,
                pack(&std::mem::take(rows))
            ])
        };
        let mut alerts = changes.alerts;
        alerts.sort_by_key(|alert| alert.id);
        for versions in alerts.chunk_by(|a, b| a.id == b.id) {
            if rows.len() >= ROWS_AT_ONCE {
                set_aside(&mut rows);
            }
            versions
                .last()
                .into_iter()
                .for_each(|alert| rows.push_alert(alert, versions[0].is_new));
        }
        // Notices come last, so that a report counts all the alerts; and a channel's together, so
        // that it gets one.
        for (lane, notices) in changes.notices {
            if rows.channel() != Some(lane.0) && rows.len() >= ROWS_AT_ONCE {
                set_aside(&mut rows);
            }
            rows.push_notices(lane, notices);
        }
        if backlog.is_empty() {
            rows.write(view, name, now, &mut batch);
            return (batch, false);
        }
        backlog.push(row![self.broker.ids.next(now), view, name, pack(&rows)]);
        batch.insert("INSERT INTO backlog (id, view, scope, body)", backlog, "");
        (batch, true)
    }

    fn scope_row(&self, loaded: &mut Loaded, is_deleted: bool, batch: &mut Batch) {
        let (scope, before) = (&loaded.scope, loaded.version);
        let this_one = sql!(
            "WHERE view = ? AND name = ? AND version = ?",
            self.view,
            self.name,
            before
        );
        if is_deleted {
            batch.guard(sql!("DELETE FROM scopes").then(this_one));
            batch.push(forget_troubles(self.view, Some(self.name)));
            *loaded = Loaded::default();
            return;
        }
        let (version, facts) = (self.broker.ids.next(self.now), to_json(&scope.facts));
        let is_blind = scope.facts.stale || !scope.facts.over_budget.is_empty();
        let values = sql!(
            "",
            version,
            scope.due_at,
            scope.silent_since,
            loaded.latest,
            is_blind,
            facts
        );
        let update = "UPDATE scopes SET version = ?, due_at = ?, silent_since = ?, latest = ?, blind = ?, data = ?";
        let insert = "INSERT INTO scopes (view, name, version, due_at, silent_since, latest, blind, data) \
            VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
        batch.guard(match before {
            Some(_) => sql!(update).then(values).then(this_one),
            None => sql!(insert, self.view, self.name).then(values),
        });
        loaded.version = Some(version);
    }
}

impl Broker {
    /// Each piece is written by whoever deletes it, so nodes that meet here do no harm.
    pub(super) async fn work_off_backlog(&self, view: &str, name: &str) -> Result {
        let prepare = |after: i64| {
            let (broker, view, name) = (self.clone(), view.to_owned(), name.to_owned());
            async move {
                let next = sql!(
                    "SELECT id, body FROM backlog WHERE view = ? AND scope = ? AND id > ? ORDER BY id LIMIT 1",
                    &view,
                    &name,
                    after
                );
                let Some(row) = broker.store.row(next).await? else {
                    return Ok(None);
                };
                crate::off_thread(move || {
                    let mut batch =
                        Batch::guarded(sql!("DELETE FROM backlog WHERE id = ?", row.number(0)?));
                    unpack::<Rows>(&row.bytes(1)?)?.write(&view, &name, broker.now(), &mut batch);
                    Result::<_>::Ok(Some((row.number(0)?, batch)))
                })
                .await?
            }
        };
        let mut next = prepare(0).await?;
        while let Some((id, batch)) = next {
            let (is_written, following) =
                tokio::try_join!(self.store.try_write(batch), prepare(id))?;
            self.wake_reporter.notify_one();
            next = if is_written {
                following
            } else {
                prepare(0).await?
            };
        }
        Ok(())
    }
}
