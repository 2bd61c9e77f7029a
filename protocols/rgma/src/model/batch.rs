//! An entry's rows are a log of batches. The rows are numbered without a gap, so a reader can tell
//! exactly how many it missed.

use xsieve_broker::{Result, Time};
use xsieve_store::codec::unpack;

use super::ids::EntryId;
use super::table::StoredTable;
use crate::schema::RgmaRow;

/// This many overwritten rows of a circular buffer stay in the store, for consumers that have a
/// queue of their own.
pub(crate) const OVERRUN: i64 = 1000;

/// What is known of a batch before its rows are fetched.
pub(crate) struct BatchHeader {
    pub entry: EntryId,
    pub last_row: i64,
    pub size: i64,
    pub bytes: i64,
    pub stored_at: Time,
}

pub(crate) struct StoredBatch {
    pub entry: EntryId,
    pub last_row: i64,
    pub size: i64,
    /// Its rows leave the history at this time.
    pub keep_to: Time,
    pub packed_rows: Vec<u8>,
}

impl StoredBatch {
    /// Gives each row with its number in the log.
    pub fn numbered_rows(&self, table: &StoredTable) -> Result<Vec<(i64, RgmaRow)>> {
        let rows: Vec<RgmaRow> = unpack(&self.packed_rows)?;
        let first_row = self.last_row - self.size + 1;
        let mut numbered: Vec<_> = (first_row..).zip(rows).collect();

        // The store numbers a row only as it commits, so an original gets its origin here. An
        // archived copy has brought its own.
        for (number, row) in &mut numbered {
            table.fit_stored_row(row);
            if let [.., origin, sequence] = &mut row[..]
                && origin.is_null()
            {
                *origin = self.entry.into();
                *sequence = (*number).into();
            }
        }
        Ok(numbered)
    }
}
