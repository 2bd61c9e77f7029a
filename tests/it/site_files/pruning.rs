//! What `--prune` deletes, and what it never does.

use serde_json::json;

use super::{ROTATION, SITE, Site, assert_has};
use crate::support::ADMIN;

const RULES_LABEL: &str = "label = 'north/rules'\n";
const IDLE: &str = "[[subscription]]\nname = 'Idle'\nteam = 'ops'\nview = 'v'\nxpath = '//h'\n";

#[tokio::test]
async fn only_what_a_given_file_has_dropped_is_deleted() {
    let site = Site::start("").await;
    site.apply(SITE, &[]);
    site.apply(&format!("{RULES_LABEL}{IDLE}"), &[]);
    let by_hand = json!({"name": "By hand", "team": "ops", "view": "v", "xpath": "/a"});
    site.post_as_ada("/subscriptions", by_hand).await;
    site.server.publish_overloaded(2).await;

    assert_has(
        &site.apply(SITE, &["--prune"]),
        "no file has the label \"north/rules\"",
    );
    assert_has(&site.apply(RULES_LABEL, &[]), "pruning would delete it");
    let difference = site.apply(RULES_LABEL, &["--prune", "--dry-run"]);
    assert_has(
        &difference,
        "- subscription \"Idle\" of ops\n    ! open alerts: 2",
    );
    assert_eq!(
        site.names_of_adas("/subscriptions").await,
        ["Load", "Idle", "By hand"]
    );

    assert_has(&site.apply(RULES_LABEL, &["--prune"]), "1 deleted");
    assert_eq!(
        site.names_of_adas("/subscriptions").await,
        ["Load", "By hand"]
    );
    site.try_apply_as(ADMIN, IDLE, &["--prune"])
        .assert_failed_with("only a file with a label");
}

#[tokio::test]
async fn a_thing_may_move_between_files() {
    let mut site = Site::start("").await;
    site.apply(&format!("{SITE}{IDLE}"), &[]);
    site.write("site.toml", SITE);
    site.write("rules.toml", &format!("{RULES_LABEL}{IDLE}"));
    let moved = site.run_as(ADMIN, &["apply", ".", "--prune"]);
    assert_has(&moved.stdout, "label: \"north/site\" -> \"north/rules\"");

    site.server.crash_and_restart();
    assert_has(&site.apply(SITE, &["--prune"]), "Nothing to change");
    assert_has(&site.apply(RULES_LABEL, &["--prune"]), "1 deleted");
}

#[tokio::test]
async fn what_people_made_by_hand_is_neither_deleted_nor_blinded() {
    let site = Site::start("").await;
    site.post_as_ada("/channels", json!({"kind": "feed", "name": "mine"}))
        .await;
    let adas = "[[channel]]\nname = 'mine'\nuser = 'ada'\nkind = 'feed'\nmax_items = 5\n";
    site.apply(&format!("{SITE}{adas}"), &[]);
    let label = "label = 'north/site'\n";
    site.apply_as(
        &site.ada,
        &format!("{label}{}", adas.replace("mine", "applied")),
        &[],
    );

    let watching = json!({"name": "Mine", "view": "v", "xpath": "/a"});
    site.post_as_ada("/subscriptions", watching).await;
    site.try_apply_as(ADMIN, label, &["--prune"])
        .assert_failed_with(
            "cannot prune the view \"v\": the subscription \"Mine\" of ada still needs it",
        );

    assert_eq!(
        site.run_as(&site.ada, &["subscriptions", "delete", "Mine"])
            .code,
        0
    );
    assert_has(&site.apply(label, &["--prune"]), "4 deleted");
    assert_eq!(site.names_of_adas("/channels").await, ["mine", "applied"]);
}

#[tokio::test]
async fn the_last_channel_of_someone_who_takes_turns_is_not_deleted() {
    let site = Site::start("").await;
    let rules = format!("{SITE}{ROTATION}").replace("[\"room\"]", "['@on-call']");
    assert_has(
        &site.apply(&rules, &[]),
        "ada takes turns for ops, and has no channel that can be told",
    );
    let phone = "[[channel]]\nname = 'phone'\nuser = 'ada'\nkind = 'feed'\non_call = true\n";
    let printed = site.apply(&format!("{rules}{phone}"), &[]);
    assert!(!printed.contains("takes turns"), "{printed}");

    site.try_apply_as(ADMIN, &rules, &["--prune"])
        .assert_failed_with("pruning would leave ada, who takes turns for ops, with no channel");
    let replaced = format!("{rules}{}", phone.replace("phone", "beeper"));
    assert_has(&site.apply(&replaced, &["--prune"]), "1 deleted");
}

#[tokio::test]
async fn what_a_file_still_names_is_not_deleted() {
    let site = Site::start("").await;
    let team = "[[team]]\nname = 'net'\n";
    let view = "[[view]]\nname = 'ports'\nreaders = ['net']\n";
    let silence = "[[silence]]\nname = 'works'\nteam = 'ops'\nsubscription = 'Idle'\n\
        ends_at = 2090-01-01T00:00:00Z\n";
    site.apply(&format!("{SITE}{view}{silence}{team}{IDLE}"), &[]);

    site.try_apply_as(ADMIN, &format!("{SITE}{view}{silence}{IDLE}"), &["--prune"])
        .assert_failed_with("the view \"ports\" still needs it");
    site.try_apply_as(ADMIN, &format!("{SITE}{view}{silence}{team}"), &["--prune"])
        .assert_failed_with("the silence \"works\" of ops still needs it");
}

#[tokio::test]
async fn an_administrator_takes_over_a_members_file_by_applying_it() {
    let site = Site::start("").await;
    site.apply(SITE, &[]);
    let rules = format!("{RULES_LABEL}{IDLE}");
    site.apply_as(&site.ada, &rules, &[]);

    assert_has(
        &site.apply(&rules, &[]),
        "applied_by: \"a user\" -> \"an administrator\"",
    );
    assert_eq!(site.server.list("/audit").await[0]["act"], "site.label");
    site.assert_changes_nothing(&site.ada, &rules).await;
    assert_has(&site.apply(RULES_LABEL, &["--prune"]), "1 deleted");
}

#[tokio::test]
async fn other_peoples_things_that_go_along_are_only_counted() {
    let site = Site::start("").await;
    let publisher = site.server.add_user("pat", "publisher").await;
    let view = "label = 'jobs'\n[[view]]\nname = 'jobs'\nrecipe = 'slurm-jobs'\n";
    let for_owners = "[[subscription]]\nname = 'Jobs'\nview = 'jobs'\nxpath = '/json/jobs'\n\
        audience = 'owners'\n";
    site.apply_as(&publisher, &format!("{view}{for_owners}"), &[]);
    let silence = json!({"name": "Private", "subscription": "Jobs", "for": "1h"});
    site.post_as_ada("/silences", silence).await;

    let printed = site.apply_as(&publisher, view, &["--prune"]);
    assert_has(&printed, "things of other people that change with these: 1");
    assert!(!printed.contains("Private"), "{printed}");
}
