//! The live stream of reports.

use reqwest::{RequestBuilder, Response};
use serde_json::{Value, json};
use xsieve_testkit::{assert_contains, assert_starts_with, wait_until};

use crate::support::{ADMIN, Server, run, text, xsieve};

fn stream_request(server: &Server, token: &str) -> RequestBuilder {
    let url = format!("{}/api/v1/reports/stream", server.url);
    server.http.get(url).bearer_auth(token)
}

async fn open_stream(server: &Server, token: &str) -> Response {
    let stream = stream_request(server, token).send().await.unwrap();
    stream.error_for_status().unwrap()
}

/// Reads up to the end of the next server-sent event that has data.
async fn next_report(stream: &mut Response) -> Value {
    let mut received = String::new();
    while !(received.contains("data:") && received.ends_with("\n\n")) {
        let chunk = stream.chunk().await.unwrap().expect("the stream has ended");
        received += std::str::from_utf8(&chunk).unwrap();
    }

    let (_, data) = received.split_once("data:").unwrap();
    serde_json::from_str(data.trim()).unwrap()
}

/// Reads a stream to its end, and returns the problem in its last event.
async fn reason_for_end(stream: Response) -> Value {
    let received = stream.text().await.unwrap();
    let last_event = received.trim_end().rsplit("\n\n").next().unwrap();
    assert_starts_with(last_event, "event: end\n");

    let (_, data) = last_event.split_once("data:").unwrap();
    serde_json::from_str(data).unwrap()
}

#[tokio::test]
async fn the_stream_resumes_after_the_last_id() {
    let server = Server::start("");
    server.subscribe(json!({"kind": "feed"})).await;

    let mut stream = open_stream(&server, ADMIN).await;
    server.publish_overloaded(1).await;
    let first = next_report(&mut stream).await;
    assert_eq!(first["items"][0]["key"], "h0");

    server.publish_overloaded(2).await;
    let resumption = stream_request(&server, ADMIN).header("last-event-id", text(&first["id"]));
    let mut resumed = resumption.send().await.unwrap();
    let second = next_report(&mut resumed).await;
    assert_eq!(second["items"][0]["key"], "h1");
}

#[tokio::test]
async fn an_open_stream_uses_none_of_its_users_requests() {
    let server = Server::start("[limits]\nrequests_per_second = 1");
    let ada = server.add_user("ada", "subscriber").await;
    server.subscribe_as(&ada, json!({"kind": "feed"})).await;
    let mut stream = open_stream(&server, &ada).await;

    for _ in 0..30 {
        server.publish_overloaded(0).await;
    }
    assert_eq!(server.get_as(&ada, "/me").await["name"], "ada");

    let is_throttled = async || server.call(&ada, "GET /me", json!("")).await.status == 429;
    wait_until("Ada has used up her requests", is_throttled).await;
    server.publish_overloaded(1).await;
    assert_eq!(next_report(&mut stream).await["items"][0]["key"], "h0");
}

#[tokio::test]
async fn a_stream_says_that_its_token_is_revoked_or_expired() {
    let server = Server::start("");
    let lasting = server.ok(ADMIN, "POST /tokens", json!({"name": "t"})).await;
    let stream = open_stream(&server, text(&lasting["token"])).await;
    let revoke = format!("DELETE /tokens/{}", text(&lasting["id"]));
    server.ok(ADMIN, &revoke, json!("")).await;

    let reason = reason_for_end(stream).await;
    assert_eq!(reason["status"], 401);
    assert_contains(&reason["detail"], "revoked");

    let brief = json!({"name": "t", "expire_after": "5s"});
    let brief = server.ok(ADMIN, "POST /tokens", brief).await;
    let mut follow = xsieve();
    follow.arg("follow").env("XSIEVE_URL", &server.url);
    follow.env("XSIEVE_TOKEN", text(&brief["token"]));
    run(&mut follow, b"").assert_failed_with("the stream has ended: the token is unknown, expired");
}
