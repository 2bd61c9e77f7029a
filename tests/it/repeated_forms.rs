//! A form acts once, however often it is sent.

use serde_json::json;

use crate::support::{ADMIN, Browser, HtmlForm, signed_in_with_an_alert};

async fn token_form(browser: &mut Browser) -> HtmlForm {
    let mut form = browser.open("/settings").await.form("Make a token");
    form.fill("name", "cron");
    form
}

#[tokio::test]
async fn a_double_click_makes_one_of_each_thing() {
    let (server, mut browser) = signed_in_with_an_alert().await;
    for (page, button, (field, value), list) in [
        ("/silences", "Silence", ("key", "wn*"), "/silences"),
        ("/boards", "Make a link", ("name", "Hall"), "/boards"),
        ("/admin/users", "Make a link", ("name", ""), "/invitations"),
        (
            "/channels",
            "Add the channel",
            ("kind", "feed"),
            "/channels",
        ),
        (
            "/subscriptions/new?view=v",
            "Subscribe",
            ("value", "1"),
            "/subscriptions",
        ),
    ] {
        let before = server.list(list).await.len();
        let mut form = browser.open(page).await.form(button);
        form.fill(field, value);

        let mut twin = browser.clone();
        let (first, second) = tokio::join!(
            browser.post(&form.action, &form.fields),
            twin.post(&form.action, &form.fields)
        );
        assert_eq!((first.status, second.status), (303, 303), "{page}");
        assert_eq!(first.location(), second.location(), "{page}");
        assert_eq!(server.list(list).await.len(), before + 1, "{page}");
    }
}

#[tokio::test]
async fn a_new_token_is_shown_once_even_if_the_first_answer_was_lost() {
    let (server, mut browser) = signed_in_with_an_alert().await;
    let form = token_form(&mut browser).await;
    browser.clone().post(&form.action, &form.fields).await;

    let page = browser.submit(&form).await;
    assert_eq!(page.url.path(), "/settings");
    let (_, rest) = page.html.split_once("<code class=\"secret\">").unwrap();
    let (secret, _) = rest.split_once('<').unwrap();
    assert_eq!(server.get_as(secret, "/me").await["name"], "admin");

    assert!(!browser.open("/settings").await.html.contains(secret));
    assert_eq!(server.list("/tokens").await.len(), 1);
}

#[tokio::test]
async fn the_same_values_from_a_page_that_was_opened_again_are_a_new_form() {
    let (server, mut browser) = signed_in_with_an_alert().await;
    for _ in 0..2 {
        let form = token_form(&mut browser).await;
        browser.submit(&form).await;
    }
    assert_eq!(server.list("/tokens").await.len(), 2);
}

#[tokio::test]
async fn a_refused_form_can_be_sent_again_once_its_cause_is_gone() {
    let (server, mut browser) = signed_in_with_an_alert().await;
    let mut form = token_form(&mut browser).await;
    form.fill("view", "later");
    assert_eq!(browser.submit(&form).await.status, 422);

    server.ok(ADMIN, "PUT /views/later", json!({})).await;
    browser.submit(&form).await.assert_shows("Copy the token");
}

/// A broker that has restarted knows no more of a form than another node of a cluster would.
#[tokio::test]
async fn a_node_that_has_not_seen_the_first_ignores_the_second() {
    let (mut server, mut browser) = signed_in_with_an_alert().await;
    let form = token_form(&mut browser).await;
    browser.submit(&form).await;

    server.crash_and_restart();
    let mut browser = browser.moved_to(&server);
    browser.post("/settings/tokens", &form.fields).await;
    browser
        .open("/settings")
        .await
        .assert_shows("arrived twice");
    assert_eq!(server.list("/tokens").await.len(), 1);
}
