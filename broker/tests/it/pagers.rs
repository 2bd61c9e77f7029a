//! A pager keeps an incident open until it is told the end, so it must never be left waiting.

use serde_json::{Value, json};
use xsieve_broker::SubscriptionId;
use xsieve_notifiers::Outcome;

use crate::world::World;

/// The channels `pager` and `plain` have heard that `a` and `b` are matched.
async fn paged(mut options: Value) -> (World, SubscriptionId) {
    let world = World::new(json!({})).await;
    let format = json!({"format": "pager"});
    let pager = world.add_channel_with(&world.admin, "pager", format).await;
    let plain = world.add_channel(&world.admin, "plain").await;
    options["channels"] = json!([pager, plain]);
    let subscription = world.subscribe(options).await;

    world.publish("a=9 b=9").await;
    assert_eq!(world.told("pager").await, "matched a, matched b");
    assert_eq!(world.told("plain").await, "matched a, matched b");
    (world, subscription)
}

#[tokio::test]
async fn a_pager_hears_the_ends_that_notify_leaves_out() {
    let (world, _) = paged(json!({"notify": ["matched"]})).await;
    world.publish("a=1").await;
    assert_eq!(world.told("pager").await, "restored a, gone b");
    assert_eq!(world.told("plain").await, "");
}

#[tokio::test]
async fn a_pager_that_missed_such_an_end_hears_it_later() {
    let (world, _) = paged(json!({"notify": ["matched"]})).await;
    world
        .receiver
        .answer("pager", Outcome::Rejected("400".into()));
    world.publish("a=1 b=9").await;
    world.told("pager").await;

    world.receiver.recover("pager");
    world.advance("5m");
    assert_eq!(world.told("pager").await, "warning, restored a, ongoing b");
}

#[tokio::test]
async fn a_pager_is_warned_when_its_user_deletes_the_subscription() {
    let (world, subscription) = paged(json!({})).await;
    world.unsubscribe(subscription).await;
    let warning = world.first_item("pager").await.message.unwrap();
    assert!(warning.contains("was deleted"), "{warning}");
    assert_eq!(world.told("plain").await, "");
}

#[tokio::test]
async fn a_pager_is_warned_when_its_user_takes_it_out_of_the_subscription() {
    let (world, subscription) = paged(json!({})).await;
    world.edit(subscription, json!({"name": "Renamed"})).await;
    assert_eq!(world.told("pager").await, "");

    world.edit(subscription, json!({"channels": []})).await;
    let warning = world.first_item("pager").await.message.unwrap();
    assert!(
        warning.contains("no longer tells this channel"),
        "{warning}"
    );
    assert_eq!(world.told("plain").await, "");
}
