//! Why an expression may never match: names that do not occur, and text compared as a number.

use std::collections::BTreeSet;

use super::ast::{Axis, Expr, NodeTest, Path, Start, Step, Type};
use super::display::Shown;
use super::doubts::advice_for;
use super::error::nearest;
use super::eval::{Evaluated, Evaluator};
use super::signatures::Function;
use crate::xml::chars::{excerpt, trim};
use crate::{Node, number};

/// Suggestions are drawn from this many nodes at most.
pub(super) const SAMPLE: usize = 4096;
/// Longer values are not suggested.
const MAX_SUGGESTION_BYTES: usize = 255;

pub(super) struct Lint<'e, 'a, 'm> {
    pub evaluator: &'e mut Evaluator<'a, 'm>,
    pub warnings: Vec<String>,
    /// Only what would mislead even though the expression matches is wanted.
    pub wants_only_doubts: bool,
}

/// Whether an expression reads its operands as numbers.
fn has_numeric_operands(expr: &Expr) -> bool {
    match expr {
        Expr::Compare(comparison, pair) => {
            !comparison.is_equality() || pair.iter().any(|operand| operand.kind() == Type::Number)
        }
        Expr::Call(function, _) => {
            matches!(
                function,
                Function::Number
                    | Function::Sum
                    | Function::Floor
                    | Function::Ceiling
                    | Function::Round
                    | Function::Abs
                    | Function::Min
                    | Function::Max
                    | Function::Avg
            )
        }
        _ => matches!(expr, Expr::Arithmetic(..) | Expr::Negate(_)),
    }
}

/// The steps of a relative path that has no predicates.
fn plain_steps(path: &Path) -> Option<&[Step]> {
    let is_relative = matches!(path.start, Start::Context);
    let is_plain = path.steps.iter().all(|step| step.predicates.is_empty());
    (is_relative && is_plain).then_some(&path.steps)
}

impl<'a> Lint<'_, 'a, '_> {
    fn warn(&mut self, warning: String) {
        if !self.wants_only_doubts {
            self.doubt(warning);
        }
    }

    pub fn doubt(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Checks `expr` as evaluated at each of `from`. It is `numeric` if its value is used as a
    /// number.
    pub fn check(&mut self, expr: &Expr, from: &[Node], numeric: bool) -> Evaluated<()> {
        if let Expr::Path(path) = expr
            && !matches!(path.start, Start::Nodes(_))
        {
            if numeric && self.warns_of_slash(expr, path, from)? {
                return Ok(());
            }
            let nodes = self.follow(path, from)?;
            if numeric {
                self.check_numbers(expr, &nodes)?;
            }
            return Ok(());
        }

        self.check_doubts(expr, from)?;
        if let Expr::Compare(comparison, pair) = expr
            && comparison.is_equality()
            && self.warns_of_missing_quotes(pair, from)?
        {
            return self.check(&pair[0], from, false);
        }
        let numeric = has_numeric_operands(expr);
        for operand in expr.operands() {
            self.check(operand, from, numeric)?;
        }
        Ok(())
    }

    /// Finds `used/size` where both are fields of the record, and so a division was meant.
    fn warns_of_slash(&mut self, expr: &Expr, path: &Path, from: &[Node]) -> Evaluated<bool> {
        let Some([above, below]) = plain_steps(path) else {
            return Ok(false);
        };
        let dividends = self.reach_by(above, from)?;
        let is_a_path = !self.reach_by(below, &dividends)?.is_empty();
        if dividends.is_empty() || is_a_path || self.reach_by(below, from)?.is_empty() {
            return Ok(false);
        }
        let written = Shown(expr, self.evaluator.literals).to_string();
        let division = written.replace('/', " div ");
        self.warn(format!(
            "`{written}` is a path, which does not occur; to divide, write `{division}`"
        ));
        Ok(true)
    }

    /// Finds `Status = Production`, where the second name is like no field, and so is text.
    fn warns_of_missing_quotes(&mut self, pair: &[Expr; 2], from: &[Node]) -> Evaluated<bool> {
        let Expr::Path(path) = &pair[1] else {
            return Ok(false);
        };
        let Some([step]) = plain_steps(path) else {
            return Ok(false);
        };
        let Some(word) = step.test.local().map(|name| &*name.text) else {
            return Ok(false);
        };
        if from.is_empty() || step.axis != Axis::Child || pair[0].kind() == Type::Number {
            return Ok(false);
        }

        let mut names = self.names(Axis::Descendant, from)?;
        names.append(&mut self.names(Axis::Attribute, from)?);
        if names.contains(word) || nearest(word, names.into_iter().take(SAMPLE)).is_some() {
            return Ok(false);
        }
        self.warn(format!(
            "`{word}` does not occur as an element; if it is text, write `'{word}'`"
        ));
        Ok(true)
    }

    fn reach_by(&mut self, step: &Step, from: &[Node]) -> Evaluated<Vec<Node>> {
        self.reach(step.axis, &step.test, Vec::new(), from)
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

            let conjuncts = step.conjuncts();
            let names_a_field = matches!(path.start, Start::Context)
                && (number + 1 < path.steps.len() || conjuncts.len() > 1);
            for conjunct in conjuncts {
                self.check(conjunct, &reached, false)?;
                let Some((key, value @ Expr::Text(_))) = conjunct.as_equality() else {
                    continue;
                };
                let predicates = vec![conjunct.clone()];
                let keyed = self.reach(Axis::Itself, &NodeTest::Node, predicates, &reached)?;
                if !keyed.is_empty() {
                    reached = keyed;
                } else if names_a_field {
                    self.missing_key(conjunct, key, value, &reached)?;
                    reached.clear();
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
        let step = Step::new(axis, test.clone(), predicates);
        let nodes = self.evaluator.step(&step, from, usize::MAX)?;
        Ok(nodes.to_vec())
    }

    /// Returns the local names that occur along an axis.
    fn names(&mut self, axis: Axis, from: &[Node]) -> Evaluated<BTreeSet<&'a str>> {
        let doc = self.evaluator.doc;
        let any_name = NodeTest::Named {
            local: None,
            namespace: None,
        };
        let nodes = self.reach(axis, &any_name, Vec::new(), from)?;
        Ok(nodes.iter().map(|&node| doc.local_name(node)).collect())
    }

    /// Warns of a step that reaches nothing, and guesses what was meant.
    fn missing_name(&mut self, step: &Step, from: &[Node]) -> Evaluated<()> {
        let Some(name) = step.test.local().map(|name| &*name.text) else {
            return Ok(());
        };
        let mark = if step.axis == Axis::Attribute {
            "@"
        } else {
            ""
        };
        let is_child = step.axis == Axis::Child;
        let here = self.names(step.axis, from)?;

        let hint = if here.contains(name) {
            " in that namespace".into()
        } else if is_child && self.names(Axis::Attribute, from)?.contains(name) {
            format!(" as an element; did you mean `@{name}`?")
        } else if step.axis == Axis::Attribute && self.names(Axis::Child, from)?.contains(name) {
            format!(" as an attribute; did you mean `{name}`?")
        } else if is_child && self.names(Axis::Descendant, from)?.contains(name) {
            let start = if from == [Node::ROOT] { "" } else { "." };
            format!(" there, but further down; did you mean `{start}//{name}`?")
        } else if let Some(near) = nearest(name, here.into_iter().take(SAMPLE)) {
            format!("; did you mean `{mark}{near}`?")
        } else {
            String::new()
        };
        self.warn(format!("`{mark}{name}` does not occur{hint}"));
        Ok(())
    }

    /// Warns of an equality that no node meets, and suggests a value that does occur.
    fn missing_key(
        &mut self,
        test: &Expr,
        key: &Path,
        value: &Expr,
        from: &[Node],
    ) -> Evaluated<()> {
        let doc = self.evaluator.doc;
        let keys = self.follow(key, from)?;
        let values: BTreeSet<&str> = keys
            .iter()
            .take(SAMPLE)
            .filter_map(|node| doc.simple_value(node.index))
            .collect();
        let wanted = self.evaluator.text(value, Node::ROOT.into())?;
        if values.is_empty() {
            return Ok(());
        }

        let short_values = values
            .into_iter()
            .filter(|value| value.len() <= MAX_SUGGESTION_BYTES);
        let hint = match nearest(&wanted, short_values) {
            Some(near) => format!("; did you mean '{near}'?"),
            None => String::new(),
        };
        let test = Shown(test, self.evaluator.literals);
        self.warn(format!("`{test}` does not occur{hint}"));
        Ok(())
    }

    /// Warns of one value that is no number. It prefers one that a function could read.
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
            if let Some((function, does)) = advice_for(value) {
                warning = Some(format!("{fault}; `{function}({shown})` {does}"));
                break;
            }
            warning.get_or_insert(fault);
        }
        if let Some(warning) = warning {
            self.warn(warning);
        }
        Ok(())
    }
}
