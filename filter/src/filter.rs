//! The set of subscriptions: adding and removing them.

use std::fmt;
use std::sync::Arc;

use crate::automaton::Nfa;
use crate::cow::{Slab, Table};
use crate::index::plan::{self, Finish, Route};
use crate::index::{Action, Target};
use crate::name::hash;
use crate::xpath::ast::Literal;
use crate::xpath::lexer::Tokens;
use crate::xpath::options::Budget;
use crate::xpath::parser;
use crate::{Options, XPathError};

/// Names a subscription in its [`Filter`]. As with file descriptors, the lowest free number is
/// used, so numbers are dense, and that of a removed subscription is given out again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SubscriptionId(pub(crate) u32);

impl SubscriptionId {
    /// The number, from 0, for use as an index into your own table.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What expressions that differ only in their literals share. Most subscriptions are one of a few
/// shapes, and adding one then needs no parsing.
#[derive(Debug)]
pub(crate) struct Shape {
    skeleton: Box<str>,
    patterns: Box<[usize]>,
    pub routes: Box<[Route]>,
    pub budget: Budget,
}

#[derive(Clone, Debug)]
pub(crate) struct Query {
    pub shape: Arc<Shape>,
    /// Identical subscriptions that need evaluating share this allocation, which is how they are
    /// evaluated once.
    pub literals: Arc<[Literal]>,
}

/// Any number of XPath subscriptions, matched together.
///
/// Cloning takes constant time and shares all memory. To change subscriptions while other threads
/// match, give those threads a clone and replace it when you like: neither side ever waits for the
/// other.
#[derive(Clone, Default)]
pub struct Filter {
    pub(crate) nfa: Nfa,
    pub(crate) subscriptions: Slab<Query>,
    /// Each with the number of subscriptions that use it.
    shapes: Table<(Arc<Shape>, u32)>,
    evaluated: Table<(Query, u32)>,
}

impl fmt::Debug for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Filter")
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}

impl Filter {
    /// A filter with no subscriptions.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of subscriptions.
    pub fn len(&self) -> usize {
        self.subscriptions.len()
    }

    /// Whether there are no subscriptions.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Adds a subscription with the default [`Options`].
    pub fn add(&mut self, xpath: &str) -> Result<SubscriptionId, XPathError> {
        self.add_with_options(xpath, &Options::new())
    }

    /// Adds a subscription. After an error the filter is as it was.
    pub fn add_with_options(
        &mut self,
        xpath: &str,
        options: &Options,
    ) -> Result<SubscriptionId, XPathError> {
        let tokens = Tokens::new(xpath, options)?;
        let skeleton = tokens.skeleton(options);
        let known = self.shapes.find(hash(&*skeleton), |(shape, _)| {
            *shape.skeleton == skeleton && shape.budget == options.budget
        });
        let shape = match known {
            Some((shape, _)) => shape.clone(),
            None => {
                let (expr, patterns) = parser::parse(&tokens, options)?;
                let routes = plan::routes(&expr).into();
                Arc::new(Shape {
                    skeleton: skeleton.into(),
                    patterns: patterns.into(),
                    routes,
                    budget: options.budget,
                })
            }
        };
        let mut query = Query {
            literals: tokens.into_literals(&shape.patterns)?,
            shape,
        };
        self.count(&mut query, 1);
        let id = self.subscriptions.insert(query.clone());
        self.file(id, &query, true);
        Ok(SubscriptionId(id))
    }

    /// Removes a subscription, and says whether there was one.
    pub fn remove(&mut self, id: SubscriptionId) -> bool {
        let Some(mut query) = self.subscriptions.remove(id.0) else {
            return false;
        };
        self.file(id.0, &query, false);
        self.count(&mut query, -1);
        true
    }

    /// Counts a use of the query's shape and literals, and makes it share them with its twins.
    fn count(&mut self, query: &mut Query, by: i32) {
        let tally = |uses: &mut u32| {
            *uses = uses.saturating_add_signed(by);
            *uses > 0
        };
        let Query { shape, literals } = query.clone();
        let shape_hash = hash(&*shape.skeleton);
        self.shapes.edit(
            shape_hash,
            |entry| Arc::ptr_eq(&entry.0, &shape),
            || (shape.clone(), 0),
            |entry| tally(&mut entry.1),
        );
        let is_evaluated = |route: &Route| {
            route
                .branches
                .iter()
                .any(|branch| route.shortcut(branch.exact).is_none())
        };
        if shape.routes.iter().any(is_evaluated) {
            let is_twin = |(twin, _): &(Query, u32)| {
                Arc::ptr_eq(&twin.shape, &shape) && twin.literals == literals
            };
            let make = || {
                (
                    Query {
                        shape: shape.clone(),
                        literals: literals.clone(),
                    },
                    0,
                )
            };
            self.evaluated.edit(
                hash((shape_hash, &literals)),
                is_twin,
                make,
                |(twin, uses)| {
                    query.literals = twin.literals.clone();
                    tally(uses)
                },
            );
        }
    }

    fn file(&mut self, subscription: u32, query: &Query, present: bool) {
        for (number, route) in query.shape.routes.iter().enumerate() {
            for branch in &route.branches {
                let (filing, exact) = branch.filing(&query.literals);
                let action = route.shortcut(exact).unwrap_or(Action(number as u32));
                self.nfa.edit(&route.path, |accepting| {
                    let list = &mut accepting.unconditional;
                    if action != Action::SELECT || !filing.is_empty() {
                        accepting.sieve.set(
                            &filing,
                            Target {
                                subscription,
                                action,
                            },
                            present,
                        );
                    } else if present {
                        list.push(subscription);
                    } else if let Some(at) = list.iter().rposition(|&other| other == subscription) {
                        list.swap_remove(at);
                    }
                });
            }
        }
    }
}

impl Route {
    /// The outcome of a lookup, if it leaves nothing to evaluate.
    pub(crate) fn shortcut(&self, exact: bool) -> Option<Action> {
        match self.finish {
            Finish::AtElement { as_truth: true, .. } if exact => Some(Action::AFFIRM),
            Finish::AtElement { tail: None, .. } if exact => Some(Action::SELECT),
            _ => None,
        }
    }
}
