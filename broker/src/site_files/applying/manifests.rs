//! Remembering which file has which thing.

use std::collections::{BTreeMap, BTreeSet};

use xsieve_engine::Result;
use xsieve_engine::catalog::{Entity, Manifest, Owner};

use super::Applier;
use crate::editing::Thing;
use crate::site_files::changes::manifest_of;

impl Applier<'_, '_> {
    /// A thing stays with its label until it is deleted, or a file with another label defines it.
    pub(super) fn write_manifests(&mut self) -> Result {
        let is_of_administrators = self.edit.is_for_whole_site;
        let mut moves: BTreeMap<i64, String> = BTreeMap::new();
        for (&id, label) in &self.defined {
            let Some(label) = label else {
                continue;
            };
            let is_in_place = manifest_of(&self.before, id).is_some_and(|manifest| {
                manifest.label == *label && (manifest.is_of_administrators || !is_of_administrators)
            });
            if !is_in_place && self.can_take_over(id) {
                moves.insert(id, label.clone());
            }
        }
        // What was deleted by hand is no reason for a new version, so it is forgotten along the way.
        if moves.is_empty() && self.edit.changed_ids().next().is_none() {
            return Ok(());
        }

        self.audit_moves(&moves);

        let mut by_label: BTreeMap<(String, bool), Manifest> = BTreeMap::new();
        for manifest in self.before.manifests.values() {
            let mut manifest = Manifest::clone(manifest);
            manifest
                .things
                .retain(|id| !moves.contains_key(id) && Thing::find(self.edit, *id).is_some());
            by_label.insert(
                (manifest.label.clone(), manifest.is_of_administrators),
                manifest,
            );
        }
        for (id, label) in moves {
            let manifest = by_label
                .entry((label.clone(), is_of_administrators))
                .or_insert_with(|| Manifest {
                    id: self.edit.new_id(),
                    label,
                    is_of_administrators,
                    things: BTreeSet::new(),
                });
            manifest.things.insert(id);
        }
        for manifest in by_label.into_values() {
            let former = self.before.manifests.get(&manifest.id);
            if manifest.things.is_empty() {
                self.edit.remove(manifest.id)?;
            } else if former.is_none_or(|former| former.things != manifest.things) {
                self.edit.put(Entity::Manifest(manifest))?;
            }
        }
        Ok(())
    }

    /// A thing's label decides which run can delete it. A new thing has an entry of its own.
    fn audit_moves(&mut self, moves: &BTreeMap<i64, String>) {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for (&id, label) in moves {
            if Thing::find(&self.before, id).is_some() {
                *counts.entry(label).or_default() += 1;
            }
        }
        for (label, count) in counts {
            let detail = format!("things taken over: {count}");
            self.edit
                .audit(Some(self.caller), "site.label", label, &detail);
        }
    }

    /// A file can change what a person has made by hand for themselves, but never comes to own it.
    fn can_take_over(&self, id: i64) -> bool {
        let Some(thing) = Thing::find(&self.before, id) else {
            return true;
        };
        let is_personal = matches!(thing.owner, Some(Owner::User(_)));
        let is_from_a_file = manifest_of(&self.before, id).is_some();
        self.may_delete(&thing) && (!is_personal || is_from_a_file)
    }
}
