//! Carrying a scope over from the release that stored it, with no alert lost and nothing told
//! twice.
//!
//! Two things can differ. A recipe's key may have been mended, and `watch` once saw only the first
//! of several values.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use xsieve_filter::{Node, OverBudget, XPath};

use super::context::{EvaluationContext, RecordPosition, SplitDocument, read_key};
use super::stored::StoredDocument;
use super::{Alert, Details, Input, Key, Scope, ScopeUpdate, StoredRecord};
use crate::catalog::{Catalog, EDITION, Subscription, View};
use crate::journal::Decision;
use crate::{Result, SubscriptionId};

/// A record of the scope's current data, under its present key.
#[derive(Clone)]
struct KeyedRecord {
    key: Key,
    position: RecordPosition,
}

/// A record that takes an alert over, with the node that the alert's subscription selects in it.
struct Heir {
    record: KeyedRecord,
    selected: Option<Node>,
}

/// The nodes that a subscription selects in one document, by the number of their record.
type NodesByRecord = HashMap<Option<usize>, Vec<Node>>;

/// The scope's current data, by the keys that its alerts are stored under.
struct UpgradeData<'d> {
    by_stored_key: HashMap<Key, Vec<KeyedRecord>>,
    context: EvaluationContext<'d>,
    /// The selections are kept by subscription and document.
    selections: HashMap<(SubscriptionId, usize), NodesByRecord>,
}

impl<'a> ScopeUpdate<'a> {
    /// Does nothing for a scope that is up to date. Stored records get their present keys.
    pub(super) fn upgrade(&mut self, scope: &mut Scope, input: &mut Option<Input>) -> Result {
        let stored_rule = scope.facts.rule;
        let is_rekeyed = self.view.had_rule(stored_rule);
        let has_old_alerts = scope.facts.edition != EDITION
            && scope.alerts.count() > 0
            && stored_rule == self.view.rule;
        scope.facts.edition = EDITION;
        if !is_rekeyed && !has_old_alerts {
            return Ok(());
        }

        let docs = self.read_input(scope, input.as_ref())?;
        let split_docs: Vec<_> = docs.iter().map(StoredDocument::split).collect();
        let former_key = match &self.view.former {
            Some(former) if is_rekeyed => Some(&former.key),
            _ => None,
        };
        // Without its keys nothing can be carried over, and the scope is re-evaluated as after any
        // change of key.
        let Ok(mut data) = UpgradeData::new(self.catalog, self.view, former_key, &split_docs)
        else {
            return Ok(());
        };

        if is_rekeyed && let Some(Input::Records(records)) = input {
            self.rekey_records(scope, records, &data);
        }
        scope.facts.rule = self.view.rule;
        let stored_keys: Vec<Key> = scope.alerts.keys().cloned().collect();
        let mut by_key: HashMap<Key, Vec<Alert>> = HashMap::default();
        for stored_key in &stored_keys {
            for alert in scope.alerts.of_record(stored_key) {
                for (key, mut carried) in self.carry(alert, stored_key, stored_rule, &mut data) {
                    self.save_if_changed(&mut carried);
                    by_key.entry(key).or_default().push(carried);
                }
            }
            scope.alerts.set_record(stored_key, &[], None);
        }
        for (key, mut alerts) in by_key {
            Alert::sort(&mut alerts);
            scope.alerts.set_unsettled(&key, &alerts);
        }
        Ok(())
    }

    fn read_input(&self, scope: &Scope, input: Option<&Input>) -> Result<Vec<StoredDocument>> {
        match input {
            Some(Input::Snapshot(body)) => {
                StoredDocument::of_publication(self.view, body, scope.facts.published_at)
            }
            Some(Input::Records(records)) => {
                let read = |record| StoredDocument::of_record(self.view, record);
                records.iter().map(read).collect()
            }
            None => Ok(Vec::new()),
        }
    }

    /// In update mode each stored record is a document of its own, in the same order.
    fn rekey_records(
        &mut self,
        scope: &mut Scope,
        records: &mut [StoredRecord],
        data: &UpgradeData<'_>,
    ) {
        self.changes.journal.add(&Decision::RemoveAllRecords);
        scope.facts.lifetimes.expiries.clear();

        for KeyedRecord { key, position } in data.by_stored_key.values().flatten() {
            if position.record.is_none() {
                continue;
            }
            let Some(record) = records.get_mut(position.doc) else {
                continue;
            };
            record.key = key.clone();
            self.changes.journal.add_record(record, None);

            let doc = data.context.document(position.doc).doc;
            let node = data.context.node(*position);
            // A record whose expiry cannot be worked out stays until it is replaced.
            let _ = self.note_expiry(scope, doc, node, key);
        }
    }

    /// The alert under its present key. Where it stood for several records that now have a key
    /// each, each gets a copy, which has been heard and acknowledged as the alert was.
    fn carry<'d>(
        &mut self,
        mut alert: Alert,
        stored_key: &Key,
        stored_rule: u32,
        data: &mut UpgradeData<'d>,
    ) -> Vec<(Key, Alert)>
    where
        'a: 'd,
    {
        let subscription = match self.catalog.subscriptions.get(&alert.subscription) {
            Some(subscription) if alert.rule == stored_rule ^ subscription.policy().rule => {
                subscription
            }
            _ => return vec![(stored_key.clone(), alert)],
        };
        alert.unsaved |= stored_rule != self.view.rule;
        alert.rule = self.key_rule(subscription);

        let heirs = data.heirs_of(&alert, subscription, stored_key);
        if heirs.is_empty() {
            return vec![(stored_key.clone(), alert)];
        }

        if alert.is_open() {
            self.inhibitors.note_ended(&alert);
        }
        let mut carried = Vec::new();
        for heir in heirs {
            let mut successor = alert.clone();
            successor.key = Alert::joined_key(&heir.record.key, alert.part.as_ref());
            let is_copy = !carried.is_empty();
            if is_copy {
                successor.id = self.next_alert_id();
                successor.is_new = true;
            }

            let position = heir.record.position;
            let watched = data.context.watched(subscription, position);
            let reads_differently = watched.is_ok_and(|watched| watched != alert.details.watched);
            if alert.is_open() {
                if is_copy || reads_differently {
                    let details = data
                        .context
                        .details(self, subscription, position, heir.selected);
                    replace_details_unnoticed(&mut successor, details);
                }
                self.inhibitors.note_opened(&successor);
            }
            carried.push((heir.record.key, successor));
        }
        carried
    }
}

/// The channels are not told of the new watched value, unless a change was still to be told anyway.
fn replace_details_unnoticed(alert: &mut Alert, details: Arc<Details>) {
    if let Some(heard) = &mut alert.heard
        && heard.watched == alert.details.watched
    {
        heard.watched.clone_from(&details.watched);
    }
    alert.details = details;
    alert.unsaved = true;
}

impl<'d> UpgradeData<'d> {
    /// Without a `former_key`, the alerts are stored under the present keys.
    fn new(
        catalog: &'d Catalog,
        view: &View,
        former_key: Option<&XPath>,
        docs: &'d [SplitDocument<'d>],
    ) -> Result<Self, OverBudget> {
        let mut by_stored_key: HashMap<Key, Vec<KeyedRecord>> = HashMap::default();
        for (doc, split) in docs.iter().enumerate() {
            let mut present_rule = view.key.as_ref().map(|key| key.on(split.doc));
            let mut former_rule = former_key.map(|key| key.on(split.doc));
            for (record, node) in split.records.nodes().enumerate() {
                let key = read_key(present_rule.as_mut(), node)?;
                let stored_key = read_key(former_rule.as_mut(), node)?.or_else(|| key.clone());
                let position = RecordPosition::of_record(doc, record);
                by_stored_key
                    .entry(stored_key)
                    .or_default()
                    .push(KeyedRecord { key, position });
            }

            let whole = KeyedRecord {
                key: None,
                position: RecordPosition::outside_records(doc),
            };
            by_stored_key.entry(None).or_default().push(whole);
        }
        Ok(Self {
            by_stored_key,
            context: EvaluationContext::new(catalog, docs),
            selections: HashMap::default(),
        })
    }

    /// The records that an alert stands for, one for each present key.
    fn heirs_of(
        &mut self,
        alert: &Alert,
        subscription: &'d Subscription,
        stored_key: &Key,
    ) -> Vec<Heir> {
        let candidates = self
            .by_stored_key
            .get(stored_key)
            .cloned()
            .unwrap_or_default();

        let mut heirs = Vec::new();
        if alert.is_open() {
            let mut keys = HashSet::default();
            for record in &candidates {
                let selected = self.selected_in(record.position, alert, subscription);
                if selected.is_some() && keys.insert(&record.key) {
                    heirs.push(Heir {
                        record: record.clone(),
                        selected,
                    });
                }
            }
        }

        if heirs.is_empty() {
            let holds_it_open = candidates
                .iter()
                .find(|record| !self.context.is_clear(subscription, record.position));
            if let Some(record) = holds_it_open.or(candidates.first()) {
                heirs.push(Heir {
                    record: record.clone(),
                    selected: None,
                });
            }
        }
        heirs
    }

    /// The first node in a record that would keep the alert open.
    fn selected_in(
        &mut self,
        position: RecordPosition,
        alert: &Alert,
        subscription: &'d Subscription,
    ) -> Option<Node> {
        let context = &self.context;
        let by_record = self
            .selections
            .entry((subscription.id(), position.doc))
            .or_insert_with(|| select_by_record(context, subscription, position.doc));

        let nodes = by_record.get(&position.record)?;
        nodes.iter().copied().find(|&node| {
            let part = self
                .context
                .part(subscription, position.doc, node)
                .unwrap_or(None);
            part.as_deref() == alert.part.as_deref()
        })
    }
}

fn select_by_record(
    context: &EvaluationContext<'_>,
    subscription: &Subscription,
    doc: usize,
) -> NodesByRecord {
    let split = context.document(doc);
    let mut by_record = NodesByRecord::default();
    for node in context.selected_nodes(subscription, doc) {
        let record = split.records.containing(node);
        by_record.entry(record).or_default().push(node);
    }
    by_record
}
