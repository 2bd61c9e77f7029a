//! Where alerts and patterns meet: the signals that patterns wait for, and their detections as
//! alerts.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use xsieve_formats::Markup;

use super::context::{EvaluationContext, RecordPosition, SplitDocument};
use super::stored::read_own_xml;
use super::{Alert, AlertState, Details, Key, ScopeUpdate};
use crate::catalog::{Grounds, Subscription};
use crate::events::EventAddress;
use crate::patterns::detector::{Occurrence, Part};
use crate::patterns::{Happening, Signal, TitledSignal};
use crate::{Result, Time};

/// A detection's values name at most this many of its events.
const MOST_VALUES: usize = 10;
/// Once a detection's XML is this long, further events are listed without their content.
const MOST_CARRIED_BYTES: usize = 1 << 20;

impl<'a> ScopeUpdate<'a> {
    /// Queues a signal for each pattern that waits for this to happen to the alert.
    pub(super) fn signal(&mut self, alert: &Alert, happened: Happening) {
        let catalog = self.catalog;
        for subscription in catalog.patterns_using(alert.subscription) {
            let Some((pattern, _)) = subscription.pattern() else {
                continue;
            };
            let waits = pattern
                .names_for(alert.subscription, happened)
                .next()
                .is_some();
            if waits && catalog.can_refer(subscription.owner, alert.subscription) {
                let signal = self.new_signal(alert, happened);
                self.changes
                    .signals
                    .entry(subscription.id())
                    .or_default()
                    .push(signal);
            }
        }
    }

    fn new_signal(&self, alert: &Alert, happened: Happening) -> Signal {
        let latest_details = alert.ending.as_ref().unwrap_or(&alert.details);
        let event = latest_details.event.map(|event| event.address());
        Signal {
            subscription: alert.subscription,
            happened,
            at: self.now,
            instant: self.instant,
            view: self.view.name().into(),
            other_views: BTreeSet::new(),
            is_own: !alert.grounds.is_reader(),
            scope: self.scope_name.into(),
            key: alert.record_key().or_else(|| alert.key.clone()),
            event_block: event.map(|event| event.block),
            event_place: event.map_or(0, |event| event.place),
        }
    }

    /// Makes an alert of a pattern's detection. `texts` are the events that it carries.
    pub fn detected(
        &mut self,
        pattern: &'a Subscription,
        key: Key,
        at: Time,
        parts: &Occurrence,
        texts: &HashMap<EventAddress, Arc<str>>,
    ) -> Result {
        let doc = read_own_xml(&detection_xml(&key, at, parts, texts))?;
        let root = doc.root_element();
        let split_docs = [SplitDocument::new(&doc, &[root])];
        let mut context = EvaluationContext::new(self.catalog, &split_docs);
        let details = context.details(self, pattern, RecordPosition::ONLY_RECORD, Some(root));

        let mut details: Details = Arc::unwrap_or_clone(details);
        let is_count = pattern
            .pattern()
            .is_some_and(|(_, compiled)| compiled.expression.is_count());
        details.values = if is_count {
            as_count(parts).into_iter().collect()
        } else {
            signals_in(parts).take(MOST_VALUES).map(as_value).collect()
        };

        let mut alert = self.new_alert(self.next_alert_id(), pattern, Arc::new(details));
        alert.key = key;
        self.follow_selectors(&mut alert, RecordPosition::ONLY_RECORD, &mut context);
        alert.severity = context.severity(pattern, &alert, RecordPosition::ONLY_RECORD);
        if signals_in(parts).all(|carried| carried.signal.is_own) {
            alert.grounds = Grounds::Owner;
        }
        alert.end(AlertState::Occurred, self.now);

        self.signal(&alert, Happening::Matched);
        // A pattern that uses this one must know every view whose data it would pass on.
        for signal in self.changes.signals.values_mut().flatten() {
            for carried in signals_in(parts) {
                signal
                    .other_views
                    .extend(carried.signal.views_to_read().cloned());
            }
        }

        self.settle(&mut alert);
        self.save_if_changed(&mut alert);
        Ok(())
    }
}

/// The parts that are not ticks.
fn signals_in(parts: &[Part]) -> impl Iterator<Item = &TitledSignal> {
    parts.iter().filter_map(|part| part.origin.as_deref())
}

/// Sums up a signal as a name and a value, for people.
fn as_value(TitledSignal { signal, title }: &TitledSignal) -> (String, String) {
    let happened = signal.happened.name();
    let value = match &signal.key {
        Some(key) => format!("{key} {happened} at {}", signal.at),
        None => format!("{happened} at {}", signal.at),
    };
    (title.clone(), value)
}

/// Sums up signals that are all alike.
fn as_count(parts: &[Part]) -> Option<(String, String)> {
    let TitledSignal {
        signal: first,
        title,
    } = signals_in(parts).next()?;
    let happened = first.happened.name();
    let value = format!("{happened} {} times since {}", parts.len(), first.at);
    Some((title.clone(), value))
}

fn detection_xml(
    key: &Key,
    at: Time,
    parts: &[Part],
    texts: &HashMap<EventAddress, Arc<str>>,
) -> String {
    let mut xml = Markup::default();
    xml.open("detection");
    write_attribute(&mut xml, "key", key.as_deref().unwrap_or_default());
    xml.attribute("at", &at.to_string());
    for part in parts {
        write_part(&mut xml, part, texts);
    }
    xml.finish()
}

fn write_part(xml: &mut Markup, part: &Part, texts: &HashMap<EventAddress, Arc<str>>) {
    let at = part.at.to_string();
    let Some(TitledSignal { signal, title }) = part.origin.as_deref() else {
        xml.open("tick").attribute("at", &at).close();
        return;
    };
    let has_room = xml.size() < MOST_CARRIED_BYTES;

    xml.open("event");
    write_attribute(xml, "name", &part.name);
    write_attribute(xml, "subscription", title);
    write_attribute(xml, "on", signal.happened.name());
    write_attribute(xml, "view", &signal.view);
    write_attribute(xml, "scope", &signal.scope);
    write_attribute(xml, "key", signal.key.as_deref().unwrap_or_default());
    xml.attribute("at", &at);

    let content = match signal.event().and_then(|event| texts.get(&event)) {
        Some(text) if has_room => text,
        _ => "",
    };
    xml.verbatim(content).close();
}

/// An empty attribute is left out.
fn write_attribute(xml: &mut Markup, name: &str, value: &str) {
    if !value.is_empty() {
        xml.attribute(name, value);
    }
}
