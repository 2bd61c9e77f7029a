//! Patterns over real publications, with their stored state and timers.

use serde_json::{Value, json};
use xsieve_broker::{Result, SubscriptionId};
use xsieve_testkit::assert_contains;

use crate::world::World;

async fn stream_world() -> World {
    World::new(json!({"mode": "stream", "split": "/c/*", "key": "@n"})).await
}

/// Returns the event that a record called `name` occurs. Its subscription tells nobody.
async fn event(world: &World, name: &str) -> Value {
    let options = json!({"name": name, "xpath": format!("//{name}"), "channels": []});
    let id = world.subscribe(options).await;
    json!({"subscription": id})
}

async fn try_add_pattern(world: &World, pattern: Value) -> Result<SubscriptionId> {
    let fields = json!({"name": "Pattern", "pattern": pattern, "channels": [world.channel]});
    world.create_subscription(&world.admin, fields).await
}

async fn add_pattern(world: &World, pattern: Value) -> SubscriptionId {
    try_add_pattern(world, pattern).await.unwrap()
}

/// Publishes records, and returns what `main` is then told.
async fn happen(world: &World, records: &str) -> String {
    world.publish_xml(&format!("<c>{records}</c>")).await
}

async fn warning(world: &World, id: SubscriptionId) -> Option<String> {
    let subscription = world.broker.subscriptions.get(&world.admin, id).await;
    subscription.unwrap().warning
}

#[tokio::test]
async fn a_job_that_does_not_finish_in_time_is_told_even_across_a_restart() {
    let mut world = stream_world().await;
    let submitted = event(&world, "submitted").await;
    let finished = event(&world, "finished").await;
    let unfinished = json!({
        "detect": "NOT(f)[s, PLUS(s, 2h)]",
        "events": {"s": submitted, "f": finished},
        "same": ["key"],
    });
    add_pattern(&world, unfinished).await;

    let two_jobs = "<submitted n='j1'/><submitted n='j2'/>";
    assert_eq!(happen(&world, two_jobs).await, "");
    assert_eq!(world.after("1h").await, "");

    // This is committed, but the detector has not seen it when the broker stops.
    world.send("<c><finished n='j1'/></c>").await;
    world.restart_after("90m").await;
    assert_eq!(world.told("main").await, "matched j2");
    assert_eq!(world.after("9h").await, "");
}

#[tokio::test]
async fn a_detection_carries_its_events_and_heeds_key_and_window() {
    let world = stream_world().await;
    let full = event(&world, "full").await;
    let mut down = event(&world, "down").await;
    down["key"] = "down/@host".into();
    let full_then_down = json!({
        "detect": "SEQ(full, down)",
        "events": {"full": full, "down": down},
        "same": ["key"],
        "within": "1h",
    });
    let id = add_pattern(&world, full_then_down).await;
    let message = "{event[@name = 'down']//@n} after {event[1]//@disk} & more";
    world.edit(id, json!({"message": message})).await;

    // One host is down too early, and the other that is down was never full.
    let records =
        "<down n='www' host='a'/><full n='a' disk='/var'/><full n='b'/><down n='x' host='c'/>";
    assert_eq!(happen(&world, records).await, "");

    world.send("<c><down n='www' host='a'/></c>").await;
    let item = world.first_item("main").await;
    assert_eq!(item.key.as_deref(), Some("a"));
    assert_eq!(item.message.as_deref(), Some("www after /var & more"));

    world.advance("61m");
    assert_eq!(happen(&world, "<down n='www' host='b'/>").await, "");
}

#[tokio::test]
async fn restorations_are_events_and_so_are_detections() {
    let world = World::new(json!({})).await;
    let load = world.subscribe(json!({"channels": []})).await;
    let up_then_down = json!({
        "detect": "SEQ(up, down)",
        "events": {"up": {"subscription": load}, "down": {"subscription": load, "on": "restored"}},
        "same": ["key"],
    });
    let spike = add_pattern(&world, up_then_down).await;
    world.edit(spike, json!({"channels": []})).await;
    let two_spikes =
        json!({"detect": "SEQ(s, s)", "events": {"s": {"subscription": spike}}, "same": ["key"]});
    let twice = add_pattern(&world, two_spikes).await;

    for loads in ["a=9 b=9", "a=1 b=1", "a=9 b=9"] {
        assert_eq!(world.publish(loads).await, "");
    }
    assert_eq!(world.publish("a=1").await, "matched a");

    let circle = json!({"pattern": {"detect": "t", "events": {"t": {"subscription": twice}}}});
    let refusal = world.try_edit_as(&world.admin, spike, circle).await;
    assert_contains(refusal.unwrap_err(), "circle");

    // A subscription can be deleted only after the patterns that use it.
    let refusal = world.broker.subscriptions.delete(&world.admin, load).await;
    assert_contains(refusal.unwrap_err(), "the pattern \"Pattern\"");
    for id in [twice, spike, load] {
        world.unsubscribe(id).await;
    }
}

#[tokio::test]
async fn the_worked_example_comes_out_in_every_context() {
    for (context, detections) in [
        ("recent", 2),
        ("chronicle", 2),
        ("continuous", 4),
        ("cumulative", 1),
    ] {
        let world = stream_world().await;
        let mut events = json!({});
        for name in ["a", "b", "c", "d"] {
            events[name] = event(&world, name).await;
        }
        let example =
            json!({"detect": "SEQ(AND(a, b), c, AND(b, d))", "events": events, "context": context});
        add_pattern(&world, example).await;

        let told = happen(&world, "<a/><a/><b/><c/><b/><d/><c/><d/>").await;
        assert_eq!(told.matches("matched").count(), detections, "{context}");
    }
}

#[tokio::test]
async fn a_bound_that_is_met_shows_until_the_pattern_changes() {
    let world = stream_world().await;
    let events = json!({"a": event(&world, "a").await, "b": event(&world, "b").await});
    let id = add_pattern(&world, json!({"detect": "SEQ(a, b)", "events": events})).await;

    happen(&world, &"<a/>".repeat(1003)).await;
    assert_contains(warning(&world, id).await.unwrap(), "dropped 3 ");

    let changed = json!({"detect": "SEQ(a, b)", "events": events, "within": "1h"});
    world.edit(id, json!({"pattern": changed})).await;
    assert_eq!(warning(&world, id).await, None);
    assert_eq!(happen(&world, "<b/>").await, "");
}

#[tokio::test]
async fn what_could_never_be_detected_is_refused_or_shown() {
    let world = stream_world().await;
    let mut a = event(&world, "a").await;

    let beyond_its_window = json!({"detect": "PLUS(a, 2h)", "events": {"a": a}, "within": "1h"});
    let refusal = try_add_pattern(&world, beyond_its_window).await;
    assert_contains(refusal.unwrap_err(), "shorter");

    let by_key = json!({"detect": "SEQ(a, a)", "events": {"a": a}, "same": ["key"]});
    let id = add_pattern(&world, by_key).await;
    assert_eq!(happen(&world, "<a/><a/>").await, "");
    assert_contains(warning(&world, id).await.unwrap(), "2 had none");

    a["on"] = "ended".into();
    let end_in_a_stream = json!({"detect": "a", "events": {"a": a}});
    let refusal = try_add_pattern(&world, end_in_a_stream).await;
    assert_contains(refusal.unwrap_err(), "never end");
}

#[tokio::test]
async fn a_pattern_sees_only_what_its_owner_may() {
    let world = stream_world().await;
    let admins_event = event(&world, "a").await;
    let (ada, hers) = world.add_user("ada").await;
    let add_her_pattern = async |event: Value| {
        let pattern = json!({"detect": "PLUS(a, 1h)", "events": {"a": event}});
        let fields = json!({"name": "P", "pattern": pattern, "channels": [hers]});
        world.create_subscription(&ada, fields).await
    };
    assert!(add_her_pattern(admins_event).await.is_err());

    let options = json!({"xpath": "//a", "channels": []});
    let id = world.subscribe_as(&ada, options).await;
    add_her_pattern(json!({"subscription": id})).await.unwrap();
    happen(&world, "<a n='1'/>").await;
    world.advance("1h");
    assert_eq!(world.told("ada").await, "matched 1");

    // She loses the view while the next detection is under way.
    happen(&world, "<a n='2'/>").await;
    let closed = json!({"mode": "stream", "split": "/c/*", "key": "@n", "readers": ["admin"]});
    world.put_view(closed).await;
    world.advance("1h");
    assert_eq!(world.told("ada").await, "warning");
}
