//! What applying files changes, as people are shown it.

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use xsieve_engine::catalog::{Catalog, HIDDEN, Manifest, Owner, rewrite_references};
use xsieve_engine::{ChannelId, Patch, Result, SubscriptionId, TeamId};

use super::applying::spell_out_nulls;
use super::losses::AtStake;
use super::secrets::stored_secrets;
use super::toml_text;
use crate::editing::{ChangeAction, Difference, Thing, ThingKind, differing_fields, into_fields};

#[derive(Serialize, ToSchema)]
pub struct ThingChange {
    pub action: ChangeAction,
    pub kind: ThingKind,
    pub name: String,
    /// The user or team that it belongs to.
    pub owner: Option<String>,
    pub fields: Vec<FieldChange>,
    /// What it does to open alerts and to stored data.
    pub warning: Option<String>,
    #[serde(skip)]
    pub(super) id: i64,
    #[serde(skip)]
    pub(super) at_stake: Option<AtStake>,
}

/// Its values are written as in TOML, and a secret as `"(hidden)"`. Null means that there is none.
#[derive(Serialize, ToSchema)]
pub struct FieldChange {
    pub field: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl ThingChange {
    /// Gives `None` if the thing is as it was.
    pub(super) fn between(before: &Catalog, after: &Catalog, id: i64) -> Result<Option<Self>> {
        let Some(difference) = Difference::of(before, after, id) else {
            return Ok(None);
        };
        let thing = &difference.thing;
        let mut fields = Vec::new();
        if difference.action != ChangeAction::Delete {
            let shown = shown_fields(after, thing)?;
            let former = match &difference.former {
                Some(former) => shown_fields(before, former)?,
                None => Patch::new(),
            };
            for name in difference.field_names() {
                let is_in_title = ["name", "team"].contains(&name.as_str());
                if difference.former.is_some() || !is_in_title {
                    add_field(&mut fields, &name, former.get(&name), shown.get(&name));
                }
            }
        }

        if difference.former.is_some() {
            add_origin(&mut fields, origin_of(before, id), origin_of(after, id));
            add_hand_over(&mut fields, before, after, TeamId(id));
        }
        if difference.former.is_some() && fields.is_empty() {
            return Ok(None);
        }
        Ok(Some(Self {
            action: difference.action,
            kind: thing.kind,
            name: thing.name.into(),
            owner: thing.owner_name().map(String::from),
            fields,
            warning: None,
            id,
            at_stake: AtStake::between(before, after, id),
        }))
    }
}

pub(super) fn manifest_of(catalog: &Catalog, id: i64) -> Option<&Manifest> {
    let mut manifests = catalog.manifests.values().map(AsRef::as_ref);
    manifests.find(|manifest: &&Manifest| manifest.things.contains(&id))
}

/// The file that has a thing.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Origin<'c> {
    label: &'c str,
    applied_by: &'static str,
}

pub(super) fn origin_of(catalog: &Catalog, id: i64) -> Option<Origin<'_>> {
    let manifest = manifest_of(catalog, id)?;
    let applied_by = if manifest.is_of_administrators {
        "an administrator"
    } else {
        "a user"
    };
    Some(Origin {
        label: &manifest.label,
        applied_by,
    })
}

fn add_origin(
    fields: &mut Vec<FieldChange>,
    before: Option<Origin<'_>>,
    after: Option<Origin<'_>>,
) {
    let former_label = before.map(|origin| Value::from(origin.label));
    let label = after.map(|origin| Value::from(origin.label));
    if former_label != label {
        add_field(fields, "label", former_label.as_ref(), label.as_ref());
    }
    if let (Some(before), Some(after)) = (before, after)
        && before.applied_by != after.applied_by
    {
        let (before, after) = (before.applied_by.into(), after.applied_by.into());
        add_field(fields, "applied_by", Some(&before), Some(&after));
    }
}

/// A new member moves everybody's turns, which no list of names makes plain.
fn add_hand_over(fields: &mut Vec<FieldChange>, before: &Catalog, after: &Catalog, team: TeamId) {
    let on_call_in = |catalog: &Catalog| {
        let user = catalog.teams.get(&team)?.duty.on_call?;
        Some(Value::from(catalog.name_of(Owner::User(user))))
    };
    let (former, present) = (on_call_in(before), on_call_in(after));
    if former != present {
        add_field(fields, "on call now", former.as_ref(), present.as_ref());
    }
}

/// Of a table such as `rotation`, it lists only the fields that differ.
fn add_field(
    fields: &mut Vec<FieldChange>,
    name: &str,
    before: Option<&Value>,
    after: Option<&Value>,
) {
    if let (Some(Value::Object(before)), Some(Value::Object(after))) = (before, after) {
        let inner = differing_fields(before, after);
        for key in &inner {
            add_field(
                fields,
                &format!("{name}.{key}"),
                before.get(key),
                after.get(key),
            );
        }
        // Only a secret can differ without that showing.
        if !inner.is_empty() {
            return;
        }
    }
    fields.push(FieldChange {
        field: name.into(),
        before: before.and_then(toml_text::inline),
        after: after.and_then(toml_text::inline),
    });
}

/// They have names in place of ids, and no secret.
fn shown_fields(catalog: &Catalog, thing: &Thing<'_>) -> Result<Patch> {
    let mut fields = thing.fields();
    spell_out_nulls(thing.kind, &mut fields);
    match thing.kind {
        ThingKind::Channel => {
            for (_, secret) in stored_secrets(&mut fields) {
                *secret = HIDDEN.into();
            }
            Ok(fields)
        }
        ThingKind::Subscription | ThingKind::Silence => {
            let mut fields = Value::from(fields);
            rewrite_references(&mut fields, "channels", &mut |id| {
                let name = name_for(catalog, thing.owner, id.parse::<ChannelId>()?.0);
                Ok(name.unwrap_or_else(|| id.into()))
            })?;
            rewrite_references(&mut fields, "subscription", &mut |id| {
                let name = name_for(catalog, thing.owner, id.parse::<SubscriptionId>()?.0);
                Ok(name.unwrap_or_else(|| id.into()))
            })?;
            Ok(into_fields(fields))
        }
        ThingKind::User | ThingKind::Team | ThingKind::View => Ok(fields),
    }
}

fn name_for(catalog: &Catalog, reader: Option<Owner>, id: i64) -> Option<String> {
    let thing = Thing::find(catalog, id)?;
    match thing.owner_name() {
        Some(owner) if thing.owner != reader => Some(format!("{owner}/{}", thing.name)),
        _ => Some(thing.name.into()),
    }
}
