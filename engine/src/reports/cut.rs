//! Fitting a report to its channel: folding, cutting to `max_items`, and dividing into parts.

use std::collections::BTreeMap;

use crate::{Layout, Status, WarningKind};

use super::content::{Content, Entry, LeftOut};
use super::fold::{Folded, fold};
use crate::SubscriptionId;

pub const PART_ITEMS: usize = 1000;
/// Many receivers refuse a body of more than a mebibyte, and JSON makes XML longer.
const PART_BYTES: usize = 640 << 10;
const BYTES_BESIDE_THE_EVENT: usize = 500;

/// In the order in which they get room in a report that is cut.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    Warning,
    BadNews,
    KnownBadNews,
    GoodNews,
    CameAndWent,
}

impl Entry {
    /// Entries go into one message of [`Layout::Groups`] if this is equal.
    pub fn group(&self) -> impl Ord {
        let status = self.notice.status;
        let trouble = (
            self.notice.problem,
            status == Status::Cancelled,
            status == Status::OverBudget,
        );
        (
            self.subscription,
            status
                .is_about_watching()
                .then_some((trouble, &self.view, &self.scope)),
        )
    }

    fn urgency(&self) -> Urgency {
        match self.notice.status {
            // A whole fleet's data can fail at once, and must not hide the alerts of the rest.
            Status::Warning if self.notice.problem != Some(WarningKind::Data) => Urgency::Warning,
            Status::Reminder | Status::Ongoing => Urgency::KnownBadNews,
            _ if self.changes_nothing() => Urgency::CameAndWent,
            status if status.is_ending() => Urgency::GoodNews,
            _ => Urgency::BadNews,
        }
    }
}

/// Shares out `room` as evenly as the claims allow, and gives what is left of it.
fn share_out(mut claims: Vec<&mut usize>, mut room: usize) -> usize {
    claims.sort();
    let mut claimants = claims.len();
    for claim in claims {
        *claim = room.div_ceil(claimants).min(*claim);
        room -= *claim;
        claimants -= 1;
    }
    room
}

/// How many of these entries, from the first on, make one part. It is at least one, if there is
/// any.
pub fn part_length(entries: &[Entry], with_events: bool, most_items: usize) -> usize {
    let mut bytes = 0;
    for (count, entry) in entries.iter().take(most_items).enumerate() {
        let event_bytes = entry.notice.details.event.map_or(0, |event| event.1);
        bytes += BYTES_BESIDE_THE_EVENT + if with_events { event_bytes } else { 0 };
        if bytes > PART_BYTES && count > 0 {
            return count;
        }
    }
    entries.len().min(most_items)
}

impl Content {
    /// Leaves at most `max_items`. Whatever is named is then named in its present state.
    pub fn fit(&mut self, layout: Layout, max_items: usize) {
        if layout == Layout::ForPeople {
            self.fold_for_people();
        } else if self.entries.len() > max_items {
            self.fold_for_a_program();
        }
        self.cut(max_items);
        if layout == Layout::Groups {
            self.entries.sort_by(|a, b| a.group().cmp(&b.group()));
        }
    }

    fn fold_for_people(&mut self) {
        let Folded { current, outdated } = fold(std::mem::take(&mut self.entries));
        self.entries = current;
        self.leave_out(&outdated, LeftOut::Summarised);
    }

    fn fold_for_a_program(&mut self) {
        let Folded {
            mut current,
            mut outdated,
        } = fold(std::mem::take(&mut self.entries));
        // A program must not get an end without its start.
        outdated.extend(current.extract_if(.., |entry| entry.changes_nothing()));
        self.entries = current;
        self.leave_out(&outdated, LeftOut::Outdated);
    }

    /// Bad news gets room first, and is shared out so that a storm in one subscription hides no
    /// other.
    fn cut(&mut self, max_items: usize) {
        if self.entries.len() <= max_items {
            return;
        }
        let mut shares: BTreeMap<Urgency, BTreeMap<SubscriptionId, usize>> = BTreeMap::new();
        for entry in &self.entries {
            *shares
                .entry(entry.urgency())
                .or_default()
                .entry(entry.subscription)
                .or_default() += 1;
        }
        let mut room = max_items;
        for claims in shares.values_mut() {
            room = share_out(claims.values_mut().collect(), room);
        }
        let has_no_room = |entry: &mut Entry| {
            let share = shares
                .entry(entry.urgency())
                .or_default()
                .entry(entry.subscription)
                .or_default();
            let is_used_up = *share == 0;
            *share = share.saturating_sub(1);
            is_used_up
        };
        let beyond: Vec<Entry> = self.entries.extract_if(.., has_no_room).collect();
        self.leave_out(&beyond, LeftOut::NoRoom);
    }

    /// Parts that a receiver can take; what was omitted is counted in the last.
    pub fn into_parts(mut self, with_events: bool, most_items: usize) -> Vec<Self> {
        let mut rest = std::mem::take(&mut self.entries).into_iter();
        let mut lists: Vec<Vec<Entry>> = Vec::new();
        while lists.is_empty() || rest.len() > 0 {
            let length = part_length(rest.as_slice(), with_events, most_items);
            lists.push(rest.by_ref().take(length).collect());
        }
        let parts = lists.len() as u32;
        let part = |(entries, part): (Vec<Entry>, u32)| {
            let omitted = if part == parts {
                std::mem::take(&mut self.omitted)
            } else {
                Vec::new()
            };
            let mut content = Self {
                entries,
                omitted,
                escalated: self.escalated,
                part,
                parts,
                ..Self::default()
            };
            for id in content.named_subscriptions() {
                content
                    .subscriptions
                    .extend(self.subscriptions.get(&id).map(|state| (id, state.clone())));
            }
            content
        };
        lists.into_iter().zip(1..).map(part).collect()
    }
}
