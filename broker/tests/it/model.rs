//! Random timelines against a simple model: nothing lost, no end without its start, no reports too close together.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use xsieve_broker::Time;
use xsieve_notifiers::{Report, Status};

use crate::world::{World, hosts, span};

const KEYS: [&str; 4] = ["a", "b", "c", "d"];

/// Returns the reports, and each key's true transitions.
async fn run(seed: u64, holds_back: bool) -> (Vec<Report>, BTreeMap<String, Vec<Status>>) {
    let (mut world, mut random) = (World::new(json!({})).await, fastrand::Rng::with_seed(seed));
    world.profile(json!({"interval": "5m"})).await;
    let held = json!({"flapping": {"changes": 4}, "for": if seed.is_multiple_of(2) { "1m" } else { "0s" }, "remind_after": "20m"});
    world.subscribe(if holds_back { held } else { json!({"remind_after": "20m"}) }).await;
    let (mut open, mut truth, mut reports) = (BTreeSet::new(), BTreeMap::<String, Vec<Status>>::new(), Vec::new());
    for _ in 0..80 {
        match random.u8(..20) {
            0 => world.restart_after("30s").await,
            1 if holds_back => drop(world.silence(json!({"key": random.choice(["a", "b", "*"]), "for": "15m"})).await),
            2..=9 => world.advance(&format!("{}s", random.u32(..400))),
            _ => {
                let loads = KEYS.map(|key| (key, random.choice([None, Some(1), Some(9), Some(9)]).unwrap()));
                for (key, load) in loads {
                    let transition = match load {
                        Some(9) => open.insert(key).then_some(Status::Matched),
                        Some(_) => open.remove(key).then_some(Status::Restored),
                        None => open.remove(key).then_some(Status::Gone),
                    };
                    truth.entry(key.into()).or_default().extend(transition);
                }
                let text: String =
                    loads.iter().filter_map(|(key, load)| Some(format!("{key}={} ", (*load)?))).collect();
                world.publish_to("", &hosts(&text)).await.unwrap();
            }
        }
        reports.extend(world.reports("main").await);
    }
    for _ in 0..6 {
        world.advance("15m");
        reports.extend(world.reports("main").await);
    }
    (reports, truth)
}

#[tokio::test]
async fn what_is_told_agrees_with_what_happened() {
    for (seed, holds_back) in
        (0..std::env::var("XSIEVE_SEEDS").map_or(8, |count| count.parse().unwrap())).map(|seed| (seed, seed % 4 > 1))
    {
        let (reports, truth) = run(seed, holds_back).await;
        assert!(reports.len() > 5 && reports.iter().all(|report| !report.items.is_empty()));
        for pair in reports.windows(2) {
            assert!(Time::from(pair[1].created_at) - Time::from(pair[0].created_at) >= span("5m"), "seed {seed}");
        }
        for (key, transitions) in truth {
            let items = reports.iter().flat_map(|report| &report.items).filter(|item| item.key.as_ref() == Some(&key));
            let told: Vec<Status> = items
                .map(|item| item.status)
                .filter(|status| matches!(status, Status::Matched | Status::Restored | Status::Gone))
                .collect();
            assert!(
                told.iter().enumerate().all(|(at, status)| (at % 2 == 0) == (*status == Status::Matched)),
                "seed {seed}: {told:?}"
            );
            assert_eq!(told.len() % 2, transitions.len() % 2, "seed {seed}: the last word on {key} is wrong");
            assert!(holds_back || told == transitions, "seed {seed}: {key}");
        }
    }
}
