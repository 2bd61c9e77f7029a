//! Holding back the notices that a silence has come to cover while they waited for their report.

use std::collections::HashSet;
use std::sync::Arc;

use xsieve_notifiers::Status;

use super::fold::{Subject, fold};
use super::waiting::Waiting;
use super::{Entry, wake_lanes};
use crate::catalog::{Catalog, Channel, Silence};
use crate::rules::ReportSchedule;
use crate::scopes::Notices;
use crate::store::codec::pack;
use crate::store::{Batch, Statement, sql};
use crate::{AlertId, Broker, ChannelId, Hold, Result, Span, Time};

/// A silence may be ended just as a notice is being held, so no hold is trusted for longer than
/// this.
const LONGEST_HOLD: Span = Span::minutes(5);
/// How long the rules get to say what has changed under a silence that has ended.
const SETTLING: Span = Span::seconds(1);

/// Has every hold looked at again, as the silences have changed.
pub(crate) fn review_holds() -> Statement {
    sql!("UPDATE notices SET held_until = 0 WHERE held_until IS NOT NULL")
}

fn silenced_until(
    catalog: &Catalog,
    silences: &[&Silence],
    entry: &Entry,
    now: Time,
) -> Option<Time> {
    if silences.is_empty() {
        return None;
    }
    let owner = catalog.subscriptions.get(&entry.subscription)?.record.owner;
    let covers = |silence: &&&Silence| {
        silence.owner == owner
            && silence.concerns(entry.subscription, &entry.view, &entry.scope, now)
            && silence.covers_key(entry.notice.key.as_deref())
    };
    silences
        .iter()
        .filter(covers)
        .map(|silence| silence.ends_at)
        .max()
}

/// After a silence comes the difference from what was last heard, and not each step.
fn sum_up_released(entries: &mut Vec<Entry>) {
    let released: HashSet<Subject> = entries
        .iter()
        .filter(|entry| entry.notice.is_held)
        .filter_map(Entry::subject)
        .collect();
    if released.is_empty() {
        return;
    }
    let is_released = |entry: &mut Entry| {
        entry
            .subject()
            .is_some_and(|subject| released.contains(&subject))
    };
    let folded = fold(entries.extract_if(.., is_released).collect());
    entries.extend(
        folded
            .current
            .into_iter()
            .filter(|entry| !entry.changes_nothing()),
    );
}

impl Broker {
    pub(super) async fn release_due_holds(&self) -> Result {
        let now = self.now();
        let due = sql!(
            "SELECT DISTINCT channel, lane FROM notices WHERE held_until <= ? ORDER BY channel, lane",
            now
        );
        let lanes = self
            .store
            .all(due, |row| {
                Ok((ChannelId(row.number(0)?), ReportSchedule(row.number(1)?)))
            })
            .await?;
        if lanes.is_empty() {
            return Ok(());
        }
        let mut batch = Batch::default();
        for (channel, lane) in &lanes {
            let release = "UPDATE notices SET held_until = NULL WHERE channel = ? AND lane = ? AND held_until <= ?";
            batch.push(sql!(release, *channel, lane.0, now));
        }
        wake_lanes(lanes, now, &mut batch);
        self.store.write(batch).await
    }

    /// Returns what can be told now. The batch takes that out of `notices`, and leaves the rest
    /// there.
    pub(super) async fn take_unless_silenced(
        &self,
        catalog: &Catalog,
        channel: &Channel,
        waiting: Vec<Waiting>,
        batch: &mut Batch,
    ) -> Result<Vec<Entry>> {
        let now = self.now();
        let owners = catalog.owners_for(channel.user);
        let silences: Vec<&Silence> = catalog
            .silences
            .values()
            .map(Arc::as_ref)
            .filter(|silence| owners.contains(&silence.owner))
            .collect();
        let unsettled = self.unsettled_alerts(&waiting).await?;
        let mut held_subjects: HashSet<Subject> = HashSet::new();
        let mut due = Vec::new();
        let mut emptied = Vec::new();
        for Waiting { sequence, entries } in waiting {
            let mut held = Vec::new();
            let mut held_until = now + LONGEST_HOLD;
            for entry in entries
                .into_iter()
                .flatten()
                .filter(|entry| catalog.still_tells(channel, entry))
            {
                let is_behind = !held_subjects.is_empty()
                    && entry
                        .subject()
                        .is_some_and(|subject| held_subjects.contains(&subject));
                let is_unsettled = entry
                    .notice
                    .alert
                    .is_some_and(|alert| unsettled.contains(&alert));
                let until = silenced_until(catalog, &silences, &entry, now);
                let Some(until) = until.or((is_behind || is_unsettled).then(|| now + SETTLING))
                else {
                    due.push(entry);
                    continue;
                };
                // A reminder is not news, so it lapses.
                if entry.notice.status != Status::Reminder {
                    held_subjects.extend(entry.subject());
                    held_until = held_until.min(until);
                    held.push(entry);
                }
            }
            match keep_held(sequence, held, held_until) {
                Some(update) => batch.push(update),
                None => emptied.push(sequence),
            }
        }
        batch.for_all(sql!("DELETE FROM notices WHERE sequence IN"), &emptied);
        sum_up_released(&mut due);
        Ok(due)
    }

    /// The alerts of held notices that the rules still take to be silenced, and so may have more
    /// news of.
    async fn unsettled_alerts(&self, waiting: &[Waiting]) -> Result<HashSet<AlertId>> {
        let held = waiting
            .iter()
            .flat_map(|row| row.entries.iter().flatten())
            .filter(|entry| entry.notice.is_held);
        let ids: Vec<i64> = held
            .filter_map(|entry| entry.notice.alert)
            .map(|id| id.0)
            .collect();
        let alerts = self
            .alerts_by_id(&ids)
            .await?
            .into_iter()
            .map(|stored| stored.alert);
        Ok(alerts
            .filter(|alert| alert.is_live() && alert.hold == Some(Hold::Silenced))
            .map(|alert| alert.id)
            .collect())
    }
}

/// `None` if nothing of the row is held.
fn keep_held(sequence: i64, held: Vec<Entry>, until: Time) -> Option<Statement> {
    let first = held.first()?;
    let mut row = Notices {
        view: first.view.clone(),
        scope: first.scope.clone(),
        notices: Vec::new(),
    };
    for Entry { mut notice, .. } in held {
        notice.is_held = true;
        row.notices.push(notice);
    }
    Some(sql!(
        "UPDATE notices SET body = ?, held_until = ? WHERE sequence = ?",
        pack(&row),
        until,
        sequence
    ))
}
