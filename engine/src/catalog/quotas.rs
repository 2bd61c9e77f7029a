//! How much one user may have. Administrators have no quotas.

use super::{Catalog, Entity, Owner, Role};
use crate::{Error, Limits, Result};

impl Catalog {
    /// Only what is new counts, so that whoever is over a lowered quota can still change what they
    /// have.
    pub fn check_quota(&self, entity: &Entity, limits: &Limits) -> Result {
        let (owner, what, count, most) = match entity {
            Entity::Subscription(own) if !self.subscriptions.contains_key(&own.id) => (
                own.owner,
                "subscriptions",
                self.subscription_count(own.owner),
                limits.subscriptions_per_user,
            ),
            // A consumer's channel counts as its subscription.
            Entity::Channel(own)
                if own.consumer.is_none() && !self.channels.contains_key(&own.id) =>
            {
                let count = self
                    .channels_of(own.user)
                    .filter(|other| other.consumer.is_none())
                    .count();
                (
                    Owner::User(own.user),
                    "channels",
                    count,
                    limits.channels_per_user,
                )
            }
            _ => return Ok(()),
        };
        let is_admin = |user| {
            self.users
                .get(&user)
                .is_some_and(|user| user.role == Role::Admin)
        };
        if count < most || matches!(owner, Owner::User(user) if is_admin(user)) {
            return Ok(());
        }
        Err(Error::forbidden(format!(
            "{} may have {most} {what} (limits.{what}_per_user)",
            self.name_of(owner)
        )))
    }
}
