//! What a difference warns of.

use xsieve_testkit::{CannedReply, HttpReceiver};

use super::{ROTATION, SITE, Site, assert_has};
use crate::support::ALLOW_LOOPBACK;

#[tokio::test]
async fn a_change_of_members_warns_of_the_alerts_that_it_hides() {
    let site = Site::start("").await;
    site.server.add_user("bob", "subscriber").await;
    let text = SITE.replace("key = \"@n\"", "key = '@n'\nreaders = ['ada']");
    site.apply(&text, &[]);
    site.server.publish_overloaded(2).await;

    let with_bob = site.apply(&text.replace("[\"ada\"]", "['ada', 'bob']"), &["--dry-run"]);
    assert!(!with_bob.contains("open alerts"), "{with_bob}");
    assert_has(
        &site.apply(&text.replace("[\"ada\"]", "['bob']"), &["--dry-run"]),
        "! open alerts: 2, of which 0 acknowledged; this cancels those whose subscribers",
    );
}

#[tokio::test]
async fn data_that_would_be_deleted_is_warned_of_though_no_alert_is_open() {
    let site = Site::start("").await;
    let text = "label = 'l'\n[[view]]\nname = 'v'\nsplit = '/c/h'\nkey = '@n'\nmode = 'update'\n";
    site.apply(text, &[]);
    site.server.publish_overloaded(2).await;

    assert_has(
        &site.apply(&text.replace("@n", "@id"), &["--dry-run"]),
        "! records: 2; this deletes them",
    );
    assert_has(
        &site.apply("label = 'l'", &["--prune", "--dry-run"]),
        "! this deletes the view's data and history",
    );
}

#[tokio::test]
async fn a_new_critical_threshold_is_said_to_cancel_nothing() {
    let site = Site::start("").await;
    site.apply(SITE, &[]);
    site.server.publish_overloaded(1).await;
    let graded = SITE.replace("channels =", "critical_when = '@load > 6'\nchannels =");
    assert_has(
        &site.apply(&graded, &[]),
        "acknowledged; their severity may change",
    );
}

#[tokio::test]
async fn a_pager_that_would_be_left_with_open_incidents_is_warned_of() {
    let receiver = HttpReceiver::start(CannedReply::empty(200));
    let site = Site::start(ALLOW_LOOPBACK).await;
    let pager = format!(
        "'webhook'\nformat = 'alertmanager-api'\naddress = '{}'",
        receiver.url
    );
    let text = SITE.replace("\"feed\"", &pager);
    site.apply(&text, &[]);
    site.server.publish_overloaded(2).await;

    let warning =
        "! open alerts: 2, of which 0 acknowledged; its receiver will not hear how they end";
    let renamed = text.replace("room", "pager");
    assert_has(&site.apply(&renamed, &["--prune", "--dry-run"]), warning);
    let moved = text.replace(&receiver.url, &format!("{}/other", receiver.url));
    assert_has(&site.apply(&moved, &["--dry-run"]), warning);
}

#[tokio::test]
async fn a_difference_shows_who_comes_to_be_on_call() {
    let site = Site::start("").await;
    site.server.add_user("bob", "subscriber").await;
    let team = SITE.replace("[\"ada\"]", "['ada', 'bob']");
    site.apply(&format!("{team}{ROTATION}"), &[]);
    assert_has(
        &site.apply(
            &format!("{team}{}", ROTATION.replace("ADA", "bob")),
            &["--dry-run"],
        ),
        "on call now: \"ada\" -> \"bob\"",
    );
}

#[tokio::test]
async fn a_name_that_the_data_lacks_is_warned_of() {
    let site = Site::start("").await;
    site.apply(SITE, &[]);
    site.server.publish_overloaded(1).await;

    let misspelt = [
        SITE.replace("@load", "@laod"),
        SITE.replace("channels =", "critical_when = '@laod > 6'\nchannels ="),
    ];
    for text in misspelt {
        let printed = site.apply(&text, &["--dry-run"]);
        assert_has(
            &printed,
            "warning: the subscription \"Load\" of ops: `@laod`",
        );
    }
    let sound = site.apply(&SITE.replace("> 5", "> 6"), &[]);
    assert!(!sound.contains("warning"), "{sound}");
}
