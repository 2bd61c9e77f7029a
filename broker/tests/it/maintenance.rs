//! Silences that recur, cover everyone, or select by host or XPath.

use serde_json::{Value, json};
use xsieve_broker::{AlertFilter, Caller, ErrorKind, Paging, Publication, Result, SilencePreview};
use xsieve_testkit::spec;

use crate::data::{owned_hosts, sorted_items, view_with_owners};
use crate::world::{World, caller_with};

async fn try_silence_as(world: &World, user: &Caller, silence: Value) -> Result {
    world
        .broker
        .silences
        .create_all(user, vec![spec(silence)])
        .await?;
    Ok(())
}

async fn preview(world: &World, silence: Value) -> SilencePreview {
    world
        .broker
        .silence_previews
        .preview(&world.admin, spec(silence))
        .await
        .unwrap()
}

/// Adds the view `checks`, in which each host is a scope, and a subscription to its failures.
async fn add_checks(world: &World, options: Value) {
    let view = spec(json!({"split": "/checks/check", "key": "@name", "stale_after": "1h"}));
    world
        .broker
        .views
        .put(&world.admin, "checks", view)
        .await
        .unwrap();
    let id = world
        .subscribe(json!({"name": "Check", "view": "checks", "xpath": "//check"}))
        .await;
    world.edit(id, options).await;
}

async fn fail_check(world: &World, host: &str) -> String {
    let publication = Publication {
        view: "checks".into(),
        scope: Some(host.into()),
        body: format!("<checks><check name='ssh-{host}'/></checks>").into(),
        ..Publication::default()
    };
    world
        .broker
        .publishing
        .publish(&world.admin.clone().into(), publication)
        .await
        .unwrap();
    world.told("main").await
}

#[tokio::test]
async fn a_weekly_window_holds_back_news_each_week_at_its_local_time() {
    let mut world = World::new(json!({})).await;
    world.subscribe(json!({"remind_after": null})).await;
    let weekly = json!({"schedule": "0 6 * * tue", "for": "2h", "timezone": "Europe/Rome"});
    world.silence(weekly).await;

    world.advance_to("2026-01-06T04:59:59Z");
    assert_eq!(world.publish("a=9").await, "matched a");
    world.advance("1s");
    assert_eq!(world.publish("a=1 b=9 c=9").await, "");
    assert_eq!(world.publish("a=1 b=9 c=1").await, "");
    world.restart_after("119m").await;
    assert_eq!(world.told("main").await, "");
    let after = world.after("1m").await;
    assert_eq!(sorted_items(&after), ["matched b", "restored a"]);

    // In summer the window is an hour earlier in UTC, and housekeeping has kept it.
    world.advance_to("2026-04-07T04:00:00Z");
    world.broker.housekeeping.apply_retention().await.unwrap();
    assert_eq!(world.publish("b=1").await, "");
    assert_eq!(world.after("2h").await, "restored b");
}

#[tokio::test]
async fn a_silence_that_recurs_keeps_within_its_start_and_end() {
    let world = World::new(json!({})).await;
    let bounded = json!({
        "schedule": "0 6 * * *", "for": "2h",
        "starts_at": "2026-01-07T07:00:00Z", "ends_at": "2026-01-08T06:30:00Z",
    });
    let windows = json!(preview(&world, bounded).await.windows);
    assert_eq!(
        windows,
        json!([
            {"starts_at": "2026-01-07T07:00:00Z", "ends_at": "2026-01-07T08:00:00Z"},
            {"starts_at": "2026-01-08T06:00:00Z", "ends_at": "2026-01-08T06:30:00Z"},
        ])
    );
}

#[tokio::test]
async fn silencing_a_host_covers_it_in_every_view_and_its_silence_too() {
    let world = World::new(json!({"host": "@n"})).await;
    world.subscribe(json!({"remind_after": null})).await;
    add_checks(&world, json!({})).await;
    world
        .silence(json!({"host": "R1n[05-06],login*", "for": "3h"}))
        .await;

    assert_eq!(
        world.publish("r1n05=9 r1n07=9 login2=9").await,
        "matched r1n07"
    );
    assert_eq!(fail_check(&world, "r1n06").await, "");
    assert_eq!(fail_check(&world, "r1n07").await, "matched ssh-r1n07");
    assert_eq!(world.after("1h").await, "stale r1n07");

    let of_host = AlertFilter {
        host: Some("r1n07".into()),
        ..AlertFilter::default()
    };
    assert_eq!(
        world
            .broker
            .alerts
            .count(&world.admin, &of_host)
            .await
            .unwrap(),
        2
    );
}

#[tokio::test]
async fn a_search_finds_an_alert_by_its_host() {
    let world = World::new(json!({"host": "../@site"})).await;
    world.subscribe(json!({})).await;
    world.publish("a=9").await;

    let search: Paging = spec(json!({"search": "ral"}));
    let found = world
        .broker
        .alerts
        .list(&world.admin, &AlertFilter::default(), &search)
        .await;
    assert_eq!(found.unwrap().items[0].host, "RAL");
}

#[tokio::test]
async fn open_alerts_follow_an_edit_of_the_views_host() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    assert_eq!(world.publish("a=9").await, "matched a");

    world.put_view(json!({"host": "@n"})).await;
    world.silence(json!({"host": "a", "for": "1h"})).await;
    assert_eq!(world.publish("a=1").await, "");
}

#[tokio::test]
async fn unless_can_ask_for_the_same_host_in_another_view() {
    let world = World::new(json!({"host": "@n"})).await;
    let down = world.subscribe(json!({"channels": []})).await;
    add_checks(
        &world,
        json!({"unless": {"subscription": down, "same": ["host"]}}),
    )
    .await;

    world.publish("r1n05=9").await;
    assert_eq!(fail_check(&world, "r1n05").await, "");
    assert_eq!(fail_check(&world, "r1n06").await, "matched ssh-r1n06");
    world.publish("r1n05=1").await;
    assert_eq!(world.after("10s").await, "matched ssh-r1n05");
}

#[tokio::test]
async fn unless_can_ask_for_the_same_host_in_one_scope() {
    let world = World::new(json!({"host": "substring-before(@n, '/')"})).await;
    let down = world
        .subscribe(json!({"xpath": "//h[@load = 0]", "channels": []}))
        .await;
    world
        .subscribe(json!({"unless": {"subscription": down, "same": ["host"]}}))
        .await;

    assert_eq!(
        world.publish("x/ping=0 x/ssh=9 y/ssh=9 z/ping=0").await,
        "matched y/ssh"
    );
    assert_eq!(
        world.publish("x/ping=1 x/ssh=9 y/ssh=9 z/ping=0").await,
        "matched x/ssh"
    );
}

#[tokio::test]
async fn an_xpath_covers_alerts_that_are_open_and_news_that_waits() {
    for mode in ["snapshot", "update"] {
        let mut world = World::new(json!({"mode": mode})).await;
        world.change_profile(json!({"interval": "5m"})).await;
        world.subscribe(json!({})).await;
        assert_eq!(world.publish("a=7 b=9").await, "matched a, matched b");
        assert_eq!(world.publish("a=7 b=9 c=7 d=9").await, "");

        // An event has the record's ancestors, and none of its siblings.
        let silence = json!({"xpath": "/c[@site = 'RAL']/h[@load = 7]", "for": "5h"});
        assert_eq!(preview(&world, silence.clone()).await.covered, 2, "{mode}");
        world.silence(silence).await;
        world.restart_after("5m").await;
        assert_eq!(world.told("main").await, "matched d", "{mode}");

        let reminded = world.after("4h").await;
        assert_eq!(sorted_items(&reminded), ["reminder b", "reminder d"]);
        assert_eq!(world.why_oldest().await.reason, "silenced");
    }
}

#[tokio::test]
async fn an_xpath_covers_matches_in_a_stream_and_owners_records() {
    let stream = World::new(json!({"mode": "stream"})).await;
    stream.subscribe(json!({})).await;
    stream
        .silence(json!({"xpath": "@n = 'a'", "for": "1h"}))
        .await;
    assert_eq!(stream.publish("a=9 b=9").await, "matched b");

    let world = World::new(view_with_owners("snapshot")).await;
    world.add_user("ada").await;
    world.subscribe_owners(json!({})).await;
    world.send(&owned_hosts("a=9@ada b=9@ada")).await;
    assert_eq!(world.told("ada").await, "matched a, matched b");
    world
        .silence(json!({"everyone": true, "xpath": "@n = 'a'", "for": "5h"}))
        .await;
    world.advance("4h");
    assert_eq!(world.told("ada").await, "reminder b");
}

#[tokio::test]
async fn a_silence_for_everyone_is_seen_by_all_and_ended_by_few() {
    let world = World::new(json!({})).await;
    let (ada, channel) = world.add_user("ada").await;
    world
        .subscribe_as(&ada, json!({"channels": [channel]}))
        .await;
    world.subscribe(json!({})).await;
    assert_eq!(world.publish("a=9").await, "matched a");
    assert_eq!(world.told("ada").await, "matched a");

    let silence = json!({"everyone": true, "for": "1h", "comment": "power work"});
    let covered = preview(&world, silence.clone()).await;
    assert_eq!(
        (covered.covered, covered.of_others, covered.items.len()),
        (2, 1, 1)
    );
    let id = world.silence(silence).await;
    let alert = world.alerts_of(&ada).await[0].id;
    let why = world
        .broker
        .explanations
        .of_alert(&ada, alert)
        .await
        .unwrap();
    assert_eq!(
        why.detail,
        "It is silenced, for everyone, by admin: power work."
    );

    assert_eq!(world.publish("a=1").await, "");
    assert_eq!(world.told("ada").await, "");
    assert!(
        !world
            .broker
            .silences
            .get(&ada, id)
            .await
            .unwrap()
            .can_change
    );
    assert!(
        world
            .broker
            .silences
            .delete(&ada, id)
            .await
            .unwrap_err()
            .is(ErrorKind::Forbidden)
    );
    world.end_silence(id).await;
    assert_eq!(world.told("ada").await, "restored a");
}

#[tokio::test]
async fn a_views_owner_can_silence_everyone_only_on_that_view() {
    let world = World::new(json!({})).await;
    let publisher = spec(json!({"name": "ada", "role": "publisher"}));
    let made = world
        .broker
        .users
        .create(&world.admin, publisher)
        .await
        .unwrap();
    let ada = caller_with(&world.broker, &made.token.unwrap()).await;
    world
        .broker
        .views
        .put(&ada, "hers", spec(json!({})))
        .await
        .unwrap();

    for (view, is_allowed) in [
        (json!("hers"), true),
        (json!("v"), false),
        (json!("her*"), false),
        (json!(null), false),
    ] {
        let silence = json!({"everyone": true, "view": view, "for": "1h"});
        assert_eq!(
            try_silence_as(&world, &ada, silence).await.is_ok(),
            is_allowed,
            "{view}"
        );
    }

    world.broker.views.delete(&ada, "hers").await.unwrap();
    let left = world
        .broker
        .silences
        .list(&world.admin, &Paging::default())
        .await
        .unwrap();
    assert!(left.items.is_empty());
}

#[tokio::test]
async fn a_silence_that_cannot_work_is_refused() {
    let world = World::new(json!({})).await;
    for (silence, cause) in [
        (json!({"host": "n[05-", "for": "1h"}), "never closed"),
        (json!({"host": "a,,b", "for": "1h"}), "stray comma"),
        (json!({"host": "a b", "for": "1h"}), "by commas"),
        (
            json!({"host": "a".repeat(4000) + "[1-9999]", "for": "1h"}),
            "too long",
        ),
        (json!({"xpath": "@a =", "for": "1h"}), "xpath"),
        (json!({"schedule": "0 6 * * tue"}), "needs `for`"),
        (
            json!({"timezone": "Europe/Rome", "for": "1h"}),
            "only to a silence with a schedule",
        ),
    ] {
        let refusal = try_silence_as(&world, &world.admin, silence)
            .await
            .unwrap_err();
        assert!(refusal.to_string().contains(cause), "{refusal}");
    }
}

#[tokio::test]
async fn a_user_may_have_only_so_many_silences_that_look_at_records() {
    let world = World::new(json!({})).await;
    let (ada, _) = world.add_user("ada").await;
    let of_host = json!({"host": "a", "for": "1h"});
    let hundred = vec![spec(of_host.clone()); 100];
    world
        .broker
        .silences
        .create_all(&ada, hundred)
        .await
        .unwrap();

    let refusal = try_silence_as(&world, &ada, of_host).await.unwrap_err();
    assert!(refusal.is(ErrorKind::Forbidden));
    try_silence_as(&world, &ada, json!({"key": "a", "for": "1h"}))
        .await
        .unwrap();
}
