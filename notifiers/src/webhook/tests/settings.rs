use serde_json::json;

use super::receiver::Receiver;
use super::{deliver, destination, send, webhook};
use crate::wording::tests::report;
use crate::{Channel, Destination, Feed, Outcome, Status};

const URL: &str = "https://receiver.example.org/hook";

fn faulty_field(to: &Destination) -> String {
    let error = webhook().check_settings(to).unwrap_err();
    assert!(!error.to_string().contains("hush"), "{error}");
    error.field().unwrap().into()
}

fn with_body(url: &str, body: &str) -> Destination {
    let mut to = destination("", url, None);
    to.body = Some(body.into());
    to
}

#[test]
fn a_header_that_would_break_or_spoof_the_call_is_refused() {
    let headers = [
        ("Host", "hush"),
        ("content-LENGTH", "1"),
        ("Transfer-Encoding", "chunked"),
        ("Webhook-Signature", "hush"),
        ("Proxy-Authorization", "hush"),
        ("Content-Type", "text/plain"),
        ("X-Key", "hush\r\nHost: other"),
        ("X-Key: hush", ""),
        ("Authorization", "hush"),
    ];
    for (name, value) in headers {
        let mut to = destination("", URL, Some("hush"));
        to.headers.insert(name.into(), value.into());
        assert_eq!(faulty_field(&to), "headers", "{name}");
    }
}

#[test]
fn each_format_asks_for_what_it_needs() {
    let cases = [
        ("pagerduty", URL, None, "token"),
        ("pagerduty", URL, Some("hush"), "token"),
        (
            "telegram",
            "https://api.telegram.org/",
            Some("1:hush"),
            "address",
        ),
        ("telegram", "-100", Some("1:hush/../x"), "token"),
        ("matrix", URL, Some("hush"), "address"),
        (
            "matrix",
            "https://example.org/!r:example.org",
            None,
            "token",
        ),
        ("discord", URL, Some("hush"), "token"),
        ("slack", "-100", None, "address"),
        ("ntfy", URL, Some("hush\n"), "token"),
    ];
    for (format, address, token, field) in cases {
        assert_eq!(
            faulty_field(&destination(format, address, token)),
            field,
            "{format}"
        );
    }

    let feed = Feed(webhook().templates);
    let error = feed
        .check_settings(&destination("", "", Some("hush")))
        .unwrap_err();
    assert_eq!(error.field(), Some("token"));
}

#[test]
fn a_template_is_tried_before_it_is_saved() {
    let lacks_commas = "[{% for item in report.items %}{{ item.key }}{% endfor %}]";
    for body in ["{% if", "{'a': 1}", "[{{ txet }}]", lacks_commas] {
        assert_eq!(faulty_field(&with_body(URL, body)), "body", "{body}");
    }
    assert_eq!(faulty_field(&with_body(URL, "[{{ token }}]")), "token");

    let mut to = with_body(URL, "{}");
    for content_type in ["text/csv", "text/plain;\r\nHost: other"] {
        to.content_type = Some(content_type.into());
        assert_eq!(faulty_field(&to), "content_type");
    }
    to.format = "slack".into();
    assert_eq!(faulty_field(&to), "body");
}

#[tokio::test]
async fn a_template_s_body_is_escaped_signed_and_sent_with_the_headers() {
    let receiver = Receiver::keeping(|_| true).await;
    let body = r#"{"title": "{{ subject }}", "key": {{ report.items[0].key }}, "t": {{ token }}}"#;
    let mut to = with_body(&receiver.url, body);
    to.token = Some("hush".into());
    to.headers.insert("X-Key".into(), "k".into());
    deliver(&to, &report(1, &[(Status::Matched, "a\"}")])).await;

    let request = receiver.take_one();
    let title = "Warning: a\"} - High load (load_one = 7.2)";
    let expected = json!({"title": title, "key": "a\"}", "t": "hush"});
    assert_eq!(request.json(), expected);
    assert_eq!(request.headers["x-key"], "k");
    assert!(!request.headers.contains_key("authorization"));
    let verifier = standardwebhooks::Webhook::new(&to.secrets[0]).unwrap();
    let signature = verifier.sign("rp_1", 0, request.body.as_bytes()).unwrap();
    assert_eq!(request.headers["webhook-signature"], signature);
}

#[tokio::test]
async fn a_report_that_is_too_much_for_the_template_is_to_be_halved() {
    let receiver = Receiver::keeping(|_| true).await;
    let body = "[{% for item in report.items %}{{ 'x' * 5000 }},{% endfor %}0]";
    let report = report(1, &[(Status::Matched, "a"); 300]);
    let outcome = send(&webhook(), &with_body(&receiver.url, body), &report).await;
    assert!(matches!(outcome, Outcome::TooLarge(_)), "{outcome:?}");
}

#[tokio::test]
async fn a_receiver_that_says_the_secrets_back_gets_none_into_the_log() {
    let receiver = Receiver::start(|request| {
        let header = |name| request.headers[name].to_str().unwrap();
        let echo = format!(
            "no {} {} {}",
            request.uri,
            header("x-key"),
            header("authorization")
        );
        (401, echo)
    })
    .await;
    let with_login = receiver.url.replace("//", "//ada:password@");
    for (url, token) in [(&receiver.url, Some("the-token")), (&with_login, None)] {
        let mut to = destination("", &format!("{url}/services/T0/abcdef?sig=xyz"), token);
        to.headers.insert("X-Key".into(), "k".repeat(3000));
        let outcome = send(&webhook(), &to, &report(1, &[(Status::Matched, "a")])).await;
        let reply = "401 Unauthorized no /[secret]?[secret] [secret] [secret]";
        assert_eq!(outcome, Outcome::Retry(reply.into(), None));
    }
}
