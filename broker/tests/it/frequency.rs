//! When reports are made.

use serde_json::json;
use xsieve_broker::AckRequest;

use crate::world::{World, span, spec};

#[tokio::test]
async fn the_first_change_goes_at_once_and_later_ones_wait_for_the_interval() {
    let mut world = World::new(json!({})).await;
    world.profile(json!({"interval": "5m"})).await;
    world.subscribe(json!({})).await;
    world.subscribe(json!({"xpath": "//h[@load > 50]"})).await;
    assert_eq!(world.publish("a=99").await, "matched a, matched a");
    assert_eq!(
        world.publish("a=99 b=9").await + &world.publish("a=99 b=1").await,
        ""
    );
    let why = world.why().await;
    assert_eq!(
        (why.reason, why.until),
        ("waiting", Some(world.broker.now() + span("5m")))
    );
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
    world.profile(json!({"interval": "1d"})).await;
    let id = world.subscribe(json!({})).await;
    world.publish("a=9").await;
    assert_eq!(world.publish("a=9 b=9").await, "");
    world.edit(id, json!({"interval": "1h"})).await;
    assert_eq!(world.told("main").await, "matched b");
    assert_eq!(world.publish("a=9").await, "");
    world.profile(json!({"interval": "0s"})).await;
    assert_eq!(world.after("59m").await, "");
    world.edit(id, json!({"interval": null})).await;
    assert_eq!(world.told("main").await, "gone b");
}

#[tokio::test]
async fn a_digest_comes_at_its_local_time_and_can_list_what_is_open() {
    let mut world = World::new(json!({})).await;
    world
        .profile(json!({"schedule": "0 8 * * *", "timezone": "Europe/Rome", "list_open": true}))
        .await;
    world.subscribe(json!({})).await;
    world
        .subscribe(json!({"xpath": "//h[@load > 50]", "interval": "0s", "remind_after": null}))
        .await;
    assert_eq!(world.publish("a=9 b=99").await, "matched b");
    assert_eq!(world.after("18h59m").await, "");
    assert_eq!(world.after("1m").await, "matched a, matched b");
    let alert = world.alerts().await[0].id;
    world
        .broker
        .acknowledge(&world.admin, alert, Some(&AckRequest::default()))
        .await
        .unwrap();
    world.restart_after("25h").await;
    assert_eq!(world.told("main").await, "reminder b, ongoing a");
    world.publish("").await;
    assert_eq!(world.after("23h").await.matches("gone").count(), 2);
    assert_eq!(world.after("1d").await, "");
}

#[tokio::test]
async fn quiet_hours_defer_but_not_an_escalation() {
    let world = World::new(json!({})).await;
    world.profile(json!({"quiet_hours": "11:00-14:00"})).await;
    let pager = world.channel_of(&world.admin, "pager").await;
    world
        .subscribe(json!({"escalate": [{"after": "1h", "channels": [pager]}]}))
        .await;
    assert_eq!(world.publish("a=9").await + &world.after("119m").await, "");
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
    assert!(world.reports("main").await[0].items[0].event.is_none());
    assert_eq!(world.after("4h").await, "reminder a");
    let (id, request) = (
        world.alerts().await[0].id,
        spec(json!({"comment": "on it", "expire_after": "1d"})),
    );
    let acknowledgement = world
        .broker
        .acknowledge(&world.admin, id, Some(&request))
        .await
        .unwrap()
        .acknowledgement
        .unwrap();
    assert_eq!(
        (
            acknowledgement.by.as_str(),
            acknowledgement.comment.as_deref()
        ),
        ("admin", Some("on it"))
    );
    assert_eq!(world.why().await.reason, "acknowledged");
    assert_eq!(world.after("23h").await, "");
    assert_eq!(world.after("1h").await, "reminder a");
    world
        .broker
        .acknowledge(&world.admin, id, Some(&request))
        .await
        .unwrap();
    world.publish("a=1").await;
    world.publish("a=9").await;
    assert!(
        !world.alerts().await[1].acknowledged,
        "an acknowledgement ends with its episode"
    );
}

#[tokio::test]
async fn escalation_reaches_further_channels_only_while_unacknowledged() {
    let mut world = World::new(json!({})).await;
    let (pager, boss) = (
        world.channel_of(&world.admin, "pager").await,
        world.channel_of(&world.admin, "boss").await,
    );
    world
        .subscribe(json!({"escalate": [{"after": "15m", "channels": [pager]}, {"after": "1h", "channels": [boss]}]}))
        .await;
    world.publish("a=9").await;
    world.restart_after("14m").await;
    assert_eq!(world.told("pager").await, "");
    assert_eq!(world.after("1m").await, "");
    assert!(world.reports("pager").await[0].items[0].escalated);
    assert_eq!(
        world
            .broker
            .acknowledge_all(
                &world.admin,
                Default::default(),
                None,
                &AckRequest::default()
            )
            .await
            .unwrap(),
        1
    );
    world.advance("2h");
    assert_eq!(world.publish("a=1").await, "restored a");
    assert_eq!(
        (world.told("pager").await, world.told("boss").await),
        ("restored a".into(), String::new())
    );
}

#[tokio::test]
async fn one_members_acknowledgement_counts_for_the_team() {
    let world = World::new(json!({})).await;
    let ((ada, hers), (bob, his), (eve, _)) = (
        world.user("ada").await,
        world.user("bob").await,
        world.user("eve").await,
    );
    world
        .broker
        .put_team(
            &world.admin,
            "ops",
            spec(json!({"members": ["ada", "bob"]})),
        )
        .await
        .unwrap();
    assert!(
        world
            .subscribe_as(&ada, json!({"team": "ops", "channels": [his]}))
            .await
            .is_err()
    );
    assert!(
        world
            .subscribe_as(&eve, json!({"team": "ops", "channels": []}))
            .await
            .is_err()
    );
    let id = world
        .subscribe_as(&ada, json!({"team": "ops", "channels": [hers]}))
        .await
        .unwrap();
    world.publish("a=9").await;
    world
        .broker
        .change_subscription(&bob, id, spec(json!({"channels": [hers, his]})))
        .await
        .unwrap();
    assert_eq!(
        [world.told("ada").await, world.told("bob").await],
        ["matched a"; 2]
    );
    assert_eq!(
        world
            .broker
            .acknowledge_all(&eve, Default::default(), None, &AckRequest::default())
            .await
            .unwrap(),
        0
    );
    assert_eq!(
        world
            .broker
            .acknowledge_all(&bob, Default::default(), None, &AckRequest::default())
            .await
            .unwrap(),
        1
    );
    world.advance("5h");
    assert_eq!(world.told("ada").await, "");
    world
        .broker
        .put_team(&world.admin, "ops", spec(json!({"members": ["ada"]})))
        .await
        .unwrap();
    world.publish("a=1").await;
    assert_eq!(
        [world.told("ada").await, world.told("bob").await],
        ["restored a", "warning"]
    );
}
