//! On whose behalf a channel is told. A team's channel is read by all its members, so it may hear
//! only what each of them may.

use std::sync::Arc;

use super::{Access, Catalog, Channel, Owner, Subscription, User, View};
use crate::{TeamId, UserId, Zone};

impl Catalog {
    /// Finds a user or a team by [`Owner::number`].
    pub fn owner_numbered(&self, number: i64) -> Owner {
        if self.teams.contains_key(&TeamId(number)) {
            Owner::Team(TeamId(number))
        } else {
            Owner::User(UserId(number))
        }
    }

    /// The user, or any one member of the team. It is `None` if all are disabled, and then the
    /// owner's channels are told nothing.
    pub fn acting_user(&self, owner: Owner) -> Option<&Arc<User>> {
        match owner {
            Owner::User(user) => self.active_user(user),
            Owner::Team(team) => {
                let members = &self.teams.get(&team)?.members;
                members.iter().find_map(|&member| self.active_user(member))
            }
        }
    }

    /// Whose view of subscriptions and alerts the channel's reports have.
    pub fn reader_of(&self, channel: &Channel) -> UserId {
        let member = || Some(self.acting_user(channel.owner)?.id);
        channel.user().or_else(member).unwrap_or_default()
    }

    pub fn least_access(&self, owner: Owner, view: &View) -> Access {
        let of_each = self
            .users_of(owner)
            .into_iter()
            .map(|user| self.access(user, view));
        of_each.min().unwrap_or(Access::Nothing)
    }

    /// Whether the subscription may have the channel.
    pub(super) fn can_serve(&self, channel: &Channel, subscription: &Subscription) -> bool {
        if subscription.is_for_owners() {
            return channel.user().is_some();
        }
        self.shares(channel.owner, subscription.owner)
    }

    /// The owners whose subscriptions this owner's channels can serve.
    pub fn owners_served_by(&self, owner: Owner) -> Vec<Owner> {
        match owner {
            Owner::User(user) => self.owners_for(user),
            Owner::Team(_) => vec![owner],
        }
    }

    /// The zone in which the owner's reports give times.
    pub fn zone_of(&self, owner: Owner) -> Zone {
        if let Owner::Team(team) = owner
            && let Some(rotation) = self
                .teams
                .get(&team)
                .and_then(|team| team.rotation.as_ref())
        {
            return rotation.zone.clone();
        }
        let user = self
            .users_of(owner)
            .into_iter()
            .find_map(|user| self.users.get(&user));
        user.map(|user| user.profile.timezone.clone())
            .unwrap_or_default()
    }
}
