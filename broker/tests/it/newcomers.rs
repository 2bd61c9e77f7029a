//! Accounts that the data makes, the site's addresses, and the links that are sent to them.

use serde_json::{Value, json};
use xsieve_broker::{Caller, Paging, SubscriptionId};
use xsieve_testkit::{assert_contains, spec};

use crate::data::{owned_hosts, view_with_owners};
use crate::world::World;

/// Returns the subscription for owners too.
async fn site(mode: &str, mut accounts: Value) -> (World, SubscriptionId) {
    let mut world = World::new(view_with_owners(mode)).await;
    accounts["email"] = "{name}@site".into();
    world.settings.sign_up = spec(accounts);
    world.restart_after("0s").await;
    let subscription = world.subscribe_owners(json!({})).await;
    (world, subscription)
}

async fn names(world: &World) -> Vec<String> {
    let users = world
        .broker
        .users
        .list(&world.admin, &Paging::default())
        .await;
    users
        .unwrap()
        .items
        .into_iter()
        .map(|user| user.name)
        .collect()
}

async fn user(world: &World, name: &str) -> Caller {
    let directory = world.broker.users.directory().await.unwrap();
    directory.user_named(name).unwrap()
}

/// Asks for a link, and returns the secret of the one that comes to the address, if any does.
async fn sign_in_secret(world: &World, name: &str, address: &str) -> Option<String> {
    world
        .broker
        .sign_in_links
        .request(name, "here")
        .await
        .unwrap();
    world.told(address).await;
    let link = world.receiver.take_links(address).pop()?;
    link.rsplit('/').next().map(String::from)
}

#[tokio::test]
async fn an_owner_gets_an_account_when_there_is_something_to_tell_them() {
    for mode in ["snapshot", "update", "stream"] {
        let (mut world, _) = site(mode, json!({})).await;
        world.send(&owned_hosts("a=9@Ada b=9@ada c=1@bob")).await;
        world.restart_after("1s").await;
        assert_eq!(
            world.told("ada@site").await,
            "matched a, matched b",
            "{mode}"
        );
        assert_eq!(names(&world).await, ["admin", "ada"]);
        world.advance("1h");
        assert_eq!(world.told("ada@site").await, "");
    }
}

#[tokio::test]
async fn only_a_well_formed_name_that_is_not_excluded_gets_one() {
    let (world, subscription) = site("snapshot", json!({"exclude": ["svc-*"]})).await;
    let unfit = [
        "root",
        "SVC-web",
        "x@elsewhere",
        "x%elsewhere",
        "x+y",
        "1007",
        "a..b",
        "é",
    ];
    let records: Vec<String> = (0..)
        .zip(unfit)
        .map(|(key, name)| format!("{key}=9@{name}"))
        .collect();
    world.publish_xml(&owned_hosts(&records.join(" "))).await;
    assert_eq!(names(&world).await, ["admin"]);

    let shown = json!(
        world
            .broker
            .subscriptions
            .get(&world.admin, subscription)
            .await
            .unwrap()
    );
    let untold = shown["for_owners"]["totals"]["untold"].as_array().unwrap();
    assert_eq!(untold.len(), unfit.len());
}

#[tokio::test]
async fn those_beyond_the_cap_wait_and_lose_nothing() {
    for mode in ["snapshot", "stream"] {
        let (world, subscription) = site(mode, json!({"new_per_hour": 2})).await;
        world
            .publish_xml(&owned_hosts("a=9@ada b=9@bob c=9@cyd"))
            .await;
        assert_eq!(names(&world).await, ["admin", "ada", "bob"]);
        let shown = json!(
            world
                .broker
                .subscriptions
                .get(&world.admin, subscription)
                .await
                .unwrap()
        );
        assert_eq!(shown["for_owners"]["totals"]["waiting"], 1);

        world.advance("59m");
        assert_eq!(world.told("cyd@site").await, "");
        world.advance("1m");
        assert_eq!(world.told("cyd@site").await, "matched c", "{mode}");
    }
}

#[tokio::test]
async fn a_disabled_account_is_not_made_again() {
    let (world, _) = site("stream", json!({})).await;
    world.publish_xml(&owned_hosts("a=9@ada")).await;
    world.told("ada@site").await;
    world
        .change_user(user(&world, "ada").await.id(), json!({"disabled": true}))
        .await;
    world.send(&owned_hosts("b=9@ada")).await;
    world.advance("1h");
    assert_eq!(world.told("ada@site").await, "");
    assert_eq!(sign_in_secret(&world, "ada", "ada@site").await, None);
}

#[tokio::test]
async fn the_sites_address_follows_the_name_and_cannot_be_changed() {
    let (world, _) = site("snapshot", json!({})).await;
    let (ada, _) = world.add_user("ada").await;
    let channels = &world.broker.channels;
    let site_address = async || {
        let mut all = channels.list(&ada, &Paging::default()).await.unwrap().items;
        all.retain(|channel| channel.is_site_address);
        all.pop()
    };
    let first = site_address().await.unwrap();
    assert_eq!(first.spec.address, "ada@site");
    assert!(first.confirmed);
    let moved = channels
        .change(&ada, first.id, spec(json!({"address": "x@y"})))
        .await;
    assert_contains(moved.unwrap_err(), "the site gives you this address");
    assert!(channels.delete(&ada, first.id).await.is_err());

    world
        .change_user(ada.id(), json!({"name": "lovelace"}))
        .await;
    assert_eq!(site_address().await.unwrap().spec.address, "lovelace@site");
    world
        .change_user(ada.id(), json!({"verified": false}))
        .await;
    assert!(site_address().await.is_none());
}

#[tokio::test]
async fn a_link_signs_its_owner_in_once_and_within_the_hour() {
    let (world, _) = site("snapshot", json!({})).await;
    let links = &world.broker.sign_in_links;
    world.add_user("ada").await;

    let secret = sign_in_secret(&world, " Ada@Site ", "ada@site")
        .await
        .unwrap();
    links.read(&secret).await.unwrap();
    let session = links.follow(&secret).await.unwrap();
    let caller = world.broker.sessions.caller(&session).await.unwrap();
    assert_eq!(caller.unwrap().name(), "ada");
    assert!(links.follow(&secret).await.is_err());

    let late = sign_in_secret(&world, "ada", "ada@site").await.unwrap();
    world.advance("1h");
    assert!(links.follow(&late).await.is_err());
}

#[tokio::test]
async fn no_link_opens_an_administrators_account_or_outlasts_a_name() {
    let (world, _) = site("snapshot", json!({})).await;
    let links = &world.broker.sign_in_links;
    assert_eq!(sign_in_secret(&world, "eve", "eve@site").await, None);

    for (name, change) in [
        ("ada", json!({"role": "admin"})),
        ("bob", json!({"name": "rob"})),
    ] {
        let (user, _) = world.add_user(name).await;
        let secret = sign_in_secret(&world, name, &format!("{name}@site"))
            .await
            .unwrap();
        world.change_user(user.id(), change).await;
        assert!(links.follow(&secret).await.is_err(), "{name}");
    }
    world
        .broker
        .accounts
        .request_reset("ada", "here")
        .await
        .unwrap();
    assert_eq!(sign_in_secret(&world, "ada", "ada@site").await, None);
}
