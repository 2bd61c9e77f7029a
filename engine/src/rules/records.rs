//! Evaluating updates and streams, in which each record is news by itself.

use xsieve_filter::{Document, Evaluation, Node};

use super::context::{EvaluationContext, RecordPosition, SplitDocument};
use super::matching::RecordMatches;
use super::publish::{Undecided, view_over_budget};
use super::transitions::{Cause, Presence};
use super::{Key, Scope, ScopeUpdate, StoredRecord};
use crate::Result;
use crate::catalog::{Matcher, Mode};

impl ScopeUpdate<'_> {
    pub(super) fn evaluate_each_record(
        &mut self,
        scope: &mut Scope,
        docs: &mut [Document],
        matchers: &[&Matcher],
    ) -> Result<Undecided> {
        let mut undecided = Undecided::new();
        for doc in docs {
            doc.set_time(self.now.seconds());
            let (split, keys) = self.split(doc)?;
            let mut remove_rule = self.view.remove.as_ref().map(|remove| remove.on(doc));

            for ((number, node), key) in split.records.nodes().enumerate().zip(keys) {
                self.instant += 1;
                let is_in_force = self
                    .take_effect(scope, doc, node, &key)
                    .map_err(view_over_budget)?;
                if !is_in_force || removes_its_key(remove_rule.as_mut(), node)? {
                    self.remove_record(scope, key);
                    continue;
                }

                let record = StoredRecord::of(doc, &split.records, number, key, self.now);
                self.evaluate_record(scope, &record, matchers, Cause::Publication, &mut undecided)?;
                self.release_inhibited(scope);
                if self.view.spec().mode == Mode::Update {
                    self.changes
                        .records
                        .insert(record.key.clone(), Some(record));
                }
            }
        }
        Ok(undecided)
    }

    /// Evaluates a record alone, as its event: whatever is selected counts for it.
    pub(super) fn evaluate_record(
        &mut self,
        scope: &mut Scope,
        record: &StoredRecord,
        matchers: &[&Matcher],
        cause: Cause,
        undecided: &mut Undecided,
    ) -> Result {
        let (doc, node) = record.parse()?;
        let split_docs = [SplitDocument::new(&doc, &[node])];
        let mut context = EvaluationContext::new(self.catalog, &split_docs);

        let position = RecordPosition::ONLY_RECORD;
        let mut matches = RecordMatches {
            positions: vec![position],
            hits: Vec::new(),
        };
        self.find_hits(
            &doc,
            matchers,
            &mut context,
            |_| position,
            |hit| matches.hits.push(hit),
        );
        matches.sort_and_dedup();

        let presence = Presence::Seen(&matches);
        if let Some(alerts) = self.observe(scope, &record.key, presence, cause, &mut context) {
            self.settle_record(scope, &record.key, alerts);
        }
        undecided.extend(context.undecided);
        Ok(())
    }

    /// Deletes a key. Its open alerts are gone.
    pub(super) fn remove_record(&mut self, scope: &mut Scope, key: Key) {
        let mut no_data = EvaluationContext::new(self.catalog, &[]);
        let cause = Cause::Publication;
        if let Some(alerts) = self.observe(scope, &key, Presence::Removed, cause, &mut no_data) {
            self.settle_record(scope, &key, alerts);
        }

        scope.facts.lifetimes.set_expiry(&key, None);
        self.changes.records.insert(key, None);
    }
}

fn removes_its_key(remove_rule: Option<&mut Evaluation<'_>>, record: Node) -> Result<bool> {
    match remove_rule {
        Some(rule) => rule.boolean(record).map_err(view_over_budget),
        None => Ok(false),
    }
}
