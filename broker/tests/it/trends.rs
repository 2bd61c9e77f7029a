//! Functions of time, through gaps, resets, restarts and changes of node.

use serde_json::{Value, json};
use xsieve_broker::{Backtest, Preview};
use xsieve_store::sql;
use xsieve_testkit::{assert_contains, spec};

use crate::data::{hosts, loads_of};
use crate::world::World;

const FAST: &str = "//h[rate(@load, '5m') > 1]";

async fn watching(mode: &str, options: Value) -> World {
    let world = World::new(json!({"mode": mode})).await;
    world.subscribe(options).await;
    world
}

/// Publishes the loads of `a`, a minute apart. It gives what was told of each, between bars.
async fn each_minute(world: &World, loads: &str) -> String {
    let mut told = Vec::new();
    for load in loads.split_whitespace() {
        world.advance("1m");
        told.push(world.publish(&format!("a={load}")).await);
    }
    told.join("|")
}

/// Subscribes so that the one alert's message has the value of `call`.
async fn show(world: &World, call: &str) {
    let options = json!({"xpath": "//h", "message": format!("{{format-number({call}, '0.###')}}")});
    world.subscribe(options).await;
}

async fn shown(world: &World) -> Vec<String> {
    let alerts = world.alerts().await;
    alerts
        .into_iter()
        .filter_map(|alert| alert.message)
        .collect()
}

async fn preview(world: &World, xpath: &str) -> Preview {
    let draft = spec(json!({"xpath": xpath}));
    world
        .broker
        .previews
        .preview(&world.admin, "v", draft)
        .await
        .unwrap()
}

async fn backtest(world: &World, xpath: &str) -> Backtest {
    let draft = spec(json!({"xpath": xpath}));
    world
        .broker
        .previews
        .backtest(&world.admin, "v", draft)
        .await
        .unwrap()
}

async fn entries_in_log(world: &World) -> i64 {
    let count = sql!("SELECT count(*) FROM series_log");
    world.broker.node.store().number(count).await.unwrap()
}

/// Each call has its value after the loads `10 70 70 150 30 50`.
const CALLS: [(&str, &str); 10] = [
    ("previous(@load)", "30"),
    ("change(@load, '3m')", "-20"),
    ("rate(@load, '3m')", "0.722"),
    ("avg-over(@load, '3m')", "75"),
    ("min-over(@load, '3m')", "30"),
    ("max-over(@load, '3m')", "150"),
    ("time-until(@load, 100, '1m')", "150"),
    ("time-until(@load, @load + 40, '1m')", "120"),
    ("deviation(@load, '3m')", "-0.549"),
    ("max-over(change(@load, '1m'), '3m')", "80"),
];

async fn show_all(world: &World) {
    for (call, _) in CALLS {
        show(world, call).await;
    }
}

#[tokio::test]
async fn a_function_gives_the_same_whether_it_was_live_restarted_or_is_new() {
    let loads = ["10", "70", "70", "150", "30", "50"];
    let expected = CALLS.map(|(_, value)| value);
    for mode in ["snapshot", "update"] {
        for way in ["live", "restarted", "new"] {
            let mut world = World::new(json!({"mode": mode})).await;
            if way != "new" {
                show_all(&world).await;
            }
            for load in loads {
                if way == "restarted" {
                    world.restart_after("0s").await;
                }
                each_minute(&world, load).await;
            }
            if way == "new" {
                show_all(&world).await;
            }
            assert_eq!(shown(&world).await, expected, "{mode}, {way}");
        }
    }
}

#[tokio::test]
async fn a_rate_opens_and_ends_alerts_across_a_reset() {
    for mode in ["snapshot", "update"] {
        let world = watching(mode, json!({"xpath": "//h[rate(@load, '2m') > 1]"})).await;
        let told = each_minute(&world, "1000 1030 1200 1300 90 100").await;
        assert_eq!(told, "||matched a|||restored a", "{mode}");
    }
}

#[tokio::test]
async fn a_counter_that_stands_still_ends_its_alert() {
    let world = watching("snapshot", json!({"xpath": "//h[rate(@load, '2m') > 1]"})).await;
    assert_eq!(
        each_minute(&world, "0 500 500 500").await,
        "|matched a||restored a"
    );
}

#[tokio::test]
async fn too_little_data_opens_no_alert() {
    for xpath in [
        "//h[@load != previous(@load)]",
        "//h[not(rate(@load, '5m') > 1)]",
        "//h[avg-over(@load, '1h') > 5]",
        "count(//h[rate(@load, '5m') > 1]) = 0",
    ] {
        let world = watching("snapshot", json!({"xpath": xpath})).await;
        assert_eq!(each_minute(&world, "9").await, "", "{xpath}");
    }
}

#[tokio::test]
async fn a_gap_or_an_unknown_value_ends_no_alert() {
    for (options, key) in [
        (json!({"xpath": FAST}), " a"),
        (
            json!({"xpath": FAST, "clear": "not(rate(@load, '5m') > 0.5)"}),
            " a",
        ),
        (json!({"xpath": format!("count({FAST}) > 0")}), ""),
        (
            json!({"xpath": "//h[boolean(round(rate(@load, '5m')))]"}),
            " a",
        ),
        (
            json!({"xpath": "//h[format-number(rate(@load, '5m'), '0') != '0']"}),
            " a",
        ),
    ] {
        let mut world = watching("snapshot", options).await;
        assert_eq!(
            each_minute(&world, "0 500 N/A").await,
            format!("|matched{key}|")
        );
        assert_eq!(world.publish_xml("<c><h n='a'/></c>").await, "");

        world.restart_after("1h").await;
        assert_eq!(
            each_minute(&world, "9000 9001").await,
            format!("|restored{key}")
        );
    }
}

#[tokio::test]
async fn a_call_without_values_does_not_hold_an_alert_that_another_value_opened() {
    let xpath = "//h[@load > 5 or rate(@errors, '5m') > 1]";
    let world = watching("snapshot", json!({"xpath": xpath})).await;
    assert_eq!(each_minute(&world, "9 1").await, "matched a|restored a");
}

#[tokio::test]
async fn a_gap_ends_no_alert_that_opened_before_its_call_had_values() {
    let xpath = "//h[@load < 5 or rate(@load, '5m') > 1]";
    let world = watching("snapshot", json!({"xpath": xpath})).await;
    assert_eq!(each_minute(&world, "0 500").await, "matched a|");
    world.advance("30m");
    assert_eq!(each_minute(&world, "9000 9001").await, "|restored a");
}

#[tokio::test]
async fn a_spike_that_leaves_the_window_is_no_crossing() {
    let xpath = "//h[time-until(@load, 100, '10m') < 60]";
    let world = watching("snapshot", json!({"xpath": xpath})).await;
    let told = each_minute(&world, &format!("120 {}", "20 ".repeat(12))).await;
    assert_eq!(told.replace('|', ""), "");
}

#[tokio::test]
async fn a_value_from_long_ago_is_not_the_previous_one() {
    let world = watching(
        "snapshot",
        json!({"xpath": "//h[@load != previous(@load)]"}),
    )
    .await;
    each_minute(&world, "1").await;
    world.advance("5d");
    assert_eq!(each_minute(&world, "2 3").await, "|matched a");
}

#[tokio::test]
async fn a_new_call_starts_from_only_what_a_live_one_saw() {
    let fields = json!({"share": "@load div sum(../h/@load)"});
    let world =
        World::new(json!({"mode": "update", "remove": "@load = 0", "fields": fields})).await;
    each_minute(&world, "7").await;
    world
        .broker
        .views
        .delete_scope(&world.admin, "v", "")
        .await
        .unwrap();
    for loads in ["a=50 b=150", "a=0", "a=50 b=150"] {
        world.advance("1m");
        world.publish(loads).await;
    }

    let xpath = "//h[min-over(@load, '4m') = 50][min-over(@share, '4m') = 1]\
        [max-over(sum(../h/@load), '4m') = 50]";
    world.subscribe(json!({"xpath": xpath})).await;
    assert_eq!(world.told("main").await, "matched a");
}

#[tokio::test]
async fn repeated_snapshots_do_not_shorten_a_plain_backtest() {
    let mut world = World::new(json!({})).await;
    world.settings.limits.preview_bytes = 200;
    world.restart_after("0s").await;
    each_minute(&world, &format!("9 {}", "1 ".repeat(10))).await;
    assert_eq!(backtest(&world, "//h[@load > 5]").await.alerts, 1);
}

#[tokio::test]
async fn each_key_and_scope_has_its_own_series() {
    let world = watching("snapshot", json!({"xpath": "//h[@load > previous(@load)]"})).await;
    world.send_to("x", &hosts("a=1 b=5 a=9")).await.unwrap();
    world.send_to("y", &hosts("a=5 b=1")).await.unwrap();
    world.send_to("x", &hosts("b=3 a=3")).await.unwrap();
    assert_eq!(world.told("main").await, "matched a");
    world.send_to("y", &hosts("a=3 b=3")).await.unwrap();
    assert_eq!(world.told("main").await, "matched b");
}

#[tokio::test]
async fn in_a_stream_each_record_follows_the_last_of_its_key() {
    let world = watching(
        "stream",
        json!({"xpath": "//h[@load > 2 * previous(@load)]"}),
    )
    .await;
    assert_eq!(world.publish("a=1 b=9 a=5 b=9 a=6").await, "matched a");
}

#[tokio::test]
async fn a_call_on_the_whole_document_follows_it() {
    let world = watching(
        "snapshot",
        json!({"xpath": "change(count(/c/h), '5m') < -1"}),
    )
    .await;
    assert_eq!(world.publish("a=1 b=1 c=1").await, "");
    assert_eq!(each_minute(&world, "1").await, "matched");
}

#[tokio::test]
async fn a_watched_value_changes_only_from_one_number_to_another() {
    let options = json!({"xpath": "//h", "watch": "change(@load, '1m')"});
    let world = watching("snapshot", options).await;
    let told = each_minute(&world, "1 2 3 N/A 5 6 9").await;
    assert_eq!(told, "matched a||||||changed a");
}

#[tokio::test]
async fn an_alert_shows_the_rate_that_it_opened_with_and_the_present_one() {
    let world = watching("snapshot", json!({"xpath": FAST})).await;
    each_minute(&world, "0 600 600").await;
    let alert = json!(world.alerts().await.remove(0));
    assert_eq!(
        alert["values"],
        json!([{"name": "rate(@load, '5m')", "value": "5"}])
    );
    assert_contains(alert.to_string(), r#""value":"10""#);
}

#[tokio::test]
async fn a_new_subscription_a_preview_and_a_backtest_agree_with_the_live_one() {
    let xpath = "//h[rate(@load, '2m') > 1]";
    let loads = "0 500 500 500 501 900 20 20 20 400";
    let live = watching("snapshot", json!({"xpath": xpath})).await;
    let told = each_minute(&live, loads).await;
    assert_eq!(told.matches("matched").count(), 3);

    let late = World::new(json!({})).await;
    each_minute(&late, loads).await;
    assert_eq!(backtest(&late, xpath).await.alerts, 3);
    assert_eq!(
        preview(&late, xpath).await.items[0].values[0].value,
        "3.167"
    );
    late.subscribe(json!({"xpath": xpath})).await;
    assert_eq!(late.told("main").await, "matched a");
}

#[tokio::test]
async fn an_edit_of_a_threshold_keeps_the_series_even_without_a_history() {
    let world = World::new(json!({})).await;
    let id = world
        .subscribe(json!({"xpath": "//h[rate(@load, '5m') > 100]"}))
        .await;
    each_minute(&world, "0 600").await;
    let forget = sql!("DELETE FROM history WHERE id NOT IN (SELECT latest FROM scopes)");
    world.broker.node.store().write(forget).await.unwrap();

    world.edit(id, json!({"xpath": FAST})).await;
    assert_eq!(world.told("main").await, "matched a");
}

#[tokio::test]
async fn an_edited_field_starts_its_series_again_from_the_history() {
    let world = World::new(json!({"fields": {"x": "@load * 1"}})).await;
    show(&world, "change(@x, '5m')").await;
    each_minute(&world, "1 2").await;
    world
        .put_view(json!({"fields": {"x": "@load * 1000"}}))
        .await;
    each_minute(&world, "3").await;
    assert_eq!(shown(&world).await, ["2000"]);
}

#[tokio::test]
async fn a_publication_that_fails_leaves_no_sample() {
    let view = json!({"mode": "update", "fields": {"x": crate::data::COSTLY_XPATH}});
    let world = World::new(view).await;
    show(&world, "previous(@load)").await;
    each_minute(&world, "1").await;

    let failing = format!(
        "<c><h n='a' load='2'/><h n='b'>{}</h></c>",
        "<m/>".repeat(3000)
    );
    let refusal = world.send_to("", &failing).await.unwrap_err();
    assert_contains(
        refusal.to_string(),
        "the view's field x exceeds its step budget",
    );
    each_minute(&world, "3").await;
    assert_eq!(shown(&world).await, ["1"]);
}

#[tokio::test]
async fn nodes_that_take_turns_follow_one_series() {
    let mut world = World::new(json!({})).await;
    show(&world, "avg-over(@load, '1h')").await;
    // Only PostgreSQL can be shared. On SQLite each turn is a restart.
    let mut other = None;
    if world.broker.node.store().is_shared() {
        other = Some(world.open_broker().await.unwrap());
    }
    for minute in 0..=50 {
        match &mut other {
            Some(other) => std::mem::swap(&mut world.broker, other),
            None if minute % 10 == 0 => world.restart_after("0s").await,
            None => {}
        }
        each_minute(&world, &minute.to_string()).await;
    }
    assert_eq!(shown(&world).await, ["25"]);
    assert!(entries_in_log(&world).await < 45);
}

#[tokio::test]
async fn what_nobody_needs_is_forgotten() {
    let world = World::new(json!({})).await;
    let id = world.subscribe(json!({"xpath": FAST})).await;
    let bytes_in_log = async || {
        let sum = sql!("SELECT coalesce(sum(length(body)), 0) FROM series_log");
        world.broker.node.store().number(sum).await.unwrap()
    };
    world.send(&hosts(&loads_of("job", 1000, 1))).await;
    assert!(bytes_in_log().await > 1000);
    world.advance("1h");
    each_minute(&world, "1").await;
    assert!(bytes_in_log().await < 100);

    world.unsubscribe(id).await;
    each_minute(&world, "2 3").await;
    assert!(bytes_in_log().await < 10);

    world
        .broker
        .views
        .delete_scope(&world.admin, "v", "")
        .await
        .unwrap();
    assert_eq!(entries_in_log(&world).await, 0);
}

#[tokio::test]
async fn a_damaged_log_stops_nothing_but_the_series_so_far() {
    let mut world = watching("snapshot", json!({"xpath": FAST})).await;
    each_minute(&world, "0").await;
    let damage = sql!("UPDATE series_log SET body = ?", vec![7_u8]);
    world.broker.node.store().write(damage).await.unwrap();

    world.restart_after("0s").await;
    each_minute(&world, "1").await;
    world.restart_after("0s").await;
    assert_eq!(each_minute(&world, "900").await, "matched a");
}

#[tokio::test]
async fn an_owner_without_room_is_told_and_stops_no_call_for_others() {
    let mut world = World::new(json!({})).await;
    world.settings.limits.series_per_user = 3;
    world.restart_after("0s").await;
    let (ada, to_ada) = world.add_user("ada").await;
    let (bob, to_bob) = world.add_user("bob").await;
    for xpath in ["//h[previous(@load) > 5]", FAST] {
        world
            .subscribe_as(&ada, json!({"xpath": xpath, "channels": [to_ada]}))
            .await;
    }
    world
        .subscribe_as(&bob, json!({"xpath": FAST, "channels": [to_bob]}))
        .await;

    world.publish("a=0 b=0").await;
    assert_eq!(world.told("ada").await, "over_budget");
    world.advance("1m");
    world.publish("a=600 b=0").await;
    assert_eq!(world.told("bob").await, "matched a");
    assert_eq!(world.told("ada").await, "");
}

#[tokio::test]
async fn each_distinct_call_counts_once_in_its_owners_memory() {
    let mut world = World::new(json!({})).await;
    world.settings.limits.compiled_bytes_per_user = 3 << 19;
    world.restart_after("0s").await;
    let (ada, channel) = world.add_user("ada").await;
    let options = |xpath| json!({"xpath": xpath, "channels": [channel]});
    world.subscribe_as(&ada, options(FAST)).await;
    world
        .subscribe_as(&ada, options("//h[rate(./@load, '300s') > 2]"))
        .await;

    let refusal = world
        .try_subscribe_as(&ada, options("//h[rate(@load, '6m') > 1]"))
        .await;
    assert_contains(
        refusal.unwrap_err().to_string(),
        "each distinct function of time",
    );
}

#[tokio::test]
async fn a_lack_of_data_is_explained() {
    let world = World::new(json!({})).await;
    let xpath = "//h[avg-over(@load, '1h') > 5]";
    let id = world.subscribe(json!({"xpath": xpath})).await;
    world.publish("a=9 b=9").await;

    let lack =
        "has too little data for 2 of the 2 records that have had a value: it needs a number now";
    assert_contains(preview(&world, xpath).await.warnings.join("; "), lack);
    assert_contains(backtest(&world, xpath).await.warnings.join("; "), lack);
    let why = world
        .broker
        .explanations
        .of_subscription(&world.admin, id, None)
        .await;
    assert_contains(why.unwrap().detail, lack);

    let warnings = preview(&world, "//h[rate(load, '5m') > 5]")
        .await
        .warnings
        .join("; ");
    assert_contains(&warnings, "did you mean `@load`?");
    assert_contains(&warnings, "has no values, as `load` is no number");
}

#[tokio::test]
async fn a_window_that_is_too_short_is_a_warning_and_one_gap_is_none() {
    let world = World::new(json!({})).await;
    let clear = "rate(@load, '30s') < 1";
    let short = world.subscribe(json!({"clear": clear})).await;
    let long = world.subscribe(json!({"xpath": FAST})).await;
    let warning = async |id| {
        let subscription = world.broker.subscriptions.get(&world.admin, id).await;
        subscription.unwrap().warning
    };

    each_minute(&world, "1 1 1").await;
    world.advance("1h");
    each_minute(&world, "1").await;
    assert_eq!(
        warning(short).await.unwrap(),
        "`rate(@load, '30s')` gives nothing in the view \"v\", where data comes only about every \
         1m. Give it a longer window."
    );
    assert_eq!(warning(long).await, None);

    world
        .edit(short, json!({"clear": "rate(@load, '2m') < 1"}))
        .await;
    assert_eq!(warning(short).await, None);
}

#[tokio::test]
async fn a_preview_looks_for_a_call_s_names_in_all_records() {
    let world = World::new(json!({})).await;
    world
        .send("<c><h n='a'/><h n='b' load='1' limit='9'/></c>")
        .await;
    let warnings = preview(&world, "//h[time-until(@load, @limt, '1h') < 60]")
        .await
        .warnings;
    assert_contains(&warnings[0], "`@limt` does not occur");
    assert!(!warnings.concat().contains("`@load` does not occur"));
}

#[tokio::test]
async fn a_scope_out_of_sight_does_not_hide_what_the_others_lack() {
    let world = World::new(json!({"stale_after": "5m"})).await;
    let id = world
        .subscribe(json!({"xpath": "//h[rate(@lod, '5m') > 1]"}))
        .await;
    world.send_to("dead", &hosts("a=1")).await.unwrap();
    world.after("6m").await;
    world.publish("a=1").await;

    let explanations = &world.broker.explanations;
    let why = explanations
        .of_subscription(&world.admin, id, None)
        .await
        .unwrap();
    assert_contains(&why.detail, "It cannot see the scope \"dead\"");
    assert_contains(&why.detail, "`@lod` is no number");
}

#[tokio::test]
async fn a_message_has_few_digits_and_says_when_its_value_is_unknown() {
    let options = json!({"xpath": FAST, "message": "{rate(@load, '5m')} a second"});
    let world = watching("snapshot", options).await;
    each_minute(&world, "0 100").await;
    assert_eq!(shown(&world).await, ["1.66667 a second"]);
    each_minute(&world, "N/A").await;
    assert_eq!(
        shown(&world).await,
        ["No value now. Earlier: 1.66667 a second"]
    );
}
