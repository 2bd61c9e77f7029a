//! A report that was not delivered was not heard.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;
use xsieve_broker::{DeliveryFilter, DeliveryInfo, DeliveryState, Paging, ReplayFilter};
use xsieve_notifiers::{Outcome, Report, Status, WarningKind};
use xsieve_store::sql;
use xsieve_testkit::{assert_contains, assert_starts_with, span};

use crate::data::{hosts, loads_of, outline, outline_all};
use crate::receiver::retry;
use crate::world::World;

/// The subscription has no reminders, which would tell of open alerts by themselves.
async fn subscribed_world() -> World {
    let world = World::new(json!({})).await;
    world.subscribe(json!({"remind_after": null})).await;
    world
}

/// Publishes each of these while `main` rejects every report.
async fn miss(world: &World, snapshots: &[&str]) {
    world
        .receiver
        .answer("main", Outcome::Rejected("550".into()));
    for loads in snapshots {
        world.publish(loads).await;
    }
    world.receiver.recover("main");
}

/// Returns the deliveries in this state, newest first.
async fn deliveries(world: &World, state: DeliveryState) -> Vec<DeliveryInfo> {
    let filter = DeliveryFilter {
        state: Some(state),
        ..DeliveryFilter::default()
    };
    let paging = Paging::first(1000);
    let page = world
        .broker
        .deliveries
        .list(&world.admin, &filter, &paging)
        .await;
    page.unwrap().items
}

fn mentions(report: &Report, key: &str) -> bool {
    report
        .items
        .iter()
        .any(|item| item.key.as_deref() == Some(key))
}

#[tokio::test]
async fn the_next_report_brings_a_channel_up_to_date() {
    let world = subscribed_world().await;
    world.publish("old=9 mended=9").await;
    let missed = [
        "old=9 mended=1 new=9 brief=9",
        "old=9 mended=1 new=9 brief=1 late=9",
    ];
    miss(&world, &missed).await;

    world.send(&hosts("old=9 new=9 late=1 newest=9")).await;
    let report = world.first_report("main").await;
    assert_eq!(
        outline(&report),
        "warning, restored mended, matched new, ongoing old, matched newest"
    );

    let warning = &report.items[0];
    assert_eq!(warning.problem, Some(WarningKind::Missed));
    assert_starts_with(
        warning.message.as_ref().unwrap(),
        "You missed 2 reports with 5 items, from 5 Jan 12:00 UTC",
    );

    assert_eq!(world.publish("old=9 new=1 newest=9").await, "restored new");
    assert_eq!(world.after("1d").await, "");
}

#[tokio::test]
async fn a_catch_up_on_very_many_alerts_counts_each_once_and_reads_each_a_few_times() {
    let world = World::new(json!({"mode": "update"})).await;
    world.subscribe(json!({"remind_after": null})).await;
    world.publish("old=9 mended=9").await;
    world.change_channel(json!({"max_items": 5})).await;
    miss(&world, &[&loads_of("h", 23_000, 9), "mended=1"]).await;

    let before = world.broker.node.store().work();
    world.send(&hosts(&loads_of("h", 1000, 1))).await;
    let report = world.first_report("main").await;
    let work = world.broker.node.store().work() - before;

    let count_of = |status| {
        let listed = report.items.iter().filter(|item| item.status == status);
        let counted = report.omitted.get(&status).copied().unwrap_or_default();
        listed.count() as u64 + counted
    };
    assert_eq!(report.items.len(), 5);
    assert_eq!(count_of(Status::Matched), 22_000);
    assert_eq!(count_of(Status::Ongoing), 1);
    assert_eq!(count_of(Status::Restored), 1, "only one start was heard");
    assert!(work.rows_read < 6 * 23_000, "{work:?}");
}

#[tokio::test]
async fn a_channel_is_brought_up_to_date_without_news_and_after_a_restart() {
    let mut world = subscribed_world().await;
    miss(&world, &["a=9"]).await;
    assert_eq!(world.why().await.reason, "failed");

    world.restart_after("4m").await;
    assert_eq!(world.told("main").await, "");
    assert_eq!(world.after("1m").await, "warning, matched a");
    assert_eq!(world.why().await.reason, "told");
}

#[tokio::test]
async fn reports_behind_a_failed_one_tell_no_end_without_its_start() {
    for is_channel_dropped in [false, true] {
        let world = World::new(json!({})).await;
        let id = world.subscribe(json!({"remind_after": null})).await;
        world.receiver.answer("main", retry("503"));
        for loads in ["a=9 b=9", "a=1 b=9", "a=1 b=1"] {
            world.publish(loads).await;
        }
        world.after("2m").await;
        // The reports that are queued still go out.
        if is_channel_dropped {
            world.edit(id, json!({"channels": []})).await;
        }

        // Only the first report fails for good.
        world
            .receiver
            .refuse("main", |report| mentions(report, "a").then(|| retry("503")));
        world.receiver.recover("main");
        assert_eq!(
            world.after("11m").await,
            "matched a, matched b | warning, matched b | restored b"
        );
    }
}

#[tokio::test]
async fn what_a_missed_report_only_counted_is_made_up_for_too() {
    let world = subscribed_world().await;
    world.change_channel(json!({"max_items": 3})).await;
    miss(&world, &[&loads_of("h", 5, 9)]).await;

    let told = world.publish("h0=1 h1=1 h2=1 h3=1 h4=9 new=9").await;
    assert!(!told.contains("restored"), "{told}");
    assert_eq!(world.publish("h4=1 new=9").await, "restored h4");
}

#[tokio::test]
async fn an_end_is_still_owed_after_a_missed_catch_up_has_only_counted_its_key() {
    let world = subscribed_world().await;
    world.change_channel(json!({"max_items": 3})).await;
    assert_eq!(world.publish("z=9").await, "matched z");

    let storm = loads_of("h", 5, 9);
    miss(&world, &["z=1", &format!("{storm} z=9")]).await;
    let calm = format!("{} z=1", loads_of("h", 5, 1));
    world.send(&hosts(&calm)).await;
    let report = world.first_report("main").await;
    assert_eq!(outline(&report), "warning");
    assert_eq!(Vec::from_iter(report.omitted), [(Status::Restored, 1)]);
}

#[tokio::test]
async fn stale_scopes_that_a_missed_report_only_counted_are_counted_again() {
    let world = World::new(json!({"stale_after": "10m"})).await;
    world.change_channel(json!({"max_items": 3})).await;
    world.subscribe(json!({})).await;
    for scope in ["a", "b", "c", "d", "e"] {
        world.send_to(scope, &hosts("h=1")).await.unwrap();
    }
    world.advance("10m");
    miss(&world, &["h=1"]).await;

    world.send(&hosts("h=9")).await;
    let report = world.first_report("main").await;
    let statuses: Vec<Status> = report.items.iter().map(|item| item.status).collect();
    assert_eq!(statuses, [Status::Warning, Status::Stale, Status::Matched]);
    assert_eq!(report.omitted[&Status::Stale], 4);
}

#[tokio::test]
async fn a_report_that_is_too_large_comes_in_pieces_and_in_order() {
    let world = subscribed_world().await;
    world.receiver.refuse("main", |report| {
        let is_too_large = report.items.len() > 100;
        is_too_large.then(|| Outcome::TooLarge("413".into()))
    });

    let storm = loads_of("h", 300, 9);
    world.publish(&storm).await;
    assert_eq!(world.publish(&(storm + "last=9")).await, "matched last");

    let delivered = world.receiver.delivered("main");
    let ids: BTreeSet<_> = delivered.iter().map(|report| &report.id).collect();
    assert_eq!(ids.len(), 5);

    let pieces = &delivered[..4];
    let numbers: Vec<_> = pieces
        .iter()
        .map(|piece| (piece.part, piece.parts))
        .collect();
    assert_eq!(numbers, [(1, 4), (2, 4), (3, 4), (4, 4)]);

    let items = pieces.iter().flat_map(|piece| &piece.items);
    let keys: Vec<String> = items.filter_map(|item| item.key.clone()).collect();
    let expected: Vec<String> = (0..300).map(|number| format!("h{number}")).collect();
    assert_eq!(keys, expected);
}

#[tokio::test]
async fn an_item_that_is_too_large_alone_comes_without_its_event() {
    let world = subscribed_world().await;
    world.receiver.refuse("main", |report| {
        let has_event = report.items[0].event.is_some();
        has_event.then(|| Outcome::TooLarge("413".into()))
    });

    world.publish("a=9").await;
    assert_eq!(outline(&world.receiver.delivered("main")[0]), "matched a");
}

#[tokio::test]
async fn a_refused_report_gives_way_after_quick_tries_and_poisons_no_later_one() {
    let world = subscribed_world().await;
    world.receiver.refuse("main", |report| {
        mentions(report, "poison").then(|| Outcome::Refused("400".into()))
    });

    world.publish("poison=9").await;
    world.publish("poison=9 a=9").await;
    for _ in 0..4 {
        world.after("15s").await;
    }

    let failed = deliveries(&world, DeliveryState::Failed).await;
    assert_eq!(failed[0].attempts.len(), 3);
    let delivered = world.receiver.delivered("main");
    assert_eq!(outline_all(&delivered), "warning, matched a");
    assert_eq!(world.publish("poison=1 a=9").await, "warning, ongoing a");
}

#[tokio::test]
async fn a_queue_is_bounded_by_age_however_its_channel_fails() {
    let long_pause = Duration::from_hours(10);
    for answer in [
        Outcome::Retry("404".into(), Some(long_pause)),
        Outcome::Postponed("535".into(), long_pause),
    ] {
        let world = subscribed_world().await;
        world.receiver.answer("main", answer);
        for hour in 0..100 {
            world.advance("1h");
            world.publish(&format!("h{hour}=9")).await;
        }

        let mut pending = deliveries(&world, DeliveryState::Pending).await;
        let oldest = pending.pop().unwrap();
        assert!(world.broker.node.now() - oldest.created_at <= span("35h"));
        assert!(deliveries(&world, DeliveryState::Failed).await.len() >= 65);
    }
}

#[tokio::test]
async fn old_reports_fail_together_when_their_channel_refuses_one() {
    let world = subscribed_world().await;
    world
        .receiver
        .answer("main", Outcome::Refused("400".into()));
    for number in 0..8 {
        world.publish(&format!("h{number}=9")).await;
    }

    world.after("2d").await;
    world.after("1m").await;
    assert_eq!(deliveries(&world, DeliveryState::Failed).await.len(), 8);
}

#[tokio::test]
async fn a_channel_that_keeps_failing_is_reported_once_on_the_others() {
    let world = subscribed_world().await;
    world.add_channel(&world.admin, "other").await;
    world.receiver.answer("main", retry("404 Not Found"));
    world.publish("a=9").await;
    world.after("2m").await;
    assert_eq!(world.told("other").await, "");

    world.after("11m").await;
    let warning = world.first_item("other").await;
    assert_eq!(warning.problem, Some(WarningKind::Channel));
    assert_contains(
        warning.message.unwrap(),
        "main has been failing since 5 Jan 12:00 UTC (404 Not Found)",
    );

    for _ in 0..10 {
        world.after("1h").await;
    }
    assert_eq!(world.told("other").await, "");
}

#[tokio::test]
async fn failed_reports_are_replayed_in_bulk_as_they_were_made() {
    let world = subscribed_world().await;
    miss(&world, &["a=9", "a=9 b=9", "a=1 b=9"]).await;
    let failed = deliveries(&world, DeliveryState::Failed).await;
    let oldest_first = failed.iter().rev();
    let failed_ids: Vec<String> = oldest_first.map(|failed| failed.id.to_string()).collect();

    let (ada, _) = world.add_user("ada").await;
    let filter = ReplayFilter::default();
    let by_another = world.broker.deliveries.retry_failed(&ada, &filter).await;
    assert_eq!(by_another.unwrap(), 0);
    let by_owner = world
        .broker
        .deliveries
        .retry_failed(&world.admin, &filter)
        .await;
    assert_eq!(by_owner.unwrap(), 3);

    assert_eq!(
        world.after("1s").await,
        "matched a | matched b | restored a"
    );
    assert_eq!(world.after("1d").await, "");
    let delivered = world.receiver.delivered("main");
    let delivered_ids: Vec<String> = delivered.into_iter().map(|report| report.id).collect();
    assert_eq!(delivered_ids, failed_ids);
}

#[tokio::test]
async fn an_old_report_that_is_sent_again_is_followed_by_what_is_true_now() {
    let world = World::new(json!({"stale_after": "1h"})).await;
    world.subscribe(json!({"remind_after": null})).await;
    world.publish("a=9 b=9").await;
    assert_eq!(world.after("2h").await, "stale");
    world.publish("a=1 b=9").await;

    let delivered = deliveries(&world, DeliveryState::Delivered).await;
    for old in &delivered[1..] {
        world.replay(&world.admin, old.id).await;
    }
    assert_eq!(
        world.told("main").await,
        "matched a, matched b | stale | fresh, restored a"
    );
}

#[tokio::test]
async fn a_channel_that_is_enabled_again_learns_how_its_alerts_ended() {
    let world = subscribed_world().await;
    world.publish("a=9 b=9").await;

    world.change_channel(json!({"disabled": true})).await;
    assert_eq!(world.publish("a=1 b=9 c=9").await, "");
    assert_eq!(world.after("40d").await, "");
    world.broker.housekeeping.apply_retention().await.unwrap();

    world.change_channel(json!({"disabled": false})).await;
    let told = world.told("main").await;
    for item in ["restored a", "matched b", "matched c"] {
        assert_eq!(told.matches(item).count(), 1, "{told}");
    }
}

#[tokio::test]
async fn an_end_is_owed_to_a_channel_that_missed_only_the_second_telling_of_its_start() {
    let world = subscribed_world().await;
    assert_eq!(world.publish("a=9").await, "matched a");
    world.change_channel(json!({"disabled": true})).await;
    world.change_channel(json!({"disabled": false})).await;

    miss(&world, &["a=9"]).await;
    assert_eq!(world.publish("a=1").await, "warning, matched a, restored a");
}

#[tokio::test]
async fn a_start_that_was_missed_is_told_once_to_a_channel_that_is_enabled_again() {
    let world = subscribed_world().await;
    world.receiver.answer("main", Outcome::Gone("410".into()));
    world.publish("a=9").await;

    world.receiver.recover("main");
    world.change_channel(json!({"disabled": false})).await;
    assert_eq!(world.told("main").await, "warning, matched a");
    assert_eq!(world.publish("a=1").await, "restored a");
}

#[tokio::test]
async fn a_damaged_row_is_counted_and_shown_and_blocks_nothing() {
    for table in ["notices", "deliveries"] {
        let world = subscribed_world().await;
        world.receiver.answer("main", retry("503"));
        world.send(&hosts("a=9")).await;
        if table == "deliveries" {
            // The notice becomes a delivery, which then waits for its retry.
            world.told("main").await;
        } else {
            // Reading the alerts has the journal applied.
            world.alerts().await;
        }

        let update = format!("UPDATE {table} SET body = ?");
        let damage = sql!(update, b"\x01damaged".to_vec());
        world.broker.node.store().write(damage).await.unwrap();
        world.receiver.recover("main");
        assert_eq!(world.after("2m").await, "", "{table}");

        assert_contains(world.channel_failure().await.unwrap(), "damaged");
        assert_eq!(deliveries(&world, DeliveryState::Failed).await.len(), 1);
        let metrics = world.broker.metrics.text().await.unwrap();
        assert_contains(metrics, "outcome=\"rejected\"} 1");

        assert_eq!(
            world.publish("a=9 b=9").await,
            "warning, ongoing a, matched b"
        );
    }
}
