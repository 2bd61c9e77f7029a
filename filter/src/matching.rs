//! Matching one document: the automaton finds elements, the index finds candidates, the evaluator
//! settles the rest.

use foldhash::{HashMap, HashSet};

use crate::automaton::{Dfa, Reached};
use crate::filter::Query;
use crate::index::plan::Finish;
use crate::index::{Action, Lookup, Target};
use crate::matches::{Matches, Selections};
use crate::xpath::eval::{Evaluated, Evaluator};
use crate::xpath::memo::{Memo, NodeList, NodeSet};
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
        let Scratch {
            dfa,
            numbers,
            targets,
            selections,
        } = scratch;
        selections.clear(self.subscriptions.bound());
        let mut lookup = Lookup::new(doc, numbers, targets);
        let mut settler = Settler {
            doc,
            memo: Memo::default(),
            spent: HashMap::default(),
            done: HashSet::default(),
        };
        let mut candidates = Vec::new();
        dfa.run(
            &self.nfa,
            doc,
            |element,
             depth,
             Reached {
                 unconditional,
                 sieves,
             }| {
                selections
                    .lists
                    .extend(unconditional.clone().map(|list| (element, list)));
                for state in sieves.iter().filter_map(|&id| self.nfa.state(id)) {
                    lookup.at(element, depth, &state.accepting.sieve);
                }
                for Target {
                    subscription,
                    action,
                } in lookup.found.drain(..)
                {
                    match action {
                        Action::SELECT => selections.nodes.push((Node::at(element), subscription)),
                        Action::AFFIRM => selections.nodes.push((Node::ROOT, subscription)),
                        Action(route) => {
                            candidates.extend(
                                self.subscriptions
                                    .get(subscription)
                                    .map(|query| (query, route, subscription)),
                            );
                        }
                    }
                }
                if !candidates.is_empty() {
                    settler.settle(&mut candidates, element, selections);
                }
            },
        );
        selections.drop_those_over_budget();
        Matches::new(selections)
    }
}

/// Equal for identical subscriptions.
type Identity = (usize, usize);

fn identity(query: &Query) -> Identity {
    (
        std::sync::Arc::as_ptr(&query.shape).addr(),
        query.literals.as_ptr().addr(),
    )
}

struct Settler<'d> {
    doc: &'d Document,
    memo: Memo,
    spent: HashMap<Identity, u64>,
    /// Expressions already evaluated on the whole document, by address.
    done: HashSet<(Identity, usize)>,
}

impl Settler<'_> {
    fn settle(
        &mut self,
        candidates: &mut Vec<(&Query, u32, u32)>,
        element: u32,
        selections: &mut Selections,
    ) {
        candidates.sort_unstable_by_key(|&(query, route, subscription)| {
            (identity(query), route, subscription)
        });
        candidates.dedup_by_key(|&mut (_, route, subscription)| (route, subscription));
        for twins in candidates.chunk_by(|a, b| identity(a.0) == identity(b.0) && a.1 == b.1) {
            let (query, route, _) = twins[0];
            let subscriptions = twins.iter().map(|twin| twin.2);
            match self.finish(query, route, Node::at(element)) {
                Ok(nodes) => {
                    subscriptions.for_each(|id| {
                        selections
                            .nodes
                            .extend(nodes.iter().map(|&node| (node, id)))
                    });
                }
                Err(_) => selections
                    .over_budget
                    .extend(subscriptions.map(SubscriptionId)),
            }
        }
        candidates.clear();
    }

    fn finish(&mut self, query: &Query, route: u32, element: Node) -> Evaluated<NodeSet> {
        let nothing = || NodeSet::Own(NodeList::new());
        let budget = query.shape.budget.on(self.doc);
        let spent = self.spent.entry(identity(query)).or_default();
        if *spent > budget {
            return Ok(nothing());
        }
        let mut evaluator = Evaluator {
            doc: self.doc,
            literals: &query.literals,
            memo: &mut self.memo,
            steps_left: budget - *spent,
        };
        let mut evaluate = || match &query.shape.routes[route as usize].finish {
            Finish::Whole(expr)
                if self
                    .done
                    .insert((identity(query), std::sync::Arc::as_ptr(expr).addr())) =>
            {
                evaluator.select(expr, Node::ROOT)
            }
            Finish::Whole(_) => Ok(nothing()),
            Finish::AtElement {
                check: Some(check), ..
            } if !evaluator.boolean(check, element.into())? => Ok(nothing()),
            Finish::AtElement {
                tail: Some(tail),
                as_truth: false,
                ..
            } => evaluator.nodes(tail, element.into()),
            Finish::AtElement {
                tail: Some(tail), ..
            } if !evaluator.boolean(tail, element.into())? => Ok(nothing()),
            Finish::AtElement { as_truth, .. } => {
                Ok(NodeSet::Own(smallvec::smallvec![if *as_truth {
                    Node::ROOT
                } else {
                    element
                }]))
            }
        };
        let result = evaluate();
        *spent = if result.is_ok() {
            budget - evaluator.steps_left
        } else {
            u64::MAX
        };
        result
    }
}
