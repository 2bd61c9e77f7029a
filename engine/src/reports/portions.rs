//! Dividing what a catch-up compares, so that only one portion of it is in memory at a time.
//!
//! A catch-up treats each subject by itself, and all entries on a subject are in one portion.
//! Warnings, staleness and budgets are all in the first. A warning can make its reader forget what
//! is open, so it must not follow the alerts of a later portion.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::fold::Aspect;
use super::{Entry, StoredAlert};
use crate::keys::Key;
use crate::{AlertId, SubscriptionId};

/// The notices that wait are read once for each portion, so beyond this many the portions grow.
const MOST_PORTIONS: usize = 64;

pub struct Portions {
    count: u8,
    of_alert: HashMap<AlertId, u8>,
}

#[derive(Clone, Copy)]
pub struct Portion<'p> {
    all: &'p Portions,
    number: u8,
}

impl Portions {
    pub fn new(alerts: usize, alerts_in_each: usize) -> Self {
        let count = alerts.div_ceil(alerts_in_each.max(1));
        Self {
            count: count.clamp(1, MOST_PORTIONS) as u8,
            of_alert: HashMap::default(),
        }
    }

    pub fn are_several(&self) -> bool {
        self.count > 1
    }

    /// Notes the alert's portion, so that it need not be read for any other.
    pub fn place(&mut self, stored: &StoredAlert) {
        let number = self.number_of_alert(stored);
        self.of_alert.insert(stored.alert.id, number);
    }

    pub fn each(&self) -> impl Iterator<Item = Portion<'_>> {
        (0..self.count).map(|number| Portion { all: self, number })
    }

    fn number_of_alert(&self, stored: &StoredAlert) -> u8 {
        let alert = &stored.alert;
        self.number_of(alert.subscription, &stored.scope, &alert.key)
    }

    fn number_of(&self, subscription: SubscriptionId, scope: &str, key: &Key) -> u8 {
        let hash = FixedState::default().hash_one((subscription, scope, key));
        (hash % u64::from(self.count)) as u8
    }
}

impl Portion<'_> {
    /// An entry with no subject is in none.
    pub fn has(self, entry: &Entry) -> bool {
        let Some(subject) = entry.subject() else {
            return false;
        };
        let number = match &subject.aspect {
            Aspect::Alert(key) | Aspect::Flapping(key) => {
                self.all
                    .number_of(subject.subscription, &subject.scope, key)
            }
            Aspect::Staleness | Aspect::Budget | Aspect::Warning(_) => 0,
        };
        number == self.number
    }

    pub fn has_alert(self, stored: &StoredAlert) -> bool {
        self.all.number_of_alert(stored) == self.number
    }

    /// This is true of any alert that has not been placed.
    pub fn may_have(self, alert: AlertId) -> bool {
        let placed = self.all.of_alert.get(&alert);
        placed.is_none_or(|&number| number == self.number)
    }
}
