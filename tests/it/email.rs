//! From a publication to an email, and back by the links in it.

use serde_json::{Value, json};
use xsieve_testkit::{SmtpSink, eventually};

use crate::support::{QUICK_RETRIES, Server, text};

const ADDRESS: &str = "ada@example.org";

fn email_channel() -> Value {
    json!({"kind": "email", "address": ADDRESS})
}

/// Opens a link as a mail scanner might, and returns the status.
async fn open_link(server: &Server, link: &str) -> u16 {
    let response = server.http.get(link).send().await.unwrap();
    response.status().as_u16()
}

/// Presses the button on a link's page, and returns the status.
async fn post_link(server: &Server, link: &str, fields: &[(&str, &str)]) -> u16 {
    let response = server.http.post(link).form(fields).send().await.unwrap();
    response.status().as_u16()
}

#[tokio::test]
async fn an_address_gets_one_link_until_it_is_confirmed_and_links_act_only_on_post() {
    let sink = SmtpSink::start();
    let server = Server::start(&sink.config());
    let ada = server.add_user("ada", "subscriber").await;
    let made = server.subscribe_as(&ada, email_channel()).await;
    let channel_path = format!("/channels/{}", text(&made["id"]));
    let channel = async || server.get_as(&ada, &channel_path).await;
    let alert = async || server.list_as(&ada, "/alerts").await.remove(0);

    // An alert opens, but the address is only asked whether it wants mail.
    server.publish_overloaded(1).await;
    let question = sink.email(0).await;
    assert_eq!(question.recipients, [ADDRESS]);
    assert_eq!(
        question.header("Subject"),
        "Confirm this address for xsieve"
    );

    // Neither opening the link nor posting a forged one confirms the address.
    let confirm = question.link("/confirm/");
    let forged = format!("{}AAAA", &confirm[..confirm.len() - 4]);
    assert_eq!(open_link(&server, &confirm).await, 200);
    assert_eq!(post_link(&server, &forged, &[]).await, 404);
    assert_eq!(channel().await["verified"], false);

    let send_test = format!("POST {channel_path}/test");
    assert_eq!(server.call(&ada, &send_test, json!({})).await.status, 409);
    assert_eq!(sink.accepted().len(), 1);

    // Once the address is confirmed, it is told of the alert that is open.
    assert_eq!(post_link(&server, &confirm, &[]).await, 200);
    let report = sink.email(1).await;
    assert_eq!(report.recipients, [ADDRESS]);
    assert_eq!(report.header("Subject"), "Warning: h0 - Load (load = 9)");

    let acknowledge = report.link("/acknowledge/");
    assert_eq!(open_link(&server, &acknowledge).await, 200);
    assert_eq!(alert().await["acknowledged"], false);
    post_link(&server, &acknowledge, &[("comment", "mine")]).await;
    assert_eq!(alert().await["acknowledgement"]["comment"], "mine");

    // A mail program unsubscribes with one click, as RFC 8058 has it.
    assert_eq!(
        report.header("List-Unsubscribe-Post"),
        "List-Unsubscribe=One-Click"
    );
    let header = report.header("List-Unsubscribe");
    let unsubscribe = header.trim_matches(['<', '>']);
    assert_eq!(open_link(&server, unsubscribe).await, 200);
    assert_eq!(channel().await["disabled"], false);
    post_link(&server, unsubscribe, &[("List-Unsubscribe", "One-Click")]).await;
    assert_eq!(channel().await["disabled"], true);

    let refused = server.call(&ada, &send_test, json!({})).await;
    refused.assert_problem(409, "this address has unsubscribed");
}

#[tokio::test]
async fn a_report_that_is_refused_once_arrives_as_the_same_message() {
    let sink = SmtpSink::start();
    let server = Server::start(&format!("{}{QUICK_RETRIES}", sink.config()));
    // An administrator's address needs no confirmation.
    server.subscribe(email_channel()).await;

    sink.refuse_next("451 greylisted");
    server.publish_overloaded(1).await;
    let report = sink.email(0).await;
    assert_eq!(report.header("Subject"), "Warning: h0 - Load (load = 9)");
    assert!(report.text().contains("h0: load = 9"), "{}", report.text());
    assert!(report.html().contains("h0"), "{}", report.html());

    let refused = sink.refused().remove(0);
    assert_eq!(refused.header("Message-ID"), report.header("Message-ID"));

    let delivery = eventually("a note of the delivery", async || {
        server.list("/deliveries?state=delivered").await.pop()
    })
    .await;
    let attempts = delivery["attempts"].as_array().unwrap();
    assert_eq!(attempts.len(), 2);
    assert_eq!(attempts[0]["outcome"], "retry");
    assert!(text(&attempts[0]["reply"]).ends_with("451 greylisted"));
    assert_eq!(attempts[1]["reply"], "250 OK");

    // The alert's end comes in the same thread.
    server.publish_overloaded(0).await;
    let end = sink.email(1).await;
    assert!(end.text().starts_with("Load - all clear"), "{}", end.text());
    assert_eq!(end.header("References"), report.header("References"));
}

#[tokio::test]
async fn requests_for_confirmation_are_rate_limited() {
    let sink = SmtpSink::start();
    let server = Server::start(&sink.config());
    let ada = server.add_user("ada", "subscriber").await;

    for _ in 0..3 {
        let reply = server.call(&ada, "POST /channels", email_channel()).await;
        assert_eq!(reply.status, 201);
    }

    let refusal = server.call(&ada, "POST /channels", email_channel()).await;
    assert_eq!(refusal.status, 429);
    let retry_after = refusal.headers["retry-after"].to_str().unwrap();
    assert!(retry_after.parse::<u64>().unwrap() > 3600);
}
