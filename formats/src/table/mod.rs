//! Tables, as programs and spreadsheets write them: `<table><row>`, with an element for each column.
//! Those that are laid out with spaces are in `aligned`, and CSV and TSV are here.
//!
//! The text is read twice. The first pass checks every row, and sees how each column writes its
//! numbers. The second pass writes the XML.

pub(crate) mod aligned;
mod delimiter;
mod header;
mod layout;
mod numbers;
mod rows;
mod settings;

use std::borrow::Cow;

pub(crate) use delimiter::{has_delimited_cells, is_table};
use header::has_same_shape;
use layout::TableLayout;
pub use numbers::Decimal;
use numbers::Notations;
use rows::TableRow;
pub use settings::{Columns, Quote};

use crate::output::{Fault, Output, excerpt, fault};
use crate::{Format, Markup, ReadOptions};

const WIDE_ENOUGH_TO_BE_SURE: usize = 4;
const WORDS_FOR_A_TOTAL: [&str; 4] = ["total", "totals", "sum", "grand total"];

pub(crate) fn write(
    text: &str,
    reading: &ReadOptions,
    format: Format,
    output: &mut Output,
) -> Result<(), Fault> {
    let layout = TableLayout::of(text, reading, format, output)?;
    let notations = survey(text, &layout, reading, output)?;
    let decimals = notations.decide(reading.decimal, layout.syntax.delimiter, layout.names())?;

    output.specimen = Some(specimen(layout.names()));
    let rewritten = write_rows(text, &layout, &decimals, output)?;

    if !rewritten.is_empty() && reading.decimal.is_none() {
        output.warnings.push(format!(
            "the numbers in {} were rewritten as 1234.5; decimal=keep leaves them as they are",
            rewritten.join(", ")
        ));
    }
    Ok(())
}

/// Checks every row, and notes how the columns write their numbers.
fn survey(
    text: &str,
    layout: &TableLayout,
    reading: &ReadOptions,
    output: &mut Output,
) -> Result<Notations, Fault> {
    let mut notations = Notations::new(layout.width);
    let mut last_row = None;
    let mut cells = 0;
    let mut rows = layout.all_rows(text);
    for row in rows.by_ref().filter(|row| layout.is_data(row)) {
        output.check_columns(row.cells.len(), row.line)?;
        if reading.quote.is_none() {
            check_is_one_row(&row, layout)?;
        }
        check_width(&row, layout)?;
        cells += layout.width;
        output.limits.check_cells(cells)?;

        notations.observe(&row);
        last_row = Some(row);
    }
    if let Some(line) = rows.unclosed_quote() {
        let cause =
            "a quote in this row is never closed; set quote=none if quotes mean nothing here";
        return Err(fault(line, cause));
    }

    if let Some(row) = last_row
        && looks_like_a_total(&row)
    {
        output.warnings.push(format!(
            "line {} looks like a total, and counts as a row like any other",
            row.line
        ));
    }
    Ok(notations)
}

/// A program that knows no quoting may print a name that starts with a quote. That would swallow
/// the rows up to the next quote.
fn check_is_one_row(row: &TableRow, layout: &TableLayout) -> Result<(), Fault> {
    let text = row.text.trim_end_matches('\n');
    let delimiter = char::from(layout.syntax.delimiter);
    if !text.contains('\n') {
        return Ok(());
    }
    let width = layout.header.cells.len();
    let lines = text.lines().filter(|line| !line.is_empty());
    if lines
        .clone()
        .any(|line| line.split(delimiter).count() != width)
    {
        return Ok(());
    }

    // In a narrow table, a cell of several lines may have the right count of delimiters by chance.
    let is_alike_in_each_line = |column: usize| {
        let mut cells = lines
            .clone()
            .filter_map(|line| line.split(delimiter).nth(column));
        let first = cells.next().unwrap_or_default();
        !first.is_empty() && cells.all(|cell| has_same_shape(first, cell))
    };
    if width < WIDE_ENOUGH_TO_BE_SURE && !(0..width).any(is_alike_in_each_line) {
        return Ok(());
    }
    let cause = format!(
        "a quote joins {} lines that each look like a row; set quote=none if they are, or else \
         quote=double",
        lines.count()
    );
    Err(fault(row.line, cause))
}

fn check_width(row: &TableRow, layout: &TableLayout) -> Result<(), Fault> {
    let advice = if row.cells.len() < layout.width {
        "is it cut short, or no row at all?"
    } else if row.reach() > layout.width {
        "a cell that holds the delimiter needs quotes, or have the tool print JSON or another \
         delimiter"
    } else {
        return Ok(());
    };

    let delimiter = char::from(layout.syntax.delimiter).to_string();
    let header = match layout.header.line {
        0 => "columns".into(),
        line => format!("the header in line {line}"),
    };
    let cause = format!(
        "{} has {} cells, and {header} has {}; {advice}",
        excerpt(&row.cells.join(&delimiter)),
        row.cells.len(),
        layout.width
    );
    Err(fault(row.line, cause))
}

fn looks_like_a_total(row: &TableRow) -> bool {
    let label = row.first_cell().to_lowercase();
    WORDS_FOR_A_TOTAL.contains(&label.trim_end_matches(':'))
}

/// The table with one row, in which each cell holds the name of its column.
fn specimen(names: &[Cow<'_, str>]) -> String {
    let mut xml = Markup::default();
    xml.open("table").open("row");
    for name in names {
        xml.field(name, Some(name));
    }
    xml.finish()
}

/// Gives the names of the columns in which a number was rewritten.
fn write_rows<'l>(
    text: &str,
    layout: &'l TableLayout,
    decimals: &[Decimal],
    output: &mut Output,
) -> Result<Vec<&'l str>, Fault> {
    let mut is_rewritten = vec![false; layout.width];
    output.xml.open("table");
    for row in layout.all_rows(text).filter(|row| layout.is_data(row)) {
        output.xml.open("row");
        for (column, (name, cell)) in layout.names().iter().zip(&row.cells).enumerate() {
            let number = decimals[column].rewrite(cell);
            is_rewritten[column] |= number.is_some();
            let value = number.as_deref().unwrap_or(cell);
            output.xml.field(name, Some(value));
        }
        output.xml.close();
        output.check_size()?;
    }

    let mut rewritten = Vec::new();
    for (name, is_rewritten) in layout.names().iter().zip(is_rewritten) {
        if is_rewritten {
            rewritten.push(name.as_ref());
        }
    }
    Ok(rewritten)
}
