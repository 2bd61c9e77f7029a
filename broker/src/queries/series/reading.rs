//! Finding one record's history: in a block of each run, and in the tail that is not packed yet.

use std::collections::HashSet;
use std::sync::Arc;

use xsieve_engine::catalog::View;
use xsieve_engine::history::{RecordHistory, Run, RunBuilder, timeline_rule};
use xsieve_engine::rules::Key;
use xsieve_engine::{Error, Result, Time};
use xsieve_store::tables::history::{self, StoredPublication};
use xsieve_store::tables::history_runs::{self, RunSummary};
use xsieve_store::tables::history_tails;
use xsieve_store::{Store, off_thread};

/// A chart parses at most about this much XML of the runs, and as much of the tail.
const MOST_XML_BYTES: usize = 256 << 20;
/// A tail is only this long while packing is behind.
const MOST_IN_TAIL: usize = 50_000;
const MOST_TAIL_BYTES: u64 = 32 << 20;
/// A run may be merged or thinned between being listed and being read.
const ATTEMPTS: usize = 8;

/// The record and the period that are wanted.
pub(super) struct Subject {
    pub view: Arc<View>,
    pub is_for_a_reader: bool,
    pub scope: String,
    pub key: Key,
    pub from: Time,
    pub to: Time,
}

#[derive(Default)]
pub(super) struct Found {
    /// They come oldest first.
    pub histories: Vec<RecordHistory>,
    /// The runs that reach into the period.
    pub runs: Vec<RunSummary>,
    /// Up to this time, data was passed over for its size.
    pub unread_until: Option<Time>,
}

impl Subject {
    pub async fn find(&self, store: &Store) -> Result<Found> {
        // The tail comes first. What is packed meanwhile is then seen twice, and not missed.
        let (mut tail, tail_unread_until) = self.read_tail(store).await?;
        let mut found = self.read_runs(store).await?;
        found.unread_until = found.unread_until.max(tail_unread_until);

        let members = found.histories.iter().flat_map(RecordHistory::members);
        let packed: HashSet<i64> = members.map(|member| member.id).collect();
        tail.retain(|publication| !packed.contains(&publication.id.0));

        let mut builder = RunBuilder::of_key(self.view.clone(), self.key.clone());
        let build = move || {
            for publication in tail.iter().rev() {
                builder.add(publication.as_member(), || publication.xml());
            }
            builder.finish()
        };
        let run = off_thread(build).await?;
        found.histories.push(self.history_in(run).await?);
        Ok(found)
    }

    /// Gives the publications newest first, and the time of the newest that had no room.
    async fn read_tail(&self, store: &Store) -> Result<(Vec<StoredPublication>, Option<Time>)> {
        let view = self.view.name();
        let period = (self.from, self.to);
        let unpacked =
            history_tails::between(store, view, &self.scope, period, MOST_IN_TAIL + 1).await?;

        let mut ids = Vec::new();
        let mut stored_bytes = 0;
        for publication in unpacked.iter().take(MOST_IN_TAIL) {
            if stored_bytes > MOST_TAIL_BYTES {
                break;
            }
            stored_bytes += publication.bytes;
            ids.push(publication.id);
        }
        let mut unread_until = unpacked.get(ids.len()).map(|publication| publication.at);

        let mut tail = Vec::new();
        let mut xml_bytes = 0;
        for publication in history::with_ids(store, &ids).await? {
            if xml_bytes > MOST_XML_BYTES {
                unread_until = Some(publication.at);
                break;
            }
            if publication.repeats.is_none() {
                xml_bytes += publication.xml_bytes()?;
            }
            tail.push(publication);
        }
        Ok((tail, unread_until))
    }

    async fn read_runs(&self, store: &Store) -> Result<Found> {
        for _ in 0..ATTEMPTS {
            if let Some(found) = self.try_read_runs(store).await? {
                return Ok(found);
            }
        }
        Err(Error::unavailable("the history is being packed; try again"))
    }

    /// Reads the newest first, so that the oldest are left out if there is too much.
    async fn try_read_runs(&self, store: &Store) -> Result<Option<Found>> {
        let mut runs = history_runs::summaries(store, self.view.name(), Some(&self.scope)).await?;
        runs.retain(|run| run.last_at >= self.from && run.first_at <= self.to);

        let mut found = Found::default();
        let mut weight = 0;
        for summary in runs.iter().rev() {
            // Former fields may have been worked out from other people's records, and look like
            // data.
            if !self.is_for_a_reader && summary.rule != timeline_rule(&self.view) {
                continue;
            }
            if weight > MOST_XML_BYTES {
                found.unread_until = Some(summary.last_at);
                break;
            }
            let key = self.key.as_deref().unwrap_or_default();
            let Some(run) = history_runs::load_for_key(store, summary, key).await? else {
                return Ok(None);
            };
            let history = self.history_in(run).await?;
            weight += history.weight();
            found.histories.push(history);
        }
        found.histories.reverse();
        found.runs = runs;
        Ok(Some(found))
    }

    async fn history_in(&self, run: Run) -> Result<RecordHistory> {
        let key = self.key.clone().unwrap_or_default();
        off_thread(move || RecordHistory::in_run(run, &key)).await?
    }
}
