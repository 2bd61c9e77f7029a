//! Probes: the values that the index reads from a document, relative to the element that a path led
//! to.

use std::fmt::Write;
use std::sync::Arc;

use crate::name::hash;
use crate::xpath::ast::{Axis, Expr, Literal, NodeTest};
use crate::xpath::display::{Shown, ShownStep};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Base {
    /// The element that the path led to.
    Anchor,
    /// Its ancestor at this depth; 0 is the root.
    Depth(usize),
    /// Each of its ancestors that passes the test.
    Ancestors(NodeTest),
    /// The nodes that met an earlier equality, this many equalities back. This keeps `METRIC[@NAME
    /// = 'x']/@VAL` to the one `METRIC`.
    Keyed(usize),
}

/// A set of nodes: from the base, `up` parents, then down the steps.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub base: Base,
    pub up: usize,
    pub steps: Vec<(Axis, NodeTest)>,
}

/// A value for each node of a place: its string-value, or an expression evaluated at it.
#[derive(Debug)]
pub(crate) struct Probe {
    pub place: Place,
    pub computed: Option<Arc<Expr>>,
    pub literals: Arc<[Literal]>,
    /// Probes with the same text read the same values.
    pub text: String,
    pub hash: u64,
}

impl Probe {
    pub fn new(place: Place, computed: Option<Arc<Expr>>, literals: &Arc<[Literal]>) -> Arc<Self> {
        let base = match &place.base {
            Base::Anchor => None,
            Base::Depth(0) => Some("root()".into()),
            Base::Depth(depth) => Some(format!("ancestor-at-depth({depth})")),
            Base::Ancestors(test) => Some(ShownStep(Axis::Ancestor, test).to_string()),
            Base::Keyed(back) => Some(format!("key({})", back + 1)),
        };
        let steps = place
            .steps
            .iter()
            .map(|(axis, test)| ShownStep(*axis, test).to_string());
        let mut text = base
            .into_iter()
            .chain(vec!["..".into(); place.up])
            .chain(steps)
            .collect::<Vec<_>>()
            .join("/");
        match &computed {
            Some(expr) => {
                let at = std::mem::take(&mut text);
                let _ = write!(
                    text,
                    "({}){}{at}",
                    Shown(expr, literals),
                    if at.is_empty() { "" } else { " at " }
                );
            }
            None if text.is_empty() => text.push('.'),
            None => {}
        }
        let literals = if computed.is_some() {
            literals.clone()
        } else {
            Arc::default()
        };
        Arc::new(Self {
            place,
            computed,
            literals,
            hash: hash(&text),
            text,
        })
    }
}

impl PartialEq for Probe {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Probe {}

/// How a probe's numbers become one, such that a threshold always reads "the measure is at least
/// the bound".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Measure {
    /// "Some value is below": the greatest of the negated values. Otherwise the greatest value.
    pub below: bool,
    /// "No value is": the measure is negated once more, and is infinite if there is no number.
    pub negated: bool,
}

impl Measure {
    /// `greatest` is NaN if the probe found no number.
    #[inline]
    pub fn of(self, greatest: f64) -> f64 {
        match self.negated {
            true if greatest.is_nan() => f64::INFINITY,
            true => -greatest,
            false => greatest,
        }
    }

    pub fn bound(self, threshold: f64, strict: bool) -> f64 {
        let bound = if self.below == self.negated {
            threshold
        } else {
            -threshold
        };
        if strict == self.negated {
            bound
        } else {
            bound.next_up()
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Relation {
    /// Some value equals the key.
    Equals,
    /// Some value differs from it.
    Differs,
    /// No value equals it.
    Lacks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Position {
    Start,
    Anywhere,
    End,
}
