//! Writing the catalog as a site file.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::{Value, json};
use xsieve_engine::catalog::{Catalog, Owner, Team, View};
use xsieve_engine::{Patch, Result, Role, SilenceId, SubscriptionId, Time, ViewSpec, from_json};

use super::applying::{names_in_file, spell_out_nulls};
use super::secrets::stored_secrets;
use super::toml_text;
use crate::base::caller::Caller;
use crate::editing::{Thing, ThingKind, into_fields};
use crate::managing::spec_for_put;

struct Exporter<'c> {
    catalog: &'c Catalog,
    caller: &'c Caller,
    variables: HashSet<String>,
    /// These say what the file lacks, and go at its top.
    notes: Vec<String>,
}

pub(super) fn write(catalog: &Catalog, caller: &Caller, now: Time) -> Result<String> {
    let mut exporter = Exporter {
        catalog,
        caller,
        variables: HashSet::new(),
        notes: Vec::new(),
    };
    let ids = exporter.chosen_ids(now);
    let mut things: Vec<Thing<'_>> = ids
        .into_iter()
        .filter_map(|id| Thing::find(catalog, id))
        .collect();
    things.sort_by_key(|thing| (thing.kind, thing.owner_name(), thing.name));

    let mut counts: HashMap<_, usize> = HashMap::new();
    for thing in &things {
        *counts.entry(identity_of(catalog, thing)).or_default() += 1;
    }
    let mut tables = String::new();
    for thing in &things {
        match counts.get(&identity_of(catalog, thing)) {
            Some(1) => tables.push_str(&toml_text::table(
                thing.kind.name(),
                &exporter.fields_of(thing)?,
            )),
            _ => exporter.note(format!(
                "Left out: {}, as several have that name.",
                thing.title()
            )),
        }
    }

    let mut text =
        String::from("# A site file for `xsieve apply`. To prune with it, give it a label.\n");
    for note in exporter.notes {
        text.push_str(&format!("# {note}\n"));
    }
    Ok(text + &tables)
}

/// Applying the file will know the thing by this.
fn identity_of<'c>(
    catalog: &'c Catalog,
    thing: &Thing<'c>,
) -> (ThingKind, Option<Owner>, &'c str, &'c str) {
    let subscription = catalog.subscriptions.get(&SubscriptionId(thing.id));
    let view_of_subscription = subscription
        .filter(|subscription| subscription.is_for_owners())
        .map(|subscription| subscription.policy().view.as_str());
    let silence = catalog.silences.get(&SilenceId(thing.id));
    let view_of_silence = silence
        .filter(|silence| silence.is_for_everyone)
        .and_then(|silence| silence.view.as_deref());
    let view = view_of_subscription.or(view_of_silence).unwrap_or_default();
    (thing.kind, thing.owner, view, thing.name)
}

impl<'c> Exporter<'c> {
    fn note(&mut self, note: String) {
        if self.notes.last() != Some(&note) {
            self.notes.push(note);
        }
    }

    fn is_admin(&self) -> bool {
        self.caller.role() == Role::Admin
    }

    fn chosen_ids(&mut self, now: Time) -> BTreeSet<i64> {
        let (catalog, user) = (self.catalog, &self.caller.user);
        let teams = catalog.teams.values().map(AsRef::as_ref);
        let teams: Vec<&Team> = teams
            .filter(|team| self.is_admin() || team.members.contains(&user.id))
            .collect();
        let mut owners: Vec<Owner> = teams.iter().map(|team| Owner::Team(team.id)).collect();
        owners.push(Owner::User(user.id));

        let mut ids: BTreeSet<i64> = owners.iter().map(|owner| owner.number()).collect();
        for &owner in &owners {
            let channels = catalog
                .channels_owned_by(owner)
                .filter(|channel| !channel.is_for_consumer());
            ids.extend(channels.map(|channel| channel.id.0));
            let subscriptions = catalog.subscriptions_of(owner, SubscriptionId::default());
            let plain = subscriptions.filter(|subscription| {
                !subscription.is_for_consumer() && !subscription.is_for_owners()
            });
            ids.extend(plain.map(|subscription| subscription.id().0));
        }
        if self.is_admin() {
            ids.extend(teams.iter().flat_map(|team| self.people_of(team)));
        }
        let views = catalog
            .views
            .values()
            .filter(|view| !view.record.configured && catalog.can_change(user, view));
        ids.extend(views.map(|view| view.record.id.0));
        let for_owners = catalog.subscriptions_for_owners();
        let changeable =
            for_owners.filter(|subscription| catalog.can_change_subscription(user, subscription));
        ids.extend(changeable.map(|subscription| subscription.id().0));

        for silence in catalog.silences.values() {
            let is_ours = catalog.can_change_silence(user, silence)
                || (!silence.is_for_everyone && owners.contains(&silence.owner));
            if !is_ours || silence.has_ended(now) {
                continue;
            }
            if silence.name.is_some() {
                ids.insert(silence.id.0);
            } else {
                self.note(format!(
                    "Left out: the silence {}, as it has no name.",
                    silence.id
                ));
            }
        }
        ids
    }

    /// The members, and those of their channels that the team counts on.
    fn people_of(&self, team: &Team) -> Vec<i64> {
        let catalog = self.catalog;
        let mut ids: Vec<i64> = team.members.iter().map(|member| member.0).collect();
        for subscription in
            catalog.subscriptions_of(Owner::Team(team.id), SubscriptionId::default())
        {
            ids.extend(
                subscription
                    .policy()
                    .all_channels()
                    .map(|channel| channel.0),
            );
        }
        if team.rotation.is_some() {
            let channels = team
                .members
                .iter()
                .flat_map(|&member| catalog.duty_channels(member));
            ids.extend(channels.map(|channel| channel.0));
        }
        ids
    }

    fn fields_of(&mut self, thing: &Thing<'c>) -> Result<Patch> {
        let mut fields = thing.given_fields();
        match thing.kind {
            ThingKind::User => {}
            ThingKind::Team => leave_out_no_overrides(&mut fields),
            ThingKind::View => shorten_view(self.catalog.view(thing.name)?, &mut fields),
            ThingKind::Channel => return Ok(self.fields_of_channel(thing, fields)),
            ThingKind::Subscription | ThingKind::Silence => {
                fields = self.with_names(thing, fields)?
            }
        }
        spell_out_nulls(thing.kind, &mut fields);
        fields.insert("name".into(), thing.name.into());
        Ok(fields)
    }

    fn fields_of_channel(&mut self, thing: &Thing<'c>, mut fields: Patch) -> Patch {
        let owner = thing.owner_name().unwrap_or_default();
        if let Some(Owner::User(_)) = thing.owner {
            fields.insert("user".into(), owner.into());
        }
        // What xsieve has disabled is a state, and nobody's choice.
        if thing
            .channel()
            .is_some_and(|channel| channel.disabled_because.is_some())
        {
            fields.remove("disabled");
        }
        for (field, secret) in stored_secrets(&mut fields) {
            let variable = self.new_variable(&format!("xsieve_{owner}_{}_{field}", thing.name));
            *secret = json!({"env": variable});
        }
        fields
    }

    fn new_variable(&mut self, words: &str) -> String {
        let stem = words
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_")
            .to_uppercase();
        let mut variable = stem.clone();
        let mut number = 1;
        while !self.variables.insert(variable.clone()) {
            number += 1;
            variable = format!("{stem}_{number}");
        }
        variable
    }

    fn with_names(&mut self, thing: &Thing<'c>, mut fields: Patch) -> Result<Patch> {
        fields.remove("builder");
        fields.remove("kind");

        let owner = thing.owner.unwrap_or(Owner::User(self.caller.id()));
        let mut names = names_in_file(self.catalog, self.caller, owner);
        if let Some(subscription) = self.catalog.subscriptions.get(&SubscriptionId(thing.id)) {
            names
                .kept_channels
                .extend(subscription.policy().all_channels());
        }
        let mut fields = Value::from(fields);
        for id in names.put_names(&mut fields)? {
            self.note(format!(
                "Only this broker knows {id}, which has no name of its own."
            ));
        }
        Ok(into_fields(fields))
    }
}

/// An empty list would take away the overrides that people add later.
fn leave_out_no_overrides(team: &mut Patch) {
    if let Some(Value::Object(rotation)) = team.get_mut("rotation") {
        rotation.retain(|name, value| name != "overrides" || *value != json!([]));
    }
}

/// Leaves out what the view's recipe fills in, if the rest gives the same view again.
fn shorten_view(view: &View, fields: &mut Patch) {
    let bare = ViewSpec {
        recipe: view.spec().recipe.clone(),
        ..ViewSpec::default()
    };
    let usual = json!(spec_for_put(bare, true, None).ok());
    let mut short = fields.clone();
    short.retain(|name, value| name == "recipe" || usual[name] != *value);

    let refilled = from_json(short.clone().into()).and_then(|spec| spec_for_put(spec, true, None));
    if refilled.is_ok_and(|spec| spec == *view.spec()) {
        *fields = short;
    }
    // A file that does not name the readers would leave them as they are.
    fields.entry("readers").or_insert(Value::Null);
}
