//! Reports end on the truth.

use serde_json::{Value, json};
use xsieve_notifiers::{Item, Reading, Status};
use xsieve_testkit::{assert_contains, assert_starts_with, spec};

use crate::data::{hosts, loads_of, outline};
use crate::receiver::retry;
use crate::world::World;

/// Returns the first value, or an empty string if there is none.
fn first_value(readings: &[Reading]) -> &str {
    readings.first().map_or("", |reading| &reading.value)
}

/// A report of `first_loads` has just been made, so what follows waits for five minutes.
async fn waiting_world(channel: Value, first_loads: &str) -> World {
    let world = World::new(json!({})).await;
    world.change_channel(channel).await;
    world.change_profile(json!({"interval": "5m"})).await;
    world.subscribe(json!({})).await;
    world.publish(first_loads).await;
    world
}

#[tokio::test]
async fn a_person_gets_one_line_a_key_in_its_present_state() {
    let world = waiting_world(json!({"format": "people"}), "a=9").await;
    world.publish("a=1 b=9").await;
    world.publish("a=9 b=1").await;

    world.advance("5m");
    let report = world.first_report("main").await;
    assert_eq!(outline(&report), "matched a, restored b");
    assert!(report.items.iter().all(|item| item.came_and_went));

    // The line about `a` speaks for its first alert too.
    assert_eq!(world.why_oldest().await.deliveries.len(), 2);
}

#[tokio::test]
async fn a_program_gets_every_transition_while_they_fit() {
    let world = waiting_world(json!({}), "a=9").await;
    world.publish("a=1").await;
    world.publish("a=9").await;

    assert_eq!(world.after("5m").await, "restored a, matched a");
}

#[tokio::test]
async fn a_cut_report_is_folded_first_and_has_bad_news_before_good() {
    let loads = |fine, workers| loads_of("fine", 20, fine) + &loads_of("wn", 60, workers);

    // A program is also given the count of the 60 recoveries that did not last.
    for (format, omitted_recoveries) in [("people", 20), ("program", 80)] {
        let channel = json!({"format": format, "max_items": 50});
        let world = waiting_world(channel, &loads(9, 9)).await;
        world.publish(&loads(1, 1)).await;
        world.publish(&loads(1, 9)).await;

        world.advance("5m");
        let report = world.first_report("main").await;
        let statuses: Vec<Status> = report.items.iter().map(|item| item.status).collect();
        assert_eq!(statuses, [Status::Matched; 50], "{format}");
        assert_eq!(report.omitted[&Status::Matched], 10);
        assert_eq!(report.omitted[&Status::Restored], omitted_recoveries);
    }
}

#[tokio::test]
async fn matches_in_a_stream_are_not_folded() {
    let world = World::new(json!({"mode": "stream"})).await;
    world.change_channel(json!({"format": "people"})).await;
    world.subscribe(json!({})).await;

    assert_eq!(world.publish("a=9 a=9").await, "matched a, matched a");
}

#[tokio::test]
async fn reminders_and_lists_have_the_present_value_and_label_the_opening_one() {
    for mode in ["snapshot", "update"] {
        let world = World::new(json!({"mode": mode})).await;
        let options = json!({"remind_after": "1m", "message": "now {@load}"});
        world.subscribe(options).await;
        world.publish("a=10 b=9").await;
        world.advance("10s");
        world.publish("a=99 b=9").await;

        world.advance("1m");
        let mut reminders = world.first_report("main").await.items;
        reminders.sort_by_key(|item| item.key.clone());

        let changed = &reminders[0];
        assert_eq!(first_value(&changed.values), "99", "{mode}");
        assert_eq!(first_value(&changed.opening_values), "10", "{mode}");
        assert_eq!(changed.message.as_deref(), Some("now 99"));

        let unchanged = &reminders[1];
        assert_eq!(first_value(&unchanged.values), "9");
        assert_eq!(first_value(&unchanged.opening_values), "");

        let listed = world.alerts().await.remove(0);
        assert_eq!(first_value(&listed.values), "99");
        assert_eq!(first_value(&listed.opening_values), "10");
    }
}

/// The alert opens at a load of 10, which rises to 99 while the news waits.
async fn news_that_waited(format: &str) -> Item {
    let world = waiting_world(json!({"format": format}), "a=9").await;
    world.publish("a=9 b=10").await;
    world.advance("1m");
    world.publish("a=9 b=99").await;
    world.advance("4m");
    world.first_item("main").await
}

#[tokio::test]
async fn news_that_waited_has_present_values_for_a_person_and_its_own_for_a_program() {
    let for_people = news_that_waited("people").await;
    assert_eq!(first_value(&for_people.values), "99");
    assert_eq!(first_value(&for_people.opening_values), "10");

    let for_program = news_that_waited("program").await;
    assert_eq!(first_value(&for_program.values), "10");
    assert_eq!(first_value(&for_program.opening_values), "");
}

#[tokio::test]
async fn each_part_of_a_record_has_its_own_present_value() {
    let world = World::new(json!({})).await;
    let options = json!({"xpath": "//disk[@used > 90]", "key": "@path"});
    world.subscribe(options).await;
    let disks = |var, tmp| {
        format!(
            "<c><h n='a'><disk path='/var' used='{var}'/><disk path='/tmp' used='{tmp}'/></h></c>"
        )
    };

    world.send(&disks(91, 92)).await;
    world.advance("1m");
    world.send(&disks(97, 98)).await;

    let mut values = Vec::new();
    for alert in world.alerts().await {
        let key = alert.key.unwrap();
        values.push(format!("{key} at {}", first_value(&alert.values)));
    }
    values.sort();
    assert_eq!(values, ["a:/tmp at 98", "a:/var at 97"]);
}

#[tokio::test]
async fn a_silence_holds_a_notice_that_already_waits() {
    let mut world = waiting_world(json!({}), "a=9").await;
    world.publish("a=9 b1=9 b2=9 c=9").await;
    let silence = world.silence(json!({"key": "b*", "for": "1h"})).await;
    assert_eq!(world.after("5m").await, "matched c");

    world.restart_after("10m").await;
    assert_eq!(world.publish("a=9 b1=9 b2=1 c=9 d=9").await, "matched d");
    assert_eq!(world.after("10m").await, "");

    // `b2` came and went under the silence, so it is never told.
    world.end_silence(silence).await;
    assert_eq!(world.told("main").await, "matched b1");
}

#[tokio::test]
async fn what_happened_in_a_stream_before_a_silence_is_told_after_it() {
    let world = World::new(json!({"mode": "stream"})).await;
    world.subscribe(json!({"interval": "5m"})).await;
    assert_eq!(world.publish("first=9").await, "matched first");
    assert_eq!(world.publish("before=9").await, "");

    world.silence(json!({"for": "1h"})).await;
    assert_eq!(world.publish("under=9").await, "");
    assert_eq!(world.after("10m").await, "");
    assert_eq!(world.after("1h").await, "matched before");
}

#[tokio::test]
async fn an_alert_that_can_no_longer_be_watched_is_told_as_cancelled() {
    let world = World::new(json!({})).await;
    let id = world.subscribe(json!({})).await;
    world.publish("a=9 b=99").await;

    world.edit(id, json!({"xpath": "//h[@load > 50]"})).await;
    let item = world.first_item("main").await;
    assert_eq!(item.status, Status::Cancelled);
    assert_eq!(item.key.as_deref(), Some("a"));
    assert_starts_with(item.message.unwrap(), "the subscription was edited");

    world
        .broker
        .views
        .delete_scope(&world.admin, "v", "")
        .await
        .unwrap();
    assert_eq!(world.told("main").await, "cancelled b");
}

#[tokio::test]
async fn a_report_is_not_all_clear_while_a_scope_has_no_data() {
    let world = World::new(json!({"stale_after": "10m"})).await;
    world.change_channel(json!({"format": "people"})).await;
    world.subscribe(json!({})).await;
    world.send_to("far", &hosts("x=1")).await.unwrap();
    world.advance("11m");

    world.publish("a=9").await;
    world.send(&hosts("a=1")).await;
    let subscription = world.first_item("main").await.subscription;
    assert_eq!(subscription.open, 0);
    assert_contains(subscription.warning.unwrap(), "\"far\"");
}

#[tokio::test]
async fn a_former_reader_neither_reads_old_reports_nor_gets_pending_ones() {
    let world = World::new(json!({"readers": ["ada"]})).await;
    let broker = &world.broker;
    let (ada, hers) = world.add_user("ada").await;
    world.subscribe_as(&ada, json!({"channels": [hers]})).await;

    // One report is delivered, and the next waits for a retry.
    world.publish("a=9").await;
    let delivered = world.first_report("ada").await.id.parse().unwrap();
    world.receiver.answer("ada", retry("503"));
    world.publish("a=9 b=9").await;
    assert_eq!(world.told("ada").await, "matched b");

    let close = spec(json!({"readers": []}));
    broker.views.change(&world.admin, "v", close).await.unwrap();
    world.receiver.recover("ada");
    world.advance("2m");
    assert_eq!(world.told("ada").await, "warning");

    let old_report = broker.reports.get(&ada, delivered).await.unwrap();
    assert!(old_report.items.is_empty());
    let streamed = broker
        .reports
        .next(&ada, None, &mut Default::default())
        .await
        .unwrap()
        .unwrap();
    assert_eq!(streamed.items[0].status, Status::Warning);
}

#[tokio::test]
async fn a_storm_leaves_room_to_name_a_stale_scope() {
    let world = World::new(json!({"stale_after": "10m"})).await;
    world.change_channel(json!({"max_items": 3})).await;
    world.subscribe(json!({})).await;
    world.send_to("quiet", &hosts("a=1")).await.unwrap();

    world.advance("9m");
    world.send(&hosts(&loads_of("h", 20, 9))).await;
    assert_eq!(
        world.after("2m").await,
        "matched h0, matched h1, stale quiet"
    );
}
