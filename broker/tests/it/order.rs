//! A scope's publications apply in the order in which they arrived.

use futures_util::future::join_all;
use serde_json::json;
use xsieve_broker::Publication;

use crate::data::{hosts, loads_of};
use crate::world::World;

#[tokio::test]
async fn a_quick_snapshot_does_not_pass_a_slow_one() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    let credential = world.admin.clone().into();

    // The older snapshot arrives first, but other things happen before its body is complete.
    let arrival = world.broker.publishing.note_arrival(&credential, "v", None);
    let slow = async {
        world.send_to("another", &hosts("")).await.unwrap();
        world.subscribe(json!({"xpath": "//nothing"})).await;
        let older = Publication {
            view: "v".into(),
            body: hosts("a=1 b=9").into(),
            ..Publication::default()
        };
        world
            .broker
            .publishing
            .publish_arrived(arrival, &credential, older)
            .await
    };
    let quick = hosts("a=9");
    let (newer, older) = tokio::join!(world.send(&quick), slow);

    assert_eq!(older.unwrap().opened, 1);
    assert_eq!(newer.gone, 1);
    assert_eq!(world.states().await, "b gone, a open");
}

#[tokio::test(flavor = "multi_thread")]
async fn snapshots_that_edits_overtake_are_tried_again_in_order() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    let other = world.subscribe(json!({"xpath": "//nothing"})).await;

    // Every third snapshot is large, so that the next ones could pass it.
    let mut snapshots = Vec::new();
    for number in 0..24_usize {
        let padding = if number.is_multiple_of(3) { 2000 } else { 0 };
        let healthy = loads_of("p", padding, 1);
        snapshots.push(hosts(&format!("h{number}=9 {healthy}")));
    }

    let publish = join_all(snapshots.iter().map(|xml| world.send(xml)));
    let edit = async {
        for number in 0..12 {
            let xpath = format!("//nothing{number}");
            world.edit(other, json!({"xpath": xpath})).await;
        }
    };
    tokio::join!(publish, edit);

    let alerts = world.alerts().await;
    let keys: Vec<String> = alerts.into_iter().map(|alert| alert.key.unwrap()).collect();
    let expected: Vec<String> = (0..24).map(|number| format!("h{number}")).collect();
    assert_eq!(keys, expected);
}
