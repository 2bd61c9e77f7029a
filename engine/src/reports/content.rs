//! A report as it is stored, with its events by reference.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Status, SubscriptionState};
use serde::{Deserialize, Serialize};

use super::catch_up::CatchUp;
use crate::rules::Notice;

use crate::{AlertId, SubscriptionId};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    pub subscription: SubscriptionId,
    pub view: String,
    pub scope: String,
    pub notice: Notice,
    /// In an entry that stands for several: whether the channel knew of a problem before the first
    /// of them.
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
    /// Present if it brings its channel up to date.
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
    /// As in [`Entry`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub was_open: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LeftOut {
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
    pub fn leave_out(&mut self, entries: &[Entry], reason: LeftOut) {
        let mut groups: BTreeMap<_, Omitted> = BTreeMap::new();
        for Entry {
            subscription,
            notice,
            was_open,
            ..
        } in entries
        {
            let (subscription, status, was_open) = (*subscription, notice.status, *was_open);
            let empty = Omitted {
                subscription,
                status,
                count: 0,
                alerts: Vec::new(),
                reason,
                was_open,
            };
            let group = groups
                .entry((subscription, status, was_open))
                .or_insert(empty);
            group.count += 1;
            group.alerts.extend(notice.alert.map(|alert| alert.0));
        }
        self.omitted.extend(groups.into_values());
    }

    /// Those that it lists or counts.
    pub fn item_count(&self) -> u64 {
        let counted = self
            .omitted
            .iter()
            .filter(|group| group.reason != LeftOut::Summarised);
        self.entries.len() as u64 + counted.map(|group| group.count).sum::<u64>()
    }

    pub fn named_subscriptions(&self) -> BTreeSet<SubscriptionId> {
        let listed = self.entries.iter().map(|entry| entry.subscription);
        listed
            .chain(self.omitted.iter().map(|group| group.subscription))
            .collect()
    }

    /// Every alert that it speaks of or counts.
    pub fn alerts(&self) -> impl Iterator<Item = (SubscriptionId, AlertId, Status)> {
        let listed = self.entries.iter().filter_map(|entry| {
            Some((entry.subscription, entry.notice.alert?, entry.notice.status))
        });
        listed.chain(self.omitted.iter().flat_map(|group| {
            group
                .alerts
                .iter()
                .map(|&id| (group.subscription, AlertId(id), group.status))
        }))
    }
}
