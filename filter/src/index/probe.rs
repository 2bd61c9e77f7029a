//! Probes: the values that the index reads from a document, relative to the element that a path led
//! to.

use std::sync::Arc;

use super::margin::OpenComparison;
use crate::name::hash;
use crate::xpath::ast::{Axis, Expr, Literal, NodeTest};
use crate::xpath::display::{Shown, ShownStep};

/// The nodes that a place starts from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Base {
    /// The element that the path led to.
    Anchor,
    /// Its ancestor at this depth; 0 is the root.
    Depth(usize),
    /// Each of its ancestors that passes the test.
    Ancestors(NodeTest),
    /// The nodes that met an earlier equality. This keeps `METRIC[@NAME = 'x']/@VAL` to the one
    /// `METRIC`. During analysis the number is that of the key. In a branch it says how many
    /// equalities back the key is.
    Keyed(usize),
}

/// A set of nodes: from the base, `up` parents, then down the steps.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub base: Base,
    pub up: usize,
    pub steps: Vec<(Axis, NodeTest)>,
}

impl Place {
    /// Writes the place like a path. The anchor itself gives empty text.
    fn describe(&self) -> String {
        let mut parts = Vec::new();
        match &self.base {
            Base::Anchor => {}
            Base::Depth(0) => parts.push("root()".into()),
            Base::Depth(depth) => parts.push(format!("ancestor-at-depth({depth})")),
            Base::Ancestors(test) => parts.push(ShownStep(Axis::Ancestor, test).to_string()),
            Base::Keyed(back) => parts.push(format!("key({})", back + 1)),
        }
        for _ in 0..self.up {
            parts.push("..".into());
        }
        for (axis, test) in &self.steps {
            parts.push(ShownStep(*axis, test).to_string());
        }
        parts.join("/")
    }

    /// Says that `expression` is evaluated at this place.
    pub fn locate(&self, expression: &str) -> String {
        let path = self.describe();
        if path.is_empty() {
            format!("({expression})")
        } else {
            format!("({expression}) at {path}")
        }
    }
}

/// A value for each node of a place: its string-value, or an expression evaluated at it.
#[derive(Debug)]
pub(crate) struct Probe {
    pub place: Place,
    pub computed: Option<Arc<Expr>>,
    /// If there is one, the probe reads which margins pass it.
    pub open: Option<Arc<OpenComparison>>,
    pub literals: Arc<[Literal]>,
    /// Probes with the same text read the same values.
    pub text: String,
    pub hash: u64,
}

impl Probe {
    pub fn new(place: Place, computed: Option<Arc<Expr>>, literals: &Arc<[Literal]>) -> Arc<Self> {
        let path = place.describe();
        let text = match &computed {
            Some(expr) => place.locate(&Shown(expr, literals).to_string()),
            None if path.is_empty() => ".".into(),
            None => path,
        };
        let literals = if computed.is_some() {
            literals.clone()
        } else {
            Arc::default()
        };
        Arc::new(Self {
            place,
            computed,
            open: None,
            literals,
            hash: hash(&text),
            text,
        })
    }

    pub fn of_margins(
        place: Place,
        open: Arc<OpenComparison>,
        literals: &Arc<[Literal]>,
    ) -> Arc<Self> {
        let text = place.locate(&open.describe("?", literals));
        Arc::new(Self {
            place,
            computed: None,
            open: Some(open),
            literals: literals.clone(),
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
    /// For "some value is below", the measure is the greatest of the negated values. Otherwise it
    /// is the greatest value.
    pub below: bool,
    /// For "no value is", the measure is negated once more, and is infinite if there is no number.
    pub negated: bool,
}

impl Measure {
    /// `greatest` is NaN if the probe found no number.
    #[inline]
    pub fn of(self, greatest: f64) -> f64 {
        if !self.negated {
            greatest
        } else if greatest.is_nan() {
            f64::INFINITY
        } else {
            -greatest
        }
    }

    /// Returns the least measure that passes a threshold. `v > 4` becomes "`v` is at least the next
    /// number above 4", and `v <= 4` becomes "`-v` is at least -4".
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

/// Where a needle must lie in a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Position {
    Start,
    Anywhere,
    End,
}
