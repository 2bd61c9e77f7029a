//! Fleets that push, a scope each; and missing data, which is never good news.

use serde_json::json;
use xsieve_broker::{Caller, ErrorKind, Paging, Publication};

use crate::world::{World, hosts, spec};

#[tokio::test]
async fn scopes_do_not_replace_each_other_and_deleting_one_cancels() {
    let world = World::new(json!({"require_scope": true})).await;
    world.subscribe(json!({})).await;
    assert!(
        world
            .publish_to("", &hosts("a=9"))
            .await
            .unwrap_err()
            .to_string()
            .contains("requires a scope")
    );
    world.publish_to("one", &hosts("a=9")).await.unwrap();
    world.publish_to("two", &hosts("b=9")).await.unwrap();
    assert_eq!(world.told("main").await, "matched a, matched b");
    world
        .broker
        .delete_scope(&world.admin, "v", "one")
        .await
        .unwrap();
    assert_eq!(
        (world.told("main").await, world.states().await),
        ("cancelled a".into(), "a cancelled, b open".into())
    );
}

#[tokio::test]
async fn a_bound_token_publishes_to_its_scope_and_does_nothing_else() {
    let world = World::new(json!({})).await;
    let token = world
        .broker
        .create_token(&world.admin, spec(json!({"name": "n", "scope": "wn1"})))
        .await
        .unwrap()
        .token
        .unwrap();
    let credential = world.broker.authenticate(&token).await.unwrap();
    let to = |scope: Option<&str>| Publication {
        conversion: None,
        view: "v".into(),
        scope: scope.map(Into::into),
        body: hosts("a=1").into(),
        idempotency_key: None,
    };
    assert!(matches!(
        world.broker.publish(&credential, to(Some("wn2"))).await,
        Err(error) if error.is(ErrorKind::Forbidden)
    ));
    world.broker.publish(&credential, to(None)).await.unwrap();
    assert_eq!(
        world
            .broker
            .scopes(&world.admin, "v", &Paging::default())
            .await
            .unwrap()
            .items[0]
            .name,
        "wn1"
    );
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
    assert_eq!(
        (world.after("1h").await, world.states().await),
        (String::new(), "a open".into())
    );
    assert_eq!(world.publish("a=9").await, "fresh");
    assert_eq!(world.after("10m").await, "stale");
    assert_eq!(
        (world.after("1d").await, world.states().await),
        ("cancelled a".into(), "a cancelled".into())
    );
    assert!(
        world
            .broker
            .scopes(&world.admin, "v", &Paging::default())
            .await
            .unwrap()
            .items
            .is_empty()
    );
}

#[tokio::test]
async fn keep_missing_holds_a_vanished_keys_alert_open() {
    let mut world = World::new(json!({"keep_missing": "10m"})).await;
    world.subscribe(json!({})).await;
    world.publish("a=9 b=9").await;
    assert_eq!(
        world.publish("").await + &world.after("9m").await + &world.publish("a=9").await,
        ""
    );
    world.restart_after("1m").await;
    assert_eq!(world.told("main").await, "gone b");
    assert_eq!(world.after("1h").await, "");
}

#[tokio::test]
async fn the_brokers_own_view_makes_failures_into_alerts() {
    let world = World::new(json!({"stale_after": "1m"})).await;
    world
        .subscribe(json!({"view": "xsieve", "xpath": "/xsieve/*[@state != 'ok']"}))
        .await;
    assert_eq!(world.publish("a=1").await, "");
    assert_eq!(world.after("1m").await, "matched scope v");
    assert_eq!(world.publish("a=1").await, "restored scope v");
    let (ada, _) = world.user("ada").await;
    assert!(matches!(
        world
            .subscribe_as(&ada, json!({"view": "xsieve", "channels": []}))
            .await,
        Err(error) if error.is(ErrorKind::NotFound)
    ));
}

#[tokio::test]
async fn fresh_needs_data_and_follows_stale_on_each_channel() {
    let world = World::new(json!({"stale_after": "1m"})).await;
    let id = world.subscribe(json!({})).await;
    assert_eq!(
        world.publish("a=1").await + &world.after("1m").await,
        "stale"
    );
    world
        .edit(
            id,
            json!({"channels": [world.channel, world.channel_of(&world.admin, "late").await]}),
        )
        .await;
    world.put_view(json!({})).await;
    assert_eq!(
        [world.told("main").await, world.told("late").await],
        ["", "stale"]
    );
    assert_eq!(
        [world.publish("a=1").await, world.told("late").await],
        ["fresh"; 2]
    );
}

#[tokio::test]
async fn a_clock_that_jumps_ahead_and_back_ends_nothing_and_holds_up_nothing() {
    let world = World::new(json!({"stale_after": "10m", "expire_after": "1h"})).await;
    world.profile(json!({"interval": "5m"})).await;
    world.subscribe(json!({"remind_after": null})).await;
    assert_eq!(world.publish("a=9 b=9").await, "matched a, matched b");
    assert_eq!(world.publish("a=9 b=1").await, "");

    world.set_clock("2027-01-05T12:00:00Z");
    world.broker.apply_retention().await.unwrap();
    assert_eq!(world.told("main").await, "restored b");
    assert_eq!(world.publish("a=9 c=9").await, "");

    world.set_clock("2026-01-05T12:01:00Z");
    assert_eq!(
        world.told("main").await + &world.after("5m").await,
        "matched c"
    );
    assert_eq!(world.states().await, "a open, b restored, c open");
    assert_eq!(world.after("6m").await, "stale");
}

#[tokio::test]
async fn the_time_for_which_the_store_took_nothing_counts_against_no_scope() {
    let world = World::new(json!({"stale_after": "10m", "expire_after": "1h"})).await;
    world.subscribe(json!({"remind_after": null})).await;
    assert_eq!(world.publish("a=9").await, "matched a");
    let alter = async |text: &'static str| {
        world
            .broker
            .store()
            .write(xsieve_store::sql!(text))
            .await
            .unwrap()
    };

    alter("ALTER TABLE counters RENAME TO away").await;
    world.broker.run_due().await.unwrap_err();
    world.advance("2h");
    alter("ALTER TABLE away RENAME TO counters").await;
    assert_eq!(world.told("main").await + &world.states().await, "a open");
    assert_eq!(world.after("11m").await, "stale");
}

#[tokio::test]
async fn an_error_page_ends_nothing_and_the_last_warning_shows_in_the_health() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    let warning = async || {
        world
            .broker
            .health(&world.admin)
            .await
            .unwrap()
            .into_iter()
            .find_map(|own| own.warning)
    };
    assert_eq!(world.publish("a=9 a=8").await, "matched a");
    assert!(warning().await.unwrap().contains("several records"));
    let refusal = world
        .publish_to("", "<html><body>502 Bad Gateway</body></html>")
        .await
        .unwrap_err();
    assert!(refusal.to_string().contains("web page"));
    assert_eq!(
        (world.publish("a=9").await, warning().await),
        (String::new(), None)
    );
}
