//! Callbacks, over real connections.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use standardwebhooks::Webhook;
use xsieve_testkit::{CannedReply, ClosedPort, HttpReceiver, span, time, wait_until};

use crate::support::{ADMIN, ALLOW_LOOPBACK, QUICK_RETRIES, Server, text};

fn start_server() -> Server {
    Server::start(&format!("{ALLOW_LOOPBACK}{QUICK_RETRIES}"))
}

fn webhook(url: &str) -> Value {
    json!({"kind": "webhook", "address": url})
}

fn keys_told_to(receiver: &HttpReceiver) -> BTreeSet<String> {
    let mut keys = BTreeSet::new();
    for call in receiver.calls() {
        let report = call.json();
        for item in report["items"].as_array().unwrap() {
            keys.insert(item["key"].to_string());
        }
    }
    keys
}

#[tokio::test]
async fn a_report_is_signed_and_both_secrets_sign_after_a_rotation() {
    let server = start_server();
    let receiver = HttpReceiver::start(CannedReply::empty(204));
    let channel = server.subscribe(webhook(&receiver.url)).await;

    let rotate = format!("POST /channels/{}/rotate", text(&channel["id"]));
    let rotated = server.ok(ADMIN, &rotate, json!({})).await;
    assert_ne!(channel["secret"], rotated["secret"]);

    server.publish_overloaded(1).await;
    let call = receiver.call(0).await;
    for secret in [&channel["secret"], &rotated["secret"]] {
        let verifier = Webhook::new(text(secret)).unwrap();
        verifier
            .verify(call.body.as_bytes(), &call.headers)
            .unwrap();
    }

    let report = call.json();
    assert_eq!(call.headers["webhook-id"], text(&report["id"]));
    assert_eq!(report["user"], "admin");
    assert_eq!(report["items"][0]["status"], "matched");
    assert_eq!(report["items"][0]["key"], "h0");
}

#[tokio::test]
async fn everything_accepted_arrives_after_kill_9_with_the_receiver_down() {
    let mut server = start_server();
    let port = ClosedPort::reserve();
    server.subscribe(webhook(&port.url())).await;

    server.publish_overloaded(1000).await;
    server.crash_and_restart();
    wait_until("a failure", async || {
        let channels = server.list("/channels").await;
        channels[0]["failure"].is_string()
    })
    .await;

    let receiver = HttpReceiver::start_at(port, CannedReply::empty(200));
    wait_until("all 1,000 keys", async || {
        keys_told_to(&receiver).len() == 1000
    })
    .await;
}

#[tokio::test]
async fn a_redirect_is_not_followed_and_retry_after_is_obeyed() {
    let server = start_server();
    // The redirect leads to another path of the receiver, where a call would be counted too.
    let receiver = HttpReceiver::start(CannedReply {
        headers: &[("location", "/elsewhere"), ("retry-after", "600")],
        ..CannedReply::empty(307)
    });
    server.subscribe(webhook(&receiver.url)).await;

    server.publish_overloaded(1).await;
    let delivery = server.attempted_delivery().await;
    let attempt = &delivery["attempts"][0];
    assert!(text(&attempt["reply"]).contains("redirects are not followed"));
    assert_eq!(receiver.calls().len(), 1);

    let attempted_at = time(text(&attempt["at"]));
    let next_attempt_at = time(text(&delivery["next_attempt_at"]));
    assert_eq!(next_attempt_at - attempted_at, span("600s"));
}

#[tokio::test]
async fn gone_disables_the_channel() {
    let server = start_server();
    let receiver = HttpReceiver::start(CannedReply::empty(410));
    server.subscribe(webhook(&receiver.url)).await;

    server.publish_overloaded(1).await;
    assert_eq!(server.attempted_delivery().await["state"], "failed");
    assert_eq!(server.list("/channels").await[0]["disabled"], true);
}

#[tokio::test]
async fn a_receiver_that_never_answers_times_out() {
    let server = Server::start("[callbacks]\nallow_networks = ['127.0.0.1/32']\ntimeout = '200ms'");
    let port = ClosedPort::reserve();
    server.subscribe(webhook(&port.url())).await;
    let _never_accepts = port.listen();

    server.publish_overloaded(1).await;
    let delivery = server.attempted_delivery().await;
    assert_eq!(
        delivery["attempts"][0]["reply"],
        "the receiver did not answer in time"
    );
}

#[tokio::test]
async fn a_listed_address_allows_that_host_alone() {
    let server = Server::start("[callbacks]\nallow_networks = ['127.0.0.1']");
    let receiver = HttpReceiver::start(CannedReply::empty(200));

    let neighbour = webhook(&receiver.url.replace("127.0.0.1", "127.0.0.2"));
    let refusal = server.call(ADMIN, "POST /channels", neighbour).await;
    refusal.assert_problem(422, "allow_networks");

    server.subscribe(webhook(&receiver.url)).await;
    server.publish_overloaded(1).await;
    assert_eq!(server.attempted_delivery().await["state"], "delivered");
}

#[tokio::test]
async fn loopback_is_refused_unless_listed_whether_by_number_or_by_name() {
    let server = Server::start("");
    let receiver = HttpReceiver::start(CannedReply::empty(200));

    let by_number = webhook(&receiver.url);
    let refusal = server.call(ADMIN, "POST /channels", by_number).await;
    refusal.assert_problem(422, "allow_networks");

    let by_name = webhook(&receiver.url.replace("127.0.0.1", "localhost"));
    server.subscribe(by_name).await;
    server.publish_overloaded(1).await;
    let delivery = server.attempted_delivery().await;
    assert_eq!(delivery["state"], "failed");
    assert!(
        text(&delivery["attempts"][0]["reply"]).contains("loopback"),
        "{delivery}"
    );
    assert!(receiver.calls().is_empty());
}
