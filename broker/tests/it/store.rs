//! Concurrency, and several brokers on one store.

use futures_util::future::join_all;
use serde_json::json;
use xsieve_broker::{AlertFilter, AlertState, Paging, Publication};
use xsieve_testkit::{assert_contains, assert_starts_with, spec};

use crate::data::hosts;
use crate::world::World;

#[tokio::test(flavor = "multi_thread")]
async fn publications_and_edits_at_once_lose_nothing() {
    let world = World::new(json!({"mode": "update"})).await;
    let publish = async |number: usize| {
        let scope = format!("s{}", number % 3);
        let xml = hosts(&format!("h{number}=9"));
        world.send_to(&scope, &xml).await.unwrap();
    };

    let publications = join_all((0..30).map(publish));
    let subscriptions = join_all((0..10).map(|_| world.subscribe(json!({}))));
    tokio::join!(publications, subscriptions);

    assert_eq!(world.told("main").await.matches("matched").count(), 300);
}

#[tokio::test]
async fn an_import_is_all_or_nothing() {
    let world = World::new(json!({})).await;
    let good = json!({"name": "n", "view": "v", "xpath": "/a"});
    let bad = json!({"name": "n", "view": "v", "xpath": "/a["});
    let import = async |lines: String| world.broker.subscriptions.import(&world.admin, lines).await;

    let refusal = import(format!("{good}\r\n{bad}")).await.err().unwrap();
    assert_starts_with(refusal, "line 2: xpath: column 4");
    assert_eq!(import(format!("{good}\n\n")).await.unwrap().created, 1);

    let paging = Paging::default();
    let stored = world.broker.subscriptions.list(&world.admin, &paging).await;
    assert_eq!(stored.unwrap().items.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn two_nodes_on_postgresql_are_one_broker() {
    let world = World::new(json!({"mode": "update"})).await;
    // `world.broker` is the first node, and `broker` is the second.
    let opened = world.open_broker().await;
    let broker = opened.expect("XSIEVE_TEST_POSTGRES must name a server");
    let subscription =
        json!({"name": "n", "view": "v", "xpath": "//h[@load > 5]", "channels": [world.channel]});
    broker
        .subscriptions
        .create(&world.admin, spec(subscription))
        .await
        .unwrap();

    // Each host is published to both nodes at once, and only one of them opens its alert.
    let credential = world.admin.clone().into();
    let publish = async |number: usize| {
        let broker = if number.is_multiple_of(2) {
            &world.broker
        } else {
            &broker
        };
        let publication = Publication {
            view: "v".into(),
            body: hosts(&format!("h{}=9", number / 2)).into(),
            ..Publication::default()
        };
        broker
            .publishing
            .publish(&credential, publication)
            .await
            .unwrap()
    };
    let receipts = join_all((0..40).map(publish)).await;
    let opened: u64 = receipts.iter().map(|receipt| receipt.opened).sum();
    assert_eq!(opened, 20);

    tokio::try_join!(
        world.broker.background.run_due(),
        broker.background.run_due()
    )
    .unwrap();
    assert_eq!(world.told("main").await.matches("matched").count(), 20);

    let open = AlertFilter {
        state: Some(AlertState::Open),
        ..AlertFilter::default()
    };
    assert_eq!(broker.alerts.count(&world.admin, &open).await.unwrap(), 20);
}

#[tokio::test]
async fn nothing_is_stored_that_could_not_be_read_back() {
    let mut world = World::new(json!({})).await;
    let mut deep = json!(0);
    for _ in 0..126 {
        deep = json!([deep]);
    }

    let options = json!({"builder": deep});
    let refusal = world.try_subscribe_as(&world.admin, options).await;
    assert_contains(refusal.unwrap_err(), "nested too deeply");

    world.restart_after("0s").await;
}

#[tokio::test]
async fn a_session_ends_with_the_token_that_opened_it() {
    let world = World::new(json!({})).await;
    let broker = &world.broker;
    let request = spec(json!({"name": "t"}));
    let made = broker.tokens.create(&world.admin, request).await.unwrap();

    let token = made.token.unwrap();
    let session = broker
        .sessions
        .log_in("admin", token, "here")
        .await
        .unwrap();
    assert!(broker.sessions.caller(&session).await.unwrap().is_some());

    broker.tokens.revoke(&world.admin, made.id).await.unwrap();
    assert!(broker.sessions.caller(&session).await.unwrap().is_none());
}
