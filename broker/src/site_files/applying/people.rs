//! `[[user]]` and `[[team]]`.

use serde_json::{Value, json};
use xsieve_engine::catalog::{Owner, Team, User};
use xsieve_engine::{Error, Result, Role, from_json};

use super::Applier;
use crate::accounts::{RotationSpec, TeamSpec, find_team, members_named, new_team, save_team};
use crate::editing::ThingKind;
use crate::site_files::entries::Entry;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct TeamEntry {
    name: String,
    /// Without this, the team keeps its members, as one that follows a group must.
    members: Option<Vec<String>>,
    /// This is a table, or `false` for none. Without it, the team keeps its rotation.
    rotation: Option<Value>,
}

impl TeamEntry {
    fn read(entry: &Entry<'_>) -> Result<Self> {
        from_json(entry.fields.clone().into())
    }

    fn ends_rotation(&self) -> bool {
        self.rotation == Some(Value::Bool(false))
    }
}

impl Applier<'_, '_> {
    /// It sets only the fields of the profile that the file gives. An account is never pruned.
    pub(super) fn put_user(&mut self, entry: &Entry<'_>) -> Result {
        let name = entry.name()?;
        self.claim(entry, ThingKind::User, None, &name.to_lowercase())?;
        if self.edit.named(name) != Some(Owner::User(self.caller.id())) {
            self.caller.require(Role::Admin)?;
        }
        let id = match self.edit.user_named(name) {
            Some(user) => user.id,
            None => self.add_user(name)?.id,
        };
        self.defined.insert(id.0, None);
        self.edit
            .patch_profile(self.caller, id, &entry.fields_without(&["name"]))
    }

    fn add_user(&mut self, name: &str) -> Result<User> {
        let user = self.edit.add_user(User {
            name: name.into(),
            ..User::fresh()
        })?;
        self.edit
            .audit(Some(self.caller), "user.create", name, user.role.name());
        Ok(user)
    }

    /// A rotation changes together with the members, so that nobody is on call in between.
    pub(super) fn put_team(&mut self, entry: &Entry<'_>) -> Result {
        let wanted = TeamEntry::read(entry)?;
        self.claim(entry, ThingKind::Team, None, &wanted.name.to_lowercase())?;
        let existing = find_team(self.edit, self.caller, &wanted.name)
            .ok()
            .cloned();
        let is_new = existing.is_none();
        let mut team = match existing {
            Some(team) => team,
            None => {
                self.caller.require(Role::Admin)?;
                new_team(self.edit, &wanted.name)?
            }
        };
        self.note_defined(entry, team.id.0);

        let former_members = team.members.clone();
        if let Some(names) = &wanted.members {
            team.members = members_named(self.edit, names)?;
        }
        let has_new_members = team.members != former_members;
        if has_new_members {
            self.caller.require(Role::Admin)?;
        }
        let mut rotation = None;
        if team.rotation.is_some() {
            rotation = self.new_rotation(&wanted, &team)?;
        }
        if is_new || has_new_members || rotation.is_some() {
            self.save_team(team, rotation)?;
        }
        Ok(())
    }

    pub(super) fn start_rotation(&mut self, entry: &Entry<'_>) -> Result {
        let wanted = TeamEntry::read(entry)?;
        let team = find_team(self.edit, self.caller, &wanted.name)?.clone();
        if team.rotation.is_none()
            && let Some(rotation) = self.new_rotation(&wanted, &team)?
        {
            self.save_team(team, Some(rotation))?;
        }
        Ok(())
    }

    /// This comes last, when the files' subscriptions no longer name a duty.
    pub(super) fn end_rotation(&mut self, entry: &Entry<'_>) -> Result {
        let wanted = TeamEntry::read(entry)?;
        let mut team = find_team(self.edit, self.caller, &wanted.name)?.clone();
        if !wanted.ends_rotation() || team.rotation.take().is_none() {
            return Ok(());
        }
        self.edit
            .check_names_no_duty(&team)
            .map_err(|error| error.with_field("rotation"))?;
        self.edit
            .audit(Some(self.caller), "rotation.delete", &team.name, "");
        self.edit.put_team(team)
    }

    /// Gives `None` unless the file has a rotation, and another than the team's.
    fn new_rotation(&self, wanted: &TeamEntry, team: &Team) -> Result<Option<RotationSpec>> {
        let Some(fields) = wanted.rotation.as_ref().filter(|_| !wanted.ends_rotation()) else {
            return Ok(None);
        };
        let within = |error: Error| {
            let field = format!("rotation.{}", error.field().unwrap_or_default());
            error.with_context("rotation").with_field(&field)
        };
        let mut spec: RotationSpec = from_json(fields.clone()).map_err(within)?;
        let former = team
            .rotation
            .as_ref()
            .map(|former| RotationSpec::of(self.edit, former));

        if let Some(former) = &former
            && fields.get("overrides").is_none()
        {
            let is_member = |name: &str| {
                self.edit
                    .user_named(name)
                    .is_some_and(|user| team.members.contains(&user.id))
            };
            spec.overrides.clone_from(&former.overrides);
            spec.overrides
                .retain(|standing_in| is_member(&standing_in.user));
        }
        // A rotation that all its members have left is sound only for as long as it is not touched.
        if spec.members.is_empty() && json!(spec) == json!(former) {
            return Ok(None);
        }
        let rotation = spec.to_rotation(self.edit, team).map_err(within)?;
        let spec = RotationSpec::of(self.edit, &rotation);
        Ok((json!(spec) != json!(former)).then_some(spec))
    }

    fn save_team(&mut self, team: Team, rotation: Option<RotationSpec>) -> Result {
        let name_of = |&member| self.edit.name_of(Owner::User(member)).to_owned();
        let members = team.members.iter().map(name_of).collect();
        save_team(
            self.edit,
            self.caller,
            team,
            &TeamSpec { members, rotation },
        )?;
        Ok(())
    }
}
