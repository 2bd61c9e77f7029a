//! Making a short report of very many notices, a part at a time.
//!
//! What has no room in the report is cut off as the notices are read, and only a few bytes are kept
//! of it. Those are enough for later news of the same thing to take its place, as in `fold`.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::RandomState;

use super::content::{Content, Entry, LeftOut};
use crate::catalog::Grounds;
use crate::rules::Notice;
use crate::{AlertId, Layout, Status, SubscriptionId};

/// Up to this many entries, a report is made in one piece.
const ENTRIES_AT_ONCE: usize = 20_000;

pub struct Overflow {
    layout: Layout,
    max_items: usize,
    cut_off: HashMap<SubjectDigest, Remnant>,
    hashers: [RandomState; 2],
    has_begun: bool,
}

type SubjectDigest = [u64; 2];

/// What is kept of an entry that had no room.
struct Remnant {
    subscription: SubscriptionId,
    alert: AlertId,
    status: Status,
    grounds: Grounds,
    was_open: Option<bool>,
    came_and_went: bool,
}

impl Remnant {
    fn to_entry(&self) -> Entry {
        let notice = Notice {
            status: self.status,
            grounds: self.grounds,
            alert: Some(self.alert),
            ..Notice::default()
        };
        Entry {
            subscription: self.subscription,
            notice,
            was_open: self.was_open,
            came_and_went: self.came_and_went,
            ..Entry::default()
        }
    }
}

impl Overflow {
    pub fn new(layout: Layout, max_items: usize) -> Self {
        Self {
            layout,
            max_items,
            cut_off: HashMap::default(),
            hashers: Default::default(),
            has_begun: false,
        }
    }

    pub fn is_needed_by(&self, content: &Content) -> bool {
        content.entries.len() > ENTRIES_AT_ONCE.max(2 * self.max_items)
    }

    pub fn make_room_if_needed(&mut self, content: &mut Content) {
        if self.is_needed_by(content) {
            self.make_room(content);
        }
    }

    /// Leaves at most `max_items` in the report. More entries may be added afterwards.
    pub fn make_room(&mut self, content: &mut Content) {
        self.has_begun = true;
        self.recall(content);
        content.fold_for(self.layout);

        let mut beyond = Vec::new();
        for entry in content.take_beyond(self.max_items) {
            let (Some(digest), Some(alert)) = (self.digest_of(&entry), entry.notice.alert) else {
                beyond.push(entry);
                continue;
            };
            let remnant = Remnant {
                subscription: entry.subscription,
                alert,
                status: entry.notice.status,
                grounds: entry.notice.grounds,
                was_open: entry.was_open,
                came_and_went: entry.came_and_went,
            };
            let displaced = self.cut_off.insert(digest, remnant);
            beyond.extend(displaced.as_ref().map(Remnant::to_entry));
        }
        content.leave_out(&beyond, LeftOut::NoRoom);
    }

    /// Has the report count all that was cut off.
    pub fn finish(mut self, content: &mut Content) {
        if !self.has_begun {
            return;
        }
        self.make_room(content);

        let mut remnants: Vec<Remnant> = self.cut_off.into_values().collect();
        remnants.sort_unstable_by_key(|remnant| remnant.alert);
        for some in remnants.chunks(ENTRIES_AT_ONCE) {
            let entries: Vec<Entry> = some.iter().map(Remnant::to_entry).collect();
            content.leave_out(&entries, LeftOut::NoRoom);
        }
    }

    /// Has each entry take the place of what was cut off about the same thing.
    fn recall(&mut self, content: &mut Content) {
        if self.cut_off.is_empty() {
            return;
        }
        let mut outdated = Vec::new();
        for entry in &mut content.entries {
            let Some(digest) = self.digest_of(entry) else {
                continue;
            };
            let Some(mut earlier) = self.cut_off.get(&digest).map(Remnant::to_entry) else {
                continue;
            };
            // A remnant is newer than any entry that was listed before it.
            if earlier.notice.alert <= entry.notice.alert && entry.follows_from(&earlier) {
                earlier.notice.at = entry.notice.opened_at.unwrap_or(entry.notice.at);
                entry.succeed(&earlier);
                self.cut_off.remove(&digest);
                outdated.push(earlier);
            }
        }
        content.leave_out(&outdated, LeftOut::by_later_news(self.layout));
    }

    fn digest_of(&self, entry: &Entry) -> Option<SubjectDigest> {
        let subject = entry.subject()?;
        Some(
            self.hashers
                .each_ref()
                .map(|hasher| hasher.hash_one(&subject)),
        )
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    /// Each of some keys opens, changes and ends at random.
    fn timeline(seed: u64) -> Vec<Entry> {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut open: BTreeMap<usize, AlertId> = BTreeMap::new();
        let mut entries = Vec::new();
        for number in 0..2000 {
            let key = random.usize(..300);
            let (status, alert) = match open.remove(&key) {
                None => (Status::Matched, AlertId(number)),
                Some(alert) if random.bool() => (Status::Changed, alert),
                Some(alert) => (Status::Restored, alert),
            };
            if status.is_open() {
                open.insert(key, alert);
            }
            let notice = Notice {
                status,
                alert: Some(alert),
                key: Some(key.to_string().into()),
                ..Notice::default()
            };
            entries.push(Entry::new(SubscriptionId(key as i64 % 3), "v", "", notice));
        }
        entries
    }

    /// What a report lists or counts as the present state, and what it has summed up.
    fn states(content: &Content) -> (Vec<(AlertId, Status)>, u64) {
        let listed = content.entries.iter();
        let mut present: Vec<_> = listed
            .map(|entry| (entry.notice.alert.unwrap(), entry.notice.status))
            .collect();
        let mut outdated = 0;
        for group in &content.omitted {
            if group.reason == LeftOut::NoRoom {
                present.extend(group.alerts.iter().map(|&id| (AlertId(id), group.status)));
            } else {
                outdated += group.count;
            }
        }
        present.sort();
        (present, outdated)
    }

    #[test]
    fn a_report_made_in_parts_tells_the_same_states_as_one_made_whole() {
        for seed in 0..10 {
            for layout in [Layout::ForPeople, Layout::Transitions] {
                let mut whole = Content {
                    entries: timeline(seed),
                    ..Content::default()
                };
                whole.fit(layout, 20);

                let mut in_parts = Content::default();
                let mut overflow = Overflow::new(layout, 20);
                for part in timeline(seed).chunks(150) {
                    in_parts.entries.extend_from_slice(part);
                    overflow.make_room(&mut in_parts);
                    assert!(in_parts.entries.len() <= 20);
                }
                overflow.finish(&mut in_parts);
                assert_eq!(states(&in_parts), states(&whole), "{seed} {layout:?}");
            }
        }
    }
}
