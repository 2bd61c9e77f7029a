//! A table's delimiter and header, as they were set or as the text shows them.

use super::delimiter;
use super::rows::{TableRow, TableRows, sample};
use crate::output::{Fault, excerpt, fault};
use crate::{Format, ReadOptions};

pub(super) struct TableLayout {
    pub delimiter: u8,
    pub header: TableRow,
    /// Empty cells at the end of the header are no columns.
    pub width: usize,
}

impl TableLayout {
    pub fn of(
        text: &str,
        reading: &ReadOptions,
        format: Format,
        warnings: &mut Vec<String>,
    ) -> Result<Self, Fault> {
        let delimiter = match reading.delimiter.or(delimiter::declared(text)) {
            Some(sign) => delimiter::checked(sign)?,
            None if format == Format::Tsv && text.contains('\t') => b'\t',
            None => delimiter::guess(text)?,
        };

        let header = match reading.header {
            Some(line) => header_in_line(text, delimiter, line)?,
            None => guess_header(text, delimiter, warnings)?,
        };
        if header.cells.iter().any(|name| name.contains('\0')) {
            let cause = "the header holds zero bytes; save it as UTF-8, or set encoding";
            return Err(fault(header.line, cause));
        }

        Ok(Self {
            delimiter,
            width: header.reach(),
            header,
        })
    }

    pub fn names(&self) -> &[String] {
        &self.header.cells[..self.width]
    }

    /// The rows below the header, but for empty ones and repetitions of the header.
    pub fn data_rows(&self, text: &str) -> impl Iterator<Item = TableRow> {
        TableRows::new(text, self.delimiter).filter(|row| {
            row.line > self.header.line && row.filled() > 0 && row.cells != self.header.cells
        })
    }
}

fn header_in_line(text: &str, delimiter: u8, line: usize) -> Result<TableRow, Fault> {
    TableRows::new(text, delimiter)
        .find(|row| row.line == line)
        .ok_or_else(|| fault(line, "no row starts in this line, so it is no header"))
}

/// The header is the first row that is no title.
fn guess_header(text: &str, delimiter: u8, warnings: &mut Vec<String>) -> Result<TableRow, Fault> {
    let mut rows = sample(text, delimiter);
    if delimiter::declared(text).is_some() && !rows.is_empty() {
        rows.remove(0);
    }
    let width = median_reach(&rows);

    for (index, row) in rows.iter().enumerate() {
        if is_title(row, rows.get(index + 1), width) {
            continue;
        }
        let line = row.line;
        if let Some(datum) = row.first_datum() {
            let cause = format!(
                "this row holds {}, so it looks like data, and no line above it names the \
                 columns; add a header, or set header={line} if it is one",
                excerpt(datum)
            );
            return Err(fault(line, cause));
        }
        if index > 0 {
            warnings.push(format!(
                "what stands above line {line} was taken for a title; header=LINE names another \
                 header"
            ));
        }
        return Ok(row.clone());
    }

    let cause = "no line names the columns; add a header, or set header=LINE";
    Err(fault(1, cause))
}

fn median_reach(rows: &[TableRow]) -> usize {
    let mut reaches: Vec<usize> = rows.iter().map(TableRow::reach).collect();
    reaches.sort_unstable();
    reaches.get(reaches.len() / 2).copied().unwrap_or(1)
}

/// A title has fewer cells than the table, reads as a remark, or stands apart above a header.
fn is_title(row: &TableRow, next: Option<&TableRow>, width: usize) -> bool {
    let first_cell = row.first_cell();
    let is_narrow = row.reach() < width;
    let next_header = next.filter(|next| next.first_datum().is_none());

    let is_outdone =
        next_header.is_some_and(|next| next.reach() >= width && next.filled() > row.filled());
    if is_narrow && (is_outdone || row.reach() == 1) {
        return true;
    }

    let is_label = first_cell.ends_with(':') && next.is_some();
    let is_comment = first_cell.starts_with("# ") && next_header.is_some();
    if is_label || is_comment {
        return true;
    }

    let stands_apart = next_header.is_some_and(|next| next.line > row.line + 1);
    if row.first_datum().is_some() {
        return stands_apart || is_narrow;
    }
    stands_apart && width == 1 && first_cell.contains(' ')
}
