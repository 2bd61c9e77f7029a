//! Re-evaluating a scope's stored data after the catalog has changed.
//!
//! `catalog/versions.rs` says when that is needed, and for which subscriptions.

use super::publish::Undecided;
use super::records::{LoneRecord, RecordRun};
use super::transitions::Cause;
use super::{Input, Scope, ScopeUpdate, read_stored};
use crate::catalog::{CatalogVersion, DividedMatchers, Matchers};
use crate::journal::Decision;
use crate::trends::Past;
use crate::{Result, SubscriptionId};

impl ScopeUpdate<'_> {
    /// Brings the alerts in line with subscriptions and a view that changed since the scope was
    /// last re-evaluated. `past` is for its [`Scope::untracked_calls`], if it has any.
    pub fn reevaluate(
        &mut self,
        scope: &mut Scope,
        mut input: Option<Input>,
        past: Option<Past>,
    ) -> Result {
        self.upgrade(scope, &mut input)?;
        self.update_tracks(scope, past);

        let fields = &self.view.fields.fingerprints;
        self.edited_fields = fields.edited_since(&scope.facts.fields);

        let catalog = self.catalog;
        let version = scope.facts.evaluated;
        let changed;
        let matchers = if catalog.reopens(self.view, version) {
            catalog.matchers_for(self.view)
        } else {
            changed = self.matchers_of_changes_since(version)?;
            changed.matchers()
        };

        if let Some(input) = input {
            let undecided = self.match_again(scope, input, &matchers, version)?;
            // An edit may have made an expression cheaper.
            let is_unchanged = |id: &SubscriptionId| {
                let subscription = catalog.subscriptions.get(id);
                subscription.is_some_and(|subscription| subscription.since <= version)
            };
            scope.facts.over_budget.retain(is_unchanged);
            scope.facts.over_budget.extend(undecided);
            // A publication in this same update could hide that stored records went unseen.
            self.tell_of_budgets(scope);
            self.changes.steps.extend(self.budgets.taken());
        }

        if scope.facts.rule != self.view.rule {
            // The stored records no longer fit the view.
            self.changes.journal.add(&Decision::RemoveAllRecords);
            scope.facts.usual_root = None;
        }
        scope.facts.rule = self.view.rule;
        scope.facts.fields.clone_from(fields);
        scope.facts.evaluated = catalog.version;
        Ok(())
    }

    /// The matchers of just those subscriptions to this scope that changed after the version.
    fn matchers_of_changes_since(&self, version: CatalogVersion) -> Result<DividedMatchers> {
        let changed = self.catalog.changed_since(version);
        let covering = changed.filter(|subscription| {
            subscription
                .policy()
                .covers(self.view.name(), self.scope_name)
        });
        DividedMatchers::new(self.catalog, self.view, covering)
    }

    fn match_again(
        &mut self,
        scope: &mut Scope,
        input: Input,
        matchers: &Matchers<'_>,
        version: CatalogVersion,
    ) -> Result<Undecided> {
        let cause = Cause::Reevaluation { after: version };
        let mut undecided = Undecided::new();
        match input {
            Input::Snapshot(body) => {
                let mut docs = read_stored(&body)?;
                let at = scope.facts.published_at;
                match self.evaluate_snapshot(scope, &mut docs, at, matchers, cause) {
                    Ok(ids) => {
                        undecided = ids;
                        // Another `split` finds other records in the same publication.
                        scope.facts.records = self.changes.receipt.records;
                    }
                    // An error here would come back for ever. The publisher gets it with the next
                    // publication instead.
                    Err(error) => {
                        self.warn(error.to_string());
                        // Nothing has been seen to keep within its budget.
                        undecided.clone_from(&scope.facts.over_budget);
                    }
                }
            }
            Input::Records(records) => {
                let mut run = RecordRun::new(self, matchers, cause);
                for record in &records {
                    let (mut event, node) = record.parse()?;
                    let lone = LoneRecord::of_stored(record, &mut event, node);
                    if let Err(error) = self.evaluate_record(scope, lone, &mut run) {
                        self.warn(error.to_string());
                    }
                }
                undecided = run.finish();
            }
        }
        Ok(undecided)
    }
}
