//! Numbers as people write them, with a decimal comma or groups of thousands, which XPath would not
//! read.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::rows::TableRow;
use crate::output::{Fault, fault};

const ADVICE: &str = "set decimal to comma, point or keep";
/// Apostrophes and unbreakable spaces part the thousands in either notation.
const GROUP_SIGNS: [char; 4] = ['\'', '\u{2019}', '\u{A0}', '\u{202F}'];
const TOO_LONG_FOR_A_NUMBER: usize = 40;

/// What stands before a number's fraction.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Decimal {
    Point,
    Comma,
    /// No number is rewritten.
    Keep,
}

impl Decimal {
    /// Gives the number as XPath reads it, if the cell is one in this notation.
    fn read(self, cell: &str) -> Option<String> {
        let (decimal_mark, thousands_mark) = match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
            Self::Keep => return None,
        };

        let (sign, unsigned) = match cell.strip_prefix(['-', '\u{2212}']) {
            Some(unsigned) => ("-", unsigned),
            None => ("", cell),
        };
        let exponent_start = unsigned.find(['e', 'E']).unwrap_or(unsigned.len());
        let (mantissa, exponent) = unsigned.split_at(exponent_start);
        let (whole, fraction) = match mantissa.split_once(decimal_mark) {
            Some((whole, fraction)) => (whole, Some(fraction)),
            None => (mantissa, None),
        };

        // A plain space parts other things too, such as the halves of a telephone number.
        let parts_groups = |c: char| {
            c == thousands_mark || GROUP_SIGNS.contains(&c) || (c == ' ' && fraction.is_some())
        };
        let groups: Vec<&str> = whole.split(parts_groups).collect();
        let is_number =
            is_whole_number(&groups) && fraction.is_none_or(is_digits) && is_exponent(exponent);
        // 192.168.100.200 is an address.
        let is_address = thousands_mark == '.' && groups.len() == 4 && fraction.is_none();
        if !is_number || is_address {
            return None;
        }

        let whole = groups.concat();
        match fraction {
            Some(fraction) => Some(format!("{sign}{whole}.{fraction}{exponent}")),
            None => Some(format!("{sign}{whole}{exponent}")),
        }
    }

    /// Gives `None` if the cell stays as it is.
    pub(super) fn rewrite(self, cell: &str) -> Option<String> {
        if !is_worth_reading(cell) {
            return None;
        }
        match (self, only_mark(cell)) {
            (Self::Point, Some(b'.')) => None,
            (Self::Comma, Some(b',')) => Some(cell.replace(',', ".")),
            _ => self.read(cell).filter(|number| number != cell),
        }
    }
}

/// The one sign between the digits of a cell such as `7.25`. Nearly all fractions are like that.
fn only_mark(cell: &str) -> Option<u8> {
    let place = cell.bytes().position(|byte| !byte.is_ascii_digit())?;
    let fraction = cell.get(place + 1..)?;
    if place == 0 || !is_digits(fraction) {
        return None;
    }
    Some(cell.as_bytes()[place])
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_whole_number(groups: &[&str]) -> bool {
    if !groups.iter().all(|group| is_digits(group)) {
        return false;
    }
    match groups {
        [] | [_] => true,
        [first, rest @ ..] => {
            first.len() <= 3 && !first.starts_with('0') && rest.iter().all(|group| group.len() == 3)
        }
    }
}

/// A number need have no exponent, so the empty text passes.
fn is_exponent(text: &str) -> bool {
    match text.strip_prefix(['e', 'E']) {
        Some(power) => is_digits(power.trim_start_matches(['+', '-'])),
        None => text.is_empty(),
    }
}

fn is_worth_reading(cell: &str) -> bool {
    cell.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '-' | '\u{2212}'))
        && cell.ends_with(|c: char| c.is_ascii_digit())
        && cell.len() < TOO_LONG_FOR_A_NUMBER
        && !is_digits(cell)
}

#[derive(Clone)]
struct ExampleCell {
    line: usize,
    text: String,
}

/// A column's first cell of each kind.
#[derive(Clone, Default)]
struct ColumnNotation {
    only_with_point: Option<ExampleCell>,
    only_with_comma: Option<ExampleCell>,
    /// It is one number with a decimal point, and another with a decimal comma.
    ambiguous: Option<ExampleCell>,
    /// It is such as `0,1,2`, so the commas in the others may be no decimal commas.
    list: Option<ExampleCell>,
}

impl ColumnNotation {
    fn observe(&mut self, line: usize, cell: &str) {
        if !is_worth_reading(cell) {
            return;
        }
        let is_no_news = match only_mark(cell) {
            Some(b'.') => self.only_with_point.is_some(),
            Some(b',') => self.only_with_comma.is_some(),
            _ => false,
        };
        if is_no_news {
            return;
        }

        let with_point = Decimal::Point.read(cell);
        let with_comma = Decimal::Comma.read(cell);
        let example = match (with_point, with_comma) {
            // 1.2.345 may be a version, so several points prove nothing.
            (None, Some(_)) if cell.contains(',') => &mut self.only_with_comma,
            (Some(_), None) => &mut self.only_with_point,
            (Some(one), Some(other)) if one != other => &mut self.ambiguous,
            (None, None) if cell.split(',').all(is_digits) => &mut self.list,
            _ => return,
        };
        example.get_or_insert_with(|| ExampleCell {
            line,
            text: cell.into(),
        });
    }

    /// A column goes by its own cells. The others can confirm that the mark in `1,234` starts a
    /// fraction, but never make the number a thousand times greater. Where that leaves a doubt,
    /// nothing is guessed.
    fn decide(
        &self,
        name: &str,
        in_table: Option<Decimal>,
        delimiter: u8,
    ) -> Result<Decimal, Fault> {
        if let (Some(list), Some(comma)) = (&self.list, &self.only_with_comma) {
            let cause = format!(
                "{name} has the list {}, so {} may be one too; {ADVICE}",
                list.text, comma.text
            );
            return Err(fault(comma.line, cause));
        }
        match (&self.only_with_point, &self.only_with_comma) {
            (Some(point), Some(comma)) => {
                let cause = format!(
                    "{name} has both {} and {}; {ADVICE}",
                    point.text, comma.text
                );
                return Err(fault(comma.line, cause));
            }
            (Some(_), None) => return Ok(Decimal::Point),
            (None, Some(_)) => return Ok(Decimal::Comma),
            (None, None) => {}
        }
        let Some(ExampleCell { line, text }) = &self.ambiguous else {
            return Ok(in_table.unwrap_or(Decimal::Point));
        };

        let as_fraction = if text.contains(',') {
            Decimal::Comma
        } else {
            Decimal::Point
        };
        // Semicolons are what spreadsheets write where the comma is the decimal mark.
        let by_delimiter = (delimiter != b';').then_some(Decimal::Point);
        if in_table.or(by_delimiter) == Some(as_fraction) {
            return Ok(as_fraction);
        }
        let with_point = Decimal::Point.read(text).unwrap_or_default();
        let with_comma = Decimal::Comma.read(text).unwrap_or_default();
        let cause = format!("{text} in {name} can be {with_point} or {with_comma}; {ADVICE}");
        Err(fault(*line, cause))
    }
}

/// How each column of a table writes its numbers.
pub(super) struct Notations {
    columns: Vec<ColumnNotation>,
}

impl Notations {
    pub fn new(width: usize) -> Self {
        Self {
            columns: vec![ColumnNotation::default(); width],
        }
    }

    pub fn observe(&mut self, row: &TableRow) {
        for (column, cell) in self.columns.iter_mut().zip(&row.cells) {
            column.observe(row.line, cell);
        }
    }

    pub fn decide(
        &self,
        setting: Option<Decimal>,
        delimiter: u8,
        names: &[Cow<'_, str>],
    ) -> Result<Vec<Decimal>, Fault> {
        if let Some(decimal) = setting {
            return Ok(vec![decimal; self.columns.len()]);
        }
        let in_table = self.common_notation();
        let mut decimals = Vec::new();
        for (column, name) in self.columns.iter().zip(names) {
            decimals.push(column.decide(name, in_table, delimiter)?);
        }
        Ok(decimals)
    }

    /// Gives the notation that some column shows and none contradicts.
    fn common_notation(&self) -> Option<Decimal> {
        let mut has_points = false;
        let mut has_commas = false;
        for column in &self.columns {
            has_points |= column.only_with_point.is_some();
            has_commas |= column.only_with_comma.is_some();
        }
        if has_points == has_commas {
            None
        } else if has_points {
            Some(Decimal::Point)
        } else {
            Some(Decimal::Comma)
        }
    }
}
