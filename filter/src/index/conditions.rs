//! What must hold where an expression is true, as alternatives of conditions that the index can
//! look up.
//!
//! The conditions are always *necessary*. Where they are also sufficient they are *exact*, and a
//! match needs no check.
//!
//! For example, `@site = 'x' and (@load > 4 or @down)` has two exact cases: `@site = 'x'` with
//! `@load > 4`, and `@site = 'x'` with `@down`. `@site = 'x' and @used > @size mod 2` has one
//! case, `@site = 'x'`, which is not exact.

use std::sync::Arc;

use super::margin::OpenComparison;
use super::probe::{Measure, Place, Position, Probe, Relation};
use crate::xpath::ast::{Expr, Literal};

const MAX_ALTERNATIVES: usize = 512;
/// Each `or` inside an `and` multiplies the alternatives, and so the memory of a subscription.
const MAX_COMBINATIONS: usize = 64;
/// Far more conditions than are ever filed would only make planning slow.
const MAX_PLANNED_CONDITIONS: usize = 32;

/// What a condition asks of the values at its place.
#[derive(Clone, Debug)]
pub(crate) enum Test {
    /// `key` numbers the equality, for the [keyed](super::probe::Base::Keyed) places that start
    /// from it.
    Value {
        relation: Relation,
        numeric: bool,
        value: Arc<Expr>,
        key: Option<usize>,
    },
    Text {
        position: Position,
        value: Arc<Expr>,
    },
    /// The probe has a node, or a true value.
    Holds,
    Threshold {
        measure: Measure,
        strict: bool,
        value: Arc<Expr>,
    },
    /// Two values are compared, and `value` is the margin.
    Margin {
        open: Arc<OpenComparison>,
        value: Arc<Expr>,
    },
}

impl Test {
    pub fn is_equality(&self) -> bool {
        matches!(
            self,
            Self::Value {
                relation: Relation::Equals,
                ..
            }
        )
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Condition {
    pub place: Place,
    /// If there is one, this is evaluated at each node, and tested in place of its string-value.
    pub computed: Option<Arc<Expr>>,
    pub test: Test,
}

impl Condition {
    /// Whether what is read differs with a subscription's literals.
    pub fn probe_has_literals(&self) -> bool {
        match &self.test {
            Test::Margin { open, .. } => open.operands().any(Expr::has_literals),
            _ => self.computed.as_deref().is_some_and(Expr::has_literals),
        }
    }

    /// Makes the probe that reads this condition's values at `place`.
    pub fn probe_at(&self, place: Place, literals: &Arc<[Literal]>) -> Arc<Probe> {
        match &self.test {
            Test::Margin { open, .. } => Probe::of_margins(place, open.clone(), literals),
            _ => Probe::new(place, self.computed.clone(), literals),
        }
    }
}

/// Conditions that hold together.
#[derive(Clone, Debug)]
pub(crate) struct Conjunction {
    pub conditions: Vec<Condition>,
    pub exact: bool,
}

/// At least one of these alternatives holds.
pub(super) type Cases = Vec<Conjunction>;

/// Returns the cases of something that is always true.
pub(super) fn always() -> Cases {
    vec![Conjunction {
        conditions: Vec::new(),
        exact: true,
    }]
}

/// Returns the cases of something that the index cannot look up: everything passes, and is checked.
pub(super) fn unindexed() -> Cases {
    inexact(always())
}

pub(super) fn inexact(mut cases: Cases) -> Cases {
    for case in &mut cases {
        case.exact = false;
    }
    cases
}

/// Returns the cases of `left and right`. If they would be too many, `right` is left to the check.
pub(super) fn both(left: Cases, right: Cases) -> Cases {
    let multiplies = left.len() > 1 && right.len() > 1;
    let is_too_wide = multiplies && left.len() * right.len() > MAX_COMBINATIONS;
    let is_too_long = left
        .iter()
        .any(|case| case.conditions.len() > MAX_PLANNED_CONDITIONS);
    if is_too_wide || is_too_long {
        return inexact(left);
    }

    let mut cases = Cases::new();
    for first in &left {
        for second in &right {
            cases.push(Conjunction {
                conditions: [&first.conditions[..], &second.conditions].concat(),
                exact: first.exact && second.exact,
            });
        }
    }
    cases
}

/// Returns the cases of an `or`. One alternative without conditions makes the others useless.
pub(super) fn either(alternatives: impl Iterator<Item = Cases>) -> Cases {
    let cases: Cases = alternatives.flatten().collect();
    if cases.len() > MAX_ALTERNATIVES || cases.iter().any(|case| case.conditions.is_empty()) {
        return unindexed();
    }
    cases
}
