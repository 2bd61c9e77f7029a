//! A table's rows, and working out its delimiter and its header.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::super::{Fault, Reading, excerpt, fault};

const DELIMITERS: [u8; 4] = [b'\t', b';', b',', b'|'];
const ROWS_TRIED: usize = 200;

/// Each row with the number of its first line, and its cells trimmed.
pub(super) struct Rows<'t> {
    text: &'t str,
    delimiter: u8,
    reader: csv::Reader<&'t [u8]>,
    /// Where the last row started, as an offset and a line.
    start: (usize, usize),
}

impl<'t> Rows<'t> {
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
            start: (0, 1),
        }
    }

    /// The reader takes all that follows such a quote for one cell. So a row that is added there is
    /// no row.
    pub fn unclosed_quote(mut self) -> Option<usize> {
        let (line, _) = self.text.contains('"').then(|| self.by_ref().last())??;
        let rest = format!("{}\n.", self.text.get(self.start.0..)?);
        Rows::new(&rest, self.delimiter)
            .last()
            .is_some_and(|row| row.1 != ["."])
            .then_some(line)
    }
}

impl Iterator for Rows<'_> {
    type Item = (usize, Vec<String>);

    fn next(&mut self) -> Option<Self::Item> {
        let (mut record, bytes) = (csv::StringRecord::new(), self.text.as_bytes());
        let after = self.reader.position().byte() as usize;
        // It reads any text from memory without an error.
        self.reader
            .read_record(&mut record)
            .ok()
            .filter(|is_row| *is_row)?;
        let start = after
            + bytes[after..]
                .iter()
                .take_while(|&&byte| byte == b'\n')
                .count();
        self.start = (
            start,
            self.start.1
                + bytes[self.start.0..start]
                    .iter()
                    .filter(|&&byte| byte == b'\n')
                    .count(),
        );
        Some((self.start.1, record.iter().map(unpadded).collect()))
    }
}

/// After `, ` the reader no longer sees a quote as one.
fn unpadded(cell: &str) -> String {
    let inner = cell
        .strip_prefix(' ')
        .and_then(|rest| rest.trim().strip_prefix('"')?.strip_suffix('"'));
    inner.map_or_else(
        || {
            cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{200B}')
                .into()
        },
        |inner| inner.replace("\"\"", "\""),
    )
}

pub(super) fn filled(cells: &[String]) -> usize {
    cells.iter().filter(|cell| !cell.is_empty()).count()
}

fn sample(text: &str, delimiter: u8) -> Vec<(usize, Vec<String>)> {
    Rows::new(text, delimiter)
        .filter(|row| filled(&row.1) > 0)
        .take(ROWS_TRIED)
        .collect()
}

/// How many rows have the commonest width above one, how many of the last rows have it, and that
/// width.
fn regularity(text: &str, delimiter: u8) -> (usize, usize, usize) {
    let (rows, mut counts) = (sample(text, delimiter), BTreeMap::new());
    rows.iter()
        .for_each(|row| *counts.entry(row.1.len()).or_insert(0) += 1);
    let run = |width| {
        rows.iter()
            .rev()
            .take_while(|row| row.1.len() == width)
            .count()
    };
    counts
        .into_iter()
        .filter(|own| own.0 > 1)
        .map(|(width, count)| (count, run(width), width))
        .max()
        .unwrap_or_default()
}

/// An error message has commas too, so most of the lines must agree.
pub fn is_table(head: &str) -> bool {
    let agree = |&delimiter: &u8| (regularity(head, delimiter).0, sample(head, delimiter).len());
    head.starts_with("sep=")
        || DELIMITERS
            .iter()
            .map(agree)
            .any(|(regular, all)| regular >= 2 && 2 * regular > all)
}

/// A number, a date or a time, which no column is called.
fn is_data(cell: &str) -> bool {
    cell.contains(|c: char| c.is_ascii_digit())
        && cell
            .chars()
            .all(|c| c.is_ascii_digit() || "+-.,:/ TZ".contains(c))
        && !cell.starts_with(['T', 'Z'])
}

pub(super) struct Layout {
    pub delimiter: u8,
    pub header_line: usize,
    pub names: Vec<String>,
}

impl Layout {
    pub fn of(
        text: &str,
        reading: &Reading,
        has_tabs: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Self, Fault> {
        // Excel's own way of saying it.
        let declared = text
            .lines()
            .next()
            .and_then(|line| line.trim_matches('"').strip_prefix("sep=")?.chars().next());
        let delimiter = match reading
            .delimiter
            .or(declared)
            .or(has_tabs.then_some('\t').filter(|_| text.contains('\t')))
        {
            Some(sign) if sign.is_ascii() && !"\"\n\r".contains(sign) => sign as u8,
            Some(sign) => return Err(fault(1, format!("{sign:?} cannot be the delimiter"))),
            None => guess_delimiter(text)?,
        };
        let rows: Vec<_> = sample(text, delimiter)
            .into_iter()
            .skip(declared.iter().count())
            .collect();
        let header = match reading.header {
            Some(line) => Rows::new(text, delimiter)
                .find(|row| row.0 == line)
                .ok_or(fault(
                    line,
                    "no row starts in this line, so it is no header",
                ))?,
            None => guess_header(&rows)?.clone(),
        };
        if reading.header.is_none() && rows.first().is_some_and(|first| first.0 < header.0) {
            warnings.push(format!(
                "what stands above line {} was taken for a title; header=LINE names another header",
                header.0
            ));
        }
        Ok(Self {
            delimiter,
            header_line: header.0,
            names: header.1,
        })
    }
}

fn guess_delimiter(text: &str) -> Result<u8, Fault> {
    let mut tried = DELIMITERS.map(|delimiter| (regularity(text, delimiter), delimiter));
    tried.sort_by_key(|own| Reverse(own.0));
    let first_line = text
        .lines()
        .find(|line| !line.trim().is_empty())
        .unwrap_or_default();
    match tried {
        // One column, whose cells may hold anything.
        [((0, ..), _), ..] => Ok(0x1F),
        [(_, b','), ..]
            if !first_line.contains(',')
                && text
                    .trim()
                    .lines()
                    .skip(1)
                    .all(|line| is_data(line) || line.is_empty())
                && !first_line.contains(';') =>
        {
            Ok(0x1F)
        }
        [(best, first), (next, second), ..] if best == next => Err(fault(
            1,
            format!(
                "both {:?} and {:?} divide every row alike; set delimiter",
                char::from(first),
                char::from(second)
            ),
        )),
        [(_, best), ..] => Ok(best),
    }
}

/// The first row that names about every column. What has fewer cells, or stands apart above it, is
/// a title.
fn guess_header(rows: &[(usize, Vec<String>)]) -> Result<&(usize, Vec<String>), Fault> {
    let reach = |cells: &[String]| {
        cells
            .iter()
            .rposition(|cell| !cell.is_empty())
            .map_or(0, |last| last + 1)
    };
    let mut reaches: Vec<usize> = rows.iter().map(|row| reach(&row.1)).collect();
    reaches.sort_unstable();
    let width = reaches.get(reaches.len() / 2).copied().unwrap_or(1);
    for (at, row) in rows.iter().enumerate() {
        let (line, cells) = row;
        let next = rows.get(at + 1);
        let is_plain = |row: &(usize, Vec<String>)| !row.1.iter().any(|cell| is_data(cell));
        let is_outdone = next.is_some_and(|next| {
            is_plain(next) && reach(&next.1) >= width && filled(&next.1) > filled(cells)
        });
        let stands_apart = next.is_some_and(|next| next.0 > line + 1 && is_plain(next));
        let is_remark =
            cells[0].ends_with(':') || cells[0].starts_with("# ") && next.is_some_and(is_plain);
        match cells.iter().find(|cell| is_data(cell)) {
            _ if reach(cells) < width && (is_outdone || reach(cells) == 1)
                || is_remark && next.is_some() => {}
            Some(_) if stands_apart || reach(cells) < width => {}
            None if stands_apart && width == 1 && cells[0].contains(' ') => {}
            Some(value) => {
                let cause = "so it looks like data, and no line above it names the columns";
                return Err(fault(
                    *line,
                    format!(
                        "this row holds {}, {cause}; add a header, or set header={line} if it is one",
                        excerpt(value)
                    ),
                ));
            }
            None => return Ok(row),
        }
    }
    Err(fault(
        1,
        "no line names the columns; add a header, or set header=LINE",
    ))
}
