//! What the broker words has its times in the reader's zone. The clock starts at 13:00 in Rome.

use serde_json::json;
use xsieve_testkit::assert_contains;

use crate::world::World;

#[tokio::test]
async fn explanations_and_detections_give_local_times() {
    let world = World::new(json!({})).await;
    world
        .change_profile(json!({"timezone": "Europe/Rome"}))
        .await;
    let events = json!({"load": {"subscription": world.subscribe(json!({})).await}});
    for detect in ["PLUS(load, 1m)", "COUNT(2, load)"] {
        let pattern = json!({"detect": detect, "events": events, "within": "1h"});
        let fields = json!({"name": detect, "pattern": pattern});
        let made = world.create_subscription(&world.admin, fields).await;
        made.unwrap();
    }

    world.publish("a=9").await;
    assert_contains(world.why().await.detail, "delivered at 5 Jan 13:00 CET");

    let newest_value = async || world.alerts().await.pop().unwrap().values.remove(0).value;
    world.after("1m").await;
    assert_eq!(newest_value().await, "a matched at 5 Jan 13:00:00 CET");
    world.publish("a=9 b=9").await;
    assert_eq!(
        newest_value().await,
        "matched 2 times since 5 Jan 13:00:00 CET"
    );
}
