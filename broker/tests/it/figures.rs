//! The numbers and times in what people read.

use serde_json::{Value, json};
use xsieve_notifiers::{Report, chat_text};
use xsieve_templates::Templates;
use xsieve_testkit::assert_contains;

use crate::world::World;

fn text_of(report: &Report) -> String {
    let templates = Templates::new(None).unwrap();
    chat_text(report, &templates, usize::MAX).unwrap()
}

async fn last_report(world: &World) -> Report {
    world.reports("main").await.pop().unwrap()
}

/// Publishes one host with these attributes, and gives the report that a subscription makes of it.
async fn report_on(subscription: Value, attributes: &str) -> Report {
    let world = World::new(json!({})).await;
    world.subscribe(subscription).await;
    world.send(&format!("<c><h n='a' {attributes}/></c>")).await;
    last_report(&world).await
}

async fn assert_reads(test: &str, attributes: &str, expected: &str) {
    let report = report_on(json!({"xpath": format!("//h[{test}]")}), attributes).await;
    assert_contains(text_of(&report), &format!("a: {expected} ("));
}

#[tokio::test]
async fn numbers_are_rounded_and_have_their_units() {
    assert_reads("@load > 5", "load='7.23456789'", "load ≈ 7.235").await;
    assert_reads("@load > 5", "load='7.20'", "load = 7.20").await;
    assert_reads("@rows > 5", "rows='1e11'", "rows = 100,000,000,000").await;
    assert_reads(
        "@up_seconds > 5",
        "up_seconds='5400'",
        "up_seconds = 90 min",
    )
    .await;
    assert_reads(
        "@full_percent > 5",
        "full_percent='93'",
        "full_percent = 93%",
    )
    .await;
    assert_reads(
        "@free_bytes div @size_bytes < 0.1",
        "free_bytes='1e11' size_bytes='4e12'",
        "free_bytes ≈ 93.13 GiB, size_bytes ≈ 3.638 TiB",
    )
    .await;
}

#[tokio::test]
async fn a_size_is_counted_as_its_threshold_is() {
    let free = "free='31457280 KiB'";
    assert_reads("bytes(@free) < bytes('50 GiB')", free, "free = 30 GiB").await;
    assert_reads("bytes(@free) < bytes('50 GB')", free, "free ≈ 32.21 GB").await;
}

#[tokio::test]
async fn rounding_never_reaches_a_threshold_or_the_value_that_is_compared() {
    assert_reads("@load > 5", "load='5.0000412'", "load ≈ 5.00004").await;
    assert_reads("@load < 2 * 2.5", "load='4.9999612'", "load ≈ 4.99996").await;
    assert_reads(
        "@load > @most",
        "load='8.0000412' most='8'",
        "load ≈ 8.00004, most = 8",
    )
    .await;

    let graded = json!({"xpath": "//h[@load > 5]", "critical_when": "@load > 20"});
    let report = report_on(graded, "load='20.000412'").await;
    assert_contains(text_of(&report), "CRITICAL, new: a: load ≈ 20.0004 (");
    assert_eq!(report.items[0].values[0].value, "20.000412");
}

#[tokio::test]
async fn what_names_something_is_left_as_it_is() {
    assert_reads("@after > 4000", "after='1234567'", "after = 1234567").await;
    assert_reads("@job_id > 4000", "job_id='4711.123'", "job_id = 4711.123").await;
    assert_reads("@build != 'x'", "build='5.140010'", "build = 5.140010").await;
    assert_reads("@hash > 0", "hash='4711e3'", "hash = 4711e3").await;
    assert_reads("@far > 5", "far='1e300'", "far = 1e300").await;
}

#[tokio::test]
async fn a_restored_quota_has_its_sizes_in_units() {
    let world = World::new(json!({})).await;
    let view = json!({"recipe": "quota", "split": "/table/row", "key": "User"});
    world.put_view(view).await;
    let xpath = "/table/row[BlockUsed > 0.9 * BlockSoftLimit]";
    world.subscribe(json!({"xpath": xpath})).await;
    for used in [10_000_000, 5_242_880] {
        let row = format!(
            "<User>ada</User><FileUsed>1</FileUsed>\
             <BlockUsed>{used}</BlockUsed><BlockSoftLimit>10485760</BlockSoftLimit>"
        );
        world
            .send(&format!("<table><row>{row}</row></table>"))
            .await;
    }
    assert_contains(
        text_of(&last_report(&world).await),
        "Restored: ada: BlockUsed = 5 GiB, BlockSoftLimit = 10 GiB",
    );
}

#[tokio::test]
async fn a_detection_gives_its_events_times_in_the_readers_zone() {
    let world = World::new(json!({})).await;
    world
        .change_profile(json!({"timezone": "Asia/Tokyo"}))
        .await;
    let load = world.subscribe(json!({"channels": []})).await;
    let events = json!({"high": {"subscription": load}});
    let pattern = json!({"detect": "high", "events": events, "same": ["key"]});
    let detection = json!({"name": "Seen", "pattern": pattern, "channels": [world.channel]});
    world
        .create_subscription(&world.admin, detection)
        .await
        .unwrap();
    world.send("<c><h n='a' load='9'/></c>").await;

    let report = last_report(&world).await;
    let in_tokyo = xsieve_engine::Zone("Asia/Tokyo".into()).local(report.created_at.into());
    let expected = format!("“Load” matched at {} JST (", in_tokyo.strftime("%H:%M:%S"));
    assert_contains(text_of(&report), &expected);
    assert!(report.items[0].values[0].value.ends_with('Z'));
}
