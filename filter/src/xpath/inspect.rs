//! Questions about an expression: its type, its parts, and what its value depends on.

use super::ast::{Anchor, Axis, Comparison, Expr, Path, Start, Step, Type};
use super::signatures::Function;

impl Expr {
    pub fn kind(&self) -> Type {
        match self {
            Self::Text(_) => Type::Text,
            Self::Number(_) | Self::Trend(_) | Self::Arithmetic(..) | Self::Negate(_) => {
                Type::Number
            }
            Self::Or(_) | Self::And(_) | Self::Compare(..) | Self::Among(_) => Type::Boolean,
            Self::Union(_) | Self::Path(_) | Self::Filter(..) | Self::Each(_) => Type::Nodes,
            Self::Call(function, _) => function.signature().returns,
            Self::Once(_, inner) => inner.kind(),
        }
    }

    /// The subexpressions that are evaluated in this one's context; so not its predicates.
    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Self::Or(list) | Self::And(list) | Self::Union(list) | Self::Call(_, list) => {
                list.iter().collect()
            }
            Self::Compare(_, pair) => pair.iter().collect(),
            Self::Arithmetic(first, rest) => {
                let terms = rest.iter().map(|(_, term)| term);
                std::iter::once(&**first).chain(terms).collect()
            }
            Self::Negate(inner)
            | Self::Filter(inner, _)
            | Self::Once(_, inner)
            | Self::Among(inner) => vec![inner],
            Self::Path(Path {
                start: Start::Nodes(inner),
                ..
            }) => vec![inner],
            Self::Each(pair) => vec![&pair[0]],
            Self::Text(_) | Self::Number(_) | Self::Trend(_) | Self::Path(_) => Vec::new(),
        }
    }

    pub fn predicates(&self) -> Vec<&Expr> {
        match self {
            Self::Path(path) => path
                .steps
                .iter()
                .flat_map(|step| &step.predicates)
                .collect(),
            Self::Filter(_, predicates) => predicates.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// Returns the operands, then the predicates.
    pub fn parts(&self) -> impl Iterator<Item = &Expr> {
        self.operands().into_iter().chain(self.predicates())
    }

    /// Visits this expression and all within it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        for part in self.parts() {
            part.walk(visit);
        }
    }

    pub fn depth(&self) -> usize {
        let deepest = self.parts().map(Self::depth).max();
        1 + deepest.unwrap_or(0)
    }

    pub fn has_literals(&self) -> bool {
        matches!(self, Self::Text(_) | Self::Number(_) | Self::Trend(_))
            || self.parts().any(Self::has_literals)
    }

    pub fn has_trends(&self) -> bool {
        matches!(self, Self::Trend(_)) || self.parts().any(Self::has_trends)
    }

    pub fn uses_current(&self) -> bool {
        matches!(self, Self::Call(Function::Current, _)) || self.parts().any(Self::uses_current)
    }

    /// Returns the steps, if this is a path from the context node.
    pub fn relative_steps(&self) -> Option<&[Step]> {
        match self {
            Self::Path(Path {
                start: Start::Context,
                steps,
                ..
            }) => Some(steps),
            _ => None,
        }
    }

    /// The parts of an `and`, or the expression itself.
    pub fn conjuncts(&self) -> Vec<&Expr> {
        if let Self::And(parts) = self {
            parts.iter().flat_map(Self::conjuncts).collect()
        } else {
            vec![self]
        }
    }

    /// Whether this tests a position when it is used as a predicate.
    pub fn is_positional(&self) -> bool {
        self.kind() == Type::Number || self.uses_position()
    }

    fn uses_position(&self) -> bool {
        matches!(self, Self::Call(Function::Position | Function::Last, _))
            || self.operands().into_iter().any(Self::uses_position)
    }

    /// What the value depends on; `None` for a constant.
    pub fn anchor(&self) -> Option<Anchor> {
        let direct = match self {
            Self::Path(path) => match path.start {
                Start::Root => Some(Anchor::Root),
                Start::Context => Some(relative_anchor(&path.steps)),
                Start::Nodes(_) => None,
            },
            Self::Call(Function::Now | Function::Id, _) => Some(Anchor::Root),
            Self::Call(
                Function::Position | Function::Last | Function::Lang | Function::Current,
                _,
            )
            | Self::Trend(_)
            | Self::Among(_) => Some(Anchor::Up(0)),
            _ => None,
        };
        self.operands()
            .into_iter()
            .filter_map(Self::anchor)
            .chain(direct)
            .min()
    }

    /// Returns the path and the literal of `path = 'literal'`, written in either order.
    pub fn as_equality(&self) -> Option<(&Path, &Expr)> {
        let Self::Compare(Comparison::Equal, pair) = self else {
            return None;
        };
        match &**pair {
            [Self::Path(path), value @ (Self::Text(_) | Self::Number(_))]
            | [value @ (Self::Text(_) | Self::Number(_)), Self::Path(path)] => Some((path, value)),
            _ => None,
        }
    }
}

/// Returns the ancestor that determines what a relative path selects.
fn relative_anchor(steps: &[Step]) -> Anchor {
    let parents = steps
        .iter()
        .take_while(|step| step.axis == Axis::Parent)
        .count();
    // A test on a parent is a test of that node, which the nodes above it do not determine.
    let untested = steps
        .iter()
        .take_while(|step| step.is_any(Axis::Parent))
        .count();
    Anchor::Up(parents.min(untested + 1))
}
