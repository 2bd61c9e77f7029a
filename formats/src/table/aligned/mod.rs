//! Tables that are laid out with spaces, as `df`, `sinfo` and `systemctl` print them.
//!
//! A line's words go to the columns that they stand under, so a cell may be blank or hold spaces. A
//! value that is too wide pushes the rest of its line aside, and such a line is divided by counting.

mod cells;
mod heading;
mod words;

use std::borrow::Cow;

use heading::{Heading, Line, is_padded, is_rule, likeliest_header};
use words::{Word, words_of};

use super::delimiter::DELIMITERS;
use super::header::{check_is_header, title_warning};
use super::layout::named_header;
use super::rows::{CELLS_SAMPLED, ROWS_SAMPLED, TableRow};
use super::{Decimal, specimen};
use crate::ReadOptions;
use crate::output::{Fault, Output, excerpt, fault};

/// systemctl puts one of these before a unit that is not well.
const BULLETS: [&str; 4] = ["●", "○", "×", "↻"];
/// Only so much of a line is looked at to find the header.
const WORDS_SAMPLED: usize = CELLS_SAMPLED / ROWS_SAMPLED;

pub(crate) fn write(text: &str, reading: &ReadOptions, output: &mut Output) -> Result<(), Fault> {
    let table = AlignedTable::of(text, reading, &mut output.warnings)?;
    let names = &table.header.cells;
    output.check_columns(names.len(), table.header.line)?;
    output.specimen = Some(specimen(names));

    let units = units_of_df(names);
    let decimal = reading.decimal.unwrap_or(Decimal::Keep);
    let mut first_doubtful_line = None;
    let unended_line = (!text.ends_with('\n')).then(|| text.lines().count());
    let mut may_end_blank = false;
    output.xml.open("table");
    for line in table.body(text) {
        let (row, is_doubtful) = table.row(line)?;
        if row.cells == *names {
            continue;
        }
        let ends_blank = row.reach() < names.len();
        if ends_blank && !may_end_blank && unended_line == Some(row.line) {
            let cause = "it lacks its last cells and its end, so the table seems cut short";
            return Err(fault(row.line, cause));
        }
        may_end_blank |= ends_blank;
        if is_doubtful {
            first_doubtful_line.get_or_insert(row.line);
        }

        output.xml.open("row");
        for ((name, cell), unit) in names.iter().zip(&row.cells).zip(&units) {
            let number = decimal.rewrite(cell);
            output.xml.open_field(name).optional("unit", *unit);
            output.xml.text(number.as_deref().unwrap_or(cell)).close();
        }
        output.xml.close();
        output.check_size()?;
    }

    if let Some(line) = first_doubtful_line {
        output.warnings.push(format!(
            "line {line} does not line up with the header, so it was divided at its first spaces"
        ));
    }
    Ok(())
}

/// Whether a text has a header of names, and most of its other lines fill the columns.
pub(crate) fn is_aligned(head: &str) -> bool {
    let lines: Vec<Line> = lines_of(head).take(ROWS_SAMPLED).collect();
    let Some(index) = likeliest_header(&lines, WORDS_SAMPLED) else {
        return false;
    };
    let (_, header) = lines[index];
    let has_padding = lines[index..].iter().any(|(_, line)| is_padded(line));
    if !has_padding || header.bytes().any(|byte| DELIMITERS.contains(&byte)) {
        return false;
    }

    let table = AlignedTable::under(&lines, index);
    let fills_columns = |line: &Line| match table.row(*line) {
        Ok((row, is_doubtful)) => !is_doubtful && row.filled() > 1 && !is_delimited(&row),
        Err(_) => false,
    };
    let body: Vec<Line> = table.body(head).take(ROWS_SAMPLED).collect();
    let fitting = body.iter().filter(|line| fills_columns(line)).count();
    // With no job to list, `squeue` prints its header alone. A message must not pass for that.
    let has_only_capitals = !header.contains(char::is_lowercase);
    let is_bare_header =
        body.is_empty() && index == 0 && has_only_capitals && table.columns.len() > 3;
    is_bare_header || (!table.columns.is_empty() && 2 * fitting > body.len())
}

/// CSV may be padded too, and a title above it may pass for a header.
fn is_delimited(row: &TableRow) -> bool {
    let is_delimiter = |c: char| u8::try_from(c).is_ok_and(|byte| DELIMITERS.contains(&byte));
    let before_last = &row.cells[..row.cells.len() - 1];
    let touches_delimiter =
        |cell: &Cow<'_, str>| cell.starts_with(is_delimiter) || cell.ends_with(is_delimiter);
    row.text.contains('\t') || before_last.iter().any(touches_delimiter)
}

struct AlignedTable<'t> {
    header: TableRow<'t>,
    /// This is where the names stand. It is empty if lines can only be divided by counting.
    columns: Vec<Word>,
}

impl<'t> AlignedTable<'t> {
    fn of(
        text: &'t str,
        reading: &'t ReadOptions,
        warnings: &mut Vec<String>,
    ) -> Result<Self, Fault> {
        if let Some(columns) = &reading.columns {
            return Ok(Self {
                header: named_header(columns, reading.header),
                columns: Vec::new(),
            });
        }

        let from_header = lines_of(text).skip_while(|&(number, _)| Some(number) < reading.header);
        let lines: Vec<Line> = from_header.take(ROWS_SAMPLED).collect();
        let first_number = lines.first().map(|&(number, _)| number);
        if let Some(number) = reading.header {
            if first_number != Some(number) {
                return Err(fault(number, "this line is blank, so it is no header"));
            }
            return Ok(Self::under(&lines, 0));
        }
        if lines.is_empty() {
            return Err(fault(
                1,
                "no line names the columns; name them with columns=A,B,…",
            ));
        }

        let index = likeliest_header(&lines, WORDS_SAMPLED).unwrap_or(0);
        let table = Self::under(&lines, index);
        let rows = lines[index + 1..]
            .iter()
            .filter_map(|&line| table.row(line).ok());
        let rows: Vec<TableRow> = rows.map(|(row, _)| row).collect();
        check_is_header(&table.header, &rows)?;
        if index > 0 {
            warnings.push(title_warning(table.header.line));
        }
        Ok(table)
    }

    /// The table whose header is the line at `index`.
    fn under(lines: &[Line<'t>], index: usize) -> Self {
        let (line, text) = lines[index];
        let heading = Heading::of(text, &lines[index + 1..], WORDS_SAMPLED);
        Self {
            header: TableRow {
                line,
                text,
                cells: heading.names.into_iter().map(Cow::from).collect(),
                is_too_wide: false,
            },
            columns: heading.columns,
        }
    }

    fn body<'b>(&self, text: &'b str) -> impl Iterator<Item = Line<'b>> {
        lines_of(text).filter(|&(number, line)| number > self.header.line && !is_rule(line))
    }

    /// Also says whether the line might have been meant to divide otherwise.
    fn row<'l>(&self, (number, line): Line<'l>) -> Result<(TableRow<'l>, bool), Fault> {
        let width = self.header.cells.len();
        let all_words = words_of(line, width + WORDS_SAMPLED);
        let words = self.without_bullet(line, &all_words);

        let by_place = cells::by_place(words, &self.columns);
        let is_doubtful = by_place.is_none() && !self.columns.is_empty() && words.len() > width;
        let Some(cells) = by_place.or_else(|| cells::by_count(words, width)) else {
            let cause = format!(
                "{} has {} words for {width} columns, and does not line up with a header; is it \
                 cut short, or a title that header=LINE should skip?",
                excerpt(line.trim()),
                words.len()
            );
            return Err(fault(number, cause));
        };

        let text_of = |cell: Option<Word>| cell.map_or("", |cell| cell.text_in(line)).into();
        let row = TableRow {
            line: number,
            text: line,
            cells: cells.into_iter().map(text_of).collect(),
            is_too_wide: false,
        };
        Ok((row, is_doubtful))
    }

    /// In plain ASCII a bullet is `*`, which only its place tells from a value.
    fn without_bullet<'w>(&self, line: &str, words: &'w [Word]) -> &'w [Word] {
        let [first, rest @ ..] = words else {
            return words;
        };
        let text = first.text_in(line);
        let is_in_margin = self
            .columns
            .first()
            .is_some_and(|column| first.is_one_space_before(column));
        if BULLETS.contains(&text) || (text == "*" && is_in_margin) {
            return rest;
        }
        words
    }
}

/// The lines that hold something, up to systemctl's legend or its count.
fn lines_of(text: &str) -> impl Iterator<Item = Line<'_>> {
    let lines = (1..).zip(text.lines());
    lines
        .filter(|(_, line)| !line.trim().is_empty())
        .take_while(|(_, line)| !starts_footer(line))
}

fn starts_footer(line: &str) -> bool {
    let mut words = line.split_whitespace();
    match (words.next(), words.next()) {
        (Some("Legend:"), Some("LOAD")) | (Some("LOAD"), Some("=")) => true,
        (Some(count), Some("loaded" | "unit" | "timers" | "sockets")) => {
            count.parse::<usize>().is_ok() && line.contains(" listed.")
        }
        _ => false,
    }
}

/// df counts in blocks, and says how large they are only in the name of one column.
fn units_of_df(names: &[Cow<'_, str>]) -> Vec<Option<&'static str>> {
    let unit_of_blocks = |name: &str| match name.strip_suffix("-blocks")? {
        "1024" | "1K" => Some("KiB"),
        "1048576" | "1M" => Some("MiB"),
        "1073741824" | "1G" => Some("GiB"),
        "512" | "512B" => Some("512B"),
        _ => None,
    };
    let unit = names.iter().find_map(|name| unit_of_blocks(name));
    let counts_blocks =
        |name: &str| matches!(name, "Used" | "Available" | "Avail") || name.ends_with("-blocks");
    let mut units = Vec::new();
    for name in names {
        units.push(if counts_blocks(name) { unit } else { None });
    }
    units
}
