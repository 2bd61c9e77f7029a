//! What the subscriptions of open alerts read in a scope's current data.
//!
//! An alert stores only the values that it opened with. Storing the present ones would have every
//! publication write every open alert, so they are worked out when someone is to see them.

use foldhash::HashMap;
use xsieve_filter::{Document, Node, Options, Records};

use super::evaluate::split_stored;
use super::evidence::{EvaluationContext, Place, bounded};
use super::{Alert, Details, Key, StoredRecord};
use crate::catalog::{Subscription, View};
use crate::{Result, Time};

/// A snapshot, or one record in update mode, ready to be read.
pub struct CurrentData {
    /// Each with its records.
    docs: Vec<(Document, Vec<Node>)>,
    places: HashMap<Key, Vec<Place>>,
    /// Whatever is selected in the document counts for its one record.
    is_lone_record: bool,
}

impl CurrentData {
    pub fn of_snapshot(view: &View, body: &[u8], at: Time) -> Result<Self> {
        let mut data = Self {
            docs: Vec::new(),
            places: HashMap::default(),
            is_lone_record: false,
        };
        for (number, (doc, selected)) in split_stored(view, body, at)?.into_iter().enumerate() {
            let nodes: Vec<Node> = Records::new(&doc, &selected).nodes().collect();
            data.places.entry(None).or_default().push(Place {
                doc: number,
                record: None,
            });
            if let Some(mut key_rule) = view.key.as_ref().map(|key| key.on(&doc)) {
                for (record, &node) in nodes.iter().enumerate() {
                    let Ok(key) = key_rule.string(node) else {
                        break;
                    };
                    let place = Place {
                        doc: number,
                        record: Some(record),
                    };
                    data.places
                        .entry(Some(bounded(key).into()))
                        .or_default()
                        .push(place);
                }
            }
            data.docs.push((doc, nodes));
        }
        Ok(data)
    }

    pub fn of_record(record: &StoredRecord) -> Result<Self> {
        let (doc, node) = record.parse()?;
        let places = [(
            record.key.clone(),
            vec![Place {
                doc: 0,
                record: Some(0),
            }],
        )];
        Ok(Self {
            docs: vec![(doc, vec![node])],
            places: places.into_iter().collect(),
            is_lone_record: true,
        })
    }

    /// The present details of one subscription's alerts, without events. `None` where the data has
    /// nothing of one.
    pub fn read(
        &self,
        subscription: &Subscription,
        options: &Options,
        alerts: &[&Alert],
    ) -> Vec<Option<Details>> {
        let split: Vec<_> = self
            .docs
            .iter()
            .map(|(doc, nodes)| (doc, Records::new(doc, nodes)))
            .collect();
        let mut evidence = EvaluationContext::new(&split);
        let mut selected: HashMap<(Place, Option<String>), Node> = HashMap::default();
        for (number, (doc, records)) in split.iter().enumerate() {
            let xpath = subscription
                .plain(options)
                .filter(|xpath| xpath.selects_nodes());
            for node in xpath
                .and_then(|xpath| xpath.on(doc).select(Node::ROOT).ok())
                .unwrap_or_default()
            {
                let record = if self.is_lone_record {
                    Some(0)
                } else {
                    records.containing(node)
                };
                let part = subscription
                    .key
                    .as_deref()
                    .and_then(|key| evidence.string(subscription, key, number, node).ok());
                selected
                    .entry((
                        Place {
                            doc: number,
                            record,
                        },
                        part,
                    ))
                    .or_insert(node);
            }
        }
        let details_of = |alert: &&Alert| {
            let places = self.places.get(&alert.record_key())?;
            let part = alert.part.as_deref().map(String::from);
            let hit = places
                .iter()
                .find_map(|&place| Some((place, *selected.get(&(place, part.clone()))?)));
            // An alert that `clear` holds open selects nothing. The record's values might be
            // another part's.
            let held_open = places
                .first()
                .filter(|_| part.is_none())
                .map(|&place| (place, evidence.node(place)));
            let (place, node) = hit.or(held_open)?;
            Some(evidence.readings(options, subscription, place, Some(node)))
        };
        alerts.iter().map(details_of).collect()
    }
}
