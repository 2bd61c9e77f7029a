//! Cost follows what changed. These tests count rows, bytes and scopes, and never time.

use std::collections::BTreeMap;
use std::pin::pin;

use serde_json::json;
use xsieve_broker::{Broker, Publication};
use xsieve_store::tables::catalog;
use xsieve_store::{Row, Work, sql};
use xsieve_testkit::{span, spec};

use crate::data::{hosts, loads_of};
use crate::world::World;

async fn work_of(broker: &Broker, action: impl Future) -> Work {
    let before = broker.node.store().work();
    action.await;
    broker.node.store().work() - before
}

async fn send_through(broker: &Broker, world: &World, loads: &str) -> u64 {
    let publication = Publication {
        view: "v".into(),
        body: hosts(loads).into(),
        ..Publication::default()
    };
    let credential = world.admin.clone().into();
    let receipt = broker.publishing.publish(&credential, publication).await;
    receipt.unwrap().opened
}

async fn scope_versions(world: &World) -> BTreeMap<String, i64> {
    let select = sql!("SELECT name, version FROM scopes WHERE view = 'v'");
    let read = |row: &Row| Ok((row.read("name")?, row.read("version")?));
    let rows = world.broker.node.store().all(select, read).await;
    rows.unwrap().into_iter().collect()
}

/// Names the scopes of `v` that are updated because of an edit.
async fn updated_by(world: &World, edit: impl Future) -> String {
    let before = scope_versions(world).await;
    edit.await;
    world.broker.background.run_due().await.unwrap();

    let mut after = scope_versions(world).await;
    after.retain(|name, version| before[name] != *version);
    Vec::from_iter(after.into_keys()).join(" ")
}

#[tokio::test]
async fn a_reply_waits_for_a_few_rows_however_many_alerts_open() {
    let world = World::new(json!({"mode": "update"})).await;
    world.subscribe(json!({})).await;

    let body = hosts(&loads_of("h", 3000, 9));
    let work = work_of(&world.broker, world.send(&body)).await;
    assert!(work.rows_written < 12, "{work:?}");
    assert_eq!(world.states().await.matches("open").count(), 1000);
}

#[tokio::test]
async fn a_refusal_does_not_have_the_scopes_alerts_read_again() {
    let world = World::new(json!({"mode": "update", "refuse": "/error"})).await;
    world.subscribe(json!({})).await;
    world.publish(&loads_of("h", 500, 9)).await;

    let refused_then_accepted = async {
        world.send_to("", "<error/>").await.unwrap_err();
        assert_eq!(world.send(&hosts("h1=1")).await.restored, 1);
    };
    let work = work_of(&world.broker, refused_then_accepted).await;
    assert!(work.rows_read < 20, "{work:?}");
}

#[tokio::test]
async fn a_header_is_written_once_for_all_its_records() {
    let mut random = fastrand::Rng::with_seed(1);
    let header: String = (0..8000).map(|_| random.alphanumeric()).collect();
    let mut written = Vec::new();
    for site in ["RAL", &header] {
        let world = World::new(json!({"mode": "update"})).await;
        world.subscribe(json!({})).await;
        let body = hosts(&loads_of("h", 500, 9)).replace("RAL", site);
        let applied = async {
            world.send(&body).await;
            world.alerts().await;
        };
        written.push(work_of(&world.broker, applied).await.bytes_written);
    }
    // The history, the records' header and each block of events have one copy.
    assert!(written[1] < written[0] + 10 * 8000, "{written:?}");
}

#[tokio::test]
async fn an_edit_updates_only_the_scopes_that_it_can_affect() {
    let world = World::new(json!({})).await;
    let (ada, channel) = world.add_user("ada").await;
    let (stranger, _) = world.add_user("stranger").await;
    world.put_team(&["ada"]).await;
    let of_ada = world
        .subscribe_as(&ada, json!({"channels": [channel]}))
        .await;
    for (scope, loads) in [
        ("calm", "a=1"),
        ("hot", "a=9"),
        ("rack1", "a=1"),
        ("rack2", "a=1"),
    ] {
        world.send_to(scope, &hosts(loads)).await.unwrap();
    }
    let broker = &world.broker;
    let silence = async |user| {
        let everything = vec![spec(json!({"for": "1h"}))];
        broker.silences.create_all(user, everything).await.unwrap();
    };

    assert_eq!(updated_by(&world, silence(&stranger)).await, "");
    assert_eq!(updated_by(&world, silence(&ada)).await, "hot");
    let disable = broker
        .channels
        .change(&ada, channel, spec(json!({"disabled": true})));
    assert_eq!(updated_by(&world, disable).await, "hot");
    assert_eq!(
        updated_by(&world, world.put_team(&["ada", "stranger"])).await,
        "hot"
    );

    let rename = world.try_edit_as(&ada, of_ada, json!({"name": "Other"}));
    assert_eq!(updated_by(&world, rename).await, "");
    let for_one = world.subscribe(json!({"scopes": "calm"}));
    assert_eq!(updated_by(&world, for_one).await, "calm");
    let for_some = world.subscribe(json!({"scopes": "rack?"}));
    assert_eq!(updated_by(&world, for_some).await, "rack1 rack2");
}

#[tokio::test]
async fn an_edit_that_waits_for_a_held_view_holds_up_no_other() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    let node = &world.broker.node;
    let hold_until = async |time| node.store().write(catalog::hold_view("v", time)).await;
    hold_until(node.now() + span("1h")).await.unwrap();

    let mut waiting = pin!(world.subscribe(json!({})));
    let others = async {
        for name in ["ada", "bob", "eve"] {
            world.add_user(name).await;
        }
    };
    tokio::select! {
        biased;
        _ = &mut waiting => panic!("it did not wait"),
        done = tokio::time::timeout(span("1m").into(), others) => done.unwrap(),
    }

    hold_until(node.now()).await.unwrap();
    waiting.await;
}

#[tokio::test]
async fn unless_reads_only_the_inhibitors_that_it_asks_about() {
    for same in [json!([]), json!(["key"])] {
        let world = World::new(json!({"mode": "update"})).await;
        let down = json!({"xpath": "//h[@load = 0]", "channels": []});
        let down = world.subscribe(down).await;
        let unless = json!({"subscription": down, "same": same});
        world.subscribe(json!({"unless": unless})).await;
        let all_down = hosts(&loads_of("h", 500, 0));
        world.send_to("pings", &all_down).await.unwrap();
        world.publish("calm=1").await;

        let work = work_of(&world.broker, world.send(&hosts("h7=9"))).await;
        assert!(work.rows_read < 10, "{work:?}");
        assert_eq!(world.told("main").await, "");

        let all_up = hosts(&loads_of("h", 500, 1));
        world.send_to("pings", &all_up).await.unwrap();
        assert_eq!(world.after("10s").await, "matched h7");
    }
}

#[tokio::test]
async fn a_person_hears_once_that_a_scope_is_stale_and_a_program_under_each_subscription() {
    for (format, times) in [(json!("people"), 1), (json!(null), 3)] {
        let world = World::new(json!({"stale_after": "10m"})).await;
        world.change_channel(json!({"format": format})).await;
        world.subscribe(json!({"notify": ["matched"]})).await;
        for _ in 0..3 {
            world.subscribe(json!({})).await;
        }
        world.publish("a=1").await;

        assert_eq!(world.after("10m").await.matches("stale").count(), times);
        assert_eq!(world.after("10m").await, "");
        assert_eq!(world.publish("a=1").await.matches("fresh").count(), times);
    }
}

#[tokio::test]
async fn silencing_the_subscription_that_told_of_staleness_leaves_it_to_another() {
    let world = World::new(json!({"stale_after": "10m"})).await;
    world.change_channel(json!({"format": "people"})).await;
    let first = world.subscribe(json!({})).await;
    world.subscribe(json!({})).await;
    world.publish("a=1").await;
    assert_eq!(world.after("10m").await, "stale");

    world
        .silence(json!({"subscription": first, "for": "7d"}))
        .await;
    assert_eq!(world.told("main").await, "stale");
    assert_eq!(world.publish("a=1").await, "fresh");
}

#[tokio::test]
async fn a_digest_of_very_many_notices_lists_each_key_in_its_present_state() {
    let world = World::new(json!({"mode": "update"})).await;
    let chat = json!({"format": "people", "max_items": 5});
    world.change_channel(chat).await;
    world.subscribe(json!({})).await;

    world.send(&hosts(&loads_of("h", 26_000, 9))).await;
    world.send(&hosts(&loads_of("h", 25_000, 1))).await;
    let reports = world.reports("main").await;
    let [report] = &reports[..] else {
        panic!("{} reports", reports.len());
    };

    assert_eq!(report.items.len(), 5);
    let is_restored = |key: &str| key[1..].parse::<u32>().unwrap() < 25_000;
    for item in &report.items {
        assert_eq!(
            item.status.is_ending(),
            is_restored(item.key.as_ref().unwrap())
        );
    }
    let counted: u64 = report.omitted.values().sum();
    assert_eq!(counted, 26_000 - 5);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_node_that_is_behind_on_a_scope_reads_only_what_has_changed() {
    let world = World::new(json!({"mode": "update"})).await;
    let other = world.open_broker().await;
    let other = other.expect("XSIEVE_TEST_POSTGRES must name a server");
    world.subscribe(json!({"remind_after": null})).await;
    world.publish(&loads_of("h", 500, 9)).await;
    assert_eq!(send_through(&other, &world, "h1=9").await, 0);

    world.publish("h1=1 new=9").await;
    let catch_up = async { assert_eq!(send_through(&other, &world, "h1=9 new=9").await, 1) };
    let work = work_of(&other, catch_up).await;
    assert!(work.rows_read < 20, "{work:?}");

    // Here the end of an alert has left no row to read.
    world.publish("h2=1").await;
    world.after("40d").await;
    world.broker.housekeeping.apply_retention().await.unwrap();
    assert_eq!(send_through(&other, &world, "h2=9").await, 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn edits_on_another_node_cannot_keep_a_snapshot_out() {
    let world = World::new(json!({})).await;
    let other = world.open_broker().await;
    let other = other.expect("XSIEVE_TEST_POSTGRES must name a server");
    world.subscribe(json!({})).await;

    let edit_for_ever = async {
        loop {
            let subscription = json!({"name": "n", "view": "v", "xpath": "/a", "scopes": "other"});
            let made = other.subscriptions.create(&world.admin, spec(subscription));
            made.await.unwrap();
        }
    };
    let body = hosts(&loads_of("h", 3000, 9));
    let work = tokio::select! {
        work = work_of(&world.broker, world.send(&body)) => work,
        () = edit_for_ever => unreachable!(),
    };
    // Each attempt writes about eight rows.
    assert!(work.rows_written < 40, "{work:?}");
}
