//! Reports end on the truth.

use serde_json::json;
use xsieve_notifiers::{Reading, Status};

use crate::world::{World, hosts, loads_of, spec};

fn load(readings: &[Reading]) -> &str {
    readings.first().map_or("", |reading| &reading.value)
}

/// With a report just made, so that what follows waits for the interval.
async fn waiting_world(channel: serde_json::Value, first: &str) -> World {
    let world = World::new(json!({})).await;
    world.change_channel(channel).await;
    world.profile(json!({"interval": "5m"})).await;
    world.subscribe(json!({})).await;
    world.publish(first).await;
    world
}

#[tokio::test]
async fn a_person_gets_one_line_a_key_in_its_present_state() {
    let world = waiting_world(json!({"format": "people"}), "a=9").await;
    world.publish("a=1 b=9").await;
    world.publish("a=9 b=1").await;
    world.advance("5m");
    let items = world.reports("main").await.remove(0).items;
    let lines: Vec<_> = items
        .iter()
        .map(|item| {
            (
                item.key.as_deref().unwrap(),
                item.status,
                item.came_and_went,
            )
        })
        .collect();
    assert_eq!(
        lines,
        [("a", Status::Matched, true), ("b", Status::Restored, true)]
    );
    let outdated = world
        .broker
        .explain_alert(&world.admin, world.alerts().await[0].id)
        .await
        .unwrap();
    assert_eq!(
        outdated.deliveries.len(),
        2,
        "the line speaks for the first alert too"
    );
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
    for format in ["people", "program"] {
        let channel = json!({"format": format, "max_items": 50});
        let world =
            waiting_world(channel, &(loads_of("fine", 20, 9) + &loads_of("wn", 60, 9))).await;
        world
            .publish(&(loads_of("fine", 20, 1) + &loads_of("wn", 60, 1)))
            .await;
        world
            .publish(&(loads_of("fine", 20, 1) + &loads_of("wn", 60, 9)))
            .await;
        world.advance("5m");
        let report = world.reports("main").await.remove(0);
        assert_eq!(report.items.len(), 50);
        assert!(
            report
                .items
                .iter()
                .all(|item| item.status == Status::Matched),
            "{format}"
        );
        let outdated = if format == "program" { 60 } else { 0 };
        assert_eq!(
            (
                report.omitted[&Status::Matched],
                report.omitted[&Status::Restored]
            ),
            (10, 20 + outdated)
        );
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
        world
            .subscribe(json!({"remind_after": "1m", "message": "now {@load}"}))
            .await;
        world.publish("a=10 b=9").await;
        world.advance("10s");
        world.publish("a=99 b=9").await;
        world.advance("1m");
        let mut items = world.reports("main").await.remove(0).items;
        items.sort_by_key(|item| item.key.clone());
        assert_eq!(
            (load(&items[0].values), load(&items[0].opening_values)),
            ("99", "10"),
            "{mode}"
        );
        assert_eq!(items[0].message.as_deref(), Some("now 99"));
        assert_eq!(
            (load(&items[1].values), load(&items[1].opening_values)),
            ("9", "")
        );
        let listed = world.alerts().await.remove(0);
        assert_eq!(
            (load(&listed.values), load(&listed.opening_values)),
            ("99", "10")
        );
    }
}

#[tokio::test]
async fn news_that_waited_has_present_values_for_a_person_and_its_own_for_a_program() {
    for (format, expected) in [("people", ("99", "10")), ("program", ("10", ""))] {
        let world = waiting_world(json!({"format": format}), "a=9").await;
        world.publish("a=9 b=10").await;
        world.advance("1m");
        world.publish("a=9 b=99").await;
        world.advance("4m");
        let item = world.reports("main").await.remove(0).items.remove(0);
        assert_eq!((load(&item.values), load(&item.opening_values)), expected);
    }
}

#[tokio::test]
async fn each_part_of_a_record_has_its_own_present_value() {
    let world = World::new(json!({})).await;
    world
        .subscribe(json!({"xpath": "//disk[@used > 90]", "key": "@path"}))
        .await;
    let disks = |var, tmp| {
        format!(
            "<c><h n='a'><disk path='/var' used='{var}'/><disk path='/tmp' used='{tmp}'/></h></c>"
        )
    };
    world.publish_to("", &disks(91, 92)).await.unwrap();
    world.advance("1m");
    world.publish_to("", &disks(97, 98)).await.unwrap();
    let alerts = world.alerts().await;
    let mut values: Vec<_> = alerts
        .iter()
        .map(|alert| (alert.key.as_deref().unwrap(), load(&alert.values)))
        .collect();
    values.sort();
    assert_eq!(values, [("a:/tmp", "98"), ("a:/var", "97")]);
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
    world
        .broker
        .delete_silence(&world.admin, silence)
        .await
        .unwrap();
    assert_eq!(
        world.told("main").await,
        "matched b1",
        "b2 came and went under the silence"
    );
}

#[tokio::test]
async fn what_happened_in_a_stream_before_a_silence_is_told_after_it() {
    let world = World::new(json!({"mode": "stream"})).await;
    world.subscribe(json!({"interval": "5m"})).await;
    assert_eq!(
        world.publish("first=9").await + &world.publish("before=9").await,
        "matched first"
    );
    world.silence(json!({"for": "1h"})).await;
    assert_eq!(
        world.publish("under=9").await + &world.after("10m").await,
        ""
    );
    assert_eq!(world.after("1h").await, "matched before");
}

#[tokio::test]
async fn an_alert_that_can_no_longer_be_watched_is_told_as_cancelled() {
    let world = World::new(json!({})).await;
    let id = world.subscribe(json!({})).await;
    world.publish("a=9 b=99").await;
    world.edit(id, json!({"xpath": "//h[@load > 50]"})).await;
    let item = world.reports("main").await.remove(0).items.remove(0);
    assert_eq!(
        (item.status, item.key.as_deref()),
        (Status::Cancelled, Some("a"))
    );
    assert!(
        item.message
            .unwrap()
            .starts_with("the subscription was edited")
    );
    world
        .broker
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
    world.publish_to("far", &hosts("x=1")).await.unwrap();
    world.advance("11m");
    world.publish("a=9").await;
    world.publish_to("", &hosts("a=1")).await.unwrap();
    let state = world
        .reports("main")
        .await
        .remove(0)
        .items
        .remove(0)
        .subscription;
    assert!(state.open == 0 && state.warning.unwrap().contains("\"far\""));
}

#[tokio::test]
async fn a_former_reader_neither_reads_old_reports_nor_gets_pending_ones() {
    let world = World::new(json!({"readers": ["ada"]})).await;
    let (ada, channel) = world.user("ada").await;
    world
        .subscribe_as(&ada, json!({"channels": [channel]}))
        .await
        .unwrap();
    world.publish("a=9").await;
    let delivered = world.reports("ada").await.remove(0).id.parse().unwrap();
    world.answer(
        "ada",
        Some(xsieve_notifiers::Outcome::Retry("503".into(), None)),
    );
    world.publish("a=9 b=9").await;
    assert_eq!(world.told("ada").await, "matched b");

    world
        .broker
        .change_view(&world.admin, "v", spec(json!({"readers": []})))
        .await
        .unwrap();
    world.answer("ada", None);
    world.advance("2m");
    assert_eq!(world.told("ada").await, "warning");
    assert!(
        world
            .broker
            .report(&ada, delivered)
            .await
            .unwrap()
            .items
            .is_empty()
    );
    let (_, streamed) = world
        .broker
        .next_report(&ada, None, 0)
        .await
        .unwrap()
        .unwrap();
    assert_eq!(streamed.items[0].status, Status::Warning);
}
