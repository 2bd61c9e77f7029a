//! Keeping the cache in step with the store.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use xsieve_broker::{Result, Time, off_thread, to_completion};

use super::cache::{SpentRows, TableCache};
use crate::model::{EntryId, RegistryEntry, StoredTable, TableVersion};
use crate::store::RgmaStore;

const BATCHES_AT_ONCE: i64 = 200;

/// Whoever changes a table's copy holds this lock.
type LockedCopy = Arc<tokio::sync::Mutex<CopiedTable>>;

/// Clones share one cache.
#[derive(Clone)]
pub(crate) struct CacheUpdater {
    store: RgmaStore,
    cache: Arc<TableCache>,
    copies: Arc<Mutex<HashMap<TableVersion, LockedCopy>>>,
}

/// How far a table has been copied.
#[derive(Default)]
struct CopiedTable {
    exists: bool,
    entries: HashMap<EntryId, LogExtent>,
    rows: usize,
    /// The table had this many rows when the planner's statistics were made.
    rows_when_analysed: usize,
}

/// An entry's history has the rows after `overwritten`, up to `head`.
#[derive(Clone, Copy, Default)]
struct LogExtent {
    head: i64,
    overwritten: i64,
}

impl CopiedTable {
    fn is_behind(&self, entry: &RegistryEntry) -> bool {
        match self.entries.get(&entry.id) {
            Some(copied) => copied.head < entry.head || copied.overwritten < entry.overwritten,
            None => true,
        }
    }
}

impl CacheUpdater {
    pub(super) fn new(store: RgmaStore, cache: Arc<TableCache>) -> Self {
        Self {
            store,
            cache,
            copies: Arc::default(),
        }
    }

    fn copies(&self) -> MutexGuard<'_, HashMap<TableVersion, LockedCopy>> {
        self.copies.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn in_cache(&self, work: impl FnOnce(&TableCache) -> Result + Send + 'static) -> Result {
        let cache = self.cache.clone();
        off_thread(move || work(&cache)).await?
    }

    /// Brings the copy of these entries up to their heads.
    pub async fn refresh(&self, table: &Arc<StoredTable>, entries: &[&RegistryEntry]) -> Result {
        let lock = self.copies().entry(table.version()).or_default().clone();
        let mut copied = lock.lock_owned().await;

        let mut behind = Vec::new();
        for entry in entries {
            if copied.is_behind(entry) {
                let extent = LogExtent {
                    head: entry.head,
                    overwritten: entry.overwritten,
                };
                behind.push((entry.id, extent));
            }
        }
        if behind.is_empty() && copied.exists {
            return Ok(());
        }

        // A caller who gives up must not stop the work between a change and its note in `copied`.
        let updater = self.clone();
        let table = table.clone();
        to_completion(async move { updater.copy_table(&table, behind, &mut copied).await }).await?
    }

    async fn copy_table(
        &self,
        table: &Arc<StoredTable>,
        behind: Vec<(EntryId, LogExtent)>,
        copied: &mut CopiedTable,
    ) -> Result {
        if !copied.exists {
            let table = table.clone();
            self.in_cache(move |cache| cache.create_table(&table))
                .await?;
            copied.exists = true;
        }

        for (entry, wanted) in behind {
            self.copy_entry(table, entry, wanted, copied).await?;
        }

        if copied.rows > 2 * copied.rows_when_analysed {
            copied.rows_when_analysed = copied.rows;
            let version = table.version();
            self.in_cache(move |cache| cache.analyse(version)).await?;
        }
        Ok(())
    }

    async fn copy_entry(
        &self,
        table: &Arc<StoredTable>,
        entry: EntryId,
        wanted: LogExtent,
        copied: &mut CopiedTable,
    ) -> Result {
        let extent = copied.entries.entry(entry).or_default();
        let overwritten = wanted.overwritten;
        if extent.overwritten < overwritten {
            let version = table.version();
            self.in_cache(move |cache| cache.forget_history(version, entry, overwritten))
                .await?;
            extent.overwritten = overwritten;
        }

        while extent.head < wanted.head {
            let batches = self
                .store
                .batches(entry, extent.head, wanted.head, BATCHES_AT_ONCE)
                .await?;
            let reached = batches.last().map_or(wanted.head, |last| last.last_row);
            for batch in &batches {
                copied.rows += batch.size as usize;
            }

            let table = table.clone();
            self.in_cache(move |cache| cache.add_batches(&table, &batches, overwritten))
                .await?;
            extent.head = reached;
        }
        Ok(())
    }

    /// Runs [`TableCache::expire`].
    pub async fn expire(
        &self,
        table: Arc<StoredTable>,
        up_to: Vec<SpentRows>,
        now: Time,
    ) -> Result<HashSet<(EntryId, i64)>> {
        let cache = self.cache.clone();
        off_thread(move || cache.expire(&table, &up_to, now)).await?
    }

    /// Drops the copies of versions of tables, entries and rows that the store no longer has.
    pub async fn forget_deleted(&self) -> Result {
        let copies = self.copies().clone();
        for (table, lock) in copies {
            let mut copied = lock.lock().await;
            let stored = self.store.table(table.table).await?;
            if stored.is_some_and(|stored| stored.version() == table) {
                self.forget_deleted_rows(table, &mut copied).await?;
            } else {
                self.in_cache(move |cache| cache.drop_table(table)).await?;
                self.copies().remove(&table);
            }
        }
        Ok(())
    }

    async fn forget_deleted_rows(&self, table: TableVersion, copied: &mut CopiedTable) -> Result {
        let stored = self.store.oldest_rows(table.table).await?;
        let mut oldest_rows = Vec::new();
        for entry in copied.entries.keys() {
            oldest_rows.push((*entry, stored.get(entry).copied()));
        }

        self.in_cache(move |cache| cache.forget_rows_before(table, &oldest_rows))
            .await?;
        copied.entries.retain(|entry, _| stored.contains_key(entry));
        Ok(())
    }
}
