//! The NFA's edges that have a name, grouped by it.
//!
//! One step of the automaton follows one name from many states. With the edges of a name side by
//! side, it reads a few arrays in order and need not visit those states.

use super::nfa::{EdgeKind, StateId};
use crate::cow::Table;
use crate::index::Operation;
use crate::name::{Name, hash};

/// Long leaves are quick to scan, and these entries are small enough to copy that many.
const LEAF: usize = 256;

#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    pub source: StateId,
    pub target: StateId,
}

/// All the edges of one kind and name.
#[derive(Clone, Debug)]
pub(super) struct Links {
    kind: EdgeKind,
    name: Name,
    len: usize,
    pub by_source: Table<Link, LEAF>,
}

impl Links {
    fn are_for(&self, kind: EdgeKind, name: &Name) -> bool {
        self.kind == kind && self.name == *name
    }

    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn target_from(&self, source: StateId) -> Option<StateId> {
        let is_it = |link: &Link| link.source == source;
        let link = self.by_source.find(hash(source), is_it)?;
        Some(link.target)
    }

    fn update(&mut self, link: Link, operation: Operation) {
        self.by_source.edit(
            hash(link.source),
            |other| other.source == link.source,
            || link,
            |_| operation == Operation::Add,
        );
        match operation {
            Operation::Add => self.len += 1,
            Operation::Remove => self.len -= 1,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct NamedEdges(Table<Links>);

impl NamedEdges {
    #[inline]
    pub fn get(&self, kind: EdgeKind, name: &Name) -> Option<&Links> {
        self.0
            .find(hash(name.key), |links| links.are_for(kind, name))
    }

    /// Adds an edge that is not there, or removes one that is.
    pub fn update(&mut self, kind: EdgeKind, name: &Name, link: Link, operation: Operation) {
        self.0.edit(
            hash(name.key),
            |links| links.are_for(kind, name),
            || Links {
                kind,
                name: name.clone(),
                len: 0,
                by_source: Table::default(),
            },
            |links| {
                links.update(link, operation);
                links.len > 0
            },
        );
    }
}
