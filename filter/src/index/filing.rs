//! A branch's conditions in the order they are looked up, and their keys for one subscription's
//! literals.

use std::sync::{Arc, LazyLock};

use regex_syntax::hir::{Hir, HirKind};

use super::conditions::{Condition, Conjunction, Test};
use super::needles::MAX_NEEDLE;
use super::probe::{Base, Measure, Place, Position, Probe};
use super::sieve::{Filing, Gate, Gauge, Key, KeyBytes, Question, Scale};
use crate::xpath::ast::{Expr, Literal};
use crate::xpath::compare::number_key;
use crate::xpath::eval::Evaluator;
use crate::xpath::memo::Memo;
use crate::{Document, Node};

/// Lookups recurse once for each condition.
const MAX_CONDITIONS: usize = 10;
/// An entry of the tree of bounds has room for this many.
const MAX_THRESHOLDS: usize = 2;

/// One alternative of a route.
#[derive(Debug)]
pub(crate) struct Branch {
    pub stages: Box<[Stage]>,
    pub exact: bool,
}

/// One condition of a branch, with the probes that all its subscriptions share.
#[derive(Debug)]
pub(crate) struct Stage {
    condition: Condition,
    /// This is `None` if the probe differs with a subscription's literals.
    shared_probe: Option<Arc<Probe>>,
    gate: Option<GatePlan>,
}

/// Where a threshold beside a key puts its [`Gate`].
#[derive(Debug)]
struct GatePlan {
    /// The key is this one among the branch's equalities.
    equality: usize,
    /// This reads the threshold's values, starting from the key.
    probe: Arc<Probe>,
}

/// The order of lookups. Hash lookups narrow the most, so they come first. Thresholds end the
/// chain.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Equality,
    /// The equality is a key, or starts from one.
    KeyedEquality,
    Text,
    Holds,
    Inequality,
    Threshold,
}

fn rank(condition: &Condition) -> Rank {
    let starts_from_key = matches!(condition.place.base, Base::Keyed(_));
    match &condition.test {
        Test::Value { .. } if !condition.test.is_equality() => Rank::Inequality,
        Test::Value { key, .. } if key.is_some() || starts_from_key => Rank::KeyedEquality,
        Test::Value { .. } => Rank::Equality,
        Test::Text { .. } => Rank::Text,
        Test::Holds => Rank::Holds,
        Test::Threshold { .. } | Test::Margin { .. } => Rank::Threshold,
    }
}

impl Branch {
    pub fn new(case: Conjunction) -> Self {
        let mut conditions = case.conditions;
        let planned = conditions.len();
        conditions.sort_by_key(rank);
        let first_threshold =
            conditions.partition_point(|condition| rank(condition) < Rank::Threshold);
        conditions.truncate(MAX_CONDITIONS.min(first_threshold + MAX_THRESHOLDS));
        let exact = case.exact && conditions.len() == planned;

        // Each equality so far has an entry here, with its number if it is a key.
        let mut equalities = Vec::new();
        let mut stages = Vec::with_capacity(conditions.len());
        for mut condition in conditions {
            // Now that the order is fixed, a key's number becomes how many equalities back it is.
            if let Base::Keyed(key) = &mut condition.place.base {
                let latest_first = equalities.iter().rev();
                *key = latest_first
                    .take_while(|earlier| **earlier != Some(*key))
                    .count();
            }
            if let Test::Value { key, .. } = condition.test
                && condition.test.is_equality()
            {
                equalities.push(key);
            }
            stages.push(Stage::new(condition, equalities.len()));
        }
        Self {
            stages: stages.into(),
            exact,
        }
    }

    /// How well the conditions are likely to narrow.
    pub fn sharpness(&self) -> usize {
        let weight = |stage: &Stage| {
            if rank(&stage.condition) <= Rank::Text {
                4
            } else {
                1
            }
        };
        self.stages.iter().map(weight).sum()
    }

    /// Returns where a subscription with these literals is filed.
    pub fn filing(&self, literals: &Arc<[Literal]>) -> Filing {
        static NO_DOCUMENT: LazyLock<Document> = LazyLock::new(Document::default);
        let mut constants = Evaluator {
            doc: &NO_DOCUMENT,
            literals,
            memo: &mut Memo::default(),
            steps_left: u64::MAX,
        };

        let mut filing = Filing {
            exact: self.exact,
            ..Filing::default()
        };
        for stage in &self.stages {
            let is_filed = stage.file(&mut constants, literals, &mut filing).is_some();
            filing.exact &= is_filed;
        }
        filing
    }
}

impl Stage {
    fn new(condition: Condition, equalities_before: usize) -> Self {
        if condition.probe_has_literals() {
            return Self {
                condition,
                shared_probe: None,
                gate: None,
            };
        }

        let probe_at = |place| condition.probe_at(place, &Arc::default());
        let shared_probe = Some(probe_at(condition.place.clone()));
        let mut gate = None;
        if let Test::Threshold { .. } = condition.test
            && let Base::Keyed(back) = condition.place.base
        {
            let from_key = Place {
                base: Base::Keyed(0),
                ..condition.place.clone()
            };
            gate = Some(GatePlan {
                equality: equalities_before - 1 - back,
                probe: probe_at(from_key),
            });
        }
        Self {
            condition,
            shared_probe,
            gate,
        }
    }

    pub fn test(&self) -> &Test {
        &self.condition.test
    }

    pub fn probe(&self, literals: &Arc<[Literal]>) -> Arc<Probe> {
        if let Some(probe) = &self.shared_probe {
            return probe.clone();
        }
        let place = self.condition.place.clone();
        self.condition.probe_at(place, literals)
    }

    /// Adds this condition to a filing. Returns `None` if its constant cannot be filed.
    fn file(
        &self,
        constants: &mut Evaluator<'_, '_>,
        literals: &Arc<[Literal]>,
        filing: &mut Filing,
    ) -> Option<()> {
        let probe = self.probe(literals);
        match *self.test() {
            Test::Value {
                relation,
                numeric,
                ref value,
                ..
            } => {
                let key = Key::Value(key_bytes(constants, value, numeric)?, None);
                let question = Question::Value {
                    probe,
                    relation,
                    numeric,
                };
                filing.keys.push((question, key));
            }
            Test::Text {
                position,
                ref value,
            } => {
                let mut needle = needle_bytes(constants, value)?;
                if needle.is_empty() {
                    return None;
                }
                if position == Position::End {
                    needle.reverse();
                }
                if needle.len() > MAX_NEEDLE {
                    needle.truncate(MAX_NEEDLE);
                    filing.exact = false;
                }
                let question = Question::Text { probe, position };
                filing.keys.push((question, Key::Needle(needle)));
            }
            Test::Holds => filing.keys.push((Question::Holds(probe), Key::None)),
            Test::Threshold {
                measure,
                strict,
                ref value,
            } => {
                let threshold = finite_number(constants, value)?;
                // Adding zero turns -0 into 0.
                let bound = measure.bound(threshold, strict) + 0.0;
                let scale = Scale::Thresholds(measure);
                filing.bounds.push((Gauge { probe, scale }, bound));
                self.put_gate(measure, bound, filing);
            }
            Test::Margin {
                ref open,
                ref value,
            } => {
                let margin = finite_number(constants, value)?;
                let negative = margin.is_sign_negative();
                let scale = Scale::Margins { negative };
                let bound = margin * open.orientation();
                filing.bounds.push((Gauge { probe, scale }, bound));
            }
        }
        Some(())
    }

    /// Puts a threshold on the key that it stands beside, unless that key has a gate already.
    fn put_gate(&self, measure: Measure, bound: f64, filing: &mut Filing) {
        if let Some(plan) = &self.gate
            && let Some((_, Key::Value(_, gate @ None))) = filing.keys.get_mut(plan.equality)
        {
            *gate = Some(Gate::new(plan.probe.clone(), measure, bound));
        }
    }
}

fn finite_number(constants: &mut Evaluator<'_, '_>, value: &Expr) -> Option<f64> {
    let number = constants.number(value, Node::ROOT.into()).ok()?;
    number.is_finite().then_some(number)
}

fn key_bytes(constants: &mut Evaluator<'_, '_>, value: &Expr, numeric: bool) -> Option<KeyBytes> {
    if numeric {
        let number = constants.number(value, Node::ROOT.into()).ok()?;
        return Some(KeyBytes::from_slice(&number_key(number).to_le_bytes()));
    }
    let text = constants.text(value, Node::ROOT.into()).ok()?;
    Some(KeyBytes::from_slice(text.as_bytes()))
}

fn needle_bytes(constants: &mut Evaluator<'_, '_>, value: &Expr) -> Option<Vec<u8>> {
    if let Expr::Text(id) = value
        && let Literal::Pattern(regex) = &constants.literals[id.as_usize()]
    {
        let pattern = regex_syntax::parse(regex.as_str()).ok()?;
        return Some(required_text(&pattern).to_vec());
    }
    let text = constants.text(value, Node::ROOT.into()).ok()?;
    Some(text.into_owned().into_bytes())
}

/// The longest plain text that every match of a regular expression holds.
fn required_text(pattern: &Hir) -> &[u8] {
    match pattern.kind() {
        HirKind::Literal(text) => &text.0,
        HirKind::Capture(group) => required_text(&group.sub),
        HirKind::Repetition(repeated) if repeated.min > 0 => required_text(&repeated.sub),
        HirKind::Concat(parts) => parts
            .iter()
            .map(required_text)
            .max_by_key(|text| text.len())
            .unwrap_or_default(),
        _ => &[],
    }
}
