//! Fitting a report to its channel: folding, cutting to `max_items`, and dividing into parts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::content::{Content, Entry, LeftOut};
use super::fold::{Folded, fold};
use super::waiting::drop_undone_acknowledgements;
use crate::{Layout, Severity, Status, SubscriptionId, WarningKind};

pub const PART_ITEMS: usize = 1000;
/// Many receivers refuse a body of more than a mebibyte, and JSON makes XML longer.
const PART_BYTES: usize = 640 << 10;
const BYTES_BESIDE_THE_EVENT: usize = 500;

/// In a report that is cut, entries get room in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    Warning,
    Critical,
    BadNews,
    KnownBadNews,
    GoodNews,
    CameAndWent,
}

/// What the entries of one message of [`Layout::Groups`] have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct MessageGroup<'e> {
    subscription: SubscriptionId,
    /// This is `None` for entries about the alerts themselves.
    trouble: Option<WatchingTrouble<'e>>,
}

/// One reason why a subscription cannot watch one scope. Its start and its end are equal in this.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct WatchingTrouble<'e> {
    problem: Option<WarningKind>,
    is_cancelled: bool,
    is_about_budget: bool,
    view: &'e str,
    scope: &'e str,
}

/// Entries that have this in common take the room of one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SharedLine {
    group: String,
    subscription: SubscriptionId,
    view: Arc<str>,
    scope: Arc<str>,
    status: Status,
}

impl Entry {
    /// Entries go into one message of [`Layout::Groups`] if this is equal.
    pub fn group(&self) -> impl Ord {
        let status = self.notice.status;
        let mut group = MessageGroup {
            subscription: self.subscription,
            trouble: None,
        };
        if status.is_about_watching() {
            group.trouble = Some(WatchingTrouble {
                problem: self.notice.problem,
                is_cancelled: status == Status::Cancelled,
                is_about_budget: status.is_about_budget(),
                view: &self.view,
                scope: &self.scope,
            });
        }
        group
    }

    fn shared_line(&self) -> Option<SharedLine> {
        Some(SharedLine {
            group: self.labels.as_ref()?.group.clone()?,
            subscription: self.subscription,
            view: self.view.clone(),
            scope: self.scope.clone(),
            status: self.notice.status,
        })
    }

    fn went_well(&self) -> bool {
        self.labels.as_ref().is_some_and(|labels| labels.went_well)
    }

    fn urgency(&self) -> Urgency {
        match self.notice.status {
            // A whole fleet's data can fail at once, and must not hide the alerts of the rest.
            Status::Warning if self.notice.problem != Some(WarningKind::Data) => Urgency::Warning,
            Status::Reminder | Status::Ongoing => Urgency::KnownBadNews,
            Status::Acknowledged => Urgency::GoodNews,
            _ if self.changes_nothing() => Urgency::CameAndWent,
            status if status.is_ending() || self.went_well() => Urgency::GoodNews,
            _ if self.notice.addendum.severity == Severity::Critical => Urgency::Critical,
            _ => Urgency::BadNews,
        }
    }
}

/// A subscription claims room for its alerts, and apart from that for what it cannot see.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Claimant {
    subscription: SubscriptionId,
    is_about_alerts: bool,
}

/// How many entries each claimant may list, at each urgency.
#[derive(Default)]
struct Shares(BTreeMap<Urgency, BTreeMap<Claimant, usize>>);

impl Shares {
    fn of(&mut self, entry: &Entry) -> &mut usize {
        let claimant = Claimant {
            subscription: entry.subscription,
            is_about_alerts: entry.notice.alert.is_some(),
        };
        let by_claimant = self.0.entry(entry.urgency()).or_default();
        by_claimant.entry(claimant).or_default()
    }

    /// Lowers the shares until they fit the room. The most urgent are served first.
    fn limit_to(&mut self, mut room: usize) {
        for by_claimant in self.0.values_mut() {
            room = share_out(by_claimant.values_mut().collect(), room);
        }
    }

    /// Takes room for the entry from its share, and says whether there was any.
    fn take(&mut self, entry: &Entry) -> bool {
        let share = self.of(entry);
        if *share == 0 {
            return false;
        }
        *share -= 1;
        true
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
    let mut items = 0;
    let mut shared_lines = BTreeSet::new();
    for (place, entry) in entries.iter().enumerate() {
        if entry
            .shared_line()
            .is_some_and(|line| !shared_lines.insert(line))
        {
            continue;
        }
        items += 1;
        bytes += BYTES_BESIDE_THE_EVENT;
        if with_events && let Some(event) = entry.notice.details.event {
            bytes += event.bytes();
        }
        if items > most_items || (bytes > PART_BYTES && place > 0) {
            return place;
        }
    }
    entries.len()
}

impl Content {
    /// Leaves at most `max_items`. Whatever is named is then named in its present state.
    pub fn fit(&mut self, layout: Layout, max_items: usize) {
        if layout == Layout::ForPeople || self.entries.len() > max_items {
            self.fold_for(layout);
        }
        // So a shared line is as urgent as the worst of its entries.
        self.entries.sort_by_key(Entry::went_well);
        let beyond = self.take_beyond(max_items);
        self.leave_out(&beyond, LeftOut::NoRoom);
        if layout == Layout::Groups {
            self.entries.sort_by(|a, b| a.group().cmp(&b.group()));
        }
    }

    pub(super) fn fold_for(&mut self, layout: Layout) {
        if layout == Layout::ForPeople {
            drop_undone_acknowledgements(&mut self.entries);
        }
        let Folded {
            mut current,
            mut outdated,
        } = fold(std::mem::take(&mut self.entries));
        // A program must not get an end without its start.
        if layout != Layout::ForPeople {
            outdated.extend(current.extract_if(.., |entry| entry.changes_nothing()));
        }
        self.entries = current;
        self.leave_out(&outdated, LeftOut::by_later_news(layout));
    }

    /// Takes out the entries that have no room. Bad news gets room first, and is shared out so that
    /// a storm in one subscription hides no other.
    pub(super) fn take_beyond(&mut self, max_items: usize) -> Vec<Entry> {
        if self.entries.len() <= max_items {
            return Vec::new();
        }
        let mut shares = Shares::default();
        let mut shared_lines = BTreeSet::new();
        for entry in &self.entries {
            if entry
                .shared_line()
                .is_none_or(|line| shared_lines.insert(line))
            {
                *shares.of(entry) += 1;
            }
        }
        shares.limit_to(max_items);

        let mut lines_with_room = BTreeMap::new();
        let mut has_room = |entry: &Entry| match entry.shared_line() {
            Some(line) => *lines_with_room
                .entry(line)
                .or_insert_with(|| shares.take(entry)),
            None => shares.take(entry),
        };
        self.entries
            .extract_if(.., |entry| !has_room(entry))
            .collect()
    }

    /// Divides the report into parts that a receiver can take. There is at least one, and the last
    /// counts what was omitted.
    pub fn into_parts(mut self, with_events: bool, most_items: usize) -> Vec<Self> {
        let mut rest = self.entries.into_iter();
        let mut parts: Vec<Self> = Vec::new();
        while parts.is_empty() || rest.len() > 0 {
            let length = part_length(rest.as_slice(), with_events, most_items);
            parts.push(Self {
                entries: rest.by_ref().take(length).collect(),
                escalated: self.escalated,
                ..Self::default()
            });
        }
        if let Some(last) = parts.last_mut() {
            last.omitted = std::mem::take(&mut self.omitted);
        }

        let count = parts.len() as u32;
        for (part, number) in parts.iter_mut().zip(1..) {
            part.part = number;
            part.parts = count;
            for id in part.named_subscriptions() {
                if let Some(state) = self.subscriptions.get(&id) {
                    part.subscriptions.insert(id, state.clone());
                }
            }
        }
        parts
    }
}
