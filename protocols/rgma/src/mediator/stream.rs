//! Reading on in the producers' logs, for a continuous query.
//!
//! An entry's *position* is the number of the last row that was read. Every row that a position
//! passes is either returned or counted as missed. If the position is 2 and a circular buffer has
//! overwritten the rows up to 5, then 3 rows are missed, and reading goes on with row 6.

use std::collections::BTreeMap;

use xsieve_broker::{Result, Time};

use super::gathered::{Gathered, TableSearch};
use crate::executor::LooseRow;
use crate::model::{
    BatchHeader, EntryId, OVERRUN, QueryOptions, RegistryEntry, StoredBatch, StoredTable,
};
use crate::service::Rgma;

/// One reading takes no further batch once it has this many rows or bytes.
const MOST_ROWS: i64 = 5000;
const MOST_BYTES: i64 = 2 << 20;

/// The state of one reading.
#[derive(Default)]
struct LogReading {
    positions: BTreeMap<EntryId, i64>,
    /// These batches have rows after their entry's position.
    waiting: Vec<BatchHeader>,
    missed: u64,
}

impl Rgma {
    /// Gives the next rows, oldest first, and moves the cursor of `gathered` past them.
    pub(super) async fn read_new_rows(
        &self,
        table: &StoredTable,
        entries: &[&RegistryEntry],
        search: TableSearch<'_>,
        gathered: &mut Gathered,
    ) -> Result<Vec<LooseRow>> {
        let mut reading = LogReading::default();
        for entry in entries {
            let position = match gathered.cursor.entries.get(&entry.id) {
                Some(&position) => position.clamp(0, entry.head),
                None => {
                    self.first_position(entry, search, gathered.cursor.since)
                        .await?
                }
            };
            self.find_waiting_batches(entry, position, search.options, &mut reading)
                .await?;
        }

        reading.keep_oldest_batches();
        let mut rows = Vec::new();
        for batch in self.fetch_waiting_batches(&reading).await? {
            reading.take_rows(table, &batch, &mut rows)?;
        }

        let is_any_behind = entries
            .iter()
            .any(|entry| reading.position(entry.id) < entry.head);
        gathered.has_more = is_any_behind && !reading.waiting.is_empty();
        gathered.missed += reading.missed;
        gathered.cursor.entries.extend(reading.positions);
        Ok(rows)
    }

    /// Says where to start in an entry that the query has not met before.
    async fn first_position(
        &self,
        entry: &RegistryEntry,
        search: TableSearch<'_>,
        since: Time,
    ) -> Result<i64> {
        let is_first_answer = search.cursor.is_none();
        if is_first_answer && search.options.since.is_none() {
            return Ok(entry.head);
        }
        if !is_first_answer && entry.declaration.created_at >= since {
            return Ok(0);
        }

        let row_before = self
            .store
            .row_before(entry.id, since, self.broker.node.now())
            .await?;
        let position = row_before.unwrap_or(entry.head);
        Ok(position.max(entry.overwritten).min(entry.head))
    }

    async fn find_waiting_batches(
        &self,
        entry: &RegistryEntry,
        known_position: i64,
        options: &QueryOptions,
        reading: &mut LogReading,
    ) -> Result {
        let queued = i64::from(options.queue).min(OVERRUN);
        let mut position = known_position.max(entry.overwritten - queued);

        if position < entry.head {
            let headers = self
                .store
                .batch_headers(entry.id, position, entry.head, MOST_ROWS)
                .await?;
            if headers.is_empty() {
                // All the rows in between have expired.
                position = entry.head;
            }
            reading.add_waiting(headers, options.until);
        }

        reading.missed += (position - known_position) as u64;
        reading.positions.insert(entry.id, position);
        Ok(())
    }

    /// The batches come in the order of their headers. One that was deleted meanwhile is left out.
    async fn fetch_waiting_batches(&self, reading: &LogReading) -> Result<Vec<StoredBatch>> {
        let mut last_rows = BTreeMap::new();
        for header in &reading.waiting {
            last_rows.insert(header.entry, header.last_row);
        }

        let mut fetched = BTreeMap::new();
        for (entry, last_row) in last_rows {
            let position = reading.position(entry);
            for batch in self
                .store
                .batches(entry, position, last_row, MOST_ROWS)
                .await?
            {
                fetched.insert((entry, batch.last_row), batch);
            }
        }

        let mut batches = Vec::new();
        for header in &reading.waiting {
            batches.extend(fetched.remove(&(header.entry, header.last_row)));
        }
        Ok(batches)
    }
}

impl LogReading {
    fn position(&self, entry: EntryId) -> i64 {
        self.positions.get(&entry).copied().unwrap_or_default()
    }

    /// Adds one entry's batches, but none that was stored after `until`.
    fn add_waiting(&mut self, headers: Vec<BatchHeader>, until: Option<Time>) {
        let mut latest = Time::default();
        for mut header in headers {
            // Sorting by time must keep a producer's own order, whatever the clocks did.
            latest = latest.max(header.stored_at);
            header.stored_at = latest;
            if until.is_none_or(|until| latest <= until) {
                self.waiting.push(header);
            }
        }
    }

    fn keep_oldest_batches(&mut self) {
        self.waiting.sort_by_key(|header| header.stored_at);

        let mut rows = 0;
        let mut bytes = 0;
        let mut kept = 0;
        for header in &self.waiting {
            if rows >= MOST_ROWS || bytes >= MOST_BYTES {
                break;
            }
            let unread = header.last_row - self.position(header.entry);
            rows += header.size.min(unread);
            bytes += header.bytes;
            kept += 1;
        }
        self.waiting.truncate(kept);
    }

    fn take_rows(
        &mut self,
        table: &StoredTable,
        batch: &StoredBatch,
        rows: &mut Vec<LooseRow>,
    ) -> Result {
        let entry = batch.entry;
        let position = self.positions.entry(entry).or_default();
        for (number, cells) in batch.numbered_rows(table)? {
            if number > *position {
                self.missed += (number - *position - 1) as u64;
                *position = number;
                rows.push(LooseRow { cells, entry });
            }
        }
        Ok(())
    }
}
