//! Marks the subexpressions that depend only on the root or an ancestor, so that each is computed
//! once for it.

use super::ast::{Anchor, Axis, Expr, Path, Start, Step};

/// Prepares an expression that is evaluated at many nodes of a document.
pub(crate) fn repeated(mut expr: Expr) -> Expr {
    mark(&mut expr, true, None);
    expr
}

/// `covered` is the anchor of the nearest enclosing mark: marking the same one again would gain
/// nothing.
fn mark(expr: &mut Expr, repeats: bool, covered: Option<Anchor>) {
    let anchor = expr
        .anchor()
        .filter(|&anchor| repeats && anchor != Anchor::Up(0) && Some(anchor) != covered);
    match anchor.filter(|_| is_costly(expr)) {
        Some(anchor) => {
            descend(expr, anchor != Anchor::Root, Some(anchor));
            wrap(expr, anchor);
        }
        None => descend(expr, repeats, covered),
    }
}

fn wrap(expr: &mut Expr, anchor: Anchor) {
    let inner = std::mem::replace(expr, Expr::Or(Vec::new()));
    *expr = Expr::Once(anchor, Box::new(inner));
}

fn descend(expr: &mut Expr, repeats: bool, covered: Option<Anchor>) {
    let operand = |inner: &mut Expr| mark(inner, repeats, covered);
    match expr {
        Expr::Or(list) | Expr::And(list) | Expr::Union(list) | Expr::Call(_, list) => {
            list.iter_mut().for_each(operand)
        }
        Expr::Compare(_, pair) => pair.iter_mut().for_each(operand),
        Expr::Arithmetic(first, rest) => {
            std::iter::once(&mut **first)
                .chain(rest.iter_mut().map(|term| &mut term.1))
                .for_each(operand);
        }
        Expr::Negate(inner) | Expr::Among(inner) => operand(inner),
        Expr::Filter(inner, predicates) => {
            operand(inner);
            predicates
                .iter_mut()
                .for_each(|predicate| mark(predicate, true, None));
        }
        Expr::Path(path) => {
            if let Start::Nodes(inner) = &mut path.start {
                operand(inner);
            }
            path.steps
                .iter_mut()
                .for_each(|step| predicates(step, repeats));
            if let Some(split) = repeats.then(|| split_at_ancestor(path)).flatten() {
                *expr = split;
            }
        }
        Expr::Text(_) | Expr::Number(_) | Expr::Once(..) | Expr::Each(_) => {}
    }
}

/// Many nodes share an ancestor, so what is asked of it is remembered for it.
fn predicates(step: &mut Step, repeats: bool) {
    for predicate in &mut step.predicates {
        let shared =
            repeats && step.axis.is_upward() && !predicate.is_positional() && is_costly(predicate);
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
    let anchored = up
        .iter()
        .rev()
        .skip(1)
        .all(|step| step.is_any(Axis::Parent))
        && up.last().is_none_or(|step| step.axis == Axis::Parent);
    if anchored || !matches!(path.start, Start::Context) || down.iter().all(is_near) {
        return None;
    }
    let down = Expr::Once(
        Anchor::Up(0),
        Box::new(Expr::relative(path.steps.split_off(climb))),
    );
    Some(Expr::Each(Box::new([
        Expr::relative(std::mem::take(&mut path.steps)),
        down,
    ])))
}

fn is_near(step: &Step) -> bool {
    matches!(step.axis, Axis::Attribute | Axis::Parent | Axis::Itself)
}

/// Reading a parent's attribute again costs less than remembering it.
fn is_costly(expr: &Expr) -> bool {
    let mut costly = false;
    expr.walk(&mut |inner| {
        if let Expr::Path(path) = inner {
            costly |= !path.steps.iter().all(is_near)
                || path
                    .steps
                    .last()
                    .is_none_or(|last| last.axis != Axis::Attribute);
        }
    });
    costly
}
