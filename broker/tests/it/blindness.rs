//! A subscription that cannot see, or cannot tell, says so.

use serde_json::json;
use xsieve_broker::{AlertFilter, Caller, ChannelId, SubscriptionId};
use xsieve_notifiers::{Outcome, WarningKind};
use xsieve_testkit::{assert_contains, assert_starts_with, spec};

use crate::data::hosts;
use crate::receiver::retry;
use crate::world::World;

/// Returns a subscription's warning, or an empty string. The subscription itself, the home page's
/// list and the explanation must all give the same.
async fn warning(world: &World, user: &Caller, id: SubscriptionId) -> String {
    let warning = world
        .broker
        .subscriptions
        .get(user, id)
        .await
        .unwrap()
        .warning;

    let listed = world.broker.subscriptions.warnings(user).await.unwrap();
    match &warning {
        Some(text) => assert!(listed.iter().any(|shared| shared.text == *text)),
        None => assert!(listed.iter().all(|shared| shared.subscription.id != id)),
    }

    let explanation = world
        .broker
        .explanations
        .of_subscription(user, id, None)
        .await;
    assert_eq!(explanation.unwrap().warning, warning);

    warning.unwrap_or_default()
}

async fn send_test(world: &World, channel: ChannelId) {
    world
        .broker
        .channels
        .test(&world.admin, channel)
        .await
        .unwrap();
}

async fn send_malformed(world: &World) {
    world.send_to("", "<c><h").await.unwrap_err();
}

#[tokio::test]
async fn a_member_who_cannot_read_the_view_blinds_nobody_else_and_sees_nothing() {
    let world = World::new(json!({"readers": ["ada"]})).await;
    let (ada, hers) = world.add_user("ada").await;
    let (bob, his) = world.add_user("bob").await;
    world.put_team(&["ada"]).await;

    let options = json!({"team": "ops", "channels": [hers]});
    let id = world.subscribe_as(&ada, options).await;
    let pattern = json!({"detect": "e", "events": {"e": {"subscription": id}}});
    let fields = json!({"name": "P", "team": "ops", "pattern": pattern, "channels": [hers]});
    world.create_subscription(&ada, fields).await.unwrap();
    world.publish("a=9").await;
    world.told("ada").await;

    world.put_team(&["ada", "bob"]).await;
    let to_both = json!({"channels": [hers, his]});
    world.try_edit_as(&bob, id, to_both).await.unwrap();
    world.publish("a=1 b=9").await;
    assert_eq!(world.told("ada").await, "restored a, matched b, matched b");
    assert_eq!(world.told("bob").await, "warning");

    let all = AlertFilter::default();
    assert_eq!(
        world.broker.subscriptions.get(&bob, id).await.unwrap().open,
        0
    );
    assert_eq!(world.broker.alerts.count(&bob, &all).await.unwrap(), 0);
    assert_starts_with(warning(&world, &bob, id).await, "You may not read the view");
    assert_eq!(
        warning(&world, &ada, id).await,
        "The channel bob (bob's) is not told, as its user may not read the view."
    );
}

#[tokio::test]
async fn lost_access_is_told_once_with_its_cause_and_so_is_its_return() {
    let mut world = World::new(json!({})).await;
    let (ada, hers) = world.add_user("ada").await;
    let id = world.subscribe_as(&ada, json!({"channels": [hers]})).await;
    world.publish("a=9").await;
    assert_eq!(world.told("ada").await, "matched a");
    assert_eq!(warning(&world, &ada, id).await, "");

    world.put_view(json!({"readers": []})).await;
    let item = world.first_item("ada").await;
    assert_eq!(item.problem, Some(WarningKind::View));
    assert_starts_with(item.message.unwrap(), "you may not read the view");

    let still_closed = json!({"readers": [], "description": "again"});
    world.put_view(still_closed).await;
    world.restart_after("1d").await;
    assert_eq!(world.told("ada").await, "");
    let explanation = world
        .broker
        .explanations
        .of_subscription(&ada, id, None)
        .await;
    assert_eq!(explanation.unwrap().reason, "blind");

    world.put_view(json!({})).await;
    assert_eq!(world.told("ada").await, "fresh, matched a");
    assert_eq!(warning(&world, &ada, id).await, "");
}

#[tokio::test]
async fn a_deleted_view_is_told_to_its_subscriptions_their_patterns_and_globs() {
    let world = World::new(json!({})).await;
    let plain = world.subscribe(json!({})).await;
    world.subscribe(json!({"view": "v*"})).await;
    let twice = json!({"detect": "SEQ(e, e)", "events": {"e": {"subscription": plain}}});
    let fields = json!({"name": "P", "pattern": twice, "channels": [world.channel]});
    let pattern = world
        .create_subscription(&world.admin, fields)
        .await
        .unwrap();
    world.publish("a=9").await;

    world.broker.views.delete(&world.admin, "v").await.unwrap();
    assert_eq!(world.told("main").await, "warning, warning, warning");
    assert_eq!(world.after("1d").await, "");
    for id in [plain, pattern] {
        assert_eq!(
            warning(&world, &world.admin, id).await,
            "The view \"v\" was deleted, so nothing is watched."
        );
    }
}

#[tokio::test]
async fn a_refused_publication_leaves_a_trace_and_is_told_once_it_lasts() {
    let mut world = World::new(json!({})).await;
    let (ada, hers) = world.add_user("ada").await;
    let id = world.subscribe_as(&ada, json!({"channels": [hers]})).await;
    world.subscribe(json!({})).await;
    let elsewhere = json!({"channels": [hers], "scopes": "elsewhere"});
    world.subscribe_as(&ada, elsewhere).await;
    world.publish("a=1").await;

    // A reader sees at once that publications fail, but only the owner sees why.
    let since = world.broker.node.now();
    send_malformed(&world).await;
    let as_reader = world.broker.views.get(&ada, "v").await.unwrap();
    assert_eq!(as_reader.failing_since, Some(since));
    assert_eq!(as_reader.failure, None);
    let as_owner = world.broker.views.get(&world.admin, "v").await.unwrap();
    assert_contains(as_owner.failure.unwrap(), "line 1");
    assert_eq!(world.scopes(&ada).await[0].failing_since, Some(since));
    assert_contains(
        warning(&world, &ada, id).await,
        "refused since 5 Jan 12:00 UTC",
    );

    // Both are told after five minutes, and only once.
    assert_eq!(world.after("4m").await, "");
    world.restart_after("1m").await;
    let to_owner = world.first_item("main").await.message.unwrap();
    let to_reader = world.first_item("ada").await.message.unwrap();
    assert_contains(to_owner, "line 1");
    assert!(!to_reader.contains("line 1"), "{to_reader}");
    send_malformed(&world).await;
    assert_eq!(world.after("1d").await, "");

    assert_eq!(world.publish("a=1").await, "fresh");
    assert_eq!(world.told("ada").await, "fresh");
    assert_eq!(warning(&world, &ada, id).await, "");
    let as_reader = world.broker.views.get(&ada, "v").await.unwrap();
    assert_eq!(as_reader.failing_since, None);
}

#[tokio::test]
async fn one_refusal_is_not_told_and_three_in_a_row_are() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;

    send_malformed(&world).await;
    assert_eq!(world.publish("a=1").await, "");
    assert_eq!(world.after("1h").await, "");

    for _ in 0..3 {
        send_malformed(&world).await;
    }
    assert_eq!(world.told("main").await, "warning");

    // A new subscription is told too.
    world.subscribe(json!({})).await;
    assert_eq!(world.told("main").await, "warning");
}

#[tokio::test]
async fn no_data_yet_and_a_stale_scope_are_warnings() {
    let world = World::new(json!({"stale_after": "10m"})).await;
    let id = world.subscribe(json!({})).await;
    let shown = async || warning(&world, &world.admin, id).await;
    assert_eq!(shown().await, "The view \"v\" has had no data yet.");

    world.send_to("north", &hosts("a=1")).await.unwrap();
    assert_eq!(shown().await, "");

    assert_eq!(world.after("11m").await, "stale north");
    assert_starts_with(shown().await, "It cannot see the scope \"north\"");
}

#[tokio::test]
async fn a_subscription_that_cannot_tell_has_a_warning() {
    let world = World::new(json!({})).await;
    let (ada, hers) = world.add_user("ada").await;
    world.put_team(&["ada", "admin"]).await;
    let options = json!({"team": "ops", "channels": [hers]});
    let id = world.subscribe_as(&ada, options).await;
    let shown = async || warning(&world, &world.admin, id).await;
    world.publish("a=1").await;
    assert_eq!(shown().await, "");

    let disable = spec(json!({"disabled": true}));
    world
        .broker
        .channels
        .change(&ada, hers, disable)
        .await
        .unwrap();
    assert_eq!(shown().await, "The channel ada (ada's) is disabled.");

    world
        .broker
        .users
        .delete(&world.admin, ada.id())
        .await
        .unwrap();
    assert_eq!(shown().await, "It has no channel, so nobody is told.");

    // A subscription that serves another one needs no channel.
    let held_back_by_it = json!({"unless": {"subscription": id}});
    world.subscribe(held_back_by_it).await;
    assert_eq!(shown().await, "");
}

#[tokio::test]
async fn a_channels_state_follows_its_last_attempt_even_if_that_is_a_test() {
    let world = World::new(json!({})).await;
    let id = world.subscribe(json!({})).await;
    world.publish("a=1").await;

    world.receiver.answer("main", retry("503"));
    send_test(&world, world.channel).await;
    assert_eq!(world.channel_failure().await.as_deref(), Some("503"));
    assert_eq!(
        warning(&world, &world.admin, id).await,
        "The channel main failed its last attempt."
    );

    // After a test that succeeds, the report that waited is tried at once.
    world.publish("a=9").await;
    world.receiver.recover("main");
    send_test(&world, world.channel).await;
    assert_eq!(world.channel_failure().await, None);
    assert_eq!(world.told("main").await, "test | matched a");
}

#[tokio::test]
async fn a_channel_whose_last_attempt_failed_is_still_told_that_another_was_disabled() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    let other = world.add_channel(&world.admin, "other").await;
    world.receiver.answer("other", retry("404"));
    send_test(&world, other).await;
    world.receiver.recover("other");

    world.receiver.answer("main", Outcome::Gone("410".into()));
    world.publish("a=9").await;
    assert_eq!(world.told("other").await, "test | warning");
}

#[tokio::test]
async fn a_member_is_told_when_a_teams_subscription_ends_for_them() {
    let world = World::new(json!({})).await;
    let (ada, hers) = world.add_user("ada").await;
    world.put_team(&["ada", "admin"]).await;
    let options = json!({"team": "ops", "channels": [hers]});
    let id = world.subscribe_as(&ada, options).await;

    world.unsubscribe(id).await;
    assert_starts_with(
        world.first_item("ada").await.message.unwrap(),
        "the subscription \"Load\" of the team ops was deleted",
    );
}

/// Tells Ada of failing data, drops her from the team's subscription, and takes her back.
async fn leave_and_rejoin_while_data_fails(world: &World) -> Caller {
    let (ada, hers) = world.add_user("ada").await;
    world.put_team(&["ada", "admin"]).await;
    let options = json!({"team": "ops", "channels": [hers]});
    let id = world.subscribe_as(&ada, options).await;
    for _ in 0..3 {
        send_malformed(world).await;
    }
    assert_eq!(problems_told(world, "ada").await, [WarningKind::Data]);

    world.put_team(&["admin"]).await;
    let told = problems_told(world, "ada").await;
    assert_eq!(told, [WarningKind::Subscription]);

    world.put_team(&["ada", "admin"]).await;
    let rejoin = json!({"channels": [hers]});
    world.try_edit_as(&ada, id, rejoin).await.unwrap();
    ada
}

async fn problems_told(world: &World, address: &str) -> Vec<WarningKind> {
    let reports = world.reports(address).await;
    let items = reports.iter().flat_map(|report| &report.items);
    items.filter_map(|item| item.problem).collect()
}

#[tokio::test]
async fn a_member_who_comes_back_is_told_that_the_data_still_fails() {
    let world = World::new(json!({})).await;
    leave_and_rejoin_while_data_fails(&world).await;
    assert_eq!(problems_told(&world, "ada").await, [WarningKind::Data]);

    world.send(&hosts("a=1")).await;
    assert_eq!(world.told("ada").await, "fresh");
}

#[tokio::test]
async fn an_old_dismissal_that_is_sent_again_is_followed_by_the_warnings_that_stand() {
    let world = World::new(json!({})).await;
    let ada = leave_and_rejoin_while_data_fails(&world).await;
    world.told("ada").await;
    let delivered = world.receiver.delivered("ada");
    let dismissal = delivered[1].id.parse().unwrap();

    world.replay(&ada, dismissal).await;
    let told = problems_told(&world, "ada").await;
    assert_eq!(told, [WarningKind::Subscription, WarningKind::Data]);

    world.send(&hosts("a=1")).await;
    assert_eq!(world.told("ada").await, "fresh");
    world.replay(&ada, dismissal).await;
    let told = problems_told(&world, "ada").await;
    assert_eq!(told, [WarningKind::Subscription]);
}

#[tokio::test]
async fn an_old_dismissal_revives_no_warning_that_ended_untold() {
    let world = World::new(json!({})).await;
    let ada = leave_and_rejoin_while_data_fails(&world).await;
    world.told("ada").await;
    let dismissal = world.receiver.delivered("ada")[1].id.parse().unwrap();

    world.put_view(json!({"readers": []})).await;
    world.publish("a=1").await;
    world.put_view(json!({})).await;
    let told = problems_told(&world, "ada").await;
    assert_eq!(told, [WarningKind::View, WarningKind::View]);

    world.replay(&ada, dismissal).await;
    let told = problems_told(&world, "ada").await;
    assert_eq!(told, [WarningKind::Subscription]);
}

#[tokio::test]
async fn a_warning_that_is_sent_again_after_a_dismissal_is_not_told_a_third_time() {
    let world = World::new(json!({})).await;
    let ada = leave_and_rejoin_while_data_fails(&world).await;
    world.told("ada").await;

    for old in &world.receiver.delivered("ada")[1..] {
        let id = old.id.parse().unwrap();
        world.replay(&ada, id).await;
    }
    let told = problems_told(&world, "ada").await;
    assert_eq!(told, [WarningKind::Subscription, WarningKind::Data]);
}

#[tokio::test]
async fn an_old_recovery_that_is_sent_again_revives_no_warning_that_ended_untold() {
    for is_scope_deleted in [true, false] {
        let world = World::new(json!({"stale_after": "1h"})).await;
        let id = world.subscribe(json!({})).await;
        world.publish("a=1").await;
        assert_eq!(world.after("2h").await, "stale");
        assert_eq!(world.publish("a=1").await, "fresh");
        assert_eq!(world.after("2h").await, "stale");
        if is_scope_deleted {
            let views = &world.broker.views;
            views.delete_scope(&world.admin, "v", "").await.unwrap();
        } else {
            world.edit(id, json!({"scopes": "elsewhere"})).await;
        }

        let recovery = world.receiver.delivered("main")[1].id.parse().unwrap();
        world.replay(&world.admin, recovery).await;
        assert_eq!(world.told("main").await, "fresh");
    }
}
