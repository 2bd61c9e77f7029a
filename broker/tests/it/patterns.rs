//! Patterns over real publications, with their stored state and timers.

use serde_json::{Value, json};
use xsieve_broker::{Result, SubscriptionId};
use xsieve_testkit::spec;

use crate::world::World;

async fn stream() -> World {
    World::new(json!({"mode": "stream", "split": "/c/*", "key": "@n"})).await
}

/// A subscription that tells nobody.
async fn event(world: &World, name: &str) -> Value {
    json!({"subscription": world.subscribe(json!({"name": name, "xpath": format!("//{name}"), "channels": []})).await})
}

async fn pattern(world: &World, pattern: Value) -> Result<SubscriptionId> {
    let options = json!({"name": "Pattern", "pattern": pattern, "channels": [world.channel]});
    world
        .broker
        .create_subscription(&world.admin, spec(options))
        .await
        .map(|made| made.id)
}

async fn happen(world: &World, records: &str) -> String {
    world
        .publish_to("", &format!("<c>{records}</c>"))
        .await
        .unwrap();
    world.told("main").await
}

#[tokio::test]
async fn a_job_that_does_not_finish_in_time_is_told_even_across_a_restart() {
    let mut world = stream().await;
    let events =
        json!({"s": event(&world, "submitted").await, "f": event(&world, "finished").await});
    pattern(
        &world,
        json!({"detect": "NOT(f)[s, PLUS(s, 2h)]", "events": events, "same": ["key"]}),
    )
    .await
    .unwrap();
    assert_eq!(
        happen(&world, "<submitted n='j1'/><submitted n='j2'/>").await,
        ""
    );
    assert_eq!(world.after("1h").await, "");
    // Committed, but not yet seen by the detector, when the broker stops.
    world
        .publish_to("", "<c><finished n='j1'/></c>")
        .await
        .unwrap();
    world.restart_after("90m").await;
    assert_eq!(world.told("main").await, "matched j2");
    assert_eq!(world.after("9h").await, "");
}

#[tokio::test]
async fn a_detection_carries_its_events_and_heeds_key_and_window() {
    let world = stream().await;
    let (full, mut down) = (event(&world, "full").await, event(&world, "down").await);
    down["key"] = "down/@host".into();
    let spec = json!({"detect": "SEQ(full, down)", "events": {"full": full, "down": down}, "same": ["key"], "within": "1h"});
    let id = pattern(&world, spec).await.unwrap();
    world
        .edit(
            id,
            json!({"message": "{event[@name = 'down']//@n} after {event[1]//@disk} & more"}),
        )
        .await;
    assert_eq!(
        happen(
            &world,
            "<down n='www' host='a'/><full n='a' disk='/var'/><full n='b'/><down n='x' host='c'/>"
        )
        .await,
        ""
    );
    world
        .publish_to("", "<c><down n='www' host='a'/></c>")
        .await
        .unwrap();
    let item = world.reports("main").await.remove(0).items.remove(0);
    assert_eq!(
        (item.key.as_deref(), item.message.as_deref()),
        (Some("a"), Some("www after /var & more"))
    );
    world.advance("61m");
    assert_eq!(happen(&world, "<down n='www' host='b'/>").await, "");
}

#[tokio::test]
async fn restorations_are_events_and_so_are_detections() {
    let world = World::new(json!({"split": "/c/h", "key": "@n"})).await;
    let load = world.subscribe(json!({"channels": []})).await;
    let events =
        json!({"up": {"subscription": load}, "down": {"subscription": load, "on": "restored"}});
    let spike = pattern(
        &world,
        json!({"detect": "SEQ(up, down)", "events": events, "same": ["key"]}),
    )
    .await
    .unwrap();
    world.edit(spike, json!({"channels": []})).await;
    let twice =
        json!({"detect": "SEQ(s, s)", "events": {"s": {"subscription": spike}}, "same": ["key"]});
    let twice = pattern(&world, twice).await.unwrap();
    for loads in ["a=9 b=9", "a=1 b=1", "a=9 b=9"] {
        assert_eq!(world.publish(loads).await, "");
    }
    assert_eq!(world.publish("a=1").await, "matched a");

    let circle = json!({"pattern": {"detect": "t", "events": {"t": {"subscription": twice}}}});
    let refusal = world
        .broker
        .change_subscription(&world.admin, spike, spec(circle))
        .await
        .unwrap_err();
    assert!(refusal.to_string().contains("circle"));
    let refusal = world
        .broker
        .delete_subscription(&world.admin, load)
        .await
        .unwrap_err();
    assert!(
        refusal.to_string().contains("the pattern \"Pattern\""),
        "{refusal}"
    );
    for id in [twice, spike, load] {
        world
            .broker
            .delete_subscription(&world.admin, id)
            .await
            .unwrap();
    }
}

#[tokio::test]
async fn the_worked_example_comes_out_in_every_context() {
    for (context, count) in [
        ("recent", 2),
        ("chronicle", 2),
        ("continuous", 4),
        ("cumulative", 1),
    ] {
        let (world, mut events) = (stream().await, json!({}));
        for name in ["a", "b", "c", "d"] {
            events[name] = event(&world, name).await;
        }
        let spec =
            json!({"detect": "SEQ(AND(a, b), c, AND(b, d))", "events": events, "context": context});
        pattern(&world, spec).await.unwrap();
        assert_eq!(
            happen(&world, "<a/><a/><b/><c/><b/><d/><c/><d/>")
                .await
                .matches("matched")
                .count(),
            count
        );
    }
}

#[tokio::test]
async fn a_bound_that_is_met_shows_until_the_pattern_changes() {
    let world = stream().await;
    let events = json!({"a": event(&world, "a").await, "b": event(&world, "b").await});
    let id = pattern(&world, json!({"detect": "SEQ(a, b)", "events": events}))
        .await
        .unwrap();
    let warning = async || {
        world
            .broker
            .subscription(&world.admin, id)
            .await
            .unwrap()
            .warning
    };
    happen(&world, &"<a/>".repeat(1003)).await;
    assert!(warning().await.unwrap().contains("dropped 3 "));
    world
        .edit(
            id,
            json!({"pattern": {"detect": "SEQ(a, b)", "events": events, "within": "1h"}}),
        )
        .await;
    assert_eq!(
        (warning().await, happen(&world, "<b/>").await),
        (None, String::new())
    );
}

#[tokio::test]
async fn what_could_never_be_detected_is_refused_or_shown() {
    let world = stream().await;
    let mut a = event(&world, "a").await;
    let refusal = async |spec| pattern(&world, spec).await.unwrap_err().to_string();
    assert!(
        refusal(json!({"detect": "PLUS(a, 2h)", "events": {"a": a}, "within": "1h"}))
            .await
            .contains("shorter")
    );
    let id = pattern(
        &world,
        json!({"detect": "SEQ(a, a)", "events": {"a": a}, "same": ["key"]}),
    )
    .await
    .unwrap();
    assert_eq!(happen(&world, "<a/><a/>").await, "");
    assert!(
        world
            .broker
            .subscription(&world.admin, id)
            .await
            .unwrap()
            .warning
            .unwrap()
            .contains("2 had none")
    );
    a["on"] = "ended".into();
    assert!(
        refusal(json!({"detect": "a", "events": {"a": a}}))
            .await
            .contains("never end")
    );
}

#[tokio::test]
async fn a_pattern_sees_only_what_its_owner_may() {
    let (world, ada) = (stream().await, "ada");
    let (theirs, (user, channel)) = (event(&world, "a").await, world.user(ada).await);
    let make = async |event: Value| {
        let options = json!({"name": "P", "pattern": {"detect": "PLUS(a, 1h)", "events": {"a": event}}, "channels": [channel]});
        world.broker.create_subscription(&user, spec(options)).await
    };
    assert!(make(theirs).await.is_err());
    let own = world
        .subscribe_as(&user, json!({"xpath": "//a", "channels": []}))
        .await
        .unwrap();
    make(json!({"subscription": own})).await.unwrap();
    happen(&world, "<a n='1'/>").await;
    world.advance("1h");
    assert_eq!(world.told(ada).await, "matched 1");
    happen(&world, "<a n='2'/>").await;
    world
        .put_view(json!({"mode": "stream", "split": "/c/*", "key": "@n", "readers": ["admin"]}))
        .await;
    world.advance("1h");
    assert_eq!(world.told(ada).await, "warning");
}
