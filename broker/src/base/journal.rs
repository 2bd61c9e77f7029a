//! When the commit journal is applied: at once when idle, in large gulps under load, and whenever
//! somebody needs the tables to be up to date. `xsieve_store::journal` has how.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::sync::{Mutex, Notify};
use xsieve_engine::Result;
use xsieve_store::journal::{GULP_WEIGHT, Progress, apply_some};
use xsieve_store::tables::journal::{self, Part};
use xsieve_store::{Store, retrying};

use super::node::Wakeups;

/// A commit that weighs more is answered only once it has been applied.
pub(crate) const MOST_UNAWAITED_WEIGHT: usize = GULP_WEIGHT;
/// Beyond this, those who add to the journal must help to apply it. So a read never waits for more.
const MOST_ACKNOWLEDGED_WEIGHT: usize = 3 * GULP_WEIGHT;

/// After a gulp the worker pauses for this long a row, so that under load its gulps grow.
const PAUSE_PER_ROW: Duration = Duration::from_micros(100);
const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

pub(crate) struct Journal {
    store: Store,
    wakeups: Arc<Wakeups>,
    /// One gulp at a time is enough, as all but the first would fail their guard.
    applying: Mutex<()>,
    /// This is what waits and has been acknowledged, as far as this node knows.
    acknowledged_weight: AtomicUsize,
    has_entries: Notify,
    has_a_full_gulp: Notify,
}

impl Journal {
    pub fn new(store: Store, wakeups: Arc<Wakeups>) -> Self {
        Self {
            store,
            wakeups,
            applying: Mutex::default(),
            acknowledged_weight: AtomicUsize::new(0),
            has_entries: Notify::new(),
            has_a_full_gulp: Notify::new(),
        }
    }

    /// Notes entries that were just committed and are not awaited. If too much waits, this returns
    /// only when it no longer does.
    pub async fn note_commit(&self, weight: usize) -> Result {
        if weight == 0 {
            return Ok(());
        }
        let waiting = weight
            + self
                .acknowledged_weight
                .fetch_add(weight, Ordering::Relaxed);
        self.has_entries.notify_one();
        if waiting >= GULP_WEIGHT {
            self.has_a_full_gulp.notify_waiters();
        }

        let is_too_much =
            || self.acknowledged_weight.load(Ordering::Relaxed) > MOST_ACKNOWLEDGED_WEIGHT;
        while is_too_much() {
            let _alone = self.applying.lock().await;
            if is_too_much() {
                retrying(|| self.gulp()).await?;
            }
        }
        Ok(())
    }

    /// Returns once the entries that are in this part now have been applied.
    pub async fn catch_up(&self, part: Part<'_>) -> Result {
        let Some(newest) = journal::newest(&self.store, part).await? else {
            return Ok(());
        };
        let step = || async {
            let _alone = self.applying.lock().await;
            let is_behind = journal::has_up_to(&self.store, part, newest).await?;
            if is_behind {
                self.gulp().await?;
            }
            Ok(is_behind)
        };
        while retrying(step).await? {}
        Ok(())
    }

    /// The worker's loop waits for this, and then calls [`Self::work`].
    pub fn wakeup(&self) -> &Notify {
        &self.has_entries
    }

    /// Applies entries until it finds none.
    pub async fn work(&self) -> Result {
        loop {
            let progress = {
                let _alone = self.applying.lock().await;
                retrying(|| self.gulp()).await?
            };
            if progress.left_weight > 0 {
                continue;
            }

            let pause = PAUSE_PER_ROW * progress.applied_weight.min(GULP_WEIGHT) as u32;
            let is_full = self.has_a_full_gulp.notified();
            let has_room = self.acknowledged_weight.load(Ordering::Relaxed) < GULP_WEIGHT;
            if pause >= SHORTEST_PAUSE && has_room {
                let _ = tokio::time::timeout(pause.min(LONGEST_PAUSE), is_full).await;
            }
            return Ok(());
        }
    }

    async fn gulp(&self) -> Result<Progress> {
        let known = self.acknowledged_weight.load(Ordering::Relaxed);
        let progress = apply_some(&self.store).await?;

        // What was noted meanwhile is added to what the store showed.
        self.acknowledged_weight
            .fetch_add(progress.left_acknowledged, Ordering::Relaxed);
        self.acknowledged_weight.fetch_sub(known, Ordering::Relaxed);
        if progress.applied_weight > 0 {
            self.wakeups.reporter.notify_one();
        }
        Ok(progress)
    }
}
