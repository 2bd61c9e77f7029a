//! Comparisons, which for a node-set ask whether *any* of its nodes compares so.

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
        if kinds.contains(&Type::Boolean)
            && (comparison.is_equality() || kinds.contains(&Type::Nodes))
        {
            let (left, right) = (self.boolean(left, at)?, self.boolean(right, at)?);
            return Ok(comparison.holds(u8::from(left).into(), u8::from(right).into()));
        }
        match kinds {
            [Type::Nodes, Type::Nodes] => {
                let (left, right) = (self.nodes(left, at)?, self.nodes(right, at)?);
                if left.len() >= right.len() {
                    self.compare_sets(left, comparison, &right)
                } else {
                    self.compare_sets(right, comparison.mirrored(), &left)
                }
            }
            [Type::Nodes, _] => self.compare_to_scalar(left, comparison, right, at),
            [_, Type::Nodes] => self.compare_to_scalar(right, comparison.mirrored(), left, at),
            [Type::Text, Type::Text] if comparison.is_equality() => Ok((self.text(left, at)?
                == self.text(right, at)?)
                == (comparison == Comparison::Equal)),
            _ => Ok(comparison.holds(self.number(left, at)?, self.number(right, at)?)),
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
        larger: NodeSet,
        comparison: Comparison,
        smaller: &[Node],
    ) -> Evaluated<bool> {
        let larger = if smaller.len() > 1 && larger.len() > SMALL_SET {
            NodeSet::Shared(larger.into_shared())
        } else {
            larger
        };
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
        let (texts, numbers) = Default::default();
        let mut made = Summary {
            texts,
            numbers,
            has_nan: false,
            least: f64::NAN,
            most: f64::NAN,
            sum: 0.0,
        };
        for &node in nodes {
            self.spend(4)?;
            let text = self.value_of(node)?;
            let number = number::parse(&text);
            made.texts.insert(text.into());
            made.numbers
                .extend((!number.is_nan()).then(|| number_key(number)));
            made.has_nan |= number.is_nan();
            (made.least, made.most, made.sum) = (
                made.least.min(number),
                made.most.max(number),
                made.sum + number,
            );
        }
        Ok(Some(summary.get_or_init(|| made)))
    }
}
