//! A user's subscriptions share one budget, and whoever exceeds it slows nobody else.

use serde_json::json;
use xsieve_broker::{Caller, OwnerUsage};
use xsieve_engine::ChannelId;
use xsieve_testkit::assert_contains;

use crate::data::{COSTLY_XPATH, hosts, loads_of, too_costly};
use crate::world::World;

/// One budget on the 300 hosts of these tests is a little above this.
const BUDGET: u64 = 1_000_000;

async fn usage_of(world: &World, name: &str) -> OwnerUsage {
    let all = world.broker.usage.list(&world.admin).await.unwrap();
    all.into_iter().find(|usage| usage.name == name).unwrap()
}

/// Publishes 300 hosts, and gives the steps that Ada's subscriptions took on them.
async fn steps_of_ada(world: &World, loads: &str) -> u64 {
    let before = usage_of(world, "ada").await.steps;
    let loads = format!("{} {loads}", loads_of("h", 300, 1));
    world.send(&hosts(&loads)).await;
    usage_of(world, "ada").await.steps - before
}

/// Each of these stays well within its own budget.
async fn add_costly(world: &World, (user, channel): &(Caller, ChannelId), count: usize) {
    for number in 0..count {
        let xpath = format!("//h[count(following::*) + count(preceding::*) < -{number}]");
        let options = json!({"xpath": xpath, "channels": [channel]});
        world.subscribe_as(user, options).await;
    }
}

#[tokio::test]
async fn a_user_over_the_shared_budget_is_told_and_slowed_and_nobody_else_is() {
    let world = World::new(json!({})).await;
    let ada = world.add_user("ada").await;
    add_costly(&world, &ada, 100).await;
    world
        .subscribe_as(&ada.0, json!({"channels": [ada.1]}))
        .await;
    world
        .subscribe(json!({"xpath": "//h[@load > 5][last()]"}))
        .await;

    assert!(steps_of_ada(&world, "a=9").await < 5 * BUDGET);
    assert_eq!(world.told("main").await, "matched a");
    let told = world.told("ada").await;
    assert_eq!(told.matches("over_budget").count(), 100);
    assert_contains(told, "matched a");
    assert_eq!(usage_of(&world, "ada").await.over_budget, 100);

    assert!(steps_of_ada(&world, "a=9").await < BUDGET / 5);
    world.advance("1m");
    assert!(steps_of_ada(&world, "a=9").await > BUDGET);
    assert!(steps_of_ada(&world, "a=9").await < BUDGET / 5);
    assert_eq!(world.told("ada").await, "");

    world.publish("a=9").await;
    assert_eq!(usage_of(&world, "ada").await.over_budget, 0);
    world.advance("10m");
    let told = world.told("ada").await;
    assert_eq!(told.matches("within_budget").count(), 100);
    assert!(world.broker.usage.list(&ada.0).await.is_err());
}

#[tokio::test]
async fn a_cheap_subscription_recovers_beside_costly_ones() {
    let world = World::new(json!({})).await;
    let ada = world.add_user("ada").await;
    add_costly(&world, &ada, 100).await;
    let cheap = json!({"xpath": "/*/h[last()]", "channels": [ada.1]});
    world.subscribe_as(&ada.0, cheap).await;

    steps_of_ada(&world, "a=9").await;
    world.advance("1m");
    steps_of_ada(&world, "a=9").await;
    assert_contains(world.told("ada").await, "matched a");
    assert_eq!(usage_of(&world, "ada").await.over_budget, 100);
}

#[tokio::test]
async fn further_expressions_draw_on_the_same_budget() {
    let world = World::new(json!({})).await;
    let (ada, channel) = world.add_user("ada").await;
    let watch = "count(//*[count(following::*) > count(preceding::*)]) + @load";
    for _ in 0..100 {
        let options = json!({"watch": watch, "channels": [channel]});
        world.subscribe_as(&ada, options).await;
    }
    assert!(steps_of_ada(&world, "a=9").await < 5 * BUDGET);
    assert_contains(world.told("ada").await, "over_budget");
}

#[tokio::test]
async fn subscriptions_to_other_scopes_take_no_steps() {
    let world = World::new(json!({})).await;
    let (ada, channel) = world.add_user("ada").await;
    let xpath = "//h[count(following::*) < 0 * @load][1]";
    let elsewhere = json!({"xpath": xpath, "scopes": "other", "channels": [channel]});
    world.subscribe_as(&ada, elsewhere).await;

    assert_eq!(steps_of_ada(&world, "a=9").await, 0);
    assert_eq!(usage_of(&world, "ada").await.over_budget, 0);
}

#[tokio::test]
async fn compiled_bytes_count_a_shape_once_and_go_with_their_subscriptions() {
    let world = World::new(json!({})).await;
    let bytes = async || usage_of(&world, "admin").await.compiled_bytes;
    world.subscribe(json!({})).await;
    let of_one = bytes().await;

    let alike = world.subscribe(json!({"xpath": "//h[@load > 6]"})).await;
    assert!(bytes().await < of_one + 300);
    let clear = "matches(@name, '(a{100}){100}')";
    let large = world.subscribe(json!({"clear": clear})).await;
    assert!(bytes().await > of_one + 200_000);

    world.unsubscribe(alike).await;
    world.unsubscribe(large).await;
    assert_eq!(bytes().await, of_one);
}

#[tokio::test]
async fn the_values_that_an_alert_shows_draw_on_it_too() {
    let world = World::new(json!({})).await;
    let (ada, channel) = world.add_user("ada").await;
    let xpath = "//h[@load > 5 or @n = 'none' and count(//*[count(following::*) > 5]) > 0]";
    world
        .subscribe_as(&ada, json!({"xpath": xpath, "channels": [channel]}))
        .await;
    assert!(steps_of_ada(&world, "a=9").await > 10_000);
}

#[tokio::test]
async fn in_update_mode_a_publication_of_other_keys_does_not_end_the_slowing() {
    let world = World::new(json!({"mode": "update"})).await;
    let ada = world.add_user("ada").await;
    let options = json!({"xpath": COSTLY_XPATH, "channels": [ada.1]});
    world.subscribe_as(&ada.0, options).await;

    for _ in 0..2 {
        world.send(&too_costly()).await;
        world.send(&hosts("b=1")).await;
    }
    assert_eq!(world.told("ada").await, "over_budget");
    assert!(usage_of(&world, "ada").await.steps < 2 * BUDGET);
}
