use std::time::Duration;

use serde_json::{Value, json};

use super::receiver::{Receiver, Request};
use super::{deliver, destination, send, webhook};
use crate::wording::tests::report;
use crate::{Destination, Outcome, Report, Severity, Status};

const AWKWARD: &str = "@everyone <b>&</b> [x](http://e.org) **";
const ACKNOWLEDGE: &str = "https://alerts.example.org/l/one";
const ACKNOWLEDGE_ALL: &str = "https://alerts.example.org/l/all";
const RUNBOOK: &str = "https://wiki.example.org/load";
const CHATS: [&str; 4] = ["teams", "telegram", "matrix", "discord"];

fn length(text: &Value) -> usize {
    text.as_str().unwrap().encode_utf16().count()
}

fn teams_rules(request: &Request) -> bool {
    let card = &request.json()["attachments"][0]["content"];
    let blocks = card["body"].as_array().unwrap();
    let is_filled = |block: &Value| !block["inlines"].as_array().unwrap().is_empty();
    card["type"] == "AdaptiveCard" && blocks.iter().all(is_filled) && request.body.len() <= 28_000
}

fn telegram_rules(request: &Request) -> bool {
    let message = request.json();
    let mut pieces = message["text"].as_str().unwrap().split('<');
    let mut shown = pieces.next().unwrap().to_owned();
    let mut entities = 0;
    for piece in pieces {
        match piece.split_once('>') {
            Some(("/b" | "/a", text)) => shown.push_str(text),
            Some((tag, text)) if tag == "b" || tag.starts_with("a href=\"") => {
                entities += 1;
                shown.push_str(text);
            }
            _ => return false,
        }
    }
    let shown = json!(html_escape::decode_html_entities(&shown));
    let fits = (1..=4096).contains(&length(&shown)) && entities <= 100;
    fits && request.uri == "/bot12:secret/sendMessage" && message["chat_id"] == "-100"
}

fn matrix_rules(request: &Request) -> bool {
    request.method == "PUT"
        && request.uri == "/_matrix/client/v3/rooms/!r:example.org/send/m.room.message/rp_1"
        && request.headers["authorization"] == "Bearer secret"
        && request.body.len() <= 64_000
}

fn discord_rules(request: &Request) -> bool {
    let message = request.json();
    length(&message["content"]) <= 2000 && length(&message["embeds"][0]["description"]) <= 4096
}

fn channel(format: &str, url: &str) -> Destination {
    match format {
        "telegram" => destination(format, &format!("{url}/-100"), Some("12:secret")),
        "matrix" => destination(format, &format!("{url}/!r:example.org"), Some("secret")),
        _ => destination(format, &format!("{url}/hook?thread_id=5"), None),
    }
}

async fn post(format: &str, report: &Report) -> Request {
    let rules = match format {
        "teams" => teams_rules,
        "telegram" => telegram_rules,
        "matrix" => matrix_rules,
        _ => discord_rules,
    };
    let receiver = Receiver::keeping(rules).await;
    deliver(&channel(format, &receiver.url), report).await;
    receiver.take_one()
}

fn alerts(count: usize, key: &str) -> Report {
    let mut report = report(count as u64, &vec![(Status::Matched, key); count]);
    report.link = "https://alerts.example.org/".into();
    report.acknowledge_url = (count > 1).then(|| ACKNOWLEDGE_ALL.into());
    for item in &mut report.items {
        item.acknowledge_url = Some(ACKNOWLEDGE.into());
        item.subscription.runbook = Some(RUNBOOK.into());
    }
    report
}

#[tokio::test]
async fn a_storm_fits_and_keeps_its_critical_alert_and_its_links() {
    for key in ["a".into(), "😀<@_\"".repeat(60)] {
        let mut report = alerts(300, &key);
        report.items[299].key = Some("urgent".into());
        report.items[299].severity = Severity::Critical;
        for format in CHATS {
            let body = post(format, &report).await.body;
            for part in ["CRITICAL", "urgent", ACKNOWLEDGE, ACKNOWLEDGE_ALL, RUNBOOK] {
                assert!(body.contains(part), "{format} lacks {part}");
            }
        }
    }
}

#[tokio::test]
async fn more_subscriptions_than_fit_end_in_a_link_to_the_rest() {
    let mut report = alerts(200, "a");
    for (number, item) in report.items.iter_mut().enumerate() {
        item.subscription.id = number.to_string();
        item.subscription.name = "name ".repeat(100);
    }
    for format in CHATS {
        assert!(
            post(format, &report).await.body.contains("The rest"),
            "{format}"
        );
    }
}

#[tokio::test]
async fn data_makes_no_markup_and_mentions_nobody() {
    let report = alerts(1, AWKWARD);
    let as_html = "@\u{2060}everyone &lt;b&gt;&amp;&lt;/b&gt;";

    let teams = post("teams", &report).await;
    assert!(teams.body.contains(AWKWARD));
    assert!(!teams.body.contains("\"TextBlock\""));

    let telegram = post("telegram", &report).await.json();
    assert!(telegram["text"].as_str().unwrap().contains(as_html));
    assert_eq!(telegram["link_preview_options"]["is_disabled"], true);

    let matrix = post("matrix", &report).await.json();
    assert!(matrix["formatted_body"].as_str().unwrap().contains(as_html));
    assert_eq!(matrix["m.mentions"], json!({}));

    let discord = post("discord", &report).await;
    assert_eq!(discord.uri, "/hook?thread_id=5&wait=true");
    let discord = discord.json();
    assert_eq!(discord["allowed_mentions"], json!({"parse": []}));
    for text in [&discord["content"], &discord["embeds"][0]["description"]] {
        let escaped = r"\@everyone \<b\>&\</b\> \[x\](http\://e.org) \*\*";
        assert!(text.as_str().unwrap().contains(escaped));
    }
}

#[tokio::test]
async fn info_makes_no_sound() {
    let mut report = alerts(1, "a");
    assert_eq!(post("matrix", &report).await.json()["msgtype"], "m.text");
    report.items[0].severity = Severity::Info;
    assert_eq!(post("matrix", &report).await.json()["msgtype"], "m.notice");
    assert_eq!(
        post("telegram", &report).await.json()["disable_notification"],
        true
    );
}

#[tokio::test]
async fn a_rate_limit_postpones_a_report_for_as_long_as_the_service_asks() {
    let answers = [
        (
            "telegram",
            r#"{"ok": false, "parameters": {"retry_after": 7}}"#,
            7000,
        ),
        ("discord", r#"{"retry_after": 1.5, "global": false}"#, 1500),
        (
            "matrix",
            r#"{"errcode": "M_LIMIT_EXCEEDED", "retry_after_ms": 2000}"#,
            2000,
        ),
        ("teams", r#"{"retry_after": -1e300}"#, 30_000),
    ];
    for (format, answer, milliseconds) in answers {
        let receiver = Receiver::start(move |_| (429, answer.into())).await;
        let outcome = send(&webhook(), &channel(format, &receiver.url), &alerts(1, "a")).await;
        let expected = Duration::from_millis(milliseconds);
        assert!(
            matches!(outcome, Outcome::Postponed(_, wait) if wait == expected),
            "{outcome:?}"
        );
    }
}
