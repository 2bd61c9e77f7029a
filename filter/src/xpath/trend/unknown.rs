//! Too little data must not make a match.
//!
//! It gives NaN, for which `>` and `=` are false. But `!=` and `not(… > 5)` are true of NaN, so
//! such a condition gets a guard.

use crate::xpath::ast::{Comparison, Expr, Start, Type};
use crate::xpath::signatures::Function;
use crate::xpath::unknown::is_nan;

/// Guards a whole expression. One that gives a number or a text is a value, and must stay one.
pub(in crate::xpath) fn guard_whole(expr: &mut Expr) {
    match expr.kind() {
        Type::Boolean | Type::Nodes => guard(expr, false),
        Type::Number | Type::Text => guard_within(expr),
    }
}

/// Makes `condition` turn out as `outcome` wherever a function of time in it lacks data.
fn guard(condition: &mut Expr, outcome: bool) {
    match condition {
        Expr::Or(parts)
        | Expr::And(parts)
        | Expr::Union(parts)
        | Expr::Call(Function::Boolean, parts) => guard_each(parts, outcome),
        Expr::Call(Function::Not, parts) => guard_each(parts, !outcome),
        Expr::Filter(inner, predicates) => {
            guard(inner, outcome);
            guard_predicates(predicates, outcome);
        }
        Expr::Path(path) => {
            if let Start::Nodes(inner) = &mut path.start {
                guard(inner, outcome);
            }
            for step in &mut path.steps {
                guard_predicates(&mut step.predicates, outcome);
            }
        }
        _ => guard_test(condition, outcome),
    }
}

fn guard_each(conditions: &mut [Expr], outcome: bool) {
    for condition in conditions {
        guard(condition, outcome);
    }
}

/// A predicate that is a number is a position, and must stay one.
fn guard_predicates(predicates: &mut [Expr], outcome: bool) {
    for predicate in predicates {
        if predicate.kind() != Type::Number {
            guard(predicate, outcome);
        }
    }
}

fn guard_test(test: &mut Expr, outcome: bool) {
    let lack = lack_of_data(test);
    guard_within(test);
    let Some(lack) = lack else {
        return;
    };
    if outcome {
        *test = Expr::Or(vec![test.clone(), lack]);
    } else if !is_false_of_nan(test) {
        *test = Expr::And(vec![test.clone(), Expr::Call(Function::Not, vec![lack])]);
    }
}

/// The paths within a value, as in `count(…)`, select no record that lacks data.
fn guard_within(value: &mut Expr) {
    match value {
        Expr::Path(_) | Expr::Filter(..) | Expr::Union(_) => guard(value, false),
        Expr::Or(operands) | Expr::And(operands) | Expr::Call(_, operands) => {
            operands.iter_mut().for_each(guard_within);
        }
        Expr::Compare(_, pair) => pair.iter_mut().for_each(guard_within),
        Expr::Negate(inner) => guard_within(inner),
        Expr::Arithmetic(first, rest) => {
            guard_within(first);
            for (_, term) in rest {
                guard_within(term);
            }
        }
        _ => {}
    }
}

/// The usual threshold needs no guard, and so the index alone decides it.
fn is_false_of_nan(test: &Expr) -> bool {
    match test {
        Expr::Compare(Comparison::NotEqual, _) => false,
        Expr::Compare(_, pair) => pair.iter().all(passes_nan_on),
        _ => test.kind() == Type::Number && passes_nan_on(test),
    }
}

/// Whether a value is NaN if a function of time in it is.
fn passes_nan_on(value: &Expr) -> bool {
    match value.kind() {
        Type::Number => value.operands().into_iter().all(passes_nan_on),
        Type::Nodes => true,
        Type::Text => !value.has_trends(),
        Type::Boolean => false,
    }
}

/// Makes a test of whether a function of time in `value` lacks data, if it has any.
pub(in crate::xpath) fn lack_of_data(value: &Expr) -> Option<Expr> {
    let tests: Vec<Expr> = numbers_over_time(value)
        .into_iter()
        .map(|number| is_nan(number.clone()))
        .collect();
    (!tests.is_empty()).then_some(Expr::Or(tests))
}

/// The outermost parts that are NaN for lack of data: the calls, and the aggregates over them.
fn numbers_over_time(value: &Expr) -> Vec<&Expr> {
    match value {
        Expr::Trend(_) => vec![value],
        Expr::Call(function, _) if function.is_aggregate() && value.has_trends() => vec![value],
        _ => value
            .operands()
            .into_iter()
            .flat_map(numbers_over_time)
            .collect(),
    }
}
