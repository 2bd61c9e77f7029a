//! A view's subscriptions, divided by what they may see of it.
//!
//! In one shared filter, each record would be matched against the subscriptions of all those who
//! may not see it. With 10,000 owners who ask for the same, nearly all the work would be thrown
//! away.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::calls::Calls;
use super::ownership::{Holders, OwnerNames, in_order};
use super::{Catalog, Grounds, Matcher, MatcherId, Owner, Subscription, View, glob_matches};
use crate::Result;

/// A filter of its own would cost each owner too much memory, so this many share one.
const OWNERS_ON_A_SHELF: usize = 16;

/// The matchers that a publication has to go through.
pub(crate) struct Matchers<'m> {
    /// These see the whole of it.
    pub of_readers: Vec<&'m Matcher>,
    pub of_owners: Option<&'m OwnersMatchers>,
}

#[derive(Default)]
pub(crate) struct DividedMatchers {
    of_readers: Matcher,
    of_owners: OwnersMatchers,
}

/// The subscriptions that see one record at a time, and only on behalf of its owners.
#[derive(Default)]
pub(crate) struct OwnersMatchers {
    shelves: Vec<Matcher>,
    places: HashMap<Watcher, Place>,
    /// The shelves take turns with one scratch, so that they push out no other view's.
    shelf_id: MatcherId,
    /// Some of the subscriptions call a function of time.
    pub has_calls: bool,
    /// Every record's names are looked up, and the catalog's own maps would take several steps for
    /// each.
    holders_by_name: HashMap<Box<str>, Holders>,
}

/// Whose subscriptions look at a record.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Watcher {
    /// These are the subscriptions for all owners.
    Audience,
    Owner(Owner),
}

struct Place {
    shelf: usize,
    calls: Calls,
}

/// A view's division is worked out by the first publication that needs it, and anew after a change
/// of its subscriptions, or of anybody's name or teams. It is `None` if all its
/// subscriptions are readers'.
pub(super) type LazyDivision = Arc<OnceLock<Option<DividedMatchers>>>;

impl DividedMatchers {
    pub fn new<'s>(
        catalog: &Catalog,
        view: &View,
        subscriptions: impl Iterator<Item = &'s Arc<Subscription>>,
    ) -> Result<Self> {
        let mut divided = Self::default();
        let mut grounds_by_owner = HashMap::default();
        for subscription in subscriptions {
            let is_for_owners = subscription.is_for_owners();
            let grounds = *grounds_by_owner
                .entry((subscription.owner, is_for_owners))
                .or_insert_with(|| catalog.grounds_of(subscription, view));
            let watcher = match grounds {
                None => continue,
                Some(Grounds::Reader) => {
                    divided.of_readers.borrow(subscription, &catalog.options)?;
                    continue;
                }
                Some(Grounds::Owner) => Watcher::Owner(subscription.owner),
                Some(Grounds::Audience) => Watcher::Audience,
            };
            divided.of_owners.add(catalog, watcher, subscription)?;
        }
        divided.of_owners.holders_by_name = catalog.holders_by_name().collect();
        Ok(divided)
    }

    pub fn matchers(&self) -> Matchers<'_> {
        let mut matchers = Matchers {
            of_readers: Vec::new(),
            of_owners: None,
        };
        if self.of_readers.subscriptions().next().is_some() {
            matchers.of_readers.push(&self.of_readers);
        }
        if !self.of_owners.places.is_empty() {
            matchers.of_owners = Some(&self.of_owners);
        }
        matchers
    }
}

impl OwnersMatchers {
    fn add(
        &mut self,
        catalog: &Catalog,
        watcher: Watcher,
        subscription: &Arc<Subscription>,
    ) -> Result {
        let shelf = match self.places.get(&watcher) {
            Some(place) => place.shelf,
            None => self.shelf_for_new(watcher),
        };
        self.shelves[shelf].borrow(subscription, &catalog.options)?;

        let place = self.places.entry(watcher).or_insert_with(|| Place {
            shelf,
            calls: Calls::default(),
        });
        for call in catalog.calls_of(subscription) {
            place.calls.add(&call, subscription);
            self.has_calls = true;
        }
        Ok(())
    }

    /// Gives the same as [`Catalog::holders_of`].
    pub fn holders_of(&self, names: &OwnerNames) -> Holders {
        let known = names
            .iter()
            .filter_map(|name| self.holders_by_name.get(name));
        in_order(known.flatten().copied())
    }

    /// The first shelf is for the audience alone, as every record goes through that one.
    fn shelf_for_new(&mut self, watcher: Watcher) -> usize {
        let shelf = match watcher {
            Watcher::Audience => 0,
            Watcher::Owner(_) => 1 + self.places.len() / OWNERS_ON_A_SHELF,
        };
        while self.shelves.len() <= shelf {
            let mut matcher = Matcher::default();
            if !self.shelves.is_empty() {
                matcher.id = self.shelf_id.clone();
            }
            self.shelves.push(matcher);
        }
        shelf
    }

    /// Gives the matcher that has the watcher's subscriptions among others, and their calls of
    /// functions of time.
    pub fn of(&self, watcher: Watcher) -> Option<(&Matcher, &Calls)> {
        let place = self.places.get(&watcher)?;
        Some((&self.shelves[place.shelf], &place.calls))
    }
}

impl Catalog {
    pub(crate) fn matchers_for(&self, view: &View) -> Matchers<'_> {
        if let Some(lazy) = self.divisions.get(view.name())
            && let Some(divided) = lazy.get_or_init(|| self.divide(view))
        {
            return divided.matchers();
        }
        Matchers {
            of_readers: self.matchers(view.name()),
            of_owners: None,
        }
    }

    fn divide(&self, view: &View) -> Option<DividedMatchers> {
        let covering = || {
            self.subscriptions_that_may_cover(view.name())
                .filter(|subscription| glob_matches(&subscription.policy().view, view.name()))
        };
        let is_readers = |subscription: &Arc<Subscription>| {
            self.grounds_of(subscription, view) == Some(Grounds::Reader)
        };
        if covering().all(is_readers) {
            return None;
        }
        // Each expression has been compiled before, so this cannot fail.
        DividedMatchers::new(self, view, covering()).ok()
    }
}
