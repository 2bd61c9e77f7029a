//! What somebody who is no reader of a view hears of the records that belong to them.

use serde_json::json;
use xsieve_broker::Caller;
use xsieve_testkit::assert_contains;

use crate::data::{owned_hosts, sorted_items, view_with_owners};
use crate::world::World;

/// Ada follows her own loads above 5.
async fn world_with_ada(mode: &str) -> (World, Caller) {
    let world = World::new(view_with_owners(mode)).await;
    let (ada, channel) = world.add_user("ada").await;
    world
        .subscribe_as(&ada, json!({"channels": [channel]}))
        .await;
    (world, ada)
}

async fn told_to_ada(world: &World, loads: &str) -> String {
    world.send(&owned_hosts(loads)).await;
    world.told("ada").await
}

#[tokio::test]
async fn an_owner_hears_of_their_own_records_and_a_reader_of_all() {
    for mode in ["snapshot", "update", "stream"] {
        let (world, _) = world_with_ada(mode).await;
        world.subscribe(json!({})).await;
        let told = told_to_ada(&world, "a=9@ada b=9@bob c=9@bob,ADA d=9@ e=1@ada").await;
        assert_eq!(told, "matched a, matched c", "{mode}");
        assert_eq!(
            world.told("main").await,
            "matched a, matched b, matched c, matched d"
        );
    }
}

#[tokio::test]
async fn an_owners_alert_is_restored_or_gone_like_any() {
    let (mut world, _) = world_with_ada("snapshot").await;
    assert_eq!(
        told_to_ada(&world, "a=9@ada b=9@ada").await,
        "matched a, matched b"
    );
    world.restart_after("1m").await;
    assert_eq!(told_to_ada(&world, "a=9@ada b=9@ada").await, "");
    assert_eq!(told_to_ada(&world, "a=1@ada").await, "restored a, gone b");
}

#[tokio::test]
async fn a_record_that_changes_hands_is_cancelled_whatever_it_now_says() {
    for mode in ["snapshot", "update"] {
        let (world, ada) = world_with_ada(mode).await;
        told_to_ada(&world, "a=9@ada b=9@ada").await;
        world.send(&owned_hosts("a=77@bob b=1@bob")).await;
        assert_eq!(
            world.told("ada").await,
            "cancelled a, cancelled b",
            "{mode}"
        );
        let alerts = json!(world.alerts_of(&ada).await).to_string();
        assert!(
            !alerts.contains("bob") && !alerts.contains(r#""77""#),
            "{alerts}"
        );
    }
}

#[tokio::test]
async fn an_owner_sees_each_record_alone() {
    let world = World::new(view_with_owners("snapshot")).await;
    let (ada, channel) = world.add_user("ada").await;
    for xpath in [
        "//h[count(../h) > 1]",
        "//h[following-sibling::h]",
        "/c/h[2]",
        "/c[h/@of = 'bob']",
    ] {
        world
            .subscribe_as(&ada, json!({"channels": [channel], "xpath": xpath}))
            .await;
    }
    assert_eq!(told_to_ada(&world, "a=9@ada b=9@ada c=9@bob").await, "");

    let alone = json!({"channels": [channel], "xpath": "//h[count(//h) = 1]"});
    world.subscribe_as(&ada, alone).await;
    assert_eq!(world.told("ada").await, "matched a, matched b");
}

#[tokio::test]
async fn a_teams_records_are_its_members_for_as_long_as_they_are_members() {
    let (world, _) = world_with_ada("snapshot").await;
    assert_eq!(told_to_ada(&world, "a=9@ops").await, "");
    world.put_team(&["ada"]).await;
    assert_eq!(world.told("ada").await, "matched a");
    world.put_team(&[]).await;
    assert_eq!(world.told("ada").await, "cancelled a");
}

#[tokio::test]
async fn a_former_reader_keeps_only_their_own_alerts() {
    let (world, ada) = world_with_ada("snapshot").await;
    world
        .put_view(json!({"belongs_to": "@of", "readers": ["ada"]}))
        .await;
    assert_eq!(world.told("ada").await, "fresh");
    assert_eq!(
        told_to_ada(&world, "a=9@ada b=9@bob").await,
        "matched a, matched b"
    );

    world.put_view(view_with_owners("snapshot")).await;
    assert_eq!(world.states_of(&ada).await, "a open");
    assert_contains(&world.told("ada").await, "matched a");
    assert_eq!(told_to_ada(&world, "a=1@ada b=1@bob").await, "restored a");
}

#[tokio::test]
async fn records_follow_a_name_that_is_changed_or_not_verified() {
    let (world, ada) = world_with_ada("snapshot").await;
    assert_eq!(
        told_to_ada(&world, "a=9@ada b=9@lovelace").await,
        "matched a"
    );

    world
        .change_user(ada.id(), json!({"name": "lovelace"}))
        .await;
    world.told("ada").await;
    assert_eq!(world.states_of(&ada).await, "a cancelled, b open");

    world
        .change_user(ada.id(), json!({"verified": false}))
        .await;
    assert_eq!(world.told("ada").await, "cancelled b");
}

#[tokio::test]
async fn a_renamed_reader_stays_one_and_leaves_nothing_to_the_next_of_that_name() {
    let world = World::new(json!({"readers": ["ada"]})).await;
    let (ada, _) = world.add_user("ada").await;
    world.add_user("bob").await;
    let taken = world
        .try_change_user(ada.id(), json!({"name": "BOB"}))
        .await;
    assert_contains(taken.unwrap_err(), "is taken");

    world
        .change_user(ada.id(), json!({"name": "lovelace"}))
        .await;
    let (next, _) = world.add_user("ada").await;
    assert!(world.broker.views.get(&ada, "v").await.is_ok());
    assert!(world.broker.views.get(&next, "v").await.is_err());
}

#[tokio::test]
async fn a_disabled_user_is_told_nothing_until_they_are_enabled() {
    let (world, ada) = world_with_ada("snapshot").await;
    world.change_user(ada.id(), json!({"disabled": true})).await;
    assert_eq!(told_to_ada(&world, "a=9@ada").await, "");

    world
        .change_user(ada.id(), json!({"disabled": false}))
        .await;
    world.advance("5s");
    assert_eq!(world.told("ada").await, "matched a");

    let last = world
        .try_change_user(world.admin.id(), json!({"disabled": true}))
        .await;
    assert!(last.is_err());
}

#[tokio::test]
async fn a_function_of_time_does_not_remember_a_record_from_when_it_was_anothers() {
    let world = World::new(view_with_owners("snapshot")).await;
    let (ada, channel) = world.add_user("ada").await;
    let rising = json!({"channels": [channel], "xpath": "//h[change(@load, '10m') > 0]"});
    world.subscribe_as(&ada, rising).await;
    for (loads, expected) in [("a=1@bob b=1@ada", ""), ("a=9@ada b=9@ada", "matched b")] {
        world.advance("1m");
        assert_eq!(told_to_ada(&world, loads).await, expected);
    }
}

#[tokio::test]
async fn a_subscription_that_passes_to_a_team_takes_no_record_with_it() {
    let world = World::new(view_with_owners("snapshot")).await;
    let (ada, channel) = world.add_user("ada").await;
    let (bob, _) = world.add_user("bob").await;
    world.put_team(&["ada", "bob"]).await;
    let subscription = world
        .subscribe_as(&ada, json!({"channels": [channel]}))
        .await;
    told_to_ada(&world, "past=9@ada").await;
    told_to_ada(&world, "hers=9@ada theirs=9@ops both=9@ada,ops").await;

    world
        .try_edit_as(&ada, subscription, json!({"team": "ops"}))
        .await
        .unwrap();
    assert_eq!(
        sorted_items(&world.states_of(&bob).await),
        ["both open", "theirs open"]
    );
    let told = world.told("ada").await;
    assert_contains(&told, "cancelled hers");
    assert_contains(&told, "matched theirs");
}

#[tokio::test]
async fn a_record_that_split_passes_over_is_no_context_for_an_owner() {
    let view = json!({"split": "//*[@load]", "belongs_to": "@of", "readers": []});
    let world = World::new(view).await;
    let (ada, channel) = world.add_user("ada").await;
    world
        .subscribe_as(&ada, json!({"channels": [channel]}))
        .await;
    let passed_over = "<h n='hidden'/><other of='bob' n='hidden'/>";
    let rack = format!("<rack><name>r1</name>{passed_over}<h n='a' load='9' of='ada'/></rack>");
    world.send(&format!("<c>{passed_over}{rack}</c>")).await;

    let event = world.first_item("ada").await.event.unwrap();
    assert_contains(&event, "r1");
    assert!(!event.contains("hidden"), "{event}");
}
