//! The page that exports and applies.

use serde_json::json;

use super::{SITE, Site, assert_has};
use crate::support::{ADMIN, Browser, text};

#[tokio::test]
async fn only_the_difference_that_was_shown_is_applied() {
    let site = Site::start("").await;
    let invitation = site
        .server
        .ok(ADMIN, "POST /invitations", json!({"role": "admin"}))
        .await;
    let mut browser = Browser::new(&site.server);
    let mut form = browser
        .open(text(&invitation["url"]))
        .await
        .form("Make the account");
    form.fill("name", "root");
    form.fill("password", "a long password");
    browser.submit(&form).await;

    let mut form = browser
        .open("/site-files")
        .await
        .form("Show the difference");
    form.fill("text", &SITE.replace("> 5", ">"));
    browser.submit(&form).await.assert_shows("line 8");
    form.fill("text", SITE);
    let difference = browser.submit(&form).await;
    difference.assert_shows("What would change");

    let mut edited = difference.form("Apply");
    edited.fill("text", &SITE.replace("> 5", "> 6"));
    browser
        .submit(&edited)
        .await
        .assert_shows("nothing was applied");
    assert!(site.server.list("/teams").await.is_empty());

    browser
        .submit(&difference.form("Apply"))
        .await
        .assert_shows("The file is applied, with 4 changes.");
    assert_has(
        &browser.get("/site-files/export").await.html,
        "xpath = \"//h[@load > 5]\"",
    );
}
