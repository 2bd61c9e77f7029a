//! What is really so, worked out without the broker.

use std::collections::{BTreeMap, BTreeSet};

use xsieve_broker::{SubscriptionId, Time};
use xsieve_notifiers::Status;

/// A scope and a key.
pub type Place = (String, String);

/// `None` is a value that is not known.
pub type Load = Option<u32>;

/// A subscription to loads above a threshold.
pub struct Watch {
    pub id: SubscriptionId,
    pub view: &'static str,
    pub above: u32,
    pub clear_below: Option<u32>,
    /// Its user, or its team's members.
    pub users: Vec<&'static str>,
    pub addresses: Vec<&'static str>,
    /// The subscription that holds it back for the same key.
    pub unless: Option<&'static str>,
    pub open: BTreeSet<Place>,
    /// Every opening and every recovery, in order.
    pub transitions: Vec<(Place, Status, Time)>,
}

#[derive(Default)]
pub struct Truth {
    pub watches: BTreeMap<&'static str, Watch>,
    pub data: BTreeMap<&'static str, BTreeMap<Place, Load>>,
    /// Of the view `v`. Everyone reads the others.
    pub readers: Vec<&'static str>,
    /// The scopes of `v` whose last publication was refused.
    pub refused: BTreeSet<String>,
    /// The keys that were published to the stream.
    pub events: BTreeSet<String>,
}

impl Watch {
    fn matches(&self, load: Load) -> bool {
        load.is_some_and(|load| load > self.above)
    }

    fn observe(&mut self, place: &Place, load: Option<Load>, now: Time) {
        let transition = match load {
            Some(load) if self.matches(load) => {
                self.open.insert(place.clone()).then_some(Status::Matched)
            }
            Some(Some(load)) if self.clear_below.is_none_or(|level| load < level) => {
                self.open.remove(place).then_some(Status::Restored)
            }
            Some(_) => None,
            None => self.open.remove(place).then_some(Status::Gone),
        };
        self.transitions
            .extend(transition.map(|status| (place.clone(), status, now)));
    }
}

impl Truth {
    pub fn may_read(&self, user: &str, view: &str) -> bool {
        view != "v" || user == "admin" || self.readers.contains(&user)
    }

    fn can_see(&self, watch: &Watch) -> bool {
        watch
            .users
            .iter()
            .any(|user| self.may_read(user, watch.view))
    }

    fn names_where(&self, is_wanted: impl Fn(&Watch) -> bool) -> Vec<&'static str> {
        self.watches
            .iter()
            .filter(|(_, watch)| is_wanted(watch))
            .map(|(name, _)| *name)
            .collect()
    }

    /// In a snapshot, the scope's other keys are gone.
    pub fn publish(
        &mut self,
        view: &'static str,
        scope: &str,
        loads: &[(String, Load)],
        is_snapshot: bool,
        now: Time,
    ) {
        let data = self.data.entry(view).or_default();
        let mut touched: BTreeSet<Place> = loads
            .iter()
            .map(|(key, _)| (scope.to_owned(), key.clone()))
            .collect();
        if is_snapshot {
            touched.extend(data.keys().filter(|place| place.0 == scope).cloned());
            data.retain(|place, _| place.0 != scope);
        }
        data.extend(
            loads
                .iter()
                .map(|(key, load)| ((scope.to_owned(), key.clone()), *load)),
        );
        for name in self.names_where(|watch| watch.view == view && self.can_see(watch)) {
            for place in &touched {
                let load = self.data[view].get(place).copied();
                self.watches
                    .get_mut(name)
                    .unwrap()
                    .observe(place, load, now);
            }
        }
    }

    fn matching(&self, watch: &Watch) -> BTreeSet<Place> {
        let data = self.data.get(watch.view).into_iter().flatten();
        data.filter(|(_, load)| self.can_see(watch) && watch.matches(**load))
            .map(|(place, _)| place.clone())
            .collect()
    }

    /// An edit keeps what still matches, and is no recovery of the rest.
    pub fn set_threshold(&mut self, name: &str, above: u32) {
        self.watches.get_mut(name).unwrap().above = above;
        self.watches.get_mut(name).unwrap().open = self.matching(&self.watches[name]);
    }

    pub fn apply_access(&mut self) {
        for name in self.names_where(|_| true) {
            let can_see = self.can_see(&self.watches[name]);
            let matching = self.matching(&self.watches[name]);
            let open = &mut self.watches.get_mut(name).unwrap().open;
            open.retain(|_| can_see);
            open.extend(matching);
        }
    }

    pub fn delete_scope(&mut self, scope: &str) {
        self.refused.remove(scope);
        self.data
            .entry("v")
            .or_default()
            .retain(|place, _| place.0 != scope);
        for watch in self.watches.values_mut().filter(|watch| watch.view == "v") {
            watch.open.retain(|place| place.0 != scope);
        }
    }
}
