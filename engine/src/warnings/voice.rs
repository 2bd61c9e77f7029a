//! Why a subscription cannot tell all of its channels.

use std::collections::{HashMap, HashSet};

use crate::catalog::{Access, Catalog, Channel, Owner, Subscription};
use crate::{ChannelId, SubscriptionId, UserId};

/// What is known of one user's channels, and of their teams'.
pub struct Voice<'c> {
    catalog: &'c Catalog,
    user: UserId,
    failures: HashMap<ChannelId, String>,
    /// These are the subscriptions that others name in `unless`.
    inhibitors: HashSet<SubscriptionId>,
}

impl<'c> Voice<'c> {
    /// `failures` are the channels whose last attempt failed.
    pub fn new(
        catalog: &'c Catalog,
        user: UserId,
        subscriptions: &[&Subscription],
        failures: HashMap<ChannelId, String>,
    ) -> Self {
        // A user may have a million subscriptions, so they are looked through only if it matters.
        let lacks_channels =
            |subscription: &&Subscription| subscription.policy().channels.is_empty();
        let mut inhibitors = HashSet::new();
        if subscriptions.iter().any(lacks_channels) {
            for subscription in catalog.subscriptions_for(user) {
                if let Some(unless) = &subscription.policy().unless {
                    inhibitors.insert(unless.subscription);
                }
            }
        }
        Self {
            catalog,
            user,
            failures,
            inhibitors,
        }
    }

    pub fn warning(
        &self,
        subscription: &Subscription,
        label: &dyn Fn(&Channel) -> String,
    ) -> Option<String> {
        let policy = subscription.policy();
        if let Some(vacancy) = self.vacant_duty(subscription) {
            return Some(vacancy);
        }
        let ids = self.catalog.channels_for(subscription, self.user);
        if ids.is_empty() {
            if subscription.is_for_owners() {
                return self.warning_without_channel(subscription).map(String::from);
            }
            if self.serves_others(subscription.id()) {
                return None;
            }
            return Some("It has no channel, so nobody is told.".into());
        }

        let known = ids.iter().filter_map(|id| self.catalog.channels.get(id));
        let mut channels: Vec<&Channel> = known.map(AsRef::as_ref).collect();
        if !channels
            .iter()
            .any(|channel| channel.can_take_alerts_of(policy))
        {
            let severity = policy.highest_severity().name();
            return Some(format!(
                "Its severity is {severity}, which is below the min_severity of each of its channels, \
     so nobody is told."
            ));
        }

        // Whoever has disabled one of several channels knows that.
        let first_channels = self.catalog.first_channels(subscription);
        let has_others = channels.iter().any(|channel| {
            let is_told_first =
                subscription.is_for_owners() || first_channels.contains(&channel.id);
            is_told_first && !is_disabled_by_choice(channel)
        });
        if has_others {
            channels.retain(|channel| !is_disabled_by_choice(channel));
        }
        channels.into_iter().find_map(|channel| {
            let fault = self.fault_of(channel, subscription)?;
            Some(format!("The channel {} {fault}.", label(channel)))
        })
    }

    /// Words a duty that the subscription names, and through which nobody would be told.
    fn vacant_duty(&self, subscription: &Subscription) -> Option<String> {
        let mut duties = subscription
            .policy()
            .all_channels()
            .filter(|id| id.is_duty());
        let vacant =
            duties.find(|&duty| self.catalog.channels_behind(subscription, duty).is_empty())?;
        let duty = if vacant == ChannelId::ON_CALL {
            "on call"
        } else {
            "next on call"
        };
        Some(match self.catalog.user_with_duty(subscription, vacant) {
            Some(user) => format!(
                "{} is {duty}, and has no channel.",
                self.catalog.name_of(Owner::User(user))
            ),
            None => format!("Nobody is {duty}."),
        })
    }

    fn warning_without_channel(&self, for_owners: &Subscription) -> Option<&'static str> {
        let user = self.catalog.users.get(&self.user)?;
        if user.choice_of(for_owners.id()).opted_out {
            None
        } else if for_owners.author() == Some(self.user) {
            Some("Owners are told, but with no channel you would not hear if its data failed.")
        } else {
            Some("You have no channel for it, so it tells you nothing.")
        }
    }

    fn serves_others(&self, id: SubscriptionId) -> bool {
        self.inhibitors.contains(&id) || self.catalog.patterns_using(id).next().is_some()
    }

    /// Team members see this, so it leaves out the receiver's reply.
    fn fault_of(&self, channel: &Channel, subscription: &Subscription) -> Option<&'static str> {
        let view = self.catalog.views.get(&subscription.policy().view);
        let is_closed = view
            .is_some_and(|view| self.catalog.least_access(channel.owner, view) == Access::Nothing);
        if !channel.verified {
            Some("is not confirmed")
        } else if channel.spec.disabled {
            Some("is disabled")
        } else if is_closed && channel.user().is_none() {
            Some("is not told, as not every member of its team may read the view")
        } else if is_closed {
            Some("is not told, as its user may not read the view")
        } else if self.failures.contains_key(&channel.id) {
            Some("failed its last attempt")
        } else {
            None
        }
    }
}

fn is_disabled_by_choice(channel: &Channel) -> bool {
    channel.spec.disabled && channel.disabled_because.is_none()
}
