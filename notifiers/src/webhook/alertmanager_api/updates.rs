//! What to post, so that Alertmanager shows each incident as it is.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::KEY_LABEL;
use super::held::{Held, HeldAlert, Labels, ends_the_watch};
use crate::text::{shortened, web_link};
use crate::webhook::alertmanager::trouble_name;
use crate::webhook::incidents::{Incident, State, trouble_of};
use crate::{Item, Report, Severity, Status, WarningKind};

/// Alertmanager takes a few minutes without news for a recovery, unless it is given a later end.
/// xsieve sends only changes, so an open alert is given one that it should never reach.
const OPEN_FOR: SignedDuration = SignedDuration::from_hours(365 * 24);
/// This spans several of Alertmanager's usual repeats, which tell people that it is not watched.
const UNWATCHED_FOR: SignedDuration = SignedDuration::from_hours(24);
const OCCURRED_FOR: SignedDuration = SignedDuration::from_hours(1);
/// Alertmanager ignores an end that is still to come by its own clock, if it has a later one.
const CLOCK_MARGIN: SignedDuration = SignedDuration::from_mins(1);
const MAX_LABEL_CHARS: usize = 250;

const UNWATCHED_NOTE: &str = "xsieve no longer watches this. Its end here is no recovery.";
const OCCURRED_NOTE: &str = "This happened once. Its end here is no recovery.";

/// An alert that is about to be posted, but for its end.
struct Draft {
    labels: Labels,
    annotations: Labels,
    starts_at: Timestamp,
    url: String,
}

pub(super) fn alerts(
    incidents: &[Incident],
    held: &Held,
    report: &Report,
    now: Timestamp,
) -> Vec<Value> {
    let mut alerts = Vec::new();
    for incident in incidents {
        let firing = held.get(&incident.key).map_or(&[][..], Vec::as_slice);
        for labels in label_sets(incident, firing) {
            let item = &incident.item;
            let draft = Draft {
                labels,
                annotations: annotations(incident),
                starts_at: item.opened_at.unwrap_or(item.at).min(now),
                url: item.url.as_ref().unwrap_or(&report.link).clone(),
            };
            match incident.state {
                State::Firing | State::TakenOn => alerts.push(draft.firing(now, OPEN_FOR)),
                State::Occurred => alerts.push(draft.firing(now, OCCURRED_FOR)),
                State::Unwatched => alerts.extend(draft.winding_down(now)),
                State::Recovered => alerts.push(draft.ended(item.at, now)),
            }
        }
    }

    for alert in stranded(incidents, held) {
        let mut draft = Draft {
            labels: alert.labels.clone(),
            annotations: alert.annotations.clone(),
            starts_at: alert.starts_at,
            url: report.link.clone(),
        };
        draft
            .annotations
            .insert("note".into(), UNWATCHED_NOTE.into());
        alerts.extend(draft.winding_down(now));
    }
    alerts
}

/// Ending an alert reads as a recovery, so each severity that an incident reaches fires until the
/// incident itself ends. Only a new high adds an alert.
fn label_sets(incident: &Incident, firing: &[HeldAlert]) -> Vec<Labels> {
    let mut sets: Vec<Labels> = firing.iter().map(|alert| alert.labels.clone()).collect();
    let highest = sets.iter().map(severity_of).max();
    let needs_another = match incident.state {
        State::Firing | State::Occurred => highest < Some(incident.item.severity),
        State::TakenOn => false,
        // An Alertmanager that has restarted has no alert, and its receivers still wait for the end.
        State::Unwatched | State::Recovered => sets.is_empty(),
    };
    if needs_another {
        sets.push(labels(incident));
    }
    sets
}

fn severity_of(labels: &Labels) -> Severity {
    let name = labels.get("severity").map(String::as_str);
    let mut severities = Severity::ALL.into_iter();
    severities
        .find(|severity| Some(severity.name()) == name)
        .unwrap_or_default()
}

/// Gives the alerts whose own end will never be told, as their whole watch has ended.
fn stranded<'h>(incidents: &[Incident], held: &'h Held) -> Vec<&'h HeldAlert> {
    let items = incidents.iter().map(|incident| &incident.item);
    let warnings: Vec<&Item> = items.filter(|item| ends_the_watch(item)).collect();
    let told: BTreeSet<&String> = incidents.iter().map(|incident| &incident.key).collect();

    let untold = held.iter().filter(|(key, _)| !told.contains(key));
    let mut alerts: Vec<&HeldAlert> = untold.flat_map(|(_, alerts)| alerts).collect();
    // An alert with a note has its end already.
    alerts.retain(|alert| !alert.annotations.contains_key("note"));
    alerts.retain(|alert| {
        warnings
            .iter()
            .any(|warning| covers(warning, &alert.labels))
    });
    alerts
}

fn covers(warning: &Item, labels: &Labels) -> bool {
    let is_of_all_views = warning.problem == Some(WarningKind::Subscription);
    let is_of_the_view = labels.get("view") == warning.view.as_ref();
    labels.get("subscription") == Some(&warning.subscription.id)
        && (is_of_all_views || is_of_the_view)
}

fn labels(incident: &Incident) -> Labels {
    let item = &incident.item;
    let name = match item.status {
        Status::Cancelled => None,
        _ => trouble_name(item),
    };
    let candidates = [
        ("alertname", name.or(Some(&item.subscription.name))),
        ("severity", Some(item.severity.name())),
        ("subscription", Some(&item.subscription.id)),
        ("view", item.view.as_deref()),
        ("scope", item.scope.as_deref()),
        ("key", item.key.as_deref()),
        ("host", item.host.as_deref()),
        ("problem", trouble_of(item)),
        (KEY_LABEL, Some(&incident.key)),
    ];

    let mut labels = Labels::new();
    for (name, value) in candidates {
        if let Some(value) = value
            && !value.is_empty()
        {
            labels.insert(name.into(), shortened(value.into(), MAX_LABEL_CHARS));
        }
    }
    labels
}

fn annotations(incident: &Incident) -> Labels {
    let item = &incident.item;
    let note = match incident.state {
        State::Unwatched => Some(UNWATCHED_NOTE.into()),
        State::Occurred => Some(OCCURRED_NOTE.into()),
        State::Firing | State::TakenOn | State::Recovered => None,
    };
    let runbook = item.subscription.runbook.as_deref().and_then(web_link);
    let candidates = [
        ("summary", Some(incident.summary())),
        ("description", Some(incident.description())),
        ("current_severity", Some(item.severity.name().into())),
        ("runbook_url", runbook),
        ("acknowledged_by", incident.acknowledged_by.clone()),
        ("note", note),
    ];
    let given = candidates.into_iter();
    given
        .filter_map(|(name, value)| Some((name.into(), value?)))
        .collect()
}

fn shifted(time: Timestamp, duration: SignedDuration) -> Timestamp {
    time.checked_add(duration).unwrap_or(time)
}

impl Draft {
    fn firing(&self, now: Timestamp, duration: SignedDuration) -> Value {
        self.ending_at(shifted(now, duration))
    }

    fn ended(&self, at: Timestamp, now: Timestamp) -> Value {
        self.ending_at(at.min(shifted(now, -CLOCK_MARGIN)))
    }

    /// Alertmanager never brings a future end forward. The alert is therefore ended and started
    /// again in one request, so that its receivers see no break.
    fn winding_down(&self, now: Timestamp) -> [Value; 2] {
        [self.ended(now, now), self.firing(now, UNWATCHED_FOR)]
    }

    fn ending_at(&self, ends_at: Timestamp) -> Value {
        json!({
            "labels": self.labels,
            "annotations": self.annotations,
            // Alertmanager refuses an alert that ends before it starts.
            "startsAt": self.starts_at.min(ends_at),
            "endsAt": ends_at,
            "generatorURL": self.url,
        })
    }
}
