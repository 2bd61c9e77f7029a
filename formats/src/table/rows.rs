//! A table's rows, each with the number of its first line and with its cells trimmed.

use std::borrow::Cow;

use csv_core::ReadFieldResult;

pub(super) const ROWS_SAMPLED: usize = 200;
pub(super) const CELLS_SAMPLED: usize = 250_000;
const FIRST_CELL_BYTES: usize = 256;

/// How a text divides into cells.
#[derive(Clone, Copy)]
pub(super) struct Syntax {
    pub delimiter: u8,
    pub has_quotes: bool,
}

pub(super) struct TableRow<'t> {
    pub line: usize,
    /// This is the row as it was written.
    pub text: &'t str,
    pub cells: Vec<Cow<'t, str>>,
    /// It has too many cells, and only the first were read.
    pub is_too_wide: bool,
}

impl TableRow<'_> {
    /// How many cells hold something.
    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    pub fn is_blank(&self) -> bool {
        !self.is_too_wide && self.cells.iter().all(|cell| cell.is_empty())
    }

    /// How many cells there are up to the last that holds something.
    pub fn reach(&self) -> usize {
        let last = self.cells.iter().rposition(|cell| !cell.is_empty());
        last.map_or(0, |last| last + 1)
    }

    pub fn first_cell(&self) -> &str {
        self.cells.first().map_or("", Cow::as_ref)
    }

    /// The first cell that no column would be called.
    pub fn first_datum(&self) -> Option<&str> {
        self.cells
            .iter()
            .map(Cow::as_ref)
            .find(|cell| is_datum(cell))
    }
}

/// Whether a cell is a number, a date or a time.
pub(super) fn is_datum(cell: &str) -> bool {
    let suits_a_datum = |c: char| c.is_ascii_digit() || "+-.,:/ TZ".contains(c);
    cell.contains(|c: char| c.is_ascii_digit())
        && cell.chars().all(suits_a_datum)
        && !cell.starts_with(['T', 'Z'])
}

/// The first rows that hold something.
pub(super) fn sample(text: &str, syntax: Syntax) -> Vec<TableRow<'_>> {
    let mut rows = Vec::new();
    let mut cells = 0;
    for row in TableRows::new(text, syntax, CELLS_SAMPLED).filter(|row| !row.is_blank()) {
        cells += row.cells.len();
        rows.push(row);
        if rows.len() == ROWS_SAMPLED || cells > CELLS_SAMPLED {
            break;
        }
    }
    rows
}

/// A row of more than `most_columns` cells is the last, so that no row takes much memory.
pub(super) struct TableRows<'t> {
    text: &'t str,
    syntax: Syntax,
    most_columns: usize,
    reader: csv_core::Reader,
    /// The reader has come this far.
    offset: usize,
    /// The reader writes each cell here, without its quotes.
    cell: Vec<u8>,
    /// The row that was read last starts at this offset and in this line.
    row_offset: usize,
    row_line: usize,
    /// That row had this many cells.
    width: usize,
    has_ended: bool,
}

struct TableCell<'t> {
    text: Cow<'t, str>,
    ends_row: bool,
}

impl<'t> TableRows<'t> {
    pub fn new(text: &'t str, syntax: Syntax, most_columns: usize) -> Self {
        let reader = csv_core::ReaderBuilder::new()
            .delimiter(syntax.delimiter)
            .quoting(syntax.has_quotes)
            .build();
        Self {
            text,
            syntax,
            most_columns,
            reader,
            offset: 0,
            cell: vec![0; FIRST_CELL_BYTES],
            row_offset: 0,
            row_line: 1,
            width: 0,
            has_ended: false,
        }
    }

    fn next_cell(&mut self) -> Option<TableCell<'t>> {
        let start = self.offset;
        let mut length = 0;
        loop {
            let input = &self.text.as_bytes()[self.offset..];
            let (result, read, written) = self.reader.read_field(input, &mut self.cell[length..]);
            self.offset += read;
            length += written;

            match result {
                // The empty input of the next round tells the reader that the text has ended.
                ReadFieldResult::InputEmpty => {}
                ReadFieldResult::OutputFull => self.cell.resize(2 * self.cell.len(), 0),
                ReadFieldResult::Field { record_end } => {
                    return Some(TableCell {
                        text: self.cell_text(start, length),
                        ends_row: record_end,
                    });
                }
                ReadFieldResult::End => return None,
            }
        }
    }

    /// The cell that was just read from `start` on. Most stand in the text as they are.
    fn cell_text(&self, start: usize, length: usize) -> Cow<'t, str> {
        let cell = &self.cell[..length];
        let rest = self.text.get(start..).unwrap_or_default();
        let inside = rest.trim_start_matches(['\r', '\n', '"']);
        match inside.get(..length) {
            Some(text) if text.as_bytes() == cell => self.unpadded(text),
            _ => self.unpadded(&crate::text::lossy(cell)).into_owned().into(),
        }
    }

    fn unpadded<'c>(&self, cell: &'c str) -> Cow<'c, str> {
        // After `, ` the reader no longer sees a quote as one.
        if self.syntax.has_quotes
            && cell.starts_with(' ')
            && let Some(opened) = cell.trim().strip_prefix('"')
            && let Some(inner) = opened.strip_suffix('"')
        {
            return inner.replace("\"\"", "\"").into();
        }
        let is_padding = |c: char| c.is_whitespace() || c == '\u{200B}';
        cell.trim_matches(is_padding).into()
    }

    /// Once all is read, gives the line of the last row if a quote in it is never closed. The reader
    /// takes all that follows such a quote for one cell, so the test is whether an added row gets lost.
    pub fn unclosed_quote(&self) -> Option<usize> {
        let last_row = self.text.get(self.row_offset..)?;
        if !last_row.contains('"') {
            return None;
        }
        let extended = format!("{last_row}\n.");
        let added_row = TableRows::new(&extended, self.syntax, self.most_columns).last()?;
        if added_row.cells == ["."] {
            return None;
        }
        Some(self.row_line)
    }
}

impl<'t> Iterator for TableRows<'t> {
    type Item = TableRow<'t>;

    fn next(&mut self) -> Option<TableRow<'t>> {
        if self.has_ended {
            return None;
        }
        let previous_end = self.offset;
        let mut cells = Vec::with_capacity(self.width);
        while cells.len() <= self.most_columns {
            let cell = self.next_cell()?;
            cells.push(cell.text);
            if cell.ends_row {
                break;
            }
        }
        let is_too_wide = cells.len() > self.most_columns;
        self.has_ended = is_too_wide;
        self.width = cells.len();

        let bytes = self.text.as_bytes();
        let is_line_end = |byte: &&u8| **byte == b'\n';
        let blank_lines = bytes[previous_end..].iter().take_while(is_line_end).count();
        let offset = previous_end + blank_lines;
        let passed = &bytes[self.row_offset..offset];
        self.row_line += passed.iter().filter(is_line_end).count();
        self.row_offset = offset;

        Some(TableRow {
            line: self.row_line,
            text: self.text.get(offset..self.offset).unwrap_or_default(),
            cells,
            is_too_wide,
        })
    }
}
