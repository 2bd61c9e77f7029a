//! Matching one document: the automaton finds elements, the index finds candidates, and the
//! evaluator verifies them.
//!
//! # Invariant
//!
//! A subscription selects exactly what [`XPath`](crate::XPath) would select alone, or it is over
//! its budget and selects nothing. The automaton and the index may let too much through, but never
//! too little. Whatever they do not decide exactly is evaluated.
//!
//! # Example
//!
//! ```text
//! 0: //host                              <site>
//! 1: //host[@load > 4]                     <host load="7" cpus="2"/>
//! 2: //host[@load > 4]/@cpus               <host load="1" cpus="2"/>
//!                                        </site>
//! ```
//!
//! The automaton stops at each `host`, where 0 selects the element without a test. At the first
//! host, the index reads `@load` once and finds 1 and 2. That decides 1. Subscription 2 becomes a
//! [`Candidate`], and the [`Verifier`] evaluates it there to find the attribute. At the second host
//! the index finds nothing, so 1 and 2 cost nothing more.

use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::allowance::{Allowance, Unlimited};
use crate::automaton::Dfa;
use crate::filter::Query;
use crate::index::plan::Finish;
use crate::index::{Action, Lookup, RouteId, Target};
use crate::matches::{ListSelection, Matches, Selections};
use crate::xml::NodeId;
use crate::xpath::eval::{Evaluated, Evaluator};
use crate::xpath::memo::{Memo, NodeSet};
use crate::{Document, Filter, Node, SubscriptionId};

/// The working memory of matching, and the cache that makes it fast. Keep one for each thread, and
/// reuse it; it stays valid as the filter changes, and works with any filter.
#[derive(Debug)]
pub struct Scratch {
    dfa: Dfa,
    numbers: Vec<u64>,
    targets: Vec<Target>,
    selections: Selections,
}

impl Default for Scratch {
    fn default() -> Self {
        Self::with_cache_limit(256 << 20)
    }
}

impl Scratch {
    /// Scratch space whose cache may grow to 256 MiB. Ordinary monitoring data needs a few
    /// kilobytes of it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Scratch space whose cache starts afresh whenever it passes `bytes`. It always holds the
    /// current element's path.
    pub fn with_cache_limit(bytes: usize) -> Self {
        Self {
            dfa: Dfa::new(bytes),
            numbers: Vec::new(),
            targets: Vec::new(),
            selections: Selections::default(),
        }
    }

    /// The size of the cache.
    pub fn cache_bytes(&self) -> usize {
        self.dfa.bytes
    }
}

impl Filter {
    /// Finds what every subscription selects in `doc`.
    pub fn matches<'s>(&self, doc: &Document, scratch: &'s mut Scratch) -> Matches<'s> {
        self.matches_within(doc, scratch, &mut Unlimited)
    }

    /// As [`Self::matches`], but a subscription is also over its budget when its allowance runs out.
    pub fn matches_within<'s>(
        &self,
        doc: &Document,
        scratch: &'s mut Scratch,
        allowance: &mut dyn Allowance,
    ) -> Matches<'s> {
        self.select(doc, Part::WHOLE, scratch, allowance);
        Matches::new(&mut scratch.selections)
    }

    /// As [`Self::matches`], but each of some threads takes a part of the document. The other threads
    /// start with an empty cache, so this pays only for megabytes.
    pub fn matches_on_threads<'s>(
        &self,
        doc: &Document,
        scratch: &'s mut Scratch,
        threads: usize,
    ) -> Matches<'s> {
        let count = threads.clamp(1, doc.end().as_usize());
        let part = |number| Part { number, count };
        let select_in = |number| {
            let mut own = Scratch::new();
            self.select(doc, part(number), &mut own, &mut Unlimited);
            own.selections
        };

        std::thread::scope(|scope| {
            let others: Vec<_> = (1..count)
                .map(|number| scope.spawn(move || select_in(number)))
                .collect();
            self.select(doc, part(0), scratch, &mut Unlimited);
            for other in others {
                let selections = other.join().unwrap_or_else(|panic| resume_unwind(panic));
                scratch.selections.append(selections);
            }
        });

        // A part has only its share of a budget. Whether the whole would do is for one thread to say.
        if !scratch.selections.over_budget.is_empty() {
            return self.matches(doc, scratch);
        }
        Matches::new(&mut scratch.selections)
    }

    /// Leaves in the scratch what is selected at the elements of one part.
    fn select(
        &self,
        doc: &Document,
        part: Part,
        scratch: &mut Scratch,
        allowance: &mut dyn Allowance,
    ) {
        let Scratch {
            dfa,
            numbers,
            targets,
            selections,
        } = scratch;
        selections.clear(self.subscriptions.bound());
        let mut lookup = Lookup::new(doc, numbers, targets);
        let mut verifier = Verifier::new(doc, part, allowance);
        let mut candidates = Vec::new();

        dfa.run(
            &self.nfa,
            doc,
            part.nodes_of(doc),
            |element, depth, reached| {
                if let Some(subscriptions) = reached.unconditional.clone() {
                    selections.lists.push(ListSelection {
                        element,
                        subscriptions,
                    });
                }

                for &id in &reached.sieves {
                    if let Some(state) = self.nfa.state(id) {
                        lookup.at(element, depth, &state.accepting.sieve);
                    }
                }

                for Target {
                    subscription,
                    action,
                } in lookup.found.drain(..)
                {
                    match action {
                        Action::SELECT => selections.nodes.push((Node::at(element), subscription)),
                        Action::AFFIRM => selections.nodes.push((Node::ROOT, subscription)),
                        _ if verifier.has_stopped(subscription) => {}
                        _ => {
                            if let Some(query) = self.subscriptions.get(subscription) {
                                let route = action.route();
                                candidates.push(Candidate {
                                    query,
                                    route,
                                    subscription,
                                });
                            }
                        }
                    }
                }

                if !candidates.is_empty() {
                    verifier.verify(&mut candidates, element, selections);
                }
            },
        );
    }
}

/// One of some equal parts of a document.
#[derive(Clone, Copy)]
struct Part {
    number: usize,
    count: usize,
}

impl Part {
    const WHOLE: Self = Self {
        number: 0,
        count: 1,
    };

    fn nodes_of(self, doc: &Document) -> Range<NodeId> {
        let nodes = doc.end().as_usize();
        let start_of = |number: usize| NodeId::new(nodes.min(number * nodes.div_ceil(self.count)));
        start_of(self.number)..start_of(self.number + 1)
    }
}

/// A subscription that the index let through at an element, but could not decide.
#[derive(Clone, Copy)]
struct Candidate<'f> {
    query: &'f Query,
    route: RouteId,
    subscription: SubscriptionId,
}

impl Candidate<'_> {
    /// Candidates with the same key have the same result, so only one of them is evaluated.
    fn twin_key(&self) -> (QueryAddress, RouteId) {
        (QueryAddress::of(self.query), self.route)
    }
}

/// Identical subscriptions share their allocations, so these addresses are equal for them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct QueryAddress {
    shape: usize,
    literals: usize,
}

impl QueryAddress {
    fn of(query: &Query) -> Self {
        Self {
            shape: Arc::as_ptr(&query.shape).addr(),
            literals: query.literals.as_ptr().addr(),
        }
    }
}

/// Evaluates the candidates of one document, each within its budget.
struct Verifier<'d> {
    doc: &'d Document,
    part: Part,
    allowance: &'d mut dyn Allowance,
    memo: Memo,
    /// A query that ran out of budget has `u64::MAX` here.
    steps_spent: HashMap<QueryAddress, u64>,
    /// The expressions at these addresses were already evaluated on the whole document.
    evaluated: HashSet<(QueryAddress, usize)>,
    /// By its index, this says whether a subscription is over its budget. It ends at the last that is.
    stopped: Vec<bool>,
}

impl<'d> Verifier<'d> {
    fn new(doc: &'d Document, part: Part, allowance: &'d mut dyn Allowance) -> Self {
        Self {
            doc,
            part,
            allowance,
            memo: Memo::default(),
            steps_spent: HashMap::default(),
            evaluated: HashSet::default(),
            stopped: Vec::new(),
        }
    }

    fn has_stopped(&self, subscription: SubscriptionId) -> bool {
        self.stopped.get(subscription.index()) == Some(&true)
    }

    fn stop(&mut self, subscription: SubscriptionId) {
        let index = subscription.index();
        if self.stopped.len() <= index {
            self.stopped.resize(index + 1, false);
        }
        self.stopped[index] = true;
    }

    /// Moves what the candidates select at `element` into `selections`.
    fn verify(
        &mut self,
        candidates: &mut Vec<Candidate<'_>>,
        element: NodeId,
        selections: &mut Selections,
    ) {
        // Several branches of one route may have found the same subscription.
        candidates.sort_unstable_by_key(|candidate| (candidate.twin_key(), candidate.subscription));
        candidates.dedup_by_key(|candidate| (candidate.route, candidate.subscription));

        for twins in candidates.chunk_by(|a, b| a.twin_key() == b.twin_key()) {
            let subscriptions = twins.iter().map(|twin| twin.subscription);
            let Ok(nodes) = self.evaluate(twins, Node::at(element)) else {
                for id in subscriptions {
                    self.stop(id);
                    selections.over_budget.push(id);
                }
                continue;
            };
            for id in subscriptions {
                selections
                    .nodes
                    .extend(nodes.iter().map(|&node| (node, id)));
            }
        }
        candidates.clear();
    }

    fn evaluate(&mut self, twins: &[Candidate<'_>], element: Node) -> Evaluated<NodeSet> {
        let candidate = twins[0];
        let query = candidate.query;
        let address = QueryAddress::of(query);
        let budget = query.shape.budget.on(self.doc) / self.part.count as u64;
        let spent = self.steps_spent.entry(address).or_default();
        if *spent > budget {
            return Ok(NodeSet::empty());
        }

        let finish = &query.shape.routes[candidate.route.as_usize()].finish;
        if let Finish::Whole(expr) = finish {
            let is_first_time = self.evaluated.insert((address, Arc::as_ptr(expr).addr()));
            if !is_first_time {
                return Ok(NodeSet::empty());
            }
        }

        let (payer, steps) = best_allowed(self.allowance, twins, budget - *spent);
        let mut evaluator = Evaluator {
            doc: self.doc,
            literals: &query.literals,
            memo: &mut self.memo,
            steps_left: steps,
        };
        let result = finish_route(&mut evaluator, finish, element);
        let taken = steps - evaluator.steps_left;
        let selected = result.as_ref().map_or(0, |nodes| nodes.len());
        self.allowance.spend(payer, taken, selected);
        *spent = match result {
            Ok(_) => *spent + taken,
            Err(_) => u64::MAX,
        };
        result
    }
}

/// Finds the twin that may take the most of the wanted steps, so that none suffers for another's
/// lack.
fn best_allowed(
    allowance: &mut dyn Allowance,
    twins: &[Candidate<'_>],
    wanted: u64,
) -> (SubscriptionId, u64) {
    let mut best = (twins[0].subscription, 0);
    for twin in twins {
        let steps = allowance.steps_left(twin.subscription).min(wanted);
        if steps > best.1 {
            best = (twin.subscription, steps);
        }
        if steps == wanted {
            break;
        }
    }
    best
}

/// Evaluates what the automaton and the index left of a route.
fn finish_route(
    evaluator: &mut Evaluator<'_, '_>,
    finish: &Finish,
    element: Node,
) -> Evaluated<NodeSet> {
    match finish {
        Finish::Whole(expr) => evaluator.select(expr, Node::ROOT),
        Finish::AtElement {
            check,
            tail,
            as_truth,
        } => {
            if let Some(check) = check
                && !evaluator.boolean(check, element.into())?
            {
                return Ok(NodeSet::empty());
            }
            if !as_truth {
                return match tail {
                    Some(tail) => evaluator.nodes(tail, element.into()),
                    None => Ok(NodeSet::one(element)),
                };
            }
            if let Some(tail) = tail
                && !evaluator.boolean(tail, element.into())?
            {
                return Ok(NodeSet::empty());
            }
            Ok(NodeSet::one(Node::ROOT))
        }
    }
}
