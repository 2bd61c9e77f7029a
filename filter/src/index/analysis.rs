//! Finds the [conditions](super::conditions) that an expression implies.

use std::sync::Arc;

use super::conditions::{Cases, Test, always, both, either, inexact, unindexed};
use super::probe::Position;
use super::site::{ConstantTest, MAX_PROBE_STEPS, Site};
use crate::xpath::ast::{Axis, Comparison, Expr, Start, Step, Type};
use crate::xpath::signatures::Function;

/// The analysis recurses once for each equality that picks out nodes.
const MAX_KEYS: usize = 64;

/// Something that must be true of a node.
#[derive(Clone, Copy)]
pub(super) enum Need<'e> {
    True(&'e Expr),
    /// The steps lead to a node. With a test, they lead to one whose value passes it.
    Reaches(&'e [Step], Option<ConstantTest<'e>>),
}

/// Splits a comparison with a constant into its other operand and the test on that.
pub(super) fn against_constant(expr: &Expr) -> Option<(&Expr, ConstantTest<'_>)> {
    let Expr::Compare(comparison, pair) = expr else {
        return None;
    };
    let [left, right] = &**pair;
    if left.kind() == Type::Boolean || right.kind() == Type::Boolean {
        return None;
    }

    let test = |comparison, constant| ConstantTest {
        comparison,
        constant,
        negated: false,
    };
    match (left.anchor(), right.anchor()) {
        (Some(_), None) => Some((left, test(*comparison, right))),
        (None, Some(_)) => Some((right, test(comparison.mirrored(), left))),
        _ => None,
    }
}

/// Returns the predicates of a step as needs. Positions cannot be looked up, so the needs of a
/// positional step are not all that it asks.
pub(super) fn needs_of(step: &Step) -> Vec<Need<'_>> {
    let conjuncts = step
        .predicates
        .iter()
        .filter(|predicate| predicate.kind() != Type::Number)
        .flat_map(Expr::conjuncts);
    // Inside an `and`, a number is a truth value and no position.
    conjuncts
        .filter(|test| test.kind() == Type::Number || !test.is_positional())
        .map(Need::True)
        .collect()
}

/// An equality that picks out nodes, and the site of those nodes.
struct Narrowing {
    cases: Cases,
    site: Site,
}

#[derive(Default)]
pub(super) struct Analysis {
    key_count: usize,
}

impl Analysis {
    /// Returns the cases in which some node of the site meets all the needs.
    pub fn all(&mut self, mut needs: Vec<Need<'_>>, site: &Site) -> Cases {
        if needs.is_empty() && !site.single {
            return site.condition(None, Test::Holds);
        }
        if site.single || needs.len() == 1 {
            return self.separately(always(), needs, site);
        }

        // Several needs must meet at one node. An equality among them picks out the nodes for the
        // others.
        for at in 0..needs.len() {
            if let Some(narrowing) = self.narrow(needs[at], site) {
                needs.remove(at);
                let others = self.all(needs, &narrowing.site);
                return both(narrowing.cases, others);
            }
        }
        self.separately(unindexed(), needs, site)
    }

    /// Adds each need to `cases`, without asking that they meet at one node.
    fn separately(&mut self, mut cases: Cases, needs: Vec<Need<'_>>, site: &Site) -> Cases {
        for need in needs {
            cases = both(cases, self.one(need, site));
        }
        cases
    }

    /// Makes a key of a need such as `@NAME = 'load'`.
    fn narrow(&mut self, need: Need<'_>, site: &Site) -> Option<Narrowing> {
        let Need::True(expr) = need else { return None };
        let (operand, test) = against_constant(expr)?;
        let steps = operand.relative_steps()?;
        let is_down = steps
            .iter()
            .all(|step| matches!(step.axis, Axis::Child | Axis::Attribute));
        if test.comparison != Comparison::Equal || !is_down || self.key_count >= MAX_KEYS {
            return None;
        }

        let mut cases = site.along(steps)?.compare(None, test);
        let condition = cases.first_mut()?.conditions.first_mut()?;
        let Test::Value { key, .. } = &mut condition.test else {
            return None;
        };
        self.key_count += 1;
        *key = Some(self.key_count);

        let site = site.keyed(self.key_count, steps.len());
        Some(Narrowing { cases, site })
    }

    fn one(&mut self, need: Need<'_>, site: &Site) -> Cases {
        match need {
            Need::True(expr) => self.truth(expr, site),
            Need::Reaches([], None) => self.all(Vec::new(), site),
            Need::Reaches([], Some(test)) => site.compare(None, test),
            Need::Reaches(steps, _) if steps.len() > MAX_PROBE_STEPS => unindexed(),
            Need::Reaches([step, rest @ ..], test) => {
                let Some(next) = site.step(step) else {
                    return unindexed();
                };
                let mut needs = needs_of(step);
                if !rest.is_empty() || test.is_some() {
                    needs.push(Need::Reaches(rest, test));
                }
                let cases = self.all(needs, &next);
                if step.positional {
                    inexact(cases)
                } else {
                    cases
                }
            }
        }
    }

    /// Returns the cases in which a node-set has a node, or one that passes the test.
    fn nodes(&mut self, expr: &Expr, test: Option<ConstantTest<'_>>, site: &Site) -> Cases {
        match expr {
            Expr::Path(path) => {
                let need = Need::Reaches(&path.steps, test);
                match path.start {
                    Start::Context => self.one(need, site),
                    Start::Root if site.single => self.one(need, &Site::root()),
                    Start::Root => inexact(self.one(need, &Site::root())),
                    Start::Nodes(_) => unindexed(),
                }
            }
            Expr::Union(arms) => either(arms.iter().map(|arm| self.nodes(arm, test, site))),
            _ => unindexed(),
        }
    }

    /// Returns the cases in which `expr` is true.
    fn truth(&mut self, expr: &Expr, site: &Site) -> Cases {
        if let Some((operand, test)) = against_constant(expr) {
            return match operand.kind() {
                Type::Nodes => self.nodes(operand, Some(test), site),
                _ => site.compare(Some(operand), test),
            };
        }

        match expr {
            Expr::Or(parts) => either(parts.iter().map(|part| self.truth(part, site))),
            Expr::And(_) => {
                let needs = expr.conjuncts().into_iter().map(Need::True).collect();
                self.all(needs, site)
            }
            Expr::Path(_) | Expr::Union(_) => self.nodes(expr, None, site),
            Expr::Call(Function::Boolean, inner) => self.truth(&inner[0], site),
            _ if !expr.has_literals() => shared_test(Function::Boolean, expr, site),
            Expr::Compare(..) => site.compare_values(expr, false),
            Expr::Call(Function::Not, inner) if site.single => falsehood(&inner[0], site),
            Expr::Call(function, arguments) => text_search(*function, arguments, site),
            _ => unindexed(),
        }
    }
}

/// Returns the cases in which `expr` is false at a site that is one node.
fn falsehood(expr: &Expr, site: &Site) -> Cases {
    if let Some((operand, mut test)) = against_constant(expr) {
        test.negated = true;
        if let Some(steps) = operand.relative_steps() {
            return match site.along(steps) {
                Some(end) => end.compare(None, test),
                None => unindexed(),
            };
        }
        if operand.kind() != Type::Nodes {
            return site.compare(Some(operand), test);
        }
    }

    match expr {
        Expr::Or(parts) => {
            let mut cases = always();
            for part in parts {
                cases = both(cases, falsehood(part, site));
            }
            cases
        }
        Expr::And(parts) => either(parts.iter().map(|part| falsehood(part, site))),
        _ if !expr.has_literals() => shared_test(Function::Not, expr, site),
        Expr::Compare(..) => site.compare_values(expr, true),
        _ => unindexed(),
    }
}

/// An expression without literals is the same in every subscription, so it is tested once for all.
fn shared_test(function: Function, expr: &Expr, site: &Site) -> Cases {
    let computed = Expr::Call(function, vec![expr.clone()]);
    site.condition(Some(computed), Test::Holds)
}

/// Returns the cases of a call such as `contains(title, 'storm')`.
fn text_search(function: Function, arguments: &[Expr], site: &Site) -> Cases {
    let [text, needle] = arguments else {
        return unindexed();
    };
    if needle.anchor().is_some() {
        return unindexed();
    }
    let position = match function {
        Function::StartsWith => Position::Start,
        Function::EndsWith => Position::End,
        Function::Contains | Function::Matches => Position::Anywhere,
        _ => return unindexed(),
    };

    let is_own_value = text.relative_steps().is_some_and(<[Step]>::is_empty);
    let computed = if is_own_value {
        None
    } else {
        Some(text.clone())
    };
    let value = Arc::new(needle.clone());
    let cases = site.condition(computed, Test::Text { position, value });

    // Only a piece of plain text from a pattern is filed.
    if function == Function::Matches {
        inexact(cases)
    } else {
        cases
    }
}
