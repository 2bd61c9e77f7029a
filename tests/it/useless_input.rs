//! What would have no effect is refused by a form. The API takes it, with a warning.

use serde_json::json;
use xsieve_testkit::assert_contains;

use crate::support::{ADMIN, Browser, Server, text};

async fn site() -> (Server, Browser) {
    let server = Server::start("watch_host = false");
    server.subscribe(json!({"kind": "feed"})).await;
    server.publish_overloaded(1).await;
    let mut browser = Browser::new(&server);
    browser.sign_in("admin", ADMIN).await;
    (server, browser)
}

#[tokio::test]
async fn an_escalation_needs_a_channel_unless_it_was_stored_without() {
    let (server, mut browser) = site().await;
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
