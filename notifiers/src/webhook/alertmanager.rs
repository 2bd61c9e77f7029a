//! Version 4 of Alertmanager's webhook payload. A report comes here one group at a time.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::wording::{detail, title};
use crate::{Item, Report, Status};

/// The name under which xsieve's own troubles fire, so that none is taken for the subscription's
/// problem.
fn own_name(item: &Item) -> Option<&'static str> {
    match (item.status, item.problem) {
        (Status::Warning | Status::Cancelled, _) | (_, Some(_)) => Some("XsieveWarning"),
        (Status::Stale | Status::Fresh, _) => Some("XsieveNoData"),
        (Status::OverBudget, _) => Some("XsieveOverBudget"),
        _ => None,
    }
}

fn problem(item: &Item) -> Option<&'static str> {
    match (item.status, item.problem) {
        (_, Some(problem)) => Some(problem.name()),
        (Status::Stale | Status::Fresh, _) => Some("stale"),
        (Status::OverBudget, _) => Some("over_budget"),
        (Status::Cancelled, _) => Some("cancelled"),
        _ => None,
    }
}

/// One of xsieve's own troubles is a group for each view and scope, as each ends by itself.
fn group_labels(item: &Item) -> Map<String, Value> {
    let mut labels = labels(item);
    labels.remove("key");
    if own_name(item).is_none() {
        labels.remove("view");
        labels.remove("scope");
    }
    labels
}

fn labels(item: &Item) -> Map<String, Value> {
    let subscription = &item.subscription;
    let all = [
        (
            "alertname",
            Some(own_name(item).unwrap_or(&subscription.name)),
        ),
        ("subscription", Some(&*subscription.id)),
        ("view", item.view.as_deref()),
        ("scope", item.scope.as_deref()),
        ("key", item.key.as_deref()),
        ("problem", problem(item)),
    ];
    let filled = |(name, value): (&str, Option<&str>)| {
        let value = value.filter(|value| !value.is_empty())?;
        Some((name.to_owned(), value.into()))
    };
    all.into_iter().filter_map(filled).collect()
}

fn is_resolved(item: &Item) -> bool {
    match item.status {
        Status::Restored | Status::Gone | Status::Fresh => true,
        Status::Steady => item.is_over,
        _ => false,
    }
}

fn state_word(is_firing: bool) -> &'static str {
    if is_firing { "firing" } else { "resolved" }
}

/// Only the last state of each alert is given, as Alertmanager does.
pub(super) fn payload(report: &Report) -> Value {
    let mut latest: BTreeMap<String, Value> = BTreeMap::new();
    for item in &report.items {
        let labels = Value::from(labels(item));
        let fingerprint = fingerprint(&labels.to_string());
        let summary = match own_name(item) {
            Some(_) => format!("{}: {}", item.subscription.name, title(item)),
            None => title(item),
        };
        let alert = json!({
            "status": state_word(!is_resolved(item)),
            "labels": labels,
            "annotations": {"summary": summary, "description": detail(item)},
            "startsAt": item.opened_at.unwrap_or(item.at),
            "endsAt": if is_resolved(item) { item.at.to_string() } else { "0001-01-01T00:00:00Z".into() },
            "generatorURL": item.url.as_ref().unwrap_or(&report.link),
            "fingerprint": fingerprint,
        });
        latest.insert(fingerprint, alert);
    }
    let alerts: Vec<Value> = latest.into_values().collect();
    let mut common = alerts
        .first()
        .and_then(|alert| alert["labels"].as_object().cloned())
        .unwrap_or_default();
    common.retain(|name, value| alerts.iter().all(|alert| alert["labels"][name] == *value));

    let first = report.items.first();
    let has_open_alerts =
        first.is_some_and(|item| own_name(item).is_none() && item.subscription.open > 0);
    let is_firing = has_open_alerts || alerts.iter().any(|alert| alert["status"] == "firing");
    let group = first.map(group_labels).unwrap_or_default();
    json!({
        "version": "4",
        "groupKey": group_key(&report.user, &group),
        "truncatedAlerts": report.omitted.values().sum::<u64>(),
        "status": state_word(is_firing),
        "receiver": report.user,
        "groupLabels": group,
        "commonLabels": common,
        "commonAnnotations": {},
        "externalURL": report.link,
        "alerts": alerts,
    })
}

/// It leaves out the name, so that renaming a subscription does not strand its incident.
fn group_key(user: &str, group: &Map<String, Value>) -> String {
    let parts = ["subscription", "problem", "view", "scope"]
        .into_iter()
        .filter_map(|name| group.get(name)?.as_str());
    ["xsieve", user]
        .into_iter()
        .chain(parts)
        .collect::<Vec<_>>()
        .join(":")
}

/// FNV-1a, which must stay the same from one version to the next.
fn fingerprint(text: &str) -> String {
    let hash = text.bytes().fold(0xCBF2_9CE4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3)
    });
    format!("{hash:016x}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wording::tests::report;

    #[test]
    fn each_alert_is_given_in_its_last_state() {
        let payload = payload(&report(
            1,
            &[
                (Status::Matched, "a"),
                (Status::Matched, "b"),
                (Status::Restored, "a"),
            ],
        ));
        let status = |key: &str| {
            payload["alerts"]
                .as_array()
                .unwrap()
                .iter()
                .find(|alert| alert["labels"]["key"] == key)
                .unwrap()
        };
        assert_eq!(
            (&status("a")["status"], &status("b")["status"]),
            (&json!("resolved"), &json!("firing"))
        );
        assert_eq!(
            payload["commonLabels"],
            json!({"alertname": "High load", "subscription": "s"})
        );
    }

    #[test]
    fn a_group_fires_while_any_of_its_alerts_is_open_or_flaps() {
        let status = |open, item| payload(&report(open, &[(item, "a")]))["status"].clone();
        assert_eq!(status(1, Status::Restored), "firing");
        assert_eq!(status(0, Status::Flapping), "firing");
        assert_eq!(status(0, Status::Restored), "resolved");
    }
}
