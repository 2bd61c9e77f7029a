//! `tests/peers/test_alertmanager.py` has the real one.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::receiver::Receiver;
use super::{deliver, destination, send, webhook};
use crate::wording::tests::report;
use crate::{Item, Outcome, Severity, Status, WarningKind};

/// The receiver's clock stands still here, and xsieve's is half a minute ahead.
const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);
const SENDERS_NOW: Timestamp = Timestamp::constant(1_800_000_030, 0);

struct Alertmanager(Receiver);

fn time(alert: &Value, field: &str) -> Timestamp {
    alert[field].as_str().unwrap().parse().unwrap()
}

impl Alertmanager {
    async fn start() -> Self {
        let mut firing: BTreeMap<String, Value> = BTreeMap::new();
        let receiver = Receiver::start(move |request| {
            assert!(request.uri.starts_with("/api/v2/alerts"));
            if request.method == "GET" {
                let mut alerts = Vec::from_iter(firing.values());
                if request.uri.contains("xsieve_key") {
                    let is_asked_for = |key: &Value| request.uri.contains(key.as_str().unwrap());
                    alerts.retain(|alert| is_asked_for(&alert["labels"]["xsieve_key"]));
                }
                return (200, json!(alerts).to_string());
            }
            for alert in request.json().as_array().unwrap() {
                let labels = alert["labels"].to_string();
                let end = time(alert, "endsAt");
                let held_end = firing.get(&labels).map(|held| time(held, "endsAt"));
                if end < time(alert, "startsAt") {
                    return (400, "start time must be before end time".into());
                } else if end <= NOW {
                    firing.remove(&labels);
                } else if held_end <= Some(end) {
                    firing.insert(labels, alert.clone());
                }
            }
            (200, String::new())
        });
        Self(receiver.await)
    }

    async fn tell(&self, status: Status, change: impl FnOnce(&mut Item)) {
        let mut report = report(1, &[(status, "a")]);
        report.items[0].at = SENDERS_NOW;
        report.items[0].view = Some("v".into());
        change(&mut report.items[0]);
        let mut to = destination("alertmanager-api", &self.0.url, None);
        to.now = SENDERS_NOW;
        deliver(&to, &report).await;
    }

    /// Gives each alert's name and severity, and the hours until it ends by itself.
    async fn firing(&self) -> Vec<String> {
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let answer = client
            .get(format!("{}/api/v2/alerts", self.0.url))
            .send()
            .await;
        let alerts: Vec<Value> = answer.unwrap().json().await.unwrap();
        let describe = |alert: &Value| {
            let left: SignedDuration = time(alert, "endsAt").duration_since(NOW);
            let label = |name: &str| alert["labels"][name].as_str().unwrap();
            format!(
                "{} {} {}",
                label("alertname"),
                label("severity"),
                left.as_hours()
            )
        };
        alerts.iter().map(describe).collect()
    }
}

#[tokio::test]
async fn no_change_of_severity_or_name_ends_an_alert_or_strands_one() {
    let server = Alertmanager::start().await;
    server.tell(Status::Matched, |_| {}).await;
    assert_eq!(server.firing().await, ["High load warning 8760"]);

    let both = ["High load critical 8760", "High load warning 8760"];
    server
        .tell(Status::Changed, |item| item.severity = Severity::Critical)
        .await;
    assert_eq!(server.firing().await, both);
    server
        .tell(Status::Changed, |item| item.severity = Severity::Info)
        .await;
    server
        .tell(Status::Reminder, |item| {
            item.subscription.name = "Other".into()
        })
        .await;
    assert_eq!(server.firing().await, both);

    server
        .tell(Status::Restored, |item| {
            item.subscription.name = "Other".into()
        })
        .await;
    assert!(server.firing().await.is_empty());
}

#[tokio::test]
async fn what_is_no_longer_watched_fires_for_one_more_day() {
    let server = Alertmanager::start().await;
    server.tell(Status::Matched, |_| {}).await;
    server.tell(Status::Cancelled, |_| {}).await;
    assert_eq!(server.firing().await, ["High load warning 24"]);

    server.tell(Status::Matched, |_| {}).await;
    assert_eq!(server.firing().await, ["High load warning 8760"]);
    server
        .tell(Status::Warning, |item| {
            item.problem = Some(WarningKind::View)
        })
        .await;
    assert_eq!(
        server.firing().await,
        ["High load warning 24", "XsieveWarning warning 24"]
    );
}

#[tokio::test]
async fn what_has_no_end_fires_for_an_hour_and_an_acknowledgement_starts_nothing() {
    let server = Alertmanager::start().await;
    server.tell(Status::Acknowledged, |_| {}).await;
    server.tell(Status::OnCall, |_| {}).await;
    assert!(server.firing().await.is_empty());

    server
        .tell(Status::Matched, |item| item.is_over = true)
        .await;
    assert_eq!(server.firing().await, ["High load warning 1"]);
}

#[tokio::test]
async fn a_server_that_is_no_alertmanager_is_not_taken_for_one() {
    let receiver = Receiver::start(|_| (200, "<html>Sign in</html>".into())).await;
    let to = destination("alertmanager-api", &receiver.url, None);
    let outcome = send(&webhook(), &to, &report(1, &[(Status::Matched, "a")])).await;
    assert!(matches!(outcome, Outcome::Retry(reply, _) if reply.contains("no list of alerts")));
}
