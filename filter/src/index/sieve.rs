//! A sieve: a tree of questions about an element, whose answers lead to subscriptions.

use std::sync::Arc;

use smallvec::SmallVec;

use super::bounds::{Bounds, Entry};
use super::needles::Needles;
use super::probe::{Measure, Position, Probe, Relation};
use crate::cow::Table;
use crate::name::hash;

/// A subscription that a lookup found, and what remains to be done for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Target {
    pub subscription: u32,
    pub action: Action,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Action(pub u32);

impl Action {
    /// The element is selected. Smaller numbers name the route to finish.
    pub const SELECT: Self = Self(u32::MAX);
    /// The expression is true of the document.
    pub const AFFIRM: Self = Self(u32::MAX - 1);
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Gauge {
    pub probe: Arc<Probe>,
    pub measure: Measure,
}

/// Asked once, for all the subscriptions below it.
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

/// Text, or the bytes of a number's key. Inline, as a pointer would cost a cache miss for each
/// lookup.
pub(super) type Value = SmallVec<[u8; 32]>;

pub(super) enum Key {
    Value(Value, Option<Gate>),
    Needle(Vec<u8>),
    None,
}

/// A threshold that everything under a key needs, such as `@VAL > 80` under `@NAME = 'load'`. Most
/// values pass no threshold, and the gate shows it without a visit to the sieve behind. Removals do
/// not tighten it again.
#[derive(Clone, Debug)]
pub(super) struct Gate {
    /// Starts from the node that has the key.
    pub probe: Arc<Probe>,
    /// The least bound on a value, and on its negation. NaN where there is none.
    pub least: [f64; 2],
}

#[derive(Clone, Debug)]
pub(super) struct Keyed {
    pub value: Value,
    pub gate: Option<Gate>,
    pub sieve: Sieve,
}

#[derive(Clone, Debug)]
pub(super) enum Answers {
    Values(Table<Keyed>),
    Needles(Arc<Needles>),
    One(Sieve),
    /// By the gauge of a second threshold. `least` is at most the least first bound, which few
    /// values reach.
    Bounds {
        least: f64,
        by_second: Table<(Option<Gauge>, Bounds)>,
    },
}

/// The way from a sieve to one subscription.
#[derive(Default)]
pub(crate) struct Filing {
    pub(super) keys: SmallVec<[(Question, Key); 4]>,
    pub(super) bounds: SmallVec<[(Gauge, f64); 2]>,
}

impl Filing {
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty() && self.bounds.is_empty()
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Sieve(pub(super) Table<(Question, Answers), 64>);

impl Gate {
    fn admitting(self, other: Option<&Self>) -> Option<Self> {
        let other = other.filter(|other| other.probe == self.probe)?;
        Some(Self {
            least: [0, 1].map(|side| self.least[side].min(other.least[side])),
            ..self
        })
    }
}

fn gauge_hash(gauge: Option<&Gauge>) -> u64 {
    gauge.map_or(0, |gauge| gauge.probe.hash)
}

impl Question {
    fn hash(&self) -> u64 {
        match self {
            Self::Value { probe, .. } | Self::Text { probe, .. } | Self::Holds(probe) => probe.hash,
            Self::Threshold(gauge) => gauge_hash(gauge.as_ref()),
        }
    }

    fn no_answers(&self) -> Answers {
        match self {
            Self::Value { .. } => Answers::Values(Table::default()),
            Self::Text { .. } => Answers::Needles(Arc::default()),
            Self::Holds(_) => Answers::One(Sieve::default()),
            Self::Threshold(_) => Answers::Bounds {
                least: f64::INFINITY,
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
            Self::Bounds { by_second, .. } => by_second.is_empty(),
        }
    }
}

impl Sieve {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Files a target, or takes it out again, leaving no empty table behind.
    pub fn set(&mut self, filing: &Filing, target: Target, present: bool) {
        let [first, second] = [0, 1].map(|at| filing.bounds.get(at).map(|bound| bound.0.clone()));
        let first = Question::Threshold(first);
        let entry = Entry {
            bounds: [0, 1].map(|at| {
                filing
                    .bounds
                    .get(at)
                    .map_or(f64::NEG_INFINITY, |bound| bound.1)
            }),
            target,
        };
        self.descend(&filing.keys, &mut |sieve| {
            sieve.ask(&first, |answers| {
                let Answers::Bounds { least, by_second } = answers else {
                    return;
                };
                *least = least.min(entry.bounds[0]);
                let make = || (second.clone(), Bounds::default());
                by_second.edit(
                    gauge_hash(second.as_ref()),
                    |own| own.0 == second,
                    make,
                    |(_, bounds)| {
                        if present {
                            bounds.insert(entry)
                        } else {
                            bounds.remove(entry)
                        }
                        !bounds.is_empty()
                    },
                );
            });
        });
    }

    fn descend(&mut self, keys: &[(Question, Key)], edit: &mut dyn FnMut(&mut Self)) {
        let Some(((question, key), rest)) = keys.split_first() else {
            return edit(self);
        };
        self.ask(question, |answers| match (answers, key) {
            (Answers::Values(table), Key::Value(value, gate)) => {
                let make = || Keyed {
                    value: value.clone(),
                    gate: gate.clone(),
                    sieve: Self::default(),
                };
                table.edit(
                    hash(&value[..]),
                    |entry| entry.value == *value,
                    make,
                    |entry| {
                        entry.gate = entry
                            .gate
                            .take()
                            .and_then(|own| own.admitting(gate.as_ref()));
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

    fn ask(&mut self, question: &Question, edit: impl FnOnce(&mut Answers)) {
        let edit = |(_, answers): &mut (Question, Answers)| {
            edit(answers);
            !answers.is_empty()
        };
        self.0.edit(
            question.hash(),
            |entry| entry.0 == *question,
            || (question.clone(), question.no_answers()),
            edit,
        );
    }
}
