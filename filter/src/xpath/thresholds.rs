//! The comparisons of a value with a constant that an expression makes.

use super::XPath;
use super::ast::{Comparison, Expr, Literal, Path, Start};
use super::display::{Shown, ShownOperand, ShownStep, with_calls_as_written};
use super::signatures::Function;

/// A comparison such as `@load > 5`, in parts that are XPath themselves. As in
/// [`XPath::explain`], a name with a prefix is written `Q{uri}name`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Threshold {
    /// The path to the nodes at which it is made. Of their predicates, only equalities are kept.
    pub context: String,
    /// What is compared, relative to those nodes.
    pub value: String,
    /// The path that `value` is, or reads through `function`.
    pub path: Option<String>,
    /// One of `bytes`, `seconds`, `leading-number` and `number`.
    pub function: Option<&'static str>,
    /// One of `<`, `<=`, `>` and `>=`, with the value on its left.
    pub operator: &'static str,
    /// The constant.
    pub level: String,
}

impl XPath {
    /// Its thresholds, in the order in which they are written.
    pub fn thresholds(&self) -> Vec<Threshold> {
        let mut search = ThresholdSearch {
            literals: &with_calls_as_written(&self.literals),
            found: Vec::new(),
        };
        search.expression(&self.written, ".");
        search.found
    }
}

struct ThresholdSearch<'a> {
    literals: &'a [Literal],
    found: Vec<Threshold>,
}

impl ThresholdSearch<'_> {
    fn expression(&mut self, expr: &Expr, context: &str) {
        match expr {
            Expr::Compare(comparison, pair) => self.comparison(*comparison, pair, context),
            Expr::Path(path) => self.path(path, context),
            Expr::Filter(inner, predicates) => {
                self.expression(inner, context);
                let filtered = self.within(context, inner);
                for predicate in predicates {
                    self.expression(predicate, &filtered);
                }
            }
            _ => {
                for operand in expr.operands() {
                    self.expression(operand, context);
                }
            }
        }
    }

    fn comparison(&mut self, comparison: Comparison, [left, right]: &[Expr; 2], context: &str) {
        let (as_written, turned_round) = match comparison {
            Comparison::Less => ("<", ">"),
            Comparison::LessOrEqual => ("<=", ">="),
            Comparison::Greater => (">", "<"),
            Comparison::GreaterOrEqual => (">=", "<="),
            Comparison::Equal | Comparison::NotEqual => return,
        };
        let (value, operator, level) = match (left.anchor(), right.anchor()) {
            (Some(_), None) => (left, as_written, right),
            (None, Some(_)) => (right, turned_round, left),
            _ => return,
        };

        let (function, argument) = match value {
            Expr::Call(function, arguments) if reads_a_number(*function) => {
                (Some(function.signature().name), arguments.first())
            }
            _ => (None, Some(value)),
        };
        let path = argument.filter(|argument| matches!(argument, Expr::Path(_)));
        self.found.push(Threshold {
            context: context.into(),
            value: Shown(value, self.literals).to_string(),
            path: path.map(|path| Shown(path, self.literals).to_string()),
            function,
            operator,
            level: ShownOperand(level, self.literals).to_string(),
        });
    }

    fn path(&mut self, path: &Path, context: &str) {
        let mut reached = match &path.start {
            Start::Root => String::new(),
            Start::Context => context.into(),
            Start::Nodes(nodes) => {
                self.expression(nodes, context);
                self.within(context, nodes)
            }
        };
        for step in &path.steps {
            reached = format!("{reached}/{}", ShownStep(step.axis, &step.test));
            for test in step.conjuncts() {
                if test.as_equality().is_some() {
                    reached = format!("{reached}[{}]", Shown(test, self.literals));
                }
            }
            for predicate in &step.predicates {
                self.expression(predicate, &reached);
            }
        }
    }

    /// XPath 1.0 has no step in brackets, so below the top this selects nothing.
    fn within(&self, context: &str, nodes: &Expr) -> String {
        match context {
            "." => format!("({})", Shown(nodes, self.literals)),
            _ => format!("{context}[false()]"),
        }
    }
}

fn reads_a_number(function: Function) -> bool {
    matches!(
        function,
        Function::Bytes | Function::Seconds | Function::LeadingNumber | Function::Number
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn thresholds(source: &str) -> Vec<String> {
        let describe = |found: Threshold| {
            let Threshold {
                context,
                value,
                operator,
                level,
                ..
            } = found;
            format!("{context}: {value} {operator} {level}")
        };
        let options = crate::Options::new().functions_of_time(true);
        let found = XPath::with_options(source, &options).unwrap().thresholds();
        found.into_iter().map(describe).collect()
    }

    #[test]
    fn a_threshold_is_found_with_the_path_to_it() {
        assert_eq!(
            thresholds(
                "/c/h[@up = 'yes' and (5 < @load or m[@n = 'free'][bytes(.) <= bytes('1G')])]"
            ),
            [
                "/c/h[@up = 'yes']: @load > 5",
                "/c/h[@up = 'yes']/m[@n = 'free']: bytes(.) <= bytes('1G')",
            ]
        );
        assert_eq!(
            thresholds("(/a | /b)[x div y > 1]"),
            ["(/a | /b): x div y > 1"]
        );
        assert_eq!(
            thresholds("/h[60 * rate(@x, '5m') > 1]"),
            ["/h: 60 * rate(@x, '5m') > 1"]
        );
        assert!(thresholds("/h[@load > @cores and @n != 3 and 1 < 2]").is_empty());
    }
}
