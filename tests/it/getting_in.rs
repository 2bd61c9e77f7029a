//! The ways back into an account.

use serde_json::json;
use xsieve_testkit::SmtpSink;

use crate::support::{Browser, Server};

async fn ask_for_reset(browser: &mut Browser, typed: &str) {
    let mut form = browser.open("/forgot").await.form("Send the link");
    form.fill("name", typed);
    let page = browser.submit(&form).await;
    page.assert_shows("a link is on its way");
}

#[tokio::test]
async fn a_reset_can_be_asked_for_by_a_confirmed_address() {
    let sink = SmtpSink::start();
    let server = Server::start(&sink.config());
    let ada = server.add_user("ada", "subscriber").await;
    let addresses = ["first@example.org", "second@example.org", "new@example.org"];
    for (number, address) in addresses.into_iter().enumerate() {
        let channel = json!({"kind": "email", "address": address});
        server.ok(&ada, "POST /channels", channel).await;
        let link = sink.email(number).await.link("/confirm/");
        if address != "new@example.org" {
            server.http.post(link).send().await.unwrap();
        }
    }

    let mut browser = Browser::new(&server);
    ask_for_reset(&mut browser, "new@example.org").await;
    ask_for_reset(&mut browser, " Second@Example.org").await;
    let email = sink.email(3).await;
    assert_eq!(email.recipients, ["second@example.org"]);
    let page = browser.open(&email.link("/reset/")).await;
    page.assert_shows("Choose a password for ada");

    let deliveries = server.list_as(&ada, "/deliveries").await;
    let resets = deliveries.iter().filter(|sent| sent["kind"] == "reset");
    assert_eq!(resets.count(), 1);
}
