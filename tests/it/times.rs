//! Times and durations as people type them, and the zone in which they read them.

use serde_json::{Value, json};
use xsieve_testkit::assert_contains;

use crate::support::{ADMIN, Browser, WebPage, signed_in_with_an_alert, text};

/// Fills in the form of a page that has this button, and returns the page that follows.
async fn send(browser: &mut Browser, page: &str, button: &str, typed: &[(&str, &str)]) -> WebPage {
    let mut form = browser.open(page).await.form(button);
    for (field, value) in typed {
        form.fill(field, value);
    }
    browser.submit(&form).await
}

#[tokio::test]
async fn forms_take_durations_in_words() {
    let (server, mut browser) = signed_in_with_an_alert().await;
    let subscription = server.list("/subscriptions").await.remove(0);
    let path = format!("/subscriptions/{}", text(&subscription["id"]));
    let typed = [
        ("for", "at once"),
        ("remind_after", "Never"),
        ("interval", "2 hours"),
        ("escalate_after", "never"),
    ];
    let page = send(&mut browser, &format!("{path}/edit"), "Save", &typed).await;
    page.assert_shows("The subscription is saved.");
    let saved = server.get(&path).await;
    assert_eq!(saved["for"], Value::Null);
    assert_eq!(saved["remind_after"], Value::Null);
    assert_eq!(saved["interval"], "2h");

    let typed = [("name", "laptop"), ("expire_after", "never")];
    send(&mut browser, "/settings", "Make a token", &typed).await;
    assert_eq!(server.list("/tokens").await[0]["expires_at"], Value::Null);

    let alert = server.list("/alerts").await.remove(0);
    let alert = format!("/alerts/{}", text(&alert["id"]));
    let typed = [("expire_after", "never")];
    let page = send(&mut browser, &alert, "Acknowledge", &typed).await;
    page.assert_shows("1 alert acknowledged.");

    let times = json!({"stale_after": "1 day", "expire_after": "never"});
    let view = server.ok(ADMIN, "PATCH /views/v", times).await;
    assert_eq!(view["stale_after"], "1d");
    assert_eq!(view["expire_after"], Value::Null);

    let mut form = browser.open("/patterns/new").await.form("Save the pattern");
    form.fill("name", "Later");
    form.fill("shape", "P(first, T, second)");
    form.fill("time", "2 hours");
    form.fill("within", "never");
    let choices = form.fields.iter_mut();
    for (_, chosen) in choices.filter(|(name, _)| name == "subscription").take(2) {
        *chosen = text(&subscription["id"]).into();
    }
    browser.submit(&form).await;
    let pattern = server.list("/subscriptions?search=Later").await.remove(0);
    assert_eq!(pattern["pattern"]["detect"], "P(first, 2h, second)");
}

#[tokio::test]
async fn a_schedule_can_be_times_of_day() {
    let (server, mut browser) = signed_in_with_an_alert().await;
    for (typed, stored) in [("8am", "0 8 * * *"), ("08:00, 17:30", "08:00, 17:30")] {
        let typed = [("times", typed)];
        send(&mut browser, "/settings", "Save the profile", &typed).await;
        assert_eq!(server.get("/me").await["schedule"], stored);
    }

    let next_report = server.get("/me").await["next_report"].take();
    assert_contains(&next_report, "Your next report is due");
    let settings = browser.open("/settings").await;
    settings.assert_shows("Your next report is due");

    let typed = [("times", "at eight")];
    let refused = send(&mut browser, "/settings", "Save the profile", &typed).await;
    refused.assert_shows("write times of day, as in 8am");

    let typed = [("key", "h0"), ("for", "2 hours"), ("schedule", "10pm")];
    send(&mut browser, "/silences", "Silence", &typed).await;
    assert_eq!(server.list("/silences").await[0]["schedule"], "22:00");
}

#[tokio::test]
async fn the_first_sign_in_sets_a_zone_that_nobody_has_chosen() {
    let (server, _) = signed_in_with_an_alert().await;
    let zone_after_signing_in = async |name: &str, token: &str, zone: &str| {
        let typed = [("name", name), ("password", token), ("timezone", zone)];
        let home = send(&mut Browser::new(&server), "/login", "Sign in", &typed).await;
        assert_eq!(home.url.path(), "/");
        let is_announced = home.html.contains("Your time zone is set");
        let me = server.get_as(token, "/me").await;
        (text(&me["timezone"]).to_owned(), is_announced)
    };

    let ada = server.add_user("ada", "subscriber").await;
    for (of_browser, expected, is_announced) in [
        ("", "UTC", false),
        ("Mars/Olympus", "UTC", false),
        ("Europe/Rome", "Europe/Rome", true),
        ("Asia/Tokyo", "Europe/Rome", false),
    ] {
        let found = zone_after_signing_in("ada", &ada, of_browser).await;
        assert_eq!(found, (expected.into(), is_announced));
    }

    // Whoever has chosen UTC, or has given times in it, keeps it.
    let scheduled = json!({"name": "n", "view": "v", "xpath": "/c", "schedule": "8am"});
    for (name, route, body) in [
        ("bob", "PATCH /me", json!({"timezone": "UTC"})),
        ("cy", "PATCH /me", json!({"quiet_hours": "10pm-7am"})),
        ("dee", "POST /subscriptions", scheduled),
    ] {
        let token = server.add_user(name, "subscriber").await;
        server.ok(&token, route, body).await;
        let found = zone_after_signing_in(name, &token, "Europe/Rome").await;
        assert_eq!(found, ("UTC".into(), false), "{name}");
    }
}
