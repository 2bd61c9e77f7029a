//! Applying what a change of the catalog decided about the rows that earlier entries made.

use xsieve_engine::journal::{Decision, Decisions};
use xsieve_engine::reports::{Entry, NoticeSequence};
use xsieve_engine::rules::ReportSchedule;
use xsieve_engine::{ChannelId, Result, SubscriptionId};

use crate::tables::journal::StoredEntry;
use crate::tables::notices::{self, NoticeRow};
use crate::tables::{alerts, records, report_schedules, scopes};
use crate::{Batch, Store};

/// `gulp` applies the entry's notices afterwards, and reports any damage.
pub(super) async fn apply(store: &Store, batch: &mut Batch, entry: &StoredEntry) -> Result {
    let Ok(decisions) = Decisions::unpack(&entry.body, "", "") else {
        return Ok(());
    };
    let decisions: Vec<Decision<'_>> = decisions.iter().flatten().collect();
    for decision in decisions {
        match decision {
            Decision::HandOver {
                subscription,
                owner,
            } => batch.push(alerts::hand_over(subscription, owner)),
            Decision::Move {
                subscription,
                channel,
                from,
                to,
            } => {
                let moved = take_notices(store, batch, channel, from, subscription).await?;
                let rows = moved
                    .iter()
                    .map(|entries| NoticeRow::of(channel, to, entries, entry.at));
                notices::insert(batch, rows.collect());
            }
            Decision::RemoveView { name } => {
                batch.push(records::delete_view(name));
                batch.push(alerts::cancel_in_view(name, entry.at));
            }
            Decision::Revisit {
                owner,
                subscription,
                view,
                scope,
            } => {
                let scopes = alerts::scopes_with_live(owner, subscription, view, scope);
                batch.push(scopes::make_these_due(scopes));
            }
            Decision::Alert(_)
            | Decision::AlertOnGrounds(..)
            | Decision::AlertWithColumns(..)
            | Decision::UrgentNotices { .. }
            | Decision::Record(_)
            | Decision::RemoveRecord { .. }
            | Decision::RemoveAllRecords
            | Decision::Notices { .. } => {}
        }
    }
    Ok(())
}

/// Takes a subscription's notices out of the rows of a schedule. Gives what each row lost.
async fn take_notices(
    store: &Store,
    batch: &mut Batch,
    channel: ChannelId,
    schedule: ReportSchedule,
    subscription: SubscriptionId,
) -> Result<Vec<Vec<Entry>>> {
    let Some(lane) = report_schedules::get(store, channel, schedule).await? else {
        return Ok(Vec::new());
    };
    // Of this and a report that takes the same notices meanwhile, only one is committed.
    batch.guard(lane.claim());

    let mut taken = Vec::new();
    let mut pages = notices::Pages::new(channel, Some(schedule));
    while let Some(rows) = pages.next(store).await? {
        for row in rows {
            let entries = row.entries.unwrap_or_default();
            let is_moved = |entry: &Entry| entry.subscription == subscription;
            let (moved, left): (Vec<Entry>, Vec<Entry>) = entries.into_iter().partition(is_moved);
            if !moved.is_empty() {
                taken.push(moved);
                leave(batch, row.sequence, &left);
            }
        }
    }
    Ok(taken)
}

fn leave(batch: &mut Batch, row: NoticeSequence, entries: &[Entry]) {
    if entries.is_empty() {
        notices::delete(batch, &[row]);
    } else {
        batch.push(notices::rewrite(row, entries));
    }
}
