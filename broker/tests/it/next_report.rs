//! A report comes when its user was told that it would. The clock starts at 13:00 in Rome.

use serde_json::{Value, json};
use xsieve_testkit::{assert_contains, time};

use crate::world::World;

async fn in_rome(profile: Value) -> World {
    let world = World::new(json!({})).await;
    world
        .change_profile(json!({"timezone": "Europe/Rome"}))
        .await;
    world.change_profile(profile).await;
    world.subscribe(json!({})).await;
    world
}

async fn assert_next(world: &World, at: Option<&str>, words: &str) {
    let next = world.broker.next_reports.of(&world.admin).await.unwrap();
    assert_eq!(next.next_report_at, at.map(time));
    assert_contains(next.next_report, words);
}

#[tokio::test]
async fn a_digest_that_quiet_hours_put_off_says_so() {
    let world = in_rome(json!({"schedule": "6am", "quiet_hours": "22:00-07:00"})).await;
    let seven = Some("2026-01-06T06:00:00Z");
    assert_next(&world, seven, "due 6 Jan 07:00 CET, if there is news").await;
    assert_next(&world, seven, "put off the report of 06:00 until 07:00").await;

    assert_eq!(world.publish("a=9").await, "");
    world.advance_to("2026-01-06T05:59:00Z");
    assert_eq!(world.told("main").await, "");
    assert_next(&world, seven, "news is waiting").await;
    assert_eq!(world.after("1m").await, "matched a");
    assert_next(&world, Some("2026-01-07T06:00:00Z"), "if there is news").await;
}

#[tokio::test]
async fn a_digest_of_what_is_open_keeps_its_time_without_news() {
    let profile = json!({"schedule": "6am, 2pm", "quiet_hours": "22:00-07:00", "list_open": true});
    let world = in_rome(profile).await;
    world.publish("a=9").await;
    let two = Some("2026-01-05T13:00:00Z");
    assert_next(&world, two, "put off the report of 06:00 until 07:00").await;
    assert_eq!(world.after("1h").await, "matched a");

    world.acknowledge_as(&world.admin).await;
    world.advance_to("2026-01-06T05:30:00Z");
    assert_eq!(world.told("main").await, "");
    assert_next(&world, Some("2026-01-06T06:00:00Z"), "new or open").await;
    assert_eq!(world.after("30m").await, "ongoing a");
}

#[tokio::test]
async fn an_interval_counts_from_the_last_report() {
    let world = in_rome(json!({"interval": "10m"})).await;
    assert_next(&world, None, "as soon as there is news").await;
    assert_eq!(world.publish("a=9").await, "matched a");
    assert_next(&world, Some("2026-01-05T12:10:00Z"), "5 Jan 13:10 CET").await;

    world
        .change_profile(json!({"quiet_hours": "1:05pm-3pm"}))
        .await;
    assert_next(&world, Some("2026-01-05T14:00:00Z"), "quiet hours end").await;

    world.change_channel(json!({"disabled": true})).await;
    assert_next(&world, None, "You get no reports").await;
}

#[tokio::test]
async fn a_subscription_that_does_not_wait_for_the_digest_is_mentioned() {
    let world = in_rome(json!({"schedule": "6am"})).await;
    world
        .subscribe(json!({"name": "Now", "interval": "0s"}))
        .await;
    let six = Some("2026-01-06T05:00:00Z");
    assert_next(&world, six, "may report at other times").await;
}
