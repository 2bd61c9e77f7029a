//! One update of one scope: what it works with, and what it has changed so far.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashSet;

use super::audience::Audiences;
use super::budgets::Budgets;
use super::inhibitors::Inhibitors;
use super::{Alert, Changes, Details, Elsewhere, Key, Scope};
use crate::catalog::{Catalog, EditedFields, Matcher, Subscription, View};
use crate::ids::Ids;
use crate::journal::Decision;
use crate::{AlertId, ChannelId, SubscriptionId, Time};

/// Applies inputs to one scope, at one time and under one version of the catalog.
pub struct ScopeUpdate<'a> {
    pub catalog: &'a Catalog,
    pub view: &'a View,
    pub(super) scope_name: &'a str,
    pub now: Time,
    /// This counts the records that came one after another, so that patterns know their order.
    pub(super) instant: u64,
    pub(super) ids: &'a Ids,
    pub(super) inhibitors: Inhibitors,
    pub(super) audiences: Audiences<'a>,
    /// These are of the publication, or the re-evaluation, that is under way.
    pub(super) budgets: Rc<Budgets>,
    /// Only a re-evaluation looks at these.
    pub(super) edited_fields: EditedFields,
    /// These channels have been told that a subscription for owners has ended.
    pub(super) told_of_ends: HashSet<(SubscriptionId, ChannelId)>,
    pub changes: Changes,
}

impl<'a> ScopeUpdate<'a> {
    pub fn new(
        catalog: &'a Catalog,
        view: &'a View,
        scope_name: &'a str,
        ids: &'a Ids,
        now: Time,
    ) -> Self {
        Self {
            catalog,
            view,
            scope_name,
            now,
            instant: 0,
            ids,
            inhibitors: Inhibitors::default(),
            audiences: Audiences::default(),
            budgets: Rc::default(),
            edited_fields: EditedFields::default(),
            told_of_ends: HashSet::default(),
            changes: Changes::default(),
        }
    }

    /// Has `unless` heeded. `known` is what has been found out about other scopes. The update must
    /// end with [`Self::finish_inhibiting`].
    pub fn heeding_inhibitors(mut self, scope: &mut Scope, known: Arc<Elsewhere>) -> Self {
        let matchers = self.catalog.matchers(self.view.name());
        let named = matchers.into_iter().flat_map(Matcher::inhibitors).collect();
        if let Some(local) = scope.inhibitors_of(named) {
            self.inhibitors = Inhibitors::new(local, known);
        }
        self
    }

    /// Gives the guesses about other scopes that the update rests on.
    pub fn finish_inhibiting(&mut self, scope: &mut Scope) -> Elsewhere {
        let (changes, guessed) = std::mem::take(&mut self.inhibitors).finish();
        scope.inhibitor_changes = changes;
        guessed
    }

    /// Cancels every alert, and marks the scope for deletion.
    pub fn delete(&mut self, scope: &mut Scope, cause: &str) {
        let keys: Vec<Key> = scope.alerts.keys().cloned().collect();
        for key in &keys {
            for mut alert in scope.alerts.of_record(key) {
                self.cancel(&mut alert, cause);
                self.save_if_changed(&mut alert);
            }
            scope.alerts.set_record(key, &[], None);
        }
        self.changes.journal.add(&Decision::RemoveAllRecords);
        self.changes.deleted = true;
    }

    /// Adds a warning to the publisher's receipt.
    pub(super) fn warn(&mut self, warning: String) {
        self.changes.receipt.warn(warning);
    }

    /// What an alert's `rule` must be for its key still to mean the same.
    pub(super) fn key_rule(&self, subscription: &Subscription) -> u32 {
        self.view.rule ^ subscription.policy().rule
    }

    pub(super) fn next_alert_id(&self) -> AlertId {
        AlertId(self.ids.next(self.now))
    }

    /// An alert that opens now. It has no key yet.
    pub(super) fn new_alert(
        &self,
        id: AlertId,
        subscription: &Subscription,
        details: Arc<Details>,
    ) -> Alert {
        Alert {
            id,
            subscription: subscription.id(),
            owner: subscription.owner.number(),
            opened_at: self.now,
            rule: self.key_rule(subscription),
            details,
            unsaved: true,
            is_new: true,
            ..Alert::default()
        }
    }
}
