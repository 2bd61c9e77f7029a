//! Requests that would do harm or nothing, and what they are answered.

use serde_json::json;
use xsieve_broker::{DeliveryState, ErrorKind};
use xsieve_testkit::assert_contains;

use crate::world::World;

#[tokio::test]
async fn a_report_is_not_sent_again_while_its_channel_is_disabled() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    assert_eq!(world.publish("a=9").await, "matched a");
    let id = world.why().await.deliveries[0].id;
    let deliveries = &world.broker.deliveries;

    world.change_channel(json!({"disabled": true})).await;
    let refusal = deliveries.retry(&world.admin, id).await.unwrap_err();
    assert!(refusal.is(ErrorKind::Conflict));
    assert_contains(refusal, "its channel is disabled");
    assert_eq!(world.told("main").await, "");
    let delivery = deliveries.get(&world.admin, id).await.unwrap();
    assert_eq!(delivery.state, DeliveryState::Delivered);

    world.change_channel(json!({"disabled": false})).await;
    // A channel that is enabled hears what is open.
    assert_eq!(world.told("main").await, "matched a");
    world.replay(&world.admin, id).await;
    assert_eq!(world.told("main").await, "matched a");
}
