//! Views whose data says itself when a key has recovered, or that it shows nothing.

use serde_json::json;

use crate::world::World;

async fn world_of_alerts() -> World {
    let world =
        World::new(json!({"recipe": "prometheus-alerts", "split": null, "key": null})).await;
    world
        .subscribe(json!({"xpath": "//alert", "remind_after": null}))
        .await;
    world
}

fn alert(details: &str) -> String {
    format!("<alerts><alert id='a'><summary>It is hot</summary>{details}</alert></alerts>")
}

#[tokio::test]
async fn an_end_that_is_past_restores_once() {
    let world = world_of_alerts().await;
    let firing = alert("<ends_at>2999-01-01T00:00:00Z</ends_at>");
    world.send(&firing).await;
    assert_eq!(
        world.first_item("main").await.message.as_deref(),
        Some("It is hot")
    );
    assert_eq!(world.publish_xml(&firing).await, "");

    let resolved = alert("<ends_at>2001-01-01T00:00:00Z</ends_at>");
    assert_eq!(world.publish_xml(&resolved).await, "restored a");
    assert_eq!(world.publish_xml(&resolved).await, "");
    assert_eq!(world.states().await, "a restored");
}

#[tokio::test]
async fn an_alert_that_stops_being_sent_is_no_recovery() {
    for (details, patience) in [("", "119m"), ("<status>firing</status>", "167h")] {
        let world = world_of_alerts().await;
        assert_eq!(world.publish_xml(&alert(details)).await, "matched a");
        assert_eq!(world.after(patience).await, "");
        assert_eq!(world.after("1h").await, "cancelled a");
    }
}

#[tokio::test]
async fn an_alert_that_grafana_resolves_for_lack_of_data_is_no_recovery() {
    let world = world_of_alerts().await;
    assert_eq!(
        world.publish_xml(&alert("<status>firing</status>")).await,
        "matched a"
    );

    let reason =
        "<annotations><grafana_state_reason>MissingSeries</grafana_state_reason></annotations>";
    let given_up = alert(&format!("<status>resolved</status>{reason}"));
    assert_eq!(world.publish_xml(&given_up).await, "cancelled a");
}

#[tokio::test]
async fn a_key_that_vanishes_can_be_cancelled_at_once_or_after_a_while() {
    let world = World::new(json!({"cancel_when_gone": true})).await;
    world.subscribe(json!({})).await;
    assert_eq!(world.publish("a=9 b=9").await, "matched a, matched b");
    assert_eq!(world.publish("b=9").await, "cancelled a");

    world
        .put_view(json!({"cancel_when_gone": true, "keep_missing": "1m"}))
        .await;
    assert_eq!(world.publish("c=1").await, "");
    assert_eq!(world.after("1m").await, "cancelled b");
    assert_eq!(world.states().await, "a cancelled, b cancelled");
}

#[tokio::test]
async fn a_record_that_shows_nothing_restores_nothing() {
    let world = World::new(json!({"unknown": "@load = 0"})).await;
    world.subscribe(json!({})).await;
    assert_eq!(world.publish("a=9").await, "matched a");
    assert_eq!(world.publish("a=0").await, "");
    assert_eq!(world.publish("a=1").await, "restored a");
}
