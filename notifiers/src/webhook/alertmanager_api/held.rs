//! Asking Alertmanager which of xsieve's alerts are firing there.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use reqwest::Method;
use serde::Deserialize;
use url::Url;

use super::KEY_LABEL;
use crate::webhook::call::{Call, Caller};
use crate::webhook::incidents::Incident;
use crate::{Item, Outcome, Status, WarningKind};

/// This keeps a request's URL below the 8 KiB that proxies commonly take.
const KEYS_IN_A_REQUEST: usize = 100;
const MAX_ANSWER_BYTES: usize = 16 << 20;

pub(super) type Labels = BTreeMap<String, String>;
/// The alerts that are firing, by their incident's key.
pub(super) type Held = BTreeMap<String, Vec<HeldAlert>>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct HeldAlert {
    pub labels: Labels,
    pub annotations: Labels,
    pub starts_at: Timestamp,
}

/// Whether the item says that the ends of its subscription's open alerts will not be told.
pub(super) fn ends_the_watch(item: &Item) -> bool {
    let is_about_access = matches!(
        item.problem,
        Some(WarningKind::View | WarningKind::Subscription)
    );
    item.status == Status::Warning && is_about_access
}

/// Gives the alerts of these incidents, and all those of a subscription whose watch has ended.
pub(super) async fn fetch(
    caller: &Caller<'_>,
    url: &Url,
    incidents: &[Incident],
) -> Result<Held, Outcome> {
    let mut filters = BTreeSet::new();
    for some in incidents.chunks(KEYS_IN_A_REQUEST) {
        let keys: Vec<&str> = some.iter().map(|incident| incident.key.as_str()).collect();
        filters.insert(format!("{KEY_LABEL}=~\"{}\"", keys.join("|")));
    }
    for Incident { item, .. } in incidents {
        if ends_the_watch(item) {
            filters.insert(format!("subscription=\"{}\"", item.subscription.id));
        }
    }

    let mut held = Held::new();
    for filter in filters {
        for alert in fetch_matching(caller, url, &filter).await? {
            let Some(key) = alert.labels.get(KEY_LABEL) else {
                continue;
            };
            let of_incident = held.entry(key.clone()).or_default();
            if of_incident.iter().all(|other| other.labels != alert.labels) {
                of_incident.push(alert);
            }
        }
    }
    Ok(held)
}

async fn fetch_matching(
    caller: &Caller<'_>,
    url: &Url,
    filter: &str,
) -> Result<Vec<HeldAlert>, Outcome> {
    let mut call = Call::post(url.clone(), "application/json", String::new());
    call.method = Method::GET;
    call.url.query_pairs_mut().append_pair("filter", filter);
    call.max_answer_bytes = MAX_ANSWER_BYTES;

    let answer = caller.make(call).await;
    if !answer.outcome.is_delivered() {
        return Err(answer.outcome);
    }
    serde_json::from_slice(&answer.body).map_err(|_| {
        let reply = answer.outcome.reply();
        Outcome::Retry(format!("the answer is no list of alerts: {reply}"), None)
    })
}
