//! How a table's stored rows outlive changes of its columns.

use serde_json::Value;

use super::table::StoredTable;
use crate::schema::{RgmaRow, SYSTEM_COLUMNS};

impl StoredTable {
    /// Gives a row the form in which it is stored.
    pub fn add_dropped_cells(&self, row: &mut RgmaRow) {
        for &place in &self.dropped_places {
            row.insert(place.min(row.len()), Value::Null);
        }
    }

    /// Gives a stored row this version's columns, whichever version stored it. Columns are only
    /// ever added at the end of the table's own.
    pub fn fit_stored_row(&self, row: &mut RgmaRow) {
        let places = self.definition.columns.len() + self.dropped_places.len();
        let stored_places = row.len().saturating_sub(SYSTEM_COLUMNS.len());
        if stored_places != places {
            let system_cells = row.split_off(stored_places);
            row.resize(places, Value::Null);
            row.extend(system_cells);
        }
        for &place in self.dropped_places.iter().rev() {
            row.remove(place);
        }
    }

    pub fn drop_column(&mut self, index: usize) {
        let mut place = index;
        for &dropped in &self.dropped_places {
            if dropped <= place {
                place += 1;
            }
        }
        self.dropped_places.push(place);
        self.dropped_places.sort_unstable();
        self.definition.columns.remove(index);
    }
}
