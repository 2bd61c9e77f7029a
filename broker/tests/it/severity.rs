//! Severities, their rises and falls, and critical news that does not wait.

use std::time::Duration;

use serde_json::{Value, json};
use xsieve_notifiers::Outcome;

use crate::data::{hosts, loads_of};
use crate::receiver::retry;
use crate::world::World;

fn two_thresholds() -> Value {
    json!({"critical_when": "@load > 20"})
}

/// It is 23:00, in quiet hours that end at 07:00.
async fn at_night() -> World {
    let world = World::new(json!({})).await;
    world
        .change_profile(json!({"interval": "5m", "quiet_hours": "22:00-07:00"}))
        .await;
    world.advance("11h");
    world
}

#[tokio::test]
async fn a_warning_that_turns_critical_in_quiet_hours_is_told_at_once() {
    let mut world = at_night().await;
    world.subscribe(two_thresholds()).await;
    world
        .subscribe(json!({"name": "Idle", "xpath": "//h[@load = 0]"}))
        .await;

    assert_eq!(world.publish("a=9 b=0").await, "");
    assert_eq!(world.after("3h").await, "");
    world.send(&hosts("a=30 b=0")).await;
    world.restart_after("1s").await;
    assert_eq!(
        world.told("main").await,
        "matched a, changed(warning>critical) a"
    );

    world.advance("10m");
    assert_eq!(world.publish("a=1 b=0").await, "restored(critical) a");
    assert_eq!(world.why_oldest().await.reason, "told");

    world.advance_to("2026-01-06T06:59:59Z");
    assert_eq!(world.told("main").await, "");
    assert_eq!(world.after("1s").await, "matched b");
}

#[tokio::test]
async fn a_person_reads_one_line_of_a_warning_that_turned_critical_unheard() {
    let world = at_night().await;
    world.change_channel(json!({"format": "people"})).await;
    world.subscribe(two_thresholds()).await;

    assert_eq!(world.publish("a=9").await, "");
    assert_eq!(world.publish("a=30").await, "matched(critical) a");
}

#[tokio::test]
async fn a_profile_can_have_critical_news_wait() {
    let world = at_night().await;
    world.change_profile(json!({"critical_waits": true})).await;
    world
        .subscribe(json!({"severity": "critical", "remind_after": null}))
        .await;

    assert_eq!(world.publish("a=9").await, "");
    assert_eq!(world.after("8h").await, "matched(critical) a");
}

#[tokio::test]
async fn a_storm_of_critical_news_is_gathered_and_delays_no_other() {
    let world = World::new(json!({})).await;
    world.change_profile(json!({"interval": "2m"})).await;
    world.subscribe(json!({"severity": "critical"})).await;
    world
        .subscribe(json!({"name": "Idle", "xpath": "//h[@load = 0]"}))
        .await;

    assert_eq!(world.publish("a=9").await, "matched(critical) a");
    assert_eq!(world.publish("a=9 b=9 z=0").await, "");
    world.advance("29s");
    assert_eq!(world.publish("a=9 b=9 c=9 z=0").await, "");
    let why = world.why().await;
    assert_eq!(why.until.unwrap().to_string(), "2026-01-05T12:00:30Z");
    assert_eq!(
        world.after("1s").await,
        "matched(critical) b, matched(critical) c"
    );

    world.advance("80s");
    assert_eq!(world.publish("a=9 b=9 z=0").await, "gone(critical) c");
    assert_eq!(world.after("10s").await, "matched z");
}

#[tokio::test]
async fn critical_news_passes_a_schedule_and_leaves_the_digest_its_time() {
    let world = World::new(json!({})).await;
    world
        .change_profile(json!({"schedule": "0 14 * * *"}))
        .await;
    world.subscribe(json!({"severity": "critical"})).await;
    world
        .subscribe(json!({"name": "Idle", "xpath": "//h[@load = 0]"}))
        .await;

    assert_eq!(world.publish("a=9 z=0").await, "matched(critical) a");
    assert_eq!(world.after("119m").await, "");
    assert_eq!(world.after("1m").await, "matched z");
}

#[tokio::test]
async fn critical_news_that_is_silenced_while_it_waits_wakes_nobody() {
    let world = at_night().await;
    world.subscribe(two_thresholds()).await;
    assert_eq!(world.publish("a=30").await, "matched(critical) a");
    assert_eq!(world.publish("a=30 b=30 c=9").await, "");

    world.silence(json!({"key": "b", "for": "1h"})).await;
    assert_eq!(world.after("59m").await, "");
    world.advance("1m");
    assert_eq!(world.after("2s").await, "matched(critical) b, matched c");
}

#[tokio::test]
async fn a_rise_undoes_an_acknowledgement_and_a_fall_does_not() {
    let world = World::new(json!({})).await;
    world
        .subscribe(json!({"critical_when": "@load > 20", "notify": ["matched", "restored"]}))
        .await;
    assert_eq!(world.publish("a=9").await, "matched a");
    world.acknowledge_as(&world.admin).await;

    world.send(&hosts("a=30")).await;
    let rise = world.first_item("main").await;
    assert_eq!(
        (rise.values[0].value.as_str(), rise.subscription.open),
        ("30", 1)
    );
    assert!(!world.alerts().await[0].acknowledged);

    world.acknowledge_as(&world.admin).await;
    assert_eq!(world.publish("a=9").await, "changed(critical>warning) a");
    assert!(world.alerts().await[0].acknowledged);
    assert_eq!(world.states().await, "a open");
}

#[tokio::test]
async fn an_unknown_value_is_no_fall() {
    let world = World::new(json!({})).await;
    world
        .subscribe(json!({"critical_when": "@temp > 90"}))
        .await;
    let at = |temp: &str| format!("<c><h n='a' load='9' temp='{temp}'/></c>");

    assert_eq!(world.publish_xml(&at("N/A")).await, "matched a");
    assert_eq!(
        world.publish_xml(&at("95")).await,
        "changed(warning>critical) a"
    );
    assert_eq!(world.publish_xml(&at("N/A")).await, "");
    assert_eq!(
        world.publish_xml(&at("50")).await,
        "changed(critical>warning) a"
    );
}

#[tokio::test]
async fn a_severity_can_be_read_from_the_record() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({"severity": "@level"})).await;
    let at = |level: &str| format!("<c><h n='a' load='9' level='{level}'/></c>");

    assert_eq!(world.publish_xml(&at("notice")).await, "matched(info) a");
    assert_eq!(
        world.publish_xml(&at(" CRIT ")).await,
        "changed(info>critical) a"
    );
    assert_eq!(world.publish_xml(&at("")).await, "");
    assert_eq!(
        world.publish_xml(&at("odd")).await,
        "changed(critical>warning) a"
    );
}

#[tokio::test]
async fn with_a_key_only_the_selected_parts_are_raised() {
    let world = World::new(json!({})).await;
    let disks =
        json!({"xpath": "//d[@used > 80]", "key": "@path", "critical_when": "d[@used > 95]"});
    world.subscribe(disks).await;

    let host = "<c><h n='a'><d path='/tmp' used='85'/><d path='/var' used='99'/></h></c>";
    assert_eq!(
        world.publish_xml(host).await,
        "matched a:/tmp, matched(critical) a:/var"
    );
}

#[tokio::test]
async fn a_pager_hears_from_its_severity_on_and_then_to_the_end() {
    let world = World::new(json!({"stale_after": "1d"})).await;
    world
        .change_channel(json!({"min_severity": "critical"}))
        .await;
    world.subscribe(two_thresholds()).await;

    assert_eq!(world.publish("a=9 b=9").await, "");
    assert!(
        world
            .why()
            .await
            .detail
            .contains("min_severity is critical")
    );
    assert_eq!(world.publish("a=30 b=9").await, "matched(critical) a");
    assert_eq!(
        world.publish("a=9 b=1").await,
        "changed(critical>warning) a"
    );
    assert_eq!(world.after("5h").await, "");
    assert_eq!(world.publish("a=1").await, "restored a");
    assert_eq!(world.after("1d").await, "stale");
}

#[tokio::test]
async fn a_subscription_that_is_too_slight_for_all_its_channels_says_so() {
    let world = World::new(json!({"stale_after": "1h"})).await;
    world
        .change_channel(json!({"min_severity": "critical"}))
        .await;
    let id = world.subscribe(json!({})).await;
    assert_eq!(world.publish("a=9").await, "");
    let shown = world
        .broker
        .subscriptions
        .get(&world.admin, id)
        .await
        .unwrap();
    assert!(shown.warning.unwrap().contains("below the min_severity"));

    world.edit(id, json!({"severity": "critical"})).await;
    assert_eq!(world.told("main").await, "matched(critical) a");
    world.edit(id, json!({"severity": "info"})).await;
    assert_eq!(world.publish("a=1").await, "restored(info) a");
    assert_eq!(world.after("1h").await, "");
}

#[tokio::test]
async fn a_rise_gives_the_first_channels_their_full_time_to_answer() {
    let world = World::new(json!({})).await;
    let boss = world
        .add_channel_with(&world.admin, "boss", json!({"min_severity": "critical"}))
        .await;
    let escalate = json!([{"after": "15m", "channels": [boss]}]);
    world
        .subscribe(json!({"critical_when": "@load > 20", "escalate": escalate}))
        .await;

    assert_eq!(world.publish("a=9").await, "matched a");
    assert_eq!(world.after("1h").await, "");
    assert_eq!(world.publish("a=30").await, "changed(warning>critical) a");
    world.advance("14m");
    assert_eq!(world.told("boss").await, "");
    world.advance("1m");
    assert_eq!(world.told("boss").await, "matched(critical) a");
}

#[tokio::test]
async fn flapping_does_not_hide_a_rise() {
    let world = World::new(json!({})).await;
    world
        .subscribe(json!({"critical_when": "@load > 20", "flapping": {"changes": 3}}))
        .await;
    for (loads, told) in [
        ("a=9", "matched a"),
        ("a=1", "restored a"),
        ("a=9", "flapping a"),
        ("a=30", "matched(critical) a"),
        ("a=1", ""),
        ("a=30", ""),
    ] {
        assert_eq!(world.publish(loads).await, told, "{loads}");
    }
}

#[tokio::test]
async fn critical_alerts_get_room_first_in_a_report_that_is_cut() {
    let world = World::new(json!({})).await;
    world.change_channel(json!({"max_items": 1})).await;
    world.subscribe(two_thresholds()).await;

    let loads = loads_of("h", 20, 9) + "z=30";
    assert_eq!(world.publish(&loads).await, "matched(critical) z");
}

#[tokio::test]
async fn every_item_has_the_runbook() {
    let world = World::new(json!({})).await;
    let runbook = "https://wiki.example.org/load";
    world.subscribe(json!({"runbook": runbook})).await;
    world.send(&hosts("a=9")).await;
    assert_eq!(
        world.first_item("main").await.subscription.runbook.unwrap(),
        runbook
    );
}

#[tokio::test]
async fn slips_are_refused() {
    let world = World::new(json!({})).await;
    for (options, cause) in [
        (
            json!({"severity": "critcal"}),
            "is not info, warning or critical",
        ),
        (json!({"critical_when": "@load >"}), "critical_when"),
        (
            json!({"runbook": "javascript:alert(1)"}),
            "runbook must be a link",
        ),
    ] {
        let refusal = world
            .try_subscribe_as(&world.admin, options)
            .await
            .unwrap_err();
        assert!(refusal.to_string().contains(cause), "{refusal}");
    }
}

#[tokio::test]
async fn a_channel_that_raises_its_severity_still_hears_the_end_of_a_trouble() {
    let world = World::new(json!({"stale_after": "1h"})).await;
    world.subscribe(json!({})).await;
    world.publish("a=1").await;
    assert_eq!(world.after("1h").await, "stale");

    world
        .change_channel(json!({"min_severity": "critical"}))
        .await;
    assert_eq!(world.publish("a=1").await, "fresh");
}

#[tokio::test]
async fn critical_news_that_was_lost_is_made_up_for_in_quiet_hours() {
    let world = at_night().await;
    world.subscribe(json!({"severity": "critical"})).await;
    world
        .receiver
        .answer("main", Outcome::Rejected("no".into()));
    world.publish("a=9").await;
    world.receiver.recover("main");

    assert_eq!(world.after("5m").await, "warning, matched(critical) a");
}

#[tokio::test]
async fn a_failing_channel_is_tried_each_minute_while_critical_news_waits() {
    let world = World::new(json!({})).await;
    world.subscribe(two_thresholds()).await;
    world.receiver.answer("main", retry("503"));
    assert_eq!(world.publish("a=9").await, "matched a");
    assert_eq!(world.after("70s").await, "matched a");

    // The last retry is ten minutes away, and the extra attempts must not spend it.
    world.publish("a=9 b=30").await;
    for _ in 0..5 {
        assert_eq!(world.after("1m").await, "matched a");
    }
    world.receiver.recover("main");
    assert_eq!(world.after("1m").await, "matched a | matched(critical) b");
}

#[tokio::test]
async fn critical_news_waits_as_long_as_its_receiver_asks() {
    let world = World::new(json!({})).await;
    world.subscribe(two_thresholds()).await;
    let busy = Outcome::Retry("429".into(), Some(Duration::from_secs(300)));
    world.receiver.answer("main", busy);
    world.publish("a=30").await;

    world.receiver.recover("main");
    assert_eq!(world.after("299s").await, "");
    assert_eq!(world.after("1s").await, "matched(critical) a");
}

#[tokio::test]
async fn the_explanation_names_quiet_hours_and_a_silence() {
    let world = at_night().await;
    world.subscribe(json!({})).await;
    world.publish("a=9").await;
    let detail = world.why().await.detail;
    assert!(detail.ends_with("waits out quiet hours"), "{detail}");

    world.silence(json!({"key": "b", "for": "1h"})).await;
    world.publish("a=9 b=9").await;
    assert_eq!(
        world.why().await.channels[0].detail,
        "news of it is held back"
    );
}
