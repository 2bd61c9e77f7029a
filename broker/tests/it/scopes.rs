//! Fleets that push, a scope each; and missing data, which is never good news.

use serde_json::json;
use xsieve_broker::{Caller, ErrorKind, Publication};
use xsieve_store::sql;
use xsieve_testkit::{assert_contains, spec};

use crate::data::hosts;
use crate::world::World;

#[tokio::test]
async fn scopes_do_not_replace_each_other_and_deleting_one_cancels() {
    let world = World::new(json!({"require_scope": true})).await;
    world.subscribe(json!({})).await;
    let refusal = world.send_to("", &hosts("a=9")).await.unwrap_err();
    assert_contains(refusal, "requires a scope");

    world.send_to("one", &hosts("a=9")).await.unwrap();
    world.send_to("two", &hosts("b=9")).await.unwrap();
    assert_eq!(world.told("main").await, "matched a, matched b");

    world
        .broker
        .views
        .delete_scope(&world.admin, "v", "one")
        .await
        .unwrap();
    assert_eq!(world.told("main").await, "cancelled a");
    assert_eq!(world.states().await, "a cancelled, b open");
}

#[tokio::test]
async fn a_bound_token_publishes_to_its_scope_and_does_nothing_else() {
    let world = World::new(json!({})).await;
    let broker = &world.broker;
    let request = spec(json!({"name": "n", "scope": "wn1"}));
    let made = broker.tokens.create(&world.admin, request).await.unwrap();
    let credential = broker
        .tokens
        .authenticate(&made.token.unwrap())
        .await
        .unwrap();
    let publish_to = async |scope: Option<&str>| {
        let publication = Publication {
            view: "v".into(),
            scope: scope.map(Into::into),
            body: hosts("a=1").into(),
            ..Publication::default()
        };
        broker.publishing.publish(&credential, publication).await
    };

    let refusal = publish_to(Some("wn2")).await.unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Forbidden);

    publish_to(None).await.unwrap();
    assert_eq!(world.scopes(&world.admin).await[0].name, "wn1");

    assert!(Caller::try_from(credential).is_err());
}

#[tokio::test]
async fn a_silent_scope_is_told_stale_once_not_counting_downtime() {
    let mut world = World::new(json!({"stale_after": "10m", "expire_after": "1d"})).await;
    world.subscribe(json!({"remind_after": null})).await;
    world.publish("a=9").await;

    assert_eq!(world.after("6m").await, "");
    world.restart_after("3d").await;
    assert_eq!(world.after("3m").await, "");
    assert_eq!(world.after("1m").await, "stale");

    world.restart_after("1h").await;
    assert_eq!(world.after("1h").await, "");
    assert_eq!(world.states().await, "a open");

    assert_eq!(world.publish("a=9").await, "fresh");
    assert_eq!(world.after("10m").await, "stale");
    assert_eq!(world.after("1d").await, "cancelled a");
    assert_eq!(world.states().await, "a cancelled");
    assert!(world.scopes(&world.admin).await.is_empty());
}

#[tokio::test]
async fn keep_missing_holds_a_vanished_keys_alert_open() {
    let mut world = World::new(json!({"keep_missing": "10m"})).await;
    world.subscribe(json!({})).await;
    world.publish("a=9 b=9").await;

    assert_eq!(world.publish("").await, "");
    assert_eq!(world.after("9m").await, "");
    assert_eq!(world.publish("a=9").await, "");

    world.restart_after("1m").await;
    assert_eq!(world.told("main").await, "gone b");
    assert_eq!(world.after("1h").await, "");
}

#[tokio::test]
async fn the_brokers_own_view_makes_failures_into_alerts() {
    let world = World::new(json!({"stale_after": "1m"})).await;
    let to_failures = json!({"view": "xsieve", "xpath": "/xsieve/*[@state != 'ok']"});
    world.subscribe(to_failures).await;

    assert_eq!(world.publish("a=1").await, "");
    assert_eq!(world.after("1m").await, "matched scope v");
    assert_eq!(world.publish("a=1").await, "restored scope v");

    // Only administrators know of that view.
    let (ada, _) = world.add_user("ada").await;
    let options = json!({"view": "xsieve", "channels": []});
    let refusal = world.try_subscribe_as(&ada, options).await.unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn fresh_needs_data_and_follows_stale_on_each_channel() {
    let world = World::new(json!({"stale_after": "1m"})).await;
    let id = world.subscribe(json!({})).await;
    assert_eq!(world.publish("a=1").await, "");
    assert_eq!(world.after("1m").await, "stale");

    // The view no longer has a limit on silence, but that brings no data.
    let late = world.add_channel(&world.admin, "late").await;
    let to_both = json!({"channels": [world.channel, late]});
    world.edit(id, to_both).await;
    world.put_view(json!({})).await;
    assert_eq!(world.told("main").await, "");
    assert_eq!(world.told("late").await, "stale");

    assert_eq!(world.publish("a=1").await, "fresh");
    assert_eq!(world.told("late").await, "fresh");
}

#[tokio::test]
async fn a_clock_that_jumps_ahead_and_back_ends_nothing_and_holds_up_nothing() {
    let world = World::new(json!({"stale_after": "10m", "expire_after": "1h"})).await;
    world.change_profile(json!({"interval": "5m"})).await;
    world.subscribe(json!({"remind_after": null})).await;
    assert_eq!(world.publish("a=9 b=9").await, "matched a, matched b");
    assert_eq!(world.publish("a=9 b=1").await, "");

    world.clock.jump_to("2027-01-05T12:00:00Z");
    world.broker.housekeeping.apply_retention().await.unwrap();
    assert_eq!(world.told("main").await, "restored b");
    assert_eq!(world.publish("a=9 c=9").await, "");

    world.clock.jump_to("2026-01-05T12:01:00Z");
    let at_once = world.told("main").await;
    let within_the_interval = world.after("5m").await;
    assert_eq!(at_once + &within_the_interval, "matched c");
    assert_eq!(world.states().await, "a open, b restored, c open");
    assert_eq!(world.after("6m").await, "stale");
}

#[tokio::test]
async fn the_time_for_which_the_store_took_nothing_counts_against_no_scope() {
    let world = World::new(json!({"stale_after": "10m", "expire_after": "1h"})).await;
    world.subscribe(json!({"remind_after": null})).await;
    assert_eq!(world.publish("a=9").await, "matched a");
    let store = world.broker.node.store();

    let break_store = sql!("ALTER TABLE counters RENAME TO away");
    store.write(break_store).await.unwrap();
    world.broker.background.run_due().await.unwrap_err();
    world.advance("2h");

    let mend_store = sql!("ALTER TABLE away RENAME TO counters");
    store.write(mend_store).await.unwrap();
    assert_eq!(world.told("main").await, "");
    assert_eq!(world.states().await, "a open");
    assert_eq!(world.after("11m").await, "stale");
}

#[tokio::test]
async fn an_error_page_ends_nothing_and_the_last_warning_shows_in_the_health() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    let health_warning = async || {
        let parts = world.broker.health.list(&world.admin).await.unwrap();
        parts.into_iter().find_map(|part| part.warning)
    };

    assert_eq!(world.publish("a=9 a=8").await, "matched a");
    assert_contains(health_warning().await.unwrap(), "several records");

    let error_page = "<html><body>502 Bad Gateway</body></html>";
    assert_contains(world.send_to("", error_page).await.unwrap_err(), "web page");

    assert_eq!(world.publish("a=9").await, "");
    assert_eq!(health_warning().await, None);
}
