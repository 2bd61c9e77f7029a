//! What an expression might select, were the values known that it compares as numbers.
//!
//! XPath has no third truth value: `N/A > 5` is as false as `1 > 5`. Rewriting each such
//! comparison, so that an unknown operand counts in favour of a match, tells the two apart.

use super::XPath;
use super::ast::{Comparison, Expr, Start, Type};
use super::fit::inputs;
use super::signatures::Function;
use super::trend::lack_of_data;

impl XPath {
    /// The expression with the benefit of the doubt: a value that is present but no number, such as
    /// `NaN` or `N/A`, decides a numeric comparison in favour of a match. `None` if there is no
    /// such comparison. It is displayed as this one is.
    pub fn with_unknowns_matching(&self) -> Option<Self> {
        let mut expr = self.written.clone();
        if favour(&mut expr, true) {
            Some(self.rewritten(expr))
        } else {
            None
        }
    }
}

/// Makes unknown values turn `expr` to `wanted`, and says whether that changed it.
fn favour(expr: &mut Expr, wanted: bool) -> bool {
    match expr {
        Expr::Or(parts)
        | Expr::And(parts)
        | Expr::Union(parts)
        | Expr::Call(Function::Boolean, parts) => favour_each(parts, wanted),
        Expr::Call(Function::Not, parts) => favour_each(parts, !wanted),
        Expr::Filter(inner, predicates) => {
            let is_inner_changed = favour(inner, wanted);
            let is_predicate_changed = favour_each(predicates, wanted);
            is_inner_changed || is_predicate_changed
        }
        Expr::Path(path) => {
            let mut is_changed = false;
            if let Start::Nodes(inner) = &mut path.start {
                is_changed |= favour(inner, wanted);
            }
            for step in &mut path.steps {
                is_changed |= favour_each(&mut step.predicates, wanted);
            }
            is_changed
        }
        _ => favour_test(expr, wanted),
    }
}

fn favour_test(test: &mut Expr, wanted: bool) -> bool {
    let about_numbers = match test {
        Expr::Compare(comparison, operands) => doubt_about(*comparison, operands),
        _ => None,
    };
    let doubts = Vec::from_iter(about_numbers.into_iter().chain(lack_of_data(test)));
    if doubts.is_empty() {
        return false;
    }
    let doubt = Expr::Or(doubts);
    *test = if wanted {
        Expr::Or(vec![test.clone(), doubt])
    } else {
        Expr::And(vec![test.clone(), Expr::Call(Function::Not, vec![doubt])])
    };
    true
}

fn favour_each(parts: &mut [Expr], wanted: bool) -> bool {
    let mut is_changed = false;
    for part in parts {
        is_changed |= favour(part, wanted);
    }
    is_changed
}

/// A test of whether an operand is unknown. `None` unless the comparison is one of numbers.
fn doubt_about(comparison: Comparison, operands: &[Expr; 2]) -> Option<Expr> {
    let has = |kind| operands.iter().any(|operand| operand.kind() == kind);
    if has(Type::Boolean) || (comparison.is_equality() && !has(Type::Number)) {
        return None;
    }
    let tests: Vec<Expr> = operands.iter().filter_map(unknown_test).collect();
    if tests.is_empty() {
        return None;
    }
    Some(Expr::Or(tests))
}

/// Makes a test of whether one operand is unknown, unless it reads nothing from the document.
fn unknown_test(operand: &Expr) -> Option<Expr> {
    if operand.kind() == Type::Nodes {
        let predicate = is_nan(Expr::context_node());
        return Some(Expr::Filter(Box::new(operand.clone()), vec![predicate]));
    }

    // What is computed from an absent value is NaN too, but an absence is a known fact.
    let mut conditions: Vec<Expr> = inputs(operand).into_iter().cloned().collect();
    if conditions.is_empty() {
        return None;
    }
    conditions.push(is_nan(operand.clone()));
    Some(Expr::And(conditions))
}

/// Only NaN differs from itself.
pub(super) fn is_nan(value: Expr) -> Expr {
    let number = Expr::Call(Function::Number, vec![value]);
    Expr::Compare(Comparison::NotEqual, Box::new([number.clone(), number]))
}
