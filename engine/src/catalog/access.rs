//! Who may see and do what. Every rule of access to views and subscriptions is here.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Catalog, Owner, Role, Silence, Subscription, Team, User, View, glob_allows};
use crate::{ChannelId, Error, Result, SubscriptionId, UserId};

/// How much of a view a user may see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Nothing,
    /// Only the records that belong to them or to one of their teams, each by itself.
    OwnRecords,
    Everything,
}

/// By what right a subscription sees a view. Its alerts and notices keep this, as it decides who
/// may still see them when access has changed. The order of the variants is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grounds {
    /// It sees everything.
    #[default]
    Reader,
    /// It sees the records of its own user or team.
    Owner,
    /// It is for all owners, and has an alert for each person that a record belongs to.
    Audience,
}

impl Grounds {
    pub const ALL: [Self; 3] = [Self::Reader, Self::Owner, Self::Audience];

    pub fn is_reader(&self) -> bool {
        *self == Self::Reader
    }
}

impl Access {
    /// Whether it is enough for what a subscription found on these grounds.
    pub fn shows(self, grounds: Grounds) -> bool {
        match self {
            Self::Nothing => false,
            Self::OwnRecords => !grounds.is_reader(),
            Self::Everything => true,
        }
    }
}

impl Catalog {
    pub fn teams_of(&self, user: UserId) -> impl Iterator<Item = &Arc<Team>> {
        self.teams
            .values()
            .filter(move |team| team.members.contains(&user))
    }

    /// The user, and their teams.
    pub fn owners_for(&self, user: UserId) -> Vec<Owner> {
        let mut owners = vec![Owner::User(user)];
        owners.extend(self.teams_of(user).map(|team| Owner::Team(team.id)));
        owners
    }

    pub fn users_of(&self, owner: Owner) -> Vec<UserId> {
        match owner {
            Owner::User(user) => vec![user],
            Owner::Team(team) => self
                .teams
                .get(&team)
                .map(|team| team.members.clone())
                .unwrap_or_default(),
        }
    }

    pub fn acts_for(&self, user: UserId, owner: Owner) -> bool {
        self.users_of(owner).contains(&user)
    }

    pub fn name_of(&self, owner: Owner) -> &str {
        match owner {
            Owner::User(user) => self.users.get(&user).map_or("", |user| &user.name),
            Owner::Team(team) => self.teams.get(&team).map_or("", |team| &team.name),
        }
    }

    /// Whether the names hold the user's, or that of one of their teams.
    pub fn is_listed(&self, user: &User, names: &[String]) -> bool {
        names
            .iter()
            .filter_map(|name| self.named(name))
            .any(|owner| self.acts_for(user.id, owner))
    }

    pub fn can_change(&self, user: &User, view: &View) -> bool {
        user.role == Role::Admin || view.record.owner == Some(user.id)
    }

    pub fn can_write(&self, user: &User, view: &View) -> bool {
        self.can_change(user, view) || self.is_listed(user, &view.spec().writers)
    }

    pub fn can_read(&self, user: &User, view: &View) -> bool {
        let Some(readers) = &view.spec().readers else {
            return true;
        };
        self.can_change(user, view) || self.is_listed(user, readers)
    }

    pub fn user_can_read(&self, user: UserId, view: &View) -> bool {
        self.users
            .get(&user)
            .is_some_and(|user| self.can_read(user, view))
    }

    pub fn all_can_read(&self, owner: Owner, view: &View) -> bool {
        self.users_of(owner)
            .into_iter()
            .all(|user| self.user_can_read(user, view))
    }

    /// A team's subscription works while any member is a reader. The others neither see nor hear of
    /// its alerts.
    pub fn any_can_read(&self, owner: Owner, view: &View) -> bool {
        self.users_of(owner)
            .into_iter()
            .any(|user| self.user_can_read(user, view))
    }

    pub fn access(&self, user: UserId, view: &View) -> Access {
        if self.user_can_read(user, view) {
            Access::Everything
        } else if view.has_owners() {
            Access::OwnRecords
        } else {
            Access::Nothing
        }
    }

    /// Gives `None` if the subscription sees nothing of the view.
    pub fn grounds_of(&self, subscription: &Subscription, view: &View) -> Option<Grounds> {
        self.grounds(subscription.owner, subscription.is_for_owners(), view)
    }

    /// In a view with owners, a team is a reader only if all its members are. Otherwise it sees the
    /// records that name it, which all of them may.
    pub(super) fn grounds(
        &self,
        owner: Owner,
        is_for_owners: bool,
        view: &View,
    ) -> Option<Grounds> {
        if is_for_owners {
            return view.has_owners().then_some(Grounds::Audience);
        }
        let has_a_reader = self.any_can_read(owner, view);
        if view.has_owners() && !(has_a_reader && self.all_can_read(owner, view)) {
            return Some(Grounds::Owner);
        }
        has_a_reader.then_some(Grounds::Reader)
    }

    /// Whether a channel may be told what a subscription finds in a view.
    pub fn may_hear(&self, channel: ChannelId, subscription: &Subscription, view: &View) -> bool {
        let Some(channel) = self.channels.get(&channel) else {
            return false;
        };
        self.can_serve(channel, subscription)
            && self.acting_user(channel.owner).is_some()
            && self.least_access(channel.owner, view) != Access::Nothing
    }

    /// Finds the first of these views such that each of the owner's users who can read it can read
    /// all the others too. It is `None` if none of the owner's users can read that view.
    pub fn narrowest_view(&self, owner: Owner, names: &[&String]) -> Option<&Arc<View>> {
        let mut views = Vec::new();
        for &name in names {
            views.push(self.views.get(name)?);
        }

        let mut partial_readers = self.users_of(owner);
        partial_readers.retain(|&user| views.iter().any(|view| !self.user_can_read(user, view)));
        let narrowest = views.into_iter().find(|view| {
            partial_readers
                .iter()
                .all(|&user| !self.user_can_read(user, view))
        })?;

        if !self.any_can_read(owner, narrowest) {
            return None;
        }
        Some(narrowest)
    }

    /// The names of the views to which the user has just this access.
    pub fn views_with_access(&self, user: UserId, access: Access) -> Vec<&str> {
        self.views
            .values()
            .filter(|view| self.access(user, view) == access)
            .map(|view| view.name())
            .collect()
    }

    /// Finds a view of which the user may see something. Its data must be read through
    /// [`Self::visible_part`].
    pub fn visible_view(&self, user: &User, name: &str) -> Result<&Arc<View>> {
        self.views
            .get(name)
            .filter(|view| self.access(user.id, view) != Access::Nothing)
            .ok_or_else(|| no_view(name))
    }

    /// Writers need not be readers, but they know that the view exists.
    fn knows(&self, user: &User, view: &View) -> bool {
        self.access(user.id, view) != Access::Nothing || self.can_write(user, view)
    }

    pub fn known_view(&self, user: &User, name: &str) -> Result<&Arc<View>> {
        self.views
            .get(name)
            .filter(|view| self.knows(user, view))
            .ok_or_else(|| no_view(name))
    }

    /// They come in the order of their names.
    pub fn known_views(&self, user: &User) -> impl Iterator<Item = &Arc<View>> {
        let views = self.views.values();
        views.filter(|view| self.knows(user, view))
    }

    /// Whether one owner's subscriptions may name the other's.
    pub(super) fn shares(&self, owner: Owner, other: Owner) -> bool {
        other == owner || matches!(owner, Owner::User(user) if self.acts_for(user, other))
    }

    pub fn can_refer(&self, owner: Owner, id: SubscriptionId) -> bool {
        self.subscriptions
            .get(&id)
            .is_some_and(|other| self.shares(owner, other.owner))
    }

    pub fn own_subscription(&self, user: UserId, id: SubscriptionId) -> Result<&Arc<Subscription>> {
        self.subscriptions
            .get(&id)
            .filter(|subscription| self.acts_for(user, subscription.owner))
            .ok_or_else(|| id.not_found())
    }

    /// Whether the user may silence everyone in `views`, which is a name, a glob or all.
    pub fn can_silence_everyone(&self, user: &User, views: Option<&str>) -> bool {
        let view = views.and_then(|name| self.views.get(name));
        user.role == Role::Admin || view.is_some_and(|view| self.can_change(user, view))
    }

    pub fn can_change_silence(&self, user: &User, silence: &Silence) -> bool {
        if silence.is_for_everyone {
            return self.can_silence_everyone(user, silence.view.as_deref());
        }
        self.acts_for(user.id, silence.owner)
    }

    /// A silence for everyone is shown to all whom it may keep from being told.
    pub fn can_see_silence(&self, user: &User, silence: &Silence) -> bool {
        let covers_a_known_view = || {
            self.known_views(user)
                .any(|view| glob_allows(silence.view.as_deref(), view.name()))
        };
        self.can_change_silence(user, silence) || (silence.is_for_everyone && covers_a_known_view())
    }

    /// The user, or with a name, their team.
    pub fn acting_as(&self, user: UserId, team: Option<&str>) -> Result<Owner> {
        let Some(name) = team else {
            return Ok(Owner::User(user));
        };
        match self.named(name) {
            Some(team @ Owner::Team(_)) if self.acts_for(user, team) => Ok(team),
            _ => Err(Error::not_found(format!(
                "team {name:?} of which you are a member"
            ))),
        }
    }
}

pub fn no_view(name: &str) -> Error {
    Error::not_found(format!("view {name:?}"))
}
