//! Numbers as people write them, with a decimal comma or groups of thousands, which XPath would not
//! read.

use serde::{Deserialize, Serialize};

use super::super::{Fault, fault};

/// What stands before a number's fraction.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decimal {
    Point,
    Comma,
    /// Rewrite nothing.
    Keep,
}

impl Decimal {
    /// The number as XPath reads it, if the cell is one in this notation.
    fn read(self, cell: &str) -> Option<String> {
        let (mark, other) = match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
            Self::Keep => return None,
        };
        let is_digits =
            |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let (sign, rest) = cell
            .strip_prefix(['-', '\u{2212}'])
            .map_or(("", cell), |rest| ("-", rest));
        let (rest, exponent) = rest.split_at(rest.find(['e', 'E']).unwrap_or(rest.len()));
        let (whole, fraction) = rest
            .split_once(mark)
            .map_or((rest, None), |(whole, fraction)| (whole, Some(fraction)));
        // A plain space parts other things too, such as the halves of a telephone number.
        let parts = |c: char| {
            c == other || "'\u{2019}\u{A0}\u{202F}".contains(c) || c == ' ' && fraction.is_some()
        };
        let groups: Vec<&str> = whole.split(parts).collect();
        let is_grouped_well = groups.len() == 1
            || groups[0].len() <= 3
                && !groups[0].starts_with('0')
                && groups[1..].iter().all(|group| group.len() == 3);
        let is_number = is_grouped_well
            && groups.iter().copied().chain(fraction).all(is_digits)
            && (exponent.is_empty() || is_digits(exponent[1..].trim_start_matches(['+', '-'])));
        // 192.168.100.200 is an address.
        let is_address = other == '.' && groups.len() == 4 && fraction.is_none();
        let fraction = fraction
            .map(|digits| format!(".{digits}"))
            .unwrap_or_default();
        (is_number && !is_address).then(|| format!("{sign}{}{fraction}{exponent}", groups.concat()))
    }

    /// `None` if the cell stays as it is.
    pub(super) fn rewrite(self, cell: &str) -> Option<String> {
        is_worth_reading(cell)
            .then(|| self.read(cell))?
            .filter(|number| number != cell)
    }
}

fn is_worth_reading(cell: &str) -> bool {
    cell.ends_with(|c: char| c.is_ascii_digit())
        && cell.len() < 40
        && !cell.bytes().all(|byte| byte.is_ascii_digit())
}

/// A line and a cell.
type Example = Option<(usize, String)>;

/// For each column, its first cell that can be read only with a point, only with a comma, and both
/// ways.
pub(super) struct Notations(Vec<[Example; 3]>);

impl Notations {
    pub fn new(width: usize) -> Self {
        Self(vec![Default::default(); width])
    }

    pub fn observe(&mut self, line: usize, cells: &[String]) {
        for ([point, comma, either], cell) in self
            .0
            .iter_mut()
            .zip(cells)
            .filter(|own| is_worth_reading(own.1))
        {
            let example = match (Decimal::Point.read(cell), Decimal::Comma.read(cell)) {
                // 1.2.345 may be a version, so several points prove nothing.
                (None, Some(_)) if cell.contains(',') => comma,
                (Some(_), None) => point,
                (Some(one), Some(other)) if one != other => either,
                _ => continue,
            };
            example.get_or_insert_with(|| (line, cell.clone()));
        }
    }

    /// A column goes by its own cells, or else by the other columns'. Where that leaves a doubt,
    /// nothing is guessed.
    pub fn decide(
        &self,
        given: Option<Decimal>,
        delimiter: u8,
        names: &[String],
    ) -> Result<Vec<Decimal>, Fault> {
        let anywhere = |kind: usize| self.0.iter().any(|column| column[kind].is_some());
        let (has_points, has_commas, fix) = (
            anywhere(0),
            anywhere(1),
            "set decimal to comma, point or keep",
        );
        let decide = |(column, name): (&[Example; 3], &String)| match (given, column) {
            (Some(given), _) => Ok(given),
            (_, [Some((_, one)), Some((line, other)), _]) => Err(fault(
                *line,
                format!("{name} has both {one} and {other}; {fix}"),
            )),
            (_, [Some(_), ..]) => Ok(Decimal::Point),
            (_, [_, Some(_), _]) => Ok(Decimal::Comma),
            _ if has_commas != has_points => Ok(if has_commas {
                Decimal::Comma
            } else {
                Decimal::Point
            }),
            (_, [.., Some((line, cell))]) if cell.contains(',') || delimiter == b';' => {
                let [one, other] =
                    [Decimal::Point, Decimal::Comma].map(|own| own.read(cell).unwrap_or_default());
                Err(fault(
                    *line,
                    format!("{cell} in {name} can be {one} or {other}; {fix}"),
                ))
            }
            _ => Ok(Decimal::Point),
        };
        self.0.iter().zip(names).map(decide).collect()
    }
}
