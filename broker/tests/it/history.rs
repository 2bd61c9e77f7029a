//! Packing loses nothing, and thinning keeps the span.

use std::collections::BTreeMap;

use serde_json::json;
use xsieve_broker::{Coverage, Paging, Span, Time};
use xsieve_store::sql;
use xsieve_testkit::{assert_contains, span};

use crate::series::series_of;
use crate::world::World;

/// Each key's load.
type Loads = BTreeMap<String, u32>;

/// Publishes loads that wander, of hosts that come and go, and remembers them.
struct Publisher {
    random: fastrand::Rng,
    loads: Loads,
    published: Vec<(Time, Loads)>,
}

impl Publisher {
    fn of_hosts(count: usize) -> Self {
        Self {
            random: fastrand::Rng::with_seed(1),
            loads: (0..count)
                .map(|number| (format!("h{number}"), 1000))
                .collect(),
            published: Vec::new(),
        }
    }

    async fn publish_every(&mut self, world: &World, pause: &str, count: usize) {
        for _ in 0..count {
            let snapshot = self.next_snapshot();
            world.advance(pause);
            world.send(&xml_of(&snapshot)).await;
            self.published.push((world.broker.node.now(), snapshot));
            if self.published.len().is_multiple_of(16) {
                world.broker.packer.pack_due().await.unwrap();
            }
        }
        world.broker.packer.pack_due().await.unwrap();
    }

    /// One in eight repeats the one before.
    fn next_snapshot(&mut self) -> Loads {
        if let Some((_, last)) = self.published.last()
            && self.random.u8(..8) == 0
        {
            return last.clone();
        }
        for load in self.loads.values_mut() {
            *load += self.random.u32(..1000);
        }
        let mut snapshot = self.loads.clone();
        snapshot.retain(|_, _| self.random.u8(..10) > 0);
        snapshot
    }

    fn loads_of(&self, key: &str) -> Vec<(Time, Option<f64>)> {
        let load = |(at, loads): &(Time, Loads)| (*at, loads.get(key).map(|&load| load.into()));
        self.published.iter().map(load).collect()
    }
}

fn xml_of(loads: &Loads) -> String {
    let record = |(name, load)| format!("<h n='{name}' load='{load}' state='up'/>\n");
    format!("<c>\n{}</c>", String::from_iter(loads.iter().map(record)))
}

async fn charted(world: &World, key: &str, field: &str) -> Vec<(Time, Option<f64>)> {
    let series = series_of(world, key, field).await;
    series
        .points
        .iter()
        .map(|point| (point.at, point.value))
        .collect()
}

async fn coverage(world: &World) -> Coverage {
    let history = &world.broker.history;
    history.coverage(&world.admin, "v", None).await.unwrap()
}

async fn rows_in(world: &World, table: &str) -> i64 {
    let count = sql!(format!("SELECT count(*) FROM {table}"));
    world.broker.node.store().number(count).await.unwrap()
}

/// Downloads all that is listed, and checks it against what was published at its time.
async fn check_downloads(world: &World, publisher: &Publisher) -> usize {
    let history = &world.broker.history;
    let published: BTreeMap<Time, Loads> = publisher.published.iter().cloned().collect();
    let mut paging = Paging::first(50);
    let mut count = 0;
    loop {
        let page = history.list(&world.admin, "v", &paging).await.unwrap();
        for item in &page.items {
            let xml = history.download(&world.admin, "v", &item.id).await.unwrap();
            assert_eq!(
                String::from_utf8(xml).unwrap(),
                xml_of(&published[&item.at])
            );
        }
        count += page.items.len();
        paging.cursor = page.next;
        if paging.cursor.is_none() {
            return count;
        }
    }
}

#[tokio::test]
async fn packed_history_gives_back_every_value_and_every_byte() {
    for mode in ["snapshot", "update", "stream"] {
        let mut world = World::new(json!({"mode": mode})).await;
        let mut publisher = Publisher::of_hosts(30);
        publisher.publish_every(&world, "10s", 150).await;
        world.restart_after("0s").await;
        publisher.publish_every(&world, "10s", 130).await;
        assert_eq!(rows_in(&world, "history_runs").await, 1, "{mode}");

        for key in ["h0", "h17", "h9"] {
            let mut expected = publisher.loads_of(key);
            expected.retain(|(_, load)| mode == "snapshot" || load.is_some());
            assert_eq!(charted(&world, key, "load").await, expected, "{mode}");
        }
        assert!(check_downloads(&world, &publisher).await > 200);
        let coverage = coverage(&world).await;
        assert_eq!(
            (coverage.publications, coverage.warnings),
            (280, Vec::new())
        );
    }
}

#[tokio::test]
async fn over_its_size_the_old_is_thinned_and_the_span_stays() {
    let mut world = World::new(json!({})).await;
    world.settings.retention.history_bytes = 100_000;
    world.restart_after("0s").await;
    let mut publisher = Publisher::of_hosts(30);
    publisher.publish_every(&world, "1m", 720).await;

    let coverage = coverage(&world).await;
    assert!(
        coverage.bytes.unwrap() <= coverage.most_bytes,
        "{coverage:?}"
    );
    assert_eq!(coverage.from, Some(publisher.published[0].0));
    assert_contains(&coverage.warnings[0], "was thinned");
    let spacings = Vec::from_iter(coverage.periods.iter().map(|period| period.resolution));
    assert!(spacings.len() > 1 && spacings.is_sorted_by(|older, newer| older > newer));

    // What is left is true, and no further apart than it claims.
    let points = charted(&world, "h3", "load").await;
    let published = publisher.loads_of("h3");
    assert!(points.iter().all(|point| published.contains(point)));
    for pair in points.windows(2) {
        let period = coverage
            .periods
            .iter()
            .find(|period| period.to >= pair[1].0);
        let spacing = period.unwrap().resolution.unwrap_or(span("1m"));
        assert!(pair[1].0 - pair[0].0 <= spacing, "{pair:?} {spacing}");
    }
    assert_eq!(
        series_of(&world, "h3", "load").await.resolution,
        spacings[0]
    );
    check_downloads(&world, &publisher).await;
}

#[tokio::test]
async fn thinning_keeps_the_last_update_of_a_key_that_seldom_comes() {
    let mut world = World::new(json!({"mode": "update"})).await;
    world.settings.retention.history_bytes = 40_000;
    world.restart_after("0s").await;
    let mut publisher = Publisher::of_hosts(10);
    publisher.publish_every(&world, "10s", 37).await;
    world.publish("seldom=7").await;
    publisher.publish_every(&world, "10s", 500).await;

    assert!(coverage(&world).await.publications < 300);
    assert_eq!(charted(&world, "seldom", "load").await[0].1, Some(7.0));
}

#[tokio::test]
async fn a_new_field_has_a_history_at_once() {
    let world = World::new(json!({})).await;
    let mut publisher = Publisher::of_hosts(5);
    publisher.publish_every(&world, "10s", 70).await;

    world
        .put_view(json!({"fields": {"copy": "@load + 0"}}))
        .await;
    let outdated = series_of(&world, "h1", "copy").await;
    assert_contains(&outdated.warnings[0], "still has the former ones");
    world.broker.packer.pack_due().await.unwrap();
    assert_eq!(
        charted(&world, "h1", "copy").await,
        publisher.loads_of("h1")
    );
}

#[tokio::test]
async fn age_removes_all_but_the_current_snapshot() {
    let world = World::new(json!({})).await;
    let mut publisher = Publisher::of_hosts(30);
    publisher.publish_every(&world, "10s", 128).await;
    assert_eq!(rows_in(&world, "history_bases").await, 1);

    let end = world.broker.node.now() + Span::days(8);
    while world.broker.node.now() < end {
        world.advance("1d");
        world.broker.housekeeping.apply_retention().await.unwrap();
    }
    assert_eq!(check_downloads(&world, &publisher).await, 1);
    assert_eq!(rows_in(&world, "history_blocks").await, 0);
    assert_eq!(coverage(&world).await.publications, 0);

    // A new subscription still finds the current data.
    world.subscribe(json!({})).await;
    assert_contains(&world.told("main").await, "matched h");
}

#[tokio::test]
async fn a_deleted_view_leaves_no_history() {
    let world = World::new(json!({})).await;
    Publisher::of_hosts(30)
        .publish_every(&world, "10s", 70)
        .await;
    world.broker.views.delete(&world.admin, "v").await.unwrap();
    for table in ["history", "history_bases", "history_runs", "history_blocks"] {
        assert_eq!(rows_in(&world, table).await, 0, "{table}");
    }
}
