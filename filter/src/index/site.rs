//! Where a probe may read, and the conditions that can be filed there.

use std::sync::Arc;

use super::conditions::{Cases, Condition, Conjunction, Test, both, inexact, unindexed};
use super::margin::OpenComparison;
use super::probe::{Base, Measure, Place, Relation};
use crate::xpath::ast::{Anchor, Axis, Comparison, Expr, NodeTest, Path, Start, Step, Type};
use crate::xpath::signatures::Function;

pub(super) const MAX_PROBE_STEPS: usize = 12;
const MAX_COMPUTED_SIZE: usize = 32;

/// The right half of a comparison with a constant, such as `> 4`.
#[derive(Clone, Copy)]
pub(super) struct ConstantTest<'e> {
    pub comparison: Comparison,
    pub constant: &'e Expr,
    /// The whole comparison stands inside `not()`.
    pub negated: bool,
}

/// A place, with what is known of it while planning.
#[derive(Clone)]
pub(super) struct Site {
    place: Place,
    /// The place is exactly one node, so conditions on it are independent and can be negated.
    pub single: bool,
    /// The place may be an ancestor that is read again for every element below it, so only its
    /// attributes are affordable.
    shallow: bool,
}

impl Site {
    pub fn new(base: Base, up: usize) -> Self {
        let shallow = matches!(base, Base::Ancestors(_));
        Self {
            place: Place {
                base,
                up,
                steps: Vec::new(),
            },
            single: !shallow,
            shallow,
        }
    }

    /// Returns the site of the element that the automaton led to.
    pub fn anchor() -> Self {
        Self::new(Base::Anchor, 0)
    }

    pub fn root() -> Self {
        Self::new(Base::Depth(0), 0)
    }

    /// Returns those nodes of this site that met the equality `key`, which looked `up` steps down.
    pub fn keyed(&self, key: usize, up: usize) -> Self {
        let place = Place {
            base: Base::Keyed(key),
            up,
            steps: Vec::new(),
        };
        Self {
            place,
            single: false,
            shallow: self.shallow,
        }
    }

    /// Returns the site one step on, if a probe can take that step. Predicates are ignored.
    pub fn step(&self, step: &Step) -> Option<Self> {
        let mut next = Self {
            single: false,
            ..self.clone()
        };
        let Place { base, up, steps } = &mut next.place;
        let is_unmoved = steps.is_empty();
        let has_one_origin = matches!(base, Base::Anchor | Base::Depth(_));
        let has_only_children = steps.iter().all(|(axis, _)| *axis == Axis::Child);

        match step.axis {
            Axis::Attribute => next.shallow = false,
            _ if self.shallow || steps.len() == MAX_PROBE_STEPS => return None,
            Axis::Child | Axis::Itself => {}
            Axis::Descendant | Axis::DescendantOrSelf if has_only_children && has_one_origin => {}
            Axis::Parent if is_unmoved && has_one_origin => {
                *up += 1;
                if step.test != NodeTest::Node {
                    steps.push((Axis::Itself, step.test.clone()));
                }
                return Some(next);
            }
            Axis::Ancestor if is_unmoved && *base == Base::Anchor && *up == 0 => {
                return Some(Self::new(Base::Ancestors(step.test.clone()), 0));
            }
            _ => return None,
        }
        steps.push((step.axis, step.test.clone()));
        Some(next)
    }

    /// The site at the end of steps that have no predicates.
    pub fn along(&self, steps: &[Step]) -> Option<Self> {
        let mut site = self.clone();
        for step in steps {
            if !step.predicates.is_empty() {
                return None;
            }
            site = site.step(step)?;
        }
        Some(site)
    }

    /// Makes a condition of a test on this site's values, if a probe can afford to read them.
    pub fn condition(&self, computed: Option<Expr>, test: Test) -> Cases {
        let reads_the_node = computed.is_some() || !matches!(test, Test::Holds);
        if self.shallow && reads_the_node {
            return unindexed();
        }

        let mut place = self.place.clone();
        if let Some(expr) = &computed {
            if !is_cheap(expr) {
                return unindexed();
            }
            if expr.anchor() == Some(Anchor::Root) {
                if !self.single {
                    return unindexed();
                }
                place = Self::root().place;
            }
        }

        exactly(Condition {
            place,
            computed: computed.map(Arc::new),
            test,
        })
    }

    /// Makes a condition of a comparison between this site's values and a constant.
    pub fn compare(&self, computed: Option<&Expr>, test: ConstantTest<'_>) -> Cases {
        let ConstantTest {
            comparison,
            constant,
            negated,
        } = test;
        let value = Arc::new(constant.clone());

        if !comparison.is_equality() {
            let below = comparison.is_below();
            let measure = Measure { below, negated };
            let strict = matches!(comparison, Comparison::Less | Comparison::Greater);
            let test = Test::Threshold {
                measure,
                strict,
                value,
            };
            return self.condition(computed.cloned(), test);
        }

        let relation = match (comparison, negated) {
            (Comparison::Equal, false) => Relation::Equals,
            (Comparison::Equal, true) => Relation::Lacks,
            (Comparison::NotEqual, false) => Relation::Differs,
            _ => return unindexed(),
        };
        let numeric = constant.kind() == Type::Number
            || computed.is_some_and(|expr| expr.kind() == Type::Number);
        let test = Test::Value {
            relation,
            numeric,
            value,
            key: None,
        };
        self.condition(computed.cloned(), test)
    }

    /// Makes conditions of a comparison between two values, such as `@load > @max + 3`.
    pub fn compare_values(&self, expr: &Expr, negated: bool) -> Cases {
        let Expr::Compare(comparison, pair) = expr else {
            return unindexed();
        };
        if self.shallow || size(expr) > MAX_COMPUTED_SIZE {
            return unindexed();
        }

        let ordering = |comparison| match OpenComparison::split(comparison, pair, negated) {
            Some((open, margin)) => self.margin_condition(expr, open, margin),
            None => unindexed(),
        };
        match comparison {
            // In a node-set, one node may meet the first ordering and another the second.
            Comparison::Equal if !negated => {
                let at_least = ordering(Comparison::GreaterOrEqual);
                let at_most = ordering(Comparison::LessOrEqual);
                inexact(both(at_least, at_most))
            }
            Comparison::Equal | Comparison::NotEqual => unindexed(),
            _ => ordering(*comparison),
        }
    }

    /// Makes the condition for `whole`, which was split into `open` and `margin`.
    fn margin_condition(&self, whole: &Expr, open: OpenComparison, margin: Expr) -> Cases {
        let place = match whole.anchor() {
            Some(Anchor::Root) if self.single && open.operands().all(is_cheap) => {
                Self::root().place
            }
            Some(Anchor::Up(_)) if is_cheap(whole) => self.place.clone(),
            _ => return unindexed(),
        };
        let test = Test::Margin {
            open: Arc::new(open),
            value: Arc::new(margin),
        };
        exactly(Condition {
            place,
            computed: None,
            test,
        })
    }
}

fn exactly(condition: Condition) -> Cases {
    vec![Conjunction {
        conditions: vec![condition],
        exact: true,
    }]
}

/// Counts the parts of an expression, and the steps of its paths.
fn size(expr: &Expr) -> usize {
    let mut size = 0;
    expr.walk(&mut |inner| {
        size += 1;
        if let Expr::Path(path) = inner {
            size += path.steps.len();
        }
    });
    size
}

/// Probes are read outside any subscription's budget, so their work must be linear in the node they
/// start from.
fn is_cheap(expr: &Expr) -> bool {
    let mut cheap = true;
    expr.walk(&mut |inner| {
        cheap &= match inner {
            Expr::Call(
                Function::Id
                | Function::Lang
                | Function::Matches
                | Function::Position
                | Function::Last,
                _,
            ) => false,
            Expr::Path(path) => {
                let starts_at_root = matches!(path.start, Start::Root);
                is_local(path) && (!starts_at_root || is_read_at_root(inner, expr))
            }
            _ => true,
        };
    });
    cheap && size(expr) <= MAX_COMPUTED_SIZE
}

/// Whether a path only goes down by single steps, or goes up to read an attribute.
fn is_local(path: &Path) -> bool {
    let climb = path
        .steps
        .iter()
        .take_while(|step| step.is_any(Axis::Parent))
        .count();
    let down = &path.steps[climb..];
    let goes_down = |step: &Step| matches!(step.axis, Axis::Child | Axis::Attribute | Axis::Itself);
    let reads_attribute = down
        .first()
        .is_some_and(|step| step.axis == Axis::Attribute);
    down.iter().all(goes_down) && (climb == 0 || reads_attribute)
}

/// Whether `path` is at the top of an expression that is read once, at the root.
fn is_read_at_root(path: &Expr, whole: &Expr) -> bool {
    let is_the_path = |expr: &Expr| std::ptr::eq(expr, path);
    let is_at_top = is_the_path(whole) || whole.operands().into_iter().any(is_the_path);
    is_at_top && whole.anchor() == Some(Anchor::Root)
}
