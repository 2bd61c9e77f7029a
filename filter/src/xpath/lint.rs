//! Why an expression may never match: names that do not occur, and text compared as a number.

use std::collections::BTreeSet;

use super::ast::{Axis, Expr, NodeTest, Path, Start, Step, Type};
use super::display::Shown;
use super::error::nearest;
use super::eval::{Evaluated, Evaluator};
use super::signatures::Function;
use crate::xml::chars::{excerpt, trim};
use crate::{Node, number};

/// Suggestions are drawn from this many nodes at most.
const SAMPLE: usize = 4096;

pub(super) struct Lint<'e, 'a, 'm> {
    pub evaluator: &'e mut Evaluator<'a, 'm>,
    pub warnings: Vec<String>,
}

impl Lint<'_, '_, '_> {
    fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Checks `expr` as evaluated at each of `from`. It is `numeric` if its value is used as a
    /// number.
    pub fn check(&mut self, expr: &Expr, from: &[Node], numeric: bool) -> Evaluated<()> {
        if let Expr::Path(
            path @ Path {
                start: Start::Root | Start::Context,
                ..
            },
        ) = expr
        {
            let nodes = self.follow(path, from)?;
            return if numeric {
                self.check_numbers(expr, &nodes)
            } else {
                Ok(())
            };
        }
        let numeric = match expr {
            Expr::Compare(comparison, pair) => {
                !comparison.is_equality()
                    || pair.iter().any(|operand| operand.kind() == Type::Number)
            }
            Expr::Call(function, _) => {
                matches!(
                    function,
                    Function::Number
                        | Function::Sum
                        | Function::Floor
                        | Function::Ceiling
                        | Function::Round
                )
            }
            _ => matches!(expr, Expr::Arithmetic(..) | Expr::Negate(_)),
        };
        expr.operands()
            .into_iter()
            .try_for_each(|operand| self.check(operand, from, numeric))
    }

    /// The nodes that a path can reach. Of its predicates only keys apply, as in `METRIC[@NAME =
    /// 'load_one']`.
    fn follow(&mut self, path: &Path, from: &[Node]) -> Evaluated<Vec<Node>> {
        let mut nodes = if matches!(path.start, Start::Root) {
            vec![Node::ROOT]
        } else {
            from.to_vec()
        };
        for (number, step) in path.steps.iter().enumerate() {
            let mut reached = self.reach(step.axis, &step.test, Vec::new(), &nodes)?;
            if reached.is_empty() && !nodes.is_empty() {
                self.missing_name(step, &nodes)?;
            }
            let conjuncts: Vec<&Expr> = step.predicates.iter().flat_map(Expr::conjuncts).collect();
            let names_a_field = matches!(path.start, Start::Context)
                && (number + 1 < path.steps.len() || conjuncts.len() > 1);
            for conjunct in conjuncts {
                self.check(conjunct, &reached, false)?;
                if let Some((key, value @ Expr::Text(_))) = conjunct.as_equality() {
                    let keyed = self.reach(
                        Axis::Itself,
                        &NodeTest::Node,
                        vec![conjunct.clone()],
                        &reached,
                    )?;
                    if !keyed.is_empty() {
                        reached = keyed;
                    } else if names_a_field {
                        self.missing_key(conjunct, key, value, &std::mem::take(&mut reached))?;
                    }
                }
            }
            nodes = reached;
        }
        Ok(nodes)
    }

    fn reach(
        &mut self,
        axis: Axis,
        test: &NodeTest,
        predicates: Vec<Expr>,
        from: &[Node],
    ) -> Evaluated<Vec<Node>> {
        Ok(self
            .evaluator
            .step(&Step::new(axis, test.clone(), predicates), from, usize::MAX)?
            .to_vec())
    }

    fn missing_name(&mut self, step: &Step, from: &[Node]) -> Evaluated<()> {
        let Some(name) = step.test.local().map(|name| &*name.text) else {
            return Ok(());
        };
        let doc = self.evaluator.doc;
        let mut names = |axis| -> Evaluated<BTreeSet<&str>> {
            let nodes = self.reach(
                axis,
                &NodeTest::Named {
                    local: None,
                    namespace: None,
                },
                Vec::new(),
                from,
            )?;
            Ok(nodes.iter().map(|&node| doc.local_name(node)).collect())
        };
        let (here, mark) = (
            names(step.axis)?,
            if step.axis == Axis::Attribute {
                "@"
            } else {
                ""
            },
        );
        let hint = if here.contains(name) {
            " in that namespace".into()
        } else if step.axis == Axis::Child && names(Axis::Attribute)?.contains(name) {
            format!(" as an element; did you mean `@{name}`?")
        } else if step.axis == Axis::Attribute && names(Axis::Child)?.contains(name) {
            format!(" as an attribute; did you mean `{name}`?")
        } else if step.axis == Axis::Child && names(Axis::Descendant)?.contains(name) {
            format!(
                " there, but further down; did you mean `{}//{name}`?",
                if from == [Node::ROOT] { "" } else { "." }
            )
        } else {
            let near = nearest(name, here.into_iter().take(SAMPLE));
            near.map(|near| format!("; did you mean `{mark}{near}`?"))
                .unwrap_or_default()
        };
        self.warn(format!("`{mark}{name}` does not occur{hint}"));
        Ok(())
    }

    fn missing_key(
        &mut self,
        test: &Expr,
        key: &Path,
        value: &Expr,
        from: &[Node],
    ) -> Evaluated<()> {
        let (doc, literals) = (self.evaluator.doc, self.evaluator.literals);
        let keys = self.follow(key, from)?;
        let values: BTreeSet<&str> = keys
            .iter()
            .take(SAMPLE)
            .filter_map(|node| doc.simple_value(node.index))
            .collect();
        let wanted = self.evaluator.text(value, Node::ROOT.into())?;
        if !values.is_empty() {
            let near = nearest(
                &wanted,
                values.into_iter().filter(|value| value.len() < 256),
            );
            let hint = near
                .map(|near| format!("; did you mean '{near}'?"))
                .unwrap_or_default();
            self.warn(format!("`{}` does not occur{hint}", Shown(test, literals)));
        }
        Ok(())
    }

    fn check_numbers(&mut self, path: &Expr, nodes: &[Node]) -> Evaluated<()> {
        let shown = Shown(path, self.evaluator.literals);
        let mut warning = None;
        for &node in nodes {
            let value = self.evaluator.value_of(node)?;
            let value = trim(&value);
            if value.is_empty() || !number::parse(value).is_nan() {
                continue;
            }
            let fault = format!("`{shown}` is {}, which is not a number", excerpt(value));
            if !number::leading(value).is_nan() {
                warning = Some(format!(
                    "{fault}; `leading-number({shown})` reads the number that it starts with"
                ));
                break;
            }
            warning.get_or_insert(fault);
        }
        warning.into_iter().for_each(|warning| self.warn(warning));
        Ok(())
    }
}
