//! Whose records are whose: a view's `belongs_to` gives names, and the catalog says who has them.
//!
//! `belongs_to` is always evaluated on a record's event, never on its whole publication. So a
//! record has the same owners in a publication, in the store and in the history.

use std::collections::BTreeSet;

use smallvec::SmallVec;
use xsieve_filter::{Document, Node};

use super::{Catalog, Owner, User, View};
use crate::keys::bounded;

/// The names that a record's `belongs_to` gives. They are in lower case, in order, and distinct.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct OwnerNames(Vec<String>);

/// The names under which records belong to one user: their own, and their teams'.
#[derive(Clone, Debug, Default)]
pub struct OwnNames(BTreeSet<String>);

/// Users and teams that a record belongs to. A team comes with its members.
pub(crate) type Holders = SmallVec<[Owner; 2]>;

impl OwnerNames {
    pub fn only(name: &str) -> Self {
        Self(vec![name.into()])
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }
}

impl OwnNames {
    pub fn include_any<'n>(&self, mut names: impl Iterator<Item = &'n str>) -> bool {
        names.any(|name| self.0.contains(name))
    }
}

impl View {
    pub fn has_owners(&self) -> bool {
        self.belongs_to.is_some()
    }

    /// A record that holds another, or lies in one, has no owner, as its event would show the
    /// other.
    pub(crate) fn owner_names(&self, event: &Document, record: Node) -> OwnerNames {
        if !self.has_owners() || self.has_several_records(event) {
            return OwnerNames::default();
        }
        self.names_at(event, record)
    }

    /// What `belongs_to` gives for an element, whether or not that is a record.
    pub(crate) fn names_at(&self, event: &Document, element: Node) -> OwnerNames {
        let Some(belongs_to) = &self.belongs_to else {
            return OwnerNames::default();
        };

        let lists = belongs_to.on(event).strings(element).unwrap_or_default();
        let mut names = Vec::new();
        for name in lists.iter().flat_map(|list| list.split(',')) {
            let name = name.trim();
            if !name.is_empty() {
                names.push(bounded(name.to_lowercase()));
            }
        }
        names.sort_unstable();
        names.dedup();
        OwnerNames(names)
    }

    pub(crate) fn has_several_records(&self, event: &Document) -> bool {
        let Some(split) = &self.split else {
            return false;
        };
        match split.on(event).select(Node::ROOT) {
            Ok(records) => records.len() > 1,
            Err(_) => true,
        }
    }
}

impl Catalog {
    pub fn own_names(&self, user: &User) -> OwnNames {
        let teams = self.teams_of(user.id);
        let mut names: BTreeSet<String> = teams.map(|team| team.name.to_lowercase()).collect();
        if !user.has_unverified_name {
            names.insert(user.name.to_lowercase());
        }
        OwnNames(names)
    }

    /// The user or team to whom a name in the data refers. The name must be in lower case.
    pub fn holder_of(&self, name: &str) -> Option<Owner> {
        let holder = *self.owners_by_name.get(name)?;
        match holder {
            Owner::User(id) if self.users.get(&id)?.has_unverified_name => None,
            _ => Some(holder),
        }
    }

    /// Gives each name that counts, with whoever has it. A disabled user is told nothing, but keeps
    /// their records and alerts.
    pub(super) fn holders_by_name(&self) -> impl Iterator<Item = (Box<str>, Holders)> {
        self.owners_by_name
            .keys()
            .map(|name| (name.as_str().into(), self.holders_of_name(name)))
    }

    pub(crate) fn holders_of(&self, names: &OwnerNames) -> Holders {
        in_order(names.iter().flat_map(|name| self.holders_of_name(name)))
    }

    fn holders_of_name(&self, name: &str) -> Holders {
        let mut holders = Holders::from_iter(self.holder_of(name));
        if let [team @ Owner::Team(_)] = holders[..] {
            holders.extend(self.users_of(team).into_iter().map(Owner::User));
        }
        holders
    }
}

pub(super) fn in_order(holders: impl Iterator<Item = Owner>) -> Holders {
    let mut holders: Holders = holders.collect();
    holders.sort_unstable();
    holders.dedup();
    holders
}
