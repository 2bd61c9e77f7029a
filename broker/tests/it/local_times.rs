//! What the broker words has its times in the reader's zone. The clock starts at 13:00 in Rome.

use serde_json::json;
use xsieve_testkit::assert_contains;

use crate::world::World;

#[tokio::test]
async fn an_explanation_gives_local_times() {
    let world = World::new(json!({})).await;
    world
        .change_profile(json!({"timezone": "Europe/Rome"}))
        .await;
    world.subscribe(json!({})).await;

    world.publish("a=9").await;
    assert_contains(world.why().await.detail, "delivered at 5 Jan 13:00 CET");
}
