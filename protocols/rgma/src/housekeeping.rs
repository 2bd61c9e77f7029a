//! Deleting rows that nothing can ask for any more, and producers and consumers that have lapsed.

use std::collections::BTreeMap;

use xsieve_broker::{Result, Span, Time};

use crate::executor::SpentRows;
use crate::model::{EntryId, ProducerId, RegistryEntry, TableId};
use crate::service::Rgma;

/// However short a history is, continuous queries have this long to read a row.
const LEAST_LIFE: Span = Span::minutes(1);

impl Rgma {
    pub(crate) async fn tidy(&self) -> Result {
        let entries = self.store.entries().await?;
        let mut by_table: BTreeMap<TableId, Vec<&RegistryEntry>> = BTreeMap::new();
        for entry in &entries {
            by_table.entry(entry.table).or_default().push(entry);
        }
        for (table, entries) in by_table {
            self.delete_spent_batches(table, &entries).await?;
        }

        self.delete_lapsed_producers(&entries).await?;
        self.store
            .delete_consumers_idle_since(self.consumer_cutoff())
            .await?;
        self.executor.cache.forget_deleted().await
    }

    /// A batch that has left the history stays for as long as one of its rows is the latest of its
    /// key. Only the cache knows which rows those are.
    async fn delete_spent_batches(&self, table: TableId, entries: &[&RegistryEntry]) -> Result {
        let now = self.broker.node.now();
        let spent = self.find_spent_batches(entries, now).await?;
        if spent.is_empty() {
            return Ok(());
        }
        // The table may have been dropped meanwhile, and its batches with it.
        let Ok(table) = self.table_by_id(table).await else {
            return Ok(());
        };

        let mut spent_up_to = Vec::new();
        for entry in entries {
            if let Some(&history) = spent.get(&entry.id).and_then(|rows| rows.iter().max()) {
                spent_up_to.push(SpentRows {
                    entry: entry.id,
                    history,
                    latest: entry.replaced,
                });
            }
        }
        let cache = &self.executor.cache;
        cache.refresh(&table, entries).await?;
        let with_latest_rows = cache.expire(table, spent_up_to, now).await?;

        for (entry, mut last_rows) in spent {
            last_rows.retain(|&last_row| !with_latest_rows.contains(&(entry, last_row)));
            self.store.delete_batches(entry, &last_rows).await?;
        }
        Ok(())
    }

    /// Gives the last row of each batch that has left the history, by entry.
    async fn find_spent_batches(
        &self,
        entries: &[&RegistryEntry],
        now: Time,
    ) -> Result<BTreeMap<EntryId, Vec<i64>>> {
        let mut spent = BTreeMap::new();
        for entry in entries {
            if entry.head == 0 {
                continue;
            }
            let mut last_rows = self.store.spent_batches(entry, now - LEAST_LIFE).await?;
            // The cache will not know the batches that came after the entry was read.
            last_rows.retain(|&last_row| last_row <= entry.head);
            if !last_rows.is_empty() {
                spent.insert(entry.id, last_rows);
            }
        }
        Ok(spent)
    }

    async fn delete_lapsed_producers(&self, entries: &[RegistryEntry]) -> Result {
        let now = self.broker.node.now();
        let directory = self.broker.users.directory().await?;
        let mut kept_to: BTreeMap<ProducerId, Option<Time>> = BTreeMap::new();
        for entry in entries {
            let latest = kept_to.entry(entry.producer.id).or_default();
            *latest = entry.keep_to().max(*latest);
        }

        for producer in self.store.producers_without_rows().await? {
            let keep_to = match kept_to.get(&producer.id) {
                Some(&keep_to) => keep_to,
                // A producer that never declared a table lapses even if it was to live for ever.
                None => Some(producer.alive_at + self.settings.termination_interval),
            };
            let is_silent = producer.alive_at < now - LEAST_LIFE;
            let has_lapsed = is_silent && keep_to.is_some_and(|end| end <= now);
            let is_orphan = producer
                .owner
                .is_some_and(|owner| directory.user(owner).is_none());
            if has_lapsed || is_orphan {
                self.store
                    .delete_producer_if_still_silent(&producer)
                    .await?;
            }
        }
        Ok(())
    }
}
