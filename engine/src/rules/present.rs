//! What the subscriptions of open alerts read in a scope's current data.
//!
//! An alert stores only the values that it opened with. Storing the present ones would have every
//! publication write every open alert, so they are worked out when someone is to see them.

use std::sync::Arc;

use foldhash::HashMap;
use xsieve_filter::{Node, Trend};

use super::context::{EvaluationContext, RecordPosition};
use super::owned::{OwnedRecord, for_each_owned};
use super::stored::StoredDocument;
use super::{Alert, Details, Key, StoredRecord};
use crate::catalog::{Catalog, EventSelector, OwnerNames, Subscription, View};
use crate::trends::{Subject, Tracks, own_series_key};
use crate::{Result, Time};

/// A snapshot, or one record in update mode, ready to be read.
#[derive(Clone)]
pub struct CurrentData {
    docs: Vec<StoredDocument>,
    positions: HashMap<Key, Vec<RecordPosition>>,
    /// Whatever is selected in the document counts for its one record.
    is_lone_record: bool,
}

/// The same for alerts whose subscriptions see only their owners' records.
#[derive(Default)]
pub struct OwnedData(HashMap<Key, Vec<(OwnerNames, StoredRecord)>>);

impl OwnedData {
    pub fn of_snapshot(view: &View, body: &[u8], at: Time) -> Result<Self> {
        let mut data = Self::default();
        for_each_owned(view, body, at, |key, owned| {
            data.add(key, owned, at);
            Ok(())
        })?;
        Ok(data)
    }

    pub fn of_record(view: &View, record: &StoredRecord) -> Result<Self> {
        let mut data = Self::default();
        let (event, node) = record.parse()?;
        if let Some(owned) = OwnedRecord::new(view, &event, node) {
            data.add(record.key.clone(), owned, record.at);
        }
        Ok(data)
    }

    fn add(&mut self, key: Key, owned: OwnedRecord<'_>, at: Time) {
        let record = owned.to_stored(key.clone(), at);
        self.0.entry(key).or_default().push((owned.names, record));
    }

    /// Gives `None` unless the alert's record is there, and is still its owner's.
    pub fn of_alert(
        &self,
        catalog: &Catalog,
        view: &View,
        alert: &Alert,
    ) -> Result<Option<CurrentData>> {
        let is_owner = |names: &OwnerNames| {
            let holders = catalog.holders_of(names);
            holders.iter().any(|holder| holder.number() == alert.owner)
        };
        let mut records = self.0.get(&alert.record_key()).into_iter().flatten();
        let Some((names, record)) = records.find(|(names, _)| is_owner(names)) else {
            return Ok(None);
        };

        let mut data = CurrentData::of_record(view, record)?;
        // These keys serve only to find the series.
        data.docs[0].keys = vec![own_series_key(names, &record.key)];
        Ok(Some(data))
    }
}

/// The first node that a subscription selects, for each record and value of its own `key`.
type SelectedNodes = HashMap<(RecordPosition, Option<String>), Node>;

impl CurrentData {
    pub fn of_snapshot(view: &View, body: &[u8], at: Time) -> Result<Self> {
        let mut data = Self {
            docs: Vec::new(),
            positions: HashMap::default(),
            is_lone_record: false,
        };
        for stored in StoredDocument::of_publication(view, body, at)? {
            data.add_document(stored);
        }
        Ok(data)
    }

    pub fn of_record(view: &View, record: &StoredRecord) -> Result<Self> {
        let mut data = Self {
            docs: vec![StoredDocument::of_record(view, record)?],
            positions: HashMap::default(),
            is_lone_record: true,
        };
        data.add_position(record.key.clone(), RecordPosition::ONLY_RECORD);
        Ok(data)
    }

    fn add_document(&mut self, stored: StoredDocument) {
        let doc = self.docs.len();
        self.add_position(None, RecordPosition::outside_records(doc));

        for (record, key) in stored.keys.iter().enumerate() {
            self.add_position(key.clone(), RecordPosition::of_record(doc, record));
        }
        self.docs.push(stored);
    }

    fn add_position(&mut self, key: Key, position: RecordPosition) {
        self.positions.entry(key).or_default().push(position);
    }

    /// A copy in which these calls have their results.
    pub fn with_results(&self, calls: &[Arc<Trend>], tracks: &Tracks) -> Self {
        let mut data = self.clone();
        for StoredDocument { doc, records, keys } in &mut data.docs {
            let subjects = match (&records[..], &keys[..]) {
                ([record], [key]) if self.is_lone_record => {
                    vec![Subject::alone(key.clone(), *record)]
                }
                _ => Subject::all_in(doc, records, keys),
            };
            for call in calls {
                tracks.show_unpaid(call, doc, &subjects);
            }
        }
        data
    }

    /// The present details of one subscription's alerts, without events. An alert of which the data
    /// has nothing gets `None`.
    pub fn read(
        &self,
        catalog: &Catalog,
        view: &View,
        subscription: &Subscription,
        alerts: &[&Alert],
    ) -> Vec<Option<Details>> {
        let split_docs: Vec<_> = self.docs.iter().map(StoredDocument::split).collect();
        let mut context = EvaluationContext::new(catalog, &split_docs);
        context.view = Some(view);
        let selected = self.select(subscription, &mut context);

        let details_of = |alert: &&Alert| {
            let (position, node) = self.locate(alert, &selected, &context)?;
            let mut details = context.details_without_event(subscription, position, Some(node));
            fall_back_on_opening_message(&mut details, alert);
            Some(details)
        };
        alerts.iter().map(details_of).collect()
    }

    /// Those of the alerts whose records a silence with this `xpath` would select.
    pub fn selected_by<'a>(
        &self,
        catalog: &Catalog,
        selector: &EventSelector,
        alerts: &'a [Alert],
    ) -> Vec<&'a Alert> {
        let split_docs: Vec<_> = self.docs.iter().map(StoredDocument::split).collect();
        let mut context = EvaluationContext::new(catalog, &split_docs);
        let mut selected = Vec::new();
        for alert in alerts {
            let positions = self.positions.get(&alert.record_key());
            if let Some(&position) = positions.and_then(|positions| positions.first())
                && context.is_selected(selector, position, None)
            {
                selected.push(alert);
            }
        }
        selected
    }

    fn select<'d>(
        &self,
        subscription: &'d Subscription,
        context: &mut EvaluationContext<'d>,
    ) -> SelectedNodes {
        let mut selected = SelectedNodes::default();

        for doc in 0..self.docs.len() {
            let split = context.document(doc);
            let mut nodes = context.selected_nodes(subscription, doc);
            // An expression that is merely true selects the root, which says nothing of any record.
            nodes.retain(|&node| node != Node::ROOT);
            for node in nodes {
                let record = if self.is_lone_record {
                    Some(0)
                } else {
                    split.records.containing(node)
                };
                let position = RecordPosition { doc, record };
                let part = context.part(subscription, doc, node).unwrap_or(None);
                selected.entry((position, part)).or_insert(node);
            }
        }
        selected
    }

    /// The record and the node whose values are the alert's.
    fn locate(
        &self,
        alert: &Alert,
        selected: &SelectedNodes,
        context: &EvaluationContext<'_>,
    ) -> Option<(RecordPosition, Node)> {
        let positions = self.positions.get(&alert.record_key())?;
        for &position in positions {
            let part = alert.part.as_deref().map(String::from);
            if let Some(&node) = selected.get(&(position, part)) {
                return Some((position, node));
            }
        }

        // An alert that `clear` holds open selects nothing. It takes the record's values, unless
        // those might be another part's.
        if alert.part.is_some() {
            return None;
        }
        let position = *positions.first()?;
        Some((position, context.node(position)))
    }
}

/// An alert stays open while its values are unknown, and "NaN% full" would tell nobody that.
fn fall_back_on_opening_message(present: &mut Details, alert: &Alert) {
    if let Some(message) = &mut present.message
        && let Some(opening) = &alert.details.message
        && message.contains("NaN")
        && !opening.contains("NaN")
    {
        *message = format!("No value now. Earlier: {opening}");
    }
}
