//! The notices that wait for a report, and those among them that are no longer worth telling.

use std::collections::{BTreeSet, HashSet};

use super::content::Entry;
use crate::{AlertId, Status, WarningKind};

/// A place in the order in which all notices were committed.
#[derive(Clone, Copy, Debug)]
pub struct NoticeSequence(pub i64);

/// A row of notices for one channel.
pub struct WaitingNotices {
    pub sequence: NoticeSequence,
    /// It is `None` if their row is damaged.
    pub entries: Option<Vec<Entry>>,
}

/// Drops what comes before a warning that it is no longer watched. Nobody will tell how that has
/// ended.
pub fn drop_disowned(entries: &mut Vec<Entry>) {
    let mut lost_views = HashSet::new();
    let mut lost_subscriptions = HashSet::new();
    entries.reverse();
    entries.retain(|entry| {
        let view = || (entry.subscription, entry.view.clone());
        let has_lost_view = !lost_views.is_empty() && lost_views.contains(&view());
        let is_disowned = has_lost_view || lost_subscriptions.contains(&entry.subscription);
        match (entry.notice.status, entry.notice.problem) {
            (Status::Warning, Some(WarningKind::View)) => {
                lost_views.insert(view());
            }
            (Status::Warning, Some(WarningKind::Subscription)) => {
                lost_subscriptions.insert(entry.subscription);
            }
            _ => {}
        }
        !is_disowned
    });
    entries.reverse();
}

/// People read a report by topic and not in order, so an acknowledgement that no longer holds would
/// mislead them.
pub(super) fn drop_undone_acknowledgements(entries: &mut Vec<Entry>) {
    let mut with_later_word = HashSet::new();
    entries.reverse();
    entries.retain(|entry| {
        let notice = &entry.notice;
        let addendum = &notice.addendum;
        let is_a_rise = addendum
            .previous_severity
            .is_some_and(|previous| previous < addendum.severity);
        if is_a_rise {
            with_later_word.insert(notice.alert);
        }
        match notice.status {
            Status::Acknowledged | Status::Unacknowledged => with_later_word.insert(notice.alert),
            _ => true,
        }
    });
    entries.reverse();
}

fn is_reminder(entry: &Entry) -> bool {
    entry.notice.status == Status::Reminder
}

/// A reminder is needless beside other news of its alert, so those alerts are left out.
pub fn alerts_only_reminded_of(entries: &[Entry]) -> Vec<AlertId> {
    let reminders = entries.iter().filter(|entry| is_reminder(entry));
    let mut alerts: BTreeSet<AlertId> = reminders.filter_map(|entry| entry.notice.alert).collect();
    for entry in entries {
        if let Some(alert) = entry.notice.alert
            && !is_reminder(entry)
            && !entry.notice.status.is_about_people()
        {
            alerts.remove(&alert);
        }
    }
    alerts.into_iter().collect()
}

/// Keeps one reminder of each of these alerts, and drops all other reminders.
pub fn keep_reminders_of(entries: &mut Vec<Entry>, alerts: Vec<AlertId>) {
    let mut unreminded: HashSet<AlertId> = alerts.into_iter().collect();
    entries.retain(|entry| {
        if !is_reminder(entry) {
            return true;
        }
        entry
            .notice
            .alert
            .is_some_and(|alert| unreminded.remove(&alert))
    });
}
