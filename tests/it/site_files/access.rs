//! An ordinary user can apply what the API lets them do, and no more.

use serde_json::json;
use xsieve_testkit::SmtpSink;

use super::{SITE, Site, assert_has};
use crate::support::ADMIN;

#[tokio::test]
async fn an_outsider_can_change_nothing_of_a_team() {
    let site = Site::start("[[view]]\nname = 'configured'").await;
    site.apply(SITE, &[]);
    let bob = site.server.add_user("bob", "subscriber").await;
    let refusals = [
        (
            "[[user]]\nname = 'ada'\ninterval = '1d'",
            "only an administrator",
        ),
        (
            "[[user]]\nname = 'bob'\nrole = 'admin'",
            "unknown field `role`",
        ),
        (
            "[[team]]\nname = 'ops'\nmembers = ['bob']",
            "only an administrator",
        ),
        ("[[view]]\nname = 'w'", "only a publisher"),
        ("[[view]]\nname = 'v'", "only its owner"),
        (
            "[[channel]]\nkind = 'feed'\nuser = 'ada'",
            "only an administrator",
        ),
        (
            "[[channel]]\nkind = 'feed'\nteam = 'ops'",
            "of which you are a member",
        ),
        (
            "[[subscription]]\nname = 'n'\nview = 'v'\nxpath = '/a'\nchannels = ['ops/room']",
            "there is no channel",
        ),
        (
            "[[silence]]\nname = 's'\neveryone = true\nends_at = 2090-01-01T00:00:00Z",
            "only an administrator",
        ),
    ];
    for (text, cause) in refusals {
        site.try_apply_as(&bob, text, &[]).assert_failed_with(cause);
    }
    assert_has(
        &site.apply_as(&bob, "label = 'north/site'", &["--prune"]),
        "Nothing to change",
    );
    assert!(!site.run_as(&bob, &["export"]).stdout.contains("ops"));
    site.try_apply_as(ADMIN, "[[view]]\nname = 'configured'", &[])
        .assert_failed_with("comes from the configuration");
}

#[tokio::test]
async fn a_member_keeps_the_channels_of_others_and_adds_none() {
    let site = Site::start("").await;
    site.server.add_user("bob", "subscriber").await;
    let bobs = "[[channel]]\nname = 'one'\nuser = 'bob'\nkind = 'feed'\n";
    let text = SITE
        .replace("[\"ada\"]", "['ada', 'bob']")
        .replace("[\"room\"]", "['bob/one']");
    site.apply(&format!("{text}{bobs}{}", bobs.replace("one", "two")), &[]);

    let exported = site.run_as(&site.ada, &["export"]).stdout;
    site.assert_changes_nothing(&site.ada, &exported).await;
    assert_has(
        &site.apply_as(&site.ada, &exported.replace("> 5", "> 6"), &[]),
        "1 changed",
    );
    site.try_apply_as(&site.ada, &exported.replace("bob/one", "bob/two"), &[])
        .assert_failed_with("there is no channel \"bob/two\"");
    site.try_apply_as(&site.ada, &exported.replace(", \"bob\"]", "]"), &[])
        .assert_failed_with("only an administrator");

    let set_channels =
        |channels| site.run_as(&site.ada, &["subscriptions", "set", "Load", channels]);
    let kept = set_channels("channels=bob/one,room");
    assert_eq!(kept.code, 0, "{}", kept.stderr);
    set_channels("channels=bob/two").assert_failed_with("there is no channel");
}

#[tokio::test]
async fn a_change_of_ones_own_profile_is_audited() {
    let site = Site::start("").await;
    let finished = site.run_as(&site.ada, &["me", "critical_waits=true"]);
    assert_eq!(finished.code, 0, "{}", finished.stderr);

    let entry = site.server.list("/audit").await.remove(0);
    assert_eq!(entry["act"], "user.profile");
    assert_eq!(entry["actor"], "ada");
    assert_eq!(entry["detail"], "fields: critical_waits");
}

#[tokio::test]
async fn an_address_is_confirmed_once_and_quotas_hold() {
    let sink = SmtpSink::start();
    let site = Site::start(&format!(
        "{}\n[limits]\nchannels_per_user = 1\n",
        sink.config()
    ))
    .await;
    let text = "[[channel]]\nkind = 'email'\naddress = 'ada@example.org'\n";
    // More than three confirmations a day would be refused.
    for _ in 0..4 {
        assert_has(
            &site.apply_as(&site.ada, text, &["--dry-run"]),
            "1 to create",
        );
    }
    site.apply_as(&site.ada, text, &[]);
    site.assert_changes_nothing(&site.ada, text).await;

    assert_eq!(
        site.server.list_as(&site.ada, "/channels").await[0]["verified"],
        json!(false)
    );
    assert_eq!(site.server.list_as(&site.ada, "/deliveries").await.len(), 1);
    site.try_apply_as(&site.ada, "[[channel]]\nkind = 'feed'", &[])
        .assert_failed_with("limits.channels_per_user");
}

#[tokio::test]
async fn a_member_can_apply_a_file_with_a_view_that_it_leaves_as_it_is() {
    let site = Site::start("").await;
    site.apply(SITE, &[]);
    assert_has(
        &site.apply_as(&site.ada, &SITE.replace("> 5", "> 6"), &[]),
        "1 changed",
    );
    site.try_apply_as(&site.ada, &SITE.replace("@n", "@id"), &[])
        .assert_failed_with("the view \"v\"");
}

#[tokio::test]
async fn an_outsider_is_told_that_they_are_no_member() {
    let site = Site::start("").await;
    site.apply(SITE, &[]);
    site.run_as(
        ADMIN,
        &["subscribe", "v", "//h", "team=ops", "channels=room"],
    )
    .assert_failed_with("of which you are a member");

    site.server.publish_overloaded(1).await;
    let finished = site.run_as(ADMIN, &["ack", "--all"]);
    assert_has(
        &finished.stderr,
        "no open alert of yours or your teams' fits",
    );
}
