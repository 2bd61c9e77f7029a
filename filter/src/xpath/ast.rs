//! The syntax tree. Literals are numbered and kept apart, so that expressions which differ only in
//! them share a tree.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::signatures::Function;
use crate::name::Name;

#[derive(Clone, Debug)]
pub(crate) enum Literal {
    Number(f64),
    Text(Box<str>),
    Pattern(Arc<regex::Regex>),
}

impl Literal {
    pub fn text(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Pattern(regex) => regex.as_str(),
            Self::Number(_) => "",
        }
    }

    pub fn number(&self) -> f64 {
        if let Self::Number(number) = self {
            *number
        } else {
            crate::number::parse(self.text())
        }
    }

    fn identity(&self) -> (u64, &str) {
        if let Self::Number(number) = self {
            (number.to_bits(), "")
        } else {
            (u64::MAX, self.text())
        }
    }
}

impl PartialEq for Literal {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Hash for Literal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

/// XPath 1.0 is statically typed once variables are bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Nodes,
    Boolean,
    Number,
    Text,
}

#[derive(Clone, Debug)]
pub(crate) enum Expr {
    Text(usize),
    Number(usize),
    Or(Vec<Expr>),
    And(Vec<Expr>),
    Compare(Comparison, Box<[Expr; 2]>),
    /// Operators of one precedence, applied from the left. A list, so that long sums do not make
    /// deep trees.
    Arithmetic(Box<Expr>, Vec<(Operator, Expr)>),
    Negate(Box<Expr>),
    Union(Vec<Expr>),
    Path(Path),
    Filter(Box<Expr>, Vec<Expr>),
    Call(Function, Vec<Expr>),
    /// Depends only on the anchor node, and is computed once for it.
    Once(Anchor, Box<Expr>),
    /// The union of the second node-set over each node of the first.
    Each(Box<[Expr; 2]>),
    /// Whether the context node is in the node-set.
    Among(Box<Expr>),
}

/// The node that a value depends on, from the nearest to the farthest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Anchor {
    Up(usize),
    Root,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
}

#[derive(Clone, Debug)]
pub(crate) struct Path {
    pub start: Start,
    pub steps: Vec<Step>,
    /// A depth-first walk yields the nodes in document order, each once.
    pub streams: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Start {
    Root,
    Context,
    Nodes(Box<Expr>),
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub axis: Axis,
    pub test: NodeTest,
    pub predicates: Vec<Expr>,
    /// Some predicate depends on a node's position among the others.
    pub positional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Axis {
    Child,
    Attribute,
    Descendant,
    DescendantOrSelf,
    Parent,
    Ancestor,
    AncestorOrSelf,
    FollowingSibling,
    PrecedingSibling,
    Following,
    Preceding,
    Namespace,
    Itself,
}

pub(crate) const AXES: [(&str, Axis); 13] = [
    ("child", Axis::Child),
    ("attribute", Axis::Attribute),
    ("descendant", Axis::Descendant),
    ("descendant-or-self", Axis::DescendantOrSelf),
    ("parent", Axis::Parent),
    ("ancestor", Axis::Ancestor),
    ("ancestor-or-self", Axis::AncestorOrSelf),
    ("following-sibling", Axis::FollowingSibling),
    ("preceding-sibling", Axis::PrecedingSibling),
    ("following", Axis::Following),
    ("preceding", Axis::Preceding),
    ("namespace", Axis::Namespace),
    ("self", Axis::Itself),
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum NodeTest {
    /// `None` stands for any local name, or any namespace.
    Named {
        local: Option<Name>,
        namespace: Option<Box<str>>,
    },
    Node,
    Text,
    Comment,
    Instruction(Option<Box<str>>),
}

impl NodeTest {
    pub fn local(&self) -> Option<&Name> {
        if let Self::Named { local, .. } = self {
            local.as_ref()
        } else {
            None
        }
    }
}

impl Axis {
    pub fn is_upward(self) -> bool {
        matches!(self, Self::Parent | Self::Ancestor | Self::AncestorOrSelf)
    }

    pub fn is_downward(self) -> bool {
        matches!(
            self,
            Self::Child | Self::Descendant | Self::DescendantOrSelf
        )
    }

    pub fn is_reverse(self) -> bool {
        self.is_upward() || matches!(self, Self::Preceding | Self::PrecedingSibling)
    }
}

impl Comparison {
    /// The same comparison with its operands exchanged.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            symmetric => symmetric,
        }
    }

    pub fn is_equality(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual)
    }

    #[inline]
    pub fn holds(self, left: f64, right: f64) -> bool {
        match self {
            Self::Equal => left == right,
            Self::NotEqual => left != right,
            Self::Less => left < right,
            Self::LessOrEqual => left <= right,
            Self::Greater => left > right,
            Self::GreaterOrEqual => left >= right,
        }
    }
}

impl Step {
    pub fn new(axis: Axis, test: NodeTest, predicates: Vec<Expr>) -> Self {
        Self {
            axis,
            test,
            positional: predicates.iter().any(Expr::is_positional),
            predicates,
        }
    }

    /// `axis::node()`.
    pub fn any(axis: Axis) -> Self {
        Self::new(axis, NodeTest::Node, Vec::new())
    }

    pub fn is_any(&self, axis: Axis) -> bool {
        self.axis == axis && self.test == NodeTest::Node && self.predicates.is_empty()
    }
}

impl Path {
    /// A depth-first walk recurses once for each step.
    const MAX_STREAMED_STEPS: usize = 8;

    pub fn new(start: Start, steps: Vec<Step>) -> Self {
        let down = steps
            .iter()
            .skip_while(|step| matches!(step.axis, Axis::Parent | Axis::Itself));
        let mut after = down
            .skip_while(|step| matches!(step.axis, Axis::Child | Axis::Attribute | Axis::Itself));
        let streams = after.next().is_none_or(|step| step.axis.is_downward())
            && after.all(|step| matches!(step.axis, Axis::Attribute | Axis::Itself))
            && !matches!(start, Start::Nodes(_))
            && steps.len() <= Self::MAX_STREAMED_STEPS
            && steps.iter().all(|step| !step.positional);
        Self {
            start,
            steps,
            streams,
        }
    }
}

impl Expr {
    pub fn relative(steps: Vec<Step>) -> Self {
        Self::Path(Path::new(Start::Context, steps))
    }

    pub fn kind(&self) -> Type {
        match self {
            Self::Text(_) => Type::Text,
            Self::Number(_) | Self::Arithmetic(..) | Self::Negate(_) => Type::Number,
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
            Self::Arithmetic(first, rest) => std::iter::once(&**first)
                .chain(rest.iter().map(|term| &term.1))
                .collect(),
            Self::Negate(inner)
            | Self::Filter(inner, _)
            | Self::Once(_, inner)
            | Self::Among(inner) => vec![inner],
            Self::Path(Path {
                start: Start::Nodes(inner),
                ..
            }) => vec![inner],
            Self::Each(pair) => vec![&pair[0]],
            Self::Text(_) | Self::Number(_) | Self::Path(_) => Vec::new(),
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

    /// Visits this expression and all within it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        self.operands()
            .into_iter()
            .chain(self.predicates())
            .for_each(|inner| inner.walk(visit));
    }

    /// The parts of an `and`, or the expression itself.
    pub fn conjuncts(&self) -> Vec<&Expr> {
        if let Self::And(parts) = self {
            parts.iter().flat_map(Self::conjuncts).collect()
        } else {
            vec![self]
        }
    }

    /// As a predicate: whether it tests a position.
    pub fn is_positional(&self) -> bool {
        self.kind() == Type::Number || self.uses_position()
    }

    fn uses_position(&self) -> bool {
        matches!(self, Self::Call(Function::Position | Function::Last, _))
            || self.operands().into_iter().any(Self::uses_position)
    }

    /// What the value depends on; `None` for a constant.
    pub fn anchor(&self) -> Option<Anchor> {
        let own = match self {
            Self::Path(Path {
                start: Start::Root, ..
            })
            | Self::Call(Function::Now | Function::Id, _) => Some(Anchor::Root),
            Self::Path(Path {
                start: Start::Context,
                steps,
                ..
            }) => {
                let parents = steps
                    .iter()
                    .take_while(|step| step.axis == Axis::Parent)
                    .count();
                // A test on a parent is a test of that node, which the nodes above it do not
                // determine.
                let untested = steps
                    .iter()
                    .take_while(|step| step.is_any(Axis::Parent))
                    .count();
                Some(Anchor::Up(parents.min(untested + 1)))
            }
            Self::Call(Function::Position | Function::Last | Function::Lang, _)
            | Self::Among(_) => Some(Anchor::Up(0)),
            _ => None,
        };
        self.operands()
            .into_iter()
            .filter_map(Self::anchor)
            .chain(own)
            .min()
    }

    /// For `path = 'literal'` in either order: the path, and the literal.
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
