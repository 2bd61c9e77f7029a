//! PagerDuty's Events API v2, which takes one event in each call.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};
use xsieve_engine::{Error, Result, WarningKind};

use super::call::{Call, Caller, url_of};
use super::incidents::{Incident, State, incidents, trouble_of};
use crate::text::{one_line, shortened, web_link};
use crate::{Destination, Outcome, Report, Severity, Status};

pub(super) const ADDRESS: &str = "https://events.pagerduty.com/v2/enqueue";
const INTEGRATION_KEY_LENGTH: usize = 32;
const MAX_SUMMARY_BYTES: usize = 1024;
/// These two keep an event far below PagerDuty's 512 KB.
const MAX_FIELD_CHARS: usize = 250;
const MAX_VALUES: usize = 50;
const MAX_UNFINISHED_REPORTS: usize = 256;

#[derive(Default)]
pub(super) struct PagerDuty {
    /// A report can have more events than the rate limit allows, so its next attempt must not start
    /// with those that were taken. Forgetting them only repeats them.
    unfinished: Mutex<HashMap<Sending, HashSet<Event>>>,
}

/// One report on its way to one service.
#[derive(PartialEq, Eq, Hash)]
struct Sending {
    report: String,
    address: String,
    token: Option<String>,
}

#[derive(PartialEq, Eq, Hash)]
struct Event {
    dedup_key: String,
    action: Action,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Action {
    Trigger,
    Acknowledge,
    Resolve,
}

pub(super) fn check(to: &Destination) -> Result {
    url_of(to)?;
    if to.token.as_ref().map(String::len) != Some(INTEGRATION_KEY_LENGTH) {
        let cause = "PagerDuty needs the integration key of an Events API v2 integration, \
                     which has 32 characters";
        return Err(Error::invalid_field("token", cause));
    }
    Ok(())
}

impl PagerDuty {
    pub async fn send(&self, caller: &Caller<'_>, report: &Report) -> Result<Outcome> {
        let url = url_of(caller.to)?;
        let sending = Sending {
            report: report.id.clone(),
            address: caller.to.address.clone(),
            token: caller.to.token.clone(),
        };
        let mut taken = self.unfinished().remove(&sending).unwrap_or_default();

        let mut outcome = Outcome::Delivered("nothing in it is for a pager".into());
        for incident in incidents(report) {
            for action in actions_for(&incident) {
                let dedup_key = incident.key.clone();
                let event = Event { dedup_key, action };
                if taken.contains(&event) {
                    continue;
                }
                let body = body(action, &incident, caller.to, report);
                outcome = caller.make(Call::json(url.clone(), &body)).await.outcome;
                if !outcome.is_delivered() {
                    self.remember(sending, taken);
                    return Ok(outcome);
                }
                taken.insert(event);
            }
        }
        Ok(outcome)
    }

    fn unfinished(&self) -> MutexGuard<'_, HashMap<Sending, HashSet<Event>>> {
        self.unfinished
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn remember(&self, sending: Sending, taken: HashSet<Event>) {
        if taken.is_empty() {
            return;
        }
        let mut unfinished = self.unfinished();
        // Nothing says when a report has failed for good, so such reports would pile up.
        if unfinished.len() >= MAX_UNFINISHED_REPORTS {
            unfinished.clear();
        }
        unfinished.insert(sending, taken);
    }
}

fn actions_for(incident: &Incident) -> Vec<Action> {
    let mut actions = match incident.state {
        // The last episode may be acknowledged, and then a trigger alone would page nobody.
        State::Firing if incident.has_restarted => vec![Action::Resolve, Action::Trigger],
        State::Firing | State::Occurred => vec![Action::Trigger],
        State::TakenOn => Vec::new(),
        // On an incident that is open, a trigger only adds its words to the log.
        State::Unwatched => return vec![Action::Trigger],
        State::Recovered => return vec![Action::Resolve],
    };
    if incident.acknowledged_by.is_some() {
        actions.push(Action::Acknowledge);
    }
    actions
}

fn body(action: Action, incident: &Incident, to: &Destination, report: &Report) -> Value {
    let word = match action {
        Action::Trigger => "trigger",
        Action::Acknowledge => "acknowledge",
        Action::Resolve => "resolve",
    };
    let mut body =
        json!({"routing_key": to.token, "event_action": word, "dedup_key": incident.key});
    if action == Action::Trigger {
        body["payload"] = payload(incident);
        body["client"] = "xsieve".into();
        body["client_url"] = json!(incident.item.url.as_ref().unwrap_or(&report.link));
        let runbook = incident.item.subscription.runbook.as_deref();
        if let Some(runbook) = runbook.and_then(web_link) {
            body["links"] = json!([{"href": runbook, "text": "Runbook"}]);
        }
    }
    body
}

fn field(text: &str) -> String {
    shortened(one_line(text), MAX_FIELD_CHARS)
}

fn payload(incident: &Incident) -> Value {
    let item = &incident.item;
    let places = [&item.host, &item.scope, &item.key, &item.view];
    let mut sources = places.into_iter().flatten().map(|place| field(place));
    let source = sources.find(|source| !source.is_empty());
    // If somebody has closed the incident meanwhile, a cancellation must not wake them.
    let severity = match (item.status, item.problem) {
        (Status::Cancelled, _) => Severity::Info,
        // Nor must the edit of a subscription, which somebody has made on purpose.
        (Status::Warning, Some(WarningKind::Subscription)) => Severity::Info,
        _ => item.severity,
    };
    let readings = item.values.iter().take(MAX_VALUES);
    let values: serde_json::Map<String, Value> = readings
        .map(|reading| (field(&reading.name), field(&reading.value).into()))
        .collect();

    let mut payload = json!({
        "summary": summary(incident),
        "source": source.as_deref().unwrap_or("xsieve"),
        "severity": severity,
        "timestamp": item.at,
        "class": trouble_of(item).map_or_else(|| incident.name(), String::from),
        "custom_details": {
            "status": item.status,
            "scope": item.scope.as_deref().map(field),
            "values": values,
        },
    });
    for (name, text) in [("component", &item.key), ("group", &item.view)] {
        if let Some(text) = text {
            payload[name] = field(text).into();
        }
    }
    payload
}

fn summary(incident: &Incident) -> String {
    let mut summary = incident.summary();
    let description = incident.description();
    if !description.is_empty() {
        summary = format!("{summary} ({description})");
    }
    summary.truncate(summary.floor_char_boundary(MAX_SUMMARY_BYTES));
    summary
}
