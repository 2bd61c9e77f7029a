//! Deleting rows that nothing can ask for any more, and producers and consumers that have lapsed.

use std::collections::BTreeMap;

use xsieve_broker::{Result, Span};
use xsieve_store::{Batch, sql};

use crate::Rgma;
use crate::registry::{OVERRUN, RegistryEntry};

/// However short a history is, continuous queries have this long to read a row.
const LEAST_LIFE: Span = Span::minutes(1);

impl Rgma {
    pub(crate) async fn tidy(&self) -> Result {
        let entries = self.entries_where(sql!("")).await?;
        let mut by_table: BTreeMap<i64, Vec<&RegistryEntry>> = BTreeMap::new();
        entries
            .iter()
            .for_each(|entry| by_table.entry(entry.table).or_default().push(entry));
        for (table, entries) in by_table {
            self.trim(table, &entries).await?;
        }
        self.delete_lapsed_producers(&entries).await?;
        let idle = self.broker.now() - self.settings.termination_interval;
        self.broker
            .store()
            .write(sql!("DELETE FROM rgma_consumers WHERE alive_at <= ?", idle))
            .await?;
        self.forget_deleted().await
    }

    /// A batch that has left the history stays for as long as one of its rows is the latest of its
    /// key.
    async fn trim(&self, table: i64, entries: &[&RegistryEntry]) -> Result {
        let (now, mut spent) = (self.broker.now(), Vec::new());
        for entry in entries.iter().filter(|entry| entry.head > 0) {
            let select = "SELECT last_row FROM rgma_batches WHERE entry = ?";
            let expired = sql!(
                format!("{select} AND keep_to <= ?"),
                entry.id,
                now - LEAST_LIFE
            );
            let overwritten = sql!(
                format!("UNION {select} AND last_row <= ?"),
                entry.id,
                entry.overwritten - OVERRUN
            );
            let mut rows = self
                .broker
                .store()
                .all(expired.then(overwritten), |row| row.number(0))
                .await?;
            rows.retain(|&row| row <= entry.head);
            spent.extend(rows.iter().copied().max().map(|last| (*entry, last, rows)));
        }
        let (false, Ok(table)) = (spent.is_empty(), self.table_by_id(table).await) else {
            return Ok(());
        };
        self.refresh_cache(&table, entries).await?;
        let held = self
            .expire_cache(
                table,
                spent.iter().map(|own| (own.0.id, own.1)).collect(),
                now,
            )
            .await?;
        for (entry, _, mut rows) in spent {
            rows.retain(|&row| !held.contains(&(entry.id, row)));
            for some in rows.chunks(4096) {
                let mut batch = Batch::default();
                batch.for_all(
                    sql!(
                        "DELETE FROM rgma_batches WHERE entry = ? AND last_row IN",
                        entry.id
                    ),
                    some,
                );
                self.broker.store().write(batch).await?;
            }
        }
        Ok(())
    }

    async fn delete_lapsed_producers(&self, entries: &[RegistryEntry]) -> Result {
        let (now, directory) = (self.broker.now(), self.broker.directory().await?);
        let mut kept_to = BTreeMap::new();
        for entry in entries {
            let kept = kept_to.entry(entry.producer.id).or_insert(entry.keep_to());
            *kept = entry.keep_to().max(*kept);
        }
        let empty = "WHERE NOT EXISTS (SELECT 1 FROM rgma_entries e JOIN rgma_batches b ON b.entry = e.id \
            WHERE e.producer = rgma_producers.id)";
        for producer in self.producers_where(sql!(empty)).await? {
            let is_orphan = producer
                .owner
                .and_then(|owner| directory.user(owner))
                .is_none();
            // One that never declared a table lapses even if it was to live for ever.
            let usual = Some(producer.alive_at + self.settings.termination_interval);
            let keep_to = kept_to.get(&producer.id).copied().unwrap_or(usual);
            if keep_to.is_some_and(|end| end <= now) && producer.alive_at < now - LEAST_LIFE
                || is_orphan
            {
                self.delete_if_unchanged(&producer).await?;
            }
        }
        Ok(())
    }
}
