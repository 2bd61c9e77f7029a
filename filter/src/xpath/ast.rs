//! The syntax tree. Literals are numbered and kept apart, so that expressions which differ only in
//! them share a tree.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::Trend;
use super::pattern::Pattern;
use super::signatures::Function;
use crate::id::id_type;
use crate::name::Name;

id_type! {
    /// The place of a literal among those of its expression, in the order they are written.
    LiteralId
}

#[derive(Clone, Debug)]
pub(crate) enum Literal {
    Number(f64),
    Text(Box<str>),
    Pattern(Arc<Pattern>),
    Trend(Arc<Trend>),
}

impl Literal {
    pub fn text(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Pattern(regex) => regex.as_str(),
            Self::Trend(trend) => trend.id(),
            Self::Number(_) => "",
        }
    }

    pub fn trend(&self) -> Option<&Arc<Trend>> {
        match self {
            Self::Trend(trend) => Some(trend),
            _ => None,
        }
    }

    pub fn number(&self) -> f64 {
        match self {
            Self::Number(number) => *number,
            _ => crate::number::parse(self.text()),
        }
    }

    /// Literals are equal when this is. No number has the bits that mark text.
    fn identity(&self) -> (u64, &str) {
        match self {
            Self::Number(number) => (number.to_bits(), ""),
            _ => (u64::MAX, self.text()),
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
    Text(LiteralId),
    Number(LiteralId),
    /// A call of a function of time.
    Trend(LiteralId),
    Or(Vec<Expr>),
    And(Vec<Expr>),
    Compare(Comparison, Box<[Expr; 2]>),
    /// Operators of one precedence are applied from the left. They form a list, so that long sums
    /// do not make deep trees.
    Arithmetic(Box<Expr>, Vec<(Operator, Expr)>),
    Negate(Box<Expr>),
    Union(Vec<Expr>),
    Path(Path),
    Filter(Box<Expr>, Vec<Expr>),
    Call(Function, Vec<Expr>),
    /// The value depends only on the anchor node, and is computed once for it.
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
        match self {
            Self::Named { local, .. } => local.as_ref(),
            _ => None,
        }
    }

    /// Returns the local name, if that is all that the test asks for.
    #[inline(always)]
    pub fn plain_name(&self) -> Option<&Name> {
        match self {
            Self::Named {
                local,
                namespace: None,
            } => local.as_ref(),
            _ => None,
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

    pub fn is_below(self) -> bool {
        matches!(self, Self::Less | Self::LessOrEqual)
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

impl Operator {
    #[inline]
    pub fn apply(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Modulo => left % right,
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

    /// Makes the step `axis::node()`.
    pub fn any(axis: Axis) -> Self {
        Self::new(axis, NodeTest::Node, Vec::new())
    }

    pub fn is_any(&self, axis: Axis) -> bool {
        self.axis == axis && self.test == NodeTest::Node && self.predicates.is_empty()
    }

    /// Returns the predicates, with each `and` taken apart.
    pub fn conjuncts(&self) -> Vec<&Expr> {
        self.predicates.iter().flat_map(Expr::conjuncts).collect()
    }
}

impl Path {
    /// A depth-first walk recurses once for each step.
    const MAX_STREAMED_STEPS: usize = 8;

    pub fn new(start: Start, steps: Vec<Step>) -> Self {
        let streams = !matches!(start, Start::Nodes(_))
            && steps.len() <= Self::MAX_STREAMED_STEPS
            && steps.iter().all(|step| !step.positional)
            && keeps_document_order(&steps);
        Self {
            start,
            steps,
            streams,
        }
    }
}

/// Whether the steps go up, then down by single levels, then down by any number of levels at most
/// once, and then to attributes. On any other path, a depth-first walk may meet a node twice.
fn keeps_document_order(steps: &[Step]) -> bool {
    let mut rest = steps
        .iter()
        .map(|step| step.axis)
        .skip_while(|axis| matches!(axis, Axis::Parent | Axis::Itself))
        .skip_while(|axis| matches!(axis, Axis::Child | Axis::Attribute | Axis::Itself));
    let Some(next) = rest.next() else {
        return true;
    };
    next.is_downward() && rest.all(|axis| matches!(axis, Axis::Attribute | Axis::Itself))
}

impl Expr {
    pub fn relative(steps: Vec<Step>) -> Self {
        Self::Path(Path::new(Start::Context, steps))
    }

    /// Makes the expression `.`.
    pub fn context_node() -> Self {
        Self::relative(Vec::new())
    }

    /// Makes an expression such as `. > 5`.
    pub fn context_compared(comparison: Comparison, value: &Self) -> Self {
        Self::Compare(comparison, Box::new([Self::context_node(), value.clone()]))
    }
}
