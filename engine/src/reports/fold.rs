//! Folding the entries about one thing into a single one, in its present state.
//!
//! **Invariant:** a channel that hears the folded entries ends up believing what it would have
//! believed after hearing them all. A folded entry keeps what the channel knew before the *first*
//! of its entries (`was_open`) and the state after the *last*. No entry is lost: each is either
//! current or outdated.
//!
//! Here are three keys between two reports. The channel has already heard that `db` is matched.
//!
//! ```text
//! time   entry          current entry of that key
//! 10:00  web matched    matched
//! 10:01  web changed    matched at 10:00, with the new values, as the match is still news
//! 10:02  db  restored   restored, was open
//! 10:03  db  matched    matched, was open, came and went
//! 10:04  dns matched    matched
//! 10:05  dns restored   restored, was not open, came and went: it changes nothing
//! ```

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};

use super::Entry;
use crate::keys::Key;
use crate::{Status, SubscriptionId, WarningKind};

/// What an entry speaks of. Of two entries with the same subject, the later outdates the earlier.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Subject {
    pub subscription: SubscriptionId,
    pub view: Arc<str>,
    pub scope: Arc<str>,
    pub aspect: Aspect,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Aspect {
    Alert(Key),
    Flapping(Key),
    Staleness,
    Budget,
    Warning(WarningKind),
}

impl Subject {
    /// Whether it is about how well a subscription can watch, and about no key.
    pub(super) fn is_a_warning(&self) -> bool {
        !matches!(self.aspect, Aspect::Alert(_) | Aspect::Flapping(_))
    }
}

impl Entry {
    /// The subject is `None` if nothing can outdate the entry, as with a match in a stream.
    pub fn subject(&self) -> Option<Subject> {
        let notice = &self.notice;
        let is_one_off = match notice.problem {
            Some(WarningKind::Channel | WarningKind::Missed) => true,
            _ => {
                notice.status == Status::Test
                    || notice.status.is_about_people()
                    || (notice.status == Status::Matched && notice.is_over)
            }
        };
        if is_one_off {
            return None;
        }

        let aspect = match (notice.status, notice.problem) {
            (_, Some(problem)) => Aspect::Warning(problem),
            (Status::Flapping | Status::Steady, None) => Aspect::Flapping(notice.key.clone()),
            (Status::Stale | Status::Fresh, None) => Aspect::Staleness,
            (Status::OverBudget | Status::WithinBudget, None) => Aspect::Budget,
            (_, None) => Aspect::Alert(notice.key.clone()),
        };
        Some(Subject {
            subscription: self.subscription,
            view: self.view.clone(),
            scope: self.scope.clone(),
            aspect,
        })
    }

    /// Whether the channel had been told of a problem with its subject before this entry.
    pub fn was_open(&self) -> bool {
        self.was_open
            .unwrap_or(!begins_a_problem(self.notice.status))
    }

    /// Whether its subject began and ended without the channel hearing of either.
    pub fn changes_nothing(&self) -> bool {
        let is_watched_again = self.notice.problem == Some(WarningKind::View);
        // Records may have gone unseen while the subscription was over its budget.
        let ends_a_gap = self.notice.status == Status::WithinBudget;
        !self.was_open() && self.notice.status.is_ending() && !is_watched_again && !ends_a_gap
    }

    /// Takes the place of an earlier entry with the same subject.
    pub(super) fn succeed(&mut self, earlier: &Self) {
        let before = earlier.notice.status;
        let now = self.notice.status;
        self.was_open = Some(earlier.was_open());

        let is_reversal = match now {
            Status::Matched => matches!(before, Status::Restored | Status::Gone),
            Status::Restored | Status::Gone => begins_a_problem(before) && !earlier.was_open(),
            Status::Fresh | Status::WithinBudget => begins_a_problem(before),
            _ => false,
        };
        self.came_and_went |= earlier.came_and_went || is_reversal;

        // The channel has yet to hear the earlier news, so that keeps its status.
        let continues = matches!(now, Status::Changed | Status::Reminder | Status::Ongoing);
        if continues && before == Status::Matched {
            self.notice.status = Status::Matched;
            self.notice.at = earlier.notice.at;
            self.notice.previous = None;
            self.notice.addendum.previous_severity = None;
            self.notice.addendum.is_escalated = earlier.notice.addendum.is_escalated;
        } else if continues && before == Status::Changed {
            self.notice.status = Status::Changed;
            self.notice.previous = earlier
                .notice
                .previous
                .clone()
                .or(self.notice.previous.take());
            let addendum = &mut self.notice.addendum;
            let first_told = earlier
                .notice
                .addendum
                .previous_severity
                .or(addendum.previous_severity);
            addendum.previous_severity = first_told.filter(|&first| first != addendum.severity);
        }
    }

    /// Two matches with no end between them are separate things that happened.
    pub(super) fn follows_from(&self, earlier: &Self) -> bool {
        let opens = self.notice.status == Status::Matched && !self.was_open();
        let is_another_match = opens && self.notice.alert != earlier.notice.alert;
        !(is_another_match && earlier.notice.status.is_open())
    }
}

fn begins_a_problem(status: Status) -> bool {
    matches!(
        status,
        Status::Matched | Status::Flapping | Status::Stale | Status::OverBudget | Status::Warning
    )
}

#[derive(Default)]
pub struct Folded {
    /// These are in the order of their last news.
    pub current: Vec<Entry>,
    pub outdated: Vec<Entry>,
}

pub fn fold(entries: Vec<Entry>) -> Folded {
    // A slot is emptied when a later entry takes the place of the one in it.
    let mut slots: Vec<Option<Entry>> = Vec::with_capacity(entries.len());
    let mut latest_slots: HashMap<Subject, usize> = HashMap::with_capacity(entries.len());
    let mut outdated = Vec::new();
    for mut entry in entries {
        if let Some(subject) = entry.subject()
            && let Some(earlier_slot) = latest_slots.insert(subject, slots.len())
            && let Some(earlier) =
                slots[earlier_slot].take_if(|earlier| entry.follows_from(earlier))
        {
            entry.succeed(&earlier);
            outdated.push(earlier);
        }
        slots.push(Some(entry));
    }
    Folded {
        current: slots.into_iter().flatten().collect(),
        outdated,
    }
}
