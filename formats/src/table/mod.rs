//! CSV and TSV, as programs and spreadsheets write them: `<table><row>`, with an element for each
//! column.
//!
//! The text is read twice. The first pass checks every row, and sees how each column writes its
//! numbers. The second pass writes the XML.

mod delimiter;
mod layout;
mod numbers;
mod rows;

use std::borrow::Cow;

pub(crate) use delimiter::is_table;
use layout::TableLayout;
pub use numbers::Decimal;
use numbers::Notations;
use rows::TableRow;

use crate::output::{Fault, Output, excerpt, fault};
use crate::{Format, Markup, ReadOptions};

const WORDS_FOR_A_TOTAL: [&str; 4] = ["total", "totals", "sum", "grand total"];

pub(crate) fn write(
    text: &str,
    reading: &ReadOptions,
    format: Format,
    output: &mut Output,
) -> Result<(), Fault> {
    let layout = TableLayout::of(text, reading, format, output)?;
    let notations = survey(text, &layout, output)?;
    let decimals = notations.decide(reading.decimal, layout.delimiter, layout.names())?;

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
fn survey(text: &str, layout: &TableLayout, output: &mut Output) -> Result<Notations, Fault> {
    let mut notations = Notations::new(layout.width);
    let mut last_row = None;
    let mut cells = 0;
    let mut rows = layout.all_rows(text);
    for row in rows.by_ref().filter(|row| layout.is_data(row)) {
        output.check_columns(row.cells.len(), row.line)?;
        check_width(&row, layout)?;
        cells += layout.width;
        output.limits.check_cells(cells)?;

        notations.observe(&row);
        last_row = Some(row);
    }
    if let Some(line) = rows.unclosed_quote() {
        return Err(fault(line, "a quote in this row is never closed"));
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

fn check_width(row: &TableRow, layout: &TableLayout) -> Result<(), Fault> {
    let advice = if row.cells.len() < layout.width {
        "is it cut short, or no row at all?"
    } else if row.reach() > layout.width {
        "a cell that holds the delimiter needs quotes"
    } else {
        return Ok(());
    };

    let delimiter = char::from(layout.delimiter).to_string();
    let cause = format!(
        "{} has {} cells, and the header in line {} has {}; {advice}",
        excerpt(&row.cells.join(&delimiter)),
        row.cells.len(),
        layout.header.line,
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
