//! `[[channel]]`.

use std::sync::Arc;

use serde_json::{Value, json};
use xsieve_engine::catalog::{Channel, HIDDEN, Owner};
use xsieve_engine::{ChannelSpec, Error, Patch, Result, Role, from_json, require_setting};

use super::{Applier, at_most_one};
use crate::editing::ThingKind;
use crate::managing::CheckedChannel;
use crate::site_files::SecretReference;
use crate::site_files::entries::Entry;
use crate::site_files::secrets::{check_form_of_headers, secret_places};

impl Applier<'_, '_> {
    pub(super) fn put_channel(&mut self, entry: &Entry<'_>) -> Result {
        let owner = self.owner_of_channel(entry)?;
        if entry.fields.contains_key("name") {
            entry.name()?;
        }
        let mut fields = entry.fields_without(&["user"]);
        check_form_of_headers(&fields)?;
        let missing = fill_in_secrets(entry, &mut fields)?;
        let mut spec: ChannelSpec = from_json(fields.into())?;
        if spec.team.is_some() {
            spec.team = Some(self.edit.name_of(owner).into());
        }
        spec.address = self.usual_form_of_address(&spec);
        let identity = spec
            .name
            .clone()
            .unwrap_or_else(|| format!("{} {}", spec.kind, spec.address));
        self.claim(entry, ThingKind::Channel, Some(owner), &identity)?;

        let before = self.find_channel(owner, &spec)?;
        self.note_missing_secrets(entry, before.as_deref(), &missing)?;
        if let Some(before) = &before {
            if spec.address == HIDDEN {
                spec.address.clone_from(&before.spec.address);
            }
            self.keep_disabled(entry, before, &mut spec);
            // One that is left as it is need not pass checks that have since become stricter.
            if json!(spec.clone().with_secrets_of(&before.spec)?) == json!(before.spec) {
                self.note_defined(entry, before.id.0);
                return Ok(());
            }
        }

        let kinds = self.edit.kinds;
        let checked = CheckedChannel::new(
            self.edit,
            kinds,
            self.caller,
            owner,
            before.as_deref(),
            spec,
        )?;
        let id = match before {
            Some(before) if json!(checked.spec) == json!(before.spec) => before.id,
            _ => {
                if checked.must_confirm {
                    self.to_confirm.push(checked.spec.address.clone());
                }
                checked.save(self.edit)?
            }
        };
        self.note_defined(entry, id.0);
        Ok(())
    }

    fn owner_of_channel(&self, entry: &Entry<'_>) -> Result<Owner> {
        let Some(name) = entry.text("user")? else {
            return self.owner_of(entry);
        };
        require_setting(
            "user",
            entry.text("team")?.is_none(),
            "give either user or team",
        )?;
        if self.edit.named(name) != Some(Owner::User(self.caller.id())) {
            self.caller
                .require(Role::Admin)
                .map_err(|error| error.with_field("user"))?;
        }
        match self.edit.user_named(name) {
            Some(user) => Ok(Owner::User(user.id)),
            None => Err(Error::invalid_field(
                "user",
                format!("there is no user {name:?}"),
            )),
        }
    }

    /// An address that is hidden or faulty stays as it is.
    fn usual_form_of_address(&self, spec: &ChannelSpec) -> String {
        let Ok(carrier) = self.edit.kinds.require(&spec.kind) else {
            return spec.address.clone();
        };
        let mut address = spec.address.as_str();
        if address.trim().is_empty() {
            let format = spec.format.as_deref().unwrap_or_default();
            address = carrier.usual_address(format).unwrap_or_default();
        }
        carrier.check(address).unwrap_or_else(|_| address.into())
    }

    /// A channel with no name is known by its kind and its address.
    fn find_channel(&self, owner: Owner, spec: &ChannelSpec) -> Result<Option<Arc<Channel>>> {
        let is_meant = |channel: &&Arc<Channel>| {
            let has_the_address = match spec.address.as_str() {
                HIDDEN => are_alike_but_for_secrets(spec, &channel.spec),
                address => channel.spec.address == address,
            };
            let is_alike = channel.spec.kind == spec.kind && has_the_address;
            !channel.is_for_consumer()
                && channel.spec.name == spec.name
                && (spec.name.is_some() || is_alike)
        };
        let found = self
            .edit
            .channels_owned_by(owner)
            .filter(is_meant)
            .cloned()
            .collect();
        at_most_one(found, |channel| channel.id.to_string())
    }

    fn note_missing_secrets(
        &mut self,
        entry: &Entry<'_>,
        before: Option<&Channel>,
        missing: &[(String, SecretReference)],
    ) -> Result {
        for (field, reference) in missing {
            let key = reference.key();
            let Some(before) = before else {
                let cause = format!("{key} has no value here, and a new channel has none to keep");
                return Err(Error::invalid_field(field, cause));
            };
            let name = before.portable_name();
            self.warnings.push(format!(
                "{}: {key} has no value here, so the channel {name:?} keeps its {field}",
                entry.place()
            ));
        }
        Ok(())
    }

    /// Its receiver has asked for no more, which only a person or a new address may overrule.
    fn keep_disabled(&mut self, entry: &Entry<'_>, before: &Channel, spec: &mut ChannelSpec) {
        let Some(cause) = &before.disabled_because else {
            return;
        };
        if spec.disabled || spec.address != before.spec.address {
            return;
        }
        spec.disabled = true;
        self.warnings.push(format!(
            "{}: the channel {:?} stays disabled, because {cause}; enable it by hand",
            entry.place(),
            before.portable_name()
        ));
    }
}

/// It also passes over `disabled`, which xsieve may have set.
fn are_alike_but_for_secrets(first: &ChannelSpec, second: &ChannelSpec) -> bool {
    let visible = |spec: &ChannelSpec| {
        json!(ChannelSpec {
            address: String::new(),
            disabled: false,
            ..spec.clone().with_secrets_hidden()
        })
    };
    visible(first) == visible(second)
}

/// Returns the references that came with no value, each with its field. Those become hidden.
fn fill_in_secrets(
    entry: &Entry<'_>,
    fields: &mut Patch,
) -> Result<Vec<(String, SecretReference)>> {
    let mut missing = Vec::new();
    for (field, value) in secret_places(fields) {
        let Some(reference) = SecretReference::read(&field, value)? else {
            continue;
        };
        match entry.file.secrets.get(&reference.key()) {
            // A CI service sets a secret that it withholds to the empty text.
            Some(secret) if !secret.is_empty() => *value = Value::from(secret.as_str()),
            _ => {
                *value = HIDDEN.into();
                missing.push((field, reference));
            }
        }
    }
    Ok(missing)
}
