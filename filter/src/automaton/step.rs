//! One step of the NFA, which works out a state of the DFA.
//!
//! This is all the cost of a cold cache. A step may enter thousands of states, and which of them
//! have which edges is as good as random, so the loops here avoid branching on it.
//!
//! # Invariant
//!
//! A state with descendant edges is listed only by the outermost element that enters it. The NFA is
//! a tree, so no step then enters a state twice, and nothing needs sorting.

use std::sync::Arc;

use super::nfa::{EdgeKind, HowMany, Nfa, Outline, StateId};
use crate::SubscriptionId;
use crate::name::Name;

/// Looking up one state's edge costs about as much as scanning this many edges.
const LOOKUP_COST: usize = 12;

/// What the NFA accepts at an element.
#[derive(Debug, Default)]
pub(crate) struct Reached {
    /// These subscriptions select the element without a test.
    pub unconditional: Option<Arc<[SubscriptionId]>>,
    /// These NFA states have a sieve to look in.
    pub sieves: Box<[StateId]>,
}

/// The edges of one kind that an element makes active.
#[derive(Debug, Default)]
pub(super) struct Active {
    /// These states have such edges.
    sources: Box<[StateId]>,
    /// Their `*` edges lead here.
    wildcard_targets: Box<[StateId]>,
}

impl Active {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    fn len(&self) -> usize {
        self.sources.len() + self.wildcard_targets.len()
    }
}

/// Whether an element has elements inside it. Most have none, and their states need no edges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Nesting {
    Leaf,
    #[default]
    Parent,
}

/// What a run needs from the NFA states that an element enters.
#[derive(Debug, Default)]
pub(super) struct Entered {
    pub reached: Reached,
    pub child_edges: Active,
    pub descendant_edges: Active,
}

impl Entered {
    /// Counts the ids of states and subscriptions that are kept.
    pub fn id_count(&self) -> usize {
        let unconditional = self.reached.unconditional.as_deref().unwrap_or_default();
        let edges = self.child_edges.len() + self.descendant_edges.len();
        unconditional.len() + self.reached.sieves.len() + edges
    }
}

/// Visits the items that are wanted. It asks about 64 at a time, and so does not branch on each.
#[inline(always)]
fn pick<T>(items: &[T], is_wanted: impl Fn(&T) -> bool, mut visit: impl FnMut(&T)) {
    for chunk in items.chunks(64) {
        let mut wanted = 0_u64;
        for item in chunk.iter().rev() {
            wanted = wanted << 1 | u64::from(is_wanted(item));
        }
        while wanted != 0 {
            visit(&chunk[wanted.trailing_zeros() as usize]);
            wanted &= wanted - 1;
        }
    }
}

/// The working memory of a step.
#[derive(Debug, Default)]
pub(super) struct Stepper {
    /// Each NFA state has a flag here, set while it is a source of the edges being followed.
    is_source: Vec<bool>,
    targets: Vec<StateId>,
    outlines: Vec<(StateId, Outline)>,
}

impl Stepper {
    /// Works out what an element enters, from what its ancestors did. They start with the root,
    /// which itself has none.
    pub fn step(
        &mut self,
        nfa: &Nfa,
        ancestors: &[&Entered],
        name: &Name,
        nesting: Nesting,
    ) -> Entered {
        if self.is_source.len() < nfa.id_bound() {
            self.is_source.resize(nfa.id_bound(), false);
        }

        if let Some(parent) = ancestors.last() {
            let from_parent = [&parent.child_edges].into_iter();
            self.flag(from_parent.clone(), true);
            self.follow(nfa, EdgeKind::Child, name, from_parent.clone());
            self.flag(from_parent, false);
        } else {
            self.targets.push(StateId::START);
        }

        let from_above = ancestors.iter().map(|outer| &outer.descendant_edges);
        self.flag(from_above.clone(), true);
        self.follow(nfa, EdgeKind::Descendant, name, from_above.clone());
        let entered = self.gather(nfa, nesting);
        self.flag(from_above, false);
        entered
    }

    fn flag<'a>(&mut self, edges: impl Iterator<Item = &'a Active>, is_source: bool) {
        let flags = self.is_source.as_mut_slice();
        for active in edges {
            for source in &active.sources {
                flags[source.as_usize()] = is_source;
            }
        }
    }

    /// Adds the targets of the edges that `name` passes. Their sources must be flagged.
    fn follow<'a>(
        &mut self,
        nfa: &Nfa,
        kind: EdgeKind,
        name: &Name,
        edges: impl Iterator<Item = &'a Active> + Clone,
    ) {
        let mut source_count = 0;
        for active in edges.clone() {
            self.targets.extend_from_slice(&active.wildcard_targets);
            source_count += active.sources.len();
        }
        let Some(links) = nfa.named.get(kind, name) else {
            return;
        };

        if links.len() < source_count * LOOKUP_COST {
            let is_source = self.is_source.as_slice();
            links.by_source.for_each_leaf(&mut |leaf| {
                pick(
                    leaf,
                    |link| is_source[link.value.source.as_usize()],
                    |link| self.targets.push(link.value.target),
                );
            });
            return;
        }

        for &source in edges.flat_map(|active| &active.sources) {
            self.targets.extend(links.target_from(source));
        }
    }

    /// Sums up the targets. The states whose descendant edges are active already must be flagged.
    fn gather(&mut self, nfa: &Nfa, nesting: Nesting) -> Entered {
        // In a loop of their own, the cache misses overlap.
        let outline_of = |id| nfa.outlines.get(id).unwrap_or(&Outline::EMPTY);
        let outlines = self.targets.drain(..).map(|id| (id, *outline_of(id)));
        self.outlines.clear();
        self.outlines.extend(outlines);

        let mut sieves = Vec::new();
        for &(id, outline) in &self.outlines {
            if outline.has_sieve {
                sieves.push(id);
            }
        }
        let mut entered = Entered::default();
        entered.reached.sieves = sieves.into();
        entered.reached.unconditional = self.unconditional(nfa);

        if nesting == Nesting::Parent {
            let is_active = |id: StateId| self.is_source[id.as_usize()];
            entered.child_edges = self.active(EdgeKind::Child, |_| false);
            entered.descendant_edges = self.active(EdgeKind::Descendant, is_active);
        }
        entered
    }

    fn unconditional(&self, nfa: &Nfa) -> Option<Arc<[SubscriptionId]>> {
        let mut subscriptions = Vec::with_capacity(self.outlines.len());
        pick(
            &self.outlines,
            |(_, outline)| outline.unconditional != HowMany::None,
            |&(id, outline)| {
                if outline.unconditional == HowMany::One {
                    subscriptions.push(outline.only_subscription);
                } else if let Some(state) = nfa.state(id) {
                    subscriptions.extend_from_slice(&state.accepting.unconditional);
                }
            },
        );
        (!subscriptions.is_empty()).then(|| subscriptions.into())
    }

    /// Gathers the edges of one kind, except from the states whose edges are active already.
    #[inline(always)]
    fn active(&self, kind: EdgeKind, is_active: impl Fn(StateId) -> bool) -> Active {
        let mut sources = Vec::with_capacity(self.outlines.len());
        let mut wildcards = Vec::with_capacity(self.outlines.len());
        pick(
            &self.outlines,
            |&(id, outline)| outline.has_edges[kind as usize] & !is_active(id),
            |&(id, outline)| {
                sources.push(id);
                wildcards.push(outline.wildcards[kind as usize]);
            },
        );

        let mut wildcard_targets = Vec::with_capacity(wildcards.len());
        pick(
            &wildcards,
            |&target| target != StateId::NONE,
            |&target| wildcard_targets.push(target),
        );
        Active {
            sources: sources.as_slice().into(),
            wildcard_targets: wildcard_targets.as_slice().into(),
        }
    }
}
