//! Telling a header from a first row of data, which must not be lost as one.

use super::rows::TableRow;
use crate::output::{Fault, excerpt, fault};

pub(super) fn title_warning(header_line: usize) -> String {
    format!(
        "what stands above line {header_line} was taken for a title; header=LINE names another \
         header"
    )
}

/// Fails if the row that would be taken for the header looks like the rows below it.
pub(super) fn check_is_header(header: &TableRow, below: &[TableRow]) -> Result<(), Fault> {
    let Some(datum) = header.first_datum().or_else(|| likeness(header, below)) else {
        return Ok(());
    };
    let line = header.line;
    let cause = format!(
        "this row holds {}, so it looks like data, and no line above it names the columns; name \
         them with columns=A,B,…, or set header={line} if it is a header",
        excerpt(datum)
    );
    Err(fault(line, cause))
}

/// Gives a cell that is like those below it, unless as many columns show a name over numbers.
fn likeness<'h>(header: &'h TableRow, below: &[TableRow]) -> Option<&'h str> {
    let rows: Vec<&TableRow> = below
        .iter()
        .filter(|row| row.cells != header.cells)
        .collect();
    let mut alike = Vec::new();
    let mut names_over_numbers = 0;
    for (column, name) in header.cells.iter().enumerate() {
        let cells = rows.iter().filter_map(|row| row.cells.get(column));
        let cells: Vec<_> = cells.filter(|cell| !cell.is_empty()).collect();
        if cells.is_empty() {
            continue;
        }

        if name.starts_with("0x") || cells.iter().any(|cell| has_same_shape(name, cell)) {
            alike.push(name.as_ref());
        } else if !starts_with_digit(name) && cells.iter().all(|cell| starts_with_digit(cell)) {
            names_over_numbers += 1;
        }
    }
    if alike.len() <= names_over_numbers {
        return None;
    }
    alike.first().copied()
}

/// `wn01` has the shape of `wn117`.
pub(super) fn has_same_shape(one: &str, other: &str) -> bool {
    let is_no_digit = |c: &char| !c.is_ascii_digit();
    let has_digit = |text: &str| text.contains(|c: char| c.is_ascii_digit());
    let others = other.chars().filter(is_no_digit);
    has_digit(one) == has_digit(other) && one.chars().filter(is_no_digit).eq(others)
}

fn starts_with_digit(cell: &str) -> bool {
    cell.starts_with(|c: char| c.is_ascii_digit())
}
