//! Who is who, for the protocols that keep lists of users and teams of their own.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xsieve_engine::catalog::{Catalog, Owner};
use xsieve_engine::{Error, Result, UserId};
use xsieve_filter::Document;

use crate::base::caller::Caller;

/// A user or a team. Unlike a name, it never passes to someone else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Principal(Owner);

impl From<UserId> for Principal {
    fn from(user: UserId) -> Self {
        Self(Owner::User(user))
    }
}

/// The users and teams at one moment.
#[derive(Clone)]
pub struct Directory(pub(super) Arc<Catalog>);

impl Directory {
    pub fn named(&self, name: &str) -> Result<Principal> {
        match self.0.named(name) {
            Some(owner) => Ok(Principal(owner)),
            None => Err(Error::invalid(format!("there is no user or team {name:?}"))),
        }
    }

    /// Gives `None` once they are deleted.
    pub fn name_of(&self, principal: Principal) -> Option<&str> {
        match self.0.name_of(principal.0) {
            "" => None,
            name => Some(name),
        }
    }

    /// Gives the user, and their teams.
    pub fn principals_of(&self, user: UserId) -> Vec<Principal> {
        self.0.owners_for(user).into_iter().map(Principal).collect()
    }

    /// Whether they can read any view whose path, as a document, is selected.
    pub fn can_read_any(&self, caller: &Caller, is_selected: impl Fn(&Document) -> bool) -> bool {
        let mut views = self.0.views.values();
        views.any(|view| is_selected(view.path_document()) && self.0.can_read(&caller.user, view))
    }

    pub fn user(&self, id: UserId) -> Option<Caller> {
        self.0.active_user(id).map(Caller::new)
    }

    pub fn user_named(&self, name: &str) -> Option<Caller> {
        self.user(self.0.user_named(name)?.id)
    }
}
