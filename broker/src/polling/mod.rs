//! Polling each source on one node at a time.
//!
//! A source's row in `polls` is its lease, so its polls never overlap, and one that hangs holds up
//! no other. A link to another site is a source too, and so has a lease, a checkpoint and a place in
//! the broker's health. So is each target of a fleet.

mod configured;
mod exports;
mod heartbeats;
mod poller;
mod schedule;
mod sink;
mod site_links;
mod source;
mod targets;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use xsieve_engine::{Result, Span, Time, ViewSpec};
use xsieve_store::Batch;
use xsieve_store::tables::polls::{self, PollLease, PollRow};

use configured::{TargetsByFleet, with_targets};
pub use exports::Exports;
pub use heartbeats::Heartbeats;
pub(crate) use poller::Poller;
pub use schedule::PollSchedule;
pub use sink::{Sink, SinkInput};
pub use site_links::{LinkInfo, LinkProgress, SiteLinks};
pub use source::{Checkpoint, Fetched, Poll, PolledSource, Publishable, Source};
pub use targets::{TargetState, Targets, view_of_targets};

use crate::base::lease::LEASE;
use crate::base::node::Node;
use crate::base::source_directory::SourceDirectory;

/// A source that all nodes share is due at this time while this node runs it.
const RUNNING: Time = Time(i64::MAX);
const MINUTE: Span = Span::minutes(1);

pub struct Polling {
    node: Arc<Node>,
    directory: Arc<SourceDirectory>,
    poller: Poller,
    /// This has when each source that all nodes share is next due on this one.
    shared_due_at: Mutex<HashMap<String, Time>>,
    /// This has the start of the minute in which each source's schedule last came round.
    scheduled_at: Mutex<HashMap<String, Time>>,
    /// A reload and a look at the fleets must not undo each other's work.
    replacing: tokio::sync::Mutex<()>,
    pub(crate) schedules_changed: Notify,
}

/// What the polls that are started belong to.
pub(crate) struct PollTasks {
    pub tracker: TaskTracker,
    /// Sources that bring news are followed until this is cancelled.
    pub stop: CancellationToken,
}

impl Polling {
    pub(crate) fn new(node: Arc<Node>, directory: Arc<SourceDirectory>, poller: Poller) -> Self {
        Self {
            node,
            directory,
            poller,
            shared_due_at: Mutex::default(),
            scheduled_at: Mutex::default(),
            replacing: tokio::sync::Mutex::default(),
            schedules_changed: Notify::new(),
        }
    }

    /// What to give a source that is fetched for something other than a view.
    pub fn poll_without_view(&self) -> Poll {
        self.poller
            .poll_of(String::new(), ViewSpec::default(), String::new())
    }

    pub(crate) fn sources(&self) -> Arc<Vec<PolledSource>> {
        self.poller.sources.all()
    }

    pub(crate) async fn replace_sources(&self, mut sources: Vec<PolledSource>) -> Result {
        let _replacing = self.replacing.lock().await;
        for source in &mut sources {
            if let Some(before) = self.poller.sources.named(&source.name)
                && before.source.outlasts_reload()
                && before.settings == source.settings
            {
                source.source = before.source;
            }
        }
        let targets = self.targets_of(&sources).await;
        self.install(Arc::new(sources), targets).await
    }

    /// Takes up the targets that have joined a fleet, and drops those that have left.
    pub(crate) async fn update_targets(&self) -> Result {
        let _replacing = self.replacing.lock().await;
        let sources = self.sources();
        let targets = self.targets_of(&sources).await;
        if self.poller.sources.has_targets(&targets) {
            return Ok(());
        }
        self.install(sources, targets).await
    }

    /// A fleet that cannot list its targets, or not in time, keeps those that it had.
    async fn targets_of(&self, sources: &[PolledSource]) -> TargetsByFleet {
        let mut by_fleet = TargetsByFleet::new();
        for source in sources {
            let listing = tokio::time::timeout(source.timeout.into(), source.source.targets());
            let listed = listing.await.ok().flatten();
            if let Some(targets) = listed.or_else(|| self.poller.sources.targets_of(&source.name)) {
                by_fleet.insert(source.name.clone(), targets);
            }
        }
        by_fleet
    }

    /// A source whose settings have changed is polled at once. So is one with a schedule that is new
    /// to this node, as its time may have come while none ran.
    async fn install(&self, configured: Arc<Vec<PolledSource>>, targets: TargetsByFleet) -> Result {
        let sources: Vec<&PolledSource> = with_targets(&configured, &targets).collect();
        let mut batch = Batch::default();
        let names: Vec<&str> = sources.iter().map(|source| source.name.as_str()).collect();
        polls::register(&mut batch, &names);
        for source in &sources {
            let is_owed = match self.poller.sources.named(&source.name) {
                Some(before) => before.settings != source.settings,
                None => source.schedule.is_some(),
            };
            if is_owed {
                batch.push(polls::make_due(&source.name));
            }
        }

        self.directory
            .replace(sources.iter().map(|source| source.facts()).collect());
        self.poller.sources.replace(configured, targets);
        self.schedules_changed.notify_one();
        self.node.store.write(batch).await
    }

    pub(crate) async fn start_due(self: &Arc<Self>, tasks: &PollTasks) -> Result {
        let now = self.node.now();
        let mut put_off = Vec::new();
        for row in polls::due(&self.node.store, now).await? {
            let Some(source) = self.poller.sources.named(&row.source) else {
                continue;
            };
            // New targets, and all after an outage, are due at once. Each waits for its turn.
            if let Some(turn) = source.turn_after(now)
                && row.due_at + source.every < now
            {
                put_off.push(row.put_off(turn));
            } else if source.schedule.is_none() || row.is_owed() || self.has_come_round(&row, now) {
                self.start(source, row, now, tasks).await?;
            }
        }
        if put_off.is_empty() {
            return Ok(());
        }

        let mut batch = Batch::default();
        for statement in put_off {
            batch.push(statement);
        }
        self.node.store.write(batch).await
    }

    /// Has a source polled whose schedule names this minute. It is only noted here, so that the poll
    /// is not lost if the store is away or the last one still runs.
    pub(crate) fn note_scheduled(&self, source: &str) {
        let now = self.node.now();
        let minute = now - Span(now.millis() % MINUTE.millis());
        self.scheduled_at().insert(source.into(), minute);
    }

    /// A scheduled source's `due_at` is when its last poll started, on whichever node.
    fn has_come_round(&self, row: &PollRow, now: Time) -> bool {
        let scheduled_at = self.scheduled_at().get(&row.source).copied();
        scheduled_at.is_some_and(|minute| row.due_at < minute && minute <= now)
    }

    fn scheduled_at(&self) -> MutexGuard<'_, HashMap<String, Time>> {
        self.scheduled_at
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    async fn start(
        self: &Arc<Self>,
        source: PolledSource,
        row: PollRow,
        now: Time,
        tasks: &PollTasks,
    ) -> Result {
        let lease = if source.source.is_shared() {
            self.claim_on_this_node(&source, now)
                .then(|| row.shared_lease())
        } else {
            polls::claim(&self.node.store, &row, now, now + LEASE).await?
        };
        if let Some(lease) = lease {
            let polling = self.clone();
            let stop = tasks.stop.clone();
            tasks
                .tracker
                .spawn(async move { polling.run(source, lease, row.failure, now, stop).await });
        }
        Ok(())
    }

    async fn run(
        &self,
        source: PolledSource,
        lease: PollLease,
        last_failure: Option<String>,
        now: Time,
        stop: CancellationToken,
    ) {
        let due_at = self
            .poller
            .run(&source, lease, last_failure, now, &stop)
            .await;
        if source.source.is_shared() {
            self.shared_due_at().insert(source.name, due_at);
        }
    }

    fn shared_due_at(&self) -> MutexGuard<'_, HashMap<String, Time>> {
        self.shared_due_at
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn claim_on_this_node(&self, source: &PolledSource, now: Time) -> bool {
        let mut all = self.shared_due_at();
        let due_at = all.entry(source.name.clone()).or_default();
        let has_clock_gone_back = *due_at > now + source.every;
        let is_due = *due_at != RUNNING && (*due_at <= now || has_clock_gone_back);
        if is_due {
            *due_at = RUNNING;
        }
        is_due
    }
}
