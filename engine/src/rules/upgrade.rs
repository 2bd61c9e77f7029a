//! Carrying a scope over from the release that stored it, with no alert lost and nothing told
//! twice.
//!
//! Two things can differ. A recipe's key may have been mended, and `watch` once saw only the first
//! of several values.

use foldhash::HashMap;
use xsieve_filter::{Document, Node, OverBudget, Records};

use super::evaluate::split_stored;
use super::evidence::{EvaluationContext, Place, bounded};
use super::{Alert, Input, Key, Scope, ScopeUpdate};
use crate::catalog::{EDITION, Subscription};
use crate::{AlertId, Result, SubscriptionId};

/// A record of the scope's current data, under its present key.
#[derive(Clone)]
struct StoredAlert {
    key: Key,
    place: Place,
}

/// The scope's current data, by the keys that its alerts are stored under.
struct Data<'d> {
    docs: &'d [(&'d Document, Records<'d>)],
    by_stored_key: HashMap<Key, Vec<StoredAlert>>,
    evidence: EvaluationContext<'d>,
    /// For a subscription and a document: the selected nodes in each record.
    selections: HashMap<(SubscriptionId, usize), HashMap<Option<usize>, Vec<Node>>>,
}

impl<'a> ScopeUpdate<'a> {
    /// Does nothing for a scope that is up to date. Stored records get their present keys.
    pub(super) fn upgrade(&mut self, scope: &mut Scope, input: &mut Option<Input>) -> Result {
        let is_rekeyed = self.view.had_rule(scope.facts.rule);
        let is_current = std::mem::replace(&mut scope.facts.edition, EDITION) == EDITION;
        if !is_rekeyed
            && (is_current || scope.alerts.is_empty() || scope.facts.rule != self.view.rule)
        {
            return Ok(());
        }
        let parsed = self.parse(scope, input.as_ref())?;
        let docs: Vec<_> = parsed
            .iter()
            .map(|(doc, nodes)| (doc, Records::new(doc, nodes)))
            .collect();
        // Without its keys nothing can be carried over, and the review goes on as after any change
        // of key.
        let Ok(mut data) = self.locate(&docs, is_rekeyed) else {
            return Ok(());
        };
        if is_rekeyed && let Some(Input::Records(records)) = input {
            self.rekey_records(scope, records, &data);
        }
        let stored_rule = std::mem::replace(&mut scope.facts.rule, self.view.rule);
        for (stored_key, alerts) in std::mem::take(&mut scope.alerts) {
            for alert in alerts {
                for (key, alert) in self.carry(alert, &stored_key, stored_rule, &mut data) {
                    scope.alerts.entry(key).or_default().push(alert);
                }
            }
        }
        for alerts in scope.alerts.values_mut() {
            alerts.sort_by(|a, b| a.identity().cmp(&b.identity()));
        }
        Ok(())
    }

    /// Each document, with its records.
    fn parse(&self, scope: &Scope, input: Option<&Input>) -> Result<Vec<(Document, Vec<Node>)>> {
        match input {
            Some(Input::Snapshot(body)) => split_stored(self.view, body, scope.facts.published_at),
            Some(Input::Records(records)) => {
                let mut parsed = Vec::new();
                for record in records {
                    let (doc, node) = record.parse()?;
                    parsed.push((doc, vec![node]));
                }
                Ok(parsed)
            }
            None => Ok(Vec::new()),
        }
    }

    fn locate<'d>(
        &self,
        docs: &'d [(&'d Document, Records<'d>)],
        is_rekeyed: bool,
    ) -> Result<Data<'d>, OverBudget> {
        let former = self.view.former.as_ref().filter(|_| is_rekeyed);
        let mut by_stored_key: HashMap<Key, Vec<StoredAlert>> = HashMap::default();
        for (number, (doc, records)) in docs.iter().enumerate() {
            let mut present_key = self.view.key.as_ref().map(|key| key.on(doc));
            let mut former_key = former.map(|former| former.key.on(doc));
            for (record, node) in records.nodes().enumerate() {
                let key: Key = match &mut present_key {
                    Some(key) => Some(bounded(key.string(node)?).into()),
                    None => None,
                };
                let stored_key = match &mut former_key {
                    Some(key) => Some(bounded(key.string(node)?).into()),
                    None => key.clone(),
                };
                let place = Place {
                    doc: number,
                    record: Some(record),
                };
                by_stored_key
                    .entry(stored_key)
                    .or_default()
                    .push(StoredAlert { key, place });
            }
            let whole = StoredAlert {
                key: None,
                place: Place {
                    doc: number,
                    record: None,
                },
            };
            by_stored_key.entry(None).or_default().push(whole);
        }
        Ok(Data {
            docs,
            by_stored_key,
            evidence: EvaluationContext::new(docs),
            selections: HashMap::default(),
        })
    }

    /// In update mode each stored record is a document of its own, in the same order.
    fn rekey_records(
        &mut self,
        scope: &mut Scope,
        records: &mut [super::StoredRecord],
        data: &Data<'_>,
    ) {
        for record in records.iter() {
            self.changes.records.insert(record.key.clone(), None);
        }
        scope.facts.lifetimes.forget_expiries();
        for StoredAlert { key, place } in data.by_stored_key.values().flatten() {
            let Some(record) = records
                .get_mut(place.doc)
                .filter(|_| place.record.is_some())
            else {
                continue;
            };
            record.key = key.clone();
            self.changes
                .records
                .insert(key.clone(), Some(record.clone()));
            // A record whose expiry cannot be worked out stays until it is replaced.
            let _ = self.note_expiry(
                scope,
                data.docs[place.doc].0,
                data.evidence.node(*place),
                key,
            );
        }
    }

    /// The alert under its present key. Where it stood for several records that now have a key
    /// each, each gets a copy, which has been heard and acknowledged as the alert was.
    fn carry<'d>(
        &mut self,
        mut alert: Alert,
        stored_key: &Key,
        stored_rule: u32,
        data: &mut Data<'d>,
    ) -> Vec<(Key, Alert)>
    where
        'a: 'd,
    {
        let subscription = self.catalog.subscriptions.get(&alert.subscription);
        let Some(subscription) =
            subscription.filter(|subscription| alert.rule == stored_rule ^ subscription.rule)
        else {
            return vec![(stored_key.clone(), alert)];
        };
        alert.unsaved |= stored_rule != self.view.rule;
        alert.rule = self.key_rule(subscription);
        let records = self.records_of(&alert, subscription, stored_key, data);
        if records.is_empty() {
            return vec![(stored_key.clone(), alert)];
        }
        self.inhibitors
            .count(self.scope_name, &alert, -i64::from(alert.is_open()));
        let mut carried = Vec::new();
        for (StoredAlert { key, place }, selected) in records {
            let mut heir = Alert {
                key: Alert::joined_key(&key, alert.part.as_ref()),
                ..alert.clone()
            };
            let is_copy = !carried.is_empty();
            if is_copy {
                heir.id = AlertId(self.ids.next(self.now));
                heir.is_new = true;
            }
            let watched = data.evidence.watched(subscription, place);
            if alert.is_open()
                && (is_copy || watched.is_ok_and(|watched| watched != alert.details.watched))
            {
                heir.details = data.evidence.details(self, subscription, place, selected);
                heir.unsaved = true;
                // A change that was still to be told stays so.
                if let Some(heard) = heir
                    .heard
                    .as_mut()
                    .filter(|heard| heard.watched == alert.details.watched)
                {
                    heard.watched.clone_from(&heir.details.watched);
                }
            }
            self.inhibitors
                .count(self.scope_name, &heir, i64::from(heir.is_open()));
            carried.push((key, heir));
        }
        carried
    }

    /// The records that an alert stands for, one for each present key, with what is selected in
    /// them.
    fn records_of<'d>(
        &self,
        alert: &Alert,
        subscription: &'d Subscription,
        stored_key: &Key,
        data: &mut Data<'d>,
    ) -> Vec<(StoredAlert, Option<Node>)> {
        let candidates = data
            .by_stored_key
            .get(stored_key)
            .cloned()
            .unwrap_or_default();
        let mut found = Vec::new();
        let mut keys = std::collections::HashSet::new();
        for record in candidates.iter().filter(|_| alert.is_open()) {
            let selected = self.selected_in(record.place, alert, subscription, data);
            if selected.is_some() && keys.insert(record.key.clone()) {
                found.push((record.clone(), selected));
            }
        }
        if found.is_empty() {
            let holds_it_open = candidates
                .iter()
                .find(|record| !data.evidence.is_clear(subscription, record.place));
            found.extend(
                holds_it_open
                    .or(candidates.first())
                    .map(|record| (record.clone(), None)),
            );
        }
        found
    }

    fn selected_in<'d>(
        &self,
        place: Place,
        alert: &Alert,
        subscription: &'d Subscription,
        data: &mut Data<'d>,
    ) -> Option<Node> {
        let (doc, records) = &data.docs[place.doc];
        let xpath = subscription.plain(&self.catalog.options)?;
        let by_record = data
            .selections
            .entry((subscription.id(), place.doc))
            .or_insert_with(|| {
                let mut by_record: HashMap<_, Vec<Node>> = HashMap::default();
                for node in xpath.on(doc).select(Node::ROOT).unwrap_or_default() {
                    by_record
                        .entry(records.containing(node))
                        .or_default()
                        .push(node);
                }
                by_record
            });
        by_record.get(&place.record)?.iter().copied().find(|&node| {
            let part = subscription
                .key
                .as_deref()
                .map(|key| data.evidence.string(subscription, key, place.doc, node));
            part.and_then(Result::ok).as_deref() == alert.part.as_deref()
        })
    }
}
