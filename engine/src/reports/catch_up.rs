//! Bringing a channel up to date after reports that it did not hear.
//!
//! Those reports say what the channel still believes of each subject. The alerts, and whatever news
//! is still on its way, say what it should believe by now. A catch-up is the difference, put before
//! the next report's own news.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::fold::{Aspect, Subject};
use super::{Content, Entry};
use crate::catalog::{Catalog, Channel};
use crate::rules::Notice;
use crate::{Status, SubscriptionId, Time, WarningKind};

/// Why a finished report leaves its channel with a wrong picture.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Debt {
    Missed,
    /// It was delivered out of order: again after newer ones, or ahead of the debts before it.
    Repeated,
}

impl Debt {
    pub fn name(self) -> &'static str {
        match self {
            Self::Missed => "missed",
            Self::Repeated => "repeated",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub reports: u64,
    pub items: u64,
    pub since: Option<Time>,
}

impl Tally {
    pub fn add(&mut self, content: &Content, created_at: Time) {
        let (earlier, news) = match &content.catch_up {
            Some(catch_up) => (catch_up.missed, &catch_up.news),
            None => (Self::default(), content),
        };
        let is_only_a_catch_up = content.catch_up.is_some() && news.entries.is_empty();
        self.reports += earlier.reports + u64::from(!is_only_a_catch_up);
        self.items += earlier.items + news.item_count();
        self.since = [self.since, earlier.since, Some(created_at)]
            .into_iter()
            .flatten()
            .min();
    }
}

/// What a report that brings its channel up to date was made from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CatchUp {
    /// The deliveries that it makes up for.
    pub debts: Vec<(i64, Debt)>,
    pub missed: Tally,
    /// The report as it was first made.
    pub news: Content,
    /// The places in `news` of the ends whose starts were missed.
    pub unpaired_ends: Vec<usize>,
}

impl Content {
    pub fn debts(&self) -> &[(i64, Debt)] {
        self.catch_up
            .as_ref()
            .map_or(&[], |catch_up| &catch_up.debts)
    }
}

pub fn first_on_each_subject<'e>(
    entries: impl IntoIterator<Item = &'e Entry>,
) -> HashMap<Subject, &'e Entry> {
    let mut first = HashMap::new();
    for entry in entries {
        if let Some(subject) = entry.subject() {
            first.entry(subject).or_insert(entry);
        }
    }
    first
}

/// A report that was sent again may speak of alerts whose ends the channel will no longer be told.
pub fn warnings_of_repeats(
    catalog: &Catalog,
    channel: &Channel,
    disowned: &[Entry],
    now: Time,
) -> Vec<Entry> {
    // What the user may no longer read was left out of the repeat.
    let was_heard = |doubt: &&Entry| {
        let may_read = catalog
            .views
            .get(&doubt.view)
            .is_none_or(|view| catalog.user_can_read(channel.user, view));
        doubt.is_repeat && doubt.was_open() && may_read
    };
    let subscriptions: BTreeSet<SubscriptionId> = disowned
        .iter()
        .filter(was_heard)
        .map(|doubt| doubt.subscription)
        .collect();
    let message =
        "a report that was sent again names alerts that are no longer watched for this channel";
    let warning = |id| {
        Entry::new(
            id,
            "",
            "",
            Notice::warning(WarningKind::Subscription, message, now),
        )
    };
    subscriptions.into_iter().map(warning).collect()
}

/// What is known beside the doubts.
pub struct Present<'e> {
    /// The alerts that the channel is taken to have heard of, once all news has reached it.
    pub heard: HashMap<Subject, &'e Entry>,
    /// The first news of each subject that has yet to reach it, in this report or a later one.
    pub untold: HashMap<Subject, &'e Entry>,
    /// The ends of the doubted alerts that are over.
    pub ends: HashMap<Subject, &'e Entry>,
}

impl Present<'_> {
    /// What takes the channel from what it believes to where the untold news starts.
    pub fn correction(&self, subject: &Subject, doubt: &Entry) -> Option<Entry> {
        if !matches!(subject.aspect, Aspect::Alert(_)) {
            return Some(doubt.clone()).filter(|doubt| !doubt.changes_nothing());
        }
        let status = doubt.notice.status;
        let heard = self.heard.get(subject).copied();
        let untold = self.untold.get(subject);
        let should_be_open = untold.map_or(heard.is_some(), |first| first.was_open());
        let mut entry = match (doubt.was_open(), should_be_open) {
            (false, false) => return None,
            (true, true)
                if matches!(status, Status::Matched | Status::Changed) && !doubt.is_repeat =>
            {
                doubt.clone()
            }
            (true, true) => return None,
            (false, true) if status == Status::Matched => doubt.clone(),
            (false, true) => heard?.clone(),
            (true, false) if status.is_ending() => doubt.clone(),
            (true, false) => (*self.ends.get(subject)?).clone(),
        };
        entry.was_open = Some(doubt.was_open());
        Some(entry)
    }

    /// The open alerts that nothing else in the report speaks of.
    pub fn ongoing(&self, spoken_of: &HashSet<Subject>, now: Time) -> Vec<Entry> {
        let mut entries = Vec::new();
        for (subject, &heard) in &self.heard {
            let untold = self.untold.get(subject);
            let is_told = untold
                .is_none_or(|first| first.was_open() && first.notice.alert == heard.notice.alert);
            if is_told && !heard.notice.is_held && !spoken_of.contains(subject) {
                entries.push(heard.as_ongoing(now));
            }
        }
        entries.sort_by_key(|entry| entry.notice.alert);
        entries
    }
}

impl CatchUp {
    pub fn paired_news(&self) -> impl Iterator<Item = Entry> {
        let places = self.news.entries.iter().enumerate();
        places
            .filter(|(place, _)| self.unpaired_ends.binary_search(place).is_err())
            .map(|(_, entry)| entry.clone())
    }
}

impl Entry {
    /// An entry that belongs to no subscription.
    pub fn of_xsieve(notice: Notice) -> Self {
        Self::new(SubscriptionId::default(), "", "", notice)
    }

    pub fn ends_a_told_alert(&self) -> bool {
        matches!(
            self.notice.status,
            Status::Restored | Status::Gone | Status::Cancelled
        ) && self.was_open()
    }
}

impl Entry {
    pub fn as_ongoing(&self, now: Time) -> Self {
        let notice = Notice {
            status: Status::Ongoing,
            at: now,
            opened_at: self.notice.opened_at.or(Some(self.notice.at)),
            details: std::sync::Arc::new(crate::rules::Details {
                event: None,
                ..crate::rules::Details::clone(&self.notice.details)
            }),
            ..self.notice.clone()
        };
        Self {
            notice,
            ..self.clone()
        }
    }
}
