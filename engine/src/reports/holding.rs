//! Holding back the notices that a silence has come to cover while they waited for their report.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::content::Entry;
use super::fold::{Subject, fold};
use super::waiting::{NoticeSequence, WaitingNotices};
use crate::catalog::{Catalog, Channel, Grounds, Silence, SilenceTarget};
use crate::{AlertId, SilenceId, Span, Status, SubscriptionId, Time};

/// A silence may be ended just as a notice is being held, so no hold is trusted for longer than
/// this.
const LONGEST_HOLD: Span = Span::minutes(5);
/// The rules get this long to say what has changed under a silence that has ended.
const SETTLING: Span = Span::seconds(1);

/// What stays in a row of waiting notices.
pub struct HeldNotices {
    pub sequence: NoticeSequence,
    pub entries: Vec<Entry>,
    /// It is `None` if no silence holds them, and they only wait for the next report.
    pub until: Option<Time>,
}

#[derive(Default)]
pub struct SortedNotices {
    /// These can be told now.
    pub due: Vec<Entry>,
    pub held: Vec<HeldNotices>,
    /// Nothing stays in these rows.
    pub emptied: Vec<NoticeSequence>,
}

/// What the alerts of some waiting notices say of silences.
#[derive(Default)]
pub struct SilenceMarks {
    /// The rules still take these to be silenced, and so may have more news of them.
    pub unsettled: HashSet<AlertId>,
    /// This has the silences whose `xpath` is true of each alert's record.
    pub selected_by: HashMap<AlertId, Vec<SilenceId>>,
}

/// Divides a channel's waiting notices into those to tell and those to hold.
pub struct NoticeSorter<'a> {
    catalog: &'a Catalog,
    channel: &'a Channel,
    /// These are in force, each until its time.
    silences: Vec<(&'a Silence, Time)>,
    now: Time,
    /// If critical news goes ahead of the next report, only these subscriptions' news goes with it.
    hurried: Option<HashSet<SubscriptionId>>,
    /// Later news of these must not overtake what is held.
    held_subjects: HashSet<Subject>,
    /// The subscription, view and grounds of the last entry that is still told. The next often has
    /// the same.
    last_told: Option<(SubscriptionId, Arc<str>, Grounds)>,
}

impl<'a> NoticeSorter<'a> {
    pub fn new(catalog: &'a Catalog, channel: &'a Channel, now: Time) -> Self {
        let owners = catalog.owners_served_by(channel.owner);
        let mut silences = Vec::new();
        for silence in catalog.silences.values() {
            if (silence.is_for_everyone || owners.contains(&silence.owner))
                && let Some(until) = silence.in_force_until(now)
            {
                silences.push((silence.as_ref(), until));
            }
        }
        Self {
            catalog,
            channel,
            silences,
            now,
            hurried: None,
            held_subjects: HashSet::new(),
            last_told: None,
        }
    }

    /// Whether it must know [`SilenceMarks::selected_by`] of every alert.
    pub fn needs_selections(&self) -> bool {
        self.silences
            .iter()
            .any(|(silence, _)| silence.xpath.is_some())
    }

    /// From now on, only the subscriptions that [`Self::hurry`] finds are told.
    pub fn start_hurrying(&mut self) {
        self.hurried = Some(HashSet::new());
    }

    /// Finds the subscriptions that have critical news in these rows. All of their news goes, so
    /// that it stays in order.
    pub fn hurry(&mut self, rows: Vec<WaitingNotices>, marks: &SilenceMarks) {
        let mut hurried = self.hurried.take().unwrap_or_default();
        for entry in rows.into_iter().filter_map(|row| row.entries).flatten() {
            if entry.notice.is_urgent()
                && self.is_still_told(&entry)
                && self.silenced_until(&entry, marks).is_none()
            {
                hurried.insert(entry.subscription);
            }
        }
        self.hurried = Some(hurried);
    }

    fn must_wait_for_next_report(&self, entry: &Entry) -> bool {
        self.hurried
            .as_ref()
            .is_some_and(|hurried| !hurried.contains(&entry.subscription))
    }

    /// Sorts the next rows.
    pub fn sort_out(&mut self, rows: Vec<WaitingNotices>, marks: &SilenceMarks) -> SortedNotices {
        let mut sorted = SortedNotices::default();
        for row in rows {
            self.sort_row(row, marks, &mut sorted);
        }
        sorted
    }

    fn is_still_told(&mut self, entry: &Entry) -> bool {
        // A shift can be over by the time that quiet hours are.
        if let Some((team, user)) = entry.notice.addendum.shift_for.zip(self.channel.user())
            && !self
                .catalog
                .is_in_shift_since(user, team, entry.notice.at, self.now)
        {
            return false;
        }
        if let Some((subscription, view, grounds)) = &self.last_told
            && *subscription == entry.subscription
            && *view == entry.view
            && *grounds == entry.notice.grounds
        {
            return true;
        }
        let is_told = self.catalog.still_tells(self.channel, entry);
        // What is about no alert is told even where other entries are not.
        if is_told && entry.notice.alert.is_some() {
            self.last_told = Some((entry.subscription, entry.view.clone(), entry.notice.grounds));
        }
        is_told
    }

    fn sort_row(&mut self, row: WaitingNotices, marks: &SilenceMarks, sorted: &mut SortedNotices) {
        let mut held = HeldNotices {
            sequence: row.sequence,
            entries: Vec::new(),
            until: None,
        };
        for mut entry in row.entries.unwrap_or_default() {
            if !self.is_still_told(&entry) {
                continue;
            }
            let Some(until) = self.held_until(&entry, marks) else {
                if self.must_wait_for_next_report(&entry) {
                    held.entries.push(entry);
                } else {
                    sorted.due.push(entry);
                }
                continue;
            };
            // A reminder is not news, so it lapses.
            if entry.notice.status == Status::Reminder {
                continue;
            }

            self.held_subjects.extend(entry.subject());
            let latest = held.until.unwrap_or(self.now + LONGEST_HOLD);
            held.until = Some(latest.min(until));
            entry.notice.is_held = true;
            held.entries.push(entry);
        }
        if held.entries.is_empty() {
            sorted.emptied.push(row.sequence);
        } else {
            sorted.held.push(held);
        }
    }

    fn held_until(&self, entry: &Entry, marks: &SilenceMarks) -> Option<Time> {
        if let Some(until) = self.silenced_until(entry, marks) {
            return Some(until);
        }
        let is_behind = !self.held_subjects.is_empty()
            && entry
                .subject()
                .is_some_and(|subject| self.held_subjects.contains(&subject));
        let is_unsettled = entry
            .notice
            .alert
            .is_some_and(|alert| marks.unsettled.contains(&alert));
        (is_behind || is_unsettled).then(|| self.now + SETTLING)
    }

    fn silenced_until(&self, entry: &Entry, marks: &SilenceMarks) -> Option<Time> {
        if self.silences.is_empty() {
            return None;
        }
        let subscription = self.catalog.subscriptions.get(&entry.subscription)?;
        let owner = subscription.owner_of_alerts_for(self.catalog.reader_of(self.channel));
        let selected_by = entry
            .notice
            .alert
            .and_then(|alert| marks.selected_by.get(&alert));
        let target = SilenceTarget {
            subscription: entry.subscription,
            key: entry.notice.key.as_deref(),
            host: entry.host(),
            selected_by: selected_by.map_or(&[], Vec::as_slice),
        };
        let covers = |silence: &Silence| {
            silence.binds(owner, subscription)
                && silence.covers_place(&entry.view, &entry.scope)
                && silence.covers(target)
        };
        let covering = self.silences.iter().filter(|(silence, _)| covers(silence));
        covering.map(|&(_, until)| until).max()
    }
}

/// After a silence comes the difference from what was last heard, and not each step. It takes the
/// place of the last step, as "watched again" must not follow the alerts that were seen since.
pub fn sum_up_released(entries: &mut Vec<Entry>) {
    let once_held = entries.iter().filter(|entry| entry.notice.is_held);
    let released: HashSet<Subject> = once_held.filter_map(Entry::subject).collect();
    if released.is_empty() {
        return;
    }
    let mut placed = Vec::new();
    let mut steps = Vec::new();
    let mut last_places: HashMap<Option<Subject>, usize> = HashMap::new();
    for (place, entry) in entries.drain(..).enumerate() {
        match entry.subject() {
            Some(subject) if released.contains(&subject) => {
                last_places.insert(Some(subject), place);
                steps.push(entry);
            }
            _ => placed.push((place, entry)),
        }
    }

    for difference in fold(steps).current {
        if !difference.changes_nothing() {
            let place = last_places.get(&difference.subject());
            placed.push((place.copied().unwrap_or(usize::MAX), difference));
        }
    }
    placed.sort_by_key(|(place, _)| *place);
    entries.extend(placed.into_iter().map(|(_, entry)| entry));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::Notice;

    #[test]
    fn released_news_keeps_its_place_among_the_rest() {
        let entry = |key: &str, status, is_held| {
            let notice = Notice {
                status,
                key: Some(key.into()),
                is_held,
                ..Notice::default()
            };
            Entry::new(SubscriptionId(1), "v", "", notice)
        };
        let mut entries = vec![
            entry("a", Status::Matched, true),
            entry("b", Status::Restored, true),
            entry("c", Status::Matched, false),
            entry("a", Status::Changed, false),
            entry("d", Status::Matched, false),
        ];

        sum_up_released(&mut entries);
        let keys = entries
            .iter()
            .filter_map(|entry| entry.notice.key.as_deref());
        assert_eq!(Vec::from_iter(keys), ["b", "c", "a", "d"]);
    }
}
