//! A record's values over time.

use serde_json::{Value, json};
use xsieve_broker::{Result, Series};
use xsieve_testkit::{assert_contains, spec};

use crate::world::World;

pub async fn try_series(world: &World, query: Value) -> Result<Series> {
    let series = &world.broker.series;
    series.of_record(&world.admin, "v", &spec(query)).await
}

pub async fn series_of(world: &World, key: &str, field: &str) -> Series {
    let query = json!({"key": key, "field": field, "since": "7d"});
    try_series(world, query).await.unwrap()
}

/// Writes the points as `1 2 - 4`, with a dash where there is no value.
fn outline(series: &Series) -> String {
    let texts = series
        .points
        .iter()
        .map(|point| point.text.as_deref().unwrap_or("-"));
    Vec::from_iter(texts).join(" ")
}

async fn each_minute(world: &World, publications: &[&str]) {
    for loads in publications {
        world.advance("1m");
        world.publish(loads).await;
    }
}

#[tokio::test]
async fn a_snapshot_shows_absence_and_an_update_only_what_came() {
    for (mode, expected) in [
        ("snapshot", "1 1 - down 4"),
        ("update", "1 1 down 4"),
        ("stream", "1 1 down 4"),
    ] {
        let world = World::new(json!({"mode": mode})).await;
        each_minute(&world, &["a=1 b=7", "a=1 b=7", "b=8", "a=down", "a=4"]).await;
        for field in ["load", "@load"] {
            assert_eq!(
                outline(&series_of(&world, "a", field).await),
                expected,
                "{mode}"
            );
        }
    }
}

#[tokio::test]
async fn a_function_of_time_starts_before_the_period() {
    let world = World::new(json!({})).await;
    each_minute(&world, &["a=0", "a=60", "a=180", "a=60", "a=60"]).await;
    let rate = "rate(@load, '1m')";
    assert_eq!(outline(&series_of(&world, "a", rate).await), "- 1 2 1 0");

    let query = json!({"key": "a", "field": rate, "since": "150s", "until": "30s"});
    assert_eq!(outline(&try_series(&world, query).await.unwrap()), "2 1");
}

#[tokio::test]
async fn a_chart_ends_at_what_an_alert_shows() {
    let world = World::new(json!({})).await;
    let call = "deviation(change(@load, '2m'), '5m')";
    let options = json!({"xpath": "//h", "message": format!("{{{call}}}")});
    world.subscribe(options).await;
    for load in [3, 1, 4, 1, 5, 9, 2, 6, 5, 3] {
        each_minute(&world, &[&format!("a={load}")]).await;
    }
    let last = series_of(&world, "a", call).await.points.pop().unwrap();
    let shown: f64 = world.alerts().await[0]
        .message
        .as_ref()
        .unwrap()
        .parse()
        .unwrap();
    assert!(
        (last.value.unwrap() - shown).abs() < 1e-3,
        "{last:?} {shown}"
    );
}

#[tokio::test]
async fn an_outage_is_a_gap_and_one_late_publication_is_none() {
    let world = World::new(json!({})).await;
    for pause in ["1m", "1m", "2m", "1m", "10m", "1m"] {
        world.advance(pause);
        world.publish("a=1").await;
    }
    let points = series_of(&world, "a", "load").await.points;
    let gaps = Vec::from_iter(points.iter().map(|point| point.after_gap));
    assert_eq!(gaps, [false, false, false, false, true, false]);
}

#[tokio::test]
async fn an_empty_series_says_why() {
    let world = World::new(json!({})).await;
    each_minute(&world, &["a=1"]).await;
    for (key, field, cause) in [
        ("x", "load", "no record with the key \"x\""),
        ("a", "lod", "the field has no value"),
        ("a", "rate(@load, '5m')", "too little data"),
    ] {
        assert_contains(&series_of(&world, key, field).await.warnings[0], cause);
    }
}

#[tokio::test]
async fn a_doubtful_query_is_refused() {
    let world = World::new(json!({})).await;
    for scope in ["north", "south"] {
        world.send_to(scope, "<c><h n='a'/></c>").await.unwrap();
    }
    for (query, cause) in [
        (
            json!({"key": "a", "field": "load"}),
            "scope: this view has several",
        ),
        (
            json!({"scope": "north", "field": "load"}),
            "key: this view has records",
        ),
        (json!({"key": "a", "field": "load["}), "field:"),
        (
            json!({"key": "a", "field": "load", "since": "soon"}),
            "since:",
        ),
        (
            json!({"key": "a", "field": "load", "since": "1h", "until": "2h"}),
            "earlier",
        ),
    ] {
        let refusal = try_series(&world, query).await.unwrap_err();
        assert_contains(refusal.to_string(), cause);
    }
}
