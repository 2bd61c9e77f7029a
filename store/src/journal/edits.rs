//! Applying what a change of the catalog decided about the rows that earlier entries made.

use std::collections::BTreeMap;

use xsieve_engine::journal::{Decision, Decisions};
use xsieve_engine::reports::{Entry, NoticeSequence};
use xsieve_engine::rules::ReportSchedule;
use xsieve_engine::{ChannelId, Result, SubscriptionId};

use crate::tables::journal::StoredEntry;
use crate::tables::notices::{self, NoticeRow};
use crate::tables::{alerts, records, report_schedules, scopes};
use crate::{Batch, Store};

/// The schedule to which each of some subscriptions' notices move.
type Destinations = BTreeMap<SubscriptionId, ReportSchedule>;

/// `gulp` applies the entry's notices afterwards, and reports any damage.
pub(super) async fn apply(store: &Store, batch: &mut Batch, entry: &StoredEntry) -> Result {
    let Ok(decisions) = Decisions::unpack(&entry.body, "", "") else {
        return Ok(());
    };
    let decisions: Vec<Decision<'_>> = decisions.iter().flatten().collect();
    let mut moves: BTreeMap<(ChannelId, ReportSchedule), Destinations> = BTreeMap::new();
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
                moves
                    .entry((channel, from))
                    .or_default()
                    .insert(subscription, to);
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

    // A schedule can be claimed only once in a batch, so all that leave it go together.
    for ((channel, from), destinations) in moves {
        let moved = take_notices(store, batch, channel, from, &destinations).await?;
        let rows = moved
            .iter()
            .map(|(to, entries)| NoticeRow::of(channel, *to, entries, entry.at));
        notices::insert(batch, rows.collect());
    }
    Ok(())
}

/// Takes some subscriptions' notices out of the rows of a schedule. Gives what each row lost to
/// each other schedule.
async fn take_notices(
    store: &Store,
    batch: &mut Batch,
    channel: ChannelId,
    schedule: ReportSchedule,
    destinations: &Destinations,
) -> Result<Vec<(ReportSchedule, Vec<Entry>)>> {
    let Some(lane) = report_schedules::get(store, channel, schedule).await? else {
        return Ok(Vec::new());
    };
    // Of this and a report that takes the same notices meanwhile, only one is committed.
    batch.guard(lane.claim());

    let mut taken = Vec::new();
    let mut pages = notices::Pages::new(channel, Some(schedule));
    while let Some(rows) = pages.next(store).await? {
        for row in rows {
            let mut moved: BTreeMap<ReportSchedule, Vec<Entry>> = BTreeMap::new();
            let mut left = Vec::new();
            for entry in row.entries.unwrap_or_default() {
                match destinations.get(&entry.subscription) {
                    Some(&to) => moved.entry(to).or_default().push(entry),
                    None => left.push(entry),
                }
            }
            if !moved.is_empty() {
                taken.extend(moved);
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
