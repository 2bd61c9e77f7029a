//! An unknown value is no recovery: `load > 5` is false of `N/A`, but that shows nothing.

use xsieve_filter::{Document, Node};

use super::context::{EvaluationContext, RecordPosition, SplitDocument};
use super::{Alert, ScopeUpdate, bounded};
use crate::catalog::Subscription;

impl ScopeUpdate<'_> {
    /// Whether a number that the alert tested has become unknown, and the record might match if it
    /// were known. A value that was never a number does not count, or a field that is always `N/A`
    /// would hold alerts for ever.
    pub(super) fn has_become_unknown(
        &self,
        alert: &Alert,
        subscription: &Subscription,
        position: RecordPosition,
        context: &mut EvaluationContext<'_>,
    ) -> bool {
        // A `clear` decides by itself what a recovery is.
        if subscription.policy().clear.is_some() {
            return false;
        }
        let split = context.document(position.doc);
        let compares_numbers = self
            .catalog
            .evaluation(subscription, split.doc)
            .is_some_and(|strict| strict.with_unknowns_matching().is_some());
        if !compares_numbers {
            return false;
        }

        let payer = context.payer(subscription);
        let lacks_earlier_values = self.lacks_earlier_values(subscription, position, context);
        let doc = document_to_try(&mut context.last_event, split, position);
        let Some(mut strict) = self.catalog.evaluation(subscription, doc) else {
            return false;
        };
        let Some(mut lenient) = strict.with_unknowns_matching() else {
            return false;
        };
        // Without the steps to find out, it is not known to have recovered.
        let Ok(mut doubtful) = payer.run(&mut lenient, |lenient| lenient.select(Node::ROOT)) else {
            context.undecided.insert(subscription.id());
            return true;
        };
        if position.record.is_none() {
            doubtful.retain(|&node| split.records.containing(node).is_none());
        }

        let mut key = subscription.policy().key.as_deref().map(|key| key.on(doc));
        doubtful.into_iter().any(|node| {
            let keyed_node = if node == Node::ROOT {
                doc.root_element()
            } else {
                node
            };
            let part = key.as_mut().and_then(|key| key.string(keyed_node).ok());
            let is_of_this_alert = part.map(bounded).as_deref() == alert.part.as_deref();
            is_of_this_alert
                && (lacks_earlier_values
                    || has_lost_a_number(&alert.details.values, &strict.readings(node)))
        })
    }

    /// Whether a function of time has a number now, but too few from before. It may have had none
    /// when the alert opened, and have kept the alert open since.
    fn lacks_earlier_values(
        &self,
        subscription: &Subscription,
        position: RecordPosition,
        context: &EvaluationContext<'_>,
    ) -> bool {
        let doc = context.document(position.doc).doc;
        let record = context.node(position);
        let payer = context.payer(subscription);
        let mut calls = self.catalog.calls_of(subscription);
        calls.retain(|call| doc.trend(call, record).is_nan());
        calls.iter().any(|call| {
            let mut argument = call.argument().on(doc);
            let present = payer.run(&mut argument, |argument| argument.number(record));
            !present.is_ok_and(f64::is_nan)
        })
    }
}

/// A record is tried alone, so that the cost does not grow with the document.
fn document_to_try<'e>(
    last_event: &'e mut Option<(RecordPosition, Document)>,
    split: &SplitDocument<'e>,
    position: RecordPosition,
) -> &'e Document {
    let Some(record) = position.record else {
        return split.doc;
    };

    let is_cached = matches!(last_event, Some((cached, _)) if *cached == position);
    let (cached, event) = last_event.get_or_insert_with(|| (position, Document::default()));
    if !is_cached {
        split.records.copy_event(record, event);
        *cached = position;
    }
    event
}

/// How much of a number a value is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ValueForm {
    Text,
    /// It starts like a number, as with a unit. Only an expression that cuts the rest off can
    /// compare it.
    Quantity,
    Number,
}

impl ValueForm {
    fn of(value: &str) -> Self {
        if matches!(value, "+Inf" | "-Inf") {
            return Self::Number;
        }
        let digits = value.trim_start_matches(['+', '-', '.']);
        if !digits.starts_with(|c: char| c.is_ascii_digit()) {
            Self::Text
        } else if value.parse::<f64>().is_ok() {
            Self::Number
        } else {
            Self::Quantity
        }
    }
}

/// The best and the worst form among the values of one name.
struct FormRange {
    best: ValueForm,
    worst: ValueForm,
}

impl FormRange {
    /// In a list, every value counts. A name that is absent counts as text.
    fn of(readings: &[(String, String)], name: &str) -> Self {
        let forms: Vec<ValueForm> = readings
            .iter()
            .filter(|(read_name, _)| read_name == name)
            .flat_map(|(_, values)| values.split(", "))
            .map(ValueForm::of)
            .collect();
        Self {
            best: forms.iter().copied().max().unwrap_or(ValueForm::Text),
            worst: forms.iter().copied().min().unwrap_or(ValueForm::Text),
        }
    }
}

fn has_lost_a_number(earlier: &[(String, String)], present: &[(String, String)]) -> bool {
    earlier.iter().any(|(name, _)| {
        let before = FormRange::of(earlier, name);
        let now = FormRange::of(present, name);
        now.best < before.best || now.worst < before.worst
    })
}
