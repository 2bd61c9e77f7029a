//! How alerts open and end, in each mode.

use serde_json::json;
use xsieve_broker::{ErrorKind, Publication};
use xsieve_testkit::{assert_contains, assert_starts_with, spec, time};

use crate::data::{hosts, loads_of, sorted_items};
use crate::world::World;

#[tokio::test]
async fn a_snapshot_opens_restores_and_loses_keys() {
    let mut world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    assert_eq!(world.publish("a=9 b=9 c=1").await, "matched a, matched b");

    world.restart_after("1s").await;
    assert_eq!(world.publish("a=8 b=9 c=1").await, "");
    assert_eq!(
        world.publish("a=1 c=9").await,
        "restored a, matched c, gone b"
    );
    assert_eq!(world.publish("a=9 c=9").await, "matched a");
    assert_eq!(world.states().await, "a restored, b gone, c open, a open");
}

#[tokio::test]
async fn a_report_carries_the_event_the_values_and_the_message() {
    let world = World::new(json!({})).await;
    let message = "{@n} at {../@site} has {{load}} {@load * 2}";
    world.subscribe(json!({"message": message})).await;

    world.send(&hosts("a=7.2 b=1")).await;
    let item = json!(world.first_item("main").await);
    assert_eq!(item["event"], r#"<c site="RAL"><h n="a" load="7.2"/></c>"#);
    assert_eq!(item["values"], json!([{"name": "load", "value": "7.2"}]));
    assert_eq!(item["message"], "a at RAL has {load} 14.4");
    assert_eq!(item["subscription"]["state"], "matched");
    assert_eq!(item["subscription"]["open"], 1);

    world.send(&hosts("a=0.5")).await;
    let item = json!(world.first_item("main").await);
    assert_eq!(item["values"][0]["value"], "0.5");
    assert_eq!(item["subscription"]["state"], "unmatched");
}

#[tokio::test]
async fn all_documents_of_a_publication_are_refused_together() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    world.publish("a=9").await;

    let whole_then_truncated = format!("{}\n<c><h n='a'", hosts("b=9"));
    let refusal = world.send_to("", &whole_then_truncated).await.unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Malformed);
    assert_starts_with(refusal, "line 2, column 12");
    assert_eq!(world.states().await, "a open");
}

#[tokio::test]
async fn records_with_one_key_count_as_one_and_the_rest_as_the_document() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    world.subscribe(json!({"xpath": "count(//h) > 2"})).await;

    let receipt = world.send(&hosts("a=1 a=9 =1")).await;
    assert_eq!(receipt.records, 3);
    assert_eq!(receipt.warnings.len(), 2);
    assert_eq!(world.states().await, "null open, a open");
}

#[tokio::test]
async fn an_update_leaves_unmentioned_keys_and_is_the_same_however_batched() {
    let mut world = World::new(json!({"mode": "update", "remove": "@load = 'x'"})).await;
    let xpath = "count(/c/h) = 1 and //@load > 5";
    world.subscribe(json!({"xpath": xpath})).await;
    assert_eq!(world.publish("a=9 b=9 c=3").await, "matched a, matched b");
    assert_eq!(world.publish("a=1 a=9").await, "restored a, matched a");

    world.restart_after("1s").await;
    assert_eq!(world.publish("b=x").await, "gone b");

    world.subscribe(json!({"xpath": "//h[@load < 100]"})).await;
    let told = world.told("main").await;
    assert_eq!(sorted_items(&told), ["matched a", "matched c"]);
}

#[tokio::test]
async fn a_stream_tells_each_record_once() {
    let world = World::new(json!({"mode": "stream"})).await;
    world.subscribe(json!({})).await;
    assert_eq!(world.publish("a=9 a=9 b=1").await, "matched a, matched a");
    assert_eq!(world.after("5h").await, "");
    assert_eq!(world.states().await, "a occurred, a occurred");

    let unsplit = json!({"mode": "stream", "split": null, "key": null});
    world.put_view(unsplit).await;
    assert_eq!(world.send("<h load='9'/><h load='8'/>").await.opened, 2);
}

#[tokio::test]
async fn an_edit_keeps_what_still_matches_and_cancels_the_rest() {
    let world = World::new(json!({})).await;
    world.publish("a=9 b=6 c=1").await;
    let id = world.subscribe(json!({})).await;
    assert_eq!(world.told("main").await, "matched a, matched b");

    let xpath = "//h[@load > 8 or @n = 'c']";
    world.edit(id, json!({"xpath": xpath})).await;
    assert_eq!(world.told("main").await, "cancelled b, matched c");
    assert_eq!(world.states().await, "a open, b cancelled, c open");

    world.put_view(json!({"key": "concat(@n, '!')"})).await;
    let told = world.told("main").await;
    assert_eq!(
        sorted_items(&told),
        ["cancelled a", "cancelled c", "matched a!", "matched c!"]
    );

    world.unsubscribe(id).await;
    assert_eq!(world.publish("a=1").await, "");
    assert!(!world.states().await.contains("open"));
}

#[tokio::test]
async fn losing_access_cancels_and_a_glob_covers_views_made_later() {
    let world = World::new(json!({})).await;
    let (ada, hers) = world.add_user("ada").await;
    let options = json!({"view": "*", "xpath": "//h[@load > 5] | //channel", "channels": [hers]});
    world.subscribe_as(&ada, options).await;

    world.broker.views.delete(&world.admin, "v").await.unwrap();
    world.put_view(json!({})).await;
    world.publish("a=9").await;
    assert_eq!(world.told("ada").await, "warning, matched a");

    world.put_view(json!({"readers": []})).await;
    world.publish("a=1 b=9").await;
    assert_eq!(world.told("ada").await, "warning");

    world.put_view(json!({"readers": ["ada"]})).await;
    assert_eq!(world.told("ada").await, "matched b");
}

#[tokio::test]
async fn a_subscriptions_key_gives_an_alert_for_each_part() {
    let world = World::new(json!({})).await;
    let options = json!({"xpath": "//fs[@used > 90]", "key": "@mount"});
    world.subscribe(options).await;
    let with_var_at = |used| {
        format!("<c><h n='a'><fs mount='/' used='95'/><fs mount='/var' used='{used}'/></h></c>")
    };

    assert_eq!(
        world.publish_xml(&with_var_at(99)).await,
        "matched a:/, matched a:/var"
    );
    assert_eq!(world.publish_xml(&with_var_at(10)).await, "restored a:/var");
}

#[tokio::test]
async fn a_watched_value_is_told_with_the_old_one() {
    let world = World::new(json!({})).await;
    let options = json!({"watch": "floor(@load)", "notify": ["changed", "gone"]});
    world.subscribe(options).await;
    assert_eq!(world.publish("a=6.1").await, "");
    assert_eq!(world.publish("a=6.9").await, "");

    world.send(&hosts("a=8")).await;
    let item = json!(world.first_item("main").await);
    assert_eq!(item["status"], "changed");
    assert_eq!(item["previous"], "6");
    assert_eq!(item["value"], "8");

    assert_eq!(world.publish("a=1").await, "");
}

#[tokio::test]
async fn only_clear_closes_and_a_renaming_does_not() {
    let world = World::new(json!({})).await;
    let options = json!({"xpath": "//h[@load > 85]", "clear": "@load < 80"});
    let id = world.subscribe(options).await;
    assert_eq!(world.publish("a=86").await, "matched a");
    assert_eq!(world.publish("a=82").await, "");
    assert_eq!(world.publish("a=N/A").await, "");

    world.edit(id, json!({"name": "Other"})).await;
    assert_eq!(world.publish("a=79").await, "restored a");
}

#[tokio::test]
async fn a_subscription_over_its_budget_is_reported_once_and_keeps_its_alerts() {
    let world = World::new(json!({})).await;
    let quadratic = "//h[count(following::*) + count(preceding::*) >= 0 * @load]";
    world.subscribe(json!({"xpath": quadratic})).await;
    assert_eq!(world.publish("a=1").await, "matched a");

    let many = loads_of("h", 4000, 1);
    assert_eq!(world.publish(&many).await, "over_budget");
    assert_eq!(world.publish(&many).await, "");
    assert_eq!(world.states().await, "a open");
}

#[tokio::test]
async fn an_idempotency_key_repeats_the_first_reply_for_a_day() {
    let world = World::new(json!({"mode": "stream"})).await;
    world.subscribe(json!({})).await;
    let credential = world.admin.clone().into();
    let publish_with_key = async |loads| {
        let publication = Publication {
            view: "v".into(),
            body: hosts(loads).into(),
            idempotency_key: Some("k".into()),
            ..Publication::default()
        };
        world
            .broker
            .publishing
            .publish(&credential, publication)
            .await
    };

    assert_eq!(publish_with_key("a=9").await.unwrap().opened, 1);
    assert_eq!(publish_with_key("a=9").await.unwrap().opened, 1);
    assert_contains(publish_with_key("b=9").await.unwrap_err(), "another body");

    world.advance("24h");
    publish_with_key("b=9").await.unwrap();
    assert_eq!(world.states().await, "a occurred, b occurred");
}

/// The view has had four snapshots, an hour apart, and nobody subscribes to it.
async fn world_with_history() -> World {
    let world = World::new(json!({})).await;
    for loads in ["a=9 b=1", "a=5 b=1", "a=9 b=9", "a=1 b=9"] {
        world.publish(loads).await;
        world.advance("1h");
    }
    world
}

#[tokio::test]
async fn a_preview_shows_the_present_matches_and_stores_nothing() {
    let world = world_with_history().await;
    let preview = async |xpath| {
        let draft = spec(json!({"xpath": xpath}));
        let preview = world
            .broker
            .previews
            .preview(&world.admin, "v", draft)
            .await;
        json!(preview.unwrap())
    };

    let plain = preview("//h[@load > 5]").await;
    assert_eq!(plain["records"], 2);
    assert_eq!(plain["items"][0]["key"], "b");
    assert_eq!(plain["warnings"], json!([]));

    let misspelt = preview("//h[@lod > 5]").await;
    assert_eq!(
        misspelt["warnings"],
        json!(["`@lod` does not occur; did you mean `@load`?"])
    );

    let across_records = preview("count(//h) > 1").await;
    assert_contains(&across_records["warnings"][0], "document as a whole");

    assert_eq!(world.states().await, "");
}

#[tokio::test]
async fn a_back_test_uses_the_same_rules_and_stores_nothing() {
    let world = world_with_history().await;
    let backtest = async |draft| {
        let backtest = world
            .broker
            .previews
            .backtest(&world.admin, "v", spec(draft))
            .await;
        backtest.unwrap()
    };

    let plain = backtest(json!({"xpath": "//h[@load > 5]"})).await;
    assert_eq!(plain.alerts, 3);
    assert_eq!(plain.from, Some(time("2026-01-05T12:00:00Z")));

    let with_clear = backtest(json!({"xpath": "//h[@load > 5]", "clear": "@load < 4"})).await;
    assert_eq!(with_clear.alerts, 2);

    let lasting = backtest(json!({"xpath": "//h[@load > 5]", "for": "90m"})).await;
    assert_eq!(lasting.alerts, 1);

    assert_eq!(world.states().await, "");
}

#[tokio::test]
async fn joining_a_team_of_readers_evaluates_the_current_data() {
    let world = World::new(json!({"mode": "update", "readers": ["ops"]})).await;
    let (ada, hers) = world.add_user("ada").await;
    world.put_team(&[]).await;
    let options = json!({"view": "*", "channels": [hers]});
    world.subscribe_as(&ada, options).await;

    world.publish("a=9").await;
    assert_eq!(world.told("ada").await, "");

    world.put_team(&["ada"]).await;
    assert_eq!(world.told("ada").await, "matched a");
}
