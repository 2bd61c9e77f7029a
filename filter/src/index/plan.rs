//! Splits an expression into routes: a path for the automaton, conditions for the index, and what
//! is left to evaluate.

use std::sync::Arc;

use super::conditions::{
    Analysis, Cases, Need, Site, against_constant, both, inexact, needs_of, nothing,
};
use super::filing::Branch;
use super::probe::Base;
use crate::automaton::Edge;
use crate::xpath::ast::{Axis, Comparison, Expr, NodeTest, Path, Start, Step, Type};
use crate::xpath::hoist;
use crate::xpath::signatures::Function;

/// An expression selects what its routes select, together.
#[derive(Debug)]
pub(crate) struct Route {
    pub path: Arc<[Edge]>,
    pub branches: Box<[Branch]>,
    pub finish: Finish,
}

/// What to do at an element that the path and a branch's conditions let through.
#[derive(Debug)]
pub(crate) enum Finish {
    /// Decide there and then, so that a large document costs what its records would alone.
    AtElement {
        /// True at the element if the predicates along the path hold.
        check: Option<Box<Expr>>,
        /// The steps beyond the automaton's, such as `/@name`.
        tail: Option<Box<Expr>>,
        /// The expression only asks whether there is such a node.
        as_truth: bool,
    },
    /// Evaluate this on the whole document, once.
    Whole(Arc<Expr>),
}

pub(crate) fn routes(expr: &Expr) -> Vec<Route> {
    routes_of(expr, expr.kind() != Type::Nodes)
}

fn routes_of(expr: &Expr, as_truth: bool) -> Vec<Route> {
    match (expr, against_constant(expr)) {
        (Expr::Union(parts) | Expr::Or(parts), _) => parts
            .iter()
            .flat_map(|part| routes_of(part, as_truth))
            .collect(),
        (Expr::Call(Function::Boolean, inner), _) => routes_of(&inner[0], true),
        (
            Expr::Path(Path {
                start: Start::Root | Start::Context,
                steps,
                ..
            }),
            _,
        ) => vec![along(steps, as_truth)],
        (
            Expr::Path(Path {
                start: Start::Nodes(inner),
                ..
            })
            | Expr::Filter(inner, _),
            _,
        ) => gated(routes_of(inner, true), expr, as_truth),
        (
            _,
            Some((
                Expr::Path(Path {
                    start: Start::Root | Start::Context,
                    steps,
                    ..
                }),
                comparison,
                value,
            )),
        ) => {
            let mut steps = steps.clone();
            let mut last = steps.pop().unwrap_or_else(|| Step::any(Axis::Itself));
            last.predicates.push(Expr::Compare(
                comparison,
                Box::new([Expr::relative(Vec::new()), value.clone()]),
            ));
            steps.push(last);
            vec![along(&steps, true)]
        }
        // A literal is never negative, so the count must be at least 1.
        (_, Some((Expr::Call(Function::Count, counted), Comparison::Greater, Expr::Number(_)))) => {
            gated(routes_of(&counted[0], true), expr, true)
        }
        (Expr::And(parts), _) => {
            let sharpness = |routes: &Vec<Route>| routes.iter().map(Route::sharpness).min();
            gated(
                parts
                    .iter()
                    .rev()
                    .map(|part| routes_of(part, true))
                    .max_by_key(sharpness)
                    .unwrap_or_default(),
                expr,
                true,
            )
        }
        _ if expr.kind() == Type::Nodes => vec![Route::new(
            Arc::default(),
            nothing(false),
            whole(expr, as_truth),
        )],
        _ => {
            let cases =
                Analysis::default().all(vec![Need::True(expr)], &Site::new(Base::Anchor, 0));
            let check = Some(Box::new(hoist::repeated(expr.clone())));
            vec![Route::new(
                Arc::default(),
                cases,
                Finish::AtElement {
                    check,
                    tail: None,
                    as_truth: true,
                },
            )]
        }
    }
}

fn whole(expr: &Expr, as_truth: bool) -> Finish {
    let expr = if as_truth {
        Expr::Call(Function::Boolean, vec![expr.clone()])
    } else {
        expr.clone()
    };
    Finish::Whole(Arc::new(hoist::repeated(expr)))
}

/// Routes that only decide whether `expr` is worth evaluating.
fn gated(mut routes: Vec<Route>, expr: &Expr, as_truth: bool) -> Vec<Route> {
    if let Finish::Whole(shared) = whole(expr, as_truth) {
        routes
            .iter_mut()
            .for_each(|route| route.finish = Finish::Whole(shared.clone()));
    }
    routes
}

impl Route {
    fn new(path: Arc<[Edge]>, cases: Cases, finish: Finish) -> Self {
        Self {
            path,
            branches: cases.into_iter().map(Branch::new).collect(),
            finish,
        }
    }

    fn sharpness(&self) -> (usize, usize) {
        (
            self.branches
                .iter()
                .map(Branch::sharpness)
                .min()
                .unwrap_or(0),
            self.path.len(),
        )
    }
}

/// The route of a path from the root.
fn along(steps: &[Step], as_truth: bool) -> Route {
    let (spine, tail) = split(steps);
    let mut analysis = Analysis::default();
    let mut cases = nothing(true);
    for (number, (_, step)) in spine.iter().enumerate() {
        let (needs, complete) = needs_of(step);
        let (above, below) = spine.split_at(number + 1);
        let site = match (is_rigid(above), is_rigid(below)) {
            (_, true) => Site::new(Base::Anchor, below.len()),
            (true, _) => Site::new(Base::Depth(above.len()), 0),
            _ => Site::new(Base::Ancestors(step.test.clone()), 0),
        };
        let is_located = needs.is_empty() || is_rigid(above) || is_rigid(below);
        let own = if needs.is_empty() {
            nothing(true)
        } else {
            analysis.all(needs, &site)
        };
        cases = both(
            cases,
            if complete && is_located && !has_namespace(step) {
                own
            } else {
                inexact(own)
            },
        );
    }
    if !tail.is_empty() {
        cases = both(
            cases,
            analysis.all(vec![Need::Reaches(tail, None)], &Site::new(Base::Anchor, 0)),
        );
    }
    let finish = if stays_near(tail) {
        let tail =
            (!tail.is_empty()).then(|| Box::new(hoist::repeated(Expr::relative(tail.to_vec()))));
        Finish::AtElement {
            check: check(&spine).map(|check| Box::new(hoist::repeated(check))),
            tail,
            as_truth,
        }
    } else {
        whole(
            &Expr::Path(Path::new(Start::Root, steps.to_vec())),
            as_truth,
        )
    };
    let edge = |&(descends, step): &(bool, &Step)| Edge {
        descends,
        name: step.test.local().cloned(),
    };
    Route::new(spine.iter().map(edge).collect(), cases, finish)
}

/// The steps that the automaton takes, each with whether it is at any depth; and the rest.
fn split(mut steps: &[Step]) -> (Vec<(bool, &Step)>, &[Step]) {
    let is_element =
        |step: &Step, axis| step.axis == axis && matches!(step.test, NodeTest::Named { .. });
    let mut spine = Vec::new();
    loop {
        let (descends, step, rest) = match steps {
            [step, rest @ ..] if is_element(step, Axis::Child) => (false, step, rest),
            [step, rest @ ..] if is_element(step, Axis::Descendant) && !step.positional => {
                (true, step, rest)
            }
            [any, step, rest @ ..]
                if any.is_any(Axis::DescendantOrSelf) && is_element(step, Axis::Child) =>
            {
                (true, step, rest)
            }
            _ => return (spine, steps),
        };
        spine.push((descends, step));
        steps = rest;
    }
}

fn is_rigid(steps: &[(bool, &Step)]) -> bool {
    steps.iter().all(|(descends, _)| !descends)
}

fn has_namespace(step: &Step) -> bool {
    matches!(
        step.test,
        NodeTest::Named {
            namespace: Some(_),
            ..
        }
    )
}

/// Steps that go down, or go up to read an attribute. Others would do the same work again for each
/// element.
fn stays_near(tail: &[Step]) -> bool {
    let climb = tail
        .iter()
        .take_while(|step| step.axis == Axis::Parent)
        .count();
    tail[climb..].iter().all(|step| match step.axis {
        Axis::Attribute | Axis::Itself | Axis::Namespace => true,
        axis => axis.is_downward() && climb == 0,
    })
}

/// The path read backwards, from the element that it led to: `/a[p]/b[q]` becomes
/// `self::b[q]/parent::a[p]`.
fn check(spine: &[(bool, &Step)]) -> Option<Expr> {
    let first_tested = spine
        .iter()
        .position(|(_, step)| !step.predicates.is_empty() || has_namespace(step))?;
    // Below a `//`, which ancestor stands for a step depends on the whole path above it.
    let is_located = is_rigid(&spine[first_tested + 1..]);
    let mut axis = Axis::Itself;
    let mut steps = Vec::new();
    for &(descends, step) in spine[if is_located { first_tested } else { 0 }..]
        .iter()
        .rev()
    {
        let predicates = if step.positional {
            let siblings = Expr::relative(vec![Step::any(Axis::Parent), step.clone()]);
            vec![Expr::Among(Box::new(siblings))]
        } else {
            step.predicates.clone()
        };
        steps.push(Step::new(axis, step.test.clone(), predicates));
        axis = if descends {
            Axis::Ancestor
        } else {
            Axis::Parent
        };
    }
    if !is_located && axis == Axis::Parent {
        let is_root = Expr::Call(
            Function::Not,
            vec![Expr::relative(vec![Step::any(Axis::Parent)])],
        );
        steps.push(Step::new(axis, NodeTest::Node, vec![is_root]));
    }
    Some(Expr::relative(steps))
}
