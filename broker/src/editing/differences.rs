//! How one thing differs between two catalogs, in the API's fields.

use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;
use xsieve_engine::catalog::{Catalog, Channel, Owner, Team};
use xsieve_engine::{
    ChannelId, ChannelSpec, Patch, Profile, SilenceId, SubscriptionId, SubscriptionSpec, TeamId,
    UserId, ViewSpec, from_json,
};

use crate::accounts::RotationSpec;
use crate::managing::SilenceSpec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ThingKind {
    User,
    Team,
    View,
    Channel,
    Subscription,
    Silence,
}

impl ThingKind {
    pub const ALL: [Self; 6] = [
        Self::User,
        Self::Team,
        Self::View,
        Self::Channel,
        Self::Subscription,
        Self::Silence,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Team => "team",
            Self::View => "view",
            Self::Channel => "channel",
            Self::Subscription => "subscription",
            Self::Silence => "silence",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ChangeAction {
    Create,
    Change,
    Delete,
}

impl ChangeAction {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Change => "change",
            Self::Delete => "delete",
        }
    }
}

/// Something that people define, as a catalog has it.
pub(crate) struct Thing<'c> {
    catalog: &'c Catalog,
    pub id: i64,
    pub kind: ThingKind,
    /// This is never a secret.
    pub name: &'c str,
    /// Users, teams, views and what is for everyone have none.
    pub owner: Option<Owner>,
}

impl<'c> Thing<'c> {
    pub fn find(catalog: &'c Catalog, id: i64) -> Option<Self> {
        let thing = |kind, name, owner| {
            Some(Self {
                catalog,
                id,
                kind,
                name,
                owner,
            })
        };
        if let Some(subscription) = catalog.subscriptions.get(&SubscriptionId(id)) {
            let owner = (!subscription.is_for_owners()).then_some(subscription.owner);
            return thing(ThingKind::Subscription, subscription.name(), owner);
        }
        if let Some(channel) = catalog.channels.get(&ChannelId(id)) {
            return thing(
                ThingKind::Channel,
                channel.portable_name(),
                Some(channel.owner),
            );
        }
        if let Some(silence) = catalog.silences.get(&SilenceId(id)) {
            let name = silence.name.as_deref().unwrap_or("(no name)");
            let owner = (!silence.is_for_everyone).then_some(silence.owner);
            return thing(ThingKind::Silence, name, owner);
        }
        if let Some(team) = catalog.teams.get(&TeamId(id)) {
            return thing(ThingKind::Team, &team.name, None);
        }
        if let Some(user) = catalog.users.get(&UserId(id)) {
            return thing(ThingKind::User, &user.name, None);
        }
        thing(ThingKind::View, catalog.view_name(id)?, None)
    }

    pub fn owner_name(&self) -> Option<&'c str> {
        Some(self.catalog.name_of(self.owner?))
    }

    /// Reads as in `the channel "pager" of ops`.
    pub fn title(&self) -> String {
        let title = format!("the {} {:?}", self.kind.name(), self.name);
        match self.owner_name() {
            Some(owner) => format!("{title} of {owner}"),
            None => title,
        }
    }

    /// They have ids where the API has them, and hold a channel's secrets.
    pub fn fields(&self) -> Patch {
        let (catalog, id) = (self.catalog, self.id);
        let fields = match self.kind {
            ThingKind::User => json!(catalog.users.get(&UserId(id)).map(|user| &user.profile)),
            ThingKind::Team => {
                let team = catalog.teams.get(&TeamId(id));
                json!(team.map(|team| fields_of_team(catalog, team)))
            }
            ThingKind::View => json!(catalog.views.get(self.name).map(|view| view.spec())),
            ThingKind::Channel => json!(self.channel().map(|channel| &channel.spec)),
            ThingKind::Subscription => {
                let subscription = catalog.subscriptions.get(&SubscriptionId(id));
                json!(subscription.map(|subscription| subscription.to_spec()))
            }
            ThingKind::Silence => {
                let silence = catalog.silences.get(&SilenceId(id));
                json!(silence.map(|silence| SilenceSpec::of(catalog, silence)))
            }
        };
        into_fields(fields)
    }

    /// Leaves out those that are as they would be if nobody gave them.
    pub fn given_fields(&self) -> Patch {
        let usual = usual_fields(self.kind);
        let mut fields = self.fields();
        fields.retain(|name, value| value != usual.get(name).unwrap_or(&Value::Null));
        fields
    }

    pub fn channel(&self) -> Option<&'c Channel> {
        self.catalog
            .channels
            .get(&ChannelId(self.id))
            .map(AsRef::as_ref)
    }
}

fn fields_of_team(catalog: &Catalog, team: &Team) -> Value {
    let name_of = |&member| catalog.name_of(Owner::User(member));
    let mut members: Vec<&str> = team.members.iter().map(name_of).collect();
    members.sort_unstable();
    let rotation = team.rotation.as_ref();
    json!({
        "members": members,
        "rotation": rotation.map(|rotation| RotationSpec::of(catalog, rotation)),
    })
}

fn usual_fields(kind: ThingKind) -> Patch {
    into_fields(match kind {
        ThingKind::User => json!(Profile::default()),
        ThingKind::Team => Value::Null,
        ThingKind::View => json!(ViewSpec::default()),
        ThingKind::Channel => json!(ChannelSpec::default()),
        ThingKind::Subscription => json!(from_json::<SubscriptionSpec>(json!({"name": ""})).ok()),
        ThingKind::Silence => json!(SilenceSpec::default()),
    })
}

pub(crate) fn into_fields(object: Value) -> Patch {
    match object {
        Value::Object(fields) => fields,
        _ => Patch::new(),
    }
}

/// A field that is absent counts as null.
pub(crate) fn differing_fields(before: &Patch, after: &Patch) -> Vec<String> {
    let differs = |name: &&String| {
        before.get(*name).unwrap_or(&Value::Null) != after.get(*name).unwrap_or(&Value::Null)
    };
    let mut names: Vec<String> = before
        .keys()
        .chain(after.keys())
        .filter(differs)
        .cloned()
        .collect();
    names.sort_unstable();
    names.dedup();
    names
}

pub(crate) struct Difference<'c> {
    pub action: ChangeAction,
    /// It is as it will be, unless it is deleted.
    pub thing: Thing<'c>,
    /// Only a change has this.
    pub former: Option<Thing<'c>>,
}

impl<'c> Difference<'c> {
    /// A change may turn out to differ in no field.
    pub fn of(before: &'c Catalog, after: &'c Catalog, id: i64) -> Option<Self> {
        let (action, thing, former) = match (Thing::find(before, id), Thing::find(after, id)) {
            (None, None) => return None,
            (None, Some(made)) => (ChangeAction::Create, made, None),
            (Some(gone), None) => (ChangeAction::Delete, gone, None),
            (former, Some(changed)) => (ChangeAction::Change, changed, former),
        };
        Some(Self {
            action,
            thing,
            former,
        })
    }

    pub fn field_names(&self) -> Vec<String> {
        match (&self.former, self.action) {
            (Some(former), _) => differing_fields(&former.fields(), &self.thing.fields()),
            (None, ChangeAction::Delete) => Vec::new(),
            (None, _) => self
                .thing
                .given_fields()
                .into_iter()
                .map(|(name, _)| name)
                .collect(),
        }
    }
}
