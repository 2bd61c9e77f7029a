//! A table's delimiter and header, as they were set or as the text shows them.

use std::borrow::Cow;

use super::delimiter;
use super::header::{check_is_header, title_warning};
use super::rows::{Syntax, TableRow, TableRows, sample};
use crate::output::{Fault, Output, fault};
use crate::{Columns, Format, Quote, ReadOptions};

pub(super) struct TableLayout<'t> {
    pub syntax: Syntax,
    /// Its line is 0 if the text has no header.
    pub header: TableRow<'t>,
    /// Empty cells at the end of the header are no columns.
    pub width: usize,
    most_columns: usize,
}

impl<'t> TableLayout<'t> {
    pub fn of(
        text: &'t str,
        reading: &'t ReadOptions,
        format: Format,
        output: &mut Output,
    ) -> Result<Self, Fault> {
        let has_quotes = reading.quote != Some(Quote::None);
        let delimiter = match reading.delimiter.or(delimiter::declared(text)) {
            Some(sign) => delimiter::checked(sign)?,
            None if format == Format::Tsv && text.contains('\t') => b'\t',
            None => delimiter::guess(text, has_quotes)?,
        };
        let syntax = Syntax {
            delimiter,
            has_quotes,
        };

        let most_columns = output.limits.columns;
        let rows = || TableRows::new(text, syntax, most_columns);
        let header = match (&reading.columns, reading.header) {
            (Some(columns), line) => named_header(columns, line),
            (None, Some(line)) => header_in_line(rows(), line)?,
            (None, None) => {
                let line = guess_header_line(text, syntax, &mut output.warnings)?;
                header_in_line(rows(), line)?
            }
        };
        output.check_columns(header.cells.len(), header.line)?;
        if header.cells.iter().any(|name| name.contains('\0')) {
            let cause = "the header holds zero bytes; save it as UTF-8, or set encoding";
            return Err(fault(header.line, cause));
        }

        Ok(Self {
            syntax,
            width: header.reach(),
            header,
            most_columns,
        })
    }

    pub fn names(&self) -> &[Cow<'t, str>] {
        &self.header.cells[..self.width]
    }

    pub fn all_rows(&self, text: &'t str) -> TableRows<'t> {
        TableRows::new(text, self.syntax, self.most_columns)
    }

    /// Whether the row is below the header, and is neither empty nor the header again.
    pub fn is_data(&self, row: &TableRow) -> bool {
        row.line > self.header.line && !row.is_blank() && !self.repeats_header(row)
    }

    fn repeats_header(&self, row: &TableRow) -> bool {
        row.cells.starts_with(self.names()) && row.reach() == self.width
    }
}

/// The header that `columns` gives. With `header` too, it replaces the one in that line.
pub(super) fn named_header(columns: &Columns, line: Option<usize>) -> TableRow<'_> {
    TableRow {
        line: line.unwrap_or(0),
        text: "",
        cells: columns.names().iter().map(Cow::from).collect(),
        is_too_wide: false,
    }
}

/// Gives instead a row above it that is too wide, as no row is read after such a one.
fn header_in_line(mut rows: TableRows<'_>, line: usize) -> Result<TableRow<'_>, Fault> {
    rows.find(|row| row.line == line || row.is_too_wide)
        .ok_or_else(|| fault(line, "no row starts in this line, so it is no header"))
}

/// The header is the first row that is no title.
fn guess_header_line(
    text: &str,
    syntax: Syntax,
    warnings: &mut Vec<String>,
) -> Result<usize, Fault> {
    let mut rows = sample(text, syntax);
    if delimiter::declared(text).is_some() && !rows.is_empty() {
        rows.remove(0);
    }
    let width = median_reach(&rows);

    for (index, row) in rows.iter().enumerate() {
        if row.is_too_wide {
            return Ok(row.line);
        }
        if is_title(row, rows.get(index + 1), width) {
            continue;
        }
        let line = row.line;
        check_is_header(row, &rows[index + 1..])?;
        if index > 0 {
            warnings.push(title_warning(line));
        }
        return Ok(line);
    }

    let cause = "no line names the columns; name them with columns=A,B,…, or set header=LINE";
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
