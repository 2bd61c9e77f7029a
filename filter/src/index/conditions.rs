//! What must hold where an expression is true, as alternatives of conditions that the index can
//! look up.
//!
//! The conditions are always *necessary*. Where they are also sufficient they are *exact*, and a
//! match needs no check.

use std::sync::Arc;

use super::probe::{Base, Measure, Place, Position, Relation};
use crate::xpath::ast::{Anchor, Axis, Comparison, Expr, NodeTest, Path, Start, Step, Type};
use crate::xpath::signatures::Function;

const MAX_ALTERNATIVES: usize = 512;
/// Each `or` inside an `and` multiplies the alternatives, and so the memory of a subscription.
const MAX_COMBINATIONS: usize = 64;
const MAX_PROBE_STEPS: usize = 12;
const MAX_COMPUTED_SIZE: usize = 32;

#[derive(Clone, Debug)]
pub(crate) enum Test {
    /// `key` numbers the equality, for the [`Base::Keyed`] places that start from it.
    Value {
        relation: Relation,
        numeric: bool,
        value: Arc<Expr>,
        key: Option<usize>,
    },
    Text {
        position: Position,
        value: Arc<Expr>,
    },
    /// The probe has a node, or a true value.
    Holds,
    Threshold {
        measure: Measure,
        strict: bool,
        value: Arc<Expr>,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct Condition {
    pub place: Place,
    pub computed: Option<Arc<Expr>>,
    pub test: Test,
}

#[derive(Clone, Debug)]
pub(crate) struct Conjunction {
    pub conditions: Vec<Condition>,
    pub exact: bool,
}

/// Alternatives: at least one of them holds.
pub(super) type Cases = Vec<Conjunction>;

/// A place, with what is known of it while planning.
#[derive(Clone)]
pub(super) struct Site {
    place: Place,
    /// Exactly one node: conditions on it are independent of each other, and can be negated.
    single: bool,
    /// Possibly an ancestor that is read again for every element below it, so only its attributes
    /// are affordable.
    shallow: bool,
}

/// Something that must be true of a node.
#[derive(Clone, Copy)]
pub(super) enum Need<'e> {
    True(&'e Expr),
    /// The steps lead to a node; with a comparison, to one whose value compares so to the constant.
    Reaches(&'e [Step], Option<(Comparison, &'e Expr)>),
}

pub(super) fn nothing(exact: bool) -> Cases {
    vec![Conjunction {
        conditions: Vec::new(),
        exact,
    }]
}

pub(super) fn inexact(mut cases: Cases) -> Cases {
    cases.iter_mut().for_each(|case| case.exact = false);
    cases
}

pub(super) fn both(left: Cases, right: Cases) -> Cases {
    if left.len().min(right.len()) > 1 && left.len() * right.len() > MAX_COMBINATIONS {
        return inexact(left);
    }
    let join = |a: &Conjunction, b: &Conjunction| Conjunction {
        conditions: [&a.conditions[..], &b.conditions].concat(),
        exact: a.exact && b.exact,
    };
    // Far more conditions than are ever filed would only make planning slow.
    if left.iter().any(|case| case.conditions.len() > 32) {
        return inexact(left);
    }
    left.iter()
        .flat_map(|a| right.iter().map(move |b| join(a, b)))
        .collect()
}

fn either(alternatives: impl Iterator<Item = Cases>) -> Cases {
    let cases: Cases = alternatives.flatten().collect();
    let unfiled =
        cases.len() > MAX_ALTERNATIVES || cases.iter().any(|case| case.conditions.is_empty());
    if unfiled { nothing(false) } else { cases }
}

/// A comparison with a constant, turned so that the constant is on the right.
pub(super) fn against_constant(expr: &Expr) -> Option<(&Expr, Comparison, &Expr)> {
    let Expr::Compare(comparison, pair) = expr else {
        return None;
    };
    let [left, right] = &**pair;
    match (left.anchor(), right.anchor()) {
        _ if left.kind() == Type::Boolean || right.kind() == Type::Boolean => None,
        (Some(_), None) => Some((left, *comparison, right)),
        (None, Some(_)) => Some((right, comparison.mirrored(), left)),
        _ => None,
    }
}

/// The predicates of a step as needs, and whether that is all of them: positions cannot be looked
/// up.
pub(super) fn needs_of(step: &Step) -> (Vec<Need<'_>>, bool) {
    let conjuncts = step
        .predicates
        .iter()
        .filter(|predicate| predicate.kind() != Type::Number)
        .flat_map(Expr::conjuncts);
    (
        conjuncts
            .filter(|test| test.kind() == Type::Number || !test.is_positional())
            .map(Need::True)
            .collect(),
        !step.positional,
    )
}

/// Probes are read outside any subscription's budget, so their work must be linear in the node they
/// start from.
fn is_cheap(expr: &Expr) -> bool {
    let (mut size, mut cheap) = (0, true);
    expr.walk(&mut |inner| {
        size += 1;
        cheap &= match inner {
            Expr::Call(
                Function::Id
                | Function::Lang
                | Function::Matches
                | Function::Position
                | Function::Last,
                _,
            ) => false,
            Expr::Path(Path { start, steps, .. }) => {
                size += steps.len();
                let climb = steps
                    .iter()
                    .take_while(|step| step.is_any(Axis::Parent))
                    .count();
                let down = &steps[climb..];
                let is_own_top = std::ptr::eq(inner, expr)
                    || expr.operands().iter().any(|own| std::ptr::eq(inner, *own));
                down.iter()
                    .all(|step| matches!(step.axis, Axis::Child | Axis::Attribute | Axis::Itself))
                    && (climb == 0
                        || down
                            .first()
                            .is_some_and(|step| step.axis == Axis::Attribute))
                    && (!matches!(start, Start::Root)
                        || is_own_top && expr.anchor() == Some(Anchor::Root))
            }
            _ => true,
        };
    });
    cheap && size <= MAX_COMPUTED_SIZE
}

pub(super) fn has_literals(expr: &Expr) -> bool {
    let mut found = false;
    expr.walk(&mut |inner| found |= matches!(inner, Expr::Text(_) | Expr::Number(_)));
    found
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

    fn step(&self, step: &Step) -> Option<Self> {
        let mut next = Self {
            single: false,
            ..self.clone()
        };
        let Place { base, up, steps } = &mut next.place;
        let unmoved = steps.is_empty();
        match step.axis {
            Axis::Attribute => next.shallow = false,
            _ if self.shallow || steps.len() == MAX_PROBE_STEPS => return None,
            Axis::Child | Axis::Itself => {}
            Axis::Descendant | Axis::DescendantOrSelf
                if steps.iter().all(|step| step.0 == Axis::Child) =>
            {
                matches!(base, Base::Anchor | Base::Depth(_)).then_some(())?;
            }
            Axis::Parent if unmoved && matches!(base, Base::Anchor | Base::Depth(_)) => {
                *up += 1;
                steps.extend(
                    (step.test != NodeTest::Node).then(|| (Axis::Itself, step.test.clone())),
                );
                return Some(next);
            }
            Axis::Ancestor if unmoved && *base == Base::Anchor && *up == 0 => {
                return Some(Self::new(Base::Ancestors(step.test.clone()), 0));
            }
            _ => return None,
        }
        steps.push((step.axis, step.test.clone()));
        Some(next)
    }

    /// The site at the end of steps that have no predicates.
    fn along(&self, steps: &[Step]) -> Option<Self> {
        steps.iter().try_fold(self.clone(), |site, step| {
            site.step(step).filter(|_| step.predicates.is_empty())
        })
    }

    fn file(&self, computed: Option<Expr>, test: Test) -> Cases {
        let reads_the_node = computed.is_some() || !matches!(test, Test::Holds);
        if self.shallow && reads_the_node || computed.as_ref().is_some_and(|expr| !is_cheap(expr)) {
            return nothing(false);
        }
        let mut place = self.place.clone();
        if computed
            .as_ref()
            .is_some_and(|expr| expr.anchor() == Some(Anchor::Root))
        {
            if !self.single {
                return nothing(false);
            }
            place = Self::new(Base::Depth(0), 0).place;
        }
        vec![Conjunction {
            conditions: vec![Condition {
                place,
                computed: computed.map(Arc::new),
                test,
            }],
            exact: true,
        }]
    }

    fn compare(
        &self,
        computed: Option<&Expr>,
        comparison: Comparison,
        value: &Expr,
        negated: bool,
    ) -> Cases {
        let numeric = value.kind() == Type::Number
            || computed.is_some_and(|expr| expr.kind() == Type::Number);
        let value = Arc::new(value.clone());
        let relation = match (comparison, negated) {
            (Comparison::Equal, false) => Relation::Equals,
            (Comparison::Equal, true) => Relation::Lacks,
            (Comparison::NotEqual, false) => Relation::Differs,
            (Comparison::NotEqual, true) => return nothing(false),
            _ => {
                let measure = Measure {
                    below: matches!(comparison, Comparison::Less | Comparison::LessOrEqual),
                    negated,
                };
                let strict = matches!(comparison, Comparison::Less | Comparison::Greater);
                return self.file(
                    computed.cloned(),
                    Test::Threshold {
                        measure,
                        strict,
                        value,
                    },
                );
            }
        };
        self.file(
            computed.cloned(),
            Test::Value {
                relation,
                numeric,
                value,
                key: None,
            },
        )
    }
}

#[derive(Default)]
pub(super) struct Analysis {
    keys: usize,
}

impl Analysis {
    /// Some node of the site meets all the needs.
    pub fn all(&mut self, mut needs: Vec<Need<'_>>, site: &Site) -> Cases {
        if needs.is_empty() && !site.single {
            return site.file(None, Test::Holds);
        }
        if site.single || needs.len() == 1 {
            return needs.into_iter().fold(nothing(true), |cases, need| {
                both(cases, self.one(need, site))
            });
        }
        // Several needs must meet at one node. An equality among them picks out the nodes for the
        // others.
        let keyed = needs
            .iter()
            .enumerate()
            .find_map(|(at, need)| Some((at, self.key(*need, site)?)));
        if let Some((at, (cases, narrowed))) = keyed {
            needs.remove(at);
            return both(cases, self.all(needs, &narrowed));
        }
        needs.into_iter().fold(nothing(false), |cases, need| {
            both(cases, self.one(need, site))
        })
    }

    fn key(&mut self, need: Need<'_>, site: &Site) -> Option<(Cases, Site)> {
        let Need::True(expr) = need else { return None };
        let (
            Expr::Path(Path {
                start: Start::Context,
                steps,
                ..
            }),
            Comparison::Equal,
            value,
        ) = against_constant(expr)?
        else {
            return None;
        };
        let is_down = steps
            .iter()
            .all(|step| matches!(step.axis, Axis::Child | Axis::Attribute));
        let mut cases = site
            .along(steps)
            .filter(|_| is_down && self.keys < 64)?
            .compare(None, Comparison::Equal, value, false);
        let Test::Value { key, .. } = &mut cases.first_mut()?.conditions.first_mut()?.test else {
            return None;
        };
        self.keys += 1;
        *key = Some(self.keys);
        let place = Place {
            base: Base::Keyed(self.keys),
            up: steps.len(),
            steps: Vec::new(),
        };
        Some((
            cases,
            Site {
                place,
                single: false,
                shallow: site.shallow,
            },
        ))
    }

    fn one(&mut self, need: Need<'_>, site: &Site) -> Cases {
        match need {
            Need::True(expr) => self.truth(expr, site),
            Need::Reaches([], None) => self.all(Vec::new(), site),
            Need::Reaches([], Some((comparison, value))) => {
                site.compare(None, comparison, value, false)
            }
            Need::Reaches(steps @ [step, rest @ ..], comparison) => {
                let Some(next) = site.step(step).filter(|_| steps.len() <= MAX_PROBE_STEPS) else {
                    return nothing(false);
                };
                let (mut needs, complete) = needs_of(step);
                needs.extend(
                    (!rest.is_empty() || comparison.is_some())
                        .then_some(Need::Reaches(rest, comparison)),
                );
                let cases = self.all(needs, &next);
                if complete { cases } else { inexact(cases) }
            }
        }
    }

    fn nodes(
        &mut self,
        expr: &Expr,
        comparison: Option<(Comparison, &Expr)>,
        site: &Site,
    ) -> Cases {
        match expr {
            Expr::Path(Path {
                start: Start::Context,
                steps,
                ..
            }) => self.one(Need::Reaches(steps, comparison), site),
            Expr::Path(Path {
                start: Start::Root,
                steps,
                ..
            }) => {
                let cases = self.one(
                    Need::Reaches(steps, comparison),
                    &Site::new(Base::Depth(0), 0),
                );
                if site.single { cases } else { inexact(cases) }
            }
            Expr::Union(arms) => either(arms.iter().map(|arm| self.nodes(arm, comparison, site))),
            _ => nothing(false),
        }
    }

    fn truth(&mut self, expr: &Expr, site: &Site) -> Cases {
        if let Some((left, comparison, value)) = against_constant(expr) {
            return match left.kind() {
                Type::Nodes => self.nodes(left, Some((comparison, value)), site),
                _ => site.compare(Some(left), comparison, value, false),
            };
        }
        match expr {
            Expr::Or(parts) => either(parts.iter().map(|part| self.truth(part, site))),
            Expr::And(_) => self.all(expr.conjuncts().into_iter().map(Need::True).collect(), site),
            Expr::Path(_) | Expr::Union(_) => self.nodes(expr, None, site),
            Expr::Call(Function::Boolean, inner) => self.truth(&inner[0], site),
            _ if !has_literals(expr) => site.file(
                Some(Expr::Call(Function::Boolean, vec![expr.clone()])),
                Test::Holds,
            ),
            Expr::Call(Function::Not, inner) if site.single => Self::falsehood(&inner[0], site),
            Expr::Call(function, arguments)
                if arguments.len() == 2 && arguments[1].anchor().is_none() =>
            {
                let position = match function {
                    Function::StartsWith => Position::Start,
                    Function::EndsWith => Position::End,
                    Function::Contains | Function::Matches => Position::Anywhere,
                    _ => return nothing(false),
                };
                let is_own_value = matches!(&arguments[0], Expr::Path(Path { start: Start::Context, steps, .. }) if steps.is_empty());
                let computed = (!is_own_value).then(|| arguments[0].clone());
                let cases = site.file(
                    computed,
                    Test::Text {
                        position,
                        value: Arc::new(arguments[1].clone()),
                    },
                );
                if *function == Function::Matches {
                    inexact(cases)
                } else {
                    cases
                }
            }
            _ => nothing(false),
        }
    }

    fn falsehood(expr: &Expr, site: &Site) -> Cases {
        match (expr, against_constant(expr)) {
            (Expr::Or(parts), _) => parts.iter().fold(nothing(true), |cases, part| {
                both(cases, Self::falsehood(part, site))
            }),
            (Expr::And(parts), _) => either(parts.iter().map(|part| Self::falsehood(part, site))),
            (
                _,
                Some((
                    Expr::Path(Path {
                        start: Start::Context,
                        steps,
                        ..
                    }),
                    comparison,
                    value,
                )),
            ) => site.along(steps).map_or(nothing(false), |end| {
                end.compare(None, comparison, value, true)
            }),
            (_, Some((left, comparison, value))) if left.kind() != Type::Nodes => {
                site.compare(Some(left), comparison, value, true)
            }
            _ if !has_literals(expr) => site.file(
                Some(Expr::Call(Function::Not, vec![expr.clone()])),
                Test::Holds,
            ),
            _ => nothing(false),
        }
    }
}
