//! A report as it is stored: cut to a channel's size, in parts, and with its events by reference.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use xsieve_notifiers::{Status, SubscriptionState};

use crate::rules::Notice;
use crate::{AlertId, SubscriptionId};

pub(super) const PART_ITEMS: usize = 1000;
/// Many receivers refuse a body of more than a mebibyte, and JSON makes XML longer.
const PART_BYTES: usize = 640 << 10;
const BYTES_BESIDE_THE_EVENT: usize = 500;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub subscription: SubscriptionId,
    pub view: String,
    pub scope: String,
    pub notice: Notice,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Content {
    pub entries: Vec<Entry>,
    pub subscriptions: BTreeMap<SubscriptionId, SubscriptionState>,
    pub omitted: Vec<Omitted>,
    pub escalated: bool,
    pub part: u32,
    pub parts: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Omitted {
    pub subscription: SubscriptionId,
    pub status: Status,
    pub count: u64,
    pub alerts: Vec<i64>,
}

impl Content {
    /// Keeps at most `max_items`, shared out so that a storm in one subscription hides no other.
    pub fn limit(&mut self, max_items: usize) {
        if self.entries.len() <= max_items {
            return;
        }
        let mut counts: BTreeMap<SubscriptionId, usize> = BTreeMap::new();
        self.entries.iter().for_each(|entry| *counts.entry(entry.subscription).or_default() += 1);
        let mut smallest_first: Vec<&mut usize> = counts.values_mut().collect();
        smallest_first.sort();
        let (mut left, subscriptions) = (max_items, smallest_first.len());
        for (done, share) in smallest_first.into_iter().enumerate() {
            *share = left.div_ceil(subscriptions - done).min(*share);
            left -= *share;
        }
        let mut omitted: BTreeMap<(SubscriptionId, Status), Omitted> = BTreeMap::new();
        self.entries.retain(|&Entry { subscription, ref notice, .. }| {
            if let Some(share @ 1..) = counts.get_mut(&subscription) {
                *share -= 1;
                return true;
            }
            let status = notice.status;
            let group = omitted.entry((subscription, status)).or_insert(Omitted {
                subscription,
                status,
                count: 0,
                alerts: Vec::new(),
            });
            group.count += 1;
            group.alerts.extend(notice.alert.map(|alert| alert.0));
            false
        });
        self.omitted = omitted.into_values().collect();
    }

    /// Parts that a receiver can take; what was omitted is counted in the last.
    pub fn into_parts(mut self, with_events: bool, most: usize) -> Vec<Self> {
        let (mut lists, mut bytes) = (vec![Vec::new()], 0);
        for entry in std::mem::take(&mut self.entries) {
            let size =
                BYTES_BESIDE_THE_EVENT + entry.notice.details.event.filter(|_| with_events).map_or(0, |event| event.1);
            if lists.last().is_some_and(|list| list.len() == most || !list.is_empty() && bytes + size > PART_BYTES) {
                lists.push(Vec::new());
                bytes = 0;
            }
            bytes += size;
            lists.last_mut().into_iter().zip([entry]).for_each(|(list, entry)| list.push(entry));
        }
        let parts = lists.len() as u32;
        let part = |(entries, part): (Vec<Entry>, u32)| {
            let omitted = if part == parts { std::mem::take(&mut self.omitted) } else { Vec::new() };
            let named =
                entries.iter().map(|entry| entry.subscription).chain(omitted.iter().map(|group| group.subscription));
            let subscriptions = named.filter_map(|id| Some((id, self.subscriptions.get(&id)?.clone()))).collect();
            Self { entries, subscriptions, omitted, escalated: self.escalated, part, parts }
        };
        lists.into_iter().zip(1..).map(part).collect()
    }

    /// Every alert that it speaks of or counts.
    pub fn alerts(&self) -> impl Iterator<Item = (SubscriptionId, AlertId, Status)> {
        let listed = self
            .entries
            .iter()
            .filter_map(|entry| Some((entry.subscription, entry.notice.alert?, entry.notice.status)));
        listed.chain(
            self.omitted
                .iter()
                .flat_map(|group| group.alerts.iter().map(|&id| (group.subscription, AlertId(id), group.status))),
        )
    }
}
