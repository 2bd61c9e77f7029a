//! What the broker does by itself.
//!
//! What is due, and on which node, is decided by rows in the store. Each loop here looks for one
//! kind of such work, and starts a task for each piece that may be slow. What goes by the calendar
//! instead is in `scheduler`.

mod scheduler;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use xsieve_engine::Result;
use xsieve_store::tables::journal::Part;

pub(crate) use scheduler::Scheduler;

use crate::accounts::{DirectoryAccounts, Newcomers, Rotations};
use crate::acknowledging::Chat;
use crate::base::channel_kinds::ChannelKinds;
use crate::base::node::Node;
use crate::cluster::{Cluster, HEARTBEAT};
use crate::managing::Consumers;
use crate::outbox::Outbox;
use crate::packing::{PACKING_PAUSE, Packer};
use crate::patterns::Patterns;
use crate::polling::{PollTasks, Polling};
use crate::queries::HealthMonitor;
use crate::reporting::Reporter;
use crate::scopes::ScopeTimers;
use crate::troubles::Troubles;

/// Work that nobody announced is found this soon: a timer, a retry, or what another node left.
const LOOK_AGAIN: Duration = Duration::from_millis(250);
const HEALTH_PAUSE: Duration = Duration::from_secs(10);
const TARGETS_PAUSE: Duration = Duration::from_secs(1);
const HAND_OVER_PAUSE: Duration = Duration::from_secs(1);
const ENDINGS_PAUSE: Duration = Duration::from_secs(2);
const NEWCOMERS_PAUSE: Duration = Duration::from_secs(5);
/// The attempts under way get this long to finish when the broker stops.
const GRACE: Duration = Duration::from_secs(20);

/// Does `work` now, and again after each wake-up or pause. A failure is logged as "cannot `what`".
pub fn repeat<'a, F: Future<Output = Result> + Send>(
    what: &'a str,
    wake: &'a Notify,
    pause: Duration,
    work: impl Fn() -> F + Send + 'a,
) -> BoxFuture<'a, ()> {
    Box::pin(async move {
        loop {
            if let Err(error) = work().await {
                tracing::error!("cannot {what}: {error}");
            }
            let _ = tokio::time::timeout(pause, wake.notified()).await;
        }
    })
}

pub struct Background {
    pub(crate) node: Arc<Node>,
    pub(crate) kinds: Arc<ChannelKinds>,
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) polling: Arc<Polling>,
    pub(crate) timers: Arc<ScopeTimers>,
    pub(crate) troubles: Arc<Troubles>,
    pub(crate) patterns: Patterns,
    pub(crate) reporter: Arc<Reporter>,
    pub(crate) outbox: Arc<Outbox>,
    pub(crate) health: Arc<HealthMonitor>,
    pub(crate) consumers: Arc<Consumers>,
    pub(crate) rotations: Arc<Rotations>,
    pub(crate) chat: Arc<Chat>,
    pub(crate) packer: Arc<Packer>,
    pub(crate) newcomers: Newcomers,
    pub(crate) directory_accounts: Arc<DirectoryAccounts>,
    pub(crate) scheduler: Scheduler,
}

impl Background {
    /// Runs until `stop`, then gives the attempts under way some time to finish.
    pub async fn run(&self, stop: CancellationToken) -> Result {
        let connections = self.connect_channels();
        let tasks = TaskTracker::new();
        let polls = PollTasks {
            tracker: TaskTracker::new(),
            stop: stop.clone(),
        };

        let loops = async {
            stop.run_until_cancelled(self.run_loops(&tasks, &polls))
                .await;
            Ok(())
        };
        tokio::try_join!(self.scheduler.run(&stop), loops)?;

        tasks.close();
        let _ = tokio::time::timeout(GRACE, tasks.wait()).await;
        drop(connections);
        self.cluster.leave().await
    }

    /// The connections end when the set is dropped.
    fn connect_channels(&self) -> JoinSet<()> {
        let mut connections = JoinSet::new();
        for carrier in self.kinds.carriers() {
            let carrier = carrier.clone();
            let chat = self.chat.clone();
            connections.spawn(async move { carrier.run(chat).await });
        }
        connections
    }

    async fn run_loops(&self, tasks: &TaskTracker, polls: &PollTasks) {
        let wakeups = &self.node.wakeups;
        let journal = &self.node.journal;
        let never = Notify::new();
        let deliver = || async {
            self.outbox.start_due(tasks).await?;
            Ok(())
        };
        join_all([
            repeat("poll", &never, LOOK_AGAIN, || self.polling.start_due(polls)),
            repeat("list targets", &never, TARGETS_PAUSE, || {
                self.polling.update_targets()
            }),
            repeat("run timers", &never, LOOK_AGAIN, || {
                self.start_timers(tasks)
            }),
            repeat("tell of troubles", &never, LOOK_AGAIN, || {
                self.tell_troubles()
            }),
            repeat("apply the journal", journal.wakeup(), LOOK_AGAIN, || {
                journal.work()
            }),
            repeat("run patterns", &wakeups.patterns, LOOK_AGAIN, || {
                self.patterns.run_due()
            }),
            repeat("make reports", &wakeups.reporter, LOOK_AGAIN, || {
                self.reporter.start_due_reports(tasks)
            }),
            repeat("release held news", &never, LOOK_AGAIN, || {
                self.reporter.release_holds()
            }),
            repeat("bring channels up to date", &never, LOOK_AGAIN, || {
                self.reporter.start_due_catch_ups(tasks)
            }),
            repeat("deliver", &wakeups.outbox, LOOK_AGAIN, deliver),
            repeat(
                "publish the broker's own state",
                &wakeups.health,
                HEALTH_PAUSE,
                || self.health.publish(),
            ),
            repeat("hand over", &never, HAND_OVER_PAUSE, || {
                self.rotations.hand_over()
            }),
            repeat("end subscriptions", &never, ENDINGS_PAUSE, || {
                self.consumers.delete_ended()
            }),
            repeat(
                "admit newcomers",
                &wakeups.newcomers,
                NEWCOMERS_PAUSE,
                || self.newcomers.admit(),
            ),
            repeat(
                "follow the directory",
                &never,
                self.directory_accounts.pause(),
                || self.directory_accounts.follow(),
            ),
            repeat("pack the history", &never, PACKING_PAUSE.into(), || {
                self.packer.take_turn()
            }),
            repeat("note being alive", &never, HEARTBEAT.into(), || {
                self.cluster.note_alive()
            }),
        ])
        .await;
    }

    async fn start_timers(&self, tasks: &TaskTracker) -> Result {
        self.cluster.watch_clock().await?;
        self.timers.start_due(tasks).await
    }

    async fn tell_troubles(&self) -> Result {
        self.cluster.watch_clock().await?;
        self.troubles.tell_due().await
    }

    /// Does everything that is due by the clock and waits for it, for a caller that keeps the clock
    /// itself.
    pub async fn run_due(&self) -> Result {
        let tasks = TaskTracker::new();
        tasks.close();
        let polls = PollTasks {
            tracker: tasks.clone(),
            stop: CancellationToken::new(),
        };
        polls.stop.cancel();

        self.cluster.note_alive().await?;
        self.rotations.hand_over().await?;
        self.polling.update_targets().await?;
        self.polling.start_due(&polls).await?;
        tasks.wait().await;
        self.node.journal.catch_up(Part::All).await?;
        self.start_timers(&tasks).await?;
        tasks.wait().await;
        self.newcomers.admit().await?;
        self.tell_troubles().await?;
        self.health.publish().await?;
        self.patterns.run_due().await?;
        // A delivery can give rise to another report, as when it fails.
        loop {
            self.node.journal.catch_up(Part::All).await?;
            self.make_due_reports().await?;
            self.reporter.start_due_catch_ups(&tasks).await?;
            tasks.wait().await;
            if !self.outbox.start_due(&tasks).await? {
                break;
            }
            tasks.wait().await;
        }
        self.consumers.delete_ended().await
    }

    /// This is the one step of [`Self::run_due`] that turns notices into reports.
    pub async fn make_due_reports(&self) -> Result {
        let tasks = TaskTracker::new();
        tasks.close();
        self.reporter.release_holds().await?;
        self.reporter.start_due_reports(&tasks).await?;
        tasks.wait().await;
        Ok(())
    }
}
