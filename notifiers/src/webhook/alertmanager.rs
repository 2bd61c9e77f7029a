//! Version 4 of Alertmanager's webhook payload. A report comes here one group at a time.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use xsieve_engine::codec::to_json;

use crate::text::web_link;
use crate::wording::{detail, title};
use crate::{Item, Report, Status};

/// Alertmanager gives this as the end of an alert that is still firing.
const NO_END: &str = "0001-01-01T00:00:00Z";
const FNV_OFFSET_BASIS: u64 = 0xCBF2_9CE4_8422_2325;
const FNV_PRIME: u64 = 0x100_0000_01B3;

type Labels = Map<String, Value>;

/// An item as Alertmanager knows it, which is by its labels.
struct LabelledItem<'a> {
    item: &'a Item,
    labels: Labels,
    fingerprint: String,
}

pub(super) fn payload(report: &Report) -> Value {
    let latest = latest_of_each_alert(report);
    let alerts: Vec<Value> = latest.iter().map(|alert| alert.to_json(report)).collect();

    let first = report.items.iter().find(|item| is_for_pagers(item));
    let group = first.map(group_labels).unwrap_or_default();
    let is_any_firing = latest.iter().any(|alert| !is_resolved(alert.item));
    let is_firing = is_any_firing || first.is_some_and(has_open_alerts);

    json!({
        "version": "4",
        "groupKey": group_key(&report.user, &group),
        "truncatedAlerts": report.omitted.values().sum::<u64>(),
        "status": status_word(is_firing),
        "receiver": report.user,
        "groupLabels": group,
        "commonLabels": common_labels(&latest),
        "commonAnnotations": {},
        "externalURL": report.link,
        "alerts": alerts,
    })
}

pub(super) fn has_nothing_to_say(report: &Report) -> bool {
    report.omitted.is_empty() && !report.items.iter().any(is_for_pagers)
}

fn is_for_pagers(item: &Item) -> bool {
    item.status != Status::OnCall
}

/// Only the last state of each alert is given, as Alertmanager does.
fn latest_of_each_alert(report: &Report) -> Vec<LabelledItem<'_>> {
    let mut by_fingerprint = BTreeMap::new();
    for item in report.items.iter().filter(|item| is_for_pagers(item)) {
        let labels = labels(item);
        let alert = LabelledItem {
            item,
            fingerprint: fingerprint(&labels),
            labels,
        };
        by_fingerprint.insert(alert.fingerprint.clone(), alert);
    }
    by_fingerprint.into_values().collect()
}

impl LabelledItem<'_> {
    fn to_json(&self, report: &Report) -> Value {
        let item = self.item;
        // The name of a trouble's alert does not say which subscription has the trouble.
        let summary = match trouble_name(item) {
            Some(_) => format!("{}: {}", item.subscription.name, title(item)),
            None => title(item),
        };
        let ends_at = if is_resolved(item) {
            item.at.to_string()
        } else {
            NO_END.into()
        };
        // As a label, the severity would make another alert of this one each time it changed.
        let mut annotations =
            json!({"summary": summary, "description": detail(item), "severity": item.severity});
        if let Some(runbook) = item.subscription.runbook.as_deref().and_then(web_link) {
            annotations["runbook_url"] = runbook.into();
        }
        if let Some(who) = &item.acknowledged_by
            && item.status != Status::Unacknowledged
        {
            annotations["acknowledged_by"] = who.as_str().into();
        }
        json!({
            "status": status_word(!is_resolved(item)),
            "labels": self.labels,
            "annotations": annotations,
            "startsAt": item.opened_at.unwrap_or(item.at),
            "endsAt": ends_at,
            "generatorURL": item.url.as_ref().unwrap_or(&report.link),
            "fingerprint": self.fingerprint,
        })
    }
}

/// xsieve's own troubles fire under these names, so that none is taken for the problem that the
/// subscription watches for.
pub(super) fn trouble_name(item: &Item) -> Option<&'static str> {
    if item.problem.is_some() {
        return Some("XsieveWarning");
    }
    match item.status {
        Status::Warning | Status::Cancelled => Some("XsieveWarning"),
        Status::Stale | Status::Fresh => Some("XsieveNoData"),
        Status::OverBudget | Status::WithinBudget => Some("XsieveOverBudget"),
        _ => None,
    }
}

pub(super) fn problem_label(item: &Item) -> Option<&'static str> {
    if let Some(problem) = item.problem {
        return Some(problem.name());
    }
    match item.status {
        Status::Stale | Status::Fresh => Some("stale"),
        Status::OverBudget | Status::WithinBudget => Some("over_budget"),
        Status::Cancelled => Some("cancelled"),
        _ => None,
    }
}

fn labels(item: &Item) -> Labels {
    let alert_name = trouble_name(item).unwrap_or(&item.subscription.name);
    let candidates = [
        ("alertname", Some(alert_name)),
        ("subscription", Some(item.subscription.id.as_str())),
        ("view", item.view.as_deref()),
        ("scope", item.scope.as_deref()),
        ("key", item.key.as_deref()),
        ("problem", problem_label(item)),
    ];

    let mut labels = Labels::new();
    for (name, value) in candidates {
        if let Some(value) = value
            && !value.is_empty()
        {
            labels.insert(name.into(), value.into());
        }
    }
    labels
}

/// One of xsieve's own troubles is a group for each view and scope, as each ends by itself.
fn group_labels(item: &Item) -> Labels {
    let mut labels = labels(item);
    labels.remove("key");
    if trouble_name(item).is_none() {
        labels.remove("view");
        labels.remove("scope");
    }
    labels
}

fn common_labels(alerts: &[LabelledItem<'_>]) -> Labels {
    let Some((first, others)) = alerts.split_first() else {
        return Labels::new();
    };
    let mut common = first.labels.clone();
    for other in others {
        common.retain(|name, value| other.labels.get(name) == Some(value));
    }
    common
}

/// The key leaves out the subscription's name, so that renaming it does not strand its incident.
fn group_key(user: &str, group: &Labels) -> String {
    let mut parts = vec!["xsieve", user];
    for name in ["subscription", "problem", "view", "scope"] {
        if let Some(value) = group.get(name).and_then(Value::as_str) {
            parts.push(value);
        }
    }
    parts.join(":")
}

/// The subscription's count of open alerts says nothing about one of xsieve's own troubles.
fn has_open_alerts(item: &Item) -> bool {
    trouble_name(item).is_none() && item.subscription.open > 0
}

fn is_resolved(item: &Item) -> bool {
    match item.status {
        Status::Restored | Status::Gone | Status::Fresh | Status::WithinBudget => true,
        Status::Steady => item.is_over,
        _ => false,
    }
}

fn status_word(is_firing: bool) -> &'static str {
    if is_firing { "firing" } else { "resolved" }
}

/// This is FNV-1a of the labels' JSON, and must stay the same from one version to the next.
fn fingerprint(labels: &Labels) -> String {
    let mut hash = FNV_OFFSET_BASIS;
    for byte in to_json(labels).bytes() {
        hash ^= u64::from(byte);
        hash = hash.wrapping_mul(FNV_PRIME);
    }
    format!("{hash:016x}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wording::tests::report;

    fn status_of_key<'p>(payload: &'p Value, key: &str) -> &'p Value {
        let mut alerts = payload["alerts"].as_array().unwrap().iter();
        let alert = alerts.find(|alert| alert["labels"]["key"] == key).unwrap();
        &alert["status"]
    }

    fn status_of_group(open: u64, status: Status) -> Value {
        let report = report(open, &[(status, "a")]);
        payload(&report)["status"].clone()
    }

    #[test]
    fn each_alert_is_given_in_its_last_state() {
        let items = [
            (Status::Matched, "a"),
            (Status::Matched, "b"),
            (Status::Restored, "a"),
        ];
        let payload = payload(&report(1, &items));

        assert_eq!(status_of_key(&payload, "a"), "resolved");
        assert_eq!(status_of_key(&payload, "b"), "firing");
        assert_eq!(
            payload["commonLabels"],
            json!({"alertname": "High load", "subscription": "s"})
        );
    }

    #[test]
    fn a_change_of_severity_is_news_of_the_same_alert() {
        let mut report = report(1, &[(Status::OnCall, ""), (Status::Changed, "a")]);
        let before = payload(&report);
        report.items[1].severity = crate::Severity::Critical;
        let after = payload(&report);

        assert_eq!(after["alerts"].as_array().unwrap().len(), 1);
        assert_eq!(after["alerts"][0]["annotations"]["severity"], "critical");
        assert_eq!(after["alerts"][0]["labels"], before["alerts"][0]["labels"]);
    }

    #[test]
    fn the_end_of_a_spent_budget_resolves_its_incident() {
        let start = payload(&report(1, &[(Status::OverBudget, "")]));
        let end = payload(&report(1, &[(Status::WithinBudget, "")]));

        assert_eq!(start["status"], "firing");
        assert_eq!(end["status"], "resolved");
        assert_eq!(end["groupKey"], start["groupKey"]);
        assert_eq!(end["alerts"][0]["labels"], start["alerts"][0]["labels"]);
    }

    #[test]
    fn a_group_fires_while_any_of_its_alerts_is_open_or_flaps() {
        assert_eq!(status_of_group(1, Status::Restored), "firing");
        assert_eq!(status_of_group(0, Status::Flapping), "firing");
        assert_eq!(status_of_group(0, Status::Restored), "resolved");
    }
}
