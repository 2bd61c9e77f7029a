//! The outbox.

use std::time::Duration;

use serde_json::json;
use xsieve_broker::{DeliveryFilter, DeliveryState, Paging};
use xsieve_notifiers::{Outcome, Status};
use xsieve_testkit::spec;

use crate::data::{hosts, loads_of};
use crate::receiver::retry;
use crate::world::World;

#[tokio::test]
async fn retries_keep_the_id_and_the_order_and_delay_no_other_channel() {
    let mut world = World::new(json!({})).await;
    let other = world.add_channel(&world.admin, "other").await;
    let to_both = json!({"channels": [world.channel, other]});
    world.subscribe(to_both).await;

    world.receiver.answer("main", retry("503 busy"));
    world.send(&hosts("a=9")).await;
    let refused = world.first_report("main").await;
    assert_eq!(world.publish("a=9 b=9").await, "");
    assert_eq!(world.after("50s").await, "");
    assert_eq!(world.told("other").await, "matched a | matched b");

    let why = world.why_oldest().await;
    assert_eq!(why.reason, "retrying");
    assert_eq!(why.detail, "main: 503 busy");

    world.receiver.recover("main");
    world.restart_after("20s").await;
    let reports = world.reports("main").await;
    assert_eq!(reports[0].id, refused.id);
    assert_eq!(reports[1].items[0].key.as_deref(), Some("b"));
}

#[tokio::test]
async fn a_report_out_of_retries_is_kept_and_can_be_replayed() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    let come_back_in_an_hour = Outcome::Retry("429".into(), Some(Duration::from_hours(1)));
    world.receiver.answer("main", come_back_in_an_hour);

    // Retry-After is obeyed, as it is longer than the usual pauses.
    assert_eq!(world.publish("a=9").await, "matched a");
    assert_eq!(world.after("59m").await, "");
    assert_eq!(world.after("1m").await, "matched a");
    assert_eq!(world.after("1h").await, "matched a");
    assert_eq!(world.after("1h").await, "");

    let failed = world.why().await.deliveries.remove(0);
    assert_eq!(failed.state, DeliveryState::Failed);
    assert_eq!(failed.attempts.len(), 3);

    world.receiver.recover("main");
    world.replay(&world.admin, failed.id).await;
    assert_eq!(world.first_report("main").await.id, failed.id.to_string());
}

#[tokio::test]
async fn gone_disables_a_channel_and_enabling_it_tells_what_is_open() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;

    world.receiver.answer("main", Outcome::Gone("410".into()));
    world.publish("a=9").await;
    assert_eq!(world.publish("a=1 b=9").await, "");
    assert_eq!(world.why().await.reason, "disabled");

    world.receiver.recover("main");
    world.change_channel(json!({"disabled": false})).await;
    assert_eq!(world.told("main").await, "warning, matched b");
}

#[tokio::test]
async fn a_storm_comes_in_parts_with_counts_beyond_max_items() {
    let mut world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    let to_the_last_host = json!({"xpath": "//h[@n = 'h11999']"});
    world.subscribe(to_the_last_host).await;

    world.send(&hosts(&loads_of("h", 12_000, 9))).await;
    world.restart_after("0s").await;

    let parts = world.reports("main").await;
    assert_eq!(parts.len(), 10);
    assert_eq!(parts[9].omitted[&Status::Matched], 2001);

    let items: Vec<_> = parts.iter().flat_map(|part| &part.items).collect();
    assert_eq!(items.len(), 10_000);
    assert_eq!(items[0].subscription.open, 12_000);
    assert_eq!(items[9999].key.as_deref(), Some("h11999"));
    assert!(items.iter().all(|item| item.event.is_some()));
}

#[tokio::test]
async fn retention_deletes_what_is_over_and_nothing_that_is_not() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({"remind_after": null})).await;
    world.publish("a=9 b=9").await;
    world.publish("a=9 b=1").await;

    world.advance("29d");
    world.broker.housekeeping.apply_retention().await.unwrap();
    assert_eq!(world.states().await, "a open, b restored");

    world.advance("2d");
    world.broker.housekeeping.apply_retention().await.unwrap();
    assert_eq!(world.states().await, "a open");

    let filter = DeliveryFilter::default();
    let paging = Paging::default();
    let deliveries = world
        .broker
        .deliveries
        .list(&world.admin, &filter, &paging)
        .await;
    assert!(deliveries.unwrap().items.is_empty());

    // The open alert keeps its event, and the view keeps its current state.
    let id = world.alerts().await[0].id;
    let open = world.broker.alerts.get(&world.admin, id).await.unwrap();
    assert!(open.event.is_some());

    let draft = spec(json!({"xpath": "//h"}));
    let history = world
        .broker
        .previews
        .backtest(&world.admin, "v", draft)
        .await
        .unwrap();
    assert_eq!(history.publications, 1);
    assert_eq!(history.alerts, 2);
}
