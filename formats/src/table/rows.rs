//! A table's rows, each with the number of its first line and with its cells trimmed.

const ROWS_SAMPLED: usize = 200;

#[derive(Clone)]
pub(super) struct TableRow {
    pub line: usize,
    pub cells: Vec<String>,
}

impl TableRow {
    /// How many cells hold something.
    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// How many cells there are up to the last that holds something.
    pub fn reach(&self) -> usize {
        let last = self.cells.iter().rposition(|cell| !cell.is_empty());
        last.map_or(0, |last| last + 1)
    }

    pub fn first_cell(&self) -> &str {
        self.cells.first().map_or("", String::as_str)
    }

    /// The first cell that no column would be called.
    pub fn first_datum(&self) -> Option<&String> {
        self.cells.iter().find(|cell| is_datum(cell))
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
pub(super) fn sample(text: &str, delimiter: u8) -> Vec<TableRow> {
    TableRows::new(text, delimiter)
        .filter(|row| row.filled() > 0)
        .take(ROWS_SAMPLED)
        .collect()
}

pub(super) struct TableRows<'t> {
    text: &'t str,
    delimiter: u8,
    reader: csv::Reader<&'t [u8]>,
    /// The row that was read last starts at this offset and in this line.
    row_offset: usize,
    row_line: usize,
}

impl<'t> TableRows<'t> {
    pub fn new(text: &'t str, delimiter: u8) -> Self {
        let reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(delimiter)
            .from_reader(text.as_bytes());
        Self {
            text,
            delimiter,
            reader,
            row_offset: 0,
            row_line: 1,
        }
    }

    /// Gives the line of the last row, if a quote in it is never closed. The reader takes all that
    /// follows such a quote for one cell, so the test is whether a row that is added gets lost.
    pub fn unclosed_quote(mut self) -> Option<usize> {
        if !self.text.contains('"') {
            return None;
        }
        let last_row = self.by_ref().last()?;
        let extended = format!("{}\n.", self.text.get(self.row_offset..)?);
        let added_row = TableRows::new(&extended, self.delimiter).last()?;
        if added_row.cells == ["."] {
            return None;
        }
        Some(last_row.line)
    }
}

impl Iterator for TableRows<'_> {
    type Item = TableRow;

    fn next(&mut self) -> Option<TableRow> {
        let previous_end = self.reader.position().byte() as usize;
        let mut record = csv::StringRecord::new();
        // The reader has no cause to fail on text that is in memory.
        let has_row = self.reader.read_record(&mut record).ok()?;
        if !has_row {
            return None;
        }

        let bytes = self.text.as_bytes();
        let is_line_end = |byte: &&u8| **byte == b'\n';
        let blank_lines = bytes[previous_end..].iter().take_while(is_line_end).count();
        let offset = previous_end + blank_lines;
        let passed = &bytes[self.row_offset..offset];
        self.row_line += passed.iter().filter(is_line_end).count();
        self.row_offset = offset;

        Some(TableRow {
            line: self.row_line,
            cells: record.iter().map(unpadded).collect(),
        })
    }
}

fn unpadded(cell: &str) -> String {
    // After `, ` the reader no longer sees a quote as one.
    if cell.starts_with(' ')
        && let Some(opened) = cell.trim().strip_prefix('"')
        && let Some(inner) = opened.strip_suffix('"')
    {
        return inner.replace("\"\"", "\"");
    }
    let is_padding = |c: char| c.is_whitespace() || c == '\u{200B}';
    cell.trim_matches(is_padding).into()
}
