//! A branch's conditions in the order they are looked up, and their keys for one subscription's
//! literals.

use std::sync::{Arc, LazyLock};

use regex_syntax::hir::{Hir, HirKind};

use super::conditions::{Condition, Conjunction, Test, has_literals};
use super::needles::MAX_NEEDLE;
use super::probe::{Base, Place, Position, Probe, Relation};
use super::sieve::{Filing, Gate, Gauge, Key, Question, Value};
use crate::xpath::ast::{Expr, Literal};
use crate::xpath::compare::number_key;
use crate::xpath::eval::Evaluator;
use crate::xpath::memo::Memo;
use crate::{Document, Node};

/// Lookups recurse once for each condition.
const MAX_CONDITIONS: usize = 10;

/// One alternative of a route.
#[derive(Debug)]
pub(crate) struct Branch {
    pub steps: Box<[Stage]>,
    pub exact: bool,
}

#[derive(Debug)]
pub(crate) struct Stage {
    condition: Condition,
    /// The probe, unless it differs with a subscription's literals.
    shared: Option<Arc<Probe>>,
    /// For a threshold beside a key: which equality that is, and the probe as seen from there.
    gate: Option<(usize, Arc<Probe>)>,
}

/// Hash lookups narrow the most, so they come first; thresholds end the chain.
fn rank(condition: &Condition) -> u8 {
    match (&condition.test, &condition.place.base) {
        (
            Test::Value {
                relation: Relation::Equals,
                key: Some(_),
                ..
            },
            _,
        )
        | (
            Test::Value {
                relation: Relation::Equals,
                ..
            },
            Base::Keyed(_),
        ) => 1,
        (
            Test::Value {
                relation: Relation::Equals,
                ..
            },
            _,
        ) => 0,
        (Test::Text { .. }, _) => 2,
        (Test::Holds, _) => 3,
        (Test::Value { .. }, _) => 4,
        (Test::Threshold { .. }, _) => 5,
    }
}

impl Branch {
    pub fn new(
        Conjunction {
            mut conditions,
            exact,
        }: Conjunction,
    ) -> Self {
        let found = conditions.len();
        conditions.sort_by_key(rank);
        let first_threshold = conditions.partition_point(|condition| rank(condition) < 5);
        conditions.truncate(MAX_CONDITIONS.min(first_threshold + 2));
        let exact = exact && conditions.len() == found;
        let mut equalities = Vec::new();
        let steps = conditions.into_iter().map(|mut condition| {
            if let Base::Keyed(key) = &mut condition.place.base {
                *key = equalities
                    .iter()
                    .rev()
                    .take_while(|earlier| **earlier != Some(*key))
                    .count();
            }
            if let Test::Value {
                relation: Relation::Equals,
                key,
                ..
            } = condition.test
            {
                equalities.push(key);
            }
            let is_shared = condition
                .computed
                .as_deref()
                .is_none_or(|expr| !has_literals(expr));
            let probe = |place| Probe::new(place, condition.computed.clone(), &Arc::default());
            let shared = is_shared.then(|| probe(condition.place.clone()));
            let gate = match (&condition.test, &condition.place.base) {
                (Test::Threshold { .. }, Base::Keyed(back)) if is_shared => Some((
                    equalities.len() - 1 - back,
                    probe(Place {
                        base: Base::Keyed(0),
                        ..condition.place.clone()
                    }),
                )),
                _ => None,
            };
            Stage {
                condition,
                shared,
                gate,
            }
        });
        Self {
            steps: steps.collect(),
            exact,
        }
    }

    /// How well the conditions are likely to narrow.
    pub fn sharpness(&self) -> usize {
        self.steps
            .iter()
            .map(|step| if rank(&step.condition) <= 2 { 4 } else { 1 })
            .sum()
    }

    /// Where a subscription with these literals is filed, and whether that alone decides a match.
    pub fn filing(&self, literals: &Arc<[Literal]>) -> (Filing, bool) {
        static NO_DOCUMENT: LazyLock<Document> = LazyLock::new(Document::default);
        let mut constants = Evaluator {
            doc: &NO_DOCUMENT,
            literals,
            memo: &mut Memo::default(),
            steps_left: u64::MAX,
        };
        let mut filing = Filing::default();
        let mut exact = self.exact;
        for step in &self.steps {
            exact &= step.file(&mut constants, literals, &mut filing) == Some(true);
        }
        (filing, exact)
    }
}

impl Stage {
    pub fn test(&self) -> &Test {
        &self.condition.test
    }

    pub fn probe(&self, literals: &Arc<[Literal]>) -> Arc<Probe> {
        let Condition {
            place, computed, ..
        } = &self.condition;
        self.shared
            .clone()
            .unwrap_or_else(|| Probe::new(place.clone(), computed.clone(), literals))
    }

    /// Adds this condition to a filing, unless its value cannot be filed. Says whether it was filed
    /// exactly.
    fn file(
        &self,
        constants: &mut Evaluator<'_, '_>,
        literals: &Arc<[Literal]>,
        filing: &mut Filing,
    ) -> Option<bool> {
        let (probe, at) = (self.probe(literals), Node::ROOT.into());
        match self.test() {
            &Test::Value {
                relation,
                numeric,
                ref value,
                ..
            } => {
                let value = match numeric {
                    true => Value::from_slice(
                        &number_key(constants.number(value, at).ok()?).to_le_bytes(),
                    ),
                    false => Value::from_slice(constants.text(value, at).ok()?.as_bytes()),
                };
                filing.keys.push((
                    Question::Value {
                        probe,
                        relation,
                        numeric,
                    },
                    Key::Value(value, None),
                ));
            }
            &Test::Text {
                position,
                ref value,
            } => {
                let mut needle = match &**value {
                    Expr::Text(slot) if matches!(literals[*slot], Literal::Pattern(_)) => {
                        required_text(&regex_syntax::parse(literals[*slot].text()).ok()?).to_vec()
                    }
                    _ => constants.text(value, at).ok()?.into_owned().into_bytes(),
                };
                needle.first()?;
                if position == Position::End {
                    needle.reverse();
                }
                let whole = needle.len() <= MAX_NEEDLE;
                needle.truncate(MAX_NEEDLE);
                filing
                    .keys
                    .push((Question::Text { probe, position }, Key::Needle(needle)));
                return Some(whole);
            }
            Test::Holds => filing.keys.push((Question::Holds(probe), Key::None)),
            &Test::Threshold {
                measure,
                strict,
                ref value,
            } => {
                let threshold = constants
                    .number(value, at)
                    .ok()
                    .filter(|threshold| threshold.is_finite())?;
                let bound = measure.bound(threshold, strict) + 0.0;
                filing.bounds.push((Gauge { probe, measure }, bound));
                if let Some((equality, probe)) = &self.gate
                    && let Some((_, Key::Value(_, gate))) = filing.keys.get_mut(*equality)
                {
                    let least = if measure.below {
                        [f64::NAN, bound]
                    } else {
                        [bound, f64::NAN]
                    };
                    gate.get_or_insert(Gate {
                        probe: probe.clone(),
                        least,
                    });
                }
            }
        }
        Some(true)
    }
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
