//! A catalog that holds nothing but a draft, so that the real rules can be run on it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_engine::catalog::{
    Catalog, Channel, Entity, OwnNames, Owner, SubscriptionRecord, Team, User, View, check_options,
    glob_allows,
};
use xsieve_engine::ids::Ids;
use xsieve_engine::rules::{ScopeUpdate, VisiblePart};
use xsieve_engine::trends::Coverage;
use xsieve_engine::{
    ChannelId, Error, Result, Role, Span, SubscriptionId, SubscriptionSpec, Time, from_json,
};

use xsieve_filter::Trend;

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
    pub critical_when: Option<String>,
    pub message: Option<String>,
    #[serde(rename = "for", default, deserialize_with = "Span::or_at_once")]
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
    /// Only whoever sees just their own records has any.
    pub own_names: Option<OwnNames>,
    ids: Ids,
}

impl Sandbox {
    pub fn new(real: &Catalog, user: &User, visible: &VisiblePart, draft: Draft) -> Result<Self> {
        let limits = &real.limits;
        let view = visible.view.clone();
        let spec = draft.into_spec(view.name())?;
        check_options(&spec, limits)?;
        let scopes = ChosenScopes(spec.scopes.clone());

        let mut catalog = Catalog::default();
        catalog.version = catalog.version.next();
        catalog.options = limits.options();
        catalog.limits = limits.clone();
        let channel = Channel {
            id: CHANNEL,
            owner: Owner::User(user.id),
            verified: true,
            ..Channel::default()
        };
        let subscription = SubscriptionRecord {
            id: SUBSCRIPTION,
            owner: Owner::User(user.id),
            spec,
            since: catalog.version,
            created_at: Time::default(),
        };
        let mut entities = grounds_for(real, user, visible);
        entities.push(Entity::Channel(channel));
        entities.push(Entity::Subscription(Box::new(subscription)));
        for entity in entities {
            catalog.set(entity.id(), Some(entity))?;
        }
        Ok(Self {
            catalog,
            view,
            scopes,
            own_names: visible.own_names().cloned(),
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

    pub fn coverage(&self) -> Coverage {
        Coverage::of(self.calls(), self.own_names.clone())
    }

    pub fn update<'a>(&'a self, scope: &'a str, now: Time) -> ScopeUpdate<'a> {
        ScopeUpdate::new(&self.catalog, &self.view, scope, &self.ids, now)
    }
}

/// What the rules need to know to give the draft as much of the view as its user may see.
fn grounds_for(real: &Catalog, user: &User, visible: &VisiblePart) -> Vec<Entity> {
    if visible.is_everything() {
        let reader = User {
            id: user.id,
            role: Role::Admin,
            ..User::default()
        };
        return vec![Entity::User(reader)];
    }

    let mut entities = vec![Entity::User(user.clone())];
    for team in real.teams_of(user.id) {
        entities.push(Entity::Team(Team {
            members: vec![user.id],
            ..Team::clone(team)
        }));
    }
    entities.push(Entity::View(Box::new(visible.view.record.clone())));
    entities
}
