//! A scope's publications apply in the order in which they arrived.

use futures_util::future::join_all;
use serde_json::json;
use xsieve_broker::Publication;

use crate::world::{World, hosts};

#[tokio::test]
async fn a_quick_snapshot_does_not_pass_a_slow_one() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    let credential = world.admin.clone().into();
    let arrival = world.broker.note_arrival(&credential, "v", None);
    let slow = async {
        world.publish_to("another", &hosts("")).await.unwrap();
        world.subscribe(json!({"xpath": "//nothing"})).await;
        let older = Publication {
            view: "v".into(),
            body: hosts("a=1 b=9").into(),
            ..Publication::default()
        };
        world
            .broker
            .publish_arrived(arrival, &credential, older)
            .await
    };
    let quick = hosts("a=9");
    let (newer, older) = tokio::join!(world.publish_to("", &quick), slow);
    assert_eq!((older.unwrap().opened, newer.unwrap().gone), (1, 1));
    assert_eq!(world.states().await, "b gone, a open");
}

#[tokio::test(flavor = "multi_thread")]
async fn snapshots_that_edits_overtake_are_tried_again_in_order() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    let other = world.subscribe(json!({"xpath": "//nothing"})).await;
    let snapshot = |number: usize| {
        let padding = if number.is_multiple_of(3) { 2000 } else { 0 };
        let healthy: String = (0..padding).map(|host| format!(" p{host}=1")).collect();
        hosts(&format!("h{number}=9{healthy}"))
    };
    let snapshots: Vec<String> = (0..24).map(snapshot).collect();
    let publish = join_all(snapshots.iter().map(|xml| world.publish_to("", xml)));
    let edit = async {
        for number in 0..12 {
            world
                .edit(other, json!({"xpath": format!("//nothing{number}")}))
                .await;
        }
    };
    let (receipts, ()) = tokio::join!(publish, edit);
    assert!(receipts.iter().all(Result::is_ok));
    let keys: Vec<_> = world
        .alerts()
        .await
        .into_iter()
        .map(|alert| alert.key.unwrap())
        .collect();
    assert_eq!(
        keys,
        (0..24)
            .map(|number| format!("h{number}"))
            .collect::<Vec<_>>()
    );
}
