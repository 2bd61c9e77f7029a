//! CSV and TSV, as programs and spreadsheets write them: `<table><row>`, with an element for each
//! column.

mod layout;
mod numbers;

pub(super) use layout::is_table;
use layout::{Layout, Rows, filled};
pub use numbers::Decimal;
use numbers::Notations;

use super::{Fault, Markup, Output, Reading, excerpt, fault};

/// The table with one row, in which each cell holds the name of its column.
fn specimen(names: &[String]) -> String {
    let mut xml = Markup::default();
    xml.open("table").open("row");
    for name in names {
        xml.field(name, Some(name));
    }
    xml.finish()
}

pub(super) fn write(
    text: &str,
    reading: &Reading,
    has_tabs: bool,
    output: &mut Output,
) -> Result<(), Fault> {
    let Layout {
        delimiter,
        header_line,
        names,
    } = Layout::of(text, reading, has_tabs, &mut output.warnings)?;
    if names.iter().any(|name| name.contains('\0')) {
        let cause = "the header holds zero bytes; save it as UTF-8, or set encoding";
        return Err(fault(header_line, cause));
    }
    let rows = || {
        Rows::new(text, delimiter)
            .filter(|(line, cells)| *line > header_line && filled(cells) > 0 && *cells != names)
    };
    let width = names
        .iter()
        .rposition(|name| !name.is_empty())
        .map_or(0, |last| last + 1);
    let (mut notations, mut last) = (Notations::new(width), None);
    for (line, cells) in rows() {
        if cells.len() < width || filled(cells.get(width..).unwrap_or_default()) > 0 {
            let (row, cause) = (
                excerpt(&cells.join(&char::from(delimiter).to_string())),
                "a cell that holds the delimiter needs quotes",
            );
            let cause = if cells.len() < width {
                "is it cut short, or no row at all?"
            } else {
                cause
            };
            return Err(fault(
                line,
                format!(
                    "{row} has {} cells, and the header in line {header_line} has {width}; {cause}",
                    cells.len()
                ),
            ));
        }
        notations.observe(line, &cells);
        last = cells.into_iter().next().map(|first| (line, first));
    }
    if let Some(line) = Rows::new(text, delimiter).unclosed_quote() {
        return Err(fault(line, "a quote in this row is never closed"));
    }
    let decimals = notations.decide(reading.decimal, delimiter, &names)?;
    if let Some((line, _)) = last.filter(|row| {
        ["total", "totals", "sum", "grand total"]
            .contains(&row.1.to_lowercase().trim_end_matches(':'))
    }) {
        output.warnings.push(format!(
            "line {line} looks like a total, and counts as a row like any other"
        ));
    }
    let mut rewritten = vec![false; width];
    output.specimen = Some(specimen(&names[..width]));
    output.xml.open("table");
    for (_, cells) in rows() {
        output.xml.open("row");
        for (at, (name, cell)) in names.iter().zip(&cells).take(width).enumerate() {
            let number = decimals[at].rewrite(cell);
            rewritten[at] |= number.is_some();
            output
                .xml
                .field(name, Some(number.as_ref().unwrap_or(cell)));
        }
        output.xml.close();
        output.check_size()?;
    }
    let rewritten: Vec<&str> = names
        .iter()
        .zip(rewritten)
        .filter(|own| own.1)
        .map(|own| own.0.as_str())
        .collect();
    if !rewritten.is_empty() && reading.decimal.is_none() {
        let columns = rewritten.join(", ");
        output
            .warnings
            .push(format!("the numbers in {columns} were rewritten as 1234.5; decimal=keep leaves them as they are"));
    }
    Ok(())
}
