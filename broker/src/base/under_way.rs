//! Work that a loop has started and does not wait for, so that a slow piece holds up no other.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::future::BoxFuture;
use tokio_util::task::TaskTracker;
use xsieve_engine::Result;

/// It has the key of each piece, and whether the loop has found it due again meanwhile.
pub(crate) struct UnderWay<K>(Mutex<HashMap<K, bool>>);

/// The piece is under way until this is dropped.
pub(crate) struct Claim<K: Hash + Eq> {
    all: Arc<UnderWay<K>>,
    key: K,
}

impl<K> Default for UnderWay<K> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K> UnderWay<K> {
    fn locked(&self) -> MutexGuard<'_, HashMap<K, bool>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<K: Hash + Eq + Clone> UnderWay<K> {
    /// Gives those of the rows that `find` finds whose work is not under way, each with its claim.
    ///
    /// The row of work that ended during the search may be outdated, and is left for the next one.
    /// The second value says whether there was such a row.
    pub async fn claim<T>(
        self: &Arc<Self>,
        find: impl Future<Output = Result<Vec<T>>>,
        key_of: impl Fn(&T) -> K,
    ) -> Result<(Vec<(T, Claim<K>)>, bool)> {
        let before: HashSet<K> = self.locked().keys().cloned().collect();
        let rows = find.await?;

        let mut claimed = Vec::new();
        let mut has_left_some = false;
        let mut under_way = self.locked();
        for row in rows {
            let key = key_of(&row);
            if let Some(is_due_again) = under_way.get_mut(&key) {
                *is_due_again = true;
            } else if before.contains(&key) {
                has_left_some = true;
            } else {
                under_way.insert(key.clone(), false);
                let all = self.clone();
                claimed.push((row, Claim { all, key }));
            }
        }
        Ok((claimed, has_left_some))
    }
}

impl<K: Hash + Eq> Claim<K> {
    /// Ends it, and says whether the loop passed it over meanwhile, and so should look again.
    pub fn finish(self) -> bool {
        let is_due_again = self.all.locked().get(&self.key).copied();
        is_due_again.unwrap_or_default()
    }
}

impl<K: Hash + Eq> Drop for Claim<K> {
    fn drop(&mut self) {
        self.all.locked().remove(&self.key);
    }
}

/// The work is boxed, so that tokio's task code is compiled once for all kinds of it.
pub(crate) fn start(tasks: &TaskTracker, work: BoxFuture<'static, ()>) {
    tasks.spawn(work);
}
