//! A channel hears once that a subscription is over its budget, and once that this has ended.

use serde_json::json;
use xsieve_broker::SubscriptionId;
use xsieve_notifiers::Outcome;
use xsieve_testkit::assert_contains;

use crate::data::{COSTLY_XPATH, hosts, outline, too_costly};
use crate::world::World;

async fn subscribe_to_costly(world: &World) -> SubscriptionId {
    world.subscribe(json!({"xpath": COSTLY_XPATH})).await
}

#[tokio::test]
async fn the_end_is_told_once_the_budget_has_been_kept_for_ten_minutes() {
    let mut world = World::new(json!({})).await;
    subscribe_to_costly(&world).await;
    assert_eq!(world.publish_xml(&too_costly()).await, "over_budget");

    for _ in 0..3 {
        assert_eq!(world.publish("a=1").await, "");
        assert_eq!(world.after("9m").await, "");
        assert_eq!(world.publish_xml(&too_costly()).await, "");
    }

    assert_eq!(world.publish("a=1").await, "");
    world.restart_after("9m").await;
    assert_eq!(world.told("main").await, "");
    assert_eq!(world.after("1m").await, "within_budget");
    assert_eq!(world.after("1d").await, "");
}

#[tokio::test]
async fn an_edit_ends_it_only_if_it_makes_the_subscription_cheap() {
    let world = World::new(json!({})).await;
    let id = subscribe_to_costly(&world).await;
    assert_eq!(world.publish_xml(&too_costly()).await, "over_budget");

    world.edit(id, json!({"name": "Other"})).await;
    assert_eq!(world.after("10m").await, "");
    world.edit(id, json!({"xpath": "//h[@load > 5]"})).await;
    assert_eq!(world.after("10m").await, "within_budget");
}

#[tokio::test]
async fn the_end_goes_to_just_the_channels_that_heard_the_start() {
    let world = World::new(json!({})).await;
    let id = subscribe_to_costly(&world).await;
    assert_eq!(world.publish_xml(&too_costly()).await, "over_budget");

    let early = world.add_channel(&world.admin, "early").await;
    let channels = json!({"channels": [world.channel, early]});
    world.edit(id, channels).await;
    assert_eq!(world.told("early").await, "over_budget");

    world.publish("a=1").await;
    let late = world.add_channel(&world.admin, "late").await;
    let channels = json!({"channels": [world.channel, early, late]});
    world.edit(id, channels).await;
    assert_eq!(world.after("10m").await, "within_budget");
    assert_eq!(world.told("early").await, "within_budget");
    assert_eq!(world.told("late").await, "");
}

#[tokio::test]
async fn a_gap_in_a_stream_is_told_even_if_its_start_and_its_end_were_missed() {
    let world = World::new(json!({"mode": "stream"})).await;
    subscribe_to_costly(&world).await;
    let rejection = Outcome::Rejected("550".into());
    world.receiver.answer("main", rejection);
    world.publish_xml(&too_costly()).await;
    world.advance("1m");
    world.send(&hosts("a=1")).await;
    world.after("10m").await;

    world.receiver.recover("main");
    world.advance("1h");
    let mut catch_up = world.first_report("main").await;
    assert_eq!(outline(&catch_up), "warning, within_budget");
    let message = catch_up.items.remove(1).message.unwrap();
    assert_contains(message, "may have missed records");
}

#[tokio::test]
async fn an_old_end_that_is_sent_again_during_a_calm_is_put_right() {
    let world = World::new(json!({})).await;
    subscribe_to_costly(&world).await;
    assert_eq!(world.publish_xml(&too_costly()).await, "over_budget");
    world.publish("a=1").await;
    assert_eq!(world.after("10m").await, "within_budget");
    assert_eq!(world.publish_xml(&too_costly()).await, "over_budget");
    world.publish("a=1").await;

    let old_end = world.receiver.delivered("main")[1].id.parse().unwrap();
    world.replay(&world.admin, old_end).await;
    assert_eq!(world.told("main").await, "within_budget | over_budget");
    assert_eq!(world.after("10m").await, "within_budget");
}
