//! The lazily built DFA: a state for each path of element names that documents have shown.
//!
//! Equal sets of NFA states are not merged, so the states form a tree. That costs some memory, but
//! a state then knows its path, and a new subscription invalidates only the states whose path it
//! matches.
//!
//! # Invariant
//!
//! During a run, the stack holds one state for each ancestor of the current element, and each of
//! them is up to date with the NFA. Any other state may be stale, and is checked when it is next
//! entered. A state can be worked out from the stack and a name alone, so the rest of the cache can
//! be dropped at any time.
//!
//! # Example
//!
//! With the subscriptions `/a/b` and `//c`, the document `<a><b/><b/><c/></a>` makes states for
//! `/`, `/a`, `/a/b` and `/a/c`. The second `b` costs one hash lookup. After `/a/c` is subscribed
//! to as well, the next run works out the states on that path again, and keeps that of `/a/b`.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::nfa::{Change, EdgeKind, Nfa, StateId};
use crate::SubscriptionId;
use crate::id::id_type;
use crate::name::{Name, NameKey};
use crate::xml::{Document, Kind, NodeId};

id_type! {
    /// The place of a state in the DFA's cache.
    DfaStateId
}

impl DfaStateId {
    /// This state stands for the document's root.
    const START: Self = Self(0);
}

/// What the NFA accepts at an element.
#[derive(Debug, Default)]
pub(crate) struct Reached {
    /// These subscriptions select the element without a test.
    pub unconditional: Option<Arc<[SubscriptionId]>>,
    /// These NFA states have a sieve to look in.
    pub sieves: Box<[StateId]>,
}

#[derive(Debug, Default)]
struct DfaState {
    /// The state was last checked against this version of the NFA.
    version: u64,
    reached: Reached,
    /// These NFA states are entered here and have child edges.
    with_child_edges: Box<[StateId]>,
    /// These NFA states are entered here and have descendant edges.
    with_descendant_edges: Box<[StateId]>,
    name: Name,
}

impl DfaState {
    /// Gathers what a run needs from the NFA states that an element enters.
    fn new(nfa: &Nfa, entered: &[StateId], name: Name) -> Self {
        let mut subscriptions = Vec::new();
        let mut sieves = Vec::new();
        let mut with_child_edges = Vec::new();
        let mut with_descendant_edges = Vec::new();
        for &id in entered {
            let Some(state) = nfa.state(id) else {
                continue;
            };
            subscriptions.extend_from_slice(&state.accepting.unconditional);
            if !state.accepting.sieve.is_empty() {
                sieves.push(id);
            }
            if !state.exits(EdgeKind::Child).is_empty() {
                with_child_edges.push(id);
            }
            if !state.exits(EdgeKind::Descendant).is_empty() {
                with_descendant_edges.push(id);
            }
        }

        let unconditional = if subscriptions.is_empty() {
            None
        } else {
            Some(subscriptions.into())
        };
        Self {
            version: nfa.version,
            reached: Reached {
                unconditional,
                sieves: sieves.into(),
            },
            with_child_edges: with_child_edges.as_slice().into(),
            with_descendant_edges: with_descendant_edges.as_slice().into(),
            name,
        }
    }

    fn bytes(&self) -> usize {
        let mut ids = self.with_child_edges.len() + self.with_descendant_edges.len();
        ids += self.reached.sieves.len();
        if let Some(subscriptions) = &self.reached.unconditional {
            ids += subscriptions.len();
        }
        // The vector and the table of transitions may each be half empty, and every allocation has
        // some slack.
        2 * (size_of::<Self>() + 32) + self.name.text.len() + ids * 9 / 2
    }
}

/// An element that the run is inside.
#[derive(Clone, Copy, Debug)]
struct Frame {
    end: NodeId,
    state: DfaStateId,
    /// This or an outer frame has descendant edges.
    descends: bool,
}

#[derive(Debug)]
pub(crate) struct Dfa {
    states: Vec<DfaState>,
    transitions: HashMap<(DfaStateId, NameKey), DfaStateId>,
    stack: Vec<Frame>,
    pub bytes: usize,
    limit: usize,
    /// This is working memory for [`Self::work_out`].
    entered: Vec<StateId>,
}

impl Dfa {
    pub fn new(limit: usize) -> Self {
        Self {
            states: Vec::new(),
            transitions: HashMap::default(),
            stack: Vec::new(),
            bytes: 0,
            limit,
            entered: Vec::new(),
        }
    }

    /// Calls `accept` for the root and each element that a subscription's path leads to, with its
    /// depth. Only those `within` a range of the document count.
    #[inline]
    pub fn run(
        &mut self,
        nfa: &Nfa,
        doc: &Document,
        within: Range<NodeId>,
        mut accept: impl FnMut(NodeId, usize, &Reached),
    ) {
        self.stack.clear();
        if self.states.is_empty() {
            self.add_state(nfa, Name::default());
        }

        let mut node = NodeId::ROOT;
        let mut id = DfaStateId::START;
        loop {
            if self.states[id.as_usize()].version != nfa.version {
                self.refresh(nfa, id);
            }
            let state = &self.states[id.as_usize()];
            let is_reached =
                state.reached.unconditional.is_some() || !state.reached.sieves.is_empty();
            if is_reached && node >= within.start {
                accept(node, self.stack.len(), &state.reached);
            }

            // The run skips an element's content if no edge can lead into it.
            let end = doc.slot(node).end;
            let descends = !state.with_descendant_edges.is_empty()
                || self.stack.last().is_some_and(|outer| outer.descends);
            let can_enter = (descends || !state.with_child_edges.is_empty()) && end > within.start;
            node = if can_enter { doc.content(node) } else { end };
            self.stack.push(Frame {
                end,
                state: id,
                descends,
            });
            if self.bytes > self.limit {
                self.keep_only_the_stack();
            }

            node = next_element(doc, node);
            while self.stack.last().is_some_and(|frame| frame.end <= node) {
                self.stack.pop();
            }
            if node >= within.end {
                return;
            }
            let Some(parent) = self.stack.last() else {
                return;
            };
            id = self.transition(nfa, doc, parent.state, node);
        }
    }

    /// Finds the state of `element`, or makes it if its path is new.
    #[inline(always)]
    fn transition(
        &mut self,
        nfa: &Nfa,
        doc: &Document,
        parent: DfaStateId,
        element: NodeId,
    ) -> DfaStateId {
        let slot = doc.slot(element);
        let from = (parent, slot.key);
        if let Some(&id) = self.transitions.get(&from)
            && (slot.key.is_whole() || doc.is_named(slot, &self.states[id.as_usize()].name))
        {
            return id;
        }

        let id = self.add_state(nfa, Name::new(doc.local(slot)));
        self.transitions.insert(from, id);
        id
    }

    #[cold]
    fn add_state(&mut self, nfa: &Nfa, name: Name) -> DfaStateId {
        let id = DfaStateId::new(self.states.len());
        let state = self.work_out(nfa, name);
        self.bytes += state.bytes();
        self.states.push(state);
        id
    }

    /// Brings a state up to date. The stack holds its ancestors, which already are.
    #[cold]
    fn refresh(&mut self, nfa: &Nfa, id: DfaStateId) {
        let state = &self.states[id.as_usize()];
        let ancestors = self
            .stack
            .iter()
            .map(|frame| &self.states[frame.state.as_usize()]);
        // The root comes first, and has no name.
        let named = ancestors.chain([state]).skip(1);
        let path: Vec<&Name> = named.map(|state| &state.name).collect();

        let is_stale = match nfa.changes_since(state.version) {
            Some(mut changes) => changes.any(|change| affects(change, &path)),
            None => true,
        };
        if !is_stale {
            self.states[id.as_usize()].version = nfa.version;
            return;
        }

        let stale_bytes = state.bytes();
        let fresh = self.work_out(nfa, state.name.clone());
        self.bytes = self.bytes - stale_bytes + fresh.bytes();
        self.states[id.as_usize()] = fresh;
    }

    /// Takes one step of the NFA on `name`, from the states on the stack.
    fn work_out(&mut self, nfa: &Nfa, name: Name) -> DfaState {
        let entered = &mut self.entered;
        entered.clear();

        for frame in &self.stack {
            let from = &self.states[frame.state.as_usize()].with_descendant_edges;
            nfa.step(from, EdgeKind::Descendant, &name, entered);
        }
        if let Some(parent) = self.stack.last() {
            let from = &self.states[parent.state.as_usize()].with_child_edges;
            nfa.step(from, EdgeKind::Child, &name, entered);
        } else {
            entered.push(StateId::START);
        }

        entered.sort_unstable();
        entered.dedup();
        DfaState::new(nfa, entered, name)
    }

    #[cold]
    fn keep_only_the_stack(&mut self) {
        let mut all = std::mem::take(&mut self.states);
        self.transitions = HashMap::default();
        for (number, frame) in self.stack.iter_mut().enumerate() {
            let state = std::mem::take(&mut all[frame.state.as_usize()]);
            self.states.push(state);
            frame.state = DfaStateId::new(number);
        }
        self.bytes = self.states.iter().map(DfaState::bytes).sum();
    }
}

/// Returns the first element from `node` on, or the end of the document.
#[inline(always)]
fn next_element(doc: &Document, mut node: NodeId) -> NodeId {
    while let Some(slot) = doc.slots.get(node.as_usize())
        && slot.kind != Kind::Element
    {
        node = node.next();
    }
    node
}

/// Whether an element with this path of names enters a state that the change touched.
fn affects(change: &Change, names: &[&Name]) -> bool {
    if change.path.len() >= 64 {
        return true;
    }

    // Bit n stands for the state after n edges of the change's path.
    let mut entered = 1_u64;
    let mut entered_above = 0_u64;
    for name in names {
        entered_above |= entered;
        let mut next = 0;
        for (from, edge) in change.path.iter().enumerate() {
            let active = match edge.kind {
                EdgeKind::Child => entered,
                EdgeKind::Descendant => entered_above,
            };
            let is_active = (active >> from) & 1 == 1;
            if is_active
                && edge
                    .name
                    .as_ref()
                    .is_none_or(|wanted| wanted.key == name.key)
            {
                next |= 1 << (from + 1);
            }
        }
        entered = next;
    }
    entered >> change.from != 0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::automaton::Edge;

    fn subscribe(nfa: &mut Nfa, names: &[&str], id: u32) {
        let path = names
            .iter()
            .map(|name| Edge {
                kind: EdgeKind::Child,
                name: Some(Name::new(name)),
            })
            .collect();
        nfa.edit(&path, |accepting| {
            accepting.unconditional.push(SubscriptionId(id))
        });
    }

    #[test]
    fn a_new_subscription_leaves_unrelated_states_as_they_are() {
        let mut nfa = Nfa::default();
        let mut dfa = Dfa::new(1 << 20);
        let doc = Document::parse("<a><b/><c/></a>").unwrap();
        let mut run = |nfa: &Nfa| {
            let mut lists = Vec::new();
            dfa.run(nfa, &doc, NodeId::ROOT..doc.end(), |_, _, reached| {
                lists.extend(reached.unconditional.clone())
            });
            lists
        };
        subscribe(&mut nfa, &["a", "b"], 1);
        let before = run(&nfa);
        subscribe(&mut nfa, &["a", "c"], 2);
        let after = run(&nfa);
        assert!(Arc::ptr_eq(&before[0], &after[0]));
        assert_eq!(*after[1], [SubscriptionId(2)]);
    }
}
