use std::collections::BTreeSet;

use serde_json::Value;

use super::receiver::{Receiver, Request};
use super::{deliver, destination, send, webhook};
use crate::Status::*;
use crate::wording::tests::report;
use crate::{Outcome, Report, Severity, Status};

const KEY: &str = "0123456789abcdef0123456789abcdef";

fn rules(request: &Request) -> bool {
    let event = request.json();
    let has = |text: &Value, most| (1..=most).contains(&text.as_str().map_or(0, str::len));
    let payload = &event["payload"];
    let is_whole = match event["event_action"].as_str() {
        Some("trigger") => {
            let severity = payload["severity"].as_str().unwrap();
            has(&payload["summary"], 1024)
                && has(&payload["source"], usize::MAX)
                && ["critical", "error", "warning", "info"].contains(&severity)
        }
        action => matches!(action, Some("acknowledge" | "resolve")),
    };
    is_whole
        && event["routing_key"] == KEY
        && has(&event["dedup_key"], 255)
        && request.body.len() <= 512_000
}

async fn events(report: &Report) -> Vec<Value> {
    let receiver = Receiver::keeping(rules).await;
    deliver(&destination("pagerduty", &receiver.url, Some(KEY)), report).await;
    receiver.take().iter().map(Request::json).collect()
}

async fn actions(report: &Report) -> String {
    let events = events(report).await;
    let actions = events
        .iter()
        .map(|event| event["event_action"].as_str().unwrap());
    actions.collect::<Vec<_>>().join(" ")
}

fn news(statuses: &[Status]) -> Report {
    let items: Vec<_> = statuses.iter().map(|&status| (status, "a")).collect();
    let mut report = report(1, &items);
    for item in &mut report.items {
        item.acknowledged_by = (item.status == Acknowledged).then(|| "ada".into());
    }
    report
}

#[tokio::test]
async fn one_key_serves_every_episode_under_any_name_and_severity() {
    for (status, severity) in [Matched, Acknowledged, Restored]
        .into_iter()
        .zip(Severity::ALL)
    {
        let mut report = news(&[status]);
        report.items[0].alert = Some(format!("al_{status:?}"));
        report.items[0].subscription.name = format!("{status:?}");
        report.items[0].severity = severity;
        // Open incidents would be stranded if a later version made another key.
        assert_eq!(
            events(&report).await[0]["dedup_key"],
            "xsieve-9089b89be5a12cdcf7d3a50ef63f5048"
        );
    }
}

#[tokio::test]
async fn a_report_gives_each_incident_s_last_state_and_only_a_recovery_resolves() {
    let cases: [(&[Status], &str); 13] = [
        (&[Matched, Restored], "resolve"),
        (&[Gone], "resolve"),
        (&[Restored, Matched], "resolve trigger"),
        (&[Unacknowledged], ""),
        (&[Acknowledged], "acknowledge"),
        (&[Matched, Acknowledged, Changed], "trigger acknowledge"),
        (&[Matched, Acknowledged, Unacknowledged], "trigger"),
        (&[Acknowledged, Restored, Matched], "resolve trigger"),
        (&[Cancelled], "trigger"),
        (&[Restored, Flapping], "trigger"),
        (&[Flapping, Steady], "trigger"),
        (&[Matched, Stale, Fresh], "trigger resolve"),
        (&[OnCall], ""),
    ];
    for (statuses, expected) in cases {
        assert_eq!(actions(&news(statuses)).await, expected, "{statuses:?}");
    }

    for (first, expected) in [(Flapping, "resolve"), (Cancelled, "trigger")] {
        let mut report = news(&[first, Steady]);
        report.items[1].is_over = true;
        assert_eq!(actions(&report).await, expected);
    }

    let mut rise = news(&[Acknowledged, Changed]);
    rise.items[1].previous_severity = Some(Severity::Info);
    assert_eq!(actions(&rise).await, "trigger");
}

#[tokio::test]
async fn matches_in_a_stream_are_counted_under_the_most_severe() {
    let mut report = news(&[Matched; 3]);
    report.items[1].severity = Severity::Critical;
    for item in &mut report.items {
        item.is_over = true;
    }
    assert_eq!(
        events(&report).await[0]["payload"]["summary"],
        "CRITICAL: High load: a (3 times; for example load_one = 7.2)"
    );
}

#[tokio::test]
async fn long_data_fits_and_what_was_left_out_is_told() {
    let long = "😀".repeat(200_000);
    let mut report = report(1, &[(Matched, &long)]);
    report.items[0].severity = Severity::Critical;
    report.items[0].values[0].value = long.clone();
    report.items[0].subscription.runbook = Some("https://example.org/load".into());
    report.omitted.insert(Restored, 7);

    let events = events(&report).await;
    assert_eq!(events[0]["links"][0]["href"], "https://example.org/load");
    assert!(
        events[1]["payload"]["summary"]
            .as_str()
            .unwrap()
            .contains("7 items were left out")
    );
}

#[tokio::test]
async fn a_storm_gets_through_the_rate_limit_with_critical_alerts_first() {
    let mut calls = 0;
    let receiver = Receiver::start(move |_| {
        calls += 1;
        (if calls % 121 == 0 { 429 } else { 202 }, String::new())
    })
    .await;
    let keys: Vec<String> = (0..300).map(|number| number.to_string()).collect();
    let items: Vec<_> = keys.iter().map(|key| (Matched, key.as_str())).collect();
    let mut report = report(300, &items);
    report.items[200].severity = Severity::Critical;

    let webhook = webhook();
    let to = destination("pagerduty", &receiver.url, Some(KEY));
    for _ in 0..2 {
        assert!(matches!(
            send(&webhook, &to, &report).await,
            Outcome::Postponed(..)
        ));
    }
    assert!(send(&webhook, &to, &report).await.is_delivered());

    let events: Vec<Value> = receiver.take().iter().map(Request::json).collect();
    let distinct: BTreeSet<_> = events
        .iter()
        .map(|event| event["dedup_key"].as_str())
        .collect();
    assert_eq!((events.len(), distinct.len()), (300, 300));
    assert_eq!(events[0]["payload"]["component"], "200");
}
