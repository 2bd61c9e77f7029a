//! Subscriptions in a form that fits another broker: it calls channels and other subscriptions by
//! name, and not by id.

use std::collections::BTreeSet;

use serde_json::Value;

use super::policy::Policies;
use super::{Catalog, Owner, Subscription, SubscriptionKind, SubscriptionRecord, SubscriptionSpec};
use crate::{ChannelId, Error, Result, SubscriptionId, Time, UserId, from_json};

impl Catalog {
    /// Reads one line of a file that [`Self::export_subscriptions`] wrote.
    pub fn read_portable(&self, user: UserId, line: &str) -> Result<SubscriptionSpec> {
        let mut json = serde_json::from_str(line).map_err(|error| {
            Error::invalid(format!("this is not JSON, at column {}", error.column()))
        })?;
        self.names_for(user).put_ids(&mut json)?;
        from_json(json)
    }

    /// Gives what a subscription would read as once it is saved, so that it can be compared.
    pub fn in_stored_form(&self, mut spec: SubscriptionSpec) -> Result<SubscriptionSpec> {
        if spec.pattern.is_some() {
            spec.kind = SubscriptionKind::Pattern;
        }
        if let Some(team) = spec.team.as_deref().and_then(|name| self.named(name)) {
            spec.team = Some(self.name_of(team).into());
        }
        let record = SubscriptionRecord {
            id: SubscriptionId::default(),
            owner: Owner::default(),
            spec,
            since: self.version,
            created_at: Time::default(),
        };
        Ok(Subscription::new(record, &mut Policies::default(), &self.options)?.to_spec())
    }

    /// The user's subscriptions and their teams', as JSON Lines.
    pub fn export_subscriptions(&self, user: UserId) -> Result<String> {
        let mut exported = BTreeSet::new();
        let mut lines = String::new();
        for subscription in self.subscriptions_for(user) {
            if !subscription.is_for_consumer() {
                self.export(user, subscription, &mut exported, &mut lines)?;
            }
        }
        Ok(lines)
    }

    /// Writes the subscriptions that this one refers to, and then this one.
    fn export(
        &self,
        user: UserId,
        subscription: &Subscription,
        exported: &mut BTreeSet<SubscriptionId>,
        lines: &mut String,
    ) -> Result {
        let mut waiting = vec![subscription];
        while let Some(&next) = waiting.last() {
            let needed_first = next
                .policy()
                .references()
                .filter(|id| !exported.contains(id))
                .find_map(|id| self.own_subscription(user, id).ok());
            if let Some(needed) = needed_first {
                waiting.push(needed);
                continue;
            }

            waiting.pop();
            if exported.insert(next.id()) {
                lines.push_str(&self.portable_json(user, next)?.to_string());
                lines.push('\n');
            }
        }
        Ok(())
    }

    fn portable_json(&self, user: UserId, subscription: &Subscription) -> Result<Value> {
        // Other members add their own channels to a team's subscription.
        let is_users = |id: &ChannelId| {
            id.is_duty()
                || self
                    .channels
                    .get(id)
                    .is_some_and(|channel| self.acts_for(user, channel.owner))
        };
        let mut spec = subscription.to_spec();
        spec.channels.retain(is_users);
        for level in &mut spec.escalate {
            level.channels.retain(is_users);
        }

        let mut json = serde_json::to_value(spec).map_err(Error::internal_from)?;
        if let Some(fields) = json.as_object_mut() {
            // A null `remind_after` means never, which is not its default.
            fields.retain(|name, value| !value.is_null() || name == "remind_after");
        }
        self.names_for(user).put_names(&mut json)?;
        Ok(json)
    }
}
