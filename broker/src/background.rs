//! What the broker does by itself: timers, reports, deliveries, polls and housekeeping.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio_cron_scheduler::{Job, JobScheduler, JobSchedulerError};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::nodes::HEARTBEAT;
use crate::{Broker, Error, Result};

/// How soon work is found that nobody announced: a timer, a retry, or what another node left.
const LOOK_AGAIN: Duration = Duration::from_millis(250);
const HEALTH: Duration = Duration::from_secs(10);
const ENDINGS: Duration = Duration::from_secs(2);
const RETENTION: Duration = Duration::from_secs(600);
const IDLE_SCOPE: Duration = Duration::from_secs(600);
const GRACE: Duration = Duration::from_secs(20);

fn log(what: &str, outcome: Result) {
    if let Err(error) = outcome {
        tracing::error!("cannot {what}: {error}");
    }
}

/// Does `work` now, and again after each wake-up or pause.
pub async fn repeat<F: Future<Output = Result>>(
    what: &str,
    wake: &Notify,
    pause: Duration,
    work: impl Fn() -> F,
) {
    loop {
        log(what, work().await);
        let _ = tokio::time::timeout(pause, wake.notified()).await;
    }
}

impl Broker {
    /// Runs until `stop`, then gives the attempts under way some time to finish.
    pub async fn run(&self, stop: CancellationToken) -> Result {
        let (deliveries, polls, never) = (TaskTracker::new(), TaskTracker::new(), Notify::new());
        let connections = self.kinds.values().map(|kind| {
            let (channel, broker) = (kind.channel.clone(), Arc::new(self.clone()));
            tokio::spawn(async move { channel.run(broker).await })
        });
        let connections: Vec<_> = connections.collect();
        log("poll", self.start_due_polls(&polls, &stop).await);
        let work = stop.run_until_cancelled(async {
            tokio::join!(
                repeat("run timers", &never, LOOK_AGAIN, || self.run_timers()),
                repeat("run patterns", &self.wake_patterns, LOOK_AGAIN, || self
                    .run_patterns()),
                repeat("make reports", &self.wake_reporter, LOOK_AGAIN, || self
                    .make_due_reports()),
                repeat("deliver", &self.wake_outbox, LOOK_AGAIN, || async {
                    self.start_due_deliveries(&deliveries).await.map(drop)
                }),
                repeat(
                    "publish the broker's own state",
                    &self.wake_health,
                    HEALTH,
                    || self.publish_health()
                ),
                repeat("end subscriptions", &never, ENDINGS, || self
                    .delete_ended_subscriptions()),
                repeat("note being alive", &never, HEARTBEAT.into(), || self
                    .note_alive()),
            )
        });
        tokio::try_join!(self.keep_schedule(&polls, &stop), async { Ok(work.await) })
            .map_err(Error::internal)?;
        deliveries.close();
        let _ = tokio::time::timeout(GRACE, deliveries.wait()).await;
        connections.iter().for_each(tokio::task::JoinHandle::abort);
        self.leave().await
    }

    /// A scheduler waits on the wall clock, so it is made anew when that goes back.
    async fn keep_schedule(
        &self,
        polls: &TaskTracker,
        stop: &CancellationToken,
    ) -> Result<(), JobSchedulerError> {
        while !stop.is_cancelled() {
            let mut scheduler = self.schedule(polls, stop).await?;
            stop.run_until_cancelled(self.clock_went_back.notified())
                .await;
            scheduler.shutdown().await?;
        }
        Ok(())
    }

    /// The scheduler only ticks. What is due, and on which node, is decided by rows in the store.
    async fn schedule(
        &self,
        polls: &TaskTracker,
        stop: &CancellationToken,
    ) -> Result<JobScheduler, JobSchedulerError> {
        let scheduler = JobScheduler::new().await?;
        let (broker, polls, stop) = (self.clone(), polls.clone(), stop.clone());
        let poll = Job::new_async("* * * * * *", move |_, _| {
            let (broker, polls, stop) = (broker.clone(), polls.clone(), stop.clone());
            Box::pin(async move { log("poll", broker.start_due_polls(&polls, &stop).await) })
        });
        let broker = self.clone();
        let tidy = Job::new_repeated_async(
            RETENTION.min(self.settings.retention.shortest().into()),
            move |_, _| {
                let broker = broker.clone();
                Box::pin(async move {
                    broker.scopes.forget_idle(IDLE_SCOPE);
                    broker.recent_snapshots.clear();
                    log("apply retention", broker.apply_retention().await);
                })
            },
        );
        scheduler.add(poll?).await?;
        scheduler.add(tidy?).await?;
        scheduler.start().await.map(|()| scheduler)
    }

    async fn run_timers(&self) -> Result {
        self.watch_clock().await?;
        self.tend_due_scopes().await?;
        self.tell_due_troubles().await
    }

    /// Does everything that is due by the clock and waits for it, for a caller that keeps the clock
    /// itself.
    pub async fn run_due(&self) -> Result {
        let (tasks, follow_none) = (TaskTracker::new(), CancellationToken::new());
        tasks.close();
        follow_none.cancel();
        self.note_alive().await?;
        self.start_due_polls(&tasks, &follow_none).await?;
        tasks.wait().await;
        self.tend_due_scopes().await?;
        self.tell_due_troubles().await?;
        self.publish_health().await?;
        self.run_patterns().await?;
        // A delivery can give rise to another report, as when it fails.
        loop {
            self.make_due_reports().await?;
            if !self.start_due_deliveries(&tasks).await? {
                break;
            }
            tasks.wait().await;
        }
        self.delete_ended_subscriptions().await
    }
}
