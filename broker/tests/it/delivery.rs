//! The outbox.

use std::time::Duration;

use serde_json::json;
use xsieve_broker::{DeliveryState, Paging};
use xsieve_notifiers::{Outcome, Status};

use crate::world::{World, hosts, spec};

#[tokio::test]
async fn retries_keep_the_id_and_the_order_and_delay_no_other_channel() {
    let mut world = World::new(json!({})).await;
    let other = world.channel_of(&world.admin, "other").await;
    world
        .subscribe(json!({"channels": [world.channel, other]}))
        .await;
    world.answer("main", Some(Outcome::Retry("503 busy".into(), None)));
    world.publish_to("", &hosts("a=9")).await.unwrap();
    let first = world.reports("main").await.remove(0).id;
    assert_eq!(
        world.publish("a=9 b=9").await + &world.after("50s").await,
        ""
    );
    assert_eq!(world.told("other").await, "matched a | matched b");
    let why = world
        .broker
        .explain_alert(&world.admin, world.alerts().await[0].id)
        .await
        .unwrap();
    assert_eq!(
        (why.reason, why.detail.as_str()),
        ("retrying", "main: 503 busy")
    );
    world.answer("main", None);
    world.restart_after("20s").await;
    let reports = world.reports("main").await;
    assert_eq!(
        (&reports[0].id, reports[1].items[0].key.as_deref()),
        (&first, Some("b"))
    );
}

#[tokio::test]
async fn a_report_out_of_retries_is_kept_and_can_be_replayed() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    world.answer(
        "main",
        Some(Outcome::Retry(
            "429".into(),
            Some(Duration::from_secs(3600)),
        )),
    );
    assert_eq!(world.publish("a=9").await, "matched a");
    assert_eq!(
        world.after("59m").await,
        "",
        "Retry-After is longer than the pause"
    );
    assert_eq!(
        [
            world.after("1m").await,
            world.after("1h").await,
            world.after("1h").await
        ],
        ["matched a", "matched a", ""]
    );
    let failed = world.why().await.deliveries.remove(0);
    assert_eq!(
        (failed.state, failed.attempts.len()),
        (DeliveryState::Failed, 3)
    );
    world.answer("main", None);
    world
        .broker
        .retry_delivery(&world.admin, failed.id)
        .await
        .unwrap();
    assert_eq!(world.reports("main").await[0].id, failed.id.to_string());
}

#[tokio::test]
async fn gone_disables_a_channel_and_enabling_it_tells_what_is_open() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    world.answer("main", Some(Outcome::Gone("410".into())));
    world.publish("a=9").await;
    assert_eq!(world.publish("a=1 b=9").await, "");
    assert_eq!(world.why().await.reason, "disabled");
    world.answer("main", None);
    world
        .broker
        .change_channel(
            &world.admin,
            world.channel,
            spec(json!({"disabled": false})),
        )
        .await
        .unwrap();
    assert_eq!(world.told("main").await, "warning, matched b");
}

#[tokio::test]
async fn a_storm_comes_in_parts_with_counts_beyond_max_items() {
    let mut world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    world
        .subscribe(json!({"xpath": "//h[@n = 'h11999']"}))
        .await;
    world
        .publish_to(
            "",
            &hosts(&(0..12_000).map(|n| format!("h{n}=9 ")).collect::<String>()),
        )
        .await
        .unwrap();
    world.restart_after("0s").await;
    let parts = world.reports("main").await;
    let items: Vec<_> = parts.iter().flat_map(|part| &part.items).collect();
    assert_eq!(
        (parts.len(), items.len(), parts[9].omitted[&Status::Matched]),
        (10, 10_000, 2001)
    );
    assert_eq!(
        (items[0].subscription.open, items[9999].key.as_deref()),
        (12_000, Some("h11999"))
    );
    assert!(items.iter().all(|item| item.event.is_some()));
}

#[tokio::test]
async fn retention_deletes_what_is_over_and_nothing_that_is_not() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({"remind_after": null})).await;
    world.publish("a=9 b=9").await;
    world.publish("a=9 b=1").await;
    world.advance("29d");
    world.broker.apply_retention().await.unwrap();
    assert_eq!(world.states().await, "a open, b restored");
    world.advance("2d");
    world.broker.apply_retention().await.unwrap();
    assert_eq!(world.states().await, "a open");
    assert!(
        world
            .broker
            .alert(&world.admin, world.alerts().await[0].id)
            .await
            .unwrap()
            .event
            .is_some()
    );
    assert!(
        world
            .broker
            .deliveries(&world.admin, &Default::default(), &Paging::default())
            .await
            .unwrap()
            .items
            .is_empty()
    );
    let history = world
        .broker
        .backtest(&world.admin, "v", spec(json!({"xpath": "//h"})))
        .await
        .unwrap();
    assert_eq!(
        (history.publications, history.alerts),
        (1, 2),
        "the current state stays"
    );
}
