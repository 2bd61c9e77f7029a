//! What is really so, worked out without the broker.

use std::collections::{BTreeMap, BTreeSet};

use xsieve_broker::{SubscriptionId, Time};
use xsieve_notifiers::{Item, Severity, Status};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ScopedKey {
    pub scope: String,
    pub key: String,
}

impl ScopedKey {
    pub fn of(item: &Item) -> Self {
        Self {
            scope: item.scope.clone().unwrap_or_default(),
            key: item.key.clone().unwrap_or_default(),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Load {
    Known(u32),
    /// The record is there, but its load is no number.
    Unknown,
}

/// A record of a publication.
pub struct HostLoad {
    pub key: String,
    pub load: Load,
}

/// An alert's opening or its end.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelTransition {
    pub key: ScopedKey,
    pub status: Status,
    pub at: Time,
}

impl ModelTransition {
    pub fn told_by(item: &Item) -> Self {
        Self {
            key: ScopedKey::of(item),
            status: item.status,
            at: item.at.into(),
        }
    }
}

/// A subscription to loads above a threshold.
pub struct LoadWatch {
    pub id: SubscriptionId,
    pub view: &'static str,
    pub above: u32,
    pub clear_below: Option<u32>,
    pub can_be_critical: bool,
    /// These are its user, or its team's members.
    pub users: Vec<&'static str>,
    pub addresses: Vec<&'static str>,
    /// This subscription holds it back for the same key.
    pub unless: Option<&'static str>,
    pub open: BTreeSet<ScopedKey>,
    /// The list has every opening and every recovery, in order.
    pub transitions: Vec<ModelTransition>,
}

#[derive(Default)]
pub struct Truth {
    /// The subscriptions are kept by name.
    pub watches: BTreeMap<&'static str, LoadWatch>,
    /// The current loads are kept by view.
    pub loads: BTreeMap<&'static str, BTreeMap<ScopedKey, Load>>,
    /// These users may read the view `v`. Everyone reads the other views.
    pub readers: Vec<&'static str>,
    /// The last publication to each of these scopes of `v` was refused.
    pub refused_scopes: BTreeSet<String>,
    /// These keys were published to the stream.
    pub events: BTreeSet<String>,
}

impl LoadWatch {
    fn matches(&self, load: Load) -> bool {
        matches!(load, Load::Known(load) if load > self.above)
    }

    fn clears(&self, load: Load) -> bool {
        let Load::Known(load) = load else {
            return false;
        };
        self.clear_below.is_none_or(|level| load < level)
    }

    /// `load` is `None` for a key that has vanished.
    fn observe(&mut self, key: &ScopedKey, load: Option<Load>, now: Time) {
        let status = match load {
            None => Status::Gone,
            Some(load) if self.matches(load) => Status::Matched,
            Some(load) if self.clears(load) => Status::Restored,
            Some(_) => return,
        };

        let has_changed = if status == Status::Matched {
            self.open.insert(key.clone())
        } else {
            self.open.remove(key)
        };
        if has_changed {
            self.transitions.push(ModelTransition {
                key: key.clone(),
                status,
                at: now,
            });
        }
    }
}

impl Truth {
    pub fn watch_mut(&mut self, name: &str) -> &mut LoadWatch {
        self.watches.get_mut(name).unwrap()
    }

    pub fn may_read(&self, user: &str, view: &str) -> bool {
        view != "v" || user == "admin" || self.readers.contains(&user)
    }

    /// The severity of an open alert, if its present load shows that.
    pub fn severity(&self, watch: &LoadWatch, key: &ScopedKey) -> Option<Severity> {
        let Load::Known(load) = *self.loads.get(watch.view)?.get(key)? else {
            return None;
        };
        Some(if watch.can_be_critical && load > 50 {
            Severity::Critical
        } else {
            Severity::Warning
        })
    }

    fn can_see(&self, watch: &LoadWatch) -> bool {
        watch
            .users
            .iter()
            .any(|user| self.may_read(user, watch.view))
    }

    fn watch_names(&self) -> Vec<&'static str> {
        self.watches.keys().copied().collect()
    }

    /// A snapshot replaces all of its scope, so the keys that it lacks are gone.
    pub fn publish_snapshot(
        &mut self,
        view: &'static str,
        scope: &str,
        records: &[HostLoad],
        now: Time,
    ) {
        let loads = self.loads.entry(view).or_default();
        let replaced = loads.extract_if(.., |key, _| key.scope == scope);
        let mut touched: BTreeSet<ScopedKey> = replaced.map(|(key, _)| key).collect();

        touched.extend(self.keep(view, scope, records));
        self.observe(view, &touched, now);
    }

    pub fn publish_update(&mut self, view: &'static str, records: &[HostLoad], now: Time) {
        let touched = self.keep(view, "", records);
        self.observe(view, &touched, now);
    }

    /// Makes these loads the current ones, and returns their keys.
    fn keep(
        &mut self,
        view: &'static str,
        scope: &str,
        records: &[HostLoad],
    ) -> BTreeSet<ScopedKey> {
        let loads = self.loads.entry(view).or_default();
        let mut keys = BTreeSet::new();
        for record in records {
            let key = ScopedKey {
                scope: scope.to_owned(),
                key: record.key.clone(),
            };
            loads.insert(key.clone(), record.load);
            keys.insert(key);
        }
        keys
    }

    fn observe(&mut self, view: &str, touched: &BTreeSet<ScopedKey>, now: Time) {
        for name in self.watch_names() {
            let watch = &self.watches[name];
            if watch.view != view || !self.can_see(watch) {
                continue;
            }
            for key in touched {
                let load = self.loads[view].get(key).copied();
                self.watch_mut(name).observe(key, load, now);
            }
        }
    }

    fn matching_keys(&self, name: &str) -> BTreeSet<ScopedKey> {
        let watch = &self.watches[name];
        if !self.can_see(watch) {
            return BTreeSet::new();
        }
        let loads = self.loads.get(watch.view).into_iter().flatten();
        let matching = loads.filter(|(_, load)| watch.matches(**load));
        matching.map(|(key, _)| key.clone()).collect()
    }

    /// An edit keeps what still matches, and is no recovery of the rest.
    pub fn set_threshold(&mut self, name: &str, above: u32) {
        self.watch_mut(name).above = above;
        self.watch_mut(name).open = self.matching_keys(name);
    }

    /// A subscription that has lost its view has no alerts. One that has got it back opens those
    /// that match now.
    pub fn apply_access(&mut self) {
        for name in self.watch_names() {
            if self.can_see(&self.watches[name]) {
                let matching = self.matching_keys(name);
                self.watch_mut(name).open.extend(matching);
            } else {
                self.watch_mut(name).open.clear();
            }
        }
    }

    /// Deletes a scope of the view `v`.
    pub fn delete_scope(&mut self, scope: &str) {
        self.refused_scopes.remove(scope);

        let loads = self.loads.entry("v").or_default();
        loads.retain(|key, _| key.scope != scope);

        for watch in self.watches.values_mut() {
            if watch.view == "v" {
                watch.open.retain(|key| key.scope != scope);
            }
        }
    }
}
