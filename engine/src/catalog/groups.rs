//! An index of subscriptions by something that many of them have in common.

use imbl::{OrdMap, OrdSet};

use crate::SubscriptionId;

#[derive(Clone)]
pub(super) struct Groups<K>(OrdMap<K, OrdSet<SubscriptionId>>);

impl<K> Default for Groups<K> {
    fn default() -> Self {
        Self(OrdMap::new())
    }
}

impl<K: Ord + Copy> Groups<K> {
    pub fn insert(&mut self, key: K, id: SubscriptionId) {
        self.0.entry(key).or_default().insert(id);
    }

    pub fn remove(&mut self, key: K, id: SubscriptionId) {
        let Some(group) = self.0.get_mut(&key) else {
            return;
        };
        group.remove(&id);
        if group.is_empty() {
            self.0.remove(&key);
        }
    }

    pub fn count(&self, key: K) -> usize {
        self.0.get(&key).map_or(0, OrdSet::len)
    }

    /// The ids of one group from `first` on, in order.
    pub fn members(&self, key: K, first: SubscriptionId) -> impl Iterator<Item = &SubscriptionId> {
        let group = self.0.get(&key).into_iter();
        group.flat_map(move |group| group.range(first..))
    }
}
