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

use foldhash::HashMap;

use super::nfa::{Change, EdgeKind, Nfa};
use super::step::{Entered, Nesting, Reached, Stepper};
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

#[derive(Debug, Default)]
struct DfaState {
    /// The state was last checked against this version of the NFA.
    version: u64,
    entered: Entered,
    /// A state has no edges until it is entered at an element that needs them.
    nesting: Nesting,
    name: Name,
}

impl DfaState {
    fn bytes(&self) -> usize {
        let ids = self.entered.id_count();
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
    stepper: Stepper,
}

impl Dfa {
    pub fn new(limit: usize) -> Self {
        Self {
            states: Vec::new(),
            transitions: HashMap::default(),
            stack: Vec::new(),
            bytes: 0,
            limit,
            stepper: Stepper::default(),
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
            self.add_state(nfa, Name::default(), Nesting::Parent);
        }

        let mut node = NodeId::ROOT;
        let mut id = DfaStateId::START;
        loop {
            if self.states[id.as_usize()].version != nfa.version {
                self.refresh(nfa, id);
            }
            let is_for_leaves = self.states[id.as_usize()].nesting == Nesting::Leaf;
            if is_for_leaves && nesting_of(doc, node) == Nesting::Parent {
                self.rework(nfa, id, Nesting::Parent);
            }
            let state = &self.states[id.as_usize()].entered;
            let is_reached =
                state.reached.unconditional.is_some() || !state.reached.sieves.is_empty();
            if is_reached && node >= within.start {
                accept(node, self.stack.len(), &state.reached);
            }

            // The run skips an element's content if no edge can lead into it.
            let end = doc.slot(node).end;
            let descends = !state.descendant_edges.is_empty()
                || self.stack.last().is_some_and(|outer| outer.descends);
            let can_enter = (descends || !state.child_edges.is_empty()) && end > within.start;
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

        let name = Name::new(doc.local(slot));
        let id = self.add_state(nfa, name, nesting_of(doc, element));
        self.transitions.insert(from, id);
        id
    }

    #[cold]
    fn add_state(&mut self, nfa: &Nfa, name: Name, nesting: Nesting) -> DfaStateId {
        let id = DfaStateId::new(self.states.len());
        let state = self.work_out(nfa, name, nesting);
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
        if is_stale {
            self.rework(nfa, id, state.nesting);
        } else {
            self.states[id.as_usize()].version = nfa.version;
        }
    }

    #[cold]
    fn rework(&mut self, nfa: &Nfa, id: DfaStateId, nesting: Nesting) {
        let state = &self.states[id.as_usize()];
        let stale_bytes = state.bytes();
        let fresh = self.work_out(nfa, state.name.clone(), nesting);
        self.bytes = self.bytes - stale_bytes + fresh.bytes();
        self.states[id.as_usize()] = fresh;
    }

    /// Takes one step of the NFA on `name`, from the states on the stack.
    fn work_out(&mut self, nfa: &Nfa, name: Name, nesting: Nesting) -> DfaState {
        let ancestors: Vec<&Entered> = self
            .stack
            .iter()
            .map(|frame| &self.states[frame.state.as_usize()].entered)
            .collect();
        DfaState {
            version: nfa.version,
            entered: self.stepper.step(nfa, &ancestors, &name, nesting),
            nesting,
            name,
        }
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

#[inline(always)]
fn nesting_of(doc: &Document, element: NodeId) -> Nesting {
    match doc.child_elements(element).next() {
        Some(_) => Nesting::Parent,
        None => Nesting::Leaf,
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
    use std::sync::Arc;

    use super::*;
    use crate::SubscriptionId;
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

    #[test]
    fn edges_are_gathered_only_once_an_element_has_children() {
        let mut nfa = Nfa::default();
        for id in 0..100 {
            subscribe(&mut nfa, &["a", &format!("b{id}")], id);
        }
        let mut dfa = Dfa::new(1 << 20);
        let mut run = |xml| {
            let mut accepted = 0;
            let doc = Document::parse(xml).unwrap();
            dfa.run(&nfa, &doc, NodeId::ROOT..doc.end(), |_, _, _| accepted += 1);
            (accepted, dfa.states[1].entered.id_count())
        };
        assert_eq!(run("<a>text</a>"), (0, 0));
        assert_eq!(run("<a>text<b7/></a>"), (1, 1));
    }
}
