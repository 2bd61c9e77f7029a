//! The broker's own loops, which find by themselves what the clock has made due.

use serde_json::json;
use tokio_util::sync::CancellationToken;
use xsieve_broker::Time;
use xsieve_notifiers::Report;
use xsieve_testkit::{eventually, time, wait_until};

use crate::data::{hosts, outline};
use crate::receiver::retry;
use crate::world::World;

/// Waits for the one next attempt at `main`. Unlike [`World::reports`], this runs nothing itself.
async fn next_attempt(world: &World) -> Report {
    eventually("an attempt", async || {
        let mut attempts = world.receiver.take_attempts("main");
        assert!(attempts.len() <= 1, "{attempts:?}");
        attempts.pop()
    })
    .await
}

/// The timeline waits for this before it moves the clock, so that no attempt is under way then.
async fn wait_for_reason(world: &World, reason: &str) {
    wait_until(reason, async || world.why().await.reason == reason).await;
}

async fn timeline(world: &World) {
    // A timer finds that the match has lasted for five minutes.
    world.send(&hosts("a=9")).await;
    assert_eq!(world.why().await.reason, "for");
    world.advance("5m");
    let start = next_attempt(world).await;
    assert_eq!(outline(&start), "matched a");
    assert_eq!(Time::from(start.created_at), time("2026-01-05T12:05:00Z"));
    wait_for_reason(world, "told").await;

    // The next report waits for the interval, and meets a receiver that is busy.
    world.receiver.answer("main", retry("503"));
    world.send(&hosts("a=1")).await;
    wait_for_reason(world, "waiting").await;
    world.advance("10m");
    let refused = next_attempt(world).await;
    assert_eq!(outline(&refused), "restored a");
    assert_eq!(Time::from(refused.created_at), time("2026-01-05T12:15:00Z"));
    wait_for_reason(world, "retrying").await;

    // The same report is tried again after its pause, which is about a minute.
    world.receiver.recover("main");
    world.advance("2m");
    assert_eq!(next_attempt(world).await.id, refused.id);
    wait_for_reason(world, "told").await;

    let attempts = world.why().await.deliveries.remove(0).attempts;
    let times: Vec<Time> = attempts.iter().map(|attempt| attempt.at).collect();
    assert_eq!(
        times,
        ["2026-01-05T12:15:00Z", "2026-01-05T12:17:00Z"].map(time)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_loops_run_a_timer_make_a_report_retry_it_and_stop() {
    let world = World::new(json!({})).await;
    world.change_profile(json!({"interval": "10m"})).await;
    world.subscribe(json!({"for": "5m"})).await;

    let stop = CancellationToken::new();
    let timeline_then_stop = async {
        timeline(&world).await;
        stop.cancel();
    };
    let (outcome, ()) = tokio::join!(
        world.broker.background.run(stop.clone()),
        timeline_then_stop
    );

    outcome.unwrap();
    assert_eq!(world.receiver.delivered("main").len(), 2);
}
