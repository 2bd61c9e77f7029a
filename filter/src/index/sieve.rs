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
    /// With no gauge at all, its subscriptions are always found.
    Thresholds([Option<Gauge>; 2]),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Value {
    Number(u64),
    Text(Arc<str>),
}

pub(super) enum Key {
    Value(Value),
    Needle(Vec<u8>),
    None,
}

#[derive(Clone, Debug)]
pub(super) enum Answers {
    Values(Table<(Value, Sieve)>),
    Needles(Arc<Needles>),
    One(Sieve),
    Bounds(Bounds),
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

#[derive(Clone, Debug)]
pub(crate) struct Sieve(pub(super) Table<(Question, Answers), 64>);

impl Default for Sieve {
    fn default() -> Self {
        Self(Table::Empty)
    }
}

impl Value {
    fn hash(&self) -> u64 {
        match self {
            Self::Number(bits) => hash(bits),
            Self::Text(text) => hash(&**text),
        }
    }
}

impl Question {
    fn hash(&self) -> u64 {
        match self {
            Self::Value { probe, .. } | Self::Text { probe, .. } | Self::Holds(probe) => probe.hash,
            Self::Thresholds(gauges) => {
                hash(gauges.each_ref().map(|gauge| gauge.as_ref().map(|gauge| gauge.probe.hash)))
            }
        }
    }

    fn no_answers(&self) -> Answers {
        match self {
            Self::Value { .. } => Answers::Values(Table::Empty),
            Self::Text { .. } => Answers::Needles(Arc::default()),
            Self::Holds(_) => Answers::One(Sieve::default()),
            Self::Thresholds(_) => Answers::Bounds(Bounds::default()),
        }
    }
}

impl Answers {
    fn is_empty(&self) -> bool {
        match self {
            Self::Values(table) => table.is_empty(),
            Self::Needles(needles) => needles.is_empty(),
            Self::One(sieve) => sieve.is_empty(),
            Self::Bounds(bounds) => bounds.is_empty(),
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
        let gauges = Question::Thresholds([0, 1].map(|at| filing.bounds.get(at).map(|bound| bound.0.clone())));
        let entry =
            Entry { bounds: [0, 1].map(|at| filing.bounds.get(at).map_or(f64::NEG_INFINITY, |bound| bound.1)), target };
        self.descend(&filing.keys, &mut |sieve| {
            sieve.ask(&gauges, |answers| match answers {
                Answers::Bounds(bounds) if present => bounds.insert(entry),
                Answers::Bounds(bounds) => bounds.remove(entry),
                _ => {}
            });
        });
    }

    fn descend(&mut self, keys: &[(Question, Key)], edit: &mut dyn FnMut(&mut Self)) {
        let Some(((question, key), rest)) = keys.split_first() else { return edit(self) };
        self.ask(question, |answers| match (answers, key) {
            (Answers::Values(table), Key::Value(value)) => {
                let descend = |(_, sieve): &mut (Value, Self)| {
                    sieve.descend(rest, edit);
                    !sieve.is_empty()
                };
                table.edit(value.hash(), |entry| entry.0 == *value, || (value.clone(), Self::default()), descend);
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
        self.0.edit(question.hash(), |entry| entry.0 == *question, || (question.clone(), question.no_answers()), edit);
    }
}
