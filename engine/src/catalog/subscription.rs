//! A subscription as it is stored, and as it is kept in memory.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xsieve_filter::{Options, SubscriptionId as FilterId};

use super::policy::{Policies, Policy};
use super::stored_forms::StoredSubscription;
use super::{CatalogVersion, Owner, SubscriptionSpec};
use crate::codec::{read_json, to_json};
use crate::patterns::{CompiledPattern, Pattern};
use crate::{Error, Result, SubscriptionId, Time, UserId};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SubscriptionRecord {
    pub id: SubscriptionId,
    pub owner: Owner,
    #[serde(with = "StoredSubscription")]
    pub spec: SubscriptionSpec,
    /// The version of the catalog that last changed what it matches.
    pub since: CatalogVersion,
    pub created_at: Time,
}

/// There may be a million, so each holds only what is its own.
#[derive(Debug)]
pub struct Subscription {
    id: SubscriptionId,
    pub owner: Owner,
    /// The version of the catalog that last changed what it matches.
    pub since: CatalogVersion,
    pub created_at: Time,
    /// This is the name, the expression and the JSON of any `builder`, in one allocation.
    text: Box<str>,
    xpath_start: u32,
    builder_start: u32,
    policy: Arc<Policy>,
    /// This is its place in its view's filter. A pattern has none.
    pub(super) filter_id: Option<FilterId>,
}

impl Subscription {
    pub(super) fn new(
        record: SubscriptionRecord,
        policies: &mut Policies,
        options: &Options,
    ) -> Result<Self> {
        let mut spec = record.spec;
        let name = std::mem::take(&mut spec.name);
        let xpath = std::mem::take(&mut spec.xpath);
        let builder = spec.builder.take().map(|builder| to_json(&builder));
        let offset = |length: usize| u32::try_from(length).map_err(Error::internal_from);
        Ok(Self {
            id: record.id,
            owner: record.owner,
            since: record.since,
            created_at: record.created_at,
            xpath_start: offset(name.len())?,
            builder_start: offset(name.len() + xpath.len())?,
            text: [name, xpath, builder.unwrap_or_default()].concat().into(),
            policy: policies.share(spec, options)?,
            filter_id: None,
        })
    }

    pub fn id(&self) -> SubscriptionId {
        self.id
    }

    pub fn name(&self) -> &str {
        &self.text[..self.xpath_start as usize]
    }

    pub fn xpath(&self) -> &str {
        &self.text[self.xpath_start as usize..self.builder_start as usize]
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Its options, as its owner gave them.
    pub fn to_spec(&self) -> SubscriptionSpec {
        let builder = match &self.text[self.builder_start as usize..] {
            "" => None,
            json => read_json(json).ok(),
        };
        SubscriptionSpec {
            name: self.name().into(),
            xpath: self.xpath().into(),
            builder,
            ..self.policy.to_spec()
        }
    }

    pub fn to_record(&self) -> SubscriptionRecord {
        SubscriptionRecord {
            id: self.id,
            owner: self.owner,
            spec: self.to_spec(),
            since: self.since,
            created_at: self.created_at,
        }
    }

    pub fn pattern(&self) -> Option<(&Pattern, &CompiledPattern)> {
        let pattern = self.policy.pattern.as_deref();
        pattern.zip(self.policy.compiled_pattern.as_deref())
    }

    /// Whether the two differ at most in their names, and in what the editor keeps.
    pub(super) fn acts_like(&self, other: &Self) -> bool {
        self.owner == other.owner
            && self.since == other.since
            && self.xpath() == other.xpath()
            && self.policy.digest == other.policy.digest
    }

    /// The memory that it keeps, without its policy and its place in a filter.
    pub(super) fn bytes(&self) -> usize {
        size_of::<Self>() + self.text.len()
    }

    pub fn is_for_owners(&self) -> bool {
        self.policy.audience.is_some()
    }

    /// Only a subscription for owners has one: the user who last saved it.
    pub fn author(&self) -> Option<UserId> {
        match self.owner {
            Owner::User(user) if self.is_for_owners() => Some(user),
            _ => None,
        }
    }

    /// The user or team whose alerts, and so whose silences, it has when it tells this user.
    pub fn owner_of_alerts_for(&self, user: UserId) -> Owner {
        if self.is_for_owners() {
            Owner::User(user)
        } else {
            self.owner
        }
    }

    pub fn is_for_consumer(&self) -> bool {
        self.policy.terms.is_some()
    }
}
