//! Deleting what a file no longer has.
//!
//! Only the files that are given are pruned, so one that is left out loses nothing.

use std::collections::{BTreeMap, BTreeSet};

use xsieve_engine::catalog::{Owner, Silence, Subscription, View};
use xsieve_engine::{ChannelId, Error, Result, Role, SilenceId, SubscriptionId, TeamId};

use super::Applier;
use super::duties::Gaps;
use crate::editing::{Thing, ThingKind};
use crate::managing::delete_view;
use crate::site_files::changes::manifest_of;
use crate::site_files::entries::Definitions;

impl Applier<'_, '_> {
    pub(super) fn prune(&mut self, definitions: &Definitions) -> Result {
        let before = self.before.clone();
        let labels: BTreeSet<&str> = definitions
            .files
            .iter()
            .filter_map(|file| file.label.as_deref())
            .collect();
        let mut dropped = Vec::new();
        for manifest in before.manifests.values() {
            if self.edit.is_for_whole_site && !manifest.is_of_administrators {
                continue;
            }
            let label = manifest.label.as_str();
            let things: Vec<Thing<'_>> = manifest
                .things
                .iter()
                .filter(|&&id| {
                    !self.defined.contains_key(&id) && Thing::find(self.edit, id).is_some()
                })
                .filter_map(|&id| Thing::find(&before, id))
                .filter(|thing| self.may_delete(thing))
                .collect();
            if labels.contains(label) {
                dropped.extend(things);
            } else if definitions.prunes
                && !things.is_empty()
                && labels.iter().any(|given| are_of_one_site(given, label))
            {
                self.warnings.push(format!(
                    "no file has the label {label:?}, so what that defined stays ({}); to delete it, \
                     give a file that has only the label",
                    things.len()
                ));
            }
        }

        if !definitions.prunes {
            let kept = dropped.iter().map(|thing| {
                format!(
                    "{} is no longer in its file; pruning would delete it",
                    thing.title()
                )
            });
            self.warnings.extend(kept);
            return Ok(());
        }
        for file in definitions.files.iter().filter(|file| file.label.is_none()) {
            self.warnings.push(format!(
                "{} has no label, so nothing of it is pruned",
                file.name()
            ));
        }

        // What is used goes after what uses it.
        dropped.sort_by_key(|thing| std::cmp::Reverse(thing.kind));
        let going: BTreeSet<i64> = dropped.iter().map(|thing| thing.id).collect();
        let former_uses = self.uses_by_what_stays(&going);
        let former_gaps = Gaps::in_catalog(self.edit);
        for thing in dropped {
            let deleted = match former_uses.get(&thing.id) {
                Some(user) => Err(Error::conflict(format!("{user} still needs it"))),
                None => self.delete(&thing),
            };
            deleted
                .map_err(|error| error.with_context(format!("cannot prune {}", thing.title())))?;
        }
        self.refuse_gaps_from_pruning(&former_gaps)
    }

    pub(super) fn may_delete(&self, thing: &Thing<'_>) -> bool {
        let (catalog, user) = (&self.before, &self.caller.user);
        if let Some(owner) = thing.owner {
            let is_given_by_site = thing
                .channel()
                .is_some_and(|channel| channel.is_site_address);
            // Of another person's things, a file can define only the channels.
            let is_anothers = matches!(owner, Owner::User(id) if id != user.id);
            let can_be_defined = !is_anothers || thing.kind == ThingKind::Channel;
            return self.edit.defines_for(self.caller, owner)
                && can_be_defined
                && !is_given_by_site;
        }
        match thing.kind {
            ThingKind::User | ThingKind::Channel => false,
            ThingKind::Team => user.role == Role::Admin,
            ThingKind::View => {
                let view = catalog.views.get(thing.name);
                view.is_some_and(|view| !view.record.configured && catalog.can_change(user, view))
            }
            ThingKind::Subscription => catalog
                .changeable_subscription(user, SubscriptionId(thing.id))
                .is_ok(),
            ThingKind::Silence => {
                let silence = catalog.silences.get(&SilenceId(thing.id));
                silence.is_some_and(|silence| catalog.can_change_silence(user, silence))
            }
        }
    }

    /// Deleting one of these would take along or blind something that is to stay. Each comes with
    /// the words for that.
    fn uses_by_what_stays(&self, going: &BTreeSet<i64>) -> BTreeMap<i64, String> {
        let mut uses = BTreeMap::new();
        if going.is_empty() {
            return uses;
        }
        let mut note = |user: i64, used: i64| {
            if going.contains(&used) && !going.contains(&user) && !uses.contains_key(&used) {
                uses.extend(self.title_for_caller(user).map(|title| (used, title)));
            }
        };
        for subscription in self.edit.subscriptions.values() {
            for used in self.used_by(subscription) {
                note(subscription.id().0, used);
            }
        }
        for channel in self.edit.channels.values() {
            note(channel.id.0, channel.owner.number());
        }
        for silence in self.edit.silences.values() {
            if !silence.has_ended(self.edit.now) {
                note(silence.id.0, silence.owner.number());
            }
            if self.is_from_a_file(silence.id.0) {
                for used in self.taking_along(silence) {
                    note(silence.id.0, used);
                }
            }
        }
        for view in self.edit.views.values() {
            if self.is_from_a_file(view.record.id.0) {
                for owner in self.named_in(view) {
                    note(view.record.id.0, owner.number());
                }
            }
        }
        uses
    }

    /// Its file would undo any change that pruning made to it, or could no longer be applied.
    fn is_from_a_file(&self, id: i64) -> bool {
        self.defined.contains_key(&id) || manifest_of(&self.before, id).is_some()
    }

    /// The things that would take the silence with them.
    fn taking_along(&self, silence: &Silence) -> impl Iterator<Item = i64> {
        let name = silence.view.as_ref().filter(|_| silence.is_for_everyone);
        let view = name.and_then(|name| self.edit.views.get(name));
        let subscription = silence.subscription.map(|id| id.0);
        subscription
            .into_iter()
            .chain(view.map(|view| view.record.id.0))
    }

    fn named_in(&self, view: &View) -> Vec<Owner> {
        let spec = view.spec();
        let names = spec.readers.iter().flatten().chain(&spec.writers);
        names.filter_map(|name| self.edit.named(name)).collect()
    }

    fn used_by(&self, subscription: &Subscription) -> impl Iterator<Item = i64> {
        let policy = subscription.policy();
        let view = self
            .edit
            .views
            .get(&policy.view)
            .map(|view| view.record.id.0);
        let channels = policy.all_channels().map(|id| id.0);
        let others = policy.references().map(|id| id.0);
        channels
            .chain(others)
            .chain(view)
            .chain([subscription.owner.number()])
    }

    fn title_for_caller(&self, id: i64) -> Option<String> {
        let thing = Thing::find(self.edit, id)?;
        if self.may_be_shown(&thing) {
            return Some(thing.title());
        }
        Some(format!("somebody else's {}", thing.kind.name()))
    }

    fn delete(&mut self, thing: &Thing<'_>) -> Result {
        match thing.kind {
            ThingKind::Silence => self.edit.remove(thing.id),
            ThingKind::Subscription => self.edit.remove_subscription(SubscriptionId(thing.id)),
            ThingKind::Channel => self.edit.remove_channel(ChannelId(thing.id)),
            ThingKind::View => delete_view(self.edit, self.caller, thing.name),
            ThingKind::Team => {
                self.edit
                    .audit(Some(self.caller), "team.delete", thing.name, "");
                self.edit.remove_owner(Owner::Team(TeamId(thing.id)))
            }
            ThingKind::User => Err(Error::invalid("an account is deleted only by hand")),
        }
    }
}

/// The labels `north/rules` and `north/teams` are of one site, and so are all that have no slash.
fn are_of_one_site(first: &str, second: &str) -> bool {
    let site_of = |label: &str| label.split_once('/').map(|(site, _)| site.to_owned());
    site_of(first) == site_of(second)
}
