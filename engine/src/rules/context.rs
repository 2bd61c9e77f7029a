//! The documents of a scope update, and what a subscription's further expressions (`key`, `watch`,
//! `clear` and `message`) say of their records.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use xsieve_filter::{Document, Evaluation, Node, OverBudget, Records, XPath};

use super::budgets::{Budgets, Payer};
use super::silencing::CopiedEvent;
use super::{Details, Key, ScopeUpdate, bounded};
use crate::SubscriptionId;
use crate::catalog::{Catalog, MessageSegment, MessageTemplate, Subscription, View, rounded};
use crate::events::EventRef;

/// Past this many, the evaluations are forgotten, as a snapshot may concern a million subscriptions.
const MOST_EVALUATIONS: usize = 50_000;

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

/// Where the text of an event is to be had. It is needed only if an alert changes.
#[derive(Clone, Copy)]
pub(super) enum EventText<'d> {
    Known(&'d str),
    Of(&'d Records<'d>, Option<usize>),
}

impl<'d> EventText<'d> {
    fn get(self) -> Cow<'d, str> {
        match self {
            Self::Known(text) => text.into(),
            Self::Of(records, record) => records.event(record).into(),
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
    subscription: SubscriptionId,
    expression: Expression,
    doc: usize,
}

/// One of a subscription's expressions.
#[derive(PartialEq, Eq, Hash)]
enum Expression {
    /// This is its `xpath`.
    Main,
    /// One of its policy's is known by its address.
    Further(usize),
}

pub(super) struct EvaluationContext<'d> {
    pub catalog: &'d Catalog,
    /// It is set if the documents hold this view's records, to which its `unknown` and `message` apply.
    pub view: Option<&'d View>,
    docs: &'d [SplitDocument<'d>],
    /// An expression has one evaluation on each document, so that it has one budget there and
    /// shares what it learns.
    evaluations: HashMap<EvaluationId, Evaluation<'d>>,
    /// A record's event is stored once, however many alerts refer to it.
    events: HashMap<RecordPosition, EventRef>,
    /// If the first document is the copy of an event, this gives its text more cheaply.
    pub lone_event: Option<EventText<'d>>,
    /// `unknown.rs` keeps here the last record that it looked at, as a document of its own. One is
    /// enough, as a record's alerts come one after another.
    pub last_event: Option<(RecordPosition, Document)>,
    /// `silencing.rs` does the same here.
    pub copied_event: Option<CopiedEvent>,
    /// These subscriptions ran out of budget, so their alerts stay as they are.
    pub undecided: HashSet<SubscriptionId>,
    /// Without these, an expression has only its own budget.
    pub budgets: Option<Rc<Budgets>>,
}

impl<'d> EvaluationContext<'d> {
    pub fn new(catalog: &'d Catalog, docs: &'d [SplitDocument<'d>]) -> Self {
        Self {
            catalog,
            view: None,
            docs,
            evaluations: HashMap::default(),
            events: HashMap::default(),
            lone_event: None,
            last_event: None,
            copied_event: None,
            undecided: HashSet::default(),
            budgets: None,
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
        let Some(key) = subscription.policy().key.as_deref() else {
            return Ok(None);
        };
        let value = self.evaluate(subscription, key, doc, |key| key.string(node));
        self.note_budget(subscription, &value);
        Ok(Some(bounded(value?)))
    }

    /// The value of the subscription's `watch` in a record. There is none without a `watch`, or
    /// while a function of time in it has too little data.
    pub fn watched(
        &mut self,
        subscription: &'d Subscription,
        position: RecordPosition,
    ) -> Result<Option<String>, OverBudget> {
        let Some(watch) = subscription.policy().watch.as_deref() else {
            return Ok(None);
        };
        let doc = self.document(position.doc).doc;
        let record = self.node(position);
        if watch
            .trends()
            .iter()
            .any(|call| doc.trend(call, record).is_nan())
        {
            return Ok(None);
        }
        let values = self.all_values(subscription, watch, position);
        self.note_budget(subscription, &values);
        values.map(Some)
    }

    /// Whether the subscription's `clear` lets an alert of this record end. Without one, it may.
    pub fn is_clear(&mut self, subscription: &'d Subscription, position: RecordPosition) -> bool {
        let Some(clear) = subscription.policy().clear.as_deref() else {
            return true;
        };
        self.truth(subscription, clear, position) == Ok(true)
    }

    /// Whether the view's `unknown` holds of a record, or may.
    pub fn shows_nothing(
        &mut self,
        subscription: &'d Subscription,
        position: RecordPosition,
    ) -> bool {
        let Some(unknown) = self
            .view_of(position)
            .and_then(|view| view.unknown.as_ref())
        else {
            return false;
        };
        self.truth(subscription, unknown, position) != Ok(false)
    }

    /// Gives `None` for what lies outside the records.
    pub fn view_of(&self, position: RecordPosition) -> Option<&'d View> {
        self.view
            .filter(|view| position.record.is_some() || view.split.is_none())
    }

    fn truth(
        &mut self,
        subscription: &Subscription,
        test: &'d XPath,
        position: RecordPosition,
    ) -> Result<bool, OverBudget> {
        let record = self.node(position);
        let truth = self.evaluate(subscription, test, position.doc, |test| {
            test.boolean(record)
        });
        self.note_budget(subscription, &truth);
        truth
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
        let mut details = self.details_without_event(subscription, position, selected);
        details.event = Some(event);
        Arc::new(details)
    }

    pub fn details_without_event(
        &mut self,
        subscription: &'d Subscription,
        position: RecordPosition,
        selected: Option<Node>,
    ) -> Details {
        let mut details = Details::default();

        let records = &self.document(position.doc).records;
        let focus = selected.unwrap_or_else(|| records.node(position.record));
        let payer = self.payer(subscription);
        if let Some(evaluation) = self.main_evaluation(subscription, position.doc) {
            details.values = payer.run(evaluation, |evaluation| evaluation.readings(focus));
        }
        let usual_message = self
            .view_of(position)
            .and_then(|view| view.message.as_ref());
        // A message that says what is wrong would mislead beside "restored".
        if selected.is_some()
            && let Some(template) = subscription.policy().message.as_ref().or(usual_message)
        {
            details.message = Some(self.fill_in(subscription, template, position));
        }
        details.watched = self.watched(subscription, position).unwrap_or(None);
        details
    }

    fn store_event(&mut self, update: &mut ScopeUpdate<'_>, position: RecordPosition) -> EventRef {
        let records = &self.document(position.doc).records;
        *self.events.entry(position).or_insert_with(|| {
            let text = match self.lone_event {
                Some(known) if position.doc == 0 => known.get(),
                _ => EventText::Of(records, position.record).get(),
            };
            update.changes.events.add(&text, update.ids, update.now)
        })
    }

    /// Makes one line of a subscription's message.
    fn fill_in(
        &mut self,
        subscription: &Subscription,
        template: &'d MessageTemplate,
        position: RecordPosition,
    ) -> String {
        let mut message = String::new();
        for segment in &template.segments {
            match segment {
                MessageSegment::Text(text) => message.push_str(text),
                MessageSegment::Placeholder(xpath) => {
                    let values = self.all_values(subscription, xpath, position);
                    let text = values.as_deref().unwrap_or("?");
                    // A rate has many more digits than anyone wants to read.
                    match text.parse() {
                        Ok(number) if xpath.gives_number() && !xpath.trends().is_empty() => {
                            message.push_str(&rounded(number));
                        }
                        _ => message.push_str(text),
                    }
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
        subscription: &Subscription,
        xpath: &'d XPath,
        position: RecordPosition,
    ) -> Result<String, OverBudget> {
        let record = self.node(position);
        let values = self.evaluate(subscription, xpath, position.doc, |xpath| {
            xpath.strings(record)
        })?;

        let mut seen = HashSet::default();
        let mut distinct = Vec::new();
        for value in &values {
            if !value.is_empty() && seen.insert(value) {
                distinct.push(value.as_str());
            }
        }
        Ok(bounded(distinct.join(", ")))
    }

    /// What the subscription's `xpath` selects in a document. It is nothing if that runs out of budget.
    pub fn selected_nodes(&self, subscription: &Subscription, doc: usize) -> Vec<Node> {
        let evaluation = self
            .catalog
            .evaluation(subscription, self.document(doc).doc);
        let nodes = evaluation.and_then(|mut evaluation| evaluation.select(Node::ROOT).ok());
        nodes.unwrap_or_default()
    }

    /// The evaluation of the subscription's `xpath`, if it has one.
    fn main_evaluation(
        &mut self,
        subscription: &Subscription,
        doc: usize,
    ) -> Option<&mut Evaluation<'d>> {
        let catalog = self.catalog;
        let document = self.document(doc).doc;
        match self.entry(subscription, Expression::Main, doc) {
            Entry::Occupied(known) => Some(known.into_mut()),
            Entry::Vacant(place) => Some(place.insert(catalog.evaluation(subscription, document)?)),
        }
    }

    pub fn evaluate<T>(
        &mut self,
        subscription: &Subscription,
        xpath: &'d XPath,
        doc: usize,
        work: impl FnOnce(&mut Evaluation<'d>) -> T,
    ) -> T {
        let payer = self.payer(subscription);

        let expression = Expression::Further(std::ptr::from_ref(xpath).addr());
        let document = self.document(doc).doc;
        let entry = self.entry(subscription, expression, doc);
        let evaluation = entry.or_insert_with(|| xpath.on(document));
        payer.run(evaluation, work)
    }

    pub fn payer<'s>(&self, subscription: &'s Subscription) -> Payer<'s>
    where
        'd: 's,
    {
        Payer {
            budgets: self.budgets.clone(),
            catalog: self.catalog,
            subscription,
        }
    }

    fn entry(
        &mut self,
        subscription: &Subscription,
        expression: Expression,
        doc: usize,
    ) -> Entry<'_, EvaluationId, Evaluation<'d>> {
        if self.evaluations.len() >= MOST_EVALUATIONS {
            self.evaluations.clear();
        }
        self.evaluations.entry(EvaluationId {
            subscription: subscription.id(),
            expression,
            doc,
        })
    }

    pub fn note_budget<T>(&mut self, subscription: &Subscription, result: &Result<T, OverBudget>) {
        if result.is_err() {
            self.undecided.insert(subscription.id());
        }
    }
}
