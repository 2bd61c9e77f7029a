//! Comparisons, which for a node-set ask whether *any* of its nodes compares so.

use foldhash::HashSet;

use super::ast::{Comparison, Expr, Type};
use super::eval::{Context, Evaluated, Evaluator};
use super::memo::{NodeSet, SharedSet, Summary};
use crate::{Node, number};

/// Sets up to this size are scanned rather than summarised.
const SMALL_SET: usize = 8;

#[derive(Clone, Copy)]
enum Scalar<'t> {
    Number(f64),
    Text(&'t str),
}

impl Scalar<'_> {
    /// Text stays text only in a test of equality.
    fn of(text: &str, comparison: Comparison) -> Scalar<'_> {
        if comparison.is_equality() {
            Scalar::Text(text)
        } else {
            Scalar::Number(number::parse(text))
        }
    }

    #[inline]
    fn is_met_by(self, left: &str, comparison: Comparison) -> bool {
        match self {
            Self::Number(right) => comparison.holds(number::parse(left), right),
            Self::Text(right) => (left == right) == (comparison == Comparison::Equal),
        }
    }
}

/// Equal numbers have equal keys: 0 and -0 too.
pub(crate) fn number_key(number: f64) -> u64 {
    (number + 0.0).to_bits()
}

impl Summary {
    fn new() -> Self {
        Self {
            texts: HashSet::default(),
            numbers: HashSet::default(),
            has_nan: false,
            least: f64::NAN,
            most: f64::NAN,
            sum: 0.0,
        }
    }

    fn add(&mut self, text: Box<str>) {
        let number = number::parse(&text);
        self.texts.insert(text);
        if number.is_nan() {
            self.has_nan = true;
        } else {
            self.numbers.insert(number_key(number));
        }
        self.least = self.least.min(number);
        self.most = self.most.max(number);
        self.sum += number;
    }

    /// Whether any node of the set compares so to `right`.
    fn has(&self, comparison: Comparison, right: Scalar<'_>) -> bool {
        match (comparison, right) {
            (Comparison::Equal, Scalar::Text(text)) => self.texts.contains(text),
            (_, Scalar::Text(text)) => self.texts.len() > usize::from(self.texts.contains(text)),
            (Comparison::Equal, Scalar::Number(number)) => {
                self.numbers.contains(&number_key(number))
            }
            (Comparison::NotEqual, Scalar::Number(number)) => {
                self.has_nan || self.least != number || self.most != number
            }
            (_, Scalar::Number(number)) => {
                comparison.holds(self.least, number) || comparison.holds(self.most, number)
            }
        }
    }
}

impl Evaluator<'_, '_> {
    pub(super) fn compare(
        &mut self,
        comparison: Comparison,
        [left, right]: &[Expr; 2],
        at: Context,
    ) -> Evaluated<bool> {
        let kinds = [left.kind(), right.kind()];
        // A truth value makes one of the other operand, except in `<` or `>` beside a scalar.
        if kinds.contains(&Type::Boolean)
            && (comparison.is_equality() || kinds.contains(&Type::Nodes))
        {
            let left = u8::from(self.boolean(left, at)?);
            let right = u8::from(self.boolean(right, at)?);
            return Ok(comparison.holds(left.into(), right.into()));
        }

        match kinds {
            [Type::Nodes, Type::Nodes] => {
                let left = self.nodes(left, at)?;
                let right = self.nodes(right, at)?;
                if left.len() >= right.len() {
                    self.compare_sets(left, comparison, &right)
                } else {
                    self.compare_sets(right, comparison.mirrored(), &left)
                }
            }
            [Type::Nodes, _] => self.compare_to_scalar(left, comparison, right, at),
            [_, Type::Nodes] => self.compare_to_scalar(right, comparison.mirrored(), left, at),
            [Type::Text, Type::Text] if comparison.is_equality() => {
                let left = self.text(left, at)?;
                let right = self.text(right, at)?;
                Ok(Scalar::Text(&right).is_met_by(&left, comparison))
            }
            _ => {
                let left = self.number(left, at)?;
                let right = self.number(right, at)?;
                Ok(comparison.holds(left, right))
            }
        }
    }

    fn compare_to_scalar(
        &mut self,
        nodes: &Expr,
        comparison: Comparison,
        right: &Expr,
        at: Context,
    ) -> Evaluated<bool> {
        let text;
        let right = if right.kind() == Type::Text {
            text = self.text(right, at)?;
            Scalar::of(&text, comparison)
        } else {
            Scalar::Number(self.number(right, at)?)
        };

        if let Expr::Path(_) = nodes {
            let found = self.find(nodes, at, &mut |this, node| {
                Ok(right.is_met_by(&this.value_of(node)?, comparison))
            })?;
            return Ok(found.is_some());
        }
        let nodes = self.nodes(nodes, at)?;
        self.any(&nodes, comparison, right)
    }

    fn compare_sets(
        &mut self,
        mut larger: NodeSet,
        comparison: Comparison,
        smaller: &[Node],
    ) -> Evaluated<bool> {
        // A shared set is summarised, so that each node of the smaller one costs a single lookup.
        if smaller.len() > 1 && larger.len() > SMALL_SET {
            larger = NodeSet::Shared(larger.into_shared());
        }
        for &node in smaller {
            let text = self.value_of(node)?;
            if self.any(&larger, comparison, Scalar::of(&text, comparison))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn any(
        &mut self,
        nodes: &NodeSet,
        comparison: Comparison,
        right: Scalar<'_>,
    ) -> Evaluated<bool> {
        if let Some(summary) = self.summary(nodes)? {
            return Ok(summary.has(comparison, right));
        }
        for &node in nodes.iter() {
            if right.is_met_by(&self.value_of(node)?, comparison) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The summary of a set that is large and will be asked again.
    pub(super) fn summary<'s>(&mut self, nodes: &'s NodeSet) -> Evaluated<Option<&'s Summary>> {
        let NodeSet::Shared(set) = nodes else {
            return Ok(None);
        };
        let SharedSet { nodes, summary } = &**set;
        if nodes.len() <= SMALL_SET || summary.get().is_some() {
            return Ok(summary.get());
        }

        let mut made = Summary::new();
        for &node in nodes {
            self.spend(4)?;
            let text = self.value_of(node)?;
            made.add(text.into());
        }
        Ok(Some(summary.get_or_init(|| made)))
    }
}
