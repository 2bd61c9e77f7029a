//! The documents of a turn, and what subscriptions' further expressions say of their records.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use xsieve_filter::{Document, Evaluation, Node, Options, OverBudget, Records, XPath};

use super::unknown::{Doubts, Lapse};
use super::{Alert, Details, EventRef, ScopeUpdate};
use crate::SubscriptionId;
use crate::catalog::{MessageSegment, Subscription};
use crate::codec::compress;
pub(super) use crate::keys::bounded;

/// A record, or with no number the rest of a document.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub doc: usize,
    pub record: Option<usize>,
}

pub(super) struct EvaluationContext<'d> {
    docs: &'d [(&'d Document, Records<'d>)],
    /// By the expression's address and the document, so that it has one budget there and shares
    /// what it learns.
    evaluations: HashMap<(usize, usize), Evaluation<'d>>,
    events: HashMap<Place, EventRef>,
    doubts: Doubts,
    /// Subscriptions that ran out of budget: their alerts stay as they are.
    pub undecided: HashSet<SubscriptionId>,
}

impl<'d> EvaluationContext<'d> {
    pub fn new(docs: &'d [(&'d Document, Records<'d>)]) -> Self {
        Self {
            docs,
            evaluations: HashMap::default(),
            events: HashMap::default(),
            doubts: Doubts::default(),
            undecided: HashSet::default(),
        }
    }

    /// The record's element; for a document as a whole, its root element.
    pub fn node(&self, place: Place) -> Node {
        let (doc, records) = &self.docs[place.doc];
        if place.record.is_some() {
            records.node(place.record)
        } else {
            doc.root_element()
        }
    }

    fn evaluation(&mut self, xpath: &'d XPath, doc: usize) -> &mut Evaluation<'d> {
        self.evaluations
            .entry((std::ptr::from_ref(xpath).addr(), doc))
            .or_insert_with(|| xpath.on(self.docs[doc].0))
    }

    pub fn string(
        &mut self,
        of: &Subscription,
        xpath: &'d XPath,
        doc: usize,
        node: Node,
    ) -> Result<String, OverBudget> {
        let value = self.evaluation(xpath, doc).string(node).map(bounded);
        self.undecided.extend(value.is_err().then(|| of.id()));
        value
    }

    pub fn watched(
        &mut self,
        subscription: &'d Subscription,
        place: Place,
    ) -> Result<Option<String>, OverBudget> {
        let Some(watch) = subscription.watch.as_deref() else {
            return Ok(None);
        };
        let values = self.all_values(watch, place);
        if values.is_err() {
            self.undecided.insert(subscription.id());
        }
        values.map(Some)
    }

    /// Each value once, with commas between. A node's state may be a list, and the first need not
    /// be the telling one.
    fn all_values(&mut self, xpath: &'d XPath, place: Place) -> Result<String, OverBudget> {
        let record = self.node(place);
        let values = self.evaluation(xpath, place.doc).strings(record)?;
        let mut seen = HashSet::default();
        let distinct = values
            .iter()
            .map(String::as_str)
            .filter(|value| !value.is_empty() && seen.insert(*value));
        Ok(bounded(distinct.collect::<Vec<_>>().join(", ")))
    }

    /// Whether the record fails to match only because a value has become unknown. A `clear` decides
    /// that by itself.
    pub fn is_unknown(
        &mut self,
        turn: &ScopeUpdate<'_>,
        alert: &Alert,
        subscription: &Subscription,
        place: Place,
    ) -> bool {
        let xpath = subscription.plain(&turn.catalog.options);
        let Some(xpath) = xpath.filter(|_| subscription.clear.is_none()) else {
            return false;
        };
        let (doc, records) = &self.docs[place.doc];
        self.doubts.is_undecided(
            &Lapse {
                alert,
                subscription,
                xpath,
                place,
            },
            doc,
            records,
            turn.now,
        )
    }

    pub fn is_clear(&mut self, subscription: &'d Subscription, place: Place) -> bool {
        let Some(clear) = subscription.clear.as_deref() else {
            return true;
        };
        let node = self.node(place);
        let truth = self.evaluation(clear, place.doc).boolean(node);
        self.undecided
            .extend(truth.is_err().then(|| subscription.id()));
        truth == Ok(true)
    }

    /// What to tell of a record. `selected` is the node that the subscription selects in it, if it
    /// does.
    pub fn details(
        &mut self,
        turn: &mut ScopeUpdate<'_>,
        subscription: &'d Subscription,
        place: Place,
        selected: Option<Node>,
    ) -> Arc<Details> {
        let records = &self.docs[place.doc].1;
        let event = *self.events.entry(place).or_insert_with(|| {
            let (id, text) = (turn.ids.next(turn.now), records.event(place.record));
            turn.changes.events.push((id, compress(text.as_bytes())));
            EventRef(id, text.len())
        });
        let readings = self.readings(&turn.catalog.options, subscription, place, selected);
        Arc::new(Details {
            event: Some(event),
            ..readings
        })
    }

    /// The same without the event.
    pub fn readings(
        &mut self,
        options: &Options,
        subscription: &'d Subscription,
        place: Place,
        selected: Option<Node>,
    ) -> Details {
        let focus = selected.unwrap_or_else(|| self.docs[place.doc].1.node(place.record));
        let values = subscription
            .plain(options)
            .map(|xpath| self.evaluation(xpath, place.doc).readings(focus));
        // A message that says what is wrong would mislead beside "restored".
        let message = subscription
            .message
            .as_ref()
            .filter(|_| selected.is_some())
            .map(|template| {
                let fill = |piece: &'d MessageSegment| match piece {
                    MessageSegment::Text(text) => text.clone(),
                    MessageSegment::Placeholder(xpath) => {
                        self.all_values(xpath, place).unwrap_or_else(|_| "?".into())
                    }
                };
                bounded(
                    template
                        .segments
                        .iter()
                        .map(fill)
                        .collect::<String>()
                        .split_whitespace()
                        .collect::<Vec<_>>()
                        .join(" "),
                )
            });
        let watched = self.watched(subscription, place).ok().flatten();
        let mut values = values.unwrap_or_default();
        values.shrink_to_fit();
        Details {
            event: None,
            values,
            message,
            watched,
        }
    }
}
