//! Subscriptions in a form that fits another broker: it calls channels and other subscriptions by
//! name, and not by id.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Catalog, Channel, Subscription, SubscriptionSpec};
use crate::{ChannelId, Error, Result, SubscriptionId, UserId, from_json};

/// The keys within these fields are the user's own, and may look like ours by chance.
const FREE_FORM_FIELDS: [&str; 2] = ["builder", "namespaces"];

type Rewrite<'r> = &'r dyn Fn(&str) -> Result<String>;

impl Catalog {
    /// Reads one line of a file that [`Self::export_subscriptions`] wrote.
    pub fn read_portable(&self, user: UserId, line: &str) -> Result<SubscriptionSpec> {
        let mut json = serde_json::from_str(line).map_err(|error| {
            Error::invalid(format!("this is not JSON, at column {}", error.column()))
        })?;
        rewrite_field(&mut json, "channels", &|name| {
            Ok(self.channel_called(user, name)?.to_string())
        })?;
        rewrite_field(&mut json, "subscription", &|name| {
            Ok(self.subscription_called(user, name)?.to_string())
        })?;
        from_json(json)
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
        rewrite_field(&mut json, "channels", &|id| {
            let name = self.unique_channel_name(user, id.parse()?);
            Ok(name.unwrap_or(id).into())
        })?;
        rewrite_field(&mut json, "subscription", &|id| {
            let name = self.unique_subscription_name(user, id.parse()?);
            Ok(name.unwrap_or(id).into())
        })?;
        Ok(json)
    }

    fn unique_channel_name(&self, user: UserId, id: ChannelId) -> Option<&str> {
        let mut names = self.channels.get(&id)?.portable_names();
        names.find(|name| self.channel_called(user, name).is_ok())
    }

    fn unique_subscription_name(&self, user: UserId, id: SubscriptionId) -> Option<&str> {
        let name = self.subscriptions.get(&id)?.name();
        self.subscription_called(user, name).ok()?;
        Some(name)
    }

    /// `name` may also be an id.
    fn channel_called(&self, user: UserId, name: &str) -> Result<ChannelId> {
        if let Ok(id) = name.parse() {
            return Ok(id);
        }
        let owners = self.owners_for(user).into_iter();
        let found = owners
            .flat_map(|owner| self.channels_owned_by(owner))
            .filter(|channel| channel.portable_names().any(|known| known == name));
        Ok(exactly_one(found, "channel", name)?.id)
    }

    /// `name` may also be an id.
    fn subscription_called(&self, user: UserId, name: &str) -> Result<SubscriptionId> {
        if let Ok(id) = name.parse() {
            return Ok(id);
        }
        let found = self
            .subscriptions_for(user)
            .filter(|subscription| subscription.name() == name);
        Ok(exactly_one(found, "subscription", name)?.id())
    }
}

impl Channel {
    /// What a file may call the channel, with the best first. A URL is left out, because it is
    /// often a secret and a file is passed around.
    fn portable_names(&self) -> impl Iterator<Item = &str> {
        let spec = &self.spec;
        let address = if spec.address.is_empty() || spec.address.contains("://") {
            None
        } else {
            Some(spec.address.as_str())
        };
        [spec.name.as_deref(), address, Some(&spec.kind)]
            .into_iter()
            .flatten()
    }
}

fn exactly_one<T>(mut found: impl Iterator<Item = T>, what: &str, name: &str) -> Result<T> {
    let Some(first) = found.next() else {
        return Err(Error::not_found(format!("{what} {name:?} of yours")));
    };
    if found.next().is_some() {
        let message = format!("more than one {what} of yours is called {name:?}");
        return Err(Error::invalid(message));
    }
    Ok(first)
}

/// Rewrites each text that a subscription's JSON has in a field of this name, at any depth.
fn rewrite_field(json: &mut Value, field: &str, rewrite: Rewrite<'_>) -> Result {
    match json {
        Value::Array(items) => {
            for item in items {
                rewrite_field(item, field, rewrite)?;
            }
        }
        Value::Object(fields) => {
            for (name, value) in fields {
                if name == field {
                    rewrite_texts(value, field, rewrite)?;
                } else if !FREE_FORM_FIELDS.contains(&name.as_str()) {
                    rewrite_field(value, field, rewrite)?;
                }
            }
        }
        _ => {}
    }
    Ok(())
}

/// Rewrites the field's value, which is a text or a list of texts.
fn rewrite_texts(value: &mut Value, field: &str, rewrite: Rewrite<'_>) -> Result {
    match value {
        Value::String(text) => *text = rewrite(text)?,
        Value::Array(items) => {
            for item in items {
                rewrite_texts(item, field, rewrite)?;
            }
        }
        other => rewrite_field(other, field, rewrite)?,
    }
    Ok(())
}
