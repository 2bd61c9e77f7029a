//! What is committed to the journal reaches its tables once, in order, whatever comes in between.

use futures_util::future::join_all;
use serde_json::json;
use xsieve_broker::Publication;
use xsieve_store::sql;
use xsieve_testkit::assert_contains;

use crate::data::{hosts, loads_of};
use crate::world::World;

async fn journal_length(world: &World) -> i64 {
    let count = sql!("SELECT count(*) FROM journal");
    world.broker.node.store().number(count).await.unwrap()
}

#[tokio::test]
async fn a_read_sees_what_was_acknowledged_and_a_restart_loses_none_of_it() {
    let mut world = World::new(json!({"mode": "update"})).await;
    world.subscribe(json!({})).await;

    world.send(&hosts("a=9 b=9")).await;
    assert_eq!(journal_length(&world).await, 1);
    assert_eq!(world.states().await, "a open, b open");

    world.send(&hosts("a=1 c=9")).await;
    assert_eq!(journal_length(&world).await, 1);
    world.restart_after("1s").await;
    assert_eq!(world.send(&hosts("a=1 c=9")).await.opened, 0);
    let all = "matched a, matched b, restored a, matched c";
    assert_eq!(world.told("main").await, all);
}

/// Leaves a recovery waiting as a notice, and a relapse acknowledged but still in the journal.
async fn recover_and_relapse(world: &World) {
    assert_eq!(world.publish("a=1 b=9").await, "");
    world.send(&hosts("a=9 b=9")).await;
    assert_eq!(journal_length(world).await, 1);
}

/// What `main` is told if the reporter runs before the journal's worker does.
async fn told_before_the_worker_runs(world: &World) -> String {
    world.broker.background.make_due_reports().await.unwrap();
    world.told("main").await
}

#[tokio::test]
async fn a_report_whose_time_has_come_has_all_that_was_acknowledged() {
    let world = World::new(json!({})).await;
    world.change_profile(json!({"interval": "1h"})).await;
    world.subscribe(json!({})).await;
    assert_eq!(world.publish("a=9 b=9").await, "matched a, matched b");
    recover_and_relapse(&world).await;

    world.advance("1h");
    let told = told_before_the_worker_runs(&world).await;
    assert_eq!(told, "restored a, matched a");
}

#[tokio::test]
async fn the_first_report_after_a_quiet_spell_has_all_that_was_acknowledged() {
    let world = World::new(json!({})).await;
    world.change_profile(json!({"interval": "1h"})).await;
    world.subscribe(json!({})).await;
    assert_eq!(world.publish("a=9").await, "matched a");
    world.advance("2h");

    // Reading the alerts has the journal applied, and makes no report.
    world.send(&hosts("a=1")).await;
    world.alerts().await;
    world.send(&hosts("a=9")).await;
    let told = told_before_the_worker_runs(&world).await;
    assert_eq!(told, "restored a, matched a");
}

#[tokio::test]
async fn a_report_that_an_edit_lets_go_has_all_that_was_acknowledged() {
    for is_of_the_profile in [true, false] {
        let world = World::new(json!({})).await;
        let id = world.subscribe(json!({})).await;
        let set_interval = async |interval| {
            let patch = json!({"interval": interval});
            if is_of_the_profile {
                world.change_profile(patch).await;
            } else {
                world.edit(id, patch).await;
            }
        };
        set_interval("1h").await;
        assert_eq!(world.publish("a=9 b=9").await, "matched a, matched b");
        recover_and_relapse(&world).await;

        set_interval("0s").await;
        let told = told_before_the_worker_runs(&world).await;
        assert_eq!(told, "restored a, matched a");
    }
}

#[tokio::test]
async fn a_repeat_is_answered_only_once_the_first_request_could_be() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    let send = async || {
        let publication = Publication {
            view: "v".into(),
            body: hosts("a=9").into(),
            idempotency_key: Some("once".into()),
            ..Publication::default()
        };
        let credential = world.admin.clone().into();
        let receipt = world.broker.publishing.publish(&credential, publication);
        receipt.await.unwrap()
    };

    send().await;
    world.take_journal_as_unanswered().await;

    assert_eq!(send().await.opened, 1);
    assert_eq!(world.states().await, "a open");
}

#[tokio::test]
async fn a_new_subscription_is_run_on_records_that_are_still_in_the_journal() {
    let world = World::new(json!({"mode": "update", "remove": "@load = 0"})).await;
    world.send(&hosts("a=9 b=9 c=9")).await;
    world.send(&hosts("a=1 b=0")).await;

    world.subscribe(json!({})).await;
    assert_eq!(world.told("main").await, "matched c");
}

#[tokio::test]
async fn waiting_news_follows_its_subscription_to_another_schedule_in_order() {
    let world = World::new(json!({})).await;
    world.change_profile(json!({"interval": "1h"})).await;
    let moving = world.subscribe(json!({})).await;
    world.subscribe(json!({"xpath": "//h[@load > 50]"})).await;
    assert_eq!(world.publish("first=9").await, "matched first");

    // The first of these reaches the table, beside the other subscription's, and the second does not.
    assert_eq!(world.publish("first=9 a=99").await, "");
    world.send(&hosts("first=9 a=99 b=9")).await;
    world.take_journal_as_unanswered().await;
    world.edit(moving, json!({"interval": "0s"})).await;
    let told = world.publish("first=9 a=99 b=1").await;
    assert_eq!(told, "matched a, matched b, restored b");
    assert_eq!(world.after("1h").await, "matched a");
}

#[tokio::test]
async fn a_view_that_is_deleted_and_made_again_starts_empty() {
    let world = World::new(json!({"mode": "update"})).await;
    world.subscribe(json!({})).await;
    world.send(&hosts("a=9")).await;

    world.broker.views.delete(&world.admin, "v").await.unwrap();
    world.put_view(json!({"mode": "update"})).await;
    world.send(&hosts("b=9")).await;
    world.subscribe(json!({})).await;
    assert_eq!(world.states().await, "a cancelled, b open, b open");
}

#[tokio::test]
async fn a_commit_that_fails_leaves_no_trace_in_memory() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({"remind_after": "1h"})).await;
    assert_eq!(world.publish("a=9").await, "matched a");

    let store = world.broker.node.store();
    let hide = sql!("ALTER TABLE history RENAME TO away");
    store.write(hide).await.unwrap();
    world.send_to("", &hosts("a=1 b=9")).await.unwrap_err();
    let restore = sql!("ALTER TABLE away RENAME TO history");
    store.write(restore).await.unwrap();

    assert_eq!(world.after("1h").await, "reminder a");
    assert_eq!(world.publish("a=1 b=9").await, "restored a, matched b");
}

#[tokio::test]
async fn a_refusal_among_publications_that_wait_together_is_only_its_own() {
    let world = World::new(json!({"mode": "stream"})).await;
    world.subscribe(json!({})).await;

    let bodies = [hosts("a=9"), hosts("b=9"), "<c>".into(), hosts("c=9 d=1")];
    let outcomes = join_all(bodies.iter().map(|body| world.send_to("", body))).await;
    let records = outcomes
        .iter()
        .map(|outcome| outcome.as_ref().ok().map(|receipt| receipt.records));
    assert_eq!(Vec::from_iter(records), [Some(1), Some(1), None, Some(2)]);
    assert_eq!(world.told("main").await, "matched a, matched b, matched c");
}

#[tokio::test]
async fn a_large_publication_can_be_evaluated_again() {
    let world = World::new(json!({})).await;
    let down = world
        .subscribe(json!({"xpath": "//h[@load = 0]", "channels": []}))
        .await;
    let unless = json!({"subscription": down, "same": ["key"]});
    world.subscribe(json!({"unless": unless})).await;
    world.send_to("pings", &hosts("a=0")).await.unwrap();

    // The first attempt guesses that nothing inhibits `a`.
    let large = hosts("a=9 b=9") + &" ".repeat(9 << 20);
    assert_eq!(world.publish_xml(&large).await, "matched b");
}

#[tokio::test]
async fn a_damaged_entry_blocks_nothing() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    world.send(&hosts("a=9")).await;
    let damage = sql!("UPDATE journal SET body = ?", b"\x01damaged".to_vec());
    world.broker.node.store().write(damage).await.unwrap();

    assert_eq!(world.publish("a=9 b=9").await, "matched b");
}

#[tokio::test]
async fn what_waits_in_the_journal_is_bounded_with_no_worker_about() {
    let world = World::new(json!({"mode": "update"})).await;
    let body = hosts(&loads_of("h", 9000, 1));
    for _ in 0..10 {
        world.send(&body).await;
    }

    let weight = sql!("SELECT CAST(sum(weight) AS BIGINT) FROM journal");
    let weight = world.broker.node.store().number(weight).await.unwrap();
    assert!((9000..=60_000).contains(&weight), "{weight}");
    let metrics = world.broker.metrics.text().await.unwrap();
    assert_contains(metrics, &format!("xsieve_journal_rows {weight}\n"));
}

#[tokio::test]
async fn records_and_events_under_a_long_header_outlive_retention_whole() {
    let world = World::new(json!({"mode": "update"})).await;
    let site = "x".repeat(1000);
    let with_header = |loads| hosts(loads).replace("RAL", &site);
    world.send(&with_header("a=9 b=9")).await;
    world.advance("40d");
    world.broker.housekeeping.apply_retention().await.unwrap();

    let xpath = format!("/c[@site = '{site}']/h");
    world.subscribe(json!({"xpath": xpath})).await;
    world.advance("40d");
    world.broker.housekeeping.apply_retention().await.unwrap();

    let newest = world.alerts().await.pop().unwrap();
    let alert = world.broker.alerts.get(&world.admin, newest.id).await;
    let event = format!(r#"<c site="{site}"><h n="b" load="9"/></c>"#);
    assert_eq!(alert.unwrap().event, Some(event));
}
