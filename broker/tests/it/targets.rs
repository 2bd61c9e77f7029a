//! The targets of a fleet are polled in turn, and one that fails sends no message by itself.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use serde_json::json;
use xsieve_broker::{Error, Fetched, Poll, PolledSource, Result, Source};
use xsieve_testkit::span;

use crate::data::hosts;
use crate::world::World;

/// It notes the scope of each poll, and the scope `dead` fails.
#[derive(Default)]
struct Target(Mutex<Vec<String>>);

#[async_trait]
impl Source for Target {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        self.0.lock().unwrap().push(poll.scope.clone());
        if poll.scope == "dead" {
            return Err(Error::unavailable("no route"));
        }
        Ok(vec![poll.data(hosts("a=1"), None)])
    }
}

struct Fleet(Arc<[PolledSource]>);

#[async_trait]
impl Source for Fleet {
    async fn fetch(&self, _: &Poll) -> Result<Vec<Fetched>> {
        Ok(Vec::new())
    }

    async fn targets(&self) -> Option<Arc<[PolledSource]>> {
        Some(self.0.clone())
    }
}

fn polled(name: &str, phase: Option<&str>, source: Arc<dyn Source>) -> PolledSource {
    PolledSource {
        name: name.into(),
        kind: "test".into(),
        view: "v".into(),
        sink: None,
        scope: name.into(),
        every: span("60s"),
        schedule: None,
        phase: phase.map(span),
        timeout: span("30s"),
        settings: String::new(),
        source,
    }
}

async fn configure(world: &World) -> Arc<Target> {
    let target = Arc::new(Target::default());
    let phases = [("a", "0s"), ("b", "20s"), ("dead", "40s")];
    let targets = phases.map(|(name, phase)| polled(name, Some(phase), target.clone()));
    let fleet = polled("fleet", None, Arc::new(Fleet(targets.into())));
    world
        .broker
        .configure(Vec::new(), vec![fleet])
        .await
        .unwrap();
    target
}

/// Gives the scopes that were polled in a minute, and checks that no two were at once.
async fn polled_in_a_minute(world: &World, target: &Target) -> Vec<String> {
    assert_eq!(world.told("main").await, "");
    let mut scopes = std::mem::take(&mut *target.0.lock().unwrap());
    assert_eq!(scopes.len(), 0);
    for _ in 0..3 {
        assert_eq!(world.after("20s").await, "");
        let polled = std::mem::take(&mut *target.0.lock().unwrap());
        assert_eq!(polled.len(), 1);
        scopes.extend(polled);
    }
    scopes.sort();
    scopes
}

#[tokio::test]
async fn polls_are_spread_from_the_start_and_after_an_outage() {
    let mut world = World::new(json!({})).await;
    let target = configure(&world).await;
    for _ in 0..2 {
        assert_eq!(
            polled_in_a_minute(&world, &target).await,
            ["a", "b", "dead"]
        );
    }

    world.restart_after("1h").await;
    let target = configure(&world).await;
    assert_eq!(
        polled_in_a_minute(&world, &target).await,
        ["a", "b", "dead"]
    );
}

#[tokio::test]
async fn a_dead_target_shows_as_a_warning_that_is_not_told() {
    let world = World::new(json!({})).await;
    let id = world.subscribe(json!({})).await;
    let target = configure(&world).await;
    for _ in 0..7 {
        polled_in_a_minute(&world, &target).await;
    }

    let subscription = world.broker.subscriptions.get(&world.admin, id).await;
    let warning = subscription.unwrap().warning.unwrap();
    assert!(
        warning.contains("cannot see the scope \"dead\""),
        "{warning}"
    );
}
