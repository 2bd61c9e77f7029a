//! Subscriptions for all owners.

use serde_json::{Value, json};
use xsieve_broker::{AckRequest, Caller, ErrorKind, Paging, SubscriptionId};
use xsieve_testkit::{assert_contains, spec};

use crate::data::{owned_hosts, sorted_items, view_with_owners};
use crate::world::World;

struct Site {
    world: World,
    ada: Caller,
    bob: Caller,
    subscription: SubscriptionId,
}

impl Site {
    async fn new(options: Value) -> Self {
        let world = World::new(view_with_owners("snapshot")).await;
        let (ada, _) = world.add_user("ada").await;
        let (bob, _) = world.add_user("bob").await;
        let subscription = world.subscribe_owners(options).await;
        Self {
            world,
            ada,
            bob,
            subscription,
        }
    }

    /// Returns what ada is told, and what bob is.
    async fn told(&self) -> [String; 2] {
        [self.world.told("ada").await, self.world.told("bob").await]
    }

    async fn publish(&self, loads: &str) -> [String; 2] {
        self.world.send(&owned_hosts(loads)).await;
        self.told().await
    }

    async fn choose(&self, user: &Caller, choice: Value) {
        let subscriptions = &self.world.broker.subscriptions;
        subscriptions
            .choose(user, self.subscription, spec(choice))
            .await
            .unwrap();
    }

    async fn shown_to(&self, user: &Caller) -> Value {
        let subscriptions = &self.world.broker.subscriptions;
        json!(subscriptions.get(user, self.subscription).await.unwrap())
    }
}

#[tokio::test]
async fn each_owner_is_told_of_their_own_and_the_author_of_none() {
    let site = Site::new(json!({})).await;
    let told = site.publish("a=9@ada b=9@bob c=9@ada,bob d=9@eve").await;
    assert_eq!(told, ["matched a, matched c", "matched b, matched c"]);
    assert_eq!(site.world.told("main").await, "");
    assert_eq!(site.world.states().await, "");

    let told = site.publish("a=1@ada b=9@ada c=9@bob").await;
    assert_eq!(
        sorted_items(&told[0]),
        ["cancelled c", "matched b", "restored a"]
    );
    assert_eq!(told[1], "cancelled b");
}

#[tokio::test]
async fn each_owner_is_told_at_their_own_frequency() {
    let site = Site::new(json!({})).await;
    let hourly = spec(json!({"interval": "1h"}));
    site.world
        .broker
        .users
        .change_profile(&site.bob, hourly)
        .await
        .unwrap();
    site.publish("a=9@ada b=9@bob").await;
    assert_eq!(site.publish("a=1@ada b=1@bob").await, ["restored a", ""]);
    site.world.advance("1h");
    assert_eq!(site.told().await, ["", "restored b"]);
}

#[tokio::test]
async fn an_acknowledgement_or_a_silence_is_one_persons() {
    let site = Site::new(json!({"remind_after": "1h"})).await;
    let broker = &site.world.broker;
    site.publish("a=9@ada,bob").await;
    let adas = site.world.alerts_of(&site.ada).await[0].id;
    let request = AckRequest::default();
    let by_bob = broker
        .acknowledgements
        .add_to_these(&site.bob, &[adas], &request)
        .await;
    assert_eq!(by_bob.unwrap_or(0), 0);
    broker
        .acknowledgements
        .add_to_these(&site.ada, &[adas], &request)
        .await
        .unwrap();
    site.world.advance("1h");
    assert_eq!(site.told().await, ["", "reminder a"]);

    let silence = spec(json!({"subscription": site.subscription, "for": "1d"}));
    broker
        .silences
        .create_all(&site.bob, vec![silence])
        .await
        .unwrap();
    assert_eq!(
        site.publish("a=9@ada,bob b=9@ada,bob").await,
        ["matched b", ""]
    );
}

#[tokio::test]
async fn an_owner_chooses_channels_or_opts_out() {
    let site = Site::new(json!({})).await;
    let pager = site.world.add_channel(&site.ada, "pager").await;
    site.choose(&site.ada, json!({"channels": [pager]})).await;
    site.choose(&site.bob, json!({"opted_out": true})).await;
    assert_eq!(site.publish("a=9@ada b=9@bob").await, ["", ""]);
    assert_eq!(site.world.told("pager").await, "matched a");
    assert_eq!(site.world.states_of(&site.bob).await, "b open");
    assert!(site.shown_to(&site.bob).await["warning"].is_null());

    site.choose(&site.bob, json!({"opted_out": false})).await;
    assert_eq!(site.told().await, ["", "matched b"]);
}

#[tokio::test]
async fn opting_out_stops_what_waits_for_the_next_report() {
    let site = Site::new(json!({})).await;
    let hourly = spec(json!({"interval": "1h"}));
    site.world
        .broker
        .users
        .change_profile(&site.bob, hourly)
        .await
        .unwrap();
    site.publish("b=9@bob").await;
    site.publish("b=9@bob c=9@bob").await;
    site.choose(&site.bob, json!({"opted_out": true})).await;
    site.world.advance("1h");
    assert_eq!(site.told().await, ["", ""]);
}

#[tokio::test]
async fn everybody_lists_it_and_only_its_author_sees_totals() {
    let site = Site::new(json!({})).await;
    site.choose(&site.bob, json!({"opted_out": true})).await;
    site.publish("a=9@ada b=9@bob c=9@bob d=9@eve").await;

    let listed = site
        .world
        .broker
        .subscriptions
        .list(&site.ada, &Paging::default())
        .await;
    let adas = json!(listed.unwrap().items[0]);
    assert_eq!(adas["open"], 1);
    assert_eq!(adas["can_change"], false);
    assert!(adas["for_owners"]["totals"].is_null());

    let totals = &site.shown_to(&site.world.admin).await["for_owners"]["totals"];
    let untold =
        json!([{"name": "eve", "reason": "has no account, and accounts.email is not set"}]);
    let expected = json!({
        "people": 2, "alerts": 3, "open": 3, "acknowledged": 0,
        "opted_out": 1, "waiting": 0, "untold": untold,
    });
    assert_eq!(*totals, expected);
}

#[tokio::test]
async fn it_is_refused_with_the_cause() {
    let site = Site::new(json!({})).await;
    let world = &site.world;
    let for_owners = json!({"audience": "owners", "channels": []});
    let by_ada = world.try_subscribe_as(&site.ada, for_owners.clone()).await;
    assert!(by_ada.unwrap_err().is(ErrorKind::Forbidden));

    let private = world
        .try_edit_as(&world.admin, site.subscription, json!({"audience": null}))
        .await;
    assert_contains(private.unwrap_err(), "cannot change its audience");
    let deletion = world.broker.views.delete(&world.admin, "v").await;
    assert_contains(deletion.unwrap_err(), "delete it first");

    world.put_view(json!({"readers": []})).await;
    let ownerless = world.try_subscribe_as(&world.admin, for_owners).await;
    assert_contains(ownerless.unwrap_err(), "has no belongs_to");
    assert!(site.shown_to(&world.admin).await["warning"].is_string());
}

#[tokio::test]
async fn its_alerts_outlast_an_edit_by_another_and_that_authors_deletion() {
    let site = Site::new(json!({})).await;
    let world = &site.world;
    site.publish("a=9@ada").await;
    let (eve, _) = world.add_user("eve").await;
    world.change_user(eve.id(), json!({"role": "admin"})).await;
    let eve = world
        .broker
        .users
        .directory()
        .await
        .unwrap()
        .user(eve.id())
        .unwrap();

    world
        .try_edit_as(&eve, site.subscription, json!({"name": "Yours"}))
        .await
        .unwrap();
    world
        .broker
        .users
        .delete(&world.admin, eve.id())
        .await
        .unwrap();
    assert_eq!(
        site.shown_to(&site.ada).await["for_owners"]["author"],
        "admin"
    );
    assert_eq!(site.publish("a=1@ada").await, ["restored a", ""]);
}

#[tokio::test]
async fn those_who_wait_for_an_alerts_end_hear_that_it_is_deleted() {
    let site = Site::new(json!({})).await;
    site.publish("a=9@ada b=1@bob").await;
    site.world.unsubscribe(site.subscription).await;
    assert_eq!(site.told().await, ["warning", ""]);
    assert_eq!(site.world.states_of(&site.ada).await, "a cancelled");
}

#[tokio::test]
async fn a_disabled_owner_keeps_their_alerts_and_shows_as_not_told() {
    let site = Site::new(json!({})).await;
    let world = &site.world;
    site.publish("a=9@ada").await;
    let alert = world.alerts_of(&site.ada).await[0].id;
    let request = AckRequest::default();
    world
        .broker
        .acknowledgements
        .add_to_these(&site.ada, &[alert], &request)
        .await
        .unwrap();

    world
        .change_user(site.ada.id(), json!({"disabled": true}))
        .await;
    assert_eq!(site.publish("a=9@ada b=9@ada c=9@").await, ["", ""]);
    let totals = &site.shown_to(&world.admin).await["for_owners"]["totals"];
    assert_contains(&totals["untold"][0], "belongs_to gives no name");
    assert_eq!(
        totals["untold"][1],
        json!({"name": "ada", "reason": "is disabled"})
    );

    world
        .change_user(site.ada.id(), json!({"disabled": false}))
        .await;
    assert_contains(&world.told("ada").await, "matched b");
    assert!(world.alerts_of(&site.ada).await[0].acknowledged);
}
