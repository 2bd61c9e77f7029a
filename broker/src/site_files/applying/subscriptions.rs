//! `[[subscription]]`, which is a pattern if it has `pattern`.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};
use xsieve_engine::catalog::{Owner, Subscription, rewrite_references};
use xsieve_engine::{Error, Result, SubscriptionId, SubscriptionSpec, from_json};

use super::{Applier, at_most_one, names_in_file, read_nulls};
use crate::editing::ThingKind;
use crate::site_files::entries::Entry;

/// A subscription is known by its owner and its name. One for all owners is nobody's.
type Identity = (Option<Owner>, String);

impl Applier<'_, '_> {
    pub(super) fn put_subscriptions(&mut self, entries: &[Entry<'_>]) -> Result {
        let mut identities = Vec::new();
        for entry in entries {
            identities.push(self.identify(entry).map_err(|error| entry.fault(error))?);
        }
        let mut existing = self.subscriptions_known_as(&identities);

        for index in self.in_order_of_need(entries, &identities)? {
            let entry = &entries[index];
            let namesakes = existing.remove(&identities[index]).unwrap_or_default();
            self.put_subscription(entry, namesakes)
                .map_err(|error| entry.fault(error))?;
        }
        Ok(())
    }

    fn identify(&mut self, entry: &Entry<'_>) -> Result<Identity> {
        let name = entry.name()?;
        let (owner, name) = match entry.text("audience")? {
            Some(_) => (
                None,
                name_for_owners(entry.text("view")?.unwrap_or_default(), name),
            ),
            None => (Some(self.owner_of(entry)?), name.into()),
        };
        self.claim(entry, ThingKind::Subscription, owner, &name)?;
        Ok((owner, name))
    }

    /// It goes through each owner's subscriptions once, as there may be very many.
    fn subscriptions_known_as(
        &self,
        identities: &[Identity],
    ) -> HashMap<Identity, Vec<SubscriptionId>> {
        let mut found: HashMap<Identity, Vec<SubscriptionId>> = identities
            .iter()
            .map(|identity| (identity.clone(), Vec::new()))
            .collect();
        let mut owners: Vec<Owner> = identities.iter().filter_map(|(owner, _)| *owner).collect();
        owners.sort_unstable();
        owners.dedup();

        let owned = owners
            .into_iter()
            .flat_map(|owner| self.edit.subscriptions_of(owner, SubscriptionId::default()))
            .filter(|subscription| {
                !subscription.is_for_owners() && !subscription.is_for_consumer()
            });
        for subscription in owned.chain(self.edit.subscriptions_for_owners()) {
            if let Some(ids) = found.get_mut(&identity_of(subscription)) {
                ids.push(subscription.id());
            }
        }
        found
    }

    /// Gives the entries' indexes, each after those that it names in `unless` or as events.
    fn in_order_of_need(
        &self,
        entries: &[Entry<'_>],
        identities: &[Identity],
    ) -> Result<Vec<usize>> {
        let indexes: HashMap<&Identity, usize> = identities.iter().zip(0..).collect();
        let mut needs = Vec::new();
        for (entry, (owner, _)) in entries.iter().zip(identities) {
            needs.push(self.needs_of(entry, *owner, &indexes)?);
        }

        let mut order = Vec::new();
        let mut is_placed = vec![false; entries.len()];
        let mut was_reached = vec![false; entries.len()];
        for first in 0..entries.len() {
            let mut waiting = vec![first];
            while let Some(&index) = waiting.last() {
                was_reached[index] = true;
                match needs[index].iter().find(|&&needed| !is_placed[needed]) {
                    Some(&needed) if was_reached[needed] => {
                        let (_, name) = &identities[needed];
                        let cause = format!("it and {name:?} name each other in a circle");
                        return Err(entries[index].fault(Error::invalid(cause)));
                    }
                    Some(&needed) => waiting.push(needed),
                    None => {
                        waiting.pop();
                        if !is_placed[index] {
                            is_placed[index] = true;
                            order.push(index);
                        }
                    }
                }
            }
        }
        Ok(order)
    }

    fn needs_of(
        &self,
        entry: &Entry<'_>,
        owner: Option<Owner>,
        indexes: &HashMap<&Identity, usize>,
    ) -> Result<Vec<usize>> {
        let mut needs = Vec::new();
        let Some(owner) = owner else {
            return Ok(needs);
        };
        rewrite_references(
            &mut entry.fields.clone().into(),
            "subscription",
            &mut |asked| {
                needs.extend(indexes.get(&(Some(owner), asked.into())));
                if let Some((prefix, name)) = asked.split_once('/')
                    && let Some(named) = self.edit.named(prefix)
                {
                    needs.extend(indexes.get(&(Some(named), name.into())));
                }
                Ok(asked.into())
            },
        )?;
        Ok(needs)
    }

    fn put_subscription(&mut self, entry: &Entry<'_>, namesakes: Vec<SubscriptionId>) -> Result {
        let id = at_most_one(namesakes, SubscriptionId::to_string)?;
        let before = id.and_then(|id| self.edit.subscriptions.get(&id).cloned());
        let spec = self.spec_of(entry, before.as_ref())?;

        if let Some(before) = &before {
            if before.is_for_owners() {
                self.edit
                    .changeable_subscription(&self.caller.user, before.id())?;
            }
            let stored = self.edit.in_stored_form(spec.clone());
            if stored.is_ok_and(|stored| json!(stored) == json!(before.to_spec())) {
                self.note_defined(entry, before.id().0);
                return Ok(());
            }
        }
        let id = self
            .edit
            .put_subscription(self.caller, before.as_deref(), spec)?;
        self.note_defined(entry, id.0);
        Ok(())
    }

    fn spec_of(
        &self,
        entry: &Entry<'_>,
        before: Option<&Arc<Subscription>>,
    ) -> Result<SubscriptionSpec> {
        let mut fields = entry.fields.clone();
        read_nulls(ThingKind::Subscription, &mut fields);
        let mut fields = Value::from(fields);
        let mut names = names_in_file(self.edit, self.caller, self.owner_of(entry)?);
        if let Some(before) = before {
            names.kept_channels.extend(before.policy().all_channels());
        }
        names.put_ids(&mut fields)?;
        let mut spec: SubscriptionSpec = from_json(fields)?;

        // The editor can still show a condition that the file has left as it was.
        if let Some(former) = before.map(|before| before.to_spec())
            && spec.builder.is_none()
            && spec.xpath == former.xpath
            && spec.clear == former.clear
            && spec.critical_when == former.critical_when
        {
            spec.builder = former.builder;
        }
        Ok(spec)
    }
}

fn identity_of(subscription: &Subscription) -> Identity {
    if subscription.is_for_owners() {
        return (
            None,
            name_for_owners(&subscription.policy().view, subscription.name()),
        );
    }
    (Some(subscription.owner), subscription.name().into())
}

/// Each view has its own subscriptions for owners.
fn name_for_owners(view: &str, name: &str) -> String {
    format!("{view}/{name}")
}
