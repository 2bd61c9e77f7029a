//! `rgma_batches`: each entry's log of rows. A batch is known by its entry and its last row.

use std::collections::HashMap;

use xsieve_broker::{Result, Time};
use xsieve_store::codec::{pack, to_json};
use xsieve_store::{Batch, Row, sql};

use super::entries::sign_of_life;
use super::handle::RgmaStore;
use crate::model::{
    ArchiverProgress, BatchHeader, EntryId, OVERRUN, ProducerId, RegistryEntry, StoredBatch,
    StoredTable, TableId,
};
use crate::schema::RgmaRow;

const ROWS_IN_A_BATCH: usize = 1000;
const DELETIONS_AT_ONCE: usize = 4096;

/// One producer's rows, packed for one commit. Packing needs no store, so any thread can do it.
pub(crate) struct RowsToStore(Batch);

impl RowsToStore {
    pub fn new(producer: ProducerId, now: Time) -> Self {
        Self(sign_of_life(producer, now).into())
    }

    pub fn add(
        &mut self,
        table: &StoredTable,
        entry: &RegistryEntry,
        mut rows: Vec<RgmaRow>,
        now: Time,
    ) {
        for row in &mut rows {
            table.add_dropped_cells(row);
        }
        append_rows(&mut self.0, entry, &rows, now);
    }

    /// Only the rows that are added after this can be the entry's latest.
    pub fn replace_earlier_rows(&mut self, entry: &RegistryEntry) {
        let update = "UPDATE rgma_entries SET replaced = head WHERE id = ?";
        self.0.guard(sql!(update, entry.id));
    }

    pub fn commit_with(&mut self, other: Batch) {
        self.0.append(other);
    }
}

fn append_rows(batch: &mut Batch, entry: &RegistryEntry, rows: &[RgmaRow], now: Time) {
    for chunk in rows.chunks(ROWS_IN_A_BATCH) {
        // This locks the entry until the commit, so its batches become visible in order.
        batch.guard(sql!(
            "UPDATE rgma_entries SET head = head + ? WHERE id = ?",
            chunk.len(),
            entry.id
        ));
        batch.push(sql!(
            "INSERT INTO rgma_batches (entry, last_row, size, stored_at, keep_to, body) \
             SELECT id, head, ?, ?, ?, ? FROM rgma_entries WHERE id = ?",
            chunk.len(),
            now,
            now + entry.declaration.keep_history,
            pack(&chunk),
            entry.id
        ));
    }

    if let Some(buffer) = entry.producer.buffer.map(i64::from) {
        batch.push(sql!(
            "UPDATE rgma_entries SET overwritten = head - ? \
             WHERE id = ? AND head - ? > overwritten",
            buffer,
            entry.id,
            buffer
        ));
    }
}

fn read_batch(row: &Row) -> Result<StoredBatch> {
    Ok(StoredBatch {
        entry: row.read("entry")?,
        last_row: row.read("last_row")?,
        size: row.read("size")?,
        keep_to: row.read("keep_to")?,
        packed_rows: row.read("body")?,
    })
}

fn read_header(row: &Row) -> Result<BatchHeader> {
    Ok(BatchHeader {
        entry: row.read("entry")?,
        last_row: row.read("last_row")?,
        size: row.read("size")?,
        bytes: row.read("bytes")?,
        stored_at: row.read("stored_at")?,
    })
}

impl RgmaStore {
    /// Stores nothing, and returns false, if one of the entries has been deleted meanwhile.
    pub async fn insert_rows(&self, rows: RowsToStore) -> Result<bool> {
        self.store.try_write(rows.0).await
    }

    /// Commits an archiver's rows, which are in their stored form, together with how far it has
    /// read. Stores nothing, and returns false, if another node has moved the archiver on meanwhile.
    pub async fn insert_archived_rows(
        &self,
        entry: &RegistryEntry,
        progress: &ArchiverProgress,
        rows: &[RgmaRow],
        now: Time,
    ) -> Result<bool> {
        let mut batch = Batch::guarded(sql!(
            "UPDATE rgma_entries SET progress = ? WHERE id = ? AND progress = ?",
            to_json(progress),
            entry.id,
            &entry.stored_progress
        ));
        append_rows(&mut batch, entry, rows, now);
        self.store.try_write(batch).await
    }

    /// Gives the first `most` batches that end after one row, and not after another.
    pub async fn batches(
        &self,
        entry: EntryId,
        after: i64,
        up_to: i64,
        most: i64,
    ) -> Result<Vec<StoredBatch>> {
        let select = sql!(
            "SELECT entry, last_row, size, keep_to, body FROM rgma_batches \
             WHERE entry = ? AND last_row > ? AND last_row <= ? ORDER BY last_row LIMIT ?",
            entry,
            after,
            up_to,
            most
        );
        self.store.all(select, read_batch).await
    }

    /// Finds what [`Self::batches`] finds, but does not fetch the rows.
    pub async fn batch_headers(
        &self,
        entry: EntryId,
        after: i64,
        up_to: i64,
        most: i64,
    ) -> Result<Vec<BatchHeader>> {
        let select = sql!(
            "SELECT entry, last_row, size, stored_at, CAST(length(body) AS BIGINT) AS bytes \
             FROM rgma_batches \
             WHERE entry = ? AND last_row > ? AND last_row <= ? ORDER BY last_row LIMIT ?",
            entry,
            after,
            up_to,
            most
        );
        self.store.all(select, read_header).await
    }

    /// Gives the number of the row before the first that was stored `since` and has not expired.
    pub async fn row_before(&self, entry: EntryId, since: Time, now: Time) -> Result<Option<i64>> {
        let select = sql!(
            "SELECT min(last_row - size) AS row_before FROM rgma_batches \
             WHERE entry = ? AND stored_at >= ? AND keep_to > ?",
            entry,
            since,
            now
        );
        match self.store.row(select).await? {
            Some(row) => row.read("row_before"),
            None => Ok(None),
        }
    }

    /// Gives the number of the oldest stored row of each of a table's entries. For an entry with
    /// no rows, that is the number that its next row will have.
    pub async fn oldest_rows(&self, table: TableId) -> Result<HashMap<EntryId, i64>> {
        let select = sql!(
            "SELECT id, coalesce(\
                (SELECT last_row - size + 1 FROM rgma_batches \
                 WHERE entry = e.id ORDER BY last_row LIMIT 1), \
                head + 1) AS oldest_row \
             FROM rgma_entries e WHERE relation = ?",
            table
        );
        let mut oldest = HashMap::new();
        for row in self.store.rows(select).await? {
            oldest.insert(row.read("id")?, row.read("oldest_row")?);
        }
        Ok(oldest)
    }

    /// Gives the last row of each batch that had expired by then, or is long overwritten.
    pub async fn spent_batches(&self, entry: &RegistryEntry, expired_by: Time) -> Result<Vec<i64>> {
        let select = sql!(
            "SELECT last_row FROM rgma_batches WHERE entry = ? AND keep_to <= ? \
             UNION SELECT last_row FROM rgma_batches WHERE entry = ? AND last_row <= ?",
            entry.id,
            expired_by,
            entry.id,
            entry.overwritten - OVERRUN
        );
        self.store.all(select, |row| row.read("last_row")).await
    }

    /// Many batches take several commits, so that other writers are not held up.
    pub async fn delete_batches(&self, entry: EntryId, last_rows: &[i64]) -> Result {
        for chunk in last_rows.chunks(DELETIONS_AT_ONCE) {
            let delete = sql!(
                "DELETE FROM rgma_batches WHERE entry = ? AND last_row IN",
                entry
            );
            let mut batch = Batch::default();
            batch.for_all(delete, chunk);
            self.store.write(batch).await?;
        }
        Ok(())
    }
}
