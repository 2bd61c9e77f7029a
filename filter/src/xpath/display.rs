//! Expressions as text again, for explanations and as keys of shared tests.

use std::fmt::{self, Display, Formatter};

use super::ast::{AXES, Axis, Comparison, Expr, Literal, NodeTest, Operator, Path, Start};
use crate::number;

/// An expression with its literals filled in.
#[derive(Clone, Copy)]
pub(crate) struct Shown<'a>(pub &'a Expr, pub &'a [Literal]);

impl Shown<'_> {
    /// Shows another part of the same expression.
    fn part<'e>(&'e self, expr: &'e Expr) -> Shown<'e> {
        Shown(expr, self.1)
    }

    fn operand(self, expr: &Expr, f: &mut Formatter<'_>) -> fmt::Result {
        match expr {
            Expr::Or(_)
            | Expr::And(_)
            | Expr::Compare(..)
            | Expr::Arithmetic(..)
            | Expr::Union(_) => {
                write!(f, "({})", self.part(expr))
            }
            _ => self.part(expr).fmt(f),
        }
    }

    fn operands(self, operands: &[Expr], separator: &str, f: &mut Formatter<'_>) -> fmt::Result {
        for (number, operand) in operands.iter().enumerate() {
            if number > 0 {
                f.write_str(separator)?;
            }
            self.operand(operand, f)?;
        }
        Ok(())
    }

    fn call(self, name: &str, arguments: &[Expr], f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{name}(")?;
        for (number, argument) in arguments.iter().enumerate() {
            if number > 0 {
                f.write_str(", ")?;
            }
            self.part(argument).fmt(f)?;
        }
        f.write_str(")")
    }

    fn predicates(self, predicates: &[Expr], f: &mut Formatter<'_>) -> fmt::Result {
        for predicate in predicates {
            write!(f, "[{}]", self.part(predicate))?;
        }
        Ok(())
    }

    fn path(self, path: &Path, f: &mut Formatter<'_>) -> fmt::Result {
        let Path { start, steps, .. } = path;
        match start {
            Start::Nodes(nodes) => write!(f, "({})", self.part(nodes))?,
            Start::Root if steps.is_empty() => f.write_str("/")?,
            Start::Context if steps.is_empty() => f.write_str(".")?,
            _ => {}
        }
        for (number, step) in steps.iter().enumerate() {
            if number > 0 || !matches!(start, Start::Context) {
                f.write_str("/")?;
            }
            ShownStep(step.axis, &step.test).fmt(f)?;
            self.predicates(&step.predicates, f)?;
        }
        Ok(())
    }
}

impl Display for Shown<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(expr, literals) = *self;
        match expr {
            Expr::Text(id) => Quoted(literals[id.as_usize()].text()).fmt(f),
            Expr::Number(id) => match literals[id.as_usize()].number() {
                f64::INFINITY => f.write_str("1e999"),
                finite => f.write_str(&number::format(finite)),
            },
            Expr::Trend(id) => f.write_str(literals[id.as_usize()].text()),
            Expr::Or(parts) => self.operands(parts, " or ", f),
            Expr::And(parts) => self.operands(parts, " and ", f),
            Expr::Union(arms) => self.operands(arms, " | ", f),
            Expr::Compare(comparison, pair) => {
                self.operands(&**pair, &format!(" {comparison} "), f)
            }
            Expr::Each(pair) => self.operands(&**pair, "/", f),
            Expr::Arithmetic(first, rest) => {
                self.operand(first, f)?;
                for (operator, term) in rest {
                    write!(f, " {operator} ")?;
                    self.operand(term, f)?;
                }
                Ok(())
            }
            Expr::Negate(inner) => {
                f.write_str("-")?;
                self.operand(inner, f)
            }
            Expr::Path(path) => self.path(path, f),
            Expr::Filter(inner, predicates) => {
                write!(f, "({})", self.part(inner))?;
                self.predicates(predicates, f)
            }
            Expr::Call(function, arguments) => self.call(function.signature().name, arguments, f),
            Expr::Once(_, inner) | Expr::Among(inner) => self.part(inner).fmt(f),
        }
    }
}

/// With these in place of its literals, an expression shows its functions of time as they were
/// written, and not in their normal form.
pub(crate) fn with_calls_as_written(literals: &[Literal]) -> Vec<Literal> {
    let as_written = |literal: &Literal| match literal {
        Literal::Trend(call) => Literal::Text(call.to_string().into()),
        other => other.clone(),
    };
    literals.iter().map(as_written).collect()
}

/// An expression as an operand, in brackets if it needs them.
pub(crate) struct ShownOperand<'a>(pub &'a Expr, pub &'a [Literal]);

impl Display for ShownOperand<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(expr, literals) = *self;
        Shown(expr, literals).operand(expr, f)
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

/// A step without its predicates.
pub(crate) struct ShownStep<'a>(pub Axis, pub &'a NodeTest);

impl Display for ShownStep<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(axis, test) = *self;
        match axis {
            Axis::Parent if *test == NodeTest::Node => return f.write_str(".."),
            Axis::Child => {}
            Axis::Attribute => f.write_str("@")?,
            _ => {
                let named = AXES.iter().find(|(_, known)| *known == axis);
                let name = named.map_or("", |(name, _)| name);
                write!(f, "{name}::")?;
            }
        }

        match test {
            NodeTest::Named { local, namespace } => {
                if let Some(uri) = namespace {
                    write!(f, "Q{{{}}}", uri.replace('}', "}}"))?;
                }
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

impl Display for Operator {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "div",
            Self::Modulo => "mod",
        })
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
