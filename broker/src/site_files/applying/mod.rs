//! Making one edit match the files.
//!
//! Each entry is compared with what there is, and only one that differs is saved, by the code that
//! serves the API. The kinds go in the order in which they need each other.

mod channels;
mod duties;
mod manifests;
mod people;
mod pruning;
mod silences;
mod subscriptions;
mod views;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;
use xsieve_engine::catalog::{Catalog, Names, Owner};
use xsieve_engine::{Error, Patch, Result, Role};

use super::ThingChange;
use super::changes::origin_of;
use super::entries::{Definitions, Entry};
use super::mistakes::Trial;
use crate::base::caller::Caller;
use crate::editing::{Edit, Thing, ThingKind};

pub(super) struct Plan {
    pub changes: Vec<ThingChange>,
    pub unchanged: usize,
    pub warnings: Vec<String>,
    /// These addresses are sent a confirmation.
    pub to_confirm: Vec<String>,
    pub trials: Vec<Trial>,
}

struct Applier<'a, 'e> {
    edit: &'a mut Edit<'e>,
    caller: &'a Caller,
    before: Catalog,
    /// Each thing that the files define is here by its id, with its file's label.
    defined: BTreeMap<i64, Option<String>>,
    /// This has the place of each entry so far, by what identifies it.
    places: HashMap<(ThingKind, Option<Owner>, String), String>,
    warnings: Vec<String>,
    to_confirm: Vec<String>,
}

pub(super) fn apply(
    edit: &mut Edit<'_>,
    caller: &Caller,
    definitions: &Definitions,
) -> Result<Plan> {
    edit.is_for_whole_site = caller.role() == Role::Admin;
    let mut applier = Applier {
        before: Catalog::clone(edit),
        edit,
        caller,
        defined: BTreeMap::new(),
        places: HashMap::new(),
        warnings: Vec::new(),
        to_confirm: Vec::new(),
    };
    let teams = definitions.entries(ThingKind::Team);

    applier.each(&definitions.entries(ThingKind::User), Applier::put_user)?;
    applier.each(&teams, Applier::put_team)?;
    applier.each(&definitions.entries(ThingKind::View), Applier::put_view)?;
    applier.each(
        &definitions.entries(ThingKind::Channel),
        Applier::put_channel,
    )?;
    // Whoever comes to be on call is told so, on channels that may be new.
    applier.each(&teams, Applier::start_rotation)?;
    applier.put_subscriptions(&definitions.entries(ThingKind::Subscription))?;
    applier.each(
        &definitions.entries(ThingKind::Silence),
        Applier::put_silence,
    )?;
    applier.prune(definitions)?;
    applier.each(&teams, Applier::end_rotation)?;
    applier.write_manifests()?;
    applier.warn_of_gaps();
    applier.into_plan()
}

impl Applier<'_, '_> {
    fn each(&mut self, entries: &[Entry<'_>], put: fn(&mut Self, &Entry<'_>) -> Result) -> Result {
        for entry in entries {
            put(self, entry).map_err(|error| entry.fault(error))?;
        }
        Ok(())
    }

    /// Refuses a second entry for the same thing.
    fn claim(
        &mut self,
        entry: &Entry<'_>,
        kind: ThingKind,
        owner: Option<Owner>,
        name: &str,
    ) -> Result {
        match self
            .places
            .insert((kind, owner, name.into()), entry.place())
        {
            Some(first) => Err(Error::invalid(format!("it is defined twice; see {first}"))),
            None => Ok(()),
        }
    }

    fn note_defined(&mut self, entry: &Entry<'_>, id: i64) {
        self.defined.insert(id, entry.file.label.clone());
    }

    fn owner_of(&self, entry: &Entry<'_>) -> Result<Owner> {
        let owner = self.edit.owner_for(self.caller, entry.text("team")?);
        owner.map_err(|error| error.with_field("team"))
    }

    fn may_be_shown(&self, thing: &Thing<'_>) -> bool {
        thing
            .owner
            .is_none_or(|owner| self.edit.defines_for(self.caller, owner))
    }

    /// Deleting a subscription for all owners takes along their silences, which are private.
    fn leave_out_private_things(&mut self, ids: &mut BTreeSet<i64>) {
        let count = ids.len();
        ids.retain(|&id| {
            Thing::find(&self.before, id).is_none_or(|thing| self.may_be_shown(&thing))
        });
        let left_out = count - ids.len();
        if left_out > 0 {
            self.warnings.push(format!(
                "things of other people that change with these: {left_out}"
            ));
        }
    }

    fn into_plan(mut self) -> Result<Plan> {
        let mut ids: BTreeSet<i64> = self.edit.changed_ids().collect();
        let has_moved = |id: &i64| origin_of(&self.before, *id) != origin_of(self.edit, *id);
        ids.extend(self.defined.keys().copied().filter(has_moved));
        self.leave_out_private_things(&mut ids);

        let mut changes = Vec::new();
        for id in ids {
            changes.extend(ThingChange::between(&self.before, self.edit, id)?);
        }
        changes.sort_by_key(|change| change.kind);
        let changed = changes
            .iter()
            .filter(|change| self.defined.contains_key(&change.id));
        Ok(Plan {
            unchanged: self.defined.len() - changed.count(),
            trials: Trial::of_all(self.edit, &changes),
            changes,
            warnings: self.warnings,
            to_confirm: self.to_confirm,
        })
    }
}

/// In a file, a bare name means a thing of the entry's own owner, whoever applies the file.
pub(super) fn names_in_file<'c>(catalog: &'c Catalog, caller: &Caller, owner: Owner) -> Names<'c> {
    let far = match owner {
        Owner::User(user) => catalog.owners_for(user),
        Owner::Team(_) if caller.role() == Role::Admin => catalog
            .users_of(owner)
            .into_iter()
            .map(Owner::User)
            .collect(),
        Owner::Team(_) => vec![Owner::User(caller.id())],
    };
    Names {
        catalog,
        near: vec![owner],
        far,
        kept_channels: Vec::new(),
    }
}

/// TOML has no null, so where that means something else than the default, a word stands for it.
fn word_for_null(kind: ThingKind) -> Option<(&'static str, &'static str)> {
    match kind {
        ThingKind::View => Some(("readers", "all")),
        ThingKind::Subscription => Some(("remind_after", "never")),
        _ => None,
    }
}

pub(super) fn spell_out_nulls(kind: ThingKind, fields: &mut Patch) {
    if let Some((field, word)) = word_for_null(kind)
        && let Some(value @ Value::Null) = fields.get_mut(field)
    {
        *value = word.into();
    }
}

fn read_nulls(kind: ThingKind, fields: &mut Patch) {
    if let Some((field, word)) = word_for_null(kind)
        && let Some(value) = fields.get_mut(field)
        && value == word
    {
        *value = Value::Null;
    }
}

/// A file must not guess which of several things it means.
fn at_most_one<T>(mut found: Vec<T>, id_of: impl Fn(&T) -> String) -> Result<Option<T>> {
    if found.len() > 1 {
        let ids: Vec<String> = found.iter().take(10).map(id_of).collect();
        return Err(Error::conflict(format!(
            "there are {} that it could mean, such as {}; rename or delete all but one",
            found.len(),
            ids.join(", ")
        )));
    }
    Ok(found.pop())
}
