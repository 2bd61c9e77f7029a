//! Working out which sign divides a table's cells.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::rows::{Syntax, TableRow, is_datum, sample};
use crate::output::{Fault, fault};

pub(super) const DELIMITERS: [u8; 4] = [b'\t', b';', b',', b'|'];
/// A table of one column gets ASCII's unit separator, so that its cells may hold anything else.
const NO_DELIMITER: u8 = 0x1F;

/// How evenly a delimiter divides some rows. The fields are in the order of their importance, so
/// the greater of two is the more even.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Regularity {
    /// This many rows have the width.
    rows: usize,
    /// This many rows at the end have it, with no other among them.
    last_rows: usize,
    /// The commonest width above one.
    width: usize,
}

impl Regularity {
    fn of(rows: &[TableRow]) -> Self {
        let mut rows_by_width = BTreeMap::new();
        for row in rows.iter().filter(|row| row.cells.len() > 1) {
            *rows_by_width.entry(row.cells.len()).or_insert(0) += 1;
        }

        let mut best = Self::default();
        for (width, count) in rows_by_width {
            let last_rows = rows.iter().rev().take_while(|row| row.cells.len() == width);
            best = best.max(Self {
                rows: count,
                last_rows: last_rows.count(),
                width,
            });
        }
        best
    }
}

/// An error message has commas too, so most of the lines must agree.
pub(crate) fn is_table(head: &str) -> bool {
    let divides_most_rows = |delimiter, has_quotes| {
        let rows = sample(
            head,
            Syntax {
                delimiter,
                has_quotes,
            },
        );
        let regular = Regularity::of(&rows).rows;
        regular >= 2 && 2 * regular > rows.len()
    };
    let with_or_without_quotes =
        |delimiter| divides_most_rows(delimiter, true) || divides_most_rows(delimiter, false);
    head.starts_with("sep=") || DELIMITERS.into_iter().any(with_or_without_quotes)
}

/// Whether some delimiter gives the first line this many cells, and perhaps an empty one more.
pub(crate) fn has_delimited_cells(head: &str, count: usize) -> bool {
    let gives_the_count = |delimiter| {
        let rows = sample(
            head,
            Syntax {
                delimiter,
                has_quotes: true,
            },
        );
        rows.first()
            .is_some_and(|row| (row.reach()..=row.cells.len()).contains(&count))
    };
    DELIMITERS.into_iter().any(gives_the_count)
}

/// Excel names the delimiter in a first line such as `sep=;`.
pub(super) fn declared(text: &str) -> Option<char> {
    let first_line = text.lines().next()?;
    let rest = first_line.trim_matches('"').strip_prefix("sep=")?;
    rest.chars().next()
}

pub(super) fn checked(sign: char) -> Result<u8, Fault> {
    if !sign.is_ascii() || "\"\n\r".contains(sign) {
        return Err(fault(1, format!("{sign:?} cannot be the delimiter")));
    }
    Ok(sign as u8)
}

pub(super) fn guess(text: &str, has_quotes: bool) -> Result<u8, Fault> {
    let mut ranking = DELIMITERS.map(|delimiter| {
        // Making a reader costs far more than reading one line of a log with it.
        if !text.as_bytes().contains(&delimiter) {
            return (delimiter, Regularity::default());
        }
        let syntax = Syntax {
            delimiter,
            has_quotes,
        };
        (delimiter, Regularity::of(&sample(text, syntax)))
    });
    ranking.sort_by_key(|(_, regularity)| Reverse(*regularity));
    let [(best, best_regularity), (second, second_regularity), ..] = ranking;

    if best_regularity.rows == 0 {
        return Ok(NO_DELIMITER);
    }
    if best == b',' && is_one_column_of_numbers(text) {
        return Ok(NO_DELIMITER);
    }
    if best_regularity == second_regularity {
        let cause = format!(
            "both {:?} and {:?} divide every row alike; set delimiter",
            char::from(best),
            char::from(second)
        );
        return Err(fault(1, cause));
    }
    Ok(best)
}

/// The commas under a single name are decimal commas.
fn is_one_column_of_numbers(text: &str) -> bool {
    let mut lines = text.trim().lines();
    let header = lines.next().unwrap_or_default();
    !header.contains([',', ';']) && lines.all(|line| is_datum(line) || line.is_empty())
}
