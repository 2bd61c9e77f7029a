//! Comparisons of two values, with one constant left open: `@load > @max + ?`.
//!
//! That constant is the *margin*. Subscriptions that differ only in it share one
//! [`OpenComparison`], and are sorted by it as others are by a threshold.
//! [`crossing`](super::crossing) finds the margins that pass at a node.
//!
//! # Invariant
//!
//! As a margin of one sign grows, the comparison changes its outcome at most once, whatever the
//! document holds. This is why the margin must go through all its products before any sum:
//!
//! - Rounding never reverses the order of two results.
//! - Products keep one sign, so they are zero or infinite only at an end of the range. Sums come
//!   after them, and are infinite with a given sign only at one end.
//! - So `0 * Inf` and `Inf - Inf` give NaN only at one end, and the result is the same everywhere
//!   else.
//!
//! `(@a + ?) * @b` is refused, as an infinite `@b` would give NaN in the middle of the range.

use crate::xpath::ast::{Comparison, Expr, Literal, Operator, Type};
use crate::xpath::display::ShownOperand;

/// One operation on the way from the margin to its side of the comparison.
#[derive(Clone, Debug)]
pub(crate) struct Term {
    pub operator: Operator,
    pub operand: Expr,
    /// The operand is written before the operator, as in `@max - ?`.
    pub operand_is_first: bool,
}

impl Term {
    fn is_sum(&self) -> bool {
        matches!(self.operator, Operator::Add | Operator::Subtract)
    }

    /// Whether the result falls as the margin rises, given positive operands.
    fn reverses(&self) -> bool {
        self.operand_is_first && matches!(self.operator, Operator::Subtract | Operator::Divide)
    }
}

/// `subject` is compared with what the terms make of a margin.
#[derive(Clone, Debug)]
pub(crate) struct OpenComparison {
    pub subject: Expr,
    /// This is never a test of equality.
    pub comparison: Comparison,
    pub terms: Vec<Term>,
    /// The whole comparison stands inside `not()`.
    pub negated: bool,
}

/// A constant, and the terms that lead from it to a whole expression.
struct Opening {
    margin: Expr,
    terms: Vec<Term>,
}

impl OpenComparison {
    /// Takes the margin out of an ordering of two values. The right side is tried first.
    pub fn split(comparison: Comparison, pair: &[Expr; 2], negated: bool) -> Option<(Self, Expr)> {
        let [left, right] = pair;
        if left.kind() == Type::Boolean || right.kind() == Type::Boolean {
            return None;
        }

        let (subject, comparison, opening) = match open(right) {
            Some(opening) => (left, comparison, opening),
            None => (right, comparison.mirrored(), open(left)?),
        };
        let open = Self {
            subject: subject.clone(),
            comparison,
            terms: opening.terms,
            negated,
        };
        Some((open, opening.margin))
    }

    /// Returns what is read from the document.
    pub fn operands(&self) -> impl Iterator<Item = &Expr> {
        let of_terms = self.terms.iter().map(|term| &term.operand);
        std::iter::once(&self.subject).chain(of_terms)
    }

    /// Returns 1 or -1. A margin is filed times this, so that the low bounds are those that pass
    /// when the operands are positive. That is the quicker lookup, and no answer depends on it.
    pub fn orientation(&self) -> f64 {
        let mut low_margins_pass = self.comparison.is_below() == self.negated;
        for term in &self.terms {
            low_margins_pass ^= term.reverses();
        }
        if low_margins_pass { 1.0 } else { -1.0 }
    }

    /// Writes the comparison with `margin` in its open place.
    pub fn describe(&self, margin: &str, literals: &[Literal]) -> String {
        let mut side = margin.to_owned();
        for (number, term) in self.terms.iter().enumerate() {
            if number > 0 {
                side = format!("({side})");
            }
            let operator = term.operator;
            let operand = ShownOperand(&term.operand, literals);
            side = if term.operand_is_first {
                format!("{operand} {operator} {side}")
            } else {
                format!("{side} {operator} {operand}")
            };
        }

        let subject = ShownOperand(&self.subject, literals);
        let text = format!("{subject} {} {side}", self.comparison);
        if self.negated {
            format!("not({text})")
        } else {
            text
        }
    }
}

/// Finds the first constant in arithmetic that can be a margin.
fn open(expr: &Expr) -> Option<Opening> {
    let Expr::Arithmetic(first, rest) = expr else {
        return None;
    };

    // A divisor is tried last, as it is seldom what varies: `@size div 100 * 90`.
    let mut places: Vec<usize> = (0..=rest.len()).collect();
    places.sort_by_key(|&place| place > 0 && rest[place - 1].0 == Operator::Divide);
    places
        .into_iter()
        .filter_map(|place| open_at(first, rest, place))
        .find(|opening| changes_at_most_once(&opening.terms))
}

/// Looks for the margin in one operand of arithmetic. The first has the place 0.
fn open_at(first: &Expr, rest: &[(Operator, Expr)], place: usize) -> Option<Opening> {
    let (before, after) = rest.split_at(place);
    let holder = before.last().map_or(first, |(_, operand)| operand);
    let mut opening = match holder.anchor() {
        Some(_) => open(holder)?,
        None => Opening {
            margin: holder.clone(),
            terms: Vec::new(),
        },
    };

    if let Some(((operator, _), earlier)) = before.split_last() {
        let operand = if earlier.is_empty() {
            first.clone()
        } else {
            Expr::Arithmetic(Box::new(first.clone()), earlier.to_vec())
        };
        opening.terms.push(Term {
            operator: *operator,
            operand,
            operand_is_first: true,
        });
    }
    for (operator, operand) in after {
        opening.terms.push(Term {
            operator: *operator,
            operand: operand.clone(),
            operand_is_first: false,
        });
    }
    Some(opening)
}

fn changes_at_most_once(terms: &[Term]) -> bool {
    let has_remainder = terms.iter().any(|term| term.operator == Operator::Modulo);
    !has_remainder && terms.is_sorted_by_key(Term::is_sum)
}
