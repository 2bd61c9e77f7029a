//! Sources that are polled at the times of a cron expression.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use serde_json::json;
use tokio_util::sync::CancellationToken;
use xsieve_broker::{Broker, Fetched, Poll, PollSchedule, PolledSource, Result, Source};
use xsieve_testkit::{span, wait_until};

use crate::data::hosts;
use crate::world::World;

#[derive(Default)]
struct CountingSource(AtomicUsize);

impl CountingSource {
    fn polls(&self) -> usize {
        self.0.load(Ordering::SeqCst)
    }
}

#[async_trait]
impl Source for CountingSource {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        self.0.fetch_add(1, Ordering::SeqCst);
        Ok(vec![poll.data(hosts("a=1"), None)])
    }
}

/// Gives the broker one source, which would be polled each second if it had no schedule.
async fn configure(broker: &Broker, schedule: Option<PollSchedule>) -> Arc<CountingSource> {
    let counter = Arc::new(CountingSource::default());
    let source = PolledSource {
        name: "s".into(),
        kind: "test".into(),
        view: "v".into(),
        sink: None,
        scope: String::new(),
        every: span("1s"),
        schedule,
        phase: None,
        timeout: span("30s"),
        settings: String::new(),
        source: counter.clone(),
    };
    broker.configure(Vec::new(), vec![source]).await.unwrap();
    counter
}

#[tokio::test]
async fn a_scheduled_source_is_polled_at_the_start_and_at_no_interval() {
    let world = World::new(json!({})).await;
    let yearly = PollSchedule::new("0 0 1 7 *").unwrap();
    let source = configure(&world.broker, Some(yearly)).await;

    for _ in 0..3 {
        world.broker.background.run_due().await.unwrap();
        assert_eq!(source.polls(), 1);
        world.advance("1h");
    }
}

#[tokio::test]
async fn a_schedule_does_not_wait_for_the_interval_that_it_replaced() {
    let world = World::new(json!({})).await;
    configure(&world.broker, None).await;
    world.broker.background.run_due().await.unwrap();

    // A node that has just started knows nothing of the source's former settings.
    world
        .broker
        .configure(Vec::new(), Vec::new())
        .await
        .unwrap();
    let yearly = PollSchedule::new("0 0 1 7 *").unwrap();
    let source = configure(&world.broker, Some(yearly)).await;
    world.broker.background.run_due().await.unwrap();
    assert_eq!(source.polls(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_scheduler_has_a_source_polled_once_in_each_of_its_minutes() {
    let world = World::new(json!({})).await;
    let source = configure(&world.broker, Some(PollSchedule::every_second())).await;

    let stop = CancellationToken::new();
    let timeline = async {
        for expected in 1..=3 {
            let has_published = async || {
                let view = world.broker.views.get(&world.admin, "v").await.unwrap();
                view.published_at == Some(world.broker.node.now())
            };
            wait_until("a poll", has_published).await;
            assert_eq!(source.polls(), expected);
            world.advance("1m");
        }
        stop.cancel();
    };
    let (outcome, ()) = tokio::join!(world.broker.background.run(stop.clone()), timeline);
    outcome.unwrap();
}
