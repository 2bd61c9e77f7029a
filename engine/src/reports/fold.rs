//! Folding the entries about one thing into a single one, in its present state.

use std::collections::HashMap;

use crate::{Status, WarningKind};

use super::Entry;
use crate::SubscriptionId;
use crate::rules::Key;

/// What an entry speaks of. Of two entries with the same subject, the later outdates the earlier.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Subject {
    pub subscription: SubscriptionId,
    pub view: String,
    pub scope: String,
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

impl Entry {
    /// `None` if nothing can outdate it, as with a match in a stream.
    pub fn subject(&self) -> Option<Subject> {
        let notice = &self.notice;
        let aspect = match (notice.status, notice.problem) {
            (_, Some(WarningKind::Channel | WarningKind::Missed)) | (Status::Test, _) => {
                return None;
            }
            (Status::Matched, _) if notice.is_over => return None,
            (_, Some(problem)) => Aspect::Warning(problem),
            (Status::Flapping | Status::Steady, _) => Aspect::Flapping(notice.key.clone()),
            (Status::Stale | Status::Fresh, _) => Aspect::Staleness,
            (Status::OverBudget, _) => Aspect::Budget,
            _ => Aspect::Alert(notice.key.clone()),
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
        !self.was_open() && self.notice.status.is_ending() && !is_watched_again
    }

    /// Takes the place of an earlier entry with the same subject.
    fn succeed(&mut self, earlier: &Self) {
        let (before, now) = (earlier.notice.status, self.notice.status);
        self.was_open = Some(earlier.was_open());
        let is_turnabout = match now {
            Status::Matched => matches!(before, Status::Restored | Status::Gone),
            Status::Restored | Status::Gone | Status::Fresh => begins_a_problem(before),
            _ => false,
        };
        self.came_and_went |= earlier.came_and_went || is_turnabout;
        let continues = matches!(now, Status::Changed | Status::Reminder | Status::Ongoing);
        if continues && before == Status::Matched {
            self.notice.status = Status::Matched;
            self.notice.at = earlier.notice.at;
            self.notice.previous = None;
        } else if continues && before == Status::Changed {
            self.notice.status = Status::Changed;
            self.notice.previous.clone_from(&earlier.notice.previous);
        }
    }

    /// Two matches with no end between them are separate things that happened.
    fn follows_from(&self, earlier: &Self) -> bool {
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
    /// In the order of their last news.
    pub current: Vec<Entry>,
    pub outdated: Vec<Entry>,
}

pub fn fold(entries: Vec<Entry>) -> Folded {
    let mut slots: Vec<Option<Entry>> = Vec::with_capacity(entries.len());
    let mut latest: HashMap<Subject, usize> = HashMap::new();
    let mut outdated = Vec::new();
    for mut entry in entries {
        let earlier_slot = entry
            .subject()
            .and_then(|subject| latest.insert(subject, slots.len()));
        if let Some(earlier) =
            earlier_slot.and_then(|at| slots[at].take_if(|earlier| entry.follows_from(earlier)))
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
