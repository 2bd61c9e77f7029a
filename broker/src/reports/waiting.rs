//! The notices that wait for a report.

use std::collections::{BTreeSet, HashSet};

use xsieve_notifiers::{Status, WarningKind};

use super::Entry;
use crate::rules::ReportSchedule;
use crate::scopes::Notices;
use crate::store::codec::unpack;
use crate::store::{Row, Statement, sql};
use crate::{AlertId, Broker, ChannelId, Result, SubscriptionId};

/// A row of `notices`.
pub(super) struct Waiting {
    pub sequence: i64,
    /// `None` if the row is damaged.
    pub entries: Option<Vec<Entry>>,
}

fn read_waiting(row: &Row) -> Result<Waiting> {
    let sequence = row.number(0)?;
    let subscription = SubscriptionId(row.number(1)?);
    let entries = match row.bytes(2).and_then(|body| unpack(&body)) {
        Ok(Notices {
            view,
            scope,
            notices,
        }) => Some(
            notices
                .into_iter()
                .map(|notice| Entry::new(subscription, &view, &scope, notice))
                .collect(),
        ),
        Err(error) => {
            tracing::error!(%subscription, "cannot read what waits to be told: {error}");
            None
        }
    };
    Ok(Waiting { sequence, entries })
}

/// Drops what comes before a warning that it is no longer watched. Nobody will tell how that has
/// ended.
pub(super) fn drop_disowned(entries: &mut Vec<Entry>) {
    let mut lost_views = HashSet::new();
    let mut lost_subscriptions = HashSet::new();
    entries.reverse();
    entries.retain(|entry| {
        let view = || (entry.subscription, entry.view.clone());
        let is_disowned = lost_subscriptions.contains(&entry.subscription)
            || !lost_views.is_empty() && lost_views.contains(&view());
        match (entry.notice.status, entry.notice.problem) {
            (Status::Warning, Some(WarningKind::View)) => drop(lost_views.insert(view())),
            (Status::Warning, Some(WarningKind::Subscription)) => {
                lost_subscriptions.insert(entry.subscription);
            }
            _ => {}
        }
        !is_disowned
    });
    entries.reverse();
}

impl Broker {
    async fn waiting_where(&self, condition: Statement) -> Result<Vec<Waiting>> {
        let select = sql!("SELECT sequence, subscription, body FROM notices WHERE");
        let rows = self
            .store
            .rows(select.then(condition).then(sql!("ORDER BY sequence")))
            .await?;
        crate::off_thread(move || rows.iter().map(read_waiting).collect()).await?
    }

    pub(super) async fn waiting_in_lane(
        &self,
        channel: ChannelId,
        lane: ReportSchedule,
    ) -> Result<Vec<Waiting>> {
        self.waiting_where(sql!("channel = ? AND lane = ?", channel, lane.0))
            .await
    }

    pub(super) async fn waiting_on_channel(&self, channel: ChannelId) -> Result<Vec<Entry>> {
        let rows = self.waiting_where(sql!("channel = ?", channel)).await?;
        Ok(rows
            .into_iter()
            .filter_map(|row| row.entries)
            .flatten()
            .collect())
    }

    /// A reminder is needless beside other news of its alert, and once the alert is acknowledged or
    /// over.
    pub(super) async fn drop_needless_reminders(&self, entries: &mut Vec<Entry>) -> Result {
        let is_reminder = |entry: &&Entry| entry.notice.status == Status::Reminder;
        let mut reminded: BTreeSet<AlertId> = entries
            .iter()
            .filter(is_reminder)
            .filter_map(|entry| entry.notice.alert)
            .collect();
        for alert in entries
            .iter()
            .filter(|entry| !is_reminder(entry))
            .filter_map(|entry| entry.notice.alert)
        {
            reminded.remove(&alert);
        }
        let mut needed = HashSet::new();
        let unanswered =
            sql!("SELECT id FROM alerts WHERE state = 'open' AND acknowledged = 0 AND id IN");
        for row in self
            .store
            .rows_among(unanswered, &Vec::from_iter(reminded))
            .await?
        {
            needed.insert(AlertId(row.number(0)?));
        }
        entries.retain(|entry| {
            !is_reminder(&entry)
                || entry
                    .notice
                    .alert
                    .is_some_and(|alert| needed.remove(&alert))
        });
        Ok(())
    }
}
