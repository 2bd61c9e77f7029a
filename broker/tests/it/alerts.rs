//! How alerts open and end, in each mode.

use serde_json::json;
use xsieve_broker::{ErrorKind, Publication};

use crate::world::{World, hosts, spec};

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
    world
        .subscribe(json!({"message": "{@n} at {../@site} has {{load}} {@load * 2}"}))
        .await;
    world.publish_to("", &hosts("a=7.2 b=1")).await.unwrap();
    let item = json!(world.reports("main").await[0].items[0]);
    assert_eq!(item["event"], r#"<c site="RAL"><h n="a" load="7.2"/></c>"#);
    assert_eq!(item["values"], json!([{"name": "load", "value": "7.2"}]));
    assert_eq!(item["message"], "a at RAL has {load} 14.4");
    assert_eq!(
        (
            &item["subscription"]["state"],
            &item["subscription"]["open"]
        ),
        (&json!("matched"), &json!(1))
    );
    world.publish_to("", &hosts("a=0.5")).await.unwrap();
    let item = json!(world.reports("main").await[0].items[0]);
    assert_eq!(
        (&item["values"][0]["value"], &item["subscription"]["state"]),
        (&json!("0.5"), &json!("unmatched"))
    );
}

#[tokio::test]
async fn all_documents_of_a_publication_are_refused_together() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    world.publish("a=9").await;
    let refusal = world
        .publish_to("", &format!("{}\n<c><h n='a'", hosts("b=9")))
        .await
        .unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Malformed);
    assert!(
        refusal.to_string().starts_with("line 2, column 12"),
        "{refusal}"
    );
    assert_eq!(world.states().await, "a open");
}

#[tokio::test]
async fn records_with_one_key_count_as_one_and_the_rest_as_the_document() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    world.subscribe(json!({"xpath": "count(//h) > 2"})).await;
    let receipt = world.publish_to("", &hosts("a=1 a=9 =1")).await.unwrap();
    assert_eq!((receipt.records, receipt.warnings.len()), (3, 2));
    assert_eq!(world.states().await, "null open, a open");
}

#[tokio::test]
async fn an_update_leaves_unmentioned_keys_and_is_the_same_however_batched() {
    let mut world = World::new(json!({"mode": "update", "remove": "@load = 'x'"})).await;
    world
        .subscribe(json!({"xpath": "count(/c/h) = 1 and //@load > 5"}))
        .await;
    assert_eq!(world.publish("a=9 b=9 c=3").await, "matched a, matched b");
    assert_eq!(world.publish("a=1 a=9").await, "restored a, matched a");
    world.restart_after("1s").await;
    assert_eq!(world.publish("b=x").await, "gone b");
    world.subscribe(json!({"xpath": "//h[@load < 100]"})).await;
    let told = world.told("main").await;
    assert!(
        ["matched a, matched c", "matched c, matched a"].contains(&told.as_str()),
        "{told}"
    );
}

#[tokio::test]
async fn a_stream_tells_each_record_once() {
    let world = World::new(json!({"mode": "stream"})).await;
    world.subscribe(json!({})).await;
    assert_eq!(world.publish("a=9 a=9 b=1").await, "matched a, matched a");
    assert_eq!(world.after("5h").await, "");
    assert_eq!(world.states().await, "a occurred, a occurred");
    world
        .put_view(json!({"mode": "stream", "split": null, "key": null}))
        .await;
    assert_eq!(
        world
            .publish_to("", "<h load='9'/><h load='8'/>")
            .await
            .unwrap()
            .opened,
        2
    );
}

#[tokio::test]
async fn an_edit_keeps_what_still_matches_and_cancels_the_rest() {
    let world = World::new(json!({})).await;
    world.publish("a=9 b=6 c=1").await;
    let id = world.subscribe(json!({})).await;
    assert_eq!(world.told("main").await, "matched a, matched b");
    world
        .edit(id, json!({"xpath": "//h[@load > 8 or @n = 'c']"}))
        .await;
    assert_eq!(world.told("main").await, "cancelled b, matched c");
    assert_eq!(world.states().await, "a open, b cancelled, c open");
    world.put_view(json!({"key": "concat(@n, '!')"})).await;
    let told = world.told("main").await;
    let mut items: Vec<&str> = told.split(", ").collect();
    items.sort_unstable();
    assert_eq!(
        items,
        ["cancelled a", "cancelled c", "matched a!", "matched c!"]
    );
    world
        .broker
        .delete_subscription(&world.admin, id)
        .await
        .unwrap();
    assert_eq!(world.publish("a=1").await, "");
    assert!(!world.states().await.contains("open"));
}

#[tokio::test]
async fn losing_access_cancels_and_a_glob_covers_views_made_later() {
    let world = World::new(json!({})).await;
    let (ada, channel) = world.user("ada").await;
    world
        .subscribe_as(
            &ada,
            json!({"view": "*", "xpath": "//h[@load > 5] | //channel", "channels": [channel]}),
        )
        .await
        .unwrap();
    world.broker.delete_view(&world.admin, "v").await.unwrap();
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
    world
        .subscribe(json!({"xpath": "//fs[@used > 90]", "key": "@mount"}))
        .await;
    let disks = |var| {
        format!("<c><h n='a'><fs mount='/' used='95'/><fs mount='/var' used='{var}'/></h></c>")
    };
    world.publish_to("", &disks(99)).await.unwrap();
    assert_eq!(world.told("main").await, "matched a:/, matched a:/var");
    world.publish_to("", &disks(10)).await.unwrap();
    assert_eq!(world.told("main").await, "restored a:/var");
}

#[tokio::test]
async fn a_watched_value_is_told_with_the_old_one() {
    let world = World::new(json!({})).await;
    world
        .subscribe(json!({"watch": "floor(@load)", "notify": ["changed", "gone"]}))
        .await;
    assert_eq!(
        world.publish("a=6.1").await + &world.publish("a=6.9").await,
        ""
    );
    world.publish_to("", &hosts("a=8")).await.unwrap();
    let item = json!(world.reports("main").await[0].items[0]);
    assert_eq!(
        [&item["status"], &item["previous"], &item["value"]],
        ["changed", "6", "8"]
    );
    assert_eq!(world.publish("a=1").await, "");
}

#[tokio::test]
async fn only_clear_closes_and_a_renaming_does_not() {
    let world = World::new(json!({})).await;
    let id = world
        .subscribe(json!({"xpath": "//h[@load > 85]", "clear": "@load < 80"}))
        .await;
    assert_eq!(world.publish("a=86").await, "matched a");
    assert_eq!(
        world.publish("a=82").await + &world.publish("a=N/A").await,
        ""
    );
    world.edit(id, json!({"name": "Other"})).await;
    assert_eq!(world.publish("a=79").await, "restored a");
}

#[tokio::test]
async fn a_subscription_over_its_budget_is_reported_once_and_keeps_its_alerts() {
    let world = World::new(json!({})).await;
    world
        .subscribe(json!({"xpath": "//h[count(following::*) + count(preceding::*) >= 0 * @load]"}))
        .await;
    assert_eq!(world.publish("a=1").await, "matched a");
    let many: String = (0..4000).map(|n| format!("h{n}=1 ")).collect();
    assert_eq!(world.publish(&many).await, "over_budget");
    assert_eq!(world.publish(&many).await, "");
    assert_eq!(world.states().await, "a open");
}

#[tokio::test]
async fn an_idempotency_key_repeats_the_first_reply_for_a_day() {
    let world = World::new(json!({"mode": "stream"})).await;
    world.subscribe(json!({})).await;
    let publish = async |loads| {
        let publication = Publication {
            conversion: None,
            view: "v".into(),
            scope: None,
            body: hosts(loads).into(),
            idempotency_key: Some("k".into()),
        };
        world
            .broker
            .publish(&world.admin.clone().into(), publication)
            .await
            .map(|receipt| receipt.opened)
    };
    assert_eq!(
        (publish("a=9").await.unwrap(), publish("a=9").await.unwrap()),
        (1, 1)
    );
    assert!(
        publish("b=9")
            .await
            .unwrap_err()
            .to_string()
            .contains("another body")
    );
    world.advance("24h");
    publish("b=9").await.unwrap();
    assert_eq!(world.states().await, "a occurred, b occurred");
}

#[tokio::test]
async fn previews_and_back_tests_use_the_same_rules_and_store_nothing() {
    let world = World::new(json!({})).await;
    for loads in ["a=9 b=1", "a=5 b=1", "a=9 b=9", "a=1 b=9"] {
        world.publish(loads).await;
        world.advance("1h");
    }
    let preview = async |xpath| {
        json!(
            world
                .broker
                .preview(&world.admin, "v", spec(json!({"xpath": xpath})))
                .await
                .unwrap()
        )
    };
    let found = preview("//h[@load > 5]").await;
    assert_eq!(
        (
            &found["records"],
            &found["items"][0]["key"],
            &found["warnings"]
        ),
        (&json!(2), &json!("b"), &json!([]))
    );
    assert_eq!(
        preview("//h[@lod > 5]").await["warnings"],
        json!(["`@lod` does not occur; did you mean `@load`?"])
    );
    assert!(
        preview("count(//h) > 1").await["warnings"][0]
            .as_str()
            .unwrap()
            .contains("document as a whole")
    );
    let backtest = async |draft| {
        world
            .broker
            .backtest(&world.admin, "v", spec(draft))
            .await
            .unwrap()
    };
    let plain = backtest(json!({"xpath": "//h[@load > 5]"})).await;
    assert_eq!(
        (plain.alerts, plain.from),
        (3, Some(spec(json!("2026-01-05T12:00:00Z"))))
    );
    assert_eq!(
        backtest(json!({"xpath": "//h[@load > 5]", "clear": "@load < 4"}))
            .await
            .alerts,
        2
    );
    assert_eq!(
        backtest(json!({"xpath": "//h[@load > 5]", "for": "90m"}))
            .await
            .alerts,
        1
    );
    assert_eq!(world.states().await, "");
}

#[tokio::test]
async fn joining_a_team_of_readers_evaluates_the_current_data() {
    let world = World::new(json!({"mode": "update", "readers": ["ops"]})).await;
    let (ada, channel) = world.user("ada").await;
    world
        .broker
        .put_team(&world.admin, "ops", spec(json!({"members": []})))
        .await
        .unwrap();
    world
        .subscribe_as(&ada, json!({"view": "*", "channels": [channel]}))
        .await
        .unwrap();
    world.publish("a=9").await;
    assert_eq!(world.told("ada").await, "");
    world
        .broker
        .put_team(&world.admin, "ops", spec(json!({"members": ["ada"]})))
        .await
        .unwrap();
    assert_eq!(world.told("ada").await, "matched a");
}
