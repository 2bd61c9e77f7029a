//! A subscription that cannot see, or cannot tell, says so.

use serde_json::json;
use xsieve_broker::{Caller, Paging, SubscriptionId};
use xsieve_notifiers::{Outcome, WarningKind};

use crate::world::{World, hosts, spec};

async fn warning(world: &World, user: &Caller, id: SubscriptionId) -> String {
    let warning = world.broker.subscription(user, id).await.unwrap().warning;
    let (at_home, _) = world.broker.blind_subscriptions(user, 10).await.unwrap();
    assert_eq!(
        at_home
            .iter()
            .find(|own| own.id == id)
            .and_then(|own| own.warning.clone()),
        warning
    );
    assert_eq!(
        world
            .broker
            .explain_subscription(user, id, None)
            .await
            .unwrap()
            .warning,
        warning
    );
    warning.unwrap_or_default()
}

async fn set_members(world: &World, members: &[&str]) {
    world
        .broker
        .put_team(&world.admin, "ops", spec(json!({"members": members})))
        .await
        .unwrap();
}

#[tokio::test]
async fn a_member_who_cannot_read_the_view_blinds_nobody_else_and_sees_nothing() {
    let world = World::new(json!({"readers": ["ada"]})).await;
    let (ada, hers) = world.user("ada").await;
    let (bob, his) = world.user("bob").await;
    set_members(&world, &["ada"]).await;
    let id = world
        .subscribe_as(&ada, json!({"team": "ops", "channels": [hers]}))
        .await
        .unwrap();
    let pattern = json!({"detect": "e", "events": {"e": {"subscription": id}}});
    let pattern = json!({"name": "P", "team": "ops", "pattern": pattern, "channels": [hers]});
    world
        .broker
        .create_subscription(&ada, spec(pattern))
        .await
        .unwrap();
    world.publish("a=9").await;
    world.told("ada").await;

    set_members(&world, &["ada", "bob"]).await;
    world
        .broker
        .change_subscription(&bob, id, spec(json!({"channels": [hers, his]})))
        .await
        .unwrap();
    world.publish("a=1 b=9").await;
    assert_eq!(world.told("ada").await, "restored a, matched b, matched b");
    assert_eq!(world.told("bob").await, "warning");
    assert_eq!(world.broker.subscription(&bob, id).await.unwrap().open, 0);
    assert_eq!(
        world
            .broker
            .count_alerts(&bob, &Default::default())
            .await
            .unwrap(),
        0
    );
    assert!(
        warning(&world, &bob, id)
            .await
            .starts_with("You may not read the view")
    );
    assert_eq!(
        warning(&world, &ada, id).await,
        "The channel bob (bob's) is not told, as its user may not read the view."
    );
}

#[tokio::test]
async fn lost_access_is_told_once_with_its_cause_and_so_is_its_return() {
    let mut world = World::new(json!({})).await;
    let (ada, channel) = world.user("ada").await;
    let id = world
        .subscribe_as(&ada, json!({"channels": [channel]}))
        .await
        .unwrap();
    world.publish("a=9").await;
    assert_eq!(
        world.told("ada").await + &warning(&world, &ada, id).await,
        "matched a"
    );

    world.put_view(json!({"readers": []})).await;
    let item = world.reports("ada").await.remove(0).items.remove(0);
    assert_eq!(item.problem, Some(WarningKind::View));
    assert!(
        item.message
            .unwrap()
            .starts_with("you may not read the view")
    );
    world
        .put_view(json!({"readers": [], "description": "again"}))
        .await;
    world.restart_after("1d").await;
    assert_eq!(world.told("ada").await, "");
    assert_eq!(
        world
            .broker
            .explain_subscription(&ada, id, None)
            .await
            .unwrap()
            .reason,
        "blind"
    );

    world.put_view(json!({})).await;
    assert_eq!(
        world.told("ada").await + &warning(&world, &ada, id).await,
        "fresh, matched a"
    );
}

#[tokio::test]
async fn a_deleted_view_is_told_to_its_subscriptions_their_patterns_and_globs() {
    let world = World::new(json!({})).await;
    let id = world.subscribe(json!({})).await;
    world.subscribe(json!({"view": "v*"})).await;
    let pattern = json!({"detect": "SEQ(e, e)", "events": {"e": {"subscription": id}}});
    let pattern = json!({"name": "P", "pattern": pattern, "channels": [world.channel]});
    let pattern = world
        .broker
        .create_subscription(&world.admin, spec(pattern))
        .await
        .unwrap()
        .id;
    world.publish("a=9").await;
    world.broker.delete_view(&world.admin, "v").await.unwrap();
    assert_eq!(
        world.told("main").await + &world.after("1d").await,
        "warning, warning, warning"
    );
    for id in [id, pattern] {
        assert_eq!(
            warning(&world, &world.admin, id).await,
            "The view \"v\" was deleted, so nothing is watched."
        );
    }
}

#[tokio::test]
async fn a_refused_publication_leaves_a_trace_and_is_told_once_it_lasts() {
    let mut world = World::new(json!({})).await;
    let (ada, channel) = world.user("ada").await;
    let id = world
        .subscribe_as(&ada, json!({"channels": [channel]}))
        .await
        .unwrap();
    world.subscribe(json!({})).await;
    world
        .subscribe_as(&ada, json!({"channels": [channel], "scopes": "elsewhere"}))
        .await
        .unwrap();
    world.publish("a=1").await;
    let since = world.broker.now();
    world.publish_to("", "<c><h").await.unwrap_err();

    let as_reader = world.broker.view(&ada, "v").await.unwrap();
    assert_eq!(
        (as_reader.failing_since, as_reader.failure),
        (Some(since), None)
    );
    assert!(
        world
            .broker
            .view(&world.admin, "v")
            .await
            .unwrap()
            .failure
            .unwrap()
            .contains("line 1")
    );
    assert_eq!(
        world
            .broker
            .scopes(&ada, "v", &Paging::default())
            .await
            .unwrap()
            .items[0]
            .failing_since,
        Some(since)
    );
    assert!(
        warning(&world, &ada, id)
            .await
            .contains("refused since 5 Jan 12:00 UTC")
    );
    assert_eq!(world.after("4m").await, "");
    world.restart_after("1m").await;
    let message = async |address| {
        world
            .reports(address)
            .await
            .remove(0)
            .items
            .remove(0)
            .message
            .unwrap()
    };
    assert!(message("main").await.contains("line 1") && !message("ada").await.contains("line 1"));
    world.publish_to("", "<c><h").await.unwrap_err();
    assert_eq!(world.after("1d").await, "");

    assert_eq!(world.publish("a=1").await, "fresh");
    assert_eq!(
        world.told("ada").await + &warning(&world, &ada, id).await,
        "fresh"
    );
    assert_eq!(
        world.broker.view(&ada, "v").await.unwrap().failing_since,
        None
    );
}

#[tokio::test]
async fn one_refusal_is_not_told_and_three_in_a_row_are() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    world.publish_to("", "<c").await.unwrap_err();
    assert_eq!(world.publish("a=1").await + &world.after("1h").await, "");
    for _ in 0..3 {
        world.publish_to("", "<c").await.unwrap_err();
    }
    assert_eq!(world.told("main").await, "warning");
    world.subscribe(json!({})).await;
    assert_eq!(
        world.told("main").await,
        "warning",
        "a new subscription is told too"
    );
}

#[tokio::test]
async fn no_data_yet_and_a_stale_scope_are_warnings() {
    let world = World::new(json!({"stale_after": "10m"})).await;
    let id = world.subscribe(json!({})).await;
    assert_eq!(
        warning(&world, &world.admin, id).await,
        "The view \"v\" has had no data yet."
    );
    world.publish_to("north", &hosts("a=1")).await.unwrap();
    assert_eq!(warning(&world, &world.admin, id).await, "");
    assert_eq!(world.after("11m").await, "stale north");
    assert!(
        warning(&world, &world.admin, id)
            .await
            .starts_with("It cannot see the scope \"north\"")
    );
}

#[tokio::test]
async fn a_subscription_that_cannot_tell_has_a_warning() {
    let world = World::new(json!({})).await;
    let (ada, hers) = world.user("ada").await;
    set_members(&world, &["ada", "admin"]).await;
    let id = world
        .subscribe_as(&ada, json!({"team": "ops", "channels": [hers]}))
        .await
        .unwrap();
    world.publish("a=1").await;
    assert_eq!(warning(&world, &world.admin, id).await, "");
    world
        .broker
        .change_channel(&ada, hers, spec(json!({"disabled": true})))
        .await
        .unwrap();
    assert_eq!(
        warning(&world, &world.admin, id).await,
        "The channel ada (ada's) is disabled."
    );
    world
        .broker
        .delete_user(&world.admin, ada.id())
        .await
        .unwrap();
    assert_eq!(
        warning(&world, &world.admin, id).await,
        "It has no channel, so nobody is told."
    );
    world
        .subscribe(json!({"unless": {"subscription": id}}))
        .await;
    assert_eq!(
        warning(&world, &world.admin, id).await,
        "",
        "it serves another subscription"
    );
}

#[tokio::test]
async fn a_channels_state_follows_its_last_attempt_even_if_that_is_a_test() {
    let world = World::new(json!({})).await;
    let id = world.subscribe(json!({})).await;
    world.publish("a=1").await;
    let failure = async || {
        world
            .broker
            .channel(&world.admin, world.channel)
            .await
            .unwrap()
            .failure
    };
    world.answer("main", Some(Outcome::Retry("503".into(), None)));
    world
        .broker
        .test_channel(&world.admin, world.channel)
        .await
        .unwrap();
    assert_eq!(failure().await.as_deref(), Some("503"));
    assert_eq!(
        warning(&world, &world.admin, id).await,
        "The channel main failed its last attempt."
    );
    world.publish("a=9").await;
    world.answer("main", None);
    world
        .broker
        .test_channel(&world.admin, world.channel)
        .await
        .unwrap();
    assert_eq!(failure().await, None);
    assert_eq!(
        world.told("main").await,
        "test | matched a",
        "what waited is tried at once"
    );
}

#[tokio::test]
async fn a_channel_whose_last_attempt_failed_is_still_told_that_another_was_disabled() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    let other = world.channel_of(&world.admin, "other").await;
    world.answer("other", Some(Outcome::Retry("404".into(), None)));
    world
        .broker
        .test_channel(&world.admin, other)
        .await
        .unwrap();
    world.answer("other", None);
    world.answer("main", Some(Outcome::Gone("410".into())));
    world.publish("a=9").await;
    assert_eq!(world.told("other").await, "test | warning");
}

#[tokio::test]
async fn a_member_is_told_when_a_teams_subscription_ends_for_them() {
    let world = World::new(json!({})).await;
    let (ada, hers) = world.user("ada").await;
    set_members(&world, &["ada", "admin"]).await;
    let id = world
        .subscribe_as(&ada, json!({"team": "ops", "channels": [hers]}))
        .await
        .unwrap();
    world
        .broker
        .delete_subscription(&world.admin, id)
        .await
        .unwrap();
    let message = world
        .reports("ada")
        .await
        .remove(0)
        .items
        .remove(0)
        .message
        .unwrap();
    assert!(
        message.starts_with("the subscription \"Load\" of the team ops was deleted"),
        "{message}"
    );
}
