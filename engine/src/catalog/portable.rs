//! Subscriptions in a form that fits another broker: it calls channels and other subscriptions by
//! name, and not by id.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Catalog, Channel, Subscription};
use crate::{ChannelId, Error, Result, SubscriptionId, SubscriptionSpec, UserId, from_json};

/// Rewrites each text that a subscription's JSON has under this name, at any depth.
fn rewrite(
    value: &mut Value,
    field: &str,
    is_within: bool,
    new: &impl Fn(&str) -> Result<String>,
) -> Result {
    match value {
        Value::String(text) if is_within => new(text).map(|new| *text = new),
        Value::Array(items) => items
            .iter_mut()
            .try_for_each(|item| rewrite(item, field, is_within, new)),
        Value::Object(fields) => {
            let mut own = fields
                .iter_mut()
                .filter(|(name, _)| !matches!(name.as_str(), "builder" | "namespaces"));
            own.try_for_each(|(name, value)| rewrite(value, field, name == field, new))
        }
        _ => Ok(()),
    }
}

fn only<T>(mut found: impl Iterator<Item = T>, what: &str, name: &str) -> Result<T> {
    match (found.next(), found.next()) {
        (Some(only), None) => Ok(only),
        (None, _) => Err(Error::not_found(format!("{what} {name:?} of yours"))),
        _ => Err(Error::invalid(format!(
            "more than one {what} of yours is called {name:?}"
        ))),
    }
}

impl Channel {
    /// A webhook's address is often a secret, and a file is passed around.
    fn names(&self) -> impl Iterator<Item = &String> {
        self.spec
            .name
            .iter()
            .chain(Some(&self.spec.address).filter(|own| !own.is_empty() && !own.contains("://")))
            .chain([&self.spec.kind])
    }
}

impl Catalog {
    /// Reads one line of a file that [`Self::export_subscriptions`] wrote.
    pub fn read_portable(&self, user: UserId, line: &str) -> Result<SubscriptionSpec> {
        let mut value = serde_json::from_str(line).map_err(|error| {
            Error::invalid(format!("this is not JSON, at column {}", error.column()))
        })?;
        rewrite(&mut value, "channels", false, &|name| {
            Ok(self.channel_called(user, name)?.to_string())
        })?;
        rewrite(&mut value, "subscription", false, &|name| {
            Ok(self.subscription_called(user, name)?.to_string())
        })?;
        from_json(value)
    }

    /// The user's subscriptions and their teams', as JSON Lines.
    pub fn export_subscriptions(&self, user: UserId) -> Result<String> {
        let mut done = BTreeSet::new();
        let mut lines = String::new();
        for subscription in self.subscriptions_for(user) {
            if subscription.spec().terms.is_none() {
                self.export(user, subscription, &mut done, &mut lines)?;
            }
        }
        Ok(lines)
    }

    fn channel_called(&self, user: UserId, name: &str) -> Result<ChannelId> {
        name.parse().or_else(|_| {
            only(
                self.channels_of(user)
                    .filter(|own| own.names().any(|own| own == name)),
                "channel",
                name,
            )
            .map(|own| own.id)
        })
    }

    pub fn subscription_called(&self, user: UserId, name: &str) -> Result<SubscriptionId> {
        name.parse().or_else(|_| {
            only(
                self.subscriptions_for(user)
                    .filter(|own| own.spec().name == name),
                "subscription",
                name,
            )
            .map(|own| own.id())
        })
    }

    /// What it refers to comes before it.
    fn export(
        &self,
        user: UserId,
        own: &Subscription,
        done: &mut BTreeSet<SubscriptionId>,
        lines: &mut String,
    ) -> Result {
        let mut waiting = vec![own];
        while let Some(&next) = waiting.last() {
            let needed = next.spec().references().filter(|id| !done.contains(id));
            if let Some(first) = needed
                .filter_map(|id| self.own_subscription(user, id).ok())
                .next()
            {
                waiting.push(first);
            } else if waiting.pop().is_some_and(|own| done.insert(own.id())) {
                lines.extend([self.portable(user, next)?.to_string(), "\n".into()]);
            }
        }
        Ok(())
    }

    fn portable(&self, user: UserId, own: &Subscription) -> Result<Value> {
        let mut spec = own.spec().clone();
        // Other members add their own channels to a team's subscription.
        for list in spec
            .escalate
            .iter_mut()
            .map(|level| &mut level.channels)
            .chain([&mut spec.channels])
        {
            list.retain(|id| {
                self.channels
                    .get(id)
                    .is_some_and(|channel| channel.user == user)
            });
        }
        let mut value = serde_json::to_value(spec).map_err(Error::internal)?;
        value.as_object_mut().into_iter().for_each(|fields| {
            fields.retain(|name, value| !value.is_null() || name == "remind_after")
        });
        rewrite(&mut value, "channels", false, &|id| {
            let names = self
                .channels
                .get(&id.parse::<ChannelId>()?)
                .into_iter()
                .flat_map(|channel| channel.names());
            Ok(names
                .map(String::as_str)
                .find(|name| self.channel_called(user, name).is_ok())
                .unwrap_or(id)
                .into())
        })?;
        rewrite(&mut value, "subscription", false, &|id| {
            let name = self
                .subscriptions
                .get(&id.parse::<SubscriptionId>()?)
                .map(|other| other.spec().name.clone());
            Ok(name
                .filter(|name| self.subscription_called(user, name).is_ok())
                .unwrap_or(id.into()))
        })?;
        Ok(value)
    }
}
