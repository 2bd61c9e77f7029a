//! Finds exactly which [margins](super::margin) pass at one node.
//!
//! Algebra is not enough: `0.3 > 0.1 + ?` and `0.3 - 0.1 > ?` round differently. So it gives only
//! a guess. The comparison itself is then tried on the doubles around that, with the evaluator's
//! arithmetic, until two neighbours have different outcomes.

use smallvec::SmallVec;

use super::bounds::Passed;
use super::margin::OpenComparison;
use crate::xpath::ast::{Axis, Expr, Operator, Type};
use crate::xpath::eval::{Evaluated, Evaluator};
use crate::{Document, Node, number};

/// The bits of the doubles from zero up to this are in the order of their values.
const GREATEST: u64 = f64::MAX.to_bits();

/// An open comparison with the numbers of one node filled in.
pub(super) struct Crossing<'c> {
    open: &'c OpenComparison,
    subject: f64,
    /// Each term has the value of its operand here.
    operands: SmallVec<[f64; 4]>,
}

impl<'c> Crossing<'c> {
    pub fn read(
        open: &'c OpenComparison,
        evaluator: &mut Evaluator<'_, '_>,
        node: Node,
    ) -> Evaluated<Self> {
        let subject = read_subject(open, evaluator, node)?;
        let mut operands = SmallVec::new();
        for term in &open.terms {
            let operand = match lone_attribute(evaluator.doc, &term.operand, node) {
                Some(number) => number,
                None => evaluator.number(&term.operand, node.into())?,
            };
            operands.push(operand);
        }
        Ok(Self {
            open,
            subject,
            operands,
        })
    }

    /// Returns the bounds that pass, among those of the finite margins with one sign.
    pub fn passed(&self, negative: bool) -> Passed {
        let sign = if negative { -1.0 } else { 1.0 };
        let passes = |bits| self.passes(sign * f64::from_bits(bits));
        let small_ones_pass = passes(0);
        if small_ones_pass == passes(GREATEST) {
            return if small_ones_pass {
                Passed::ALL
            } else {
                Passed::NONE
            };
        }

        let guess = self.solve().abs().to_bits();
        let last_small = last_where(guess, |bits| passes(bits) == small_ones_pass);
        let last_to_pass = last_small + u64::from(!small_ones_pass);

        let bound_sign = sign * self.open.orientation();
        let bound = bound_sign * f64::from_bits(last_to_pass);
        if small_ones_pass == (bound_sign > 0.0) {
            Passed::up_to(bound)
        } else {
            Passed::starting_at(bound)
        }
    }

    #[inline]
    fn passes(&self, margin: f64) -> bool {
        let mut side = margin;
        for (term, &operand) in self.open.terms.iter().zip(&self.operands) {
            side = if term.operand_is_first {
                term.operator.apply(operand, side)
            } else {
                term.operator.apply(side, operand)
            };
        }
        self.open.comparison.holds(self.subject, side) != self.open.negated
    }

    /// Returns about the margin at which the two sides are equal.
    fn solve(&self) -> f64 {
        let mut margin = self.subject;
        for (term, &operand) in self.open.terms.iter().zip(&self.operands).rev() {
            margin = match (term.operator, term.operand_is_first) {
                (Operator::Add, _) => margin - operand,
                (Operator::Subtract, true) => operand - margin,
                (Operator::Subtract, false) => margin + operand,
                (Operator::Divide, true) => operand / margin,
                (Operator::Divide, false) => margin * operand,
                _ => margin / operand,
            };
        }
        margin
    }
}

/// Reads the commonest operand without the evaluator: a path such as `@max` that finds one node.
#[inline]
fn lone_attribute(doc: &Document, operand: &Expr, node: Node) -> Option<f64> {
    let [step] = operand.relative_steps()? else {
        return None;
    };
    if step.axis != Axis::Attribute || !step.predicates.is_empty() {
        return None;
    }

    let name = step.test.plain_name()?;
    let attributes = doc.attributes(node.index);
    let mut named = attributes.filter(|&attribute| doc.is_named(doc.slot(attribute), name));
    let (Some(only), None) = (named.next(), named.next()) else {
        return None;
    };
    doc.simple_value(only).map(number::parse)
}

/// A node-set passes if any node does, so its most extreme number stands for it.
fn read_subject(
    open: &OpenComparison,
    evaluator: &mut Evaluator<'_, '_>,
    node: Node,
) -> Evaluated<f64> {
    if let Some(number) = lone_attribute(evaluator.doc, &open.subject, node) {
        return Ok(number);
    }
    if open.subject.kind() != Type::Nodes {
        return evaluator.number(&open.subject, node.into());
    }

    let mut extreme = f64::NAN;
    evaluator.find(&open.subject, node.into(), &mut |evaluator, node| {
        let number = number::parse(&evaluator.value_of(node)?);
        extreme = if open.comparison.is_below() {
            extreme.min(number)
        } else {
            extreme.max(number)
        };
        Ok(false)
    })?;
    Ok(extreme)
}

/// Returns the last number for which `holds` is true. It must be true from 0 to there, and false
/// from there to [`GREATEST`]. The cost is the logarithm of how far off the guess is.
fn last_where(guess: u64, mut holds: impl FnMut(u64) -> bool) -> u64 {
    let mut low = 0;
    let mut high = GREATEST;
    let mut next = guess.clamp(1, GREATEST - 1);
    let mut stride = 1_u64;
    while high - low > 1 {
        if holds(next) {
            low = next;
            next = next.saturating_add(stride);
        } else {
            high = next;
            next = next.saturating_sub(stride);
        }
        // Once a stride overshoots, the rest of the search is by halves.
        if next <= low || next >= high {
            next = low.midpoint(high);
        }
        stride = stride.saturating_mul(4);
    }
    low
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_is_right_from_any_guess_and_short_from_a_good_one() {
        let mut random = fastrand::Rng::with_seed(3);
        for last in [0, 1, 1 << 40, GREATEST - 2, GREATEST - 1] {
            let tries_from = |guess| {
                let mut tries = 0;
                let found = last_where(guess, |number| {
                    tries += 1;
                    number <= last
                });
                assert_eq!(found, last);
                tries
            };
            assert!(tries_from(last) <= 2);
            assert!(tries_from(last + 3) <= 6);
            for guess in [0, u64::MAX, random.u64(..GREATEST)] {
                assert!(tries_from(guess) <= 100);
            }
        }
    }
}
