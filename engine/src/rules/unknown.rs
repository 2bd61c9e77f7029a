//! An unknown value is no recovery: `load > 5` is false of `N/A`, but that shows nothing.

use foldhash::HashMap;
use xsieve_filter::{Document, Node, Records, XPath};

use super::evidence::{Place, bounded};
use super::{Alert, record_alone};
use crate::catalog::Subscription;
use crate::{SubscriptionId, Time};

/// What is worked out once in a turn for the alerts that may end.
#[derive(Default)]
pub(super) struct Doubts {
    /// Each subscription's expression with unknown values matching. `None` if it compares no
    /// numbers.
    lenient: HashMap<SubscriptionId, Option<XPath>>,
    /// The last record that was looked at, as a document of its own. A record's alerts come one
    /// after another.
    event: Option<(Place, Document)>,
}

/// An open alert whose expression selects nothing in its record any more.
pub(super) struct Lapse<'l> {
    pub alert: &'l Alert,
    pub subscription: &'l Subscription,
    pub xpath: &'l XPath,
    pub place: Place,
}

impl Doubts {
    /// Whether a number that the alert tested has become unknown, and the record might match if it
    /// were known. A value that was never a number does not count, or a field that is always `N/A`
    /// would hold alerts for ever.
    pub fn is_undecided(
        &mut self,
        lapse: &Lapse<'_>,
        whole: &Document,
        records: &Records<'_>,
        now: Time,
    ) -> bool {
        let Lapse {
            alert,
            subscription,
            xpath,
            place,
        } = *lapse;
        let lenient = self
            .lenient
            .entry(subscription.id())
            .or_insert_with(|| xpath.with_unknowns_matching());
        let Some(lenient) = lenient else { return false };
        // A record is tried alone, so that the cost does not grow with the document.
        if let Some(record) = place.record
            && self
                .event
                .as_ref()
                .is_none_or(|(cached, _)| *cached != place)
        {
            self.event = record_alone(whole, records, record, now)
                .ok()
                .map(|(event, _)| (place, event));
        }
        let doc = match &self.event {
            Some((cached, event)) if *cached == place => event,
            _ => whole,
        };
        let mut doubtful = lenient.on(doc).select(Node::ROOT).unwrap_or_default();
        if place.record.is_none() {
            doubtful.retain(|&node| records.containing(node).is_none());
        }
        let mut strict = xpath.on(doc);
        let mut key = subscription.key.as_deref().map(|key| key.on(doc));
        doubtful.into_iter().any(|node| {
            let context = if node == Node::ROOT {
                doc.root_element()
            } else {
                node
            };
            let part = key
                .as_mut()
                .and_then(|key| key.string(context).ok())
                .map(bounded);
            part.as_deref() == alert.part.as_deref()
                && has_lost_a_number(&alert.details.values, &strict.readings(node))
        })
    }
}

/// How much of a number a value is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    Text,
    /// It starts like one, as with a unit, which only an expression that cuts that off can compare.
    Quantity,
    Number,
}

fn form_of(value: &str) -> Form {
    let starts_with_digit = value
        .trim_start_matches(['+', '-', '.'])
        .starts_with(|c: char| c.is_ascii_digit());
    match value {
        "+Inf" | "-Inf" => Form::Number,
        _ if !starts_with_digit => Form::Text,
        _ if value.parse::<f64>().is_ok() => Form::Number,
        _ => Form::Quantity,
    }
}

/// The best and the worst among the values of one name. In a list, every value counts.
fn forms_of(readings: &[(String, String)], name: &str) -> (Form, Form) {
    let values = readings
        .iter()
        .filter(|reading| reading.0 == name)
        .flat_map(|reading| reading.1.split(", "));
    let forms: Vec<Form> = values.map(form_of).collect();
    (
        forms.iter().copied().max().unwrap_or(Form::Text),
        forms.iter().copied().min().unwrap_or(Form::Text),
    )
}

fn has_lost_a_number(before: &[(String, String)], now: &[(String, String)]) -> bool {
    before.iter().any(|(name, _)| {
        let (best_before, worst_before) = forms_of(before, name);
        let (best, worst) = forms_of(now, name);
        best < best_before || worst < worst_before
    })
}
