//! Trying a subscription out: on the current data (a preview), and on a view's history (a
//! back-test).
//!
//! Each waits for its turn, and then reads a bounded amount of data, one piece at a time. A
//! [`Sandbox`] runs the rules on it, and nothing is stored. Dropping the future stops the work at
//! the end of the piece.

mod backtest;
mod current;
mod preview;
mod recent;
mod samples;
mod sandbox;
mod turns;

use std::sync::Arc;

use xsieve_engine::Result;
use xsieve_store::tables::history::{self, Repeats};
use xsieve_store::tables::history_runs;

pub use backtest::Backtest;
pub use preview::{Preview, PreviewItem};
pub use samples::{Sample, SampleSize, Samples};
pub use sandbox::Draft;

use super::coverage::{resolutions_of, warning_of_thinning};
use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use current::{Bound, CurrentDataReader, Extent};
use preview::PreviewRun;
use recent::RecentPublications;
use samples::Sampler;
use sandbox::{ChosenScopes, Sandbox};
pub(super) use turns::{Turn, Turns};

const PREVIEW_SCOPES: usize = 1000;
const BACKTEST_PUBLICATIONS: usize = 25_000;
/// Samples are all in memory at once, and a record can be a whole document.
const SAMPLE_BYTES: usize = 8 << 20;

pub struct Previews {
    node: Arc<Node>,
    catalog: Arc<CatalogCache>,
    turns: Turns,
}

impl Previews {
    pub(crate) fn new(node: Arc<Node>, catalog: Arc<CatalogCache>) -> Self {
        let at_once = node.settings.limits.previews_at_once;
        let turns = Turns::new(at_once, node.counters.previews_running.clone());
        Self {
            node,
            catalog,
            turns,
        }
    }

    /// Gives what would match now, and what looks like a mistake.
    pub async fn preview(&self, caller: &Caller, view: &str, draft: Draft) -> Result<Preview> {
        let limits = &self.node.settings.limits;
        let catalog = self.catalog.current().await?;
        let visible = catalog.visible_part(&caller.user, view)?;
        let sandbox = Sandbox::new(&catalog, &caller.user, &visible, draft)?;
        let extent = Extent {
            scopes: sandbox.scopes.clone(),
            most_scopes: PREVIEW_SCOPES,
            most_bytes: limits.preview_bytes,
        };
        let calls = sandbox.calls();
        let mut run = PreviewRun::new(sandbox);

        let turn = self.turns.wait(caller.id()).await?;
        let mut current = CurrentDataReader::open(&self.node, &turn, visible, extent).await?;
        while let Some(data) = current.next(usize::MAX).await? {
            let past = current.past_of(&data, &calls).await?;
            run = turn
                .run(move |interest| run.with_scope(data, past, interest))
                .await?;
        }

        let mut preview = run.finish();
        let warning = current.cut_short_by.map(|bound| match bound {
            Bound::Scopes => format!("only the first {PREVIEW_SCOPES} scopes were tried"),
            Bound::Bytes => format!(
                "only the first {} records were tried, as the data is larger than {} bytes \
                 (limits.preview_bytes)",
                preview.records, limits.preview_bytes
            ),
        });
        preview.warnings.extend(warning);
        Ok(preview)
    }

    /// Gives how often a subscription would have told of a match, over as much of the view's history
    /// as is quick to go through.
    pub async fn backtest(&self, caller: &Caller, name: &str, draft: Draft) -> Result<Backtest> {
        let limits = &self.node.settings.limits;
        let store = &self.node.store;
        let catalog = self.catalog.current().await?;
        let visible = catalog.visible_part(&caller.user, name)?;
        let mode = visible.view.spec().mode;
        let sandbox = Sandbox::new(&catalog, &caller.user, &visible, draft)?;
        let turn = self.turns.wait(caller.id()).await?;

        let mut runs = history_runs::summaries(store, name, None).await?;
        runs.retain(|run| sandbox.scopes.include(&run.scope));
        // Only a function of time gets anything new from a repeat.
        let repeats = if sandbox.calls().is_empty() {
            Repeats::for_listing(&visible)
        } else {
            Repeats::Included
        };
        let mut wanted =
            history::summaries(store, name, repeats, BACKTEST_PUBLICATIONS + 1).await?;
        let has_older = wanted.len() > BACKTEST_PUBLICATIONS;
        wanted.truncate(BACKTEST_PUBLICATIONS);
        wanted.retain(|summary| sandbox.scopes.include(&summary.scope));
        let recent = RecentPublications::fetch(store, &wanted, limits.preview_bytes).await?;

        let node = self.node.clone();
        let mut publications = recent.newest_first;
        publications.reverse();
        let run = turn.run(move |interest| backtest::run(&node, &sandbox, &publications, interest));
        let mut backtest = run.await?;

        if let Some(from) = backtest.from {
            let zone = &caller.user.profile.timezone;
            let thinning = warning_of_thinning(&resolutions_of(&runs), from, mode, zone);
            backtest.warnings.extend(thinning);
        }
        if recent.is_cut_short {
            backtest.warnings.push(format!(
                "older publications were not tried, as the history is larger than {} bytes \
                 (limits.preview_bytes)",
                limits.preview_bytes
            ));
        } else if has_older {
            backtest.warnings.push(format!(
                "only the view's newest {BACKTEST_PUBLICATIONS} publications were tried"
            ));
        }
        Ok(backtest)
    }

    /// Gives the first records of a view's current data, and later ones that add a field or widen its
    /// range.
    pub async fn samples(&self, caller: &Caller, view: &str, size: SampleSize) -> Result<Samples> {
        let visible = self.catalog.visible_part(caller, view).await?;
        let view = visible.view.clone();
        let extent = Extent {
            scopes: ChosenScopes::default(),
            // An owner's few records may be in any scope.
            most_scopes: if visible.is_everything() {
                size.searched.min(PREVIEW_SCOPES)
            } else {
                PREVIEW_SCOPES
            },
            most_bytes: SAMPLE_BYTES.min(self.node.settings.limits.preview_bytes),
        };
        let turn = self.turns.wait(caller.id()).await?;
        let mut current = CurrentDataReader::open(&self.node, &turn, visible, extent).await?;

        let mut sampler = Sampler::new(size);
        while sampler.room() > 0
            && let Some(data) = current.next(sampler.room()).await?
        {
            let view = view.clone();
            let adding = turn.run(move |_| sampler.add(&view, &data).map(|()| sampler));
            sampler = adding.await?;
        }
        Ok(sampler.finish(current.cut_short_by.is_some()))
    }
}
