//! A catalog that holds nothing but a draft, so that the real rules can be run on it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_engine::catalog::{
    Catalog, Channel, Entity, Owner, SubscriptionRecord, User, View, check_options, glob_allows,
};
use xsieve_engine::ids::Ids;
use xsieve_engine::rules::ScopeUpdate;
use xsieve_engine::{
    ChannelId, Error, Limits, Result, Role, Span, SubscriptionId, SubscriptionSpec, Time, UserId,
    from_json,
};

use xsieve_filter::Trend;

const USER: UserId = UserId(1);
const CHANNEL: ChannelId = ChannelId(2);
const SUBSCRIPTION: SubscriptionId = SubscriptionId(3);

/// The parts of a subscription that decide what it matches.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Draft {
    pub xpath: String,
    #[serde(default)]
    pub namespaces: BTreeMap<String, String>,
    #[serde(default)]
    pub strict: bool,
    pub scopes: Option<String>,
    pub key: Option<String>,
    pub clear: Option<String>,
    pub message: Option<String>,
    #[serde(rename = "for")]
    pub lasting: Option<Span>,
}

impl Draft {
    /// It goes through JSON, so that the other fields get the defaults that a request's would.
    fn into_spec(self, view: &str) -> Result<SubscriptionSpec> {
        let mut fields = serde_json::to_value(self).map_err(Error::internal_from)?;
        fields["name"] = "draft".into();
        fields["view"] = view.into();
        fields["remind_after"] = serde_json::Value::Null;
        let mut spec: SubscriptionSpec = from_json(fields)?;
        spec.channels = vec![CHANNEL];
        Ok(spec)
    }
}

/// The scopes of a glob, or without one all scopes.
#[derive(Clone, Default)]
pub(super) struct ChosenScopes(Option<String>);

impl ChosenScopes {
    pub fn are_all(&self) -> bool {
        self.0.is_none()
    }

    pub fn include(&self, scope: &str) -> bool {
        glob_allows(self.0.as_deref(), scope)
    }
}

pub(super) struct Sandbox {
    pub catalog: Catalog,
    pub view: Arc<View>,
    pub scopes: ChosenScopes,
    ids: Ids,
}

impl Sandbox {
    pub fn new(view: Arc<View>, draft: Draft, limits: &Limits) -> Result<Self> {
        let spec = draft.into_spec(view.name())?;
        check_options(&spec, limits)?;
        let scopes = ChosenScopes(spec.scopes.clone());

        let mut catalog = Catalog::default();
        catalog.version = catalog.version.next();
        catalog.options = limits.options();
        catalog.limits = limits.clone();
        let user = User {
            id: USER,
            role: Role::Admin,
            ..User::default()
        };
        let channel = Channel {
            id: CHANNEL,
            user: USER,
            verified: true,
            ..Channel::default()
        };
        let subscription = SubscriptionRecord {
            id: SUBSCRIPTION,
            owner: Owner::User(USER),
            spec,
            since: catalog.version,
            created_at: Time::default(),
        };
        for entity in [
            Entity::User(user),
            Entity::Channel(channel),
            Entity::Subscription(Box::new(subscription)),
        ] {
            catalog.set(entity.id(), Some(entity))?;
        }
        Ok(Self {
            catalog,
            view,
            scopes,
            ids: Ids::new(0),
        })
    }

    /// The functions of time in the draft.
    pub fn calls(&self) -> Vec<Arc<Trend>> {
        let drafts = self.catalog.subscriptions.values();
        drafts
            .flat_map(|draft| self.catalog.calls_of(draft))
            .collect()
    }

    pub fn update<'a>(&'a self, scope: &'a str, now: Time) -> ScopeUpdate<'a> {
        ScopeUpdate::new(&self.catalog, &self.view, scope, &self.ids, now)
    }
}
