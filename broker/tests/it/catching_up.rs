//! A report that was not delivered was not heard.

use serde_json::json;
use xsieve_broker::{DeliveryFilter, DeliveryInfo, DeliveryState, Paging, ReplayFilter};
use xsieve_notifiers::{Outcome, WarningKind};
use xsieve_store::sql;

use crate::world::{World, hosts, loads_of, span};

async fn subscribed() -> World {
    let world = World::new(json!({})).await;
    world.subscribe(json!({"remind_after": null})).await;
    world
}

/// Publishes each of these while `main` rejects every report.
async fn miss(world: &World, snapshots: &[&str]) {
    world.answer("main", Some(Outcome::Rejected("550".into())));
    for loads in snapshots {
        world.publish(loads).await;
    }
    world.answer("main", None);
}

async fn deliveries(world: &World, state: DeliveryState) -> Vec<DeliveryInfo> {
    let filter = DeliveryFilter {
        state: Some(state),
        ..DeliveryFilter::default()
    };
    world
        .broker
        .deliveries(&world.admin, &filter, &Paging::first(1000))
        .await
        .unwrap()
        .items
}

#[tokio::test]
async fn the_next_report_brings_a_channel_up_to_date() {
    let world = subscribed().await;
    world.publish("old=9 mended=9").await;
    miss(
        &world,
        &[
            "old=9 mended=1 new=9 brief=9",
            "old=9 mended=1 new=9 brief=1 late=9",
        ],
    )
    .await;
    world
        .publish_to("", &hosts("old=9 new=9 late=1 newest=9"))
        .await
        .unwrap();
    let report = world.reports("main").await.remove(0);
    assert_eq!(
        World::outline(&report),
        "warning, restored mended, matched new, ongoing old, matched newest"
    );
    assert_eq!(report.items[0].problem, Some(WarningKind::Missed));
    assert!(
        report.items[0]
            .message
            .as_ref()
            .unwrap()
            .starts_with("You missed 2 reports with 5 items, from 5 Jan 12:00 UTC")
    );
    assert_eq!(
        world.publish("old=9 new=1 newest=9").await + &world.after("1d").await,
        "restored new"
    );
}

#[tokio::test]
async fn a_channel_is_brought_up_to_date_without_news_and_after_a_restart() {
    let mut world = subscribed().await;
    miss(&world, &["a=9"]).await;
    assert_eq!(world.why().await.reason, "failed");
    world.restart_after("4m").await;
    assert_eq!(world.told("main").await, "");
    assert_eq!(world.after("1m").await, "warning, matched a");
    assert_eq!(world.why().await.reason, "told");
}

#[tokio::test]
async fn reports_behind_a_failed_one_tell_no_end_without_its_start() {
    let world = subscribed().await;
    world.answer("main", Some(Outcome::Retry("503".into(), None)));
    for loads in ["a=9 b=9", "a=1 b=9", "a=1 b=1"] {
        world.publish(loads).await;
    }
    world.after("2m").await;
    world.refuse("main", |report| {
        report
            .items
            .iter()
            .any(|item| item.key.as_deref() == Some("a"))
            .then(|| Outcome::Retry("503".into(), None))
    });
    world.answer("main", None);
    assert_eq!(
        world.after("11m").await,
        "matched a, matched b | warning, matched b | restored b"
    );
}

#[tokio::test]
async fn what_a_missed_report_only_counted_is_made_up_for_too() {
    let world = subscribed().await;
    world.change_channel(json!({"max_items": 3})).await;
    miss(&world, &[&loads_of("h", 5, 9)]).await;
    assert_eq!(
        world
            .publish("h0=1 h1=1 h2=1 h3=1 h4=9 new=9")
            .await
            .matches("restored")
            .count(),
        0
    );
    assert_eq!(world.publish("h4=1 new=9").await, "restored h4");
}

#[tokio::test]
async fn a_report_that_is_too_large_comes_in_pieces_and_in_order() {
    let world = subscribed().await;
    world.refuse("main", |report| {
        (report.items.len() > 100).then(|| Outcome::TooLarge("413".into()))
    });
    world.publish(&loads_of("h", 300, 9)).await;
    assert_eq!(
        world.publish(&(loads_of("h", 300, 9) + "last=9")).await,
        "matched last"
    );
    let delivered = world.delivered("main");
    let keys: Vec<_> = delivered
        .iter()
        .flat_map(|report| &report.items)
        .filter_map(|item| item.key.clone())
        .collect();
    assert_eq!(
        keys[..300],
        (0..300)
            .map(|number| format!("h{number}"))
            .collect::<Vec<_>>()
    );
    let parts: Vec<_> = delivered[..4]
        .iter()
        .map(|report| (report.part, report.parts))
        .collect();
    assert_eq!(parts, [(1, 4), (2, 4), (3, 4), (4, 4)]);
    assert_eq!(
        delivered
            .iter()
            .map(|report| &report.id)
            .collect::<std::collections::BTreeSet<_>>()
            .len(),
        5
    );
}

#[tokio::test]
async fn an_item_that_is_too_large_alone_comes_without_its_event() {
    let world = subscribed().await;
    world.refuse("main", |report| {
        report.items[0]
            .event
            .as_ref()
            .map(|_| Outcome::TooLarge("413".into()))
    });
    world.publish("a=9").await;
    assert_eq!(World::outline(&world.delivered("main")[0]), "matched a");
}

#[tokio::test]
async fn a_refused_report_gives_way_after_quick_tries_and_poisons_no_later_one() {
    let world = subscribed().await;
    world.refuse("main", |report| {
        report
            .items
            .iter()
            .any(|item| item.key.as_deref() == Some("poison"))
            .then(|| Outcome::Refused("400".into()))
    });
    world.publish("poison=9").await;
    world.publish("poison=9 a=9").await;
    for _ in 0..4 {
        world.after("15s").await;
    }
    assert_eq!(
        deliveries(&world, DeliveryState::Failed).await[0]
            .attempts
            .len(),
        3
    );
    assert_eq!(
        world
            .delivered("main")
            .iter()
            .map(World::outline)
            .collect::<Vec<_>>(),
        ["warning, matched a"]
    );
    assert_eq!(world.publish("poison=1 a=9").await, "warning, ongoing a");
}

#[tokio::test]
async fn a_queue_is_bounded_by_age_however_its_channel_fails() {
    let forever = std::time::Duration::from_secs(10 * 3600);
    for answer in [
        Outcome::Retry("404".into(), Some(forever)),
        Outcome::Postponed("535".into(), forever),
    ] {
        let world = subscribed().await;
        world.answer("main", Some(answer));
        for hour in 0..100 {
            world.advance("1h");
            world.publish(&format!("h{hour}=9")).await;
        }
        let pending = deliveries(&world, DeliveryState::Pending).await;
        assert!(world.broker.now() - pending.last().unwrap().created_at <= span("35h"));
        assert!(deliveries(&world, DeliveryState::Failed).await.len() >= 65);
    }
}

#[tokio::test]
async fn old_reports_fail_together_when_their_channel_refuses_one() {
    let world = subscribed().await;
    world.answer("main", Some(Outcome::Refused("400".into())));
    for number in 0..8 {
        world.publish(&format!("h{number}=9")).await;
    }
    world.after("2d").await;
    world.after("1m").await;
    assert_eq!(deliveries(&world, DeliveryState::Failed).await.len(), 8);
}

#[tokio::test]
async fn a_channel_that_keeps_failing_is_reported_once_on_the_others() {
    let world = subscribed().await;
    world.channel_of(&world.admin, "other").await;
    world.answer("main", Some(Outcome::Retry("404 Not Found".into(), None)));
    world.publish("a=9").await;
    world.after("2m").await;
    assert_eq!(world.told("other").await, "");
    world.after("11m").await;
    let warning = world.reports("other").await.remove(0).items.remove(0);
    assert_eq!(warning.problem, Some(WarningKind::Channel));
    assert!(
        warning
            .message
            .unwrap()
            .contains("main has been failing since 5 Jan 12:00 UTC (404 Not Found)")
    );
    for _ in 0..10 {
        world.after("1h").await;
    }
    assert_eq!(world.told("other").await, "");
}

#[tokio::test]
async fn failed_reports_are_replayed_in_bulk_as_they_were_made() {
    let world = subscribed().await;
    miss(&world, &["a=9", "a=9 b=9", "a=1 b=9"]).await;
    let ids: Vec<String> = deliveries(&world, DeliveryState::Failed)
        .await
        .iter()
        .rev()
        .map(|own| own.id.to_string())
        .collect();
    let (ada, _) = world.user("ada").await;
    assert_eq!(
        world
            .broker
            .retry_failed(&ada, &ReplayFilter::default())
            .await
            .unwrap(),
        0
    );
    assert_eq!(
        world
            .broker
            .retry_failed(&world.admin, &ReplayFilter::default())
            .await
            .unwrap(),
        3
    );
    assert_eq!(
        world.after("1s").await + &world.after("1d").await,
        "matched a | matched b | restored a"
    );
    assert_eq!(
        world
            .delivered("main")
            .into_iter()
            .map(|report| report.id)
            .collect::<Vec<_>>(),
        ids
    );
}

#[tokio::test]
async fn an_old_report_that_is_sent_again_is_followed_by_what_is_true_now() {
    let world = World::new(json!({"stale_after": "1h"})).await;
    world.subscribe(json!({"remind_after": null})).await;
    world.publish("a=9 b=9").await;
    assert_eq!(world.after("2h").await, "stale");
    world.publish("a=1 b=9").await;
    for old in &deliveries(&world, DeliveryState::Delivered).await[1..] {
        world
            .broker
            .retry_delivery(&world.admin, old.id)
            .await
            .unwrap();
    }
    assert_eq!(
        world.told("main").await,
        "matched a, matched b | stale | fresh, restored a"
    );
}

#[tokio::test]
async fn a_channel_that_is_enabled_again_learns_how_its_alerts_ended() {
    let world = subscribed().await;
    world.publish("a=9 b=9").await;
    world.change_channel(json!({"disabled": true})).await;
    assert_eq!(
        world.publish("a=1 b=9 c=9").await + &world.after("40d").await,
        ""
    );
    world.broker.apply_retention().await.unwrap();
    world.change_channel(json!({"disabled": false})).await;
    let told = world.told("main").await;
    assert!(
        ["restored a", "matched b", "matched c"]
            .iter()
            .all(|item| told.matches(item).count() == 1),
        "{told}"
    );
}

#[tokio::test]
async fn a_damaged_row_is_counted_and_shown_and_blocks_nothing() {
    for table in ["notices", "deliveries"] {
        let world = subscribed().await;
        world.answer("main", Some(Outcome::Retry("503".into(), None)));
        world.publish_to("", &hosts("a=9")).await.unwrap();
        if table == "deliveries" {
            world.told("main").await;
        }
        let damage = sql!(
            format!("UPDATE {table} SET body = ?"),
            b"\x01damaged".to_vec()
        );
        world.broker.store().write(damage).await.unwrap();
        world.answer("main", None);
        assert_eq!(world.after("2m").await, "", "{table}");
        let failure = world
            .broker
            .channel(&world.admin, world.channel)
            .await
            .unwrap()
            .failure;
        assert!(failure.unwrap().contains("damaged"));
        assert_eq!(deliveries(&world, DeliveryState::Failed).await.len(), 1);
        assert!(
            world
                .broker
                .metrics()
                .await
                .unwrap()
                .contains("outcome=\"rejected\"} 1")
        );
        assert_eq!(
            world.publish("a=9 b=9").await,
            "warning, ongoing a, matched b"
        );
    }
}
