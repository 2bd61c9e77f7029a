//! The lazily built DFA: a state for each path of element names that documents have shown.
//!
//! Equal sets of NFA states are not merged, so the states form a tree. That costs some memory, but
//! a state then knows its path, and a new subscription invalidates only the states whose path it
//! matches.

use std::sync::Arc;

use foldhash::HashMap;

use super::nfa::{Change, Exits, Nfa, START};
use crate::name::{Name, NameKey};
use crate::xml::{Document, Kind, ROOT};

/// What the NFA accepts at an element.
#[derive(Debug, Default)]
pub(crate) struct Reached {
    pub unconditional: Option<Arc<[u32]>>,
    /// The NFA states that have a sieve.
    pub sieves: Box<[u32]>,
}

#[derive(Debug, Default)]
struct DfaState {
    /// The NFA version that this was last checked against.
    version: u64,
    reached: Reached,
    /// The NFA states entered here that have child edges, and those that have descendant edges.
    active: [Box<[u32]>; 2],
    name: Name,
}

impl DfaState {
    fn bytes(&self) -> usize {
        let ids = self.active[0].len() + self.active[1].len() + self.reached.sieves.len();
        let unconditional = self
            .reached
            .unconditional
            .as_ref()
            .map_or(0, |ids| ids.len());
        // The vector and the table of transitions may each be half empty, and every allocation has
        // some slack.
        2 * (size_of::<Self>() + 32) + self.name.text.len() + (ids + unconditional) * 9 / 2
    }
}

#[derive(Clone, Copy, Debug)]
struct Frame {
    end: u32,
    state: u32,
    /// This or an outer frame has descendant edges.
    descends: bool,
}

#[derive(Debug)]
pub(crate) struct Dfa {
    states: Vec<DfaState>,
    transitions: HashMap<(u32, NameKey), u32>,
    stack: Vec<Frame>,
    pub bytes: usize,
    limit: usize,
    entered: Vec<u32>,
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
    /// depth.
    #[inline]
    pub fn run(&mut self, nfa: &Nfa, doc: &Document, mut accept: impl FnMut(u32, usize, &Reached)) {
        self.stack.clear();
        if self.states.is_empty() {
            self.make(nfa, Name::default());
        }
        let (mut index, mut id) = (ROOT, 0);
        loop {
            if self.states[id as usize].version != nfa.version {
                self.refresh(nfa, id);
            }
            let state = &self.states[id as usize];
            if state.reached.unconditional.is_some() || !state.reached.sieves.is_empty() {
                accept(index, self.stack.len(), &state.reached);
            }
            let end = doc.slot(index).end;
            let descends = !state.active[1].is_empty()
                || self.stack.last().is_some_and(|outer| outer.descends);
            index = if descends || !state.active[0].is_empty() {
                doc.content(index)
            } else {
                end
            };
            self.stack.push(Frame {
                end,
                state: id,
                descends,
            });
            if self.bytes > self.limit {
                self.keep_only_the_stack();
            }
            while doc
                .slots
                .get(index as usize)
                .is_some_and(|slot| slot.kind != Kind::Element)
            {
                index += 1;
            }
            while self.stack.pop_if(|frame| frame.end <= index).is_some() {}
            let Some(parent) = self.stack.last() else {
                return;
            };
            let slot = doc.slot(index);
            let from = (parent.state, slot.key);
            id = match self.transitions.get(&from) {
                Some(&id)
                    if slot.key.is_whole()
                        || doc.is_named(slot, &self.states[id as usize].name) =>
                {
                    id
                }
                _ => {
                    let id = self.make(nfa, Name::new(doc.local(slot)));
                    self.transitions.insert(from, id);
                    id
                }
            };
        }
    }

    #[cold]
    fn make(&mut self, nfa: &Nfa, name: Name) -> u32 {
        let state = self.work_out(nfa, name);
        self.bytes += state.bytes();
        self.states.push(state);
        self.states.len() as u32 - 1
    }

    /// The stack holds the state's ancestors, which are already up to date.
    #[cold]
    fn refresh(&mut self, nfa: &Nfa, id: u32) {
        let state = &self.states[id as usize];
        let outer = self
            .stack
            .iter()
            .map(|frame| &self.states[frame.state as usize]);
        let path: Vec<&Name> = outer
            .chain([state])
            .skip(1)
            .map(|state| &state.name)
            .collect();
        if nfa
            .changes_since(state.version)
            .is_some_and(|mut changes| !changes.any(|change| affects(change, &path)))
        {
            self.states[id as usize].version = nfa.version;
            return;
        }
        let (stale, name) = (state.bytes(), state.name.clone());
        let fresh = self.work_out(nfa, name);
        self.bytes = self.bytes - stale + fresh.bytes();
        self.states[id as usize] = fresh;
    }

    /// One step of the NFA, from the states on the stack, on `name`.
    fn work_out(&mut self, nfa: &Nfa, name: Name) -> DfaState {
        let entered = &mut self.entered;
        entered.clear();
        let mut step = |frame: &Frame, descends: bool| {
            for from in self.states[frame.state as usize].active[usize::from(descends)]
                .iter()
                .filter_map(|&id| nfa.state(id))
            {
                let Exits {
                    names, any_name, ..
                } = from.exits[usize::from(descends)];
                entered.extend((any_name != START).then_some(any_name));
                if names & name.key.bit() != 0 {
                    entered.extend(nfa.follow(from, descends, &name));
                }
            }
        };
        self.stack.iter().for_each(|frame| step(frame, true));
        match self.stack.last() {
            Some(parent) => step(parent, false),
            None => entered.push(START),
        }
        entered.sort_unstable();
        entered.dedup();
        let (mut unconditional, mut sieves, mut active) =
            (Vec::new(), Vec::new(), [Vec::new(), Vec::new()]);
        for (id, state) in entered.iter().filter_map(|&id| Some((id, nfa.state(id)?))) {
            unconditional.extend_from_slice(&state.accepting.unconditional);
            sieves.extend((!state.accepting.sieve.is_empty()).then_some(id));
            for (list, exits) in active.iter_mut().zip(state.exits) {
                list.extend((!exits.is_empty()).then_some(id));
            }
        }
        let unconditional = (!unconditional.is_empty()).then(|| unconditional.into());
        let reached = Reached {
            unconditional,
            sieves: sieves.into(),
        };
        DfaState {
            version: nfa.version,
            reached,
            active: active.map(|ids| ids[..].into()),
            name,
        }
    }

    #[cold]
    fn keep_only_the_stack(&mut self) {
        let mut all = std::mem::take(&mut self.states);
        self.transitions = HashMap::default();
        for (id, frame) in self.stack.iter_mut().enumerate() {
            self.states
                .push(std::mem::take(&mut all[frame.state as usize]));
            frame.state = id as u32;
        }
        self.bytes = self.states.iter().map(DfaState::bytes).sum();
    }
}

/// Whether an element with this path of names enters a state that the change touched.
fn affects(change: &Change, names: &[&Name]) -> bool {
    if change.path.len() >= 64 {
        return true;
    }
    // Bit n stands for the state after n edges.
    let (mut entered, mut above) = (1_u64, 0_u64);
    for name in names {
        above |= entered;
        entered = change
            .path
            .iter()
            .enumerate()
            .fold(0, |next, (from, edge)| {
                let leaves = (if edge.descends { above } else { entered }) >> from & 1 == 1;
                next | u64::from(leaves && edge.name.as_ref().is_none_or(|own| own.key == name.key))
                    << (from + 1)
            });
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
                descends: false,
                name: Some(Name::new(name)),
            })
            .collect();
        nfa.edit(&path, |accepting| accepting.unconditional.push(id));
    }

    #[test]
    fn a_new_subscription_leaves_unrelated_states_as_they_are() {
        let (mut nfa, mut dfa) = (Nfa::default(), Dfa::new(1 << 20));
        let doc = Document::parse("<a><b/><c/></a>").unwrap();
        let mut run = |nfa: &Nfa| {
            let mut lists = Vec::new();
            dfa.run(nfa, &doc, |_, _, reached| {
                lists.extend(reached.unconditional.clone())
            });
            lists
        };
        subscribe(&mut nfa, &["a", "b"], 1);
        let before = run(&nfa);
        subscribe(&mut nfa, &["a", "c"], 2);
        let after = run(&nfa);
        assert!(Arc::ptr_eq(&before[0], &after[0]));
        assert_eq!(*after[1], [2]);
    }
}
