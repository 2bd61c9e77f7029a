//! Whether a document is of the kind that an expression was written for, whatever its values are.

use super::ast::{Axis, Expr, Path, Start};
use super::{Evaluation, OverBudget, XPath};
use crate::Node;

impl XPath {
    /// The local names, one of which the root element must have for anything to be selected: `c`
    /// for `/c/h`. `None` if it may have any name, as for `//h`.
    pub fn root_names(&self) -> Option<Vec<&str>> {
        branches(&self.written).into_iter().map(root_name).collect()
    }

    /// The same paths without their predicates: `/c/h` for `/c/h[@load > 5]`. It is displayed as
    /// this one is.
    pub fn without_predicates(&self) -> Self {
        let mut expr = self.written.clone();
        drop_predicates(&mut expr);
        self.rewritten(expr)
    }
}

impl Evaluation<'_> {
    /// Whether the expression has paths, and none of them selects anything: `concat(@site, '/',
    /// name)` at `<h/>`.
    pub fn lacks_input(&mut self, context: Node) -> Result<bool, OverBudget> {
        let inputs = inputs(&self.xpath.written);
        self.memo.current = context;
        self.with_evaluator(|evaluator| {
            for input in &inputs {
                if evaluator.boolean(input, context.into())? {
                    return Ok(false);
                }
            }
            Ok(!inputs.is_empty())
        })
    }

    /// Whether each of the expression's paths selects something. If so, a result of NaN comes from
    /// a value that is no number, and not from one that is absent.
    pub fn has_all_inputs(&mut self, context: Node) -> Result<bool, OverBudget> {
        let inputs = inputs(&self.xpath.written);
        self.memo.current = context;
        self.with_evaluator(|evaluator| {
            for input in inputs {
                if !evaluator.boolean(input, context.into())? {
                    return Ok(false);
                }
            }
            Ok(true)
        })
    }
}

/// The outermost node-sets in an expression.
pub(super) fn inputs(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Path(_) | Expr::Filter(..) | Expr::Union(_) => vec![expr],
        _ => expr.operands().into_iter().flat_map(inputs).collect(),
    }
}

/// The paths from the document that a node-set is drawn from.
fn branches(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Union(parts) => parts.iter().flat_map(branches).collect(),
        Expr::Filter(inner, _)
        | Expr::Path(Path {
            start: Start::Nodes(inner),
            ..
        }) => branches(inner),
        _ => vec![expr],
    }
}

fn root_name(branch: &Expr) -> Option<&str> {
    let Expr::Path(path) = branch else {
        return None;
    };
    let first = path.steps.first()?;
    if first.axis != Axis::Child {
        return None;
    }
    Some(&first.test.local()?.text)
}

fn drop_predicates(expr: &mut Expr) {
    match expr {
        Expr::Union(parts) => {
            for part in parts {
                drop_predicates(part);
            }
        }
        Expr::Filter(inner, predicates) => {
            predicates.clear();
            drop_predicates(inner);
        }
        Expr::Path(path) => {
            for step in &mut path.steps {
                step.predicates.clear();
                step.positional = false;
            }
            if let Start::Nodes(inner) = &mut path.start {
                drop_predicates(inner);
            }
        }
        _ => {}
    }
}
