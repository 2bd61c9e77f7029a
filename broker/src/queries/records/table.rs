//! Records as rows of named values, which are smaller than documents and quicker to go through.

use std::collections::HashMap;
use std::ops::Range;

use xsieve_engine::catalog::View;
use xsieve_engine::rules::{Key, StoredDocument, StoredRecord};
use xsieve_engine::{Result, Time};
use xsieve_formats::inspect::{self, FieldValue};

use super::RecordField;

const LONGEST_VALUE: usize = 4096;
/// A field's name and path repeat those of its ancestors, so they can far outgrow the data.
const MOST_NAME_BYTES: usize = 16 << 20;
/// An allocation costs about this much beside its content.
const ALLOCATION_BYTES: usize = 32;

/// The records of one publication, or a portion of a scope's in update mode.
#[derive(Default)]
pub(super) struct Table {
    pub fields: Vec<RecordField>,
    /// Some had no room.
    pub lacks_fields: bool,
    pub rows: Vec<Row>,
    /// The cells of all rows, one row after another.
    cells: Vec<Cell>,
    /// The values of all cells, each followed by a line break so that no search spans two.
    text: String,
}

pub(super) struct Row {
    pub key: Key,
    /// So many rows before it have the same key.
    pub repeat: u32,
    /// Only in update mode has a record a time of its own.
    pub at: Option<Time>,
    cells: Range<usize>,
}

struct Cell {
    field: u32,
    length: u32,
    start: usize,
}

impl Cell {
    fn end(&self) -> usize {
        self.start + self.length as usize
    }
}

impl Table {
    pub fn of_publication(view: &View, xml: &[u8], at: Time) -> Result<Self> {
        let mut builder = TableBuilder::default();
        for stored in StoredDocument::of_publication(view, xml, at)? {
            if view.split.is_none() {
                let values = inspect::values(&stored.doc, stored.doc.root_element());
                builder.add_row(None, None, values);
            }
            builder.add_records(&stored, None);
        }
        Ok(builder.finish())
    }

    pub fn of_records(view: &View, records: &[StoredRecord]) -> Result<Self> {
        let mut builder = TableBuilder::default();
        for record in records {
            let stored = StoredDocument::of_record(view, record)?;
            builder.add_records(&stored, Some(record.at));
        }
        Ok(builder.finish())
    }

    /// Gives each value with its field's place in [`Self::fields`].
    pub fn values(&self, row: &Row) -> impl Iterator<Item = (usize, &str)> {
        let cells = self.cells[row.cells.clone()].iter();
        cells.map(|cell| (cell.field as usize, &self.text[cell.start..cell.end()]))
    }

    /// All of a row's values, one a line.
    pub fn text_of(&self, row: &Row) -> &str {
        let cells = &self.cells[row.cells.clone()];
        match (cells.first(), cells.last()) {
            (Some(first), Some(last)) => &self.text[first.start..last.end()],
            _ => "",
        }
    }

    /// Estimates the memory that it holds.
    pub fn bytes(&self) -> usize {
        let mut bytes = size_of::<Self>() + self.text.len() + size_of_val(&*self.cells);
        for row in &self.rows {
            let key = row.key.as_deref().unwrap_or_default();
            bytes += size_of::<Row>() + key.len() + ALLOCATION_BYTES;
        }
        for field in &self.fields {
            let names = field.name.len() + field.path.len();
            bytes += size_of::<RecordField>() + names + ALLOCATION_BYTES;
        }
        bytes
    }
}

#[derive(Default)]
struct TableBuilder {
    table: Table,
    /// A path has a field for each unit that records give it.
    fields_by_path: HashMap<String, Vec<u32>>,
    name_bytes: usize,
    rows_by_key: HashMap<Key, u32>,
}

impl TableBuilder {
    fn add_records(&mut self, stored: &StoredDocument, at: Option<Time>) {
        for (&record, key) in stored.records.iter().zip(&stored.keys) {
            self.add_row(key.clone(), at, inspect::values(&stored.doc, record));
        }
    }

    fn add_row(&mut self, key: Key, at: Option<Time>, values: Vec<FieldValue>) {
        let first_cell = self.table.cells.len();
        for value in values {
            self.add_cell(value);
        }

        let earlier_rows = self.rows_by_key.entry(key.clone()).or_default();
        self.table.rows.push(Row {
            key,
            repeat: *earlier_rows,
            at,
            cells: first_cell..self.table.cells.len(),
        });
        *earlier_rows += 1;
    }

    fn add_cell(&mut self, value: FieldValue) {
        let Some(field) = self.field_of(&value) else {
            self.table.lacks_fields = true;
            return;
        };
        let whole = value.text.trim();
        let kept = &whole[..whole.floor_char_boundary(LONGEST_VALUE)];

        let text = &mut self.table.text;
        let start = text.len();
        text.push_str(kept);
        if kept.len() < whole.len() {
            text.push('…');
        }
        self.table.cells.push(Cell {
            field,
            length: (text.len() - start) as u32,
            start,
        });
        text.push('\n');
    }

    fn field_of(&mut self, value: &FieldValue) -> Option<u32> {
        let fields = &mut self.table.fields;
        let has_the_unit =
            |field: &&u32| fields[**field as usize].unit.as_deref() == value.unit_name();
        if let Some(known) = self.fields_by_path.get(&value.path)
            && let Some(&field) = known.iter().find(has_the_unit)
        {
            return Some(field);
        }
        self.name_bytes += value.label.len() + value.path.len();
        if self.name_bytes > MOST_NAME_BYTES {
            return None;
        }

        let field = fields.len() as u32;
        fields.push(RecordField {
            name: value.label.clone(),
            path: value.path.clone(),
            unit: value.unit_name().map(Into::into),
        });
        let of_path = self.fields_by_path.entry(value.path.clone()).or_default();
        of_path.push(field);
        Some(field)
    }

    fn finish(mut self) -> Table {
        self.table.rows.shrink_to_fit();
        self.table.cells.shrink_to_fit();
        self.table.text.shrink_to_fit();
        self.table
    }
}
