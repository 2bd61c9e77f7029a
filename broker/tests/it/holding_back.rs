//! `for`, flapping, silences and `unless`.

use serde_json::json;

use crate::world::{World, hosts, span};

#[tokio::test]
async fn for_tells_only_of_a_match_that_lasts() {
    let mut world = World::new(json!({})).await;
    world.subscribe(json!({"for": "5m"})).await;
    assert_eq!(
        world.publish("a=9 b=9").await + &world.after("4m").await + &world.publish("a=9 b=1").await,
        ""
    );
    assert_eq!(world.why().await.reason, "for");
    world.restart_after("1m").await;
    assert_eq!(world.told("main").await, "matched a");
    assert_eq!(world.publish("a=1").await, "restored a");
}

#[tokio::test]
async fn flapping_is_told_when_it_starts_and_when_it_ends() {
    let mut world = World::new(json!({})).await;
    world.subscribe(json!({"flapping": true})).await;
    let mut told = Vec::new();
    for load in ["a=9", "a=1"].repeat(5) {
        told.push(world.publish(load).await);
        world.restart_after("1m").await;
    }
    assert_eq!(
        told,
        [
            "matched a",
            "restored a",
            "matched a",
            "restored a",
            "matched a",
            "flapping a",
            "",
            "",
            "",
            ""
        ]
    );
    assert_eq!(world.why().await.reason, "flapping");
    assert_eq!(world.after("13m").await, "");
    assert_eq!(world.after("1m").await, "steady a, restored a");
    assert_eq!(world.publish("a=9").await, "matched a");
}

#[tokio::test]
async fn slow_changes_are_not_flapping() {
    let world = World::new(json!({})).await;
    world
        .subscribe(json!({"flapping": {"changes": 3, "within": "10m"}}))
        .await;
    for (load, told) in [("a=9", "matched a"), ("a=1", "restored a")].repeat(3) {
        assert_eq!(world.publish(load).await, told);
        world.advance("5m");
    }
}

#[tokio::test]
async fn a_silence_collapses_to_the_difference_from_what_was_heard() {
    let mut world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    world.publish("back=9 ends=9").await;
    world.silence(json!({"view": "v", "for": "1h"})).await;
    assert_eq!(
        world.publish("back=1 ends=1 blip=9").await
            + &world.publish("back=9 ends=1 blip=1 new=9").await,
        ""
    );
    let why = world.why().await;
    assert_eq!(
        (why.reason, why.until),
        ("silenced", Some(world.broker.now() + span("1h")))
    );
    world.restart_after("1h").await;
    let told = world.told("main").await;
    assert!(
        ["restored ends, matched new", "matched new, restored ends"].contains(&told.as_str()),
        "{told}"
    );
    assert_eq!(world.publish("back=1 new=9").await, "restored back");
}

#[tokio::test]
async fn a_silence_covers_only_what_it_names_and_its_own_owner() {
    let world = World::new(json!({})).await;
    let (ada, channel) = world.user("ada").await;
    world
        .subscribe_as(&ada, json!({"channels": [channel]}))
        .await
        .unwrap();
    let id = world.subscribe(json!({})).await;
    let silence = world
        .silence(json!({"subscription": id, "key": "wn*", "for": "1h"}))
        .await;
    world
        .silence(json!({"starts_at": "2026-01-06T00:00:00Z", "for": "1h"}))
        .await;
    assert_eq!(world.publish("wn1=9 db=9").await, "matched db");
    assert_eq!(world.told("ada").await, "matched wn1, matched db");
    world
        .broker
        .delete_silence(&world.admin, silence)
        .await
        .unwrap();
    assert_eq!(world.told("main").await, "matched wn1");
}

#[tokio::test]
async fn unless_holds_back_the_same_key_even_within_one_publication() {
    let world = World::new(json!({})).await;
    let down = world
        .subscribe(json!({"xpath": "//h[@load > 50]", "channels": []}))
        .await;
    let load = world
        .subscribe(json!({"unless": {"subscription": down, "same": ["key"]}}))
        .await;
    assert_eq!(world.publish("b=9 a=99").await, "matched b");
    assert_eq!(world.why().await.reason, "unless");
    assert_eq!(world.publish("b=9 a=9").await, "matched a");
    let circle = crate::world::spec(json!({"unless": {"subscription": load}}));
    assert!(
        world
            .broker
            .change_subscription(&world.admin, down, circle)
            .await
            .is_err()
    );
}

#[tokio::test]
async fn unless_sees_other_scopes() {
    let mut world = World::new(json!({})).await;
    let outage = world
        .subscribe(json!({"scopes": "net*", "channels": []}))
        .await;
    world
        .subscribe(json!({"scopes": "", "unless": {"subscription": outage}}))
        .await;
    world
        .publish_to("network", &hosts("switch=9"))
        .await
        .unwrap();
    assert_eq!(
        world.publish("a=9 b=9").await + &world.publish("a=9 b=1").await,
        ""
    );
    world.restart_after("1m").await;
    assert_eq!(world.told("main").await, "");
    world
        .publish_to("network", &hosts("switch=1"))
        .await
        .unwrap();
    assert_eq!(world.after("10s").await, "matched a");
}
