//! What would have no effect is refused by a form. The API takes it, with a warning.

use serde_json::json;
use xsieve_testkit::assert_contains;

use crate::support::{ADMIN, signed_in_with_an_alert, text};

#[tokio::test]
async fn an_escalation_needs_a_channel_unless_it_was_stored_without() {
    let (server, mut browser) = signed_in_with_an_alert().await;
    let subscription = server.list("/subscriptions").await.remove(0);
    let path = format!("/subscriptions/{}", text(&subscription["id"]));
    let editor = format!("{path}/edit");

    let mut form = browser.open(&editor).await.form("Save");
    form.fill("escalate_after", "30m");
    let refused = browser.submit(&form).await;
    refused.assert_shows("a channel to escalate to");
    assert_eq!(server.get(&path).await["escalate"], json!([]));

    let levels = json!({"escalate": [{"after": "30m", "channels": []}]});
    let saved = server.ok(ADMIN, &format!("PATCH {path}"), levels).await;
    assert_contains(&saved["warning"], "escalation after 30m has no channel");

    let mut form = browser.open(&editor).await.form("Save");
    form.fill("name", "Renamed");
    browser.submit(&form).await;
    assert_eq!(server.get(&path).await["name"], "Renamed");
}

#[tokio::test]
async fn an_address_is_added_once() {
    let (server, mut browser) = signed_in_with_an_alert().await;
    let address = "https://hooks.invalid/a";
    let channel = json!({"kind": "webhook", "address": address, "name": "hook"});
    let first = server.ok(ADMIN, "POST /channels", channel.clone()).await;
    assert_eq!(first.get("warning"), None);

    let mut form = browser.open("/channels").await.form("Add the channel");
    form.fill("kind", "webhook");
    form.fill("address", address);
    let refused = browser.submit(&form).await;
    refused.assert_shows("has this address already");
    assert_eq!(server.list("/channels").await.len(), 2);

    // A channel that hears of other alerts is no duplicate.
    let mut form = refused.form("Add the channel");
    form.fill("min_severity", "critical");
    let page = browser.submit(&form).await;
    page.assert_shows("The channel is added.");

    let second = server.ok(ADMIN, "POST /channels", channel).await;
    assert_contains(text(&second["warning"]), "\"hook\" has the same address");
    let page = browser.open("/channels").await;
    assert_eq!(page.html.matches("has the same address").count(), 1);
}

#[tokio::test]
async fn a_token_needs_its_view() {
    let (server, mut browser) = signed_in_with_an_alert().await;
    let mut form = browser.open("/settings").await.form("Make a token");
    form.fill("name", "script");
    form.fill("view", "later");
    let refused = browser.submit(&form).await;
    refused.assert_shows("here is no view");
    assert!(server.list("/tokens").await.is_empty());

    let token = json!({"name": "script", "view": "later"});
    let token = server.ok(ADMIN, "POST /tokens", token).await;
    assert_contains(text(&token["warning"]), "there is no view \"later\"");
    let settings = browser.open("/settings").await;
    settings.assert_shows("It cannot publish");

    server.ok(ADMIN, "PUT /views/later", json!({})).await;
    assert_eq!(server.list("/tokens").await[0].get("warning"), None);
}
