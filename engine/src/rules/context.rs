//! The documents of a scope update, and what a subscription's further expressions (`key`, `watch`,
//! `clear` and `message`) say of their records.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use xsieve_filter::{Document, Evaluation, Node, Options, OverBudget, Records, XPath};

use super::{Details, EventRef, Key, ScopeUpdate, bounded};
use crate::EventId;
use crate::SubscriptionId;
use crate::catalog::{MessageSegment, MessageTemplate, Subscription};
use crate::codec::compress;

/// A document, divided into its records.
pub(super) struct SplitDocument<'d> {
    pub doc: &'d Document,
    pub records: Records<'d>,
}

impl<'d> SplitDocument<'d> {
    pub fn new(doc: &'d Document, records: &[Node]) -> Self {
        Self {
            doc,
            records: Records::new(doc, records),
        }
    }
}

/// Which record of which document something is in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct RecordPosition {
    pub doc: usize,
    /// `None` stands for all of the document that lies outside its records.
    pub record: Option<usize>,
}

impl RecordPosition {
    /// The position of a record that is evaluated alone.
    pub const ONLY_RECORD: Self = Self::of_record(0, 0);

    pub const fn of_record(doc: usize, record: usize) -> Self {
        Self {
            doc,
            record: Some(record),
        }
    }

    pub const fn outside_records(doc: usize) -> Self {
        Self { doc, record: None }
    }
}

/// A record's key, by a view's `key` expression. Without one, it is `None`.
pub(super) fn read_key(
    key_rule: Option<&mut Evaluation<'_>>,
    record: Node,
) -> Result<Key, OverBudget> {
    let Some(key_rule) = key_rule else {
        return Ok(None);
    };
    let key = bounded(key_rule.string(record)?);
    Ok(Some(key.into()))
}

#[derive(PartialEq, Eq, Hash)]
struct EvaluationId {
    xpath_address: usize,
    doc: usize,
}

pub(super) struct EvaluationContext<'d> {
    docs: &'d [SplitDocument<'d>],
    /// An expression has one evaluation on each document, so that it has one budget there and
    /// shares what it learns.
    evaluations: HashMap<EvaluationId, Evaluation<'d>>,
    /// A record's event is stored once, however many alerts refer to it.
    events: HashMap<RecordPosition, EventRef>,
    pub unknown_values: UnknownValues,
    /// These subscriptions ran out of budget, so their alerts stay as they are.
    pub undecided: HashSet<SubscriptionId>,
}

/// What `unknown.rs` works out once and uses for all the alerts that may end.
#[derive(Default)]
pub(super) struct UnknownValues {
    /// Each subscription's expression, changed so that unknown values match. It is `None` if the
    /// expression compares no numbers.
    pub lenient_xpaths: HashMap<SubscriptionId, Option<XPath>>,
    /// The last record that was looked at, as a document of its own. One is enough, as a record's
    /// alerts come one after another.
    pub last_event: Option<(RecordPosition, Document)>,
}

impl<'d> EvaluationContext<'d> {
    pub fn new(docs: &'d [SplitDocument<'d>]) -> Self {
        Self {
            docs,
            evaluations: HashMap::default(),
            events: HashMap::default(),
            unknown_values: UnknownValues::default(),
            undecided: HashSet::default(),
        }
    }

    pub fn document(&self, doc: usize) -> &'d SplitDocument<'d> {
        &self.docs[doc]
    }

    /// The record's element, or for a document as a whole its root element.
    pub fn node(&self, position: RecordPosition) -> Node {
        let split = self.document(position.doc);
        if position.record.is_some() {
            split.records.node(position.record)
        } else {
            split.doc.root_element()
        }
    }

    /// The value of the subscription's own `key` at a selected node, if it has a `key`.
    pub fn part(
        &mut self,
        subscription: &'d Subscription,
        doc: usize,
        node: Node,
    ) -> Result<Option<String>, OverBudget> {
        let Some(key) = subscription.key.as_deref() else {
            return Ok(None);
        };
        let value = self.evaluation(key, doc).string(node);
        self.note_budget(subscription, &value);
        Ok(Some(bounded(value?)))
    }

    /// The value of the subscription's `watch` in a record, if it has a `watch`.
    pub fn watched(
        &mut self,
        subscription: &'d Subscription,
        position: RecordPosition,
    ) -> Result<Option<String>, OverBudget> {
        let Some(watch) = subscription.watch.as_deref() else {
            return Ok(None);
        };
        let values = self.all_values(watch, position);
        self.note_budget(subscription, &values);
        values.map(Some)
    }

    /// Whether the subscription's `clear` lets an alert of this record end. Without one, it may.
    pub fn is_clear(&mut self, subscription: &'d Subscription, position: RecordPosition) -> bool {
        let Some(clear) = subscription.clear.as_deref() else {
            return true;
        };
        let record = self.node(position);
        let truth = self.evaluation(clear, position.doc).boolean(record);
        self.note_budget(subscription, &truth);
        truth == Ok(true)
    }

    /// What to tell of a record, whose event the update then stores. `selected` is the node that
    /// the subscription selects in it, if it does.
    pub fn details(
        &mut self,
        update: &mut ScopeUpdate<'_>,
        subscription: &'d Subscription,
        position: RecordPosition,
        selected: Option<Node>,
    ) -> Arc<Details> {
        let event = self.store_event(update, position);
        let mut details =
            self.details_without_event(&update.catalog.options, subscription, position, selected);
        details.event = Some(event);
        Arc::new(details)
    }

    pub fn details_without_event(
        &mut self,
        options: &Options,
        subscription: &'d Subscription,
        position: RecordPosition,
        selected: Option<Node>,
    ) -> Details {
        let mut details = Details::default();

        if let Some(xpath) = subscription.plain(options) {
            let records = &self.document(position.doc).records;
            let focus = selected.unwrap_or_else(|| records.node(position.record));
            details.values = self.evaluation(xpath, position.doc).readings(focus);
            details.values.shrink_to_fit();
        }
        // A message that says what is wrong would mislead beside "restored".
        if selected.is_some()
            && let Some(template) = &subscription.message
        {
            details.message = Some(self.fill_in(template, position));
        }
        details.watched = self.watched(subscription, position).unwrap_or(None);
        details
    }

    fn store_event(&mut self, update: &mut ScopeUpdate<'_>, position: RecordPosition) -> EventRef {
        let records = &self.document(position.doc).records;
        *self.events.entry(position).or_insert_with(|| {
            let id = EventId(update.ids.next(update.now));
            let text = records.event(position.record);
            update.changes.events.push((id, compress(text.as_bytes())));
            EventRef(id, text.len())
        })
    }

    /// Makes one line of a subscription's message.
    fn fill_in(&mut self, template: &'d MessageTemplate, position: RecordPosition) -> String {
        let mut message = String::new();
        for segment in &template.segments {
            match segment {
                MessageSegment::Text(text) => message.push_str(text),
                MessageSegment::Placeholder(xpath) => {
                    let values = self.all_values(xpath, position);
                    message.push_str(values.as_deref().unwrap_or("?"));
                }
            }
        }
        let words: Vec<&str> = message.split_whitespace().collect();
        bounded(words.join(" "))
    }

    /// Gives each value once, with commas between. A node's state may be a list, and the first need
    /// not be the telling one.
    fn all_values(
        &mut self,
        xpath: &'d XPath,
        position: RecordPosition,
    ) -> Result<String, OverBudget> {
        let record = self.node(position);
        let values = self.evaluation(xpath, position.doc).strings(record)?;

        let mut seen = HashSet::default();
        let mut distinct = Vec::new();
        for value in &values {
            if !value.is_empty() && seen.insert(value) {
                distinct.push(value.as_str());
            }
        }
        Ok(bounded(distinct.join(", ")))
    }

    fn evaluation(&mut self, xpath: &'d XPath, doc: usize) -> &mut Evaluation<'d> {
        let id = EvaluationId {
            xpath_address: std::ptr::from_ref(xpath).addr(),
            doc,
        };
        let document = self.document(doc).doc;
        self.evaluations
            .entry(id)
            .or_insert_with(|| xpath.on(document))
    }

    fn note_budget<T>(&mut self, subscription: &Subscription, result: &Result<T, OverBudget>) {
        if result.is_err() {
            self.undecided.insert(subscription.id());
        }
    }
}
