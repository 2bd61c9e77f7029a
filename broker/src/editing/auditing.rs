//! The audit log's entries for an edit.
//!
//! They come from the difference between two catalogs, so no way of making a change can leave it
//! out. They name fields, and never give a value.

use std::collections::{BTreeMap, BTreeSet};

use xsieve_engine::catalog::Catalog;
use xsieve_engine::{SilenceId, SubscriptionId};
use xsieve_store::tables::audit;

use super::Edit;
use super::differences::{ChangeAction, Difference, ThingKind};
use crate::base::caller::Caller;

/// One edit lists this many things for each act, and only counts the rest.
const MOST_LISTED: usize = 200;

#[derive(Default)]
pub(super) struct Auditing {
    /// Without one, the broker has made the change by itself.
    actor: Option<String>,
    /// These acts and subjects have an entry in words of their own.
    noted: BTreeSet<(String, String)>,
}

impl Edit<'_> {
    pub fn act_as(&mut self, actor: &Caller) {
        self.auditing.actor = Some(actor.name().into());
    }

    /// Whatever else the edit changes is put down to this actor too.
    pub fn audit(&mut self, actor: Option<&Caller>, act: &str, subject: &str, detail: &str) {
        if let Some(actor) = actor {
            self.act_as(actor);
        }
        self.auditing
            .noted
            .insert((act.into(), subject.to_lowercase()));
        let actor = actor.map(Caller::name);
        self.batch
            .push(audit::insert(self.now, actor, act, subject, detail));
    }

    /// Notes what users do to their own account, for which they need not be signed in.
    pub fn audit_own_account(&mut self, user_name: &str, act: &str, detail: &str) {
        let entry = audit::insert(self.now, Some(user_name), act, user_name, detail);
        self.batch.push(entry);
    }

    pub(super) fn audit_differences(&mut self, before: &Catalog) {
        let actor = self.auditing.actor.as_deref();
        let mut entries = Vec::new();
        let mut counts: BTreeMap<(ThingKind, ChangeAction), usize> = BTreeMap::new();
        for id in self.changed_ids() {
            let Some(difference) = Difference::of(before, self, id) else {
                continue;
            };
            if self.is_routine(before, &difference) || self.is_noted(&difference) {
                continue;
            }
            let (kind, action) = (difference.thing.kind, difference.action);
            let count = counts.entry((kind, action)).or_default();
            if *count >= MOST_LISTED {
                *count += 1;
            } else if let Some(detail) = detail_of(&difference) {
                *count += 1;
                let subject = difference.thing.name;
                entries.push(audit::insert(
                    self.now,
                    actor,
                    &act_of(kind, action),
                    subject,
                    &detail,
                ));
            }
        }
        for ((kind, action), count) in counts {
            if count > MOST_LISTED {
                let subject = format!("{} more", count - MOST_LISTED);
                let detail = format!("{count} in all, in one change");
                entries.push(audit::insert(
                    self.now,
                    actor,
                    &act_of(kind, action),
                    &subject,
                    &detail,
                ));
            }
        }
        for entry in entries {
            self.batch.push(entry);
        }
    }

    /// Accounts have entries of their own, and the rest is nobody's decision.
    fn is_routine(&self, before: &Catalog, difference: &Difference<'_>) -> bool {
        let thing = &difference.thing;
        match thing.kind {
            ThingKind::User => true,
            ThingKind::Team | ThingKind::View => false,
            ThingKind::Channel => thing.channel().is_some_and(|channel| {
                let comes_with_account = channel.is_site_address && difference.former.is_none();
                channel.is_for_consumer() || comes_with_account
            }),
            // A consumer renews its subscription all day long.
            ThingKind::Subscription => {
                let former = before.subscriptions.get(&SubscriptionId(thing.id));
                difference.former.is_some() && former.is_some_and(|former| former.is_for_consumer())
            }
            ThingKind::Silence => {
                let former = before.silences.get(&SilenceId(thing.id));
                difference.action == ChangeAction::Delete
                    && former.is_some_and(|former| former.has_ended(self.now))
            }
        }
    }

    fn is_noted(&self, difference: &Difference<'_>) -> bool {
        let thing = &difference.thing;
        let acts: &[&str] = match thing.kind {
            ThingKind::Team => &[
                "team.put",
                "team.delete",
                "team.join",
                "team.leave",
                "rotation.put",
                "rotation.delete",
            ],
            ThingKind::View => &["view.put", "view.delete"],
            ThingKind::Channel => &["channel.disable"],
            _ => return false,
        };
        let subject = match thing.channel() {
            Some(channel) => self.kinds.label(channel).to_lowercase(),
            None => thing.name.to_lowercase(),
        };
        let is_noted = |&act: &&str| self.auditing.noted.contains(&(act.into(), subject.clone()));
        acts.iter().any(is_noted)
    }
}

fn act_of(kind: ThingKind, action: ChangeAction) -> String {
    format!("{}.{}", kind.name(), action.name())
}

/// Gives `None` for a change that has changed nothing.
fn detail_of(difference: &Difference<'_>) -> Option<String> {
    let thing = &difference.thing;
    let mut fields = difference.field_names();
    if let Some(former) = &difference.former {
        if let (Some(former), Some(channel)) = (former.channel(), thing.channel()) {
            if former.secret != channel.secret {
                fields.push("secret".into());
            }
            if former.confirmed != channel.confirmed {
                fields.push("confirmed".into());
            }
        }
        if fields.is_empty() {
            return None;
        }
    }

    let mut parts = Vec::from_iter(thing.owner_name().map(|owner| format!("of {owner}")));
    if !fields.is_empty() {
        parts.push(format!("fields: {}", fields.join(", ")));
    }
    Some(parts.join("; "))
}
