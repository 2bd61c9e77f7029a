//! The NFA: a tree of states, in which subscriptions share the steps that they start with.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use smallvec::SmallVec;

use crate::cow::{Slab, Table};
use crate::index::Sieve;
use crate::name::{Name, NameKey, hash};

pub(super) const START: u32 = 0;
/// Checking more changes than this costs as much as working a DFA state out again.
const REMEMBERED_CHANGES: usize = 256;

/// One step: `/name`, `//name`, `/*` or `//*`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Edge {
    pub descends: bool,
    pub name: Option<Name>,
}

impl fmt::Display for Edge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}",
            if self.descends { "//" } else { "/" },
            self.name.as_ref().map_or("*", |name| &name.text)
        )
    }
}

/// The subscriptions whose path ends at a state.
#[derive(Clone, Debug, Default)]
pub(crate) struct Accepting {
    /// Those that select every element that gets here.
    pub unconditional: SmallVec<[u32; 4]>,
    pub sieve: Sieve,
}

/// The edges of one kind, child or descendant, that leave a state. 0 stands for no state, as none
/// leads to the start.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Exits {
    /// The [`NameKey::bit`] of each name. Bits of removed edges linger until the last one goes.
    pub names: u64,
    pub any_name: u32,
    named: u32,
}

impl Exits {
    pub fn is_empty(self) -> bool {
        self.named == 0 && self.any_name == 0
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct State {
    /// Child edges, then descendant edges.
    pub(super) exits: [Exits; 2],
    pub accepting: Accepting,
    named: Table<(NameKey, bool, u32)>,
    pub parent: u32,
    /// The path that made this state, and how much of it leads here.
    path: Arc<[Edge]>,
    depth: u32,
}

impl State {
    pub fn edge(&self) -> Option<&Edge> {
        self.path[..self.depth as usize].last()
    }

    fn is_unused(&self) -> bool {
        self.exits.iter().all(|exits| exits.is_empty()) && self.accepting.summary() == (0, true)
    }
}

impl Accepting {
    /// Changes whenever what a DFA state copies from here does.
    fn summary(&self) -> (usize, bool) {
        (self.unconditional.len(), self.sieve.is_empty())
    }
}

/// The states at `path[..from]` and beyond were made, removed or altered.
#[derive(Clone, Debug)]
pub(super) struct Change {
    /// The version that this change was made to.
    pub before: u64,
    pub path: Arc<[Edge]>,
    pub from: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Nfa {
    states: Slab<State>,
    /// Unique in the process, so one cache can serve any filter and any copy of it.
    pub(super) version: u64,
    changes: Arc<VecDeque<Change>>,
}

impl Default for Nfa {
    fn default() -> Self {
        let mut states = Slab::default();
        states.insert(State::default());
        Self {
            states,
            version: 0,
            changes: Arc::default(),
        }
    }
}

impl Nfa {
    #[inline]
    pub fn state(&self, id: u32) -> Option<&State> {
        self.states.get(id)
    }

    pub fn states(&self) -> impl Iterator<Item = (u32, &State)> {
        self.states.iter()
    }

    /// What has changed since `version`, if that is still known.
    pub(super) fn changes_since(&self, version: u64) -> Option<impl Iterator<Item = &Change>> {
        let first = self
            .changes
            .binary_search_by_key(&version, |change| change.before)
            .ok()?;
        Some(self.changes.range(first..))
    }

    #[inline]
    pub(super) fn follow(&self, from: &State, descends: bool, name: &Name) -> Option<u32> {
        let is_it = |&(key, kind, target): &(NameKey, bool, u32)| {
            (key, kind) == (name.key, descends)
                && (key.is_whole()
                    || self
                        .state(target)
                        .and_then(State::edge)
                        .is_some_and(|edge| edge.name.as_ref() == Some(name)))
        };
        from.named.find(hash(name.key), is_it).map(|edge| edge.2)
    }

    /// Edits what the state at the end of `path` accepts. States are made on the way, and removed
    /// once unused.
    pub fn edit(&mut self, path: &Arc<[Edge]>, edit: impl FnOnce(&mut Accepting)) {
        let (mut at, mut changed) = (START, None);
        for (depth, edge) in path.iter().enumerate() {
            let next = self.state(at).and_then(|from| match &edge.name {
                Some(name) => self.follow(from, edge.descends, name),
                None => Some(from.exits[usize::from(edge.descends)].any_name)
                    .filter(|&target| target != START),
            });
            at = next.unwrap_or_else(|| {
                changed.get_or_insert(depth);
                let made = State {
                    parent: at,
                    path: path.clone(),
                    depth: depth as u32 + 1,
                    ..State::default()
                };
                let target = self.states.insert(made);
                self.link(at, edge, target, true);
                target
            });
        }
        if let Some(state) = self.states.get_mut(at) {
            let before = state.accepting.summary();
            edit(&mut state.accepting);
            if state.accepting.summary() != before {
                changed.get_or_insert(path.len());
            }
        }
        for (depth, edge) in path.iter().enumerate().rev() {
            let Some(parent) = self
                .state(at)
                .filter(|state| state.is_unused())
                .map(|state| state.parent)
            else {
                break;
            };
            self.states.remove(at);
            self.link(parent, edge, at, false);
            (at, changed) = (parent, Some(depth));
        }
        if let Some(from) = changed {
            self.record(Change {
                before: self.version,
                path: path.clone(),
                from,
            });
        }
    }

    fn link(&mut self, from: u32, edge: &Edge, target: u32, present: bool) {
        let Some(state) = self.states.get_mut(from) else {
            return;
        };
        let exits = &mut state.exits[usize::from(edge.descends)];
        let Some(name) = &edge.name else {
            exits.any_name = if present { target } else { START };
            return;
        };
        state.named.edit(
            hash(name.key),
            |edge| edge.2 == target,
            || (name.key, edge.descends, target),
            |_| present,
        );
        exits.named = if present {
            exits.named + 1
        } else {
            exits.named - 1
        };
        exits.names = if exits.named == 0 {
            0
        } else {
            exits.names | name.key.bit()
        };
    }

    fn record(&mut self, change: Change) {
        static VERSIONS: AtomicU64 = AtomicU64::new(1);
        let changes = Arc::make_mut(&mut self.changes);
        if changes.len() == REMEMBERED_CHANGES {
            changes.pop_front();
        }
        changes.push_back(change);
        self.version = VERSIONS.fetch_add(1, Ordering::Relaxed);
    }
}
