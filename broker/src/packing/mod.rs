//! Packing each view's history, and keeping it within its size.
//!
//! A publication is stored whole, so that its reply waits for none of this. Later:
//!
//! 1. `tails` packs a scope's newest publications into a run.
//! 2. `merging` joins short runs, so that a chart reads few.
//! 3. `rebuilding` makes runs again whose view has changed how it reads records.
//! 4. `budget` thins old runs while the view is too large.
//!
//! Each step is one guarded batch, so a crash or a second node does no harm.
//! [`xsieve_engine::history`] describes the stored forms.

mod budget;
mod merging;
mod rebuilding;
mod tails;

use std::collections::BTreeMap;
use std::sync::Arc;

use xsieve_engine::catalog::View;
use xsieve_engine::{Result, Span, Time};
use xsieve_store::tables::history_tails::{self, Tail};
use xsieve_store::tables::{history_runs, nodes};

use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::cluster::Cluster;

pub(crate) const PACKING_PAUSE: Span = Span::seconds(5);

/// A run or a base serves at most this part of the time for which history is kept. It is deleted
/// as a whole, so that is how long it can outlast its first publication.
const LONGEST_PART: i64 = 4;
/// Even the newest run may span this part of that time: an hour of a week.
const NEWEST_PART: i64 = 168;
/// The tails of a view's scopes share this part of its budget.
const TAILS_PART: u64 = 4;

pub struct Packer {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) cluster: Arc<Cluster>,
}

/// What a view has in its history at the start of a round.
#[derive(Default)]
struct Holdings {
    tails: Vec<Tail>,
    packed_bytes: u64,
}

impl Packer {
    /// Packs what is due, unless another node is doing so.
    pub(crate) async fn take_turn(&self) -> Result {
        let mut pause = PACKING_PAUSE;
        while self.claim(pause).await? && self.run_round().await? {
            pause = Span(0);
        }
        Ok(())
    }

    /// Whether no node has started a round within `pause`.
    async fn claim(&self, pause: Span) -> Result<bool> {
        let store = &self.node.store;
        if !store.is_shared() {
            return Ok(true);
        }
        let now = self.node.now();
        store
            .try_guard(nodes::claim_packing(now - pause, now))
            .await
    }

    /// Packs all that is due and waits for it, for a caller that keeps the clock itself.
    pub async fn pack_due(&self) -> Result {
        while self.run_round().await? {}
        Ok(())
    }

    /// Takes a step in each scope, so that none waits for another's backlog. Says whether there was
    /// anything to do.
    async fn run_round(&self) -> Result<bool> {
        let store = &self.node.store;
        let mut holdings: BTreeMap<String, Holdings> = BTreeMap::new();
        for tail in history_tails::list(store, None).await? {
            let of_view = holdings.entry(tail.view.clone()).or_default();
            of_view.tails.push(tail);
        }
        for size in history_runs::packed_sizes(store, None).await? {
            holdings.entry(size.view).or_default().packed_bytes = size.bytes;
        }

        let catalog = self.catalog.current().await?;
        let mut has_worked = false;
        for (name, holdings) in holdings {
            let Ok(view) = catalog.view(&name) else {
                continue;
            };
            match self.step_in_view(view, holdings).await {
                Ok(has_stepped) => has_worked |= has_stepped,
                Err(error) => tracing::error!("cannot pack the history of {name}: {error}"),
            }
        }
        Ok(has_worked)
    }

    async fn step_in_view(&self, view: &Arc<View>, holdings: Holdings) -> Result<bool> {
        let budget = self.node.settings.retention.history_bytes;
        let room_for_tails = budget / TAILS_PART;
        let room_for_each = room_for_tails / holdings.tails.len().max(1) as u64;

        let mut has_worked = false;
        for tail in &holdings.tails {
            if tails::is_due(tail, room_for_each) {
                has_worked |= self.pack_tail(view, &tail.scope).await?;
                self.merge_runs(view.name(), &tail.scope).await?;
            }
        }
        if holdings.packed_bytes > 0 {
            has_worked |= self.rebuild_a_run(view).await?;
        }

        // A backlog will shrink when it is packed, so it is no reason to thin the rest.
        let in_tails: u64 = holdings.tails.iter().map(|tail| tail.bytes).sum();
        let room_for_runs = budget - in_tails.min(room_for_tails);
        if holdings.packed_bytes > room_for_runs {
            has_worked |= self.shrink(view.name(), room_for_runs).await?;
        }
        Ok(has_worked)
    }

    fn longest_span(&self) -> Span {
        Span(self.node.settings.retention.history.millis() / LONGEST_PART)
    }

    /// A run is thinned as a whole, so it may be only as long as it is old. That keeps the recent
    /// apart from the old.
    fn may_span(&self, first: Time, last: Time) -> bool {
        let newest_span = Span(self.node.settings.retention.history.millis() / NEWEST_PART);
        let age = self.node.now() - last;
        last - first <= age.max(newest_span).min(self.longest_span())
    }
}
