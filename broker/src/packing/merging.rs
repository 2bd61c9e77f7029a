//! Joining a scope's neighbouring runs. Each has every record once in full, so fewer are smaller.

use xsieve_engine::Result;
use xsieve_engine::history::{Resolutions, Run};
use xsieve_store::tables::history_runs::{self, NewRun, RunId, RunSummary};
use xsieve_store::{Batch, off_thread};

use super::Packer;

/// These bound the memory and the commit of a merge, and what a chart reads of one run.
const MOST_PUBLICATIONS: u64 = 4096;
const MOST_TIMELINE_BYTES: u64 = 6 << 20;
const MOST_BLOCK_BYTES: u64 = 1 << 20;

impl Packer {
    pub(super) async fn merge_runs(&self, view: &str, scope: &str) -> Result {
        loop {
            let runs = history_runs::summaries(&self.node.store, view, Some(scope)).await?;
            let mut pairs = runs.iter().zip(runs.iter().skip(1));
            let Some((older, newer)) = pairs.find(|(older, newer)| self.may_merge(older, newer))
            else {
                return Ok(());
            };
            if !self.merge(older, newer).await? {
                return Ok(());
            }
        }
    }

    fn may_merge(&self, older: &RunSummary, newer: &RunSummary) -> bool {
        // A run waits for one of about its own length, so that it is seldom rewritten.
        let are_alike = older.publications < 2 * newer.publications;
        let are_small = older.publications + newer.publications <= MOST_PUBLICATIONS
            && older.timeline_bytes + newer.timeline_bytes <= MOST_TIMELINE_BYTES
            && older.largest_block + newer.largest_block <= MOST_BLOCK_BYTES;
        let are_in_order = older.last_at <= newer.first_at;
        are_alike
            && are_small
            && are_in_order
            && older.rule == newer.rule
            && self.may_span(older.first_at, newer.last_at)
    }

    async fn merge(&self, older: &RunSummary, newer: &RunSummary) -> Result<bool> {
        let store = &self.node.store;
        let first = history_runs::load(store, older).await?;
        let second = history_runs::load(store, newer).await?;
        let Some((first, second)) = first.zip(second) else {
            return Ok(false);
        };
        let run = off_thread(move || Run::merge(&[first, second])).await??;

        let mut resolutions = older.resolutions.clone();
        resolutions.add_all(&newer.resolutions);
        let mut batch = Batch::default();
        let merged = self.successor(older, run, resolutions);
        history_runs::replace(&mut batch, &[older, newer], merged);
        store.try_write(batch).await
    }

    /// A run to take the place of `old`.
    pub(super) fn successor<'a>(
        &self,
        old: &'a RunSummary,
        run: Run,
        resolutions: Resolutions,
    ) -> NewRun<'a> {
        NewRun {
            id: RunId(self.node.next_id()),
            view: &old.view,
            scope: &old.scope,
            rule: old.rule,
            resolutions,
            run,
        }
    }
}
