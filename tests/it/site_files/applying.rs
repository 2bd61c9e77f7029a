//! What applying changes, and what it leaves alone.

use serde_json::json;
use xsieve_testkit::{CannedReply, HttpReceiver, eventually};

use super::{ROTATION, SITE, Site, assert_has};
use crate::support::{ADMIN, ALLOW_LOOPBACK};

#[tokio::test]
async fn an_edit_keeps_alerts_and_acknowledgements() {
    let site = Site::start("").await;
    site.apply(SITE, &[]);
    let before = site.acknowledge_one_alert().await;

    let edited = SITE.replace("> 5", "> 6");
    let difference = "xpath: \"//h[@load > 5]\" -> \"//h[@load > 6]\"\n    \
        ! open alerts: 1, of which 1 acknowledged";
    assert_has(&site.apply(&edited, &["--dry-run"]), difference);
    assert_has(&site.apply(&edited, &[]), difference);

    let after = site.server.list_as(&site.ada, "/alerts").await.remove(0);
    assert_eq!(after["id"], before["id"]);
    assert_eq!(after["state"], "open");
    assert_eq!(after["acknowledgement"]["by"], "ada");

    let rekeyed = site.apply(&edited.replace("@n", "@id"), &["--dry-run"]);
    assert_has(&rekeyed, "acknowledged; this cancels them");
}

#[tokio::test]
async fn a_second_run_changes_nothing_however_things_are_written() {
    let site = Site::start("").await;
    let text = format!(
        r#"{SITE}{ROTATION}
        [[view]]
        name = "jobs"
        recipe = "slurm-jobs"
        stale_after = "3600s"

        [[channel]]
        team = "OPS"
        kind = "webhook"
        address = " https://HOOKS.example.invalid"

        [[subscription]]
        name = "Slow"
        team = "OPS"
        view = "v"
        xpath = "//h[ @load>1 ]"
        for = "1h 60m"
        flapping = true
        severity = "critical"
        remind_after = "never"

        [[silence]]
        name = "weekly"
        team = "ops"
        subscription = "Slow"
        schedule = "0 6 * * 2"
        for = "120m"
        timezone = "UTC"

        [[silence]]
        name = "until then"
        everyone = true
        host = "r1n[05-06]"
        xpath = "@load>3"
        ends_at = 2090-01-01T01:00:00+01:00

        [[silence]]
        name = "long over"
        starts_at = 2020-01-01T00:00:00Z
        for = "2h"
        "#
    );
    assert_has(&site.apply(&text, &[]), "9 created");
    site.assert_changes_nothing(ADMIN, &text).await;
    site.assert_changes_nothing(ADMIN, &site.export()).await;
}

#[tokio::test]
async fn a_fault_names_its_line_and_nothing_is_made() {
    let site = Site::start("").await;
    let faults = [
        (
            "> 5]",
            "> ]",
            "site.toml: line 8: the subscription \"Load\": xpath: column",
        ),
        (
            "[\"room\"]",
            "[\"rom\"]",
            "line 9: the subscription \"Load\": channels: there is no channel \"rom\" of ops",
        ),
        (
            "kind =",
            "knid =",
            "line 14: the channel \"room\": knid: unknown field",
        ),
        (
            "[\"ada\"]",
            "[\"eve\"]",
            "line 23: the team \"ops\": members: there is no user \"eve\"",
        ),
        ("key = \"@n\"", "key = @n", "site.toml: line 19: "),
        (
            "[[view]]",
            "[view]",
            "line 16: start each view with [[view]]",
        ),
        (
            "[[view]]",
            "[[source]]",
            "line 16: \"source\" has no place in a site file",
        ),
        (
            "[[view]]",
            "[[team]]\nname = 'Ops'\n[[view]]",
            "defined twice; see site.toml: line 16",
        ),
        (
            "[[view]]",
            "[[silence]]\nname = 's'\nfor = '1h'\n[[view]]",
            "line 18: the silence \"s\": for needs starts_at",
        ),
        (
            "channels = [\"room\"]",
            "unless.subscription = 'Load'",
            "in a circle",
        ),
    ];
    for (sound, faulty, cause) in faults {
        site.try_apply_as(ADMIN, &SITE.replace(sound, faulty), &[])
            .assert_failed_with(cause);
    }
    site.try_apply_as(ADMIN, "\n", &[])
        .assert_failed_with("site.toml is empty");
    site.try_apply_as(ADMIN, &SITE.replace("name = \"room\"", "name = ''"), &[])
        .assert_failed_with("it needs a name");
    assert!(site.server.list("/teams").await.is_empty());
}

#[tokio::test]
async fn overrides_by_hand_stay_unless_the_file_has_its_own() {
    let site = Site::start("").await;
    let text = format!("{SITE}{ROTATION}");
    site.apply(&text, &[]);
    let standing_in =
        json!({"user": "ada", "from": "2090-01-01 09:00", "until": "2090-01-02 09:00"});
    site.post_as_ada("/teams/ops/rotation/overrides", standing_in.clone())
        .await;
    site.assert_changes_nothing(ADMIN, &text).await;

    assert_has(
        &site.apply(&text.replace("168h", "1d"), &[]),
        "rotation.period: \"7d\" -> \"1d\"",
    );
    let rotation = site.server.get("/teams/ops/rotation").await;
    assert_eq!(rotation["overrides"], json!([standing_in]));

    site.apply(&text.replace("period", "overrides = [], period"), &[]);
    assert_eq!(
        site.server.get("/teams/ops/rotation").await["overrides"],
        json!([])
    );
    site.apply(&format!("{SITE}rotation = false"), &[]);
    assert!(site.server.get("/teams/ops").await["rotation"].is_null());
}

#[tokio::test]
async fn a_channel_that_xsieve_disabled_stays_so() {
    let receiver = HttpReceiver::start(CannedReply::empty(410));
    let site = Site::start(ALLOW_LOOPBACK).await;
    let text = SITE.replace(
        "\"feed\"",
        &format!("'webhook'\naddress = '{}'", receiver.url),
    );
    site.apply(&text, &[]);
    site.server.publish_overloaded(1).await;
    eventually("the channel to be disabled", async || {
        let channels = site.server.list_as(&site.ada, "/channels").await;
        (channels[0]["disabled"] == true).then_some(())
    })
    .await;

    site.assert_changes_nothing(ADMIN, &text).await;
    site.assert_changes_nothing(ADMIN, &site.export()).await;
    assert_has(&site.apply(&text, &[]), "stays disabled, because");
}

#[tokio::test]
async fn an_export_says_what_it_cannot_name() {
    let site = Site::start("").await;
    for _ in 0..2 {
        site.server.subscribe(json!({"kind": "feed"})).await;
    }
    let feed = site.server.list("/channels").await.remove(0);
    let odd = json!({"name": "It's \"odd\"", "view": "v", "xpath": "//h[@n = 'a']\n", "channels": [feed["id"]], "builder": {"a": null}});
    site.server.ok(ADMIN, "POST /subscriptions", odd).await;
    site.server
        .ok(ADMIN, "POST /silences", json!({"for": "1h"}))
        .await;

    let exported = site.export();
    assert_has(
        &exported,
        "# Left out: the subscription \"Load\" of admin, as several have that name.",
    );
    assert_has(&exported, "as it has no name.");
    assert_has(&exported, "# Only this broker knows ch_");
    site.assert_changes_nothing(ADMIN, &exported).await;
}

#[tokio::test]
async fn line_endings_of_the_file_are_ignored_and_those_of_a_text_are_kept() {
    let site = Site::start("").await;
    site.apply(SITE, &[]);
    let text = "[[subscription]]\nname = 'Any'\nview = 'v'\nxpath = '''//h\n[@n]'''\n";
    site.apply(text, &[]);
    site.assert_changes_nothing(ADMIN, &text.replace('\n', "\r\n"))
        .await;

    let pasted = json!({"name": "Pasted", "view": "v", "xpath": "//h\r\n[@n]"});
    site.server.ok(ADMIN, "POST /subscriptions", pasted).await;
    site.assert_changes_nothing(ADMIN, &site.export()).await;
}

#[tokio::test]
async fn each_view_has_its_own_silences_for_everyone() {
    let site = Site::start("").await;
    let publisher = site.server.add_user("pat", "publisher").await;
    let silence = "[[silence]]\nname = 'works'\neveryone = true\nends_at = 2090-01-01T00:00:00Z\n";
    let of_view = format!("[[view]]\nname = 'v'\n{silence}view = 'v'\n");
    site.apply_as(&publisher, &of_view, &[]);

    assert_has(&site.apply(silence, &[]), "1 created");
    site.assert_changes_nothing(&publisher, &of_view).await;
    assert_eq!(site.export().matches("[[silence]]").count(), 2);
}

#[tokio::test]
async fn too_many_tables_are_refused() {
    let site = Site::start("").await;
    site.try_apply_as(&site.ada, &"[[silence]]\n".repeat(20_001), &[])
        .assert_failed_with("at most 20000 tables");
}

#[tokio::test]
async fn the_configuration_is_not_taken_for_a_site_file() {
    let site = Site::start("").await;
    site.run_as(ADMIN, &["apply", "xsieve.toml"])
        .assert_failed_with("xsieve.toml is the broker's configuration");
}
