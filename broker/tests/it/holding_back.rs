//! `for`, flapping, silences and `unless`.

use serde_json::json;
use xsieve_notifiers::Status;
use xsieve_testkit::span;

use crate::data::{hosts, sorted_items};
use crate::world::World;

#[tokio::test]
async fn for_tells_only_of_a_match_that_lasts() {
    let mut world = World::new(json!({})).await;
    world.subscribe(json!({"for": "5m"})).await;

    assert_eq!(world.publish("a=9 b=9").await, "");
    assert_eq!(world.after("4m").await, "");
    assert_eq!(world.publish("a=9 b=1").await, "");
    assert_eq!(world.why().await.reason, "for");

    world.restart_after("1m").await;
    assert_eq!(world.told("main").await, "matched a");
    assert_eq!(world.publish("a=1").await, "restored a");
}

#[tokio::test]
async fn flapping_is_told_when_it_starts_and_when_it_ends() {
    let mut world = World::new(json!({})).await;
    world.subscribe(json!({"flapping": true})).await;

    for (loads, told) in [
        ("a=9", "matched a"),
        ("a=1", "restored a"),
        ("a=9", "matched a"),
        ("a=1", "restored a"),
        ("a=9", "matched a"),
        ("a=1", "flapping a"),
        ("a=9", ""),
        ("a=1", ""),
        ("a=9", ""),
        ("a=1", ""),
    ] {
        assert_eq!(world.publish(loads).await, told);
        world.restart_after("1m").await;
    }
    assert_eq!(world.why().await.reason, "flapping");

    assert_eq!(world.after("13m").await, "");
    assert_eq!(world.after("1m").await, "steady a, restored a");
    assert_eq!(world.publish("a=9").await, "matched a");
}

#[tokio::test]
async fn slow_changes_are_not_flapping() {
    let world = World::new(json!({})).await;
    let flapping = json!({"changes": 3, "within": "10m"});
    world.subscribe(json!({"flapping": flapping})).await;

    for _ in 0..3 {
        assert_eq!(world.publish("a=9").await, "matched a");
        world.advance("5m");
        assert_eq!(world.publish("a=1").await, "restored a");
        world.advance("5m");
    }
}

#[tokio::test]
async fn a_silence_collapses_to_the_difference_from_what_was_heard() {
    let mut world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    world.publish("back=9 ends=9").await;

    world.silence(json!({"view": "v", "for": "1h"})).await;
    assert_eq!(world.publish("back=1 ends=1 blip=9").await, "");
    assert_eq!(world.publish("back=9 ends=1 blip=1 new=9").await, "");
    let why = world.why().await;
    assert_eq!(why.reason, "silenced");
    assert_eq!(why.until, Some(world.broker.node.now() + span("1h")));

    world.restart_after("1h").await;
    let told = world.told("main").await;
    assert_eq!(sorted_items(&told), ["matched new", "restored ends"]);
    assert_eq!(world.publish("back=1 new=9").await, "restored back");
}

#[tokio::test]
async fn a_silence_covers_only_what_it_names_and_its_own_owner() {
    let world = World::new(json!({})).await;
    let (ada, hers) = world.add_user("ada").await;
    world.subscribe_as(&ada, json!({"channels": [hers]})).await;
    let id = world.subscribe(json!({})).await;

    let of_workers = json!({"subscription": id, "key": "wn*", "for": "1h"});
    let silence = world.silence(of_workers).await;
    let tomorrow = json!({"starts_at": "2026-01-06T00:00:00Z", "for": "1h"});
    world.silence(tomorrow).await;
    assert_eq!(world.publish("wn1=9 db=9").await, "matched db");
    assert_eq!(world.told("ada").await, "matched wn1, matched db");

    world.end_silence(silence).await;
    assert_eq!(world.told("main").await, "matched wn1");
}

#[tokio::test]
async fn unless_holds_back_the_same_key_even_within_one_publication() {
    let world = World::new(json!({})).await;
    let options = json!({"xpath": "//h[@load > 50]", "channels": []});
    let down = world.subscribe(options).await;
    let options = json!({"unless": {"subscription": down, "same": ["key"]}});
    let load = world.subscribe(options).await;

    assert_eq!(world.publish("b=9 a=99").await, "matched b");
    assert_eq!(world.why().await.reason, "unless");
    assert_eq!(world.publish("b=9 a=9").await, "matched a");

    let circle = json!({"unless": {"subscription": load}});
    assert!(world.try_edit_as(&world.admin, down, circle).await.is_err());
}

#[tokio::test]
async fn unless_sees_other_scopes() {
    let mut world = World::new(json!({})).await;
    let options = json!({"scopes": "net*", "channels": []});
    let outage = world.subscribe(options).await;
    let options = json!({"scopes": "", "unless": {"subscription": outage}});
    world.subscribe(options).await;

    world.send_to("network", &hosts("switch=9")).await.unwrap();
    assert_eq!(world.publish("a=9 b=9").await, "");
    assert_eq!(world.publish("a=9 b=1").await, "");
    world.restart_after("1m").await;
    assert_eq!(world.told("main").await, "");

    world.send_to("network", &hosts("switch=1")).await.unwrap();
    assert_eq!(world.after("10s").await, "matched a");
}

#[tokio::test]
async fn steady_is_the_last_word_while_a_match_has_yet_to_last() {
    let world = World::new(json!({})).await;
    world
        .subscribe(json!({"for": "1m", "flapping": {"changes": 3}}))
        .await;
    for loads in ["a=9", "a=1", "a=9", "a=1"] {
        world.publish(loads).await;
        world.after("1m").await;
    }
    world.advance("810s");
    assert_eq!(world.publish("a=9").await, "");

    world.advance("30s");
    let steady = world.first_item("main").await;
    assert_eq!((steady.status, steady.is_over), (Status::Steady, true));
}
