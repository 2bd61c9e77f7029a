//! Callbacks, over real connections.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpSocket};

use crate::support::{ADMIN, LOOPBACK, Receiver, Server, eventually};

fn webhook(url: &str) -> Value {
    json!({"kind": "webhook", "address": url})
}

#[tokio::test]
async fn a_report_is_signed_and_both_secrets_sign_after_a_rotation() {
    let (server, receiver) = (Server::start(LOOPBACK), Receiver::start(204).await);
    let channel = server.subscribe(webhook(&receiver.url)).await;
    let rotated = server
        .ok(
            ADMIN,
            &format!("POST /channels/{}/rotate", channel["id"].as_str().unwrap()),
            json!({}),
        )
        .await;
    server.publish(1).await;
    let (headers, body) = receiver.call(0).await;
    assert_ne!(channel["secret"], rotated["secret"]);
    for secret in [&channel["secret"], &rotated["secret"]] {
        standardwebhooks::Webhook::new(secret.as_str().unwrap())
            .unwrap()
            .verify(body.as_bytes(), &headers)
            .unwrap();
    }
    let report: Value = serde_json::from_str(&body).unwrap();
    assert_eq!(report["id"], headers["webhook-id"].to_str().unwrap());
    assert_eq!(
        [
            &report["user"],
            &report["items"][0]["status"],
            &report["items"][0]["key"]
        ],
        ["admin", "matched", "h0"]
    );
}

#[tokio::test]
async fn everything_accepted_arrives_after_kill_9_with_the_receiver_down() {
    let mut server = Server::start(LOOPBACK);
    // Bound but not listening: connections are refused, and nobody else can take the port.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    server
        .subscribe(webhook(&format!(
            "http://{}/hook",
            socket.local_addr().unwrap()
        )))
        .await;
    server.publish(1000).await;
    server.kill();
    let restarted = Server::start_in(server.folder.clone());
    eventually("a failure", async || {
        restarted.get("/channels").await["items"][0]["failure"]
            .as_str()
            .map(drop)
    })
    .await;
    let receiver = Receiver::on(socket.listen(16).unwrap(), 200);
    eventually("all 1,000", async || {
        let reports: Vec<Value> = receiver
            .calls
            .lock()
            .unwrap()
            .iter()
            .map(|call| serde_json::from_str(&call.1).unwrap())
            .collect();
        let keys: BTreeSet<_> = reports
            .iter()
            .flat_map(|report| report["items"].as_array().unwrap())
            .map(|item| item["key"].to_string())
            .collect();
        (keys.len() == 1000).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_redirect_is_not_followed_and_retry_after_is_obeyed() {
    let (server, receiver) = (Server::start(LOOPBACK), Receiver::start(307).await);
    server.subscribe(webhook(&receiver.url)).await;
    server.publish(1).await;
    let delivery = server.attempted().await;
    assert!(
        delivery["attempts"][0]["reply"]
            .as_str()
            .unwrap()
            .contains("redirects are not followed")
    );
    let time = |value: &Value| {
        value
            .as_str()
            .unwrap()
            .parse::<jiff::Timestamp>()
            .unwrap()
            .as_second()
    };
    assert_eq!(
        time(&delivery["next_attempt_at"]) - time(&delivery["attempts"][0]["at"]),
        600
    );
    assert_eq!(receiver.calls.lock().unwrap().len(), 1);
}

#[tokio::test]
async fn gone_disables_the_channel() {
    let (server, receiver) = (Server::start(LOOPBACK), Receiver::start(410).await);
    server.subscribe(webhook(&receiver.url)).await;
    server.publish(1).await;
    assert_eq!(server.attempted().await["state"], "failed");
    assert_eq!(server.get("/channels").await["items"][0]["disabled"], true);
}

#[tokio::test]
async fn a_receiver_that_never_answers_times_out() {
    let server = Server::start("[callbacks]\nallow_networks = ['127.0.0.1/32']\ntimeout = '200ms'");
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    server
        .subscribe(webhook(&format!(
            "http://{}/",
            silent.local_addr().unwrap()
        )))
        .await;
    server.publish(1).await;
    assert_eq!(
        server.attempted().await["attempts"][0]["reply"],
        "the receiver did not answer in time"
    );
}

#[tokio::test]
async fn loopback_is_refused_unless_listed_whether_by_number_or_by_name() {
    let (server, receiver) = (Server::start(""), Receiver::start(200).await);
    let (status, problem) = server
        .call(ADMIN, "POST /channels", webhook(&receiver.url))
        .await;
    assert!(
        status == 422
            && problem["detail"]
                .as_str()
                .unwrap()
                .contains("allow_networks"),
        "{problem}"
    );
    server
        .subscribe(webhook(&receiver.url.replace("127.0.0.1", "localhost")))
        .await;
    server.publish(1).await;
    let delivery = server.attempted().await;
    assert!(
        delivery["state"] == "failed"
            && delivery["attempts"][0]["reply"]
                .as_str()
                .unwrap()
                .contains("loopback"),
        "{delivery}"
    );
    assert!(receiver.calls.lock().unwrap().is_empty());
}
