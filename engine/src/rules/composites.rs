//! Where alerts and patterns meet: the signals that patterns wait for, and their detections as
//! alerts.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use quick_xml::escape::escape;
use xsieve_filter::Records;

use super::evidence::{EvaluationContext, Place};
use super::{Alert, AlertState, Details, Key, ScopeUpdate, read_stored};
use crate::catalog::Subscription;
use crate::patterns::detector::Occurrence;
use crate::patterns::{Happening, Origin, Signal};
use crate::{AlertId, Result, Time};

const MOST_VALUES: usize = 10;
/// Of its events' XML, in all.
const MOST_CARRIED: usize = 1 << 20;

fn detection_xml(key: &Key, at: Time, parts: &Occurrence, texts: &HashMap<i64, String>) -> String {
    let attribute = |name: &str, value: Option<&str>| {
        value
            .filter(|own| !own.is_empty())
            .map(|value| format!(" {name}=\"{}\"", escape(value)))
            .unwrap_or_default()
    };
    let mut xml = format!(
        "<detection{} at=\"{at}\">",
        attribute("key", key.as_deref())
    );
    for part in parts {
        let Some(Origin { signal, title }) = part.origin.as_deref() else {
            xml += &format!("<tick at=\"{}\"/>", part.at);
            continue;
        };
        let attributes = [
            attribute("name", Some(&part.name)),
            attribute("subscription", Some(title)),
            attribute("on", Some(signal.happened.name())),
            attribute("view", Some(&signal.view)),
            attribute("scope", Some(&signal.scope)),
            attribute("key", signal.key.as_deref()),
        ];
        let text = signal
            .event
            .and_then(|id| texts.get(&id))
            .filter(|_| xml.len() < MOST_CARRIED);
        xml += &format!(
            "<event{} at=\"{}\">{}</event>",
            attributes.concat(),
            part.at,
            text.map_or("", String::as_str)
        );
    }
    xml + "</detection>"
}

impl<'a> ScopeUpdate<'a> {
    pub(super) fn signal(&mut self, alert: &Alert, happened: Happening) {
        for pattern in self.catalog.patterns_using(alert.subscription) {
            let waits = pattern.pattern().is_some_and(|own| {
                own.0
                    .names_for(alert.subscription, happened)
                    .next()
                    .is_some()
            });
            if waits
                && self
                    .catalog
                    .can_refer(pattern.record.owner, alert.subscription)
            {
                self.changes
                    .signals
                    .entry(pattern.id())
                    .or_default()
                    .push(Signal {
                        subscription: alert.subscription,
                        happened,
                        at: self.now,
                        instant: self.instant,
                        view: self.view.name().into(),
                        other_views: BTreeSet::new(),
                        scope: self.scope_name.into(),
                        key: alert.record_key().or(alert.key.clone()),
                        event: alert
                            .ending
                            .as_ref()
                            .unwrap_or(&alert.details)
                            .event
                            .map(|event| event.0),
                    });
            }
        }
    }

    /// `texts` are the events that it carries.
    pub fn detected(
        &mut self,
        pattern: &'a Subscription,
        key: Key,
        at: Time,
        parts: &Occurrence,
        texts: &HashMap<i64, String>,
    ) -> Result {
        let doc = read_stored(detection_xml(&key, at, parts, texts).as_bytes())?
            .pop()
            .unwrap_or_default();
        let split = [(&doc, Records::new(&doc, &[doc.root_element()]))];
        let details = EvaluationContext::new(&split).details(
            self,
            pattern,
            Place {
                doc: 0,
                record: Some(0),
            },
            Some(doc.root_element()),
        );
        let values = parts
            .iter()
            .filter_map(|part| part.origin.as_deref())
            .take(MOST_VALUES)
            .map(|Origin { signal, title }| {
                let subject = signal
                    .key
                    .as_deref()
                    .map(|key| format!("{key} "))
                    .unwrap_or_default();
                (
                    title.clone(),
                    format!("{subject}{} at {}", signal.happened.name(), signal.at),
                )
            });
        let mut alert = Alert {
            id: AlertId(self.ids.next(self.now)),
            subscription: pattern.id(),
            owner: pattern.record.owner.number(),
            key,
            opened_at: self.now,
            rule: self.key_rule(pattern),
            details: Arc::new(Details {
                values: values.collect(),
                ..Details::clone(&details)
            }),
            unsaved: true,
            is_new: true,
            ..Alert::default()
        };
        alert.end(AlertState::Occurred, self.now);
        self.signal(&alert, Happening::Matched);
        let views = || {
            parts
                .iter()
                .filter_map(|part| part.origin.as_deref())
                .flat_map(|origin| origin.signal.views())
        };
        self.changes
            .signals
            .values_mut()
            .flatten()
            .for_each(|signal| signal.other_views.extend(views().cloned()));
        self.settle_all(&mut vec![alert], |_| true);
        Ok(())
    }
}
