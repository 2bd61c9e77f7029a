//! Channels that a team owns.

use serde_json::json;
use xsieve_broker::{Caller, ChannelId, DeliveryFilter, ErrorKind, Paging};
use xsieve_testkit::spec;

use crate::world::World;

/// The team `ops` of ada and bob hears of high loads in its channel `room`.
async fn team_with_a_room() -> (World, Caller, Caller, ChannelId) {
    let world = World::new(json!({})).await;
    let (ada, _) = world.add_user("ada").await;
    let (bob, _) = world.add_user("bob").await;
    world.put_team(&["ada", "bob"]).await;
    let room = world
        .add_channel_with(&ada, "room", json!({"team": "ops"}))
        .await;
    world
        .subscribe_as(&bob, json!({"team": "ops", "channels": [room]}))
        .await;
    (world, ada, bob, room)
}

#[tokio::test]
async fn a_teams_channel_outlasts_its_maker_and_goes_with_the_team() {
    let (world, ada, bob, room) = team_with_a_room().await;
    world
        .broker
        .users
        .delete(&world.admin, ada.id())
        .await
        .unwrap();
    world.publish("a=9").await;
    let report = world.first_report("room").await;
    assert_eq!(report.user, "ops");

    let any = DeliveryFilter::default();
    let log = world
        .broker
        .deliveries
        .list(&bob, &any, &Paging::default())
        .await
        .unwrap();
    assert_eq!(log.items[0].id.to_string(), report.id);
    assert!(
        world
            .broker
            .reports
            .get(&bob, log.items[0].id)
            .await
            .is_ok()
    );
    let unseen = world
        .broker
        .channels
        .get(&world.admin, room)
        .await
        .unwrap_err();
    assert!(unseen.is(ErrorKind::NotFound));

    world
        .broker
        .teams
        .delete(&world.admin, "ops")
        .await
        .unwrap();
    let left = world
        .broker
        .channels
        .list(&bob, &Paging::default())
        .await
        .unwrap();
    assert_eq!(left.items.len(), 1);
}

#[tokio::test]
async fn a_teams_channel_hears_who_acknowledged() {
    let (world, ada, bob, _) = team_with_a_room().await;
    world.publish("a=9").await;
    assert_eq!(world.told("room").await, "matched a");

    let alert = world.alerts_of(&ada).await[0].id;
    let request = spec(json!({"comment": "on it", "expire_after": "1h"}));
    world
        .broker
        .acknowledgements
        .set(&bob, alert, Some(&request))
        .await
        .unwrap();
    world.advance("30s");
    let item = world.first_item("room").await;
    assert_eq!(item.acknowledged_by.unwrap(), "bob");
    assert_eq!(item.message.unwrap(), "on it");

    world.advance("1h");
    assert_eq!(world.told("room").await, "unacknowledged a");
}

#[tokio::test]
async fn a_teams_channel_hears_only_what_every_member_may_read() {
    let (world, _, bob, _) = team_with_a_room().await;
    world.publish("").await;
    world.put_view(json!({"readers": ["bob"]})).await;
    assert_eq!(world.told("room").await, "warning");

    world.publish("a=9").await;
    world.advance("1m");
    assert_eq!(world.told("room").await, "");
    let subscriptions = world
        .broker
        .subscriptions
        .list(&bob, &Paging::default())
        .await
        .unwrap();
    let warning = subscriptions.items[0].warning.as_ref().unwrap();
    assert!(warning.contains("not every member"), "{warning}");
}

#[tokio::test]
async fn a_teams_channel_serves_only_that_team() {
    let (world, ada, _, room) = team_with_a_room().await;
    let of_member = world
        .try_subscribe_as(&ada, json!({"channels": [room]}))
        .await;
    assert!(of_member.unwrap_err().to_string().contains("team=ops"));
    let of_stranger = world
        .try_subscribe_as(&world.admin, json!({"channels": [room]}))
        .await;
    assert!(of_stranger.unwrap_err().is(ErrorKind::NotFound));
}

#[tokio::test]
async fn a_room_reads_of_no_acknowledgement_that_a_rise_has_undone() {
    let (world, ada, _, _) = team_with_a_room().await;
    let chat = json!({"team": "ops", "format": "people"});
    let chat = world.add_channel_with(&ada, "chat", chat).await;
    let options = json!({"team": "ops", "channels": [chat], "critical_when": "@load > 20"});
    world.subscribe_as(&ada, options).await;
    world.publish("a=9 b=9").await;
    assert_eq!(world.told("chat").await, "matched a, matched b");

    world.acknowledge_as(&ada).await;
    world.publish("a=30 b=9").await;
    assert_eq!(
        world.told("chat").await,
        "acknowledged b, changed(warning>critical) a"
    );
}

#[tokio::test]
async fn a_silence_warns_of_what_it_is_unlikely_to_mean() {
    let (world, ada, _, _) = team_with_a_room().await;
    let warning_of = async |mut silence: serde_json::Value| {
        silence["for"] = "1h".into();
        let broker = &world.broker;
        let preview = broker
            .silence_previews
            .preview(&ada, spec(silence.clone()))
            .await;
        let made = broker.silences.create_all(&ada, vec![spec(silence)]).await;
        let warning = json!(preview.unwrap())["warning"].clone();
        assert_eq!(json!(made.unwrap())[0]["warning"], warning);
        warning
    };

    assert_eq!(
        warning_of(json!({"host": "a"})).await,
        "It covers only your own subscriptions, and none of the team ops."
    );
    assert_eq!(
        warning_of(json!({"team": "ops"})).await,
        "It names no host, key or view, so it covers every alert of the team ops."
    );
    assert_eq!(
        warning_of(json!({"team": "ops", "view": "w"})).await,
        "There is no view \"w\"."
    );
    assert!(
        warning_of(json!({"team": "ops", "view": "v"}))
            .await
            .is_null()
    );
}
