//! A count agrees with the list that it stands beside.

use serde_json::json;
use xsieve_broker::{AlertFilter, Paging};

use crate::data::hosts;
use crate::world::World;

async fn records_in_view(world: &World) -> Option<u64> {
    let view = world.broker.views.get(&world.admin, "v").await;
    view.unwrap().records
}

#[tokio::test]
async fn a_view_in_update_mode_counts_all_that_it_holds() {
    let world = World::new(json!({"mode": "update", "remove": "@load = 0"})).await;
    for (scope, loads) in [
        ("x", "a=1 b=1 c=1"),
        ("x", "a=2"),
        ("y", "a=1"),
        ("x", "b=0"),
    ] {
        world.send_to(scope, &hosts(loads)).await.unwrap();
    }
    assert_eq!(records_in_view(&world).await, Some(3));
    let scopes = world.scopes(&world.admin).await;
    let counts: Vec<_> = scopes.iter().map(|scope| scope.records).collect();
    assert_eq!(counts, [Some(2), Some(1)]);
}

#[tokio::test]
async fn a_snapshot_is_counted_again_when_its_split_is_mended() {
    let world = World::new(json!({"split": "/c/host"})).await;
    world.publish("a=1 b=1 c=1").await;
    assert_eq!(records_in_view(&world).await, Some(0));
    world.put_view(json!({})).await;
    assert_eq!(records_in_view(&world).await, Some(3));
    world.subscribe(json!({})).await;
    assert_eq!(records_in_view(&world).await, Some(3));
}

#[tokio::test]
async fn a_match_in_a_stream_is_recent_for_a_day() {
    let world = World::new(json!({"mode": "stream"})).await;
    let id = world.subscribe(json!({"view": "*"})).await;
    world.publish("a=9").await;
    let published_at = world.broker.node.now();

    for (wait, expected) in [("23h", Some(published_at)), ("1h", None)] {
        world.advance(wait);
        let broker = &world.broker;
        let subscription = broker.subscriptions.get(&world.admin, id).await;
        assert_eq!(subscription.unwrap().recently_occurred_at, expected);
        let all = AlertFilter::default();
        let first = Paging::first(1);
        let recent = broker.alerts.recent_occurrences(&world.admin, &all, &first);
        let newest = recent.await.unwrap().pop();
        assert_eq!(newest.map(|alert| alert.opened_at), expected);
    }
}
