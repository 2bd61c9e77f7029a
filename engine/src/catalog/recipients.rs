//! Subscriptions for owners: who has them, who may change them, and where each person is told.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Catalog, Channel, Role, Subscription, User};
use crate::{ChannelId, Error, Result, SubscriptionId, UserId};

/// What one person has chosen of a subscription for owners.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Choice {
    /// Null for the address that the site gave you, or without one for all your channels.
    pub channels: Option<Vec<ChannelId>>,
    /// You are told nothing. Your alerts still show in lists.
    pub opted_out: bool,
}

impl User {
    pub fn choice_of(&self, subscription: SubscriptionId) -> Choice {
        self.choices.get(&subscription).cloned().unwrap_or_default()
    }
}

impl Catalog {
    /// Every user has these. They come in order of id.
    pub fn subscriptions_for_owners(&self) -> impl Iterator<Item = &Arc<Subscription>> {
        let ids = self.for_owners.iter();
        ids.filter_map(|id| self.subscriptions.get(id))
    }

    /// The subscriptions that may tell the user: their own, their teams', and those for owners.
    pub fn subscriptions_telling(&self, user: UserId) -> impl Iterator<Item = &Arc<Subscription>> {
        self.subscriptions_for(user)
            .filter(|subscription| !subscription.is_for_owners())
            .chain(self.subscriptions_for_owners())
    }

    /// Finds one of [`Self::subscriptions_telling`].
    pub fn known_subscription(
        &self,
        user: UserId,
        id: SubscriptionId,
    ) -> Result<&Arc<Subscription>> {
        match self.subscriptions.get(&id) {
            Some(known) if known.is_for_owners() || self.acts_for(user, known.owner) => Ok(known),
            _ => Err(id.not_found()),
        }
    }

    /// Finds a subscription that the user may change or delete.
    pub fn changeable_subscription(
        &self,
        user: &User,
        id: SubscriptionId,
    ) -> Result<&Arc<Subscription>> {
        let subscription = self.known_subscription(user.id, id)?;
        if !self.can_change_subscription(user, subscription) {
            return Err(Error::forbidden(
                "this subscription is for all owners, so only its view's owner or an \
                 administrator can change it; you can choose its channels, or opt out",
            ));
        }
        Ok(subscription)
    }

    /// One for owners is looked after by whoever may change its view, so it outlasts its author.
    pub fn can_change_subscription(&self, user: &User, subscription: &Subscription) -> bool {
        if !subscription.is_for_owners() {
            return self.acts_for(user.id, subscription.owner);
        }
        match self.views.get(&subscription.policy().view) {
            Some(view) => self.can_change(user, view),
            None => user.role == Role::Admin,
        }
    }

    /// The channels on which a subscription for owners tells one user.
    pub fn chosen_channels(&self, subscription: SubscriptionId, user: UserId) -> Vec<ChannelId> {
        let users_choice = self
            .users
            .get(&user)
            .and_then(|user| user.choices.get(&subscription));
        match users_choice {
            Some(choice) if choice.opted_out => Vec::new(),
            Some(Choice {
                channels: Some(chosen),
                ..
            }) => {
                let existing = chosen.iter().filter(|id| self.channels.contains_key(*id));
                existing.copied().collect()
            }
            _ => self.usual_channels(user),
        }
    }

    pub fn usual_channels(&self, user: UserId) -> Vec<ChannelId> {
        if let Some(site_address) = self.site_address_of(user) {
            return vec![site_address.id];
        }
        // Somebody else's subscription must not set off an action that nobody chose for it.
        let takes_any_news = |channel: &&Arc<Channel>| {
            let kind = channel.spec.kind.as_str();
            !channel.is_for_consumer() && !self.kinds_by_permission.contains(&kind)
        };
        let channels = self.channels_of(user).filter(takes_any_news);
        channels.map(|channel| channel.id).collect()
    }

    pub fn site_address_of(&self, user: UserId) -> Option<&Arc<Channel>> {
        self.channels_of(user)
            .find(|channel| channel.is_site_address)
    }

    /// A mailbox must not be a way around a provider's second factor, nor into an administrator's
    /// account.
    pub fn address_for_signing_in(&self, id: UserId) -> Option<&Arc<Channel>> {
        let user = self.active_user(id)?;
        if user.role == Role::Admin || user.identity.is_some() {
            return None;
        }
        self.site_address_of(id)
    }

    /// The channels that the user has to do with: all of a subscription's, or of one for owners
    /// their own.
    pub fn channels_for(&self, subscription: &Subscription, user: UserId) -> Vec<ChannelId> {
        if subscription.is_for_owners() {
            return self.chosen_channels(subscription.id(), user);
        }
        self.present_channels(subscription)
    }

    /// The channels that hear when a subscription cannot see. Of one for owners only the author's
    /// do, as hundreds of people could do nothing about it.
    pub(crate) fn channels_for_trouble(&self, subscription: &Subscription) -> Vec<ChannelId> {
        match subscription.author() {
            Some(author) => self.chosen_channels(subscription.id(), author),
            None => self.first_channels(subscription),
        }
    }

    /// Whether the subscription tells the channel, at any level of escalation.
    pub fn tells(&self, subscription: &Subscription, channel: &Channel) -> bool {
        if subscription.is_for_owners() {
            let has_chosen = |user| {
                self.chosen_channels(subscription.id(), user)
                    .contains(&channel.id)
            };
            return channel.user().is_some_and(has_chosen);
        }
        self.can_serve(channel, subscription) && self.reaches(subscription, channel)
    }
}
