//! For somebody who is no reader, nothing depends on the records that are not theirs.
//!
//! Two sites get the same records of ada's, among quite different ones of other people. Ada then
//! makes every request of the access table, and some that pry. The replies must be the same, but
//! for ids and secrets. They include her reports, as a feed and at a pull point.

mod data;
mod site;
mod visit;

use std::ops::Range;

use serde_json::{Value, json};

use data::{IN_OTHERS_RECORDS, Story};
use site::SiteOnTestClock;
use visit::Visit;

fn view(mode: &str, readers: &[&str]) -> Value {
    json!({
        "mode": mode, "split": "/c/h", "key": "@n", "belongs_to": "@of", "readers": readers,
        "fields": {"peers": "count(../h)"},
    })
}

async fn replies_to_ada(view: &Value, story: Story) -> Vec<String> {
    let site = SiteOnTestClock::start().await;
    let mut visit = Visit::prepare(&site, view).await;
    for (scope, publication) in story.publications() {
        visit.publish(scope, publication).await;
    }
    visit.request_everything().await
}

/// Gives the requests by which ada can tell the two sites apart.
async fn leaks(view: &Value, own_seed: u64) -> Vec<String> {
    let among = |others_seed| {
        replies_to_ada(
            view,
            Story {
                own_seed,
                others_seed,
            },
        )
    };
    let (first, second) = tokio::join!(among(own_seed + 100), among(own_seed + 200));

    let everything = first.concat();
    for own in ["own0", "matched", "NotificationMessage", "<rss", "<svg"] {
        assert!(everything.contains(own), "ada is shown no {own:?} at all");
    }
    let mut leaks: Vec<String> = first.iter().zip(&second).filter_map(leak_in).collect();
    if first.len() != second.len() {
        leaks.push("her lists differ in length".into());
    }
    leaks
}

/// Each reply has its request for its first line.
fn leak_in((first, second): (&String, &String)) -> Option<String> {
    let request = first.lines().next()?;
    if first.contains(IN_OTHERS_RECORDS) && !request.contains(IN_OTHERS_RECORDS) {
        return Some(format!("{request} shows another's record"));
    }
    let mut lines = first.lines().zip(second.lines());
    let (one, other) = lines.find(|(one, other)| one != other).unwrap_or_default();
    (first != second).then(|| format!("{request}\n  gives {one}\n  or {other}"))
}

async fn assert_others_do_not_show(mode: &str, seeds: Range<u64>) {
    for seed in seeds {
        let leaks = leaks(&view(mode, &[]), seed).await;
        assert!(leaks.is_empty(), "seed {seed}:\n{}", leaks.join("\n"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn others_do_not_show_in_snapshots() {
    assert_others_do_not_show("snapshot", 0..3).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn others_do_not_show_in_updates() {
    assert_others_do_not_show("update", 3..5).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn others_do_not_show_in_a_stream() {
    assert_others_do_not_show("stream", 5..7).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reader_can_tell_the_sites_apart() {
    assert!(leaks(&view("snapshot", &["ada"]), 0).await.len() > 50);
}
