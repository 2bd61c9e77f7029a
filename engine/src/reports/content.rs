//! A report as it is stored, with its events by reference.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Labels;
use super::debts::{Debt, Tally};
use crate::catalog::Grounds;
use crate::rules::{Details, Notice};
use crate::{AlertId, DeliveryId, Layout, Status, SubscriptionId, SubscriptionState, Time};

/// A notice in a report, with where it comes from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    pub subscription: SubscriptionId,
    pub view: Arc<str>,
    pub scope: Arc<str>,
    pub notice: Notice,
    /// If the entry stands for several, this says whether the channel knew of a problem before the
    /// first of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub was_open: Option<bool>,
    /// It stands for both a start and an end.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub came_and_went: bool,
    /// Only reports for people have these.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub labels: Option<Box<Labels>>,
    /// The channel has just heard it again.
    #[serde(skip)]
    pub is_repeat: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Content {
    pub entries: Vec<Entry>,
    pub subscriptions: BTreeMap<SubscriptionId, SubscriptionState>,
    pub omitted: Vec<Omitted>,
    pub escalated: bool,
    pub part: u32,
    pub parts: u32,
    /// This is present if the report brings its channel up to date.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub catch_up: Option<Box<CatchUp>>,
}

/// Entries of one kind that are not listed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Omitted {
    pub subscription: SubscriptionId,
    pub status: Status,
    pub count: u64,
    pub alerts: Vec<i64>,
    #[serde(default)]
    pub reason: LeftOut,
    /// This is the [`Entry::was_open`] that they share.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub was_open: Option<bool>,
    #[serde(default, skip_serializing_if = "Grounds::is_reader")]
    pub grounds: Grounds,
}

/// What the entries of one [`Omitted`] have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct OmittedKind {
    subscription: SubscriptionId,
    status: Status,
    was_open: Option<bool>,
    grounds: Grounds,
}

impl Omitted {
    fn kind(&self) -> OmittedKind {
        OmittedKind {
            subscription: self.subscription,
            status: self.status,
            was_open: self.was_open,
            grounds: self.grounds,
        }
    }

    fn none_yet(kind: OmittedKind, reason: LeftOut) -> Self {
        Self {
            subscription: kind.subscription,
            status: kind.status,
            count: 0,
            alerts: Vec::new(),
            reason,
            was_open: kind.was_open,
            grounds: kind.grounds,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LeftOut {
    /// The report was cut to its channel's `max_items`.
    #[default]
    NoRoom,
    /// A later entry has the present state, and these are only counted.
    Outdated,
    /// A later entry speaks for these too, so they are not even counted.
    Summarised,
}

impl LeftOut {
    pub(super) fn by_later_news(layout: Layout) -> Self {
        match layout {
            Layout::ForPeople => Self::Summarised,
            Layout::Transitions | Layout::Groups => Self::Outdated,
        }
    }
}

impl Entry {
    pub fn new(subscription: SubscriptionId, view: &str, scope: &str, notice: Notice) -> Self {
        Self {
            subscription,
            view: view.into(),
            scope: scope.into(),
            notice,
            ..Self::default()
        }
    }

    /// An entry that belongs to no subscription.
    pub fn of_xsieve(notice: Notice) -> Self {
        Self::new(SubscriptionId::default(), "", "", notice)
    }

    pub fn host(&self) -> &str {
        self.notice.addendum.host.as_deref().unwrap_or(&self.scope)
    }

    /// The entry that says that its alert is still open.
    pub fn as_ongoing(&self, now: Time) -> Self {
        let details = Details {
            event: None,
            ..Details::clone(&self.notice.details)
        };
        let notice = Notice {
            status: Status::Ongoing,
            at: now,
            opened_at: self.notice.opened_at.or(Some(self.notice.at)),
            details: Arc::new(details),
            ..self.notice.clone()
        };
        Self {
            notice,
            ..self.clone()
        }
    }
}

impl Content {
    pub fn has_urgent_news(&self) -> bool {
        self.entries.iter().any(|entry| entry.notice.is_urgent())
    }

    /// The report as its one and only part.
    pub fn in_one_part(self) -> Self {
        Self {
            part: 1,
            parts: 1,
            ..self
        }
    }

    /// The deliveries that the report makes up for.
    pub fn debts(&self) -> Vec<(DeliveryId, Debt)> {
        let Some(catch_up) = &self.catch_up else {
            return Vec::new();
        };
        catch_up
            .debts
            .iter()
            .map(|&(id, debt)| (DeliveryId(id), debt))
            .collect()
    }

    /// Counts entries that the report will not list.
    pub(crate) fn leave_out(&mut self, entries: &[Entry], reason: LeftOut) {
        let mut groups: BTreeMap<OmittedKind, Omitted> = BTreeMap::new();
        // The entries join those that were left out for the same reason before.
        for group in self.omitted.extract_if(.., |group| group.reason == reason) {
            let joined = groups
                .entry(group.kind())
                .or_insert_with(|| Omitted::none_yet(group.kind(), reason));
            joined.count += group.count;
            if joined.alerts.is_empty() {
                joined.alerts = group.alerts;
            } else {
                joined.alerts.extend(group.alerts);
            }
        }

        for entry in entries {
            let kind = OmittedKind {
                subscription: entry.subscription,
                status: entry.notice.status,
                was_open: entry.was_open,
                grounds: entry.notice.grounds,
            };
            let group = groups
                .entry(kind)
                .or_insert_with(|| Omitted::none_yet(kind, reason));
            group.count += 1;
            if let Some(alert) = entry.notice.alert {
                group.alerts.push(alert.0);
            }
        }
        self.omitted.extend(groups.into_values());
    }

    /// Counts these in place of the entries on the same alerts that had no room. An end whose start
    /// was not heard is no longer counted.
    pub(super) fn recount(&mut self, mut entries: Vec<Entry>) {
        let alerts = entries.iter().filter_map(|entry| entry.notice.alert);
        let ids: HashSet<i64> = alerts.map(|alert| alert.0).collect();
        for group in &mut self.omitted {
            if group.reason == LeftOut::NoRoom {
                let taken = group.alerts.extract_if(.., |id| ids.contains(id));
                group.count = group.count.saturating_sub(taken.count() as u64);
            }
        }
        self.omitted.retain(|group| group.count > 0);

        entries.retain(|entry| !entry.changes_nothing());
        self.leave_out(&entries, LeftOut::NoRoom);
    }

    /// What it had no room for and cannot look up again, as it is about no alert.
    pub(super) fn bare_counts(&self) -> impl Iterator<Item = Omitted> {
        let bare = self.without_room().map(|group| Omitted {
            count: group.count.saturating_sub(group.alerts.len() as u64),
            alerts: Vec::new(),
            ..*group
        });
        bare.filter(|group| group.count > 0)
    }

    /// How many items the report lists or counts.
    pub(crate) fn item_count(&self) -> u64 {
        let counted: u64 = self
            .omitted
            .iter()
            .filter(|group| group.reason != LeftOut::Summarised)
            .map(|group| group.count)
            .sum();
        self.entries.len() as u64 + counted
    }

    pub fn named_subscriptions(&self) -> BTreeSet<SubscriptionId> {
        let listed = self.entries.iter().map(|entry| entry.subscription);
        let counted = self.omitted.iter().map(|group| group.subscription);
        listed.chain(counted).collect()
    }

    /// The groups of entries that it had no room for.
    pub fn without_room(&self) -> impl Iterator<Item = &Omitted> {
        let groups = self.omitted.iter();
        groups.filter(|group| group.reason == LeftOut::NoRoom)
    }

    pub fn alerts_without_room(&self) -> impl Iterator<Item = AlertId> {
        let ids = self.without_room().flat_map(|group| &group.alerts);
        ids.copied().map(AlertId)
    }

    /// Every alert that it speaks of or counts.
    pub fn alerts(&self) -> impl Iterator<Item = (SubscriptionId, AlertId, Status)> {
        let listed = self.entries.iter().filter_map(|entry| {
            let alert = entry.notice.alert?;
            Some((entry.subscription, alert, entry.notice.status))
        });
        let counted = self.omitted.iter().flat_map(|group| {
            let ids = group.alerts.iter();
            ids.map(|&id| (group.subscription, AlertId(id), group.status))
        });
        listed.chain(counted)
    }
}

/// What a report that brings its channel up to date was made from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CatchUp {
    /// The deliveries that it makes up for. Their ids are stored as plain numbers.
    pub(super) debts: Vec<(i64, Debt)>,
    pub(super) missed: Tally,
    /// The report as it was first made.
    pub news: Content,
    /// The places in `news` of the ends, and the second tellings, whose starts were missed.
    pub(super) unpaired_ends: Vec<usize>,
}

impl CatchUp {
    /// The news, without the ends of alerts whose starts the channel never heard.
    pub(super) fn paired_news(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        for (place, entry) in self.news.entries.iter().enumerate() {
            if self.unpaired_ends.binary_search(&place).is_err() {
                entries.push(entry.clone());
            }
        }
        entries
    }
}
