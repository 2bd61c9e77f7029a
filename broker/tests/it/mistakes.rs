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

#[tokio::test]
async fn a_refusal_gives_names_and_no_ids() {
    let world = World::new(json!({})).await;
    let (ada, of_ada) = world.add_user("ada").await;
    world.put_team(&["admin", "ada"]).await;
    let private = world.subscribe(json!({"name": "Private"})).await;
    let shared = json!({"team": "ops", "channels": [of_ada]});
    let shared = world.subscribe_as(&ada, shared).await;

    for (patch, cause) in [
        (
            json!({"unless": {"subscription": private}}),
            "no subscription \"Private\" among those of ops",
        ),
        (
            json!({"team": null}),
            "(ada's)\" among those that admin can use",
        ),
    ] {
        let refusal = world.try_edit_as(&world.admin, shared, patch).await;
        assert_contains(refusal.unwrap_err(), cause);
    }

    let users = &world.broker.users;
    users.delete(&world.admin, ada.id()).await.unwrap();
    let again = users.delete(&world.admin, ada.id()).await.unwrap_err();
    assert_eq!(
        again.to_string(),
        "there is no such user; it may have been deleted"
    );
}
