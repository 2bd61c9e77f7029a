//! A channel's secrets, with and without their values.

use serde_json::json;
use xsieve_testkit::{CannedReply, HttpReceiver};

use super::{SITE, Site, assert_has};
use crate::support::{ADMIN, ALLOW_LOOPBACK};

#[tokio::test]
async fn a_secret_reaches_its_channel_and_shows_nowhere() {
    let receiver = HttpReceiver::start(CannedReply::empty(200));
    let site = Site::start(ALLOW_LOOPBACK).await;
    let text = SITE.replace(
        "kind = \"feed\"",
        "kind = 'webhook'\naddress = { file = 'url' }",
    );
    site.try_apply_as(ADMIN, &text, &[])
        .assert_failed_with("file:url has no value here");

    site.write("url", &format!("{}/first-secret\n", receiver.url));
    let mut printed = site.apply(&text, &[]);
    site.write("url", &format!("{}/second-secret\n", receiver.url));
    printed += &site.apply(&text, &[]);
    assert_has(&printed, "address: \"(hidden)\" -> \"(hidden)\"");
    printed += &site.export();
    printed += &json!(site.server.list("/audit").await).to_string();
    assert!(!printed.contains("-secret"), "{printed}");

    // The file lies in the broker's own folder, where the broker must not look for it.
    site.write("url", &format!("{}/third-secret\n", receiver.url));
    let request = json!({"files": [{"name": "pasted", "text": text}]});
    let applied = site.server.ok(ADMIN, "POST /site/apply", request).await;
    assert_eq!(applied["changes"], json!([]));
    assert_has(&applied["warnings"].to_string(), "keeps its address");
    let channel = site.server.list_as(&site.ada, "/channels").await.remove(0);
    assert_has(&channel["address"].to_string(), "/second-secret");
}

#[tokio::test]
async fn a_missing_token_is_kept_however_the_address_is_written() {
    let mut site = Site::start("").await;
    let text = "[[channel]]\nname = 'pager'\nkind = 'webhook'\ntoken = { env = 'KEY' }\n";
    for rest in [
        "address = 'https://HOOKS.example.invalid'",
        "format = 'pagerduty'",
    ] {
        let text = format!("{text}{rest}");
        site.variables = vec![("KEY".into(), "k".repeat(32))];
        site.apply(&text, &[]);
        site.variables.clear();
        site.assert_changes_nothing(ADMIN, &text).await;
    }
}

#[tokio::test]
async fn a_channel_with_no_name_and_no_address_takes_over_no_other() {
    let site = Site::start("").await;
    let slack = json!({"kind": "webhook", "format": "slack", "address": "https://a.invalid/"});
    site.server.ok(ADMIN, "POST /channels", slack).await;

    let text = "[[channel]]\nkind = 'webhook'\nformat = 'ntfy'\naddress = { env = 'UNSET' }\n";
    site.try_apply_as(ADMIN, text, &[])
        .assert_failed_with("a new channel has none to keep");
    site.assert_changes_nothing(ADMIN, &site.export()).await;
}

#[tokio::test]
async fn headers_of_the_wrong_form_are_refused_and_not_quoted() {
    let site = Site::start("").await;
    let text = "[[channel]]\nkind = 'webhook'\naddress = 'https://a.invalid/'\nheaders = ";
    for headers in [
        "'Authorization: Sesame'",
        "['Sesame']",
        "{ env = 'Sesame' }",
    ] {
        let finished = site.try_apply_as(ADMIN, &format!("{text}{headers}"), &[]);
        finished.assert_failed_with("line 4: a channel: headers: expected a value for each header");
        assert!(!finished.stderr.contains("Sesame"), "{}", finished.stderr);
    }
}

#[tokio::test]
async fn every_reference_with_no_value_is_named() {
    let site = Site::start("").await;
    let text = "[[channel]]\nkind = 'webhook'\naddress = { env = 'UNSET' }\n\
        token = { file = 'absent' }\n";
    let finished = site.try_apply_as(ADMIN, text, &[]);
    assert_has(&finished.stderr, "the variable UNSET is not set");
    assert_has(&finished.stderr, "there is no file ./absent");
}
