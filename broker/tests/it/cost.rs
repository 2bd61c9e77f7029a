//! Cost follows what changed. These tests count rows, bytes and scopes, and never time.

use serde_json::json;
use xsieve_broker::Broker;
use xsieve_store::Work;

use crate::data::{hosts, loads_of};
use crate::world::World;

async fn work_of(broker: &Broker, action: impl Future) -> Work {
    let before = broker.node.store().work();
    action.await;
    broker.node.store().work() - before
}

#[tokio::test]
async fn a_refusal_does_not_have_the_scopes_alerts_read_again() {
    let world = World::new(json!({"mode": "update", "refuse": "/error"})).await;
    world.subscribe(json!({})).await;
    world.publish(&loads_of("h", 500, 9)).await;

    let refused_then_accepted = async {
        world.send_to("", "<error/>").await.unwrap_err();
        assert_eq!(world.send(&hosts("h1=1")).await.restored, 1);
    };
    let work = work_of(&world.broker, refused_then_accepted).await;
    assert!(work.rows_read < 20, "{work:?}");
}
