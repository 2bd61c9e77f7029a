//! A report as it is stored, with its events by reference.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::catch_up::CatchUp;
use crate::rules::Notice;
use crate::{AlertId, Status, SubscriptionId, SubscriptionState};

/// A notice in a report, with where it comes from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    pub subscription: SubscriptionId,
    pub view: String,
    pub scope: String,
    pub notice: Notice,
    /// If the entry stands for several, this says whether the channel knew of a problem before the
    /// first of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub was_open: Option<bool>,
    /// It stands for both a start and an end.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub came_and_went: bool,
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
}

/// What the entries of one [`Omitted`] have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct OmittedKind {
    subscription: SubscriptionId,
    status: Status,
    was_open: Option<bool>,
}

impl Omitted {
    fn none_yet(kind: OmittedKind, reason: LeftOut) -> Self {
        Self {
            subscription: kind.subscription,
            status: kind.status,
            count: 0,
            alerts: Vec::new(),
            reason,
            was_open: kind.was_open,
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
}

impl Content {
    /// Counts entries that the report will not list.
    pub(crate) fn leave_out(&mut self, entries: &[Entry], reason: LeftOut) {
        let mut groups: BTreeMap<OmittedKind, Omitted> = BTreeMap::new();
        for entry in entries {
            let kind = OmittedKind {
                subscription: entry.subscription,
                status: entry.notice.status,
                was_open: entry.was_open,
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
