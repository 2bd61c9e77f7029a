//! The rows that a condition may select, roughly: never too few. If two regions are apart, so are
//! their conditions.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlparser::ast::{self, BinaryOperator, Expr, UnaryOperator};

use crate::schema::{ColumnType, Definition};

const MOST_ALTERNATIVES: usize = 64;
const DEEPEST: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Comparator {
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

/// It holds if the column compares so with any of the values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct ColumnTest {
    column: String,
    operator: Comparator,
    values: Vec<Value>,
}

/// Alternatives, in each of which all tests hold.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Region(Vec<Vec<ColumnTest>>);

/// Everything.
impl Default for Region {
    fn default() -> Self {
        Self(vec![Vec::new()])
    }
}

fn constant(expr: &Expr) -> Option<Value> {
    let (sign, expr) = match expr {
        Expr::UnaryOp {
            op: UnaryOperator::Minus,
            expr,
        } => ("-", &**expr),
        _ => ("", expr),
    };
    let Expr::Value(value) = expr else {
        return None;
    };
    match &value.value {
        ast::Value::Number(digits, _) => super::insert::number(&format!("{sign}{digits}")),
        ast::Value::SingleQuotedString(text) if sign.is_empty() => {
            Some(text.replace("''", "'").into())
        }
        _ => None,
    }
}

fn compare(a: &Value, b: &Value) -> Ordering {
    a.as_f64()
        .partial_cmp(&b.as_f64())
        .unwrap_or(Ordering::Equal)
        .then_with(|| a.as_str().cmp(&b.as_str()))
}

impl ColumnTest {
    fn admits(&self, value: &Value) -> bool {
        self.values
            .iter()
            .map(|own| compare(value, own))
            .any(match self.operator {
                Comparator::In => Ordering::is_eq,
                Comparator::Unequal => Ordering::is_ne,
                Comparator::Less => Ordering::is_lt,
                Comparator::AtMost => Ordering::is_le,
                Comparator::Greater => Ordering::is_gt,
                Comparator::AtLeast => Ordering::is_ge,
            })
    }

    /// Only where the values are of the column's own kind does SQL compare as we do.
    fn applies_to(&self, table: &Definition) -> bool {
        let fits = |kind: ColumnType, value: &Value| match kind.affinity() {
            "TEXT" => value.as_str().is_some_and(|text| !text.contains('\0')),
            _ => value.as_f64().is_some_and(|number| number.abs() < 9e15),
        };
        table
            .find(&self.column)
            .is_some_and(|(_, kind)| self.values.iter().all(|value| fits(kind, value)))
            && (self.values.len() == 1 || self.operator == Comparator::In)
    }
}

/// Whether some row could pass them all.
fn is_satisfiable(tests: &[&ColumnTest]) -> bool {
    tests.iter().all(|test| {
        let mut same_column = tests
            .iter()
            .filter(|other| other.column.eq_ignore_ascii_case(&test.column));
        match test.operator {
            Comparator::In => test
                .values
                .iter()
                .any(|value| same_column.clone().all(|other| other.admits(value))),
            Comparator::Greater | Comparator::AtLeast => same_column.all(|upper| {
                !matches!(upper.operator, Comparator::Less | Comparator::AtMost)
                    || upper.admits(&test.values[0]) && test.admits(&upper.values[0])
            }),
            _ => true,
        }
    })
}

impl Region {
    /// `is_ours` says whether a name before a dot is that of the table.
    pub(super) fn of(expr: &Expr, is_ours: &dyn Fn(&str) -> bool) -> Self {
        Self::within(expr, is_ours, DEEPEST).unwrap_or_default()
    }

    fn within(expr: &Expr, is_ours: &dyn Fn(&str) -> bool, depth: usize) -> Option<Self> {
        let depth = depth.checked_sub(1)?;
        let test = |column: &Expr, operator, values: Option<Vec<Value>>| {
            let column = match column {
                Expr::Identifier(name) => name,
                Expr::CompoundIdentifier(names) if names.len() == 2 && is_ours(&names[0].value) => {
                    &names[1]
                }
                _ => return None,
            };
            Some(Self(vec![vec![ColumnTest {
                column: column.value.clone(),
                operator,
                values: values?,
            }]]))
        };
        let against = |column, operator, other| {
            test(column, operator, constant(other).map(|value| vec![value]))
        };
        let part = |expr| Self::within(expr, is_ours, depth).unwrap_or_default();
        match expr {
            Expr::Nested(inner) => Some(part(inner)),
            Expr::In {
                expr,
                target: ast::InTarget::List(list),
                negated: false,
                ..
            } => test(expr, Comparator::In, list.iter().map(constant).collect()),
            Expr::Between {
                expr,
                negated: false,
                low,
                high,
            } => Some(against(expr, Comparator::AtLeast, low)?.and(against(
                expr,
                Comparator::AtMost,
                high,
            )?)),
            Expr::BinaryOp { left, op, right } => {
                let (operator, mirrored) = match op {
                    BinaryOperator::And => return Some(part(left).and(part(right))),
                    BinaryOperator::Or => {
                        let either = [part(left).0, part(right).0].concat();
                        return (either.len() <= MOST_ALTERNATIVES).then_some(Self(either));
                    }
                    BinaryOperator::Eq => (Comparator::In, Comparator::In),
                    BinaryOperator::NotEq => (Comparator::Unequal, Comparator::Unequal),
                    BinaryOperator::Lt => (Comparator::Less, Comparator::Greater),
                    BinaryOperator::LtEq => (Comparator::AtMost, Comparator::AtLeast),
                    BinaryOperator::Gt => (Comparator::Greater, Comparator::Less),
                    BinaryOperator::GtEq => (Comparator::AtLeast, Comparator::AtMost),
                    _ => return None,
                };
                against(left, operator, right).or_else(|| against(right, mirrored, left))
            }
            _ => None,
        }
    }

    fn and(self, other: Self) -> Self {
        if self.0.len() * other.0.len() > MOST_ALTERNATIVES {
            return self;
        }
        Self(
            self.0
                .iter()
                .flat_map(|own| other.0.iter().map(|more| [&own[..], more].concat()))
                .collect(),
        )
    }

    /// One from another server could ask for any amount of work.
    pub(crate) fn bounded(self) -> Self {
        let size: usize = self
            .0
            .iter()
            .flatten()
            .map(|test| 1 + test.values.len())
            .sum();
        if size <= 2000 && self.0.len() <= MOST_ALTERNATIVES {
            self
        } else {
            Self::default()
        }
    }

    pub(crate) fn is_everything(&self) -> bool {
        self.0.iter().any(Vec::is_empty)
    }

    pub(crate) fn overlaps(&self, other: &Self, table: &Definition) -> bool {
        let mut pairs = self
            .0
            .iter()
            .flat_map(|own| other.0.iter().map(move |more| own.iter().chain(more)));
        pairs.any(|tests| {
            is_satisfiable(
                &tests
                    .filter(|test| test.applies_to(table))
                    .collect::<Vec<_>>(),
            )
        })
    }

    /// As SQL, with only the tests of columns that `is_wanted`.
    pub(crate) fn condition(&self, table: &Definition, is_wanted: impl Fn(&str) -> bool) -> String {
        let value = |value: &Value| {
            value
                .as_str()
                .map_or_else(|| value.to_string(), super::literal)
        };
        let test = |test: &ColumnTest| {
            let (sign, values) = (
                serde_json::json!(test.operator),
                test.values.iter().map(value).collect::<Vec<_>>(),
            );
            format!(
                " AND {} {} ({})",
                super::quoted(&test.column),
                sign.as_str().unwrap_or_default(),
                values.join(",")
            )
        };
        let alternative = |tests: &Vec<ColumnTest>| {
            let usable = tests
                .iter()
                .filter(|own| own.applies_to(table) && is_wanted(&own.column));
            format!("1{}", usable.map(test).collect::<String>())
        };
        self.0
            .iter()
            .map(alternative)
            .reduce(|a, b| format!("{a} OR {b}"))
            .unwrap_or("0".into())
    }

    /// The columns that can have only one value, with it.
    pub(crate) fn fixed(&self) -> impl Iterator<Item = (&str, &Value)> {
        let tests = self
            .0
            .iter()
            .take(1)
            .flatten()
            .filter(|test| self.0.iter().all(|tests| tests.contains(test)));
        let fixed = tests.filter(|test| test.operator == Comparator::In && test.values.len() == 1);
        fixed.map(|test| (test.column.as_str(), &test.values[0]))
    }
}

#[cfg(test)]
mod tests {
    use crate::sql::{Predicate, parse_create};

    fn condition(random: &mut fastrand::Rng, depth: u32) -> String {
        let column = ["n", "s"][random.usize(..2)];
        let mut value = || match (column == "n") ^ (random.u8(..8) == 0) {
            true => (random.i32(-2..5)).to_string(),
            false => format!("'{}'", random.u8(..4)),
        };
        let (a, b) = (value(), value());
        let sign = ["=", "<>", "<", "<=", ">", ">="][random.usize(..6)];
        match random.u32(..if depth == 0 { 5 } else { 11 }) {
            0 => format!("{column} IN ({a}, {b})"),
            1 => format!("{column} BETWEEN {a} AND {b}"),
            2 => format!("{a} {sign} {column}"),
            3 | 4 => format!("{column} {sign} {a}"),
            5 => format!("NOT ({})", condition(random, depth - 1)),
            6 | 7 => format!(
                "({} OR {})",
                condition(random, depth - 1),
                condition(random, depth - 1)
            ),
            _ => format!(
                "{} AND {}",
                condition(random, depth - 1),
                condition(random, depth - 1)
            ),
        }
    }

    #[test]
    fn a_region_never_leaves_out_a_row_that_sqlite_selects() {
        let table = parse_create("CREATE TABLE t (n REAL, s VARCHAR(9))").unwrap();
        let sqlite = rusqlite::Connection::open_in_memory().unwrap();
        let rows = "WITH RECURSIVE x(v) AS (SELECT -3 UNION ALL SELECT v + 0.5 FROM x WHERE v < 5), \
            y(v) AS (VALUES (''), ('-1'), ('0'), ('1'), ('1a'), ('2'), ('3'), ('4'), ('5')) SELECT x.v, y.v FROM x, y";
        sqlite
            .execute_batch(&format!(
                "CREATE TABLE t (n REAL, s TEXT); INSERT INTO t {rows}"
            ))
            .unwrap();
        let any = |condition: String| {
            sqlite
                .prepare(&format!("SELECT 1 FROM t WHERE {condition}"))
                .unwrap()
                .exists([])
                .unwrap()
        };
        let (mut random, mut apart) = (fastrand::Rng::with_seed(6), 0);
        for _ in 0..1500 {
            let (a, b) = (condition(&mut random, 2), condition(&mut random, 2));
            let region = |text: &str| Predicate::parse(text).unwrap().unwrap().region();
            assert!(
                !any(format!(
                    "({a}) AND NOT ({})",
                    region(&a).condition(&table, |_| true)
                )),
                "{a}"
            );
            if !region(&a).overlaps(&region(&b), &table) {
                assert!(!any(format!("({a}) AND ({b})")), "{a} and {b}");
                apart += 1;
            }
        }
        assert!(apart > 200, "only {apart} pairs were told apart");
    }
}
