//! The sample of a view's records, from which the builder takes its fields and their ranges.

use serde_json::json;
use xsieve_broker::SampleSize;

use crate::world::World;

const SIZE: SampleSize = SampleSize {
    leading: 2,
    searched: 1600,
};

/// Each host's load is its number, and only `h1401` has a GPU.
fn hosts(count: usize) -> String {
    let host = |number| {
        let gpu = if number == 1401 { "gpu='hot'" } else { "" };
        format!("<h n='h{number:04}' load='{number}' {gpu}/>")
    };
    format!("<c>{}</c>", (0..count).map(host).collect::<String>())
}

async fn sampled_keys(world: &World) -> (Vec<String>, bool) {
    let previews = &world.broker.previews;
    let samples = previews.samples(&world.admin, "v", SIZE).await.unwrap();
    let keys = samples.records.into_iter().filter_map(|sample| sample.key);
    (keys.collect(), samples.is_partial)
}

#[tokio::test]
async fn a_later_record_is_sampled_if_it_adds_a_field_or_widens_a_range() {
    for mode in ["snapshot", "update"] {
        let world = World::new(json!({"mode": mode})).await;
        world.send(&hosts(1500)).await;

        let (keys, is_partial) = sampled_keys(&world).await;
        assert_eq!(keys, ["h0000", "h0001", "h1401", "h1499"], "{mode}");
        assert!(!is_partial, "{mode}");
    }
}

#[tokio::test]
async fn a_sample_says_so_if_it_has_not_looked_at_every_record() {
    let world = World::new(json!({})).await;
    world.send(&hosts(1601)).await;

    let (keys, is_partial) = sampled_keys(&world).await;
    assert_eq!(keys.last().unwrap(), "h1599");
    assert!(is_partial);
}
