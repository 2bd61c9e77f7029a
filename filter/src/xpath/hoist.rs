//! Marks the subexpressions that depend only on the root or an ancestor, so that each is computed
//! once for it.
//!
//! In `//s[counter > sum(../s/counter)]`, the sum is the same for all the children of one parent.
//! Wrapping it in [`Expr::Once`] makes the cost linear rather than quadratic.

use super::ast::{Anchor, Axis, Expr, Path, Start, Step};

/// Prepares an expression that is evaluated at many nodes of a document.
pub(crate) fn repeated(mut expr: Expr) -> Expr {
    mark(&mut expr, true, None);
    expr
}

/// Marks `expr` and what lies within it. It `repeats` if it is evaluated more than once. `covered`
/// is the anchor of the nearest enclosing mark: marking the same one again would gain nothing.
fn mark(expr: &mut Expr, repeats: bool, covered: Option<Anchor>) {
    if repeats
        && let Some(anchor) = expr.anchor()
        && anchor != Anchor::Up(0)
        && Some(anchor) != covered
        && is_worth_remembering(expr)
    {
        mark_parts(expr, anchor != Anchor::Root, Some(anchor));
        wrap(expr, anchor);
    } else {
        mark_parts(expr, repeats, covered);
    }
}

fn wrap(expr: &mut Expr, anchor: Anchor) {
    let inner = std::mem::replace(expr, Expr::Or(Vec::new()));
    *expr = Expr::Once(anchor, Box::new(inner));
}

fn mark_parts(expr: &mut Expr, repeats: bool, covered: Option<Anchor>) {
    let uses_current = matches!(expr, Expr::Path(_)) && expr.uses_current();
    let mark_operand = |operand: &mut Expr| mark(operand, repeats, covered);
    match expr {
        Expr::Or(list) | Expr::And(list) | Expr::Union(list) | Expr::Call(_, list) => {
            for operand in list {
                mark_operand(operand);
            }
        }
        Expr::Compare(_, pair) => {
            for operand in pair.iter_mut() {
                mark_operand(operand);
            }
        }
        Expr::Arithmetic(first, rest) => {
            mark_operand(first);
            for (_, term) in rest {
                mark_operand(term);
            }
        }
        Expr::Negate(inner) | Expr::Among(inner) => mark_operand(inner),
        Expr::Filter(inner, predicates) => {
            mark_operand(inner);
            for predicate in predicates {
                mark(predicate, true, None);
            }
        }
        Expr::Path(path) => {
            if let Start::Nodes(inner) = &mut path.start {
                mark_operand(inner);
            }
            for step in &mut path.steps {
                mark_predicates(step, repeats);
            }
            if repeats
                && !uses_current
                && let Some(split) = split_at_ancestor(path)
            {
                *expr = split;
            }
        }
        Expr::Text(_) | Expr::Number(_) | Expr::Trend(_) | Expr::Once(..) | Expr::Each(_) => {}
    }
}

/// Many nodes share an ancestor, so what is asked of it is remembered for it.
fn mark_predicates(step: &mut Step, repeats: bool) {
    for predicate in &mut step.predicates {
        let shared = repeats
            && step.axis.is_upward()
            && !predicate.is_positional()
            && is_worth_remembering(predicate);
        mark(predicate, true, None);
        if shared && !matches!(predicate, Expr::Once(..)) {
            wrap(predicate, Anchor::Up(0));
        }
    }
}

/// `ancestor::a/b/c` becomes: for each `ancestor::a`, its remembered `b/c`.
fn split_at_ancestor(path: &mut Path) -> Option<Expr> {
    let climb = path
        .steps
        .iter()
        .take_while(|step| step.axis.is_upward())
        .count();
    let (up, down) = path.steps.split_at(climb);
    if has_one_anchor(up) || !matches!(path.start, Start::Context) || down.iter().all(is_near) {
        return None;
    }

    let down = Expr::relative(path.steps.split_off(climb));
    let up = Expr::relative(std::mem::take(&mut path.steps));
    let remembered = Expr::Once(Anchor::Up(0), Box::new(down));
    Some(Expr::Each(Box::new([up, remembered])))
}

/// Whether upward steps lead to an ancestor that [`Expr::anchor`] names, so that the whole path
/// can be remembered for it.
fn has_one_anchor(up: &[Step]) -> bool {
    let Some((last, before)) = up.split_last() else {
        return true;
    };
    last.axis == Axis::Parent && before.iter().all(|step| step.is_any(Axis::Parent))
}

fn is_near(step: &Step) -> bool {
    matches!(step.axis, Axis::Attribute | Axis::Parent | Axis::Itself)
}

/// What uses `current()` differs from one evaluation to the next, whatever its anchor is.
fn is_worth_remembering(expr: &Expr) -> bool {
    is_costly(expr) && !expr.uses_current()
}

/// Reading a parent's attribute again costs less than remembering it.
fn is_costly(expr: &Expr) -> bool {
    let mut costly = false;
    expr.walk(&mut |inner| {
        if let Expr::Path(path) = inner {
            let ends_in_attribute = path
                .steps
                .last()
                .is_some_and(|last| last.axis == Axis::Attribute);
            costly |= !ends_in_attribute || !path.steps.iter().all(is_near);
        }
    });
    costly
}
