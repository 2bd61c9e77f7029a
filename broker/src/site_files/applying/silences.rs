//! `[[silence]]`.

use std::sync::Arc;

use serde_json::{Value, json};
use xsieve_engine::catalog::{Entity, Owner, Silence};
use xsieve_engine::{Result, SilenceId, Time, from_json, require, require_setting};

use super::{Applier, at_most_one, names_in_file};
use crate::editing::ThingKind;
use crate::managing::SilenceSpec;
use crate::site_files::entries::Entry;

impl Applier<'_, '_> {
    pub(super) fn put_silence(&mut self, entry: &Entry<'_>) -> Result {
        let name = entry.name()?;
        let mut fields = Value::from(entry.fields.clone());
        names_in_file(self.edit, self.caller, self.owner_of(entry)?).put_ids(&mut fields)?;
        let mut spec: SilenceSpec = from_json(fields)?;
        check_means_the_same_always(&spec)?;

        let owner = self.owner_of_silence(entry, &spec)?;
        let holder = (!spec.everyone).then_some(owner);
        let view = spec.view.as_deref().filter(|_| spec.everyone);
        let identity = format!("{}/{name}", view.unwrap_or_default());
        self.claim(entry, ThingKind::Silence, holder, &identity)?;
        let before = self.find_silence(holder, view, name)?;

        // One that is over is still checked, as if at the start of time.
        let mut now = self.edit.now;
        let is_over = end_of(&spec).is_some_and(|end| end <= now);
        if is_over {
            now = Time::default();
        } else if let Some(before) = &before {
            spec.starts_at = spec.starts_at.or(Some(before.starts_at.min(now)));
        }
        let id = before
            .as_ref()
            .map_or_else(|| SilenceId(self.edit.new_id()), |before| before.id);
        let mut silence = spec.into_silence_of(owner, self.edit, self.caller, id, now)?;

        if is_over {
            return match before {
                Some(before) if !before.has_ended(self.edit.now) => self.edit.remove(id.0),
                Some(_) => {
                    self.note_defined(entry, id.0);
                    Ok(())
                }
                None => Ok(()),
            };
        }
        self.note_defined(entry, id.0);
        if let Some(before) = before {
            silence.owner = before.owner;
            silence.created_by.clone_from(&before.created_by);
            if json!(silence) == json!(before) {
                return Ok(());
            }
        }
        self.edit.put(Entity::Silence(silence))
    }

    fn owner_of_silence(&self, entry: &Entry<'_>, spec: &SilenceSpec) -> Result<Owner> {
        if spec.everyone || spec.team.is_none() {
            return spec.owner(self.edit, self.caller);
        }
        let team = self.owner_of(entry)?;
        if let Some(id) = spec.subscription
            && !self.edit.can_refer(team, id)
        {
            return Err(id.not_found().with_field("subscription"));
        }
        Ok(team)
    }

    /// Without a holder, it is a silence for everyone, and each view has its own of those.
    fn find_silence(
        &self,
        holder: Option<Owner>,
        view: Option<&str>,
        name: &str,
    ) -> Result<Option<Arc<Silence>>> {
        let is_meant = |silence: &&Arc<Silence>| {
            let is_held = match holder {
                Some(owner) => !silence.is_for_everyone && silence.owner == owner,
                None => {
                    silence.is_for_everyone
                        && silence.view.as_deref() == view
                        && self.edit.can_change_silence(&self.caller.user, silence)
                }
            };
            is_held && silence.name.as_deref() == Some(name)
        };
        let mut found: Vec<Arc<Silence>> = self
            .edit
            .silences
            .values()
            .filter(is_meant)
            .cloned()
            .collect();
        if found.len() > 1 {
            found.retain(|silence| !silence.has_ended(self.edit.now));
        }
        at_most_one(found, |silence| silence.id.to_string())
    }
}

/// A file must not depend on when it is applied, nor on who applies it.
fn check_means_the_same_always(spec: &SilenceSpec) -> Result {
    if spec.schedule.is_some() {
        return require_setting(
            "schedule",
            spec.timezone.is_some(),
            "in a file, a schedule needs timezone",
        );
    }
    require(
        spec.lasting.is_none() || spec.starts_at.is_some(),
        "for needs starts_at in a file, or the silence would start again whenever the file is applied",
    )
}

fn end_of(spec: &SilenceSpec) -> Option<Time> {
    match (spec.starts_at, spec.lasting) {
        (Some(start), Some(lasting)) if spec.schedule.is_none() => Some(start + lasting),
        _ => spec.ends_at,
    }
}
