//! Concurrency, and several brokers on one store.

use futures_util::future::join_all;
use serde_json::json;
use xsieve_broker::{AlertFilter, AlertState, Publication};

use crate::world::{World, hosts, spec};

#[tokio::test(flavor = "multi_thread")]
async fn publications_and_edits_at_once_lose_nothing() {
    let world = World::new(json!({"mode": "update"})).await;
    let publish = async |n: usize| {
        world
            .publish_to(&format!("s{}", n % 3), &hosts(&format!("h{n}=9")))
            .await
            .unwrap()
    };
    tokio::join!(
        join_all((0..30).map(publish)),
        join_all((0..10).map(|_| world.subscribe(json!({}))))
    );
    assert_eq!(world.told("main").await.matches("matched").count(), 300);
}

#[tokio::test]
async fn an_import_is_all_or_nothing() {
    let world = World::new(json!({})).await;
    let line = |xpath| json!({"name": "n", "view": "v", "xpath": xpath}).to_string();
    let refusal = world
        .broker
        .import_subscriptions(&world.admin, [line("/a"), line("/a[")].join("\r\n"))
        .await
        .unwrap_err();
    assert!(
        refusal.to_string().starts_with("line 2: xpath: column 4"),
        "{refusal}"
    );
    assert_eq!(
        world
            .broker
            .import_subscriptions(&world.admin, line("/a") + "\n\n")
            .await
            .unwrap(),
        1
    );
    assert_eq!(
        world
            .broker
            .subscriptions(&world.admin, &Default::default())
            .await
            .unwrap()
            .items
            .len(),
        1
    );
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn two_nodes_on_postgresql_are_one_broker() {
    let world = World::new(json!({"mode": "update"})).await;
    let other = world
        .node()
        .await
        .expect("XSIEVE_TEST_POSTGRES must name a server");
    let subscription =
        json!({"name": "n", "view": "v", "xpath": "//h[@load > 5]", "channels": [world.channel]});
    other
        .create_subscription(&world.admin, spec(subscription))
        .await
        .unwrap();
    let publish = async |n: usize| {
        let publication = Publication {
            view: "v".into(),
            body: hosts(&format!("h{}=9", n / 2)).into(),
            ..Publication::default()
        };
        [&world.broker, &other][n % 2]
            .publish(&world.admin.clone().into(), publication)
            .await
            .unwrap()
            .opened
    };
    assert_eq!(join_all((0..40).map(publish)).await.iter().sum::<u64>(), 20);
    tokio::try_join!(world.broker.run_due(), other.run_due()).unwrap();
    assert_eq!(world.told("main").await.matches("matched").count(), 20);
    let open = AlertFilter {
        state: Some(AlertState::Open),
        ..AlertFilter::default()
    };
    assert_eq!(other.count_alerts(&world.admin, &open).await.unwrap(), 20);
}

#[tokio::test]
async fn nothing_is_stored_that_could_not_be_read_back() {
    let mut world = World::new(json!({})).await;
    let deep = (0..126).fold(json!(0), |inner, _| json!([inner]));
    assert!(
        world
            .subscribe_as(&world.admin, json!({"builder": deep}))
            .await
            .unwrap_err()
            .to_string()
            .contains("nested too deeply")
    );
    world.restart_after("0s").await;
}

#[tokio::test]
async fn a_session_ends_with_the_token_that_opened_it() {
    let world = World::new(json!({})).await;
    let token = world
        .broker
        .create_token(&world.admin, spec(json!({"name": "t"})))
        .await
        .unwrap();
    let session = world
        .broker
        .log_in("admin", token.token.unwrap(), "here")
        .await
        .unwrap();
    assert!(world.broker.session(&session).await.unwrap().is_some());
    world
        .broker
        .revoke_token(&world.admin, token.id)
        .await
        .unwrap();
    assert!(world.broker.session(&session).await.unwrap().is_none());
}
