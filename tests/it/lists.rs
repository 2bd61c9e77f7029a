//! What the lists of alerts, silences and deliveries show, and what their buttons do.

use serde_json::json;
use xsieve_testkit::{eventually, wait_until};

use crate::support::{ADMIN, Browser, Server, text};

async fn signed_in(server: &Server, name: &str, token: &str) -> Browser {
    let mut browser = Browser::new(server);
    browser.sign_in(name, token).await;
    browser
}

async fn silence_every_alert(server: &Server, browser: &mut Browser) {
    let mut form = browser.open("/").await.form("Silence ticked");
    for alert in server.list("/alerts").await {
        form.fields
            .push(("alert".into(), text(&alert["id"]).into()));
    }
    let home = browser.submit(&form).await;
    home.assert_shows("50 alerts silenced");
}

#[tokio::test]
async fn alerts_that_are_silenced_together_are_one_row_that_one_click_ends() {
    let server = Server::start("watch_host = false");
    server.subscribe(json!({"kind": "feed"})).await;
    server.publish_overloaded(50).await;
    let other = json!({"key": "spare", "for": "1h"});
    let other = server.ok(ADMIN, "POST /silences", other).await;
    let mut browser = signed_in(&server, "admin", ADMIN).await;

    silence_every_alert(&server, &mut browser).await;
    let page = browser.open("/silences").await;
    page.assert_shows("50 alerts");
    assert_eq!(page.html.matches("End now").count(), 1);

    // The first of the group goes by itself, and the others stay together.
    let page = browser.submit(&page.form("End this one")).await;
    page.assert_shows("49 alerts");
    browser.submit(&page.form("End all now")).await;
    assert_eq!(server.list("/silences").await, std::slice::from_ref(&other));
    let alerts = server.list("/alerts").await;
    assert!(alerts.iter().all(|alert| alert["held"].is_null()));

    silence_every_alert(&server, &mut browser).await;
    let last = server.list("/silences").await.pop().unwrap();
    let route = format!("DELETE /silences/{}?group=true", text(&last["id"]));
    server.ok(ADMIN, &route, json!({})).await;
    assert_eq!(server.list("/silences").await, [other]);
}

#[tokio::test]
async fn an_alert_links_only_to_the_deliveries_that_its_reader_can_open() {
    let server = Server::start("watch_host = false");
    let ada = server.add_user("ada", "subscriber").await;
    let bob = server.add_user("bob", "subscriber").await;
    let members = json!({"members": ["ada", "bob"]});
    server.ok(ADMIN, "PUT /teams/ops", members).await;
    server.subscribe_as(&ada, json!({"kind": "feed"})).await;
    let subscription = server.list_as(&ada, "/subscriptions").await.remove(0);
    let route = format!("PATCH /subscriptions/{}", text(&subscription["id"]));
    server.ok(&ada, &route, json!({"team": "ops"})).await;
    server.publish_overloaded(1).await;

    let newest = async || server.list_as(&ada, "/deliveries").await.pop();
    let delivery = eventually("a report is made", newest).await;
    let id = text(&delivery["id"]);
    let alert = server.list_as(&bob, "/alerts").await.remove(0);
    for (name, token, has_link) in [("ada", &ada, true), ("bob", &bob, false)] {
        let mut browser = signed_in(&server, name, token).await;
        let page = browser
            .open(&format!("/alerts/{}", text(&alert["id"])))
            .await;
        page.assert_shows("<td>ada</td>");
        assert_eq!(page.html.contains(id), has_link, "{name}");
    }
}

#[tokio::test]
async fn a_search_finds_scopes_and_narrows_the_counts() {
    let server = Server::start("watch_host = false");
    server.subscribe(json!({"kind": "feed"})).await;
    server
        .ok(ADMIN, "PATCH /views/v", json!({"host": "@n"}))
        .await;
    server.publish_overloaded(3).await;
    let rack = json!("<c><h n='a' load='9'/><h n='b' load='9'/></c>");
    let publish = "POST /views/v/publications?scope=rack1";
    server.ok(ADMIN, publish, rack).await;
    let mut browser = signed_in(&server, "admin", ADMIN).await;

    browser.open("/").await.assert_shows("<b>5 open</b>");
    let nothing = browser.open("/?search=rack2").await;
    nothing.assert_shows("<b>0 open</b> with “rack2”");
    nothing.assert_shows("Nothing found");

    let found = browser.open("/?search=RACK1").await;
    found.assert_shows("<b>2 open</b> with “RACK1”");
    let page = browser.submit(&found.form("Acknowledge all 2 found")).await;
    page.assert_shows("2 alerts acknowledged.");
    browser.open("/").await.assert_shows("3 not acknowledged");
}

#[tokio::test]
async fn a_pattern_that_has_fired_is_on_the_home_page() {
    let server = Server::start("watch_host = false");
    server.subscribe(json!({"kind": "feed"})).await;
    let pattern = json!({"detect": "lost", "events": {
        "lost": {"subscription": "Load", "on": "gone"},
    }});
    let fields = json!({"name": "Vanished", "pattern": pattern, "channels": ["feed"]});
    server.ok(ADMIN, "POST /subscriptions", fields).await;
    let mut browser = signed_in(&server, "admin", ADMIN).await;
    let home = browser.open("/").await;
    assert!(!home.html.contains("Fired in"));

    server.publish_overloaded(7).await;
    let healthy = json!("<c><h n='other' load='1'/></c>");
    server
        .ok(ADMIN, "POST /views/v/publications", healthy)
        .await;
    let are_detected = async || server.list("/alerts?state=occurred").await.len() == 7;
    wait_until("all are detected", are_detected).await;

    let home = browser.open("/").await;
    home.assert_shows("Fired in the last 24 hours");
    assert_eq!(home.html.matches("Vanished: ").count(), 5);
    home.assert_shows("These are the newest.");
    home.assert_shows(">fired ");
    assert_eq!(home.html.matches(">clear<").count(), 1);
    assert!(!home.html.contains("All clear"));
}
