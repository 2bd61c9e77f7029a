//! The set of subscriptions: adding and removing them.

use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::automaton::Nfa;
use crate::cow::{Slab, SlabId, Table};
use crate::index::plan::{self, Route};
use crate::index::{Action, Operation, RouteId, Target};
use crate::name::hash;
use crate::xpath::ast::{Literal, LiteralId};
use crate::xpath::lexer::Tokens;
use crate::xpath::options::Budget;
use crate::xpath::parser;
use crate::{Document, Evaluation, Options, XPath, XPathError};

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

impl SlabId for SubscriptionId {
    #[inline]
    fn from_number(number: u32) -> Self {
        Self(number)
    }

    #[inline]
    fn number(self) -> u32 {
        self.0
    }
}

/// What expressions that differ only in their literals share. Most subscriptions are one of a few
/// shapes, and adding one then needs no parsing.
#[derive(Debug)]
pub(crate) struct Shape {
    skeleton: Box<str>,
    /// These literals are regular expressions.
    patterns: Box<[LiteralId]>,
    pub routes: Box<[Route]>,
    pub budget: Budget,
    /// It keeps about this much memory.
    pub bytes: usize,
    specimen: Specimen,
}

/// The first expression that had a shape. Few shapes are ever evaluated plainly, so it is kept as
/// text until then.
#[derive(Debug)]
struct Specimen {
    source: Box<str>,
    options: Options,
    compiled: OnceLock<Option<Box<XPath>>>,
}

impl Specimen {
    fn xpath(&self) -> Option<&XPath> {
        let compile = || {
            XPath::with_options(&self.source, &self.options)
                .ok()
                .map(Box::new)
        };
        self.compiled.get_or_init(compile).as_deref()
    }
}

impl Shape {
    pub fn hash(&self) -> u64 {
        hash(&*self.skeleton)
    }

    /// Whether the index can leave something to evaluate for a subscription of this shape.
    fn needs_evaluation(&self) -> bool {
        self.routes.iter().any(Route::needs_evaluation)
    }
}

/// One subscription, compiled.
#[derive(Clone, Debug)]
pub(crate) struct Query {
    pub shape: Arc<Shape>,
    /// Identical subscriptions that need evaluating share this allocation, which is how they are
    /// evaluated once.
    pub literals: Arc<[Literal]>,
}

/// A value that subscriptions share. It is dropped with the last of them.
#[derive(Clone)]
struct Counted<T> {
    value: T,
    uses: u32,
}

impl<T> Counted<T> {
    fn unused(value: T) -> Self {
        Self { value, uses: 0 }
    }

    /// Counts one use more or less, and says whether any is left.
    fn count(&mut self, operation: Operation) -> bool {
        self.uses = match operation {
            Operation::Add => self.uses.saturating_add(1),
            Operation::Remove => self.uses.saturating_sub(1),
        };
        self.uses > 0
    }
}

/// Any number of XPath subscriptions, matched together.
///
/// Cloning takes constant time and shares all memory. To change subscriptions while other threads
/// match, give those threads a clone and replace it when you like: neither side ever waits for the
/// other.
#[derive(Clone, Default)]
pub struct Filter {
    pub(crate) nfa: Nfa,
    pub(crate) subscriptions: Slab<SubscriptionId, Query>,
    shapes: Table<Counted<Arc<Shape>>>,
    /// This holds one copy of each distinct query that needs evaluating.
    evaluated: Table<Counted<Query>>,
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
        let shape = self.shape_of(xpath, &tokens, options)?;
        let literals = tokens.into_literals(&shape.patterns)?;
        let mut query = Query { shape, literals };

        self.count_uses(&mut query, Operation::Add);
        let id = self.subscriptions.insert(query.clone());
        self.update_index(id, &query, Operation::Add);
        Ok(id)
    }

    /// Removes a subscription, and says whether there was one.
    pub fn remove(&mut self, id: SubscriptionId) -> bool {
        let Some(mut query) = self.subscriptions.remove(id) else {
            return false;
        };
        self.update_index(id, &query, Operation::Remove);
        self.count_uses(&mut query, Operation::Remove);
        true
    }

    /// Prepares to evaluate one subscription plainly, as [`XPath::on`] does. Expressions that differ
    /// only in their literals share what this needs, so it keeps no memory for each subscription.
    pub fn evaluation<'a>(
        &'a self,
        id: SubscriptionId,
        doc: &'a Document,
    ) -> Option<Evaluation<'a>> {
        let query = self.subscriptions.get(id)?;
        let xpath = query.shape.specimen.xpath()?;
        Some(xpath.on_with_literals(doc, &query.literals))
    }

    /// Finds the shape of an expression among those in use, or else parses and plans it.
    fn shape_of(
        &self,
        source: &str,
        tokens: &Tokens<'_>,
        options: &Options,
    ) -> Result<Arc<Shape>, XPathError> {
        let skeleton = tokens.skeleton(options);
        let known = self.shapes.find(hash(&*skeleton), |shape| {
            *shape.value.skeleton == skeleton && shape.value.budget == options.budget
        });
        if let Some(shape) = known {
            return Ok(shape.value.clone());
        }

        let (expr, patterns) = parser::parse(tokens, options)?;
        if let Some(at) = tokens.call_of("current") {
            let cause = "current() is the record, and a subscription is evaluated on the whole \
        document; write `.` in the record's predicate";
            return Err(XPathError::new(source, at, cause));
        }
        let routes = plan::routes(&expr);
        Ok(Arc::new(Shape {
            bytes: Shape::bytes_of(source, &expr, &routes),
            skeleton: skeleton.into(),
            patterns: patterns.into(),
            routes: routes.into(),
            budget: options.budget,
            specimen: Specimen {
                source: source.into(),
                options: options.clone(),
                compiled: OnceLock::new(),
            },
        }))
    }

    /// Counts a use of the query's shape and literals, and makes it share them with its twins.
    fn count_uses(&mut self, query: &mut Query, operation: Operation) {
        let original = query.clone();
        let shape_hash = original.shape.hash();
        self.shapes.edit(
            shape_hash,
            |shape| Arc::ptr_eq(&shape.value, &original.shape),
            || Counted::unused(original.shape.clone()),
            |shape| shape.count(operation),
        );
        if !original.shape.needs_evaluation() {
            return;
        }

        let is_twin = |other: &Counted<Query>| {
            Arc::ptr_eq(&other.value.shape, &original.shape)
                && other.value.literals == original.literals
        };
        self.evaluated.edit(
            hash((shape_hash, &original.literals)),
            is_twin,
            || Counted::unused(original.clone()),
            |twin| {
                query.literals = twin.value.literals.clone();
                twin.count(operation)
            },
        );
    }

    /// Files a subscription under each branch of each of its routes, or takes it out again.
    fn update_index(&mut self, subscription: SubscriptionId, query: &Query, operation: Operation) {
        for (number, route) in query.shape.routes.iter().enumerate() {
            let evaluate = Action::evaluate(RouteId::new(number));
            for branch in &route.branches {
                let filing = branch.filing(&query.literals);
                let action = route.shortcut(filing.exact).unwrap_or(evaluate);
                let target = Target {
                    subscription,
                    action,
                };
                self.nfa.edit(&route.path, |accepting| {
                    accepting.update(&filing, target, operation)
                });
            }
        }
    }
}
