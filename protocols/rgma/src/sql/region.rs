//! The rows that a condition may select.
//!
//! A region may hold too many rows, but never too few. So if two regions are apart, no row meets
//! both conditions, and the mediator can skip a producer. For example, the region of
//! `Site = 'RAL' AND Host LIKE 'w%'` is just `Site = 'RAL'`, which is apart from `Site = 'CERN'`.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::literals::{literal_of_value, quoted};
use crate::schema::{Definition, EXACT_IN_A_FLOAT};

const MOST_ALTERNATIVES: usize = 64;
/// A peer's region may have this many tests and values together.
const LARGEST_FROM_A_PEER: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Comparator {
    #[serde(rename = "in")]
    In,
    #[serde(rename = "<>")]
    Unequal,
    #[serde(rename = "<")]
    Less,
    #[serde(rename = "<=")]
    AtMost,
    #[serde(rename = ">")]
    Greater,
    #[serde(rename = ">=")]
    AtLeast,
}

impl Comparator {
    /// Gives the comparator that says the same when the two sides are swapped.
    pub fn mirrored(self) -> Self {
        match self {
            Self::In | Self::Unequal => self,
            Self::Less => Self::Greater,
            Self::AtMost => Self::AtLeast,
            Self::Greater => Self::Less,
            Self::AtLeast => Self::AtMost,
        }
    }

    fn sign(self) -> &'static str {
        match self {
            Self::In => "in",
            Self::Unequal => "<>",
            Self::Less => "<",
            Self::AtMost => "<=",
            Self::Greater => ">",
            Self::AtLeast => ">=",
        }
    }

    fn accepts(self, order: Ordering) -> bool {
        match self {
            Self::In => order.is_eq(),
            Self::Unequal => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::AtLeast => order.is_ge(),
        }
    }
}

/// A test holds if the column compares so with any of the values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct ColumnTest {
    column: String,
    operator: Comparator,
    values: Vec<Value>,
}

impl ColumnTest {
    fn admits(&self, value: &Value) -> bool {
        self.values
            .iter()
            .any(|bound| self.operator.accepts(compare(value, bound)))
    }

    /// SQL compares as [`compare`] does only where the values are of the column's own type.
    fn applies_to(&self, table: &Definition) -> bool {
        let Some(kind) = table.type_of(&self.column) else {
            return false;
        };
        if self.values.len() != 1 && self.operator != Comparator::In {
            return false;
        }
        self.values.iter().all(|value| {
            if kind.is_number() {
                value
                    .as_f64()
                    .is_some_and(|number| number.abs() < EXACT_IN_A_FLOAT)
            } else {
                value.as_str().is_some_and(|text| !text.contains('\0'))
            }
        })
    }

    /// Says whether one value could pass this test and the others of its column.
    fn agrees_with(&self, others: &[&Self]) -> bool {
        match self.operator {
            Comparator::In => {
                let passes_all = |value| others.iter().all(|other| other.admits(value));
                self.values.iter().any(passes_all)
            }
            Comparator::Greater | Comparator::AtLeast => others
                .iter()
                .filter(|other| matches!(other.operator, Comparator::Less | Comparator::AtMost))
                .all(|upper| upper.admits_bound_of(self) && self.admits_bound_of(upper)),
            _ => true,
        }
    }

    fn admits_bound_of(&self, other: &Self) -> bool {
        other.values.iter().all(|bound| self.admits(bound))
    }

    fn to_sql(&self) -> String {
        let column = quoted(&self.column);
        let values: Vec<String> = self.values.iter().map(literal_of_value).collect();
        format!("{column} {} ({})", self.operator.sign(), values.join(","))
    }
}

fn compare(a: &Value, b: &Value) -> Ordering {
    let as_numbers = a.as_f64().partial_cmp(&b.as_f64());
    let as_text = a.as_str().cmp(&b.as_str());
    as_numbers.unwrap_or(Ordering::Equal).then(as_text)
}

/// Says whether some row could pass all the tests.
fn is_satisfiable(tests: &[&ColumnTest]) -> bool {
    tests.iter().all(|test| {
        let mut same_column = tests.to_vec();
        same_column.retain(|other| other.column.eq_ignore_ascii_case(&test.column));
        test.agrees_with(&same_column)
    })
}

/// A row is in the region if it passes all the tests of any one alternative.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Region {
    alternatives: Vec<Vec<ColumnTest>>,
}

/// The default region holds every row.
impl Default for Region {
    fn default() -> Self {
        Self {
            alternatives: vec![Vec::new()],
        }
    }
}

impl Region {
    pub(super) fn of_test(column: &str, operator: Comparator, values: Vec<Value>) -> Self {
        let test = ColumnTest {
            column: column.into(),
            operator,
            values,
        };
        Self {
            alternatives: vec![vec![test]],
        }
    }

    pub(super) fn and(self, other: Self) -> Self {
        if self.alternatives.len() * other.alternatives.len() > MOST_ALTERNATIVES {
            return self;
        }
        let mut alternatives = Vec::new();
        for ours in &self.alternatives {
            for theirs in &other.alternatives {
                alternatives.push([ours.as_slice(), theirs].concat());
            }
        }
        Self { alternatives }
    }

    pub(super) fn or(mut self, other: Self) -> Self {
        self.alternatives.extend(other.alternatives);
        if self.alternatives.len() > MOST_ALTERNATIVES {
            return Self::default();
        }
        self
    }

    /// Widens a large region to every row, because a peer's could ask for any amount of work.
    pub(crate) fn bounded(self) -> Self {
        let tests = self.alternatives.iter().flatten();
        let size: usize = tests.map(|test| 1 + test.values.len()).sum();
        if size > LARGEST_FROM_A_PEER || self.alternatives.len() > MOST_ALTERNATIVES {
            return Self::default();
        }
        self
    }

    /// Leaves out the tests of other columns, which only adds rows.
    pub(crate) fn of_columns(&self, is_kept: impl Fn(&str) -> bool) -> Self {
        let mut region = self.clone();
        for tests in &mut region.alternatives {
            tests.retain(|test| is_kept(&test.column));
        }
        region
    }

    pub(crate) fn is_everything(&self) -> bool {
        self.alternatives.iter().any(Vec::is_empty)
    }

    pub(crate) fn overlaps(&self, other: &Self, table: &Definition) -> bool {
        for ours in &self.alternatives {
            for theirs in &other.alternatives {
                let both = ours.iter().chain(theirs);
                let tests: Vec<_> = both.filter(|test| test.applies_to(table)).collect();
                if is_satisfiable(&tests) {
                    return true;
                }
            }
        }
        false
    }

    /// Writes the region as SQL, leaving out the tests of columns that are not wanted.
    pub(crate) fn condition(&self, table: &Definition, is_wanted: &dyn Fn(&str) -> bool) -> String {
        if self.alternatives.is_empty() {
            return "0".into();
        }
        let mut alternatives = Vec::new();
        for tests in &self.alternatives {
            let mut terms = vec!["1".to_owned()];
            for test in tests {
                if test.applies_to(table) && is_wanted(&test.column) {
                    terms.push(test.to_sql());
                }
            }
            alternatives.push(terms.join(" AND "));
        }
        alternatives.join(" OR ")
    }

    /// Gives each column that can have only one value, with that value.
    pub(crate) fn fixed_values(&self) -> Vec<(&str, &Value)> {
        let Some((first, others)) = self.alternatives.split_first() else {
            return Vec::new();
        };
        let mut fixed = Vec::new();
        for test in first {
            if test.operator == Comparator::In
                && let [value] = &test.values[..]
                && others.iter().all(|tests| tests.contains(test))
            {
                fixed.push((test.column.as_str(), value));
            }
        }
        fixed
    }
}
