//! Working out a condition's region from its syntax tree. What is not understood may select any
//! row.

use serde_json::Value;
use sqlparser::ast::{self, BinaryOperator, Expr, InTarget, UnaryOperator};

use super::literals::{read_number, read_text};
use super::region::{Comparator, Region};

const DEEPEST: usize = 100;

/// With a `qualifier`, a column that has another name before its dot belongs to another table.
pub(super) fn region_of_condition(condition: &Expr, qualifier: Option<&str>) -> Region {
    RegionReader { qualifier }.region(condition, 0)
}

struct RegionReader<'q> {
    qualifier: Option<&'q str>,
}

impl RegionReader<'_> {
    fn region(&self, condition: &Expr, depth: usize) -> Region {
        if depth >= DEEPEST {
            return Region::default();
        }
        let part = |part| self.region(part, depth + 1);
        match condition {
            Expr::Nested(inner) => part(inner),
            Expr::BinaryOp {
                left,
                op: BinaryOperator::And,
                right,
            } => part(left).and(part(right)),
            Expr::BinaryOp {
                left,
                op: BinaryOperator::Or,
                right,
            } => part(left).or(part(right)),
            test => self.region_of_test(test).unwrap_or_default(),
        }
    }

    fn region_of_test(&self, test: &Expr) -> Option<Region> {
        match test {
            Expr::In {
                expr,
                target: InTarget::List(list),
                negated: false,
                ..
            } => {
                let values = list.iter().map(constant).collect::<Option<_>>()?;
                Some(Region::of_test(self.column(expr)?, Comparator::In, values))
            }
            Expr::Between {
                expr,
                negated: false,
                low,
                high,
            } => {
                let from_low = self.comparison(expr, Comparator::AtLeast, low)?;
                let up_to_high = self.comparison(expr, Comparator::AtMost, high)?;
                Some(from_low.and(up_to_high))
            }
            Expr::BinaryOp { left, op, right } => {
                let comparator = comparator_of(op)?;
                self.comparison(left, comparator, right)
                    .or_else(|| self.comparison(right, comparator.mirrored(), left))
            }
            _ => None,
        }
    }

    fn comparison(&self, column: &Expr, comparator: Comparator, value: &Expr) -> Option<Region> {
        let column = self.column(column)?;
        let value = constant(value)?;
        Some(Region::of_test(column, comparator, vec![value]))
    }

    fn column<'e>(&self, expr: &'e Expr) -> Option<&'e str> {
        match expr {
            Expr::Identifier(column) => Some(&column.value),
            Expr::CompoundIdentifier(names) => match &names[..] {
                [table, column] if self.is_our_table(&table.value) => Some(&column.value),
                _ => None,
            },
            _ => None,
        }
    }

    fn is_our_table(&self, name: &str) -> bool {
        self.qualifier
            .is_none_or(|qualifier| qualifier.eq_ignore_ascii_case(name))
    }
}

fn comparator_of(operator: &BinaryOperator) -> Option<Comparator> {
    match operator {
        BinaryOperator::Eq => Some(Comparator::In),
        BinaryOperator::NotEq => Some(Comparator::Unequal),
        BinaryOperator::Lt => Some(Comparator::Less),
        BinaryOperator::LtEq => Some(Comparator::AtMost),
        BinaryOperator::Gt => Some(Comparator::Greater),
        BinaryOperator::GtEq => Some(Comparator::AtLeast),
        _ => None,
    }
}

fn constant(expr: &Expr) -> Option<Value> {
    let (sign, unsigned) = match expr {
        Expr::UnaryOp {
            op: UnaryOperator::Minus,
            expr,
        } => ("-", &**expr),
        _ => ("", expr),
    };
    let Expr::Value(value) = unsigned else {
        return None;
    };
    match &value.value {
        ast::Value::Number(digits, _) => read_number(&format!("{sign}{digits}")),
        ast::Value::SingleQuotedString(text) if sign.is_empty() => Some(read_text(text)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use rusqlite::Connection;

    use crate::sql::{Predicate, parse_create};

    const SAMPLE_ROWS: &str = "
        CREATE TABLE t (n REAL, s TEXT);
        WITH RECURSIVE
            x(v) AS (SELECT -3 UNION ALL SELECT v + 0.5 FROM x WHERE v < 5),
            y(v) AS (VALUES (''), ('-1'), ('0'), ('1'), ('1a'), ('2'), ('3'), ('4'), ('5'))
        INSERT INTO t SELECT x.v, y.v FROM x, y";

    /// One value in eight is not of its column's type.
    fn random_value(random: &mut Rng, column: &str) -> String {
        let is_mistyped = random.u8(..8) == 0;
        if (column == "n") != is_mistyped {
            random.i32(-2..5).to_string()
        } else {
            format!("'{}'", random.u8(..4))
        }
    }

    fn random_condition(random: &mut Rng, depth: u32) -> String {
        let column = ["n", "s"][random.usize(..2)];
        let a = random_value(random, column);
        let b = random_value(random, column);
        let sign = ["=", "<>", "<", "<=", ">", ">="][random.usize(..6)];
        let forms = if depth == 0 { 5 } else { 11 };
        let form = random.u32(..forms);
        let mut part = || random_condition(random, depth - 1);
        match form {
            0 => format!("{column} IN ({a}, {b})"),
            1 => format!("{column} BETWEEN {a} AND {b}"),
            2 => format!("{a} {sign} {column}"),
            3 | 4 => format!("{column} {sign} {a}"),
            5 => format!("NOT ({})", part()),
            6 | 7 => format!("({} OR {})", part(), part()),
            _ => format!("{} AND {}", part(), part()),
        }
    }

    #[test]
    fn a_region_never_leaves_out_a_row_that_sqlite_selects() {
        let table = parse_create("CREATE TABLE t (n REAL, s VARCHAR(9))").unwrap();
        let sqlite = Connection::open_in_memory().unwrap();
        sqlite.execute_batch(SAMPLE_ROWS).unwrap();
        let selects_any = |condition: String| {
            let select = format!("SELECT 1 FROM t WHERE {condition}");
            sqlite.prepare(&select).unwrap().exists([]).unwrap()
        };
        let region = |text: &str| Predicate::parse(text).unwrap().unwrap().region;

        let mut random = Rng::with_seed(6);
        let mut apart = 0;
        for _ in 0..1500 {
            let a = random_condition(&mut random, 2);
            let b = random_condition(&mut random, 2);
            let inside = region(&a).condition(&table, &|_| true);
            assert!(!selects_any(format!("({a}) AND NOT ({inside})")), "{a}");

            if !region(&a).overlaps(&region(&b), &table) {
                assert!(!selects_any(format!("({a}) AND ({b})")), "{a} and {b}");
                apart += 1;
            }
        }
        assert!(apart > 200, "only {apart} pairs were told apart");
    }
}
