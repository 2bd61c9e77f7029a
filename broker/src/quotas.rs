//! What one user may have and ask. Administrators have no quotas.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use crate::catalog::{Catalog, Entity, Owner};
use crate::{Broker, Caller, Error, Limits, Result, Role, Span, UserId};

/// A user who has been quiet may make this many seconds' requests at once.
const BURST_SECONDS: f64 = 10.0;

/// For each user, the time in seconds up to which their requests have used their rate.
#[derive(Default)]
pub(crate) struct Rates(Mutex<HashMap<UserId, f64>>);

impl Broker {
    /// Each node counts for itself.
    pub fn count_request(&self, caller: Caller) -> Result<Caller> {
        if caller.0.role == Role::Admin {
            return Ok(caller);
        }
        let (now, cost) = (
            self.now().seconds(),
            1.0 / f64::from(self.settings.limits.requests_per_second.get()),
        );
        let mut rates = self.rates.0.lock().unwrap_or_else(PoisonError::into_inner);
        let used_until = rates.entry(caller.id()).or_default();
        *used_until = used_until.clamp(now - BURST_SECONDS, now);
        if *used_until + cost > now {
            return Err(Error::throttled(
                "you make more requests than limits.requests_per_second allows",
                Span::seconds(1),
            ));
        }
        *used_until += cost;
        Ok(caller)
    }
}

impl Catalog {
    /// Only what is new counts, so that whoever is over a lowered quota can still change what they
    /// have.
    pub(crate) fn check_quota(&self, entity: &Entity, limits: &Limits) -> Result {
        let (owner, what, count, most) = match entity {
            Entity::Subscription(own) if !self.subscriptions.contains_key(&own.id) => (
                own.owner,
                "subscriptions",
                self.subscription_count(own.owner),
                limits.subscriptions_per_user,
            ),
            // A SOAP consumer's channel counts as its subscription.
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
