//! Reading back what a channel has heard, has missed, and has yet to hear.

use std::collections::{BTreeMap, HashMap, HashSet};

use xsieve_engine::catalog::{Catalog, Channel};
use xsieve_engine::reports::{
    Arrears, Content, Debt, Entry, NoticeSorter, Omitted, OwedReports, Portion, SilenceMarks,
    StoredAlert, WaitingNotices,
};
use xsieve_engine::rules::ReportSchedule;
use xsieve_engine::{AlertId, ChannelId, DeliveryId, Hold, Result, SubscriptionId, Time, UserId};
use xsieve_store::Store;
use xsieve_store::tables::alerts;
use xsieve_store::tables::alerts::{HiddenAlerts, Subscribed};
use xsieve_store::tables::deliveries::{self, Sequence};

/// With a schedule, only that schedule's subscriptions count.
pub(super) fn subscriptions_telling(
    catalog: &Catalog,
    channel: &Channel,
    schedule: Option<ReportSchedule>,
) -> Subscribed {
    let mut subscriptions = Vec::new();
    for subscription in catalog.subscriptions_telling(catalog.reader_of(channel)) {
        if catalog.tells(subscription, channel)
            && schedule.is_none_or(|wanted| ReportSchedule::of(subscription, channel.id) == wanted)
        {
            subscriptions.push(subscription.id());
        }
    }
    Subscribed::new(catalog, catalog.reader_of(channel), &subscriptions)
}

/// A `matched` for each alert that the rules take the channel to have heard of, and not to have
/// heard the end of.
pub(super) fn heard_among(
    catalog: &Catalog,
    channel: &Channel,
    alerts: &[StoredAlert],
) -> Vec<Entry> {
    let heard = alerts
        .iter()
        .filter_map(|stored| stored.as_heard_by(channel.id));
    heard
        .filter(|entry| catalog.still_tells(channel, entry))
        .collect()
}

/// The open alerts of a schedule's subscriptions, other than those in `news`.
pub(super) async fn open_besides(
    store: &Store,
    catalog: &Catalog,
    channel: &Channel,
    schedule: ReportSchedule,
    news: &Content,
) -> Result<Vec<AlertId>> {
    let subscriptions = subscriptions_telling(catalog, channel, Some(schedule));
    let in_the_news: HashSet<AlertId> = news.alerts().map(|(_, alert, _)| alert).collect();
    let mut open = alerts::open_ids(store, &subscriptions).await?;
    open.retain(|alert| !in_the_news.contains(alert));
    Ok(open)
}

/// An `ongoing` for each of these alerts that the channel has heard of.
pub(super) async fn ongoing(
    store: &Store,
    catalog: &Catalog,
    channel: &Channel,
    ids: &[AlertId],
    now: Time,
) -> Result<Vec<Entry>> {
    let alerts = alerts::with_ids(store, ids).await?;
    let mut entries = heard_among(catalog, channel, &alerts);
    entries.retain(|entry| !entry.notice.is_held && catalog.wants(channel, entry));
    Ok(entries.iter().map(|entry| entry.as_ongoing(now)).collect())
}

/// Only the alerts of held notices are read, unless the sorter needs all.
pub(super) async fn silence_marks(
    store: &Store,
    waiting: &[WaitingNotices],
    sorter: &NoticeSorter<'_>,
) -> Result<SilenceMarks> {
    let mut held = HashSet::new();
    let mut ids = Vec::new();
    for entry in waiting
        .iter()
        .filter_map(|row| row.entries.as_ref())
        .flatten()
    {
        let Some(alert) = entry.notice.alert else {
            continue;
        };
        if entry.notice.is_held {
            held.insert(alert);
        }
        if entry.notice.is_held || sorter.needs_selections() {
            ids.push(alert);
        }
    }

    let mut marks = SilenceMarks::default();
    for StoredAlert { alert, .. } in alerts::with_ids(store, &ids).await? {
        if held.contains(&alert.id) && alert.is_live() && alert.hold == Some(Hold::Silenced) {
            marks.unsettled.insert(alert.id);
        }
        marks.selected_by.insert(alert.id, alert.selected_by);
    }
    Ok(marks)
}

/// How the alerts of these entries ended, as far as they have.
pub(super) async fn ends_of(store: &Store, entries: &[Entry]) -> Result<Vec<Entry>> {
    let about_open_alerts = entries.iter().filter(|entry| entry.notice.status.is_open());
    let ids: Vec<AlertId> = about_open_alerts
        .filter_map(|entry| entry.notice.alert)
        .collect();
    let alerts = alerts::with_ids(store, &ids).await?;
    Ok(alerts.iter().filter_map(StoredAlert::ending).collect())
}

/// Reads a channel's reports that have yet to be delivered, in order and one at a time.
pub(super) struct QueuedReports {
    channel: ChannelId,
    besides: Option<DeliveryId>,
    after: Sequence,
}

impl QueuedReports {
    pub fn new(channel: ChannelId, besides: Option<DeliveryId>) -> Self {
        Self {
            channel,
            besides,
            after: Sequence::default(),
        }
    }

    pub async fn next(&mut self, store: &Store) -> Result<Option<Content>> {
        let next = deliveries::next_pending(store, self.channel, self.after, self.besides).await?;
        let Some(delivery) = next else {
            return Ok(None);
        };
        self.after = delivery.sequence;
        Ok(Some(delivery.content.unwrap_or_default()))
    }
}

/// A portion of a report's entries from a place on, and of those that it had no room for.
pub(super) async fn with_omitted(
    store: &Store,
    content: &Content,
    first: usize,
    portion: Portion<'_>,
) -> Result<Vec<Entry>> {
    let mut groups_by_alert: HashMap<AlertId, Vec<&Omitted>> = HashMap::new();
    for group in content.without_room() {
        let alerts = group.alerts.iter().copied().map(AlertId);
        for alert in alerts.filter(|&alert| portion.may_have(alert)) {
            groups_by_alert.entry(alert).or_default().push(group);
        }
    }
    let ids: Vec<AlertId> = groups_by_alert.keys().copied().collect();

    let listed = content.entries.iter().skip(first);
    let mut entries: Vec<Entry> = listed.filter(|entry| portion.has(entry)).cloned().collect();
    for stored in alerts::with_ids(store, &ids).await? {
        for group in groups_by_alert.remove(&stored.alert.id).unwrap_or_default() {
            let entry = stored.as_omitted_in(group);
            if portion.has(&entry) {
                entries.push(entry);
            }
        }
    }
    Ok(entries)
}

pub(super) struct MissedReport {
    pub content: Content,
    /// This many of its entries got through.
    pub sent: usize,
}

pub(super) async fn has_missed_urgent_news(store: &Store, channel: ChannelId) -> Result<bool> {
    let owed = deliveries::with_debts(store, channel).await?;
    let mut reports = owed.iter().flat_map(|delivery| &delivery.content);
    Ok(reports.any(Content::has_urgent_news))
}

/// The missed reports come oldest first.
pub(super) async fn arrears(
    store: &Store,
    channel: ChannelId,
) -> Result<(Arrears, Vec<MissedReport>)> {
    let mut owed = OwedReports::default();
    let mut missed = Vec::new();
    for delivery in deliveries::with_debts(store, channel).await? {
        // A damaged report is counted, and the list of open alerts stands in for it.
        let content = delivery.content.unwrap_or_default();
        if delivery.debt == Some(Debt::Repeated) {
            owed.add_repeated(delivery.id, content);
        } else {
            owed.add_missed(delivery.id, &content, delivery.created_at);
            let sent = delivery.log.progress.sent;
            missed.push(MissedReport { content, sent });
        }
    }

    let mut repeats = owed.repeats();
    let mut before = Sequence::END;
    while repeats.needs_earlier_report() {
        let Some(delivery) = deliveries::last_finished_before(store, channel, before).await? else {
            break;
        };
        before = delivery.sequence;
        repeats.compare_with(delivery.content.unwrap_or_default());
    }
    Ok((owed.into_arrears(repeats), missed))
}

/// Counts the open alerts that the user may see.
pub(crate) async fn open_counts(
    store: &Store,
    catalog: &Catalog,
    user: UserId,
    subscriptions: &[SubscriptionId],
) -> Result<BTreeMap<SubscriptionId, u64>> {
    // Only a team's subscription can have open alerts that one of its users may not see.
    let is_in_a_team = catalog.teams_of(user).next().is_some();
    let hidden = if is_in_a_team {
        HiddenAlerts::from_user(catalog, user)
    } else {
        HiddenAlerts::default()
    };
    let subscriptions = Subscribed::new(catalog, user, subscriptions);
    alerts::count_open_by_subscription(store, &subscriptions, &hidden).await
}
