//! The scopes in memory. They are only a cache of the store.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use xsieve_engine::ViewId;
use xsieve_engine::catalog::View;
use xsieve_engine::rules::Scope;
use xsieve_store::tables::history::PublicationId;
use xsieve_store::tables::scopes::ScopeVersion;

/// A scope as of one version of its row.
#[derive(Default)]
pub(super) struct LoadedScope {
    pub row: RowState,
    pub scope: Scope,
    /// The scope's row may have another version, even if no other node is about.
    pub is_in_doubt: bool,
}

/// What the scope's row has besides the scope's facts.
#[derive(Clone, Copy, Default)]
pub(super) struct RowState {
    /// It is `None` until the first publication.
    pub version: Option<ScopeVersion>,
    /// This is a snapshot's current data.
    pub latest: Option<PublicationId>,
}

/// An update holds the lock while it works on the scope.
pub(super) type Slot = Arc<tokio::sync::Mutex<Option<LoadedScope>>>;

#[derive(PartialEq, Eq, Hash)]
struct CacheKey {
    /// A new view may take the name of a deleted one, but not its id.
    view_id: ViewId,
    scope: String,
}

struct CacheEntry {
    slot: Slot,
    used_at: Instant,
}

#[derive(Default)]
pub(super) struct ScopeCache(Mutex<HashMap<CacheKey, CacheEntry>>);

impl ScopeCache {
    fn locked(&self) -> MutexGuard<'_, HashMap<CacheKey, CacheEntry>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn slot(&self, view: &View, scope: &str) -> Slot {
        let key = CacheKey {
            view_id: view.record.id,
            scope: scope.into(),
        };
        let used_at = Instant::now();
        let mut entries = self.locked();
        let entry = entries.entry(key).or_insert_with(|| CacheEntry {
            slot: Slot::default(),
            used_at,
        });
        entry.used_at = used_at;
        entry.slot.clone()
    }

    pub fn forget_idle(&self, idle: Duration) {
        self.locked().retain(|_, entry| {
            let is_in_use = Arc::strong_count(&entry.slot) > 1;
            is_in_use || entry.used_at.elapsed() < idle
        });
    }
}
