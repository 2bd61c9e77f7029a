//! Expressions as text again, for explanations and as keys of shared tests.

use std::fmt::{self, Display, Formatter};

use super::ast::{AXES, Axis, Comparison, Expr, Literal, NodeTest, Operator, Start, Step};
use crate::number;

/// An expression with its literals filled in.
#[derive(Clone, Copy)]
pub(crate) struct Shown<'a>(pub &'a Expr, pub &'a [Literal]);

impl Shown<'_> {
    fn operand(self, expr: &Expr, f: &mut Formatter<'_>) -> fmt::Result {
        match expr {
            Expr::Or(_)
            | Expr::And(_)
            | Expr::Compare(..)
            | Expr::Arithmetic(..)
            | Expr::Union(_) => {
                write!(f, "({})", Shown(expr, self.1))
            }
            _ => Shown(expr, self.1).fmt(f),
        }
    }

    fn list(self, items: &[Expr], separator: &str, f: &mut Formatter<'_>) -> fmt::Result {
        items.iter().enumerate().try_for_each(|(number, item)| {
            f.write_str(if number == 0 { "" } else { separator })?;
            if separator == ", " {
                Shown(item, self.1).fmt(f)
            } else {
                self.operand(item, f)
            }
        })
    }

    fn predicates(self, predicates: &[Expr], f: &mut Formatter<'_>) -> fmt::Result {
        predicates
            .iter()
            .try_for_each(|predicate| write!(f, "[{}]", Shown(predicate, self.1)))
    }

    fn path(self, start: &Start, steps: &[Step], f: &mut Formatter<'_>) -> fmt::Result {
        match start {
            Start::Nodes(nodes) => write!(f, "({})", Shown(nodes, self.1))?,
            Start::Root if steps.is_empty() => f.write_str("/")?,
            Start::Context if steps.is_empty() => f.write_str(".")?,
            _ => {}
        }
        steps.iter().enumerate().try_for_each(|(number, step)| {
            let slash = if number == 0 && matches!(start, Start::Context) {
                ""
            } else {
                "/"
            };
            write!(f, "{slash}{}", ShownStep(step.axis, &step.test))?;
            self.predicates(&step.predicates, f)
        })
    }
}

impl Display for Shown<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            Expr::Text(slot) => Quoted(self.1[*slot].text()).fmt(f),
            Expr::Number(slot) => match self.1[*slot].number() {
                f64::INFINITY => f.write_str("1e999"),
                finite => f.write_str(&number::format(finite)),
            },
            Expr::Or(parts) => self.list(parts, " or ", f),
            Expr::And(parts) => self.list(parts, " and ", f),
            Expr::Union(arms) => self.list(arms, " | ", f),
            Expr::Compare(comparison, pair) => self.list(&**pair, &format!(" {comparison} "), f),
            Expr::Each(pair) => self.list(&**pair, "/", f),
            Expr::Arithmetic(first, rest) => {
                self.operand(first, f)?;
                rest.iter().try_for_each(|(operator, term)| {
                    f.write_str(match operator {
                        Operator::Add => " + ",
                        Operator::Subtract => " - ",
                        Operator::Multiply => " * ",
                        Operator::Divide => " div ",
                        Operator::Modulo => " mod ",
                    })?;
                    self.operand(term, f)
                })
            }
            Expr::Negate(inner) => f.write_str("-").and_then(|()| self.operand(inner, f)),
            Expr::Path(path) => self.path(&path.start, &path.steps, f),
            Expr::Filter(inner, predicates) => write!(f, "({})", Shown(inner, self.1))
                .and_then(|()| self.predicates(predicates, f)),
            Expr::Call(function, arguments) => {
                write!(f, "{}(", function.signature().name)?;
                self.list(arguments, ", ", f)
                    .and_then(|()| f.write_str(")"))
            }
            Expr::Once(_, inner) | Expr::Among(inner) => Shown(inner, self.1).fmt(f),
        }
    }
}

/// Text as a literal. A quote that cannot be avoided is doubled, as in XPath 2.0.
pub(crate) struct Quoted<'a>(pub &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.0.contains('\'') {
            write!(f, "\"{}\"", self.0.replace('"', "\"\""))
        } else {
            write!(f, "'{}'", self.0)
        }
    }
}

pub(crate) struct ShownStep<'a>(pub Axis, pub &'a NodeTest);

impl Display for ShownStep<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match (self.0, self.1) {
            (Axis::Parent, NodeTest::Node) => return f.write_str(".."),
            (Axis::Child, _) => {}
            (Axis::Attribute, _) => f.write_str("@")?,
            (axis, _) => write!(
                f,
                "{}::",
                AXES.iter()
                    .find(|named| named.1 == axis)
                    .map_or("", |named| named.0)
            )?,
        }
        match self.1 {
            NodeTest::Named { local, namespace } => {
                namespace
                    .iter()
                    .try_for_each(|uri| write!(f, "Q{{{}}}", uri.replace('}', "}}")))?;
                f.write_str(local.as_ref().map_or("*", |name| &name.text))
            }
            NodeTest::Node => f.write_str("node()"),
            NodeTest::Text => f.write_str("text()"),
            NodeTest::Comment => f.write_str("comment()"),
            NodeTest::Instruction(None) => f.write_str("processing-instruction()"),
            NodeTest::Instruction(Some(target)) => {
                write!(f, "processing-instruction({})", Quoted(target))
            }
        }
    }
}

impl Display for Comparison {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Equal => "=",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
        })
    }
}
