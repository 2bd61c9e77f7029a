//! Calling channels and subscriptions by name where a request has their ids.
//!
//! A name is bare, as `pager`, or has its owner's before it, as `ops/pager`.

use serde_json::Value;

use super::{Catalog, Channel, FIRST_ID, Owner, Subscription, is_secret_address};
use crate::{ChannelId, Error, Result, SubscriptionId, UserId};

/// The keys within these fields are the user's own, and may look like ours by chance.
const FREE_FORM_FIELDS: [&str; 2] = ["builder", "namespaces"];
const MOST_CANDIDATES_LISTED: usize = 10;

type Rewrite<'r> = &'r mut dyn FnMut(&str) -> Result<String>;

/// The things that one request or one entry of a file can call by name.
pub struct Names<'c> {
    pub catalog: &'c Catalog,
    /// A bare name is looked for among these owners' things.
    pub near: Vec<Owner>,
    /// These owners' things need the owner's name before theirs.
    pub far: Vec<Owner>,
    /// So do these channels, whoever owns them.
    pub kept_channels: Vec<ChannelId>,
}

impl Catalog {
    /// The user's own things, and their teams'.
    pub fn names_for(&self, user: UserId) -> Names<'_> {
        Names {
            catalog: self,
            near: self.owners_for(user),
            far: Vec::new(),
            kept_channels: Vec::new(),
        }
    }
}

impl Names<'_> {
    /// Replaces the names in a subscription's or a silence's fields.
    pub fn put_ids(&self, fields: &mut Value) -> Result {
        rewrite_references(fields, "channels", &mut |name| {
            Ok(self.channel(name)?.to_string())
        })?;
        rewrite_references(fields, "subscription", &mut |name| {
            Ok(self.subscription(name)?.to_string())
        })
    }

    /// Does the reverse. An id stays if no name leads back to it, and those are returned.
    pub fn put_names(&self, fields: &mut Value) -> Result<Vec<String>> {
        let mut nameless = Vec::new();
        let mut or_id = |name: Option<String>, id: &str| {
            if name.is_none() {
                nameless.push(id.to_owned());
            }
            Ok(name.unwrap_or_else(|| id.into()))
        };
        rewrite_references(fields, "channels", &mut |id| {
            or_id(self.name_of_channel(id.parse()?), id)
        })?;
        rewrite_references(fields, "subscription", &mut |id| {
            or_id(self.name_of_subscription(id.parse()?), id)
        })?;
        Ok(nameless)
    }

    pub fn name_of_channel(&self, id: ChannelId) -> Option<String> {
        if id.is_duty() {
            return Some(id.to_string());
        }
        let channel = self.catalog.channels.get(&id)?;
        let mut spellings = channel
            .portable_names()
            .flat_map(|name| self.spellings(channel.owner, name));
        spellings.find(|name| self.channel(name).is_ok_and(|found| found == id))
    }

    fn name_of_subscription(&self, id: SubscriptionId) -> Option<String> {
        let subscription = self.catalog.subscriptions.get(&id)?;
        let mut spellings = self
            .spellings(subscription.owner, subscription.name())
            .into_iter();
        spellings.find(|name| self.subscription(name).is_ok_and(|found| found == id))
    }

    fn spellings(&self, owner: Owner, name: &str) -> [String; 2] {
        [name.into(), self.qualified(owner, name)]
    }

    fn qualified(&self, owner: Owner, name: &str) -> String {
        format!("{}/{name}", self.catalog.name_of(owner))
    }

    /// Whether `asked` means a thing of this owner and name.
    fn means(&self, asked: &str, owner: Owner, name: &str) -> bool {
        if asked == name {
            return self.near.contains(&owner);
        }
        let prefix = asked
            .strip_suffix(name)
            .and_then(|rest| rest.strip_suffix('/'));
        prefix.is_some_and(|prefix| self.catalog.named(prefix) == Some(owner))
    }

    fn owners(&self) -> impl Iterator<Item = Owner> {
        let only_far = self.far.iter().filter(|owner| !self.near.contains(owner));
        self.near.iter().chain(only_far).copied()
    }

    /// `asked` may also be an id. A channel's name counts before another's address or kind.
    fn channel(&self, asked: &str) -> Result<ChannelId> {
        if let Ok(id) = asked.parse() {
            return Ok(id);
        }
        let catalog = self.catalog;
        let owned = self
            .owners()
            .flat_map(|owner| catalog.channels_owned_by(owner));
        let kept = self
            .kept_channels
            .iter()
            .filter_map(|id| catalog.channels.get(id));
        let mut found: Vec<&Channel> = owned.chain(kept).map(AsRef::as_ref).collect();
        found.sort_by_key(|channel| channel.id);
        found.dedup_by_key(|channel| channel.id);

        let is_called = |channel: &Channel, name: &str| self.means(asked, channel.owner, name);
        found.retain(|channel| {
            is_called(channel, &channel.spec.address)
                || channel
                    .portable_names()
                    .any(|name| is_called(channel, name))
        });
        let has_the_name = |channel: &&Channel| {
            let name = channel.spec.name.as_deref();
            name.is_some_and(|name| is_called(channel, name))
        };
        if found.iter().any(has_the_name) {
            found.retain(has_the_name);
        }
        // A feed without a name is listed as `feed`, so that must find it beside a named one.
        let is_listed_so = |channel: &&Channel| is_called(channel, channel.portable_name());
        if found.iter().any(is_listed_so) {
            found.retain(is_listed_so);
        }

        if let [only] = found[..] {
            return Ok(only.id);
        }
        let candidates = found.iter().map(|channel| {
            let name = self.qualified(channel.owner, channel.portable_name());
            format!("{name} ({})", channel.id)
        });
        Err(self.refusal("channels", "channel", asked, candidates.collect()))
    }

    /// `asked` may also be an id. Everybody knows the subscriptions for all owners.
    fn subscription(&self, asked: &str) -> Result<SubscriptionId> {
        if let Ok(id) = asked.parse() {
            return Ok(id);
        }
        let catalog = self.catalog;
        let mut found: Vec<&Subscription> = self
            .owners()
            .flat_map(|owner| catalog.subscriptions_of(owner, FIRST_ID))
            .filter(|subscription| self.means(asked, subscription.owner, subscription.name()))
            .map(AsRef::as_ref)
            .collect();
        if found.is_empty() {
            let for_owners = catalog.subscriptions_for_owners().map(AsRef::as_ref);
            found.extend(for_owners.filter(|subscription| subscription.name() == asked));
        }

        if let [only] = found[..] {
            return Ok(only.id());
        }
        let candidates = found.iter().map(|subscription| {
            let name = self.qualified(subscription.owner, subscription.name());
            format!("{name} ({})", subscription.id())
        });
        Err(self.refusal("subscription", "subscription", asked, candidates.collect()))
    }

    fn refusal(&self, field: &str, noun: &str, asked: &str, mut candidates: Vec<String>) -> Error {
        if candidates.is_empty() {
            let owners: Vec<&str> = self
                .near
                .iter()
                .map(|&owner| self.catalog.name_of(owner))
                .collect();
            let owners = owners.join(" or ");
            return Error::invalid_field(
                field,
                format!("there is no {noun} {asked:?} of {owners}"),
            );
        }
        if candidates.len() > MOST_CANDIDATES_LISTED {
            let more = candidates.split_off(MOST_CANDIDATES_LISTED).len();
            candidates.push(format!("and {more} more"));
        }
        let candidates = candidates.join(", ");
        let cause = format!("more than one {noun} is called {asked:?}: {candidates}");
        Error::invalid_field(field, cause)
    }
}

impl Channel {
    /// The best of the names that are safe to pass around.
    pub fn portable_name(&self) -> &str {
        self.portable_names().next().unwrap_or_default()
    }

    fn portable_names(&self) -> impl Iterator<Item = &str> {
        let spec = &self.spec;
        let has_plain_address = !spec.address.is_empty() && !is_secret_address(&spec.address);
        let address = has_plain_address.then_some(spec.address.as_str());
        [spec.name.as_deref(), address, Some(&spec.kind)]
            .into_iter()
            .flatten()
    }
}

/// Rewrites each text that a subscription's JSON has in a field of this name, at any depth.
pub fn rewrite_references(json: &mut Value, field: &str, rewrite: Rewrite<'_>) -> Result {
    match json {
        Value::Array(items) => {
            for item in items {
                rewrite_references(item, field, rewrite)?;
            }
        }
        Value::Object(fields) => {
            for (name, value) in fields {
                if name == field {
                    rewrite_texts(value, field, rewrite)?;
                } else if !FREE_FORM_FIELDS.contains(&name.as_str()) {
                    let rewritten = rewrite_references(value, field, rewrite);
                    rewritten.map_err(|error| error.with_field(name))?;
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
        other => rewrite_references(other, field, rewrite)?,
    }
    Ok(())
}
