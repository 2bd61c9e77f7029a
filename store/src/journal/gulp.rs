//! The rows that some entries come to. This waits for nothing, and runs off the async threads.

use std::collections::BTreeMap;

use xsieve_engine::codec::new_binary;
use xsieve_engine::journal::{AlertRow, Decision, Decisions, FurtherColumns, RecordRow};
use xsieve_engine::rules::ReportSchedule;
use xsieve_engine::{ChannelId, Error, Time};

use crate::Batch;
use crate::tables::alerts::{self, AlertWrite};
use crate::tables::journal::StoredEntry;
use crate::tables::notices::{self, NoticeRow};
use crate::tables::records;

/// Notices are joined into rows of about this size.
const NOTICE_ROW_BYTES: usize = 128 << 10;

#[derive(Default)]
struct Gulp<'a> {
    /// An alert may be here several times, in the order of its changes.
    alerts: Vec<(AlertRow<'a>, FurtherColumns<'a>, &'a StoredEntry)>,
    records: BTreeMap<(&'a str, &'a str), RecordChanges<'a>>,
    notices: BTreeMap<(ChannelId, ReportSchedule), Vec<NoticeRow>>,
}

/// What becomes of one scope's records.
#[derive(Default)]
struct RecordChanges<'a> {
    removes_all_first: bool,
    /// A key may be here several times, in the order of its changes. `None` removes it.
    by_key: Vec<(Option<&'a str>, Option<RecordRow<'a>>)>,
}

/// The entries must come in order.
pub(super) fn rows_of(entries: &[StoredEntry]) -> Batch {
    let mut unpacked = Vec::new();
    for entry in entries {
        match Decisions::unpack(&entry.body, &entry.view, &entry.scope) {
            Ok(decisions) => unpacked.push((entry, decisions)),
            Err(error) => log_damage(entry, &error),
        }
    }

    let mut gulp = Gulp::default();
    for (entry, decisions) in &unpacked {
        for decision in decisions.iter() {
            match decision {
                Ok(decision) => gulp.add(entry, decision),
                Err(error) => log_damage(entry, &error),
            }
        }
    }
    gulp.into_batch()
}

/// What cannot be read is given up, as it would otherwise block its scope for ever.
fn log_damage(entry: &StoredEntry, error: &Error) {
    tracing::error!(
        view = entry.view,
        scope = entry.scope,
        "cannot read what was decided at {}, so some of it is never told: {error}",
        entry.at
    );
}

impl<'a> Gulp<'a> {
    fn add(&mut self, entry: &'a StoredEntry, decision: Decision<'a>) {
        match decision {
            Decision::Alert(_) | Decision::AlertOnGrounds(..) | Decision::AlertWithColumns(..) => {
                if let Some((row, columns)) = decision.into_alert() {
                    self.alerts.push((row, columns, entry));
                }
            }
            Decision::Record(row) => self.records_of(entry).by_key.push((row.key, Some(row))),
            Decision::RemoveRecord { key } => self.records_of(entry).by_key.push((key, None)),
            Decision::RemoveAllRecords => {
                let changes = self.records_of(entry);
                changes.by_key.clear();
                changes.removes_all_first = true;
            }
            Decision::Notices {
                channel,
                schedule,
                sections,
            } => {
                self.notice_row(channel, schedule, entry.at)
                    .body
                    .extend(sections);
            }
            Decision::UrgentNotices {
                channel,
                schedule,
                sections,
            } => {
                let row = self.notice_row(channel, schedule, entry.at);
                row.body.extend(sections);
                row.is_urgent = true;
            }
            // `edits` has applied these.
            Decision::HandOver { .. }
            | Decision::Move { .. }
            | Decision::RemoveView { .. }
            | Decision::Revisit { .. } => {}
        }
    }

    fn records_of(&mut self, entry: &'a StoredEntry) -> &mut RecordChanges<'a> {
        self.records.entry((&entry.view, &entry.scope)).or_default()
    }

    /// The row to which a schedule's next notices are added.
    fn notice_row(
        &mut self,
        channel: ChannelId,
        schedule: ReportSchedule,
        at: Time,
    ) -> &mut NoticeRow {
        let rows = self.notices.entry((channel, schedule)).or_default();
        if rows
            .last()
            .is_none_or(|row| row.body.len() >= NOTICE_ROW_BYTES)
        {
            rows.push(NoticeRow {
                channel,
                schedule,
                at,
                is_urgent: false,
                body: new_binary(),
            });
        }
        let last = rows.len() - 1;
        &mut rows[last]
    }

    fn into_batch(mut self) -> Batch {
        let mut batch = Batch::default();
        self.write_alerts(&mut batch);
        for ((view, scope), changes) in self.records {
            changes.write(&mut batch, view, scope);
        }
        notices::insert(&mut batch, self.notices.into_values().flatten().collect());
        batch
    }

    fn write_alerts(&mut self, batch: &mut Batch) {
        let mut new = Vec::new();
        let mut changed = Vec::new();
        self.alerts.sort_by_key(|(row, ..)| row.id);
        for changes in self.alerts.chunk_by(|a, b| a.0.id == b.0.id) {
            let (first, ..) = &changes[0];
            let (row, columns, entry) = &changes[changes.len() - 1];
            let write = AlertWrite {
                row,
                columns: *columns,
                view: &entry.view,
                scope: &entry.scope,
                version: entry.version,
            };
            if first.is_new {
                new.push(write);
            } else {
                changed.push(write);
            }
        }
        alerts::insert(batch, &new);
        alerts::update(batch, &changed);
    }
}

impl RecordChanges<'_> {
    fn write(mut self, batch: &mut Batch, view: &str, scope: &str) {
        if self.removes_all_first {
            batch.push(records::delete_scope(view, scope));
        }

        let mut kept = Vec::new();
        let mut removed = Vec::new();
        self.by_key.sort_by_key(|(key, _)| *key);
        for changes in self.by_key.chunk_by(|a, b| a.0 == b.0) {
            match &changes[changes.len() - 1] {
                (_, Some(row)) => kept.push(row),
                (key, None) => removed.push(*key),
            }
        }
        records::delete(batch, view, scope, &removed);
        records::write(batch, view, scope, &kept);
    }
}
