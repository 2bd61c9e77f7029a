//! Guessing the `key` of a table's rows. People put what names a row into its first columns.

use std::collections::HashSet;

use xsieve_filter::{Document, Node};

use super::keys::rank_of;
use super::values::values;

const ROWS_TRIED: usize = 500;
const COLUMNS_TRIED: usize = 16;

struct Column {
    path: String,
    rank: usize,
    cells: Vec<String>,
}

impl Column {
    fn tells_rows_apart_with(&self, other: &Self) -> bool {
        let pairs: HashSet<_> = self.cells.iter().zip(&other.cells).collect();
        pairs.len() == self.cells.len()
    }

    fn is_unique(&self) -> bool {
        self.tells_rows_apart_with(self)
    }

    fn holds_words(&self) -> bool {
        self.cells
            .iter()
            .any(|cell| cell.starts_with(|c: char| !c.is_ascii_digit()))
    }

    /// A fraction or a time is a measurement, where a whole number may be an id.
    fn may_name_rows(&self) -> bool {
        self.holds_words() || !self.cells.iter().any(|cell| cell.contains(['.', ':']))
    }
}

/// Where nothing tells the rows apart, it is the first column that might.
pub(super) fn table_key(doc: &Document) -> Option<String> {
    let rows: Vec<Node> = doc
        .elements_in(doc.root_element())
        .take(ROWS_TRIED)
        .collect();
    let columns = columns_of(doc, &rows);

    let named = columns
        .iter()
        .filter(|column| column.rank > 0 && column.is_unique());
    if let Some(column) = named.rev().max_by_key(|column| column.rank) {
        return Some(column.path.clone());
    }

    let first = columns.iter().find(|column| column.may_name_rows());
    let first = first.or(columns.first())?;
    if first.is_unique() {
        return Some(first.path.clone());
    }
    let mut of_words = columns.iter().filter(|column| column.holds_words());
    match of_words.find(|other| first.tells_rows_apart_with(other)) {
        Some(other) => Some(format!("concat({}, '/', {})", first.path, other.path)),
        None => Some(first.path.clone()),
    }
}

fn columns_of(doc: &Document, rows: &[Node]) -> Vec<Column> {
    let mut columns: Vec<Column> = Vec::new();
    for &row in rows {
        for (index, value) in values(doc, row).into_iter().enumerate().take(COLUMNS_TRIED) {
            if index == columns.len() {
                columns.push(Column {
                    path: value.path,
                    rank: rank_of(&value.label),
                    cells: Vec::new(),
                });
            }
            columns[index].cells.push(value.text);
        }
    }
    columns
}
