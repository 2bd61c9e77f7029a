//! Applying a publication. Previews and back-tests go the same way.

use std::collections::BTreeSet;

use xsieve_filter::{Document, Node, OverBudget, Records};

use super::budgets::Budgets;
use super::context::read_key;
use super::transitions::Cause;
use super::{Key, Scope, ScopeUpdate};
use crate::catalog::{EDITION, Mode};
use crate::{Error, Result, SubscriptionId};

/// The subscriptions that ran out of budget. Their alerts stay as they are.
pub(super) type Undecided = BTreeSet<SubscriptionId>;

pub(super) fn view_over_budget(_: OverBudget) -> Error {
    Error::invalid("the view's split, key or remove exceeds its step budget on this data")
}

impl ScopeUpdate<'_> {
    /// Applies a publication. After an error the scope may be half changed, and must be rolled
    /// back.
    pub fn publish(&mut self, scope: &mut Scope, docs: &mut [Document]) -> Result {
        let matchers = self.catalog.matchers_for(self.view);
        self.forget_untold_owners(scope);
        self.instant += 1;
        let mode = self.view.spec().mode;
        self.budgets = Budgets::in_scope(self.catalog, &scope.facts, mode, self.now).into();

        let replaced: usize = docs.iter().map(Document::replaced_characters).sum();
        if replaced > 0 {
            self.warn(format!(
                "{replaced} characters that XML forbids were replaced"
            ));
        }

        let undecided = match mode {
            Mode::Snapshot => {
                self.evaluate_snapshot(scope, docs, self.now, &matchers, Cause::Publication)?
            }
            Mode::Update | Mode::Stream => self.evaluate_each_record(scope, docs, &matchers)?,
        };
        if self.changes.receipt.records == 0 && self.view.split.is_some() {
            self.warn("split selects no element, so the publication holds no record".into());
        }

        self.budgets
            .close(self.catalog, &mut scope.facts, undecided, self.now);
        self.changes.steps.extend(self.budgets.taken());
        if !scope.tracks().is_empty() {
            scope.tracks_mut().sweep(self.now);
        }
        self.release_inhibited(scope);
        self.note_publication(scope);
        Ok(())
    }

    fn note_publication(&self, scope: &mut Scope) {
        scope.silent_since = self.now;
        self.note_pause(scope);

        let facts = &mut scope.facts;
        if facts.publications == 0 {
            facts.first_published_at = self.now;
            facts.edition = EDITION;
            facts.fields = self.view.fields.fingerprints.clone();
        }
        facts.publications += 1;
        facts.published_at = self.now;
        facts.records = self.changes.receipt.records;
        facts.rule = self.view.rule;
        facts.stale = false;
    }

    /// Finds a document's records and the key of each, and counts them in the receipt.
    pub(super) fn split(&mut self, doc: &Document) -> Result<(Vec<Node>, Vec<Key>)> {
        let nodes = match &self.view.split {
            Some(split) => split.on(doc).select(Node::ROOT).map_err(view_over_budget)?,
            None => Vec::new(),
        };
        let earlier_records = self.changes.receipt.records as usize;
        self.catalog
            .limits
            .check_records(earlier_records + nodes.len())?;
        let records: Vec<Node> = Records::new(doc, &nodes).nodes().collect();

        let mut key_rule = self.view.key.as_ref().map(|key| key.on(doc));
        let mut keys = Vec::with_capacity(nodes.len());
        for &node in &records {
            keys.push(read_key(key_rule.as_mut(), node).map_err(view_over_budget)?);
        }

        if keys.iter().any(|key| key.as_deref() == Some("")) {
            self.warn("the key of some record is empty".into());
        }
        self.changes.receipt.records += keys.len() as u64;
        Ok((records, keys))
    }
}
