//! Each entry's rows, as a log of batches that are numbered without a gap. So a reader can tell
//! just what it missed.

use xsieve_broker::{Result, Time};
use xsieve_store::codec::{pack, unpack};
use xsieve_store::{Batch, sql};

use super::RegistryEntry;
use crate::Rgma;
use crate::schema::TableRow;

/// How many overwritten rows of a circular buffer stay, for consumers that have a queue of their
/// own.
pub(crate) const OVERRUN: i64 = 1000;
const BATCH_ROWS: usize = 1000;

pub(crate) struct StoredBatch {
    pub last_row: i64,
    pub size: i64,
    /// When its rows leave the history.
    pub keep_to: Time,
    body: Vec<u8>,
}

impl StoredBatch {
    pub fn first_row(&self) -> i64 {
        self.last_row - self.size + 1
    }

    /// A row's number is known only as it is stored, so an original gets its origin here; a copy
    /// has brought its own.
    pub fn rows(&self, entry: i64) -> Result<Vec<TableRow>> {
        let mut rows: Vec<TableRow> = unpack(&self.body)?;
        for (row, number) in rows.iter_mut().zip(self.first_row()..) {
            if let [.., origin, sequence] = &mut row[..]
                && origin.is_null()
            {
                (*origin, *sequence) = (entry.into(), number.into());
            }
        }
        Ok(rows)
    }
}

impl RegistryEntry {
    /// The entry's row stays locked until the commit, so batches become visible in the order of
    /// their numbers.
    pub(crate) fn append(&self, rows: &[TableRow], now: Time, batch: &mut Batch) {
        for some in rows.chunks(BATCH_ROWS) {
            batch.guard(sql!(
                "UPDATE rgma_entries SET head = head + ? WHERE id = ?",
                some.len(),
                self.id
            ));
            let insert = "INSERT INTO rgma_batches (entry, last_row, size, stored_at, keep_to, body) \
                SELECT id, head, ?, ?, ?, ? FROM rgma_entries WHERE id = ?";
            batch.push(sql!(
                insert,
                some.len(),
                now,
                now + self.declaration.keep_history,
                pack(&some),
                self.id
            ));
        }
        if let Some(buffer) = self.producer.buffer.map(i64::from) {
            let overwrite = "UPDATE rgma_entries SET overwritten = head - ? WHERE id = ? AND head - ? > overwritten";
            batch.push(sql!(overwrite, buffer, self.id, buffer));
        }
    }
}

impl Rgma {
    /// The first `most` batches that end after one row and not after another.
    pub(crate) async fn batches(
        &self,
        entry: i64,
        after: i64,
        up_to: i64,
        most: i64,
    ) -> Result<Vec<StoredBatch>> {
        let select = "SELECT last_row, size, keep_to, body FROM rgma_batches \
            WHERE entry = ? AND last_row > ? AND last_row <= ? ORDER BY last_row LIMIT ?";
        self.broker
            .store()
            .all(sql!(select, entry, after, up_to, most), |row| {
                Ok(StoredBatch {
                    last_row: row.number(0)?,
                    size: row.number(1)?,
                    keep_to: row.time(2)?,
                    body: row.bytes(3)?,
                })
            })
            .await
    }
}
