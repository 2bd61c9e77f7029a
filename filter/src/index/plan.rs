//! Splits an expression into routes: a path for the automaton, conditions for the index, and what
//! is left to evaluate.

use std::sync::Arc;

use super::analysis::{Analysis, Need, against_constant, needs_of};
use super::conditions::{Cases, always, both, inexact, unindexed};
use super::filing::Branch;
use super::probe::Base;
use super::sieve::Action;
use super::site::{ConstantTest, Site};
use crate::automaton::{Edge, EdgeKind};
use crate::id::id_type;
use crate::xpath::ast::{Axis, Comparison, Expr, NodeTest, Path, Start, Step, Type};
use crate::xpath::hoist;
use crate::xpath::signatures::Function;

id_type! {
    /// The place of a route among those of its expression.
    RouteId
}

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
        /// This is true at the element if the predicates along the path hold.
        check: Option<Box<Expr>>,
        /// These are the steps beyond the automaton's, such as `/@name`.
        tail: Option<Box<Expr>>,
        /// The expression only asks whether there is such a node.
        as_truth: bool,
    },
    /// Evaluate this on the whole document, once.
    Whole(Arc<Expr>),
}

impl Route {
    fn new(path: Arc<[Edge]>, cases: Cases, finish: Finish) -> Self {
        Self {
            path,
            branches: cases.into_iter().map(Branch::new).collect(),
            finish,
        }
    }

    /// Returns the outcome of a lookup, if it leaves nothing to evaluate.
    pub fn shortcut(&self, exact: bool) -> Option<Action> {
        if !exact {
            return None;
        }
        match self.finish {
            Finish::AtElement { as_truth: true, .. } => Some(Action::AFFIRM),
            Finish::AtElement { tail: None, .. } => Some(Action::SELECT),
            _ => None,
        }
    }

    pub fn needs_evaluation(&self) -> bool {
        self.branches
            .iter()
            .any(|branch| self.shortcut(branch.exact).is_none())
    }

    /// A route narrows as well as its worst branch does. A longer path breaks a tie.
    fn sharpness(&self) -> (usize, usize) {
        let worst = self.branches.iter().map(Branch::sharpness).min();
        (worst.unwrap_or(0), self.path.len())
    }
}

pub(crate) fn routes(expr: &Expr) -> Vec<Route> {
    routes_of(expr, expr.kind() != Type::Nodes)
}

/// With `as_truth`, it matters only whether the expression selects anything.
fn routes_of(expr: &Expr, as_truth: bool) -> Vec<Route> {
    if let Some((operand, test)) = against_constant(expr) {
        return comparison_routes(expr, operand, test);
    }

    match expr {
        Expr::Union(parts) | Expr::Or(parts) => parts
            .iter()
            .flat_map(|part| routes_of(part, as_truth))
            .collect(),
        Expr::Call(Function::Boolean, inner) => routes_of(&inner[0], true),
        Expr::Path(path) => match &path.start {
            Start::Root | Start::Context => vec![path_route(&path.steps, as_truth)],
            Start::Nodes(inner) => guarding(routes_of(inner, true), expr, as_truth),
        },
        Expr::Filter(inner, _) => guarding(routes_of(inner, true), expr, as_truth),
        Expr::And(parts) => guarding(sharpest_routes(parts), expr, true),
        _ if expr.kind() == Type::Nodes => {
            let finish = Finish::Whole(whole(expr, as_truth));
            vec![Route::new(Arc::default(), unindexed(), finish)]
        }
        _ => vec![root_route(expr)],
    }
}

/// Returns the routes of `expr`, which puts `operand` to a test against a constant.
fn comparison_routes(expr: &Expr, operand: &Expr, test: ConstantTest<'_>) -> Vec<Route> {
    let is_above_literal =
        test.comparison == Comparison::Greater && matches!(test.constant, Expr::Number(_));
    match operand {
        // `/a/b > 5` is true where `/a/b[. > 5]` selects something.
        Expr::Path(path) if !matches!(path.start, Start::Nodes(_)) => {
            let mut steps = path.steps.clone();
            let mut last = steps.pop().unwrap_or_else(|| Step::any(Axis::Itself));
            last.predicates
                .push(Expr::context_compared(test.comparison, test.constant));
            steps.push(last);
            vec![path_route(&steps, true)]
        }
        // A literal is never negative, so the count must be at least 1.
        Expr::Call(Function::Count, counted) if is_above_literal => {
            guarding(routes_of(&counted[0], true), expr, true)
        }
        _ => vec![root_route(expr)],
    }
}

/// Returns the routes of the part of an `and` that narrows best, and of the first among equals.
fn sharpest_routes(parts: &[Expr]) -> Vec<Route> {
    let candidates = parts.iter().rev().map(|part| routes_of(part, true));
    let sharpest = candidates.max_by_key(|routes| routes.iter().map(Route::sharpness).min());
    sharpest.unwrap_or_default()
}

/// Returns the route of a truth value that is tested at the root of every document.
fn root_route(expr: &Expr) -> Route {
    let cases = Analysis::default().all(vec![Need::True(expr)], &Site::anchor());
    let finish = Finish::AtElement {
        check: Some(Box::new(hoist::repeated(expr.clone()))),
        tail: None,
        as_truth: true,
    };
    Route::new(Arc::default(), cases, finish)
}

/// Prepares an expression for [`Finish::Whole`].
fn whole(expr: &Expr, as_truth: bool) -> Arc<Expr> {
    let expr = if as_truth {
        Expr::Call(Function::Boolean, vec![expr.clone()])
    } else {
        expr.clone()
    };
    Arc::new(hoist::repeated(expr))
}

/// Makes the routes only decide whether `expr` is worth evaluating.
fn guarding(mut routes: Vec<Route>, expr: &Expr, as_truth: bool) -> Vec<Route> {
    let shared = whole(expr, as_truth);
    for route in &mut routes {
        route.finish = Finish::Whole(shared.clone());
    }
    routes
}

/// A step that the automaton takes. A path's spine is all such steps at its start.
struct SpineStep<'e> {
    kind: EdgeKind,
    step: &'e Step,
}

impl SpineStep<'_> {
    fn edge(&self) -> Edge {
        Edge {
            kind: self.kind,
            name: self.step.test.local().cloned(),
        }
    }
}

/// Returns the route of a path from the root.
fn path_route(steps: &[Step], as_truth: bool) -> Route {
    let (spine, tail) = split_spine(steps);

    let mut analysis = Analysis::default();
    let mut cases = always();
    for number in 0..spine.len() {
        cases = both(cases, step_cases(&mut analysis, &spine, number));
    }
    if !tail.is_empty() {
        let tail_cases = analysis.all(vec![Need::Reaches(tail, None)], &Site::anchor());
        cases = both(cases, tail_cases);
    }

    let finish = if stays_near(tail) {
        let prepare = |expr| Box::new(hoist::repeated(expr));
        let check = backward_check(&spine).map(prepare);
        let tail = if tail.is_empty() {
            None
        } else {
            Some(prepare(Expr::relative(tail.to_vec())))
        };
        Finish::AtElement {
            check,
            tail,
            as_truth,
        }
    } else {
        let path = Expr::Path(Path::new(Start::Root, steps.to_vec()));
        Finish::Whole(whole(&path, as_truth))
    };
    Route::new(spine.iter().map(SpineStep::edge).collect(), cases, finish)
}

/// Returns what the predicates of one step imply at the element that the whole spine leads to.
fn step_cases(analysis: &mut Analysis, spine: &[SpineStep<'_>], number: usize) -> Cases {
    let step = spine[number].step;
    let (above, below) = spine.split_at(number + 1);
    let needs = needs_of(step);

    let cases = if needs.is_empty() {
        always()
    } else if has_fixed_depth(below) {
        analysis.all(needs, &Site::new(Base::Anchor, below.len()))
    } else if has_fixed_depth(above) {
        analysis.all(needs, &Site::new(Base::Depth(above.len()), 0))
    } else {
        // Between two `//`, any ancestor with the name might be this step's element.
        let ancestors = Site::new(Base::Ancestors(step.test.clone()), 0);
        inexact(analysis.all(needs, &ancestors))
    };

    // Neither the automaton nor the index sees positions and namespaces.
    if step.positional || has_namespace(step) {
        inexact(cases)
    } else {
        cases
    }
}

/// Splits a path into the steps that the automaton takes, and the rest.
fn split_spine(mut steps: &[Step]) -> (Vec<SpineStep<'_>>, &[Step]) {
    let is_element =
        |step: &Step, axis| step.axis == axis && matches!(step.test, NodeTest::Named { .. });
    let mut spine = Vec::new();
    loop {
        let (kind, len) = match steps {
            [step, ..] if is_element(step, Axis::Child) => (EdgeKind::Child, 1),
            [step, ..] if is_element(step, Axis::Descendant) && !step.positional => {
                (EdgeKind::Descendant, 1)
            }
            [any, step, ..]
                if any.is_any(Axis::DescendantOrSelf) && is_element(step, Axis::Child) =>
            {
                (EdgeKind::Descendant, 2)
            }
            _ => return (spine, steps),
        };
        spine.push(SpineStep {
            kind,
            step: &steps[len - 1],
        });
        steps = &steps[len..];
    }
}

fn has_fixed_depth(steps: &[SpineStep<'_>]) -> bool {
    steps.iter().all(|step| step.kind == EdgeKind::Child)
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

/// Whether the steps go down, or go up to read an attribute. Others would do the same work again
/// for each element.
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
fn backward_check(spine: &[SpineStep<'_>]) -> Option<Expr> {
    let first_tested = spine
        .iter()
        .position(|SpineStep { step, .. }| !step.predicates.is_empty() || has_namespace(step))?;
    // Below a `//`, which ancestor stands for a step depends on the whole path above it.
    let is_located = has_fixed_depth(&spine[first_tested + 1..]);
    let checked = if is_located {
        &spine[first_tested..]
    } else {
        spine
    };

    let mut axis = Axis::Itself;
    let mut steps = Vec::new();
    for &SpineStep { kind, step } in checked.iter().rev() {
        let predicates = if step.positional {
            let siblings = Expr::relative(vec![Step::any(Axis::Parent), step.clone()]);
            vec![Expr::Among(Box::new(siblings))]
        } else {
            step.predicates.clone()
        };
        steps.push(Step::new(axis, step.test.clone(), predicates));
        axis = match kind {
            EdgeKind::Child => Axis::Parent,
            EdgeKind::Descendant => Axis::Ancestor,
        };
    }

    if !is_located && axis == Axis::Parent {
        let parent = Expr::relative(vec![Step::any(Axis::Parent)]);
        let is_root = Expr::Call(Function::Not, vec![parent]);
        steps.push(Step::new(axis, NodeTest::Node, vec![is_root]));
    }
    Some(Expr::relative(steps))
}
