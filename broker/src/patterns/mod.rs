//! Running the patterns that have signals waiting, or a timer that is due.

mod run;

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::StreamExt;
use xsieve_engine::{ErrorKind, Result, SubscriptionId};
use xsieve_store::Batch;
use xsieve_store::tables::patterns;

use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use run::PatternRun;

const PATTERNS_AT_ONCE: usize = 8;

pub(crate) struct Patterns {
    pub node: Arc<Node>,
    pub catalog: Arc<CatalogCache>,
}

impl Patterns {
    /// Goes on until nothing is due, as a detection may be another pattern's event.
    pub async fn run_due(&self) -> Result {
        let mut failed = BTreeSet::new();
        loop {
            let mut due = patterns::due(&self.node.store, self.node.now()).await?;
            due.retain(|id| !failed.contains(id));
            if due.is_empty() {
                return Ok(());
            }

            let runs =
                futures_util::stream::iter(due).map(|id| async move { (id, self.run(id).await) });
            let mut runs = runs.buffer_unordered(PATTERNS_AT_ONCE);
            while let Some((id, result)) = runs.next().await {
                let Err(error) = result else {
                    continue;
                };
                failed.insert(id);
                if !error.is(ErrorKind::Outdated) {
                    tracing::error!(pattern = %id, "cannot run a pattern: {error}");
                }
            }
        }
    }

    async fn run(&self, id: SubscriptionId) -> Result {
        let store = &self.node.store;
        let version = patterns::version(store, id).await?;
        let catalog = self.catalog.refresh().await?;
        let run = version.and_then(|version| PatternRun::new(&self.node, &catalog, id, version));
        if let Some(run) = run {
            return run.finish().await;
        }

        // The pattern is gone, and these are its leftovers.
        let mut batch = Batch::default();
        patterns::delete(&mut batch, id);
        store.write(batch).await
    }
}
