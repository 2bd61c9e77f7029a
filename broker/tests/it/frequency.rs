//! When reports are made.

use serde_json::{Value, json};
use xsieve_broker::{AckRequest, AlertFilter, AlertInfo, Caller};
use xsieve_testkit::{span, spec};

use crate::world::World;

async fn acknowledge_oldest(world: &World, request: Value) -> AlertInfo {
    let id = world.alerts().await[0].id;
    let request: AckRequest = spec(request);
    world
        .broker
        .acknowledgements
        .set(&world.admin, id, Some(&request))
        .await
        .unwrap()
}

/// Returns how many alerts were acknowledged.
async fn acknowledge_all(world: &World, user: &Caller) -> u64 {
    let filter = AlertFilter::default();
    let request = AckRequest::default();
    world
        .broker
        .acknowledgements
        .add_to_all(user, filter, None, &request)
        .await
        .unwrap()
}

#[tokio::test]
async fn the_first_change_goes_at_once_and_later_ones_wait_for_the_interval() {
    let mut world = World::new(json!({})).await;
    world.change_profile(json!({"interval": "5m"})).await;
    world.subscribe(json!({})).await;
    world.subscribe(json!({"xpath": "//h[@load > 50]"})).await;
    assert_eq!(world.publish("a=99").await, "matched a, matched a");

    assert_eq!(world.publish("a=99 b=9").await, "");
    assert_eq!(world.publish("a=99 b=1").await, "");
    let why = world.why().await;
    assert_eq!(why.reason, "waiting");
    assert_eq!(why.until, Some(world.broker.node.now() + span("5m")));

    world.restart_after("4m").await;
    assert_eq!(world.after("59s").await, "");
    assert_eq!(world.after("1s").await, "matched b, restored b");
    assert_eq!(world.why().await.reason, "told");

    assert_eq!(world.after("1h").await, "");
    assert_eq!(world.publish("a=9").await, "restored a");
}

#[tokio::test]
async fn a_shorter_interval_applies_to_what_already_waits() {
    let world = World::new(json!({})).await;
    world.change_profile(json!({"interval": "1d"})).await;
    let id = world.subscribe(json!({})).await;
    world.publish("a=9").await;
    assert_eq!(world.publish("a=9 b=9").await, "");

    world.edit(id, json!({"interval": "1h"})).await;
    assert_eq!(world.told("main").await, "matched b");
    assert_eq!(world.publish("a=9").await, "");

    // The profile's interval counts only once the subscription has none of its own.
    world.change_profile(json!({"interval": "0s"})).await;
    assert_eq!(world.after("59m").await, "");
    world.edit(id, json!({"interval": null})).await;
    assert_eq!(world.told("main").await, "gone b");
}

#[tokio::test]
async fn a_digest_comes_at_its_local_time_and_can_list_what_is_open() {
    let mut world = World::new(json!({})).await;
    let digest = json!({"schedule": "0 8 * * *", "timezone": "Europe/Rome", "list_open": true});
    world.change_profile(digest).await;
    world.subscribe(json!({})).await;
    let urgent = json!({"xpath": "//h[@load > 50]", "interval": "0s", "remind_after": null});
    world.subscribe(urgent).await;

    assert_eq!(world.publish("a=9 b=99").await, "matched b");
    assert_eq!(world.after("18h59m").await, "");
    assert_eq!(world.after("1m").await, "matched a, matched b");

    acknowledge_oldest(&world, json!({})).await;
    world.restart_after("25h").await;
    assert_eq!(world.told("main").await, "reminder b, ongoing a");

    world.publish("").await;
    assert_eq!(world.after("23h").await.matches("gone").count(), 2);
    assert_eq!(world.after("1d").await, "");
}

#[tokio::test]
async fn quiet_hours_defer_but_not_an_escalation() {
    let world = World::new(json!({})).await;
    let profile = json!({"quiet_hours": "11:00-14:00"});
    world.change_profile(profile).await;
    let pager = world.add_channel(&world.admin, "pager").await;
    let levels = json!([{"after": "1h", "channels": [pager]}]);
    world.subscribe(json!({"escalate": levels})).await;

    assert_eq!(world.publish("a=9").await, "");
    assert_eq!(world.after("119m").await, "");
    assert_eq!(world.told("pager").await, "matched a");
    assert_eq!(world.after("1m").await, "matched a");
}

#[tokio::test]
async fn reminders_repeat_until_acknowledged_and_resume_when_that_expires() {
    let mut world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    world.publish("a=9").await;

    world.restart_after("239m").await;
    assert_eq!(world.told("main").await, "");
    world.advance("1m");
    assert!(world.first_item("main").await.event.is_none());
    assert_eq!(world.after("4h").await, "reminder a");

    let for_a_day = json!({"comment": "on it", "expire_after": "1d"});
    let alert = acknowledge_oldest(&world, for_a_day.clone()).await;
    let acknowledgement = alert.acknowledgement.unwrap();
    assert_eq!(acknowledgement.by, "admin");
    assert_eq!(acknowledgement.comment.as_deref(), Some("on it"));
    assert_eq!(world.why().await.reason, "acknowledged");
    assert_eq!(world.after("23h").await, "");
    assert_eq!(world.after("1h").await, "reminder a");

    // An acknowledgement ends with its alert, and does not cover the key's next one.
    acknowledge_oldest(&world, for_a_day).await;
    world.publish("a=1").await;
    world.publish("a=9").await;
    assert!(!world.alerts().await[1].acknowledged);
}

#[tokio::test]
async fn escalation_reaches_further_channels_only_while_unacknowledged() {
    let mut world = World::new(json!({})).await;
    let pager = world.add_channel(&world.admin, "pager").await;
    let boss = world.add_channel(&world.admin, "boss").await;
    let levels = json!([
        {"after": "15m", "channels": [pager]},
        {"after": "1h", "channels": [boss]},
    ]);
    world.subscribe(json!({"escalate": levels})).await;
    world.publish("a=9").await;

    world.restart_after("14m").await;
    assert_eq!(world.told("pager").await, "");
    assert_eq!(world.after("1m").await, "");
    assert!(world.first_item("pager").await.escalated);

    assert_eq!(acknowledge_all(&world, &world.admin).await, 1);
    world.advance("2h");
    assert_eq!(world.publish("a=1").await, "restored a");
    assert_eq!(world.told("pager").await, "restored a");
    assert_eq!(world.told("boss").await, "");
}

#[tokio::test]
async fn one_members_acknowledgement_counts_for_the_team() {
    let world = World::new(json!({})).await;
    let (ada, hers) = world.add_user("ada").await;
    let (bob, his) = world.add_user("bob").await;
    let (eve, _) = world.add_user("eve").await;
    world.put_team(&["ada", "bob"]).await;

    // Only a member subscribes for the team, and only with channels of their own.
    let to_bob = json!({"team": "ops", "channels": [his]});
    assert!(world.try_subscribe_as(&ada, to_bob).await.is_err());
    let to_nobody = json!({"team": "ops", "channels": []});
    assert!(world.try_subscribe_as(&eve, to_nobody).await.is_err());
    let to_ada = json!({"team": "ops", "channels": [hers]});
    let id = world.subscribe_as(&ada, to_ada).await;

    world.publish("a=9").await;
    let to_both = json!({"channels": [hers, his]});
    world.try_edit_as(&bob, id, to_both).await.unwrap();
    assert_eq!(world.told("ada").await, "matched a");
    assert_eq!(world.told("bob").await, "matched a");

    assert_eq!(acknowledge_all(&world, &eve).await, 0);
    assert_eq!(acknowledge_all(&world, &bob).await, 1);
    world.advance("5h");
    assert_eq!(world.told("ada").await, "");

    world.put_team(&["ada"]).await;
    world.publish("a=1").await;
    assert_eq!(world.told("ada").await, "restored a");
    assert_eq!(world.told("bob").await, "warning");
}
