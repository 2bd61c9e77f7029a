//! How much one user may have. Administrators have no quotas.

use super::{Catalog, Entity, Owner, Role, Silence};
use crate::{Error, Limits, Result};

/// Each of these keeps its hosts in memory, or is evaluated on the record of every alert.
const MOST_SELECTING_SILENCES: usize = 100;

/// How much of one quota an owner has used.
struct QuotaUse {
    owner: Owner,
    /// What is counted, as the name of the limit has it.
    things: &'static str,
    count: usize,
    most: usize,
}

impl Catalog {
    /// Puts an entity as [`Self::set`] does, within its owner's quotas. Only growth counts, so that
    /// whoever is over a lowered quota keeps what they have.
    pub fn set_within_quotas(&mut self, entity: Entity) -> Result {
        self.check_count(&entity)?;
        if let Entity::Silence(silence) = &entity {
            self.check_selecting_silences(silence)?;
        }
        let Entity::Subscription(record) = &entity else {
            return self.set(entity.id(), Some(entity));
        };

        let owner = record.owner;
        let before = self.compiled_bytes(owner);
        let most = self.limits.compiled_bytes_per_user.max(before);
        self.set(entity.id(), Some(entity))?;
        let needed = self.compiled_bytes(owner);
        if needed <= most || self.is_admin(owner) {
            return Ok(());
        }
        let name = self.name_of(owner);
        let limit = self.limits.compiled_bytes_per_user;
        Err(Error::forbidden(format!(
            "the subscriptions of {name} would keep {needed} bytes once they are compiled, and may \
             keep {limit}; regular expressions keep the most, and each distinct function of time \
             counts 1 MiB (limits.compiled_bytes_per_user)"
        )))
    }

    pub fn compiled_bytes(&self, owner: Owner) -> usize {
        self.footprints.bytes_of(owner)
    }

    pub fn subscription_count(&self, owner: Owner) -> usize {
        self.subscriptions_by_owner.count(owner)
    }

    fn check_count(&self, entity: &Entity) -> Result {
        let Some(QuotaUse {
            owner,
            things,
            count,
            most,
        }) = self.quota_for(entity, &self.limits)
        else {
            return Ok(());
        };
        if count < most || self.is_admin(owner) {
            return Ok(());
        }
        let name = self.name_of(owner);
        Err(Error::forbidden(format!(
            "{name} may have {most} {things} (limits.{things}_per_user)"
        )))
    }

    fn check_selecting_silences(&self, new: &Silence) -> Result {
        if !new.needs_records() || self.is_admin(new.owner) {
            return Ok(());
        }
        let others = self.silences.values().filter(|other| {
            other.id != new.id && other.owner == new.owner && other.needs_records()
        });
        if others.count() < MOST_SELECTING_SILENCES {
            return Ok(());
        }
        let name = self.name_of(new.owner);
        Err(Error::forbidden(format!(
            "{name} may have {MOST_SELECTING_SILENCES} silences with host or xpath; one that has \
             ended counts for another day"
        )))
    }

    /// The quota that the entity would add to, if any.
    fn quota_for(&self, entity: &Entity, limits: &Limits) -> Option<QuotaUse> {
        match entity {
            Entity::Subscription(record) if !self.subscriptions.contains_key(&record.id) => {
                Some(QuotaUse {
                    owner: record.owner,
                    things: "subscriptions",
                    count: self.subscription_count(record.owner),
                    most: limits.subscriptions_per_user,
                })
            }
            // A consumer's channel counts as its subscription.
            Entity::Channel(channel) if channel.consumer.is_some() => None,
            Entity::Channel(channel) if !self.channels.contains_key(&channel.id) => {
                Some(QuotaUse {
                    owner: channel.owner,
                    things: "channels",
                    count: self.channel_count(channel.owner),
                    most: limits.channels_per_user,
                })
            }
            _ => None,
        }
    }

    fn channel_count(&self, owner: Owner) -> usize {
        self.channels_owned_by(owner)
            .filter(|channel| channel.consumer.is_none())
            .count()
    }

    pub(crate) fn is_admin(&self, owner: Owner) -> bool {
        let Owner::User(id) = owner else {
            return false;
        };
        self.users
            .get(&id)
            .is_some_and(|user| user.role == Role::Admin)
    }
}
