//! Turning one poll's records into the rows that are committed.

use std::sync::Arc;

use xsieve_broker::Result;

use super::records::{Record, offer_of};
use crate::admission::{OfferedRows, RowStamp, admit, admit_what_fits};
use crate::model::{Declaration, RegistryEntry, StoredTable};
use crate::schema::RgmaRow;
use crate::store::RowsToStore;

/// One table, and the places of the records that go into it.
pub(super) struct Filling {
    pub table: Arc<StoredTable>,
    pub records: Vec<usize>,
}

impl Filling {
    pub fn records_among<'r>(&self, all: &'r [Record]) -> impl Iterator<Item = &'r Record> {
        self.records.iter().map(|&place| &all[place])
    }
}

pub(super) struct Packer {
    pub records: Arc<Vec<Record>>,
    pub stamp: RowStamp,
    pub is_snapshot: bool,
    /// These say why parts of the data were left out.
    pub faults: Vec<String>,
}

impl Packer {
    pub fn pack(
        mut self,
        mut packed: RowsToStore,
        fillings: &[Filling],
        entries: &[RegistryEntry],
    ) -> Result<(RowsToStore, Vec<String>)> {
        for entry in entries {
            // A snapshot also empties the tables for which it no longer has any record.
            if self.is_snapshot {
                packed.replace_earlier_rows(entry);
            }
            if let Some(filling) = fillings
                .iter()
                .find(|filling| filling.table.id == entry.table)
            {
                let rows = self.rows_of(filling, &entry.declaration)?;
                packed.add(&filling.table, entry, rows, self.stamp.now);
            }
        }
        Ok((packed, self.faults))
    }

    /// A record that was left out of a snapshot would seem gone, so one bad record refuses it all.
    /// In news, one must not hold up the rest for ever.
    fn rows_of(&mut self, filling: &Filling, declaration: &Declaration) -> Result<Vec<RgmaRow>> {
        let table = &filling.table.definition;
        let records = filling.records_among(&self.records);
        if self.is_snapshot {
            return admit(
                table,
                declaration,
                vec![offer_of(records, table)?],
                &self.stamp,
            );
        }

        let mut rows = Vec::new();
        for record in records {
            match record.rows_for(table) {
                Ok(fitted) => rows.extend(fitted),
                Err(cause) => self.faults.push(cause),
            }
        }
        let offer = OfferedRows::in_order_of_columns(rows);
        admit_what_fits(table, declaration, offer, &self.stamp, &mut self.faults)
    }
}
