//! A sieve: a tree of questions about an element, whose answers lead to subscriptions.
//!
//! # Invariant
//!
//! No table in a sieve is empty, so a lookup asks only what some subscription needs. Every way
//! through it ends in a [`Question::Threshold`], where the targets lie. A subscription without
//! thresholds lies under one with no gauge. The `least` values on gates and bounds may be too low
//! after a removal, but are never too high.
//!
//! # Example
//!
//! `[@site = 'a'][@load > 4]` is filed as `Value(@site)`, then the key `'a'`, then
//! `Threshold(@load)` with the bound just above 4. Removing it takes the same way, and drops each
//! table that it leaves empty.

use std::sync::Arc;

use smallvec::SmallVec;

use super::bounds::{Bounds, Entry};
use super::needles::Needles;
use super::plan::RouteId;
use super::probe::{Measure, Position, Probe, Relation};
use crate::SubscriptionId;
use crate::cow::Table;
use crate::name::hash;

/// Adding and removing take the same way through the index, and this tells them apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operation {
    Add,
    Remove,
}

/// A subscription that a lookup found, and what remains to be done for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Target {
    pub subscription: SubscriptionId,
    pub action: Action,
}

/// One of two outcomes, or the route to evaluate. An enum would make every target larger.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Action(u32);

impl Action {
    /// The element is selected.
    pub const SELECT: Self = Self(u32::MAX);
    /// The expression is true of the document.
    pub const AFFIRM: Self = Self(u32::MAX - 1);

    pub fn evaluate(route: RouteId) -> Self {
        Self(route.as_usize() as u32)
    }

    /// Returns the route of an action that [`Self::evaluate`] made.
    #[inline]
    pub fn route(self) -> RouteId {
        RouteId::new(self.0 as usize)
    }
}

/// A probe, and how what it reads is compared with bounds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Gauge {
    pub probe: Arc<Probe>,
    pub scale: Scale,
}

/// What the bounds under a gauge are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scale {
    Thresholds(Measure),
    /// The margins of one sign, each times the orientation of the probe's comparison.
    Margins {
        negative: bool,
    },
}

/// A question is asked once, for all the subscriptions below it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Question {
    Value {
        probe: Arc<Probe>,
        relation: Relation,
        numeric: bool,
    },
    Text {
        probe: Arc<Probe>,
        position: Position,
    },
    Holds(Arc<Probe>),
    /// With no gauge, its subscriptions are always found.
    Threshold(Option<Gauge>),
}

/// Text, or the bytes of a number's key. They lie inline, as a pointer would cost a cache miss for
/// each lookup.
pub(super) type KeyBytes = SmallVec<[u8; 32]>;

/// The answer to a question that a subscription is filed under.
pub(super) enum Key {
    Value(KeyBytes, Option<Gate>),
    Needle(Vec<u8>),
    None,
}

/// A threshold that everything under a key needs, such as `@VAL > 80` under `@NAME = 'load'`. Most
/// values pass no threshold, and the gate shows it without a visit to the sieve behind. Removals do
/// not tighten it again.
#[derive(Clone, Debug)]
pub(super) struct Gate {
    /// This starts from the node that has the key.
    pub probe: Arc<Probe>,
    /// This is the least bound on a value, or NaN if there is none.
    pub least: f64,
    /// This is the least bound on a value's negation, or NaN if there is none.
    pub least_negated: f64,
}

/// The sieve behind one key.
#[derive(Clone, Debug)]
pub(super) struct KeyedSieve {
    pub key: KeyBytes,
    pub gate: Option<Gate>,
    pub sieve: Sieve,
}

/// The subscriptions whose second threshold is on one gauge.
#[derive(Clone, Debug)]
pub(super) struct GaugedBounds {
    pub gauge: Gauge,
    pub bounds: Bounds,
}

/// Where the answers to a question lead. Each kind of [`Question`] has its variant.
#[derive(Clone, Debug)]
pub(super) enum Answers {
    Values(Table<KeyedSieve>),
    Needles(Arc<Needles>),
    One(Sieve),
    Bounds {
        /// No first bound is below this, and few values reach it.
        least: f64,
        /// These have no second threshold. They lie inline, which saves most lookups a cache miss.
        alone: Bounds,
        by_second: Table<GaugedBounds>,
    },
}

/// The way from a sieve to one subscription.
#[derive(Default)]
pub(crate) struct Filing {
    pub(super) keys: SmallVec<[(Question, Key); 4]>,
    pub(super) bounds: SmallVec<[(Gauge, f64); 2]>,
    /// The conditions alone decide a match.
    pub exact: bool,
}

impl Filing {
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty() && self.bounds.is_empty()
    }

    /// Returns the gauge and bound of a threshold. One that is lacking is always passed.
    fn threshold(&self, number: usize) -> (Option<Gauge>, f64) {
        match self.bounds.get(number) {
            Some((gauge, bound)) => (Some(gauge.clone()), *bound),
            None => (None, f64::NEG_INFINITY),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Sieve {
    pub(super) questions: Table<(Question, Answers), 64>,
}

impl Gate {
    pub fn new(probe: Arc<Probe>, measure: Measure, bound: f64) -> Self {
        if measure.below {
            Self {
                probe,
                least: f64::NAN,
                least_negated: bound,
            }
        } else {
            Self {
                probe,
                least: bound,
                least_negated: f64::NAN,
            }
        }
    }

    /// Returns a gate that passes what either does. There is none unless they read the same values.
    fn widened(first: Option<Self>, other: Option<&Self>) -> Option<Self> {
        let mut gate = first?;
        let other = other?;
        if other.probe != gate.probe {
            return None;
        }
        gate.least = gate.least.min(other.least);
        gate.least_negated = gate.least_negated.min(other.least_negated);
        Some(gate)
    }
}

impl Question {
    #[inline]
    pub fn is_equality(&self) -> bool {
        matches!(
            self,
            Self::Value {
                relation: Relation::Equals,
                ..
            }
        )
    }

    fn hash(&self) -> u64 {
        match self {
            Self::Value { probe, .. } | Self::Text { probe, .. } | Self::Holds(probe) => probe.hash,
            Self::Threshold(gauge) => gauge.as_ref().map_or(0, |gauge| gauge.probe.hash),
        }
    }

    fn no_answers(&self) -> Answers {
        match self {
            Self::Value { .. } => Answers::Values(Table::default()),
            Self::Text { .. } => Answers::Needles(Arc::default()),
            Self::Holds(_) => Answers::One(Sieve::default()),
            Self::Threshold(_) => Answers::Bounds {
                least: f64::INFINITY,
                alone: Bounds::default(),
                by_second: Table::default(),
            },
        }
    }
}

impl Answers {
    fn is_empty(&self) -> bool {
        match self {
            Self::Values(table) => table.is_empty(),
            Self::Needles(needles) => needles.is_empty(),
            Self::One(sieve) => sieve.is_empty(),
            Self::Bounds {
                alone, by_second, ..
            } => alone.is_empty() && by_second.is_empty(),
        }
    }

    /// Adds or removes an entry among the answers to a threshold.
    fn update_bounds(&mut self, second: &Option<Gauge>, entry: Entry, operation: Operation) {
        let Self::Bounds {
            least,
            alone,
            by_second,
        } = self
        else {
            return;
        };
        *least = least.min(entry.bounds[0]);
        let Some(second) = second else {
            return alone.update(entry, operation);
        };
        by_second.edit(
            second.probe.hash,
            |group| group.gauge == *second,
            || GaugedBounds {
                gauge: second.clone(),
                bounds: Bounds::default(),
            },
            |group| {
                group.bounds.update(entry, operation);
                !group.bounds.is_empty()
            },
        );
    }
}

impl Sieve {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.questions.is_empty()
    }

    #[inline(always)]
    pub(super) fn preload(&self) {
        self.questions.preload(|(question, answers)| {
            matches!(question, Question::Holds(_)) ^ matches!(answers, Answers::One(_))
        });
    }

    /// Files a target, or takes it out again, leaving no empty table behind.
    pub fn update(&mut self, filing: &Filing, target: Target, operation: Operation) {
        let (first_gauge, first_bound) = filing.threshold(0);
        let (second_gauge, second_bound) = filing.threshold(1);
        let question = Question::Threshold(first_gauge);
        let entry = Entry {
            bounds: [first_bound, second_bound],
            target,
        };

        self.descend(&filing.keys, &mut |sieve| {
            sieve.edit_answers(&question, |answers| {
                answers.update_bounds(&second_gauge, entry, operation);
            });
        });
    }

    /// Edits the sieve that `keys` lead to.
    fn descend(&mut self, keys: &[(Question, Key)], edit: &mut dyn FnMut(&mut Self)) {
        let Some(((question, key), rest)) = keys.split_first() else {
            return edit(self);
        };
        self.edit_answers(question, |answers| match (answers, key) {
            (Answers::Values(table), Key::Value(key, gate)) => {
                let make = || KeyedSieve {
                    key: key.clone(),
                    gate: gate.clone(),
                    sieve: Self::default(),
                };
                table.edit(
                    hash(&key[..]),
                    |entry| entry.key == *key,
                    make,
                    |entry| {
                        entry.gate = Gate::widened(entry.gate.take(), gate.as_ref());
                        entry.sieve.descend(rest, edit);
                        !entry.sieve.is_empty()
                    },
                );
            }
            (Answers::Needles(needles), Key::Needle(needle)) => {
                Arc::make_mut(needles).edit(needle, &mut |sieve| sieve.descend(rest, edit));
            }
            (Answers::One(sieve), _) => sieve.descend(rest, edit),
            _ => {}
        });
    }

    /// Edits the answers to a question, which stays only as long as it has any.
    fn edit_answers(&mut self, question: &Question, edit: impl FnOnce(&mut Answers)) {
        let edit = |(_, answers): &mut (Question, Answers)| {
            edit(answers);
            !answers.is_empty()
        };
        self.questions.edit(
            question.hash(),
            |(asked, _)| asked == question,
            || (question.clone(), question.no_answers()),
            edit,
        );
    }
}
