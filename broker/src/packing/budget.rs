//! Bringing a view's packed history back within its size.
//!
//! The run that is thinned next is the one with the most bytes an hour, times its age. So spacing
//! grows with age, and a busy scope is thinned before a quiet one. Only when no run can be thinned
//! are the oldest deleted.

use xsieve_engine::Result;
use xsieve_engine::history::{Thinned, thin};
use xsieve_engine::{Span, Time};
use xsieve_store::tables::history_runs::{self, RunSummary};
use xsieve_store::tables::{history, history_bases};
use xsieve_store::{Batch, off_thread};

use super::Packer;

/// A run's first and last publications always stay.
const FEWEST_TO_THIN: u64 = 3;
/// One step takes up to this part of the runs. After that, those that it thinned compete again.
const PART_IN_A_STEP: usize = 16;

impl Packer {
    /// Takes a step towards `room` bytes, and says whether it could.
    pub(super) async fn shrink(&self, view: &str, room: u64) -> Result<bool> {
        let now = self.node.now();
        // If the clock is wrong, this would take the recent for old.
        if !self.cluster.trusts_clock_at(now).await {
            return Ok(false);
        }
        let store = &self.node.store;
        let mut runs = history_runs::summaries(store, view, None).await?;
        let most_runs = runs.len().div_ceil(PART_IN_A_STEP);

        let can_be_thinned =
            |run: &RunSummary| run.may_be_thinned && run.publications >= FEWEST_TO_THIN;
        let must_delete = !runs.iter().any(can_be_thinned);
        if !must_delete {
            runs.retain(can_be_thinned);
            runs.sort_by(|a, b| dispensability(b, now).total_cmp(&dispensability(a, now)));
        }

        let mut has_worked = false;
        for run in runs.iter().take(most_runs) {
            if history_runs::packed_bytes(store, view).await? <= room {
                break;
            }
            has_worked |= if must_delete {
                self.delete_run(run).await?
            } else {
                self.thin_run(run).await?
            };
        }
        Ok(has_worked)
    }

    async fn thin_run(&self, old: &RunSummary) -> Result<bool> {
        let store = &self.node.store;
        let Some(run) = history_runs::load(store, old).await? else {
            return Ok(false);
        };
        let Some(thinning) = off_thread(move || thin(run)).await?? else {
            store
                .write(history_runs::note_cannot_be_thinned(old.id))
                .await?;
            return Ok(true);
        };

        let mut resolutions = old.resolutions.clone();
        resolutions.add(Thinned {
            until: old.last_at,
            spacing: thinning.spacing,
        });
        let mut batch = Batch::default();
        history::delete_members(&mut batch, &old.view, &thinning.dropped);
        let thinned = self.successor(old, thinning.run, resolutions);
        history_runs::replace(&mut batch, &[old], thinned);
        let is_written = store.try_write(batch).await?;

        self.merge_runs(&old.view, &old.scope).await?;
        Ok(is_written)
    }

    async fn delete_run(&self, run: &RunSummary) -> Result<bool> {
        let store = &self.node.store;
        let Some(contents) = history_runs::contents(store, run).await? else {
            return Ok(false);
        };
        let mut batch = Batch::default();
        history::delete_members(&mut batch, &run.view, &contents.members);
        history_runs::delete(&mut batch, run);
        let is_written = store.try_write(batch).await?;

        history_bases::purge_unused(store).await?;
        Ok(is_written)
    }
}

/// Its publications' bytes for each unit of time, times its age.
fn dispensability(run: &RunSummary, now: Time) -> f64 {
    let millis = |span: Span| span.millis().max(1) as f64;
    let density = run.publication_bytes as f64 / millis(run.last_at - run.first_at);
    density * millis(now - run.last_at)
}
