//! Who is who, for the protocols that keep lists of users and teams of their own.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Caller;
use crate::catalog::{Catalog, Owner};
use crate::{Broker, Error, Result, UserId};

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
pub struct Directory(Arc<Catalog>);

impl Directory {
    pub fn named(&self, name: &str) -> Result<Principal> {
        self.0
            .named(name)
            .map(Principal)
            .ok_or_else(|| Error::invalid(format!("there is no user or team {name:?}")))
    }

    /// `None` once they are deleted.
    pub fn name_of(&self, principal: Principal) -> Option<&str> {
        Some(self.0.name_of(principal.0)).filter(|name| !name.is_empty())
    }

    /// The user, and their teams.
    pub fn principals_of(&self, user: UserId) -> Vec<Principal> {
        self.0.owners_for(user).into_iter().map(Principal).collect()
    }

    /// Whether they can read a view whose topic, as its document, is among some.
    pub fn reads_a_topic(
        &self,
        caller: &Caller,
        is_among: impl Fn(&xsieve_filter::Document) -> bool,
    ) -> bool {
        self.0
            .views
            .values()
            .any(|view| is_among(&view.path().1) && self.0.can_read(&caller.0, view))
    }

    pub fn user(&self, id: UserId) -> Option<Caller> {
        self.0.users.get(&id).cloned().map(Caller)
    }

    pub fn user_named(&self, name: &str) -> Option<Caller> {
        self.0.user_named(name).cloned().map(Caller)
    }
}

impl Broker {
    pub async fn directory(&self) -> Result<Directory> {
        self.catalog().await.map(Directory)
    }
}
