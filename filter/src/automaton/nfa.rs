//! The NFA: a tree of states, in which subscriptions share the steps that they start with.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use smallvec::SmallVec;

use super::named::{Link, NamedEdges};
use crate::SubscriptionId;
use crate::cow::{Slab, SlabId};
use crate::id::id_type;
use crate::index::{Action, Filing, Operation, Sieve, Target};
use crate::name::Name;

/// Checking more changes than this costs as much as working a DFA state out again.
const REMEMBERED_CHANGES: usize = 256;

id_type! {
    /// The number of a state of the NFA.
    StateId
}

impl StateId {
    pub const START: Self = Self(0);
    /// No edge leads to the start, so its number also stands for the lack of an edge.
    pub(super) const NONE: Self = Self::START;
}

impl SlabId for StateId {
    #[inline]
    fn from_number(number: u32) -> Self {
        Self::new(number as usize)
    }

    #[inline]
    fn number(self) -> u32 {
        self.0
    }
}

impl fmt::Display for StateId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.as_usize())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EdgeKind {
    /// The edge is written `/`.
    Child,
    /// The edge is written `//`.
    Descendant,
}

/// One step: `/name`, `//name`, `/*` or `//*`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Edge {
    pub kind: EdgeKind,
    /// `None` stands for `*`.
    pub name: Option<Name>,
}

impl fmt::Display for Edge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slashes = match self.kind {
            EdgeKind::Child => "/",
            EdgeKind::Descendant => "//",
        };
        let name = self.name.as_ref().map_or("*", |name| &name.text);
        write!(f, "{slashes}{name}")
    }
}

/// The subscriptions whose path ends at a state.
#[derive(Clone, Debug, Default)]
pub(crate) struct Accepting {
    /// These select every element that gets here.
    pub unconditional: SmallVec<[SubscriptionId; 4]>,
    pub sieve: Sieve,
}

impl Accepting {
    pub fn is_empty(&self) -> bool {
        self.unconditional.is_empty() && self.sieve.is_empty()
    }

    /// Files a target here, or takes it out again.
    pub fn update(&mut self, filing: &Filing, target: Target, operation: Operation) {
        if target.action != Action::SELECT || !filing.is_empty() {
            self.sieve.update(filing, target, operation);
            return;
        }

        let list = &mut self.unconditional;
        match operation {
            Operation::Add => list.push(target.subscription),
            Operation::Remove => {
                if let Some(at) = list.iter().rposition(|&id| id == target.subscription) {
                    list.swap_remove(at);
                }
            }
        }
    }

    /// The summary changes whenever what a DFA state copies from here does.
    fn summary(&self) -> (usize, bool) {
        (self.unconditional.len(), self.sieve.is_empty())
    }
}

/// The edges of one kind that leave a state.
#[derive(Clone, Copy, Debug, Default)]
struct Exits {
    /// The `*` edge leads here.
    wildcard: StateId,
    named_count: u32,
}

impl Exits {
    fn is_empty(self) -> bool {
        self.named_count == 0 && self.wildcard == StateId::NONE
    }
}

/// What a step reads of a state, in a fraction of its size. An [`EdgeKind`] indexes the arrays.
#[derive(Clone, Copy, Debug)]
pub(super) struct Outline {
    pub wildcards: [StateId; 2],
    pub has_edges: [bool; 2],
    pub has_sieve: bool,
    pub unconditional: HowMany,
    /// This has a meaning only if there is exactly one unconditional subscription.
    pub only_subscription: SubscriptionId,
}

impl Outline {
    pub const EMPTY: Self = Self {
        wildcards: [StateId::NONE; 2],
        has_edges: [false; 2],
        has_sieve: false,
        unconditional: HowMany::None,
        only_subscription: SubscriptionId(0),
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum HowMany {
    None,
    One,
    Several,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct State {
    /// An [`EdgeKind`] indexes this.
    exits: [Exits; 2],
    pub accepting: Accepting,
    pub parent: StateId,
    /// This path made the state, and its first `depth` edges lead here.
    path: Arc<[Edge]>,
    depth: u32,
}

impl State {
    /// Returns the edge that leads here. The start has none.
    pub fn edge(&self) -> Option<&Edge> {
        self.path[..self.depth as usize].last()
    }

    fn outline(&self) -> Outline {
        let (unconditional, only_subscription) = match *self.accepting.unconditional {
            [] => (HowMany::None, SubscriptionId(0)),
            [only] => (HowMany::One, only),
            [first, ..] => (HowMany::Several, first),
        };
        Outline {
            wildcards: self.exits.map(|exits| exits.wildcard),
            has_edges: self.exits.map(|exits| !exits.is_empty()),
            has_sieve: !self.accepting.sieve.is_empty(),
            unconditional,
            only_subscription,
        }
    }

    fn is_unused(&self) -> bool {
        self.exits.iter().all(|exits| exits.is_empty()) && self.accepting.is_empty()
    }
}

/// The states at `path[..from]` and beyond were made, removed or altered.
#[derive(Clone, Debug)]
pub(super) struct Change {
    /// The change was made to this version.
    pub before: u64,
    pub path: Arc<[Edge]>,
    pub from: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Nfa {
    states: Slab<StateId, State>,
    /// Each state has its outline here, under the same number.
    pub(super) outlines: Slab<StateId, Outline>,
    pub(super) named: NamedEdges,
    /// A version is unique in the process, so one cache can serve any filter and any copy of it.
    pub(super) version: u64,
    changes: Arc<VecDeque<Change>>,
}

impl Default for Nfa {
    fn default() -> Self {
        let mut nfa = Self {
            states: Slab::default(),
            outlines: Slab::default(),
            named: NamedEdges::default(),
            version: 0,
            changes: Arc::default(),
        };
        nfa.insert(State::default());
        nfa
    }
}

impl Nfa {
    #[inline]
    pub fn state(&self, id: StateId) -> Option<&State> {
        self.states.get(id)
    }

    /// The number of every state is below this.
    pub(super) fn id_bound(&self) -> usize {
        self.states.bound()
    }

    pub fn states(&self) -> impl Iterator<Item = (StateId, &State)> {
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

    /// Returns the state that exactly this edge leads to, if the edge exists.
    fn target_of(&self, from: StateId, edge: &Edge) -> Option<StateId> {
        if let Some(name) = &edge.name {
            return self.named.get(edge.kind, name)?.target_from(from);
        }
        let target = self.outlines.get(from)?.wildcards[edge.kind as usize];
        (target != StateId::NONE).then_some(target)
    }

    fn insert(&mut self, state: State) -> StateId {
        // Both slabs see the same insertions and removals, so they give out the same number.
        self.outlines.insert(state.outline());
        self.states.insert(state)
    }

    fn update_outline(&mut self, id: StateId) {
        if let Some(state) = self.states.get(id)
            && let Some(outline) = self.outlines.get_mut(id)
        {
            *outline = state.outline();
        }
    }

    /// Edits what the state at the end of `path` accepts. States are made on the way, and removed
    /// once unused.
    pub fn edit(&mut self, path: &Arc<[Edge]>, edit: impl FnOnce(&mut Accepting)) {
        let mut changed_from = None;
        let mut at = StateId::START;
        for (depth, edge) in path.iter().enumerate() {
            if let Some(next) = self.target_of(at, edge) {
                at = next;
                continue;
            }
            changed_from.get_or_insert(depth);
            let next = self.insert(State {
                parent: at,
                path: path.clone(),
                depth: depth as u32 + 1,
                ..State::default()
            });
            self.update_edge(at, edge, next, Operation::Add);
            at = next;
        }

        if let Some(state) = self.states.get_mut(at) {
            let before = state.accepting.summary();
            edit(&mut state.accepting);
            if state.accepting.summary() != before {
                changed_from.get_or_insert(path.len());
                self.update_outline(at);
            }
        }

        if let Some(depth) = self.prune(path, at) {
            changed_from = Some(depth);
        }
        if let Some(from) = changed_from {
            self.record(Change {
                before: self.version,
                path: path.clone(),
                from,
            });
        }
    }

    /// Removes the unused states at the end of `path`, which leads to `at`. If there were any, it
    /// returns the depth of the last state that is left.
    fn prune(&mut self, path: &[Edge], mut at: StateId) -> Option<usize> {
        let mut pruned_to = None;
        for (depth, edge) in path.iter().enumerate().rev() {
            let parent = match self.state(at) {
                Some(state) if state.is_unused() => state.parent,
                _ => break,
            };
            self.states.remove(at);
            self.outlines.remove(at);
            self.update_edge(parent, edge, at, Operation::Remove);
            at = parent;
            pruned_to = Some(depth);
        }
        pruned_to
    }

    fn update_edge(&mut self, from: StateId, edge: &Edge, target: StateId, operation: Operation) {
        let Some(state) = self.states.get_mut(from) else {
            return;
        };
        let exits = &mut state.exits[edge.kind as usize];
        match (&edge.name, operation) {
            (None, Operation::Add) => exits.wildcard = target,
            (None, Operation::Remove) => exits.wildcard = StateId::NONE,
            (Some(_), Operation::Add) => exits.named_count += 1,
            (Some(_), Operation::Remove) => exits.named_count -= 1,
        }
        self.update_outline(from);

        if let Some(name) = &edge.name {
            let link = Link {
                source: from,
                target,
            };
            self.named.update(edge.kind, name, link, operation);
        }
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
