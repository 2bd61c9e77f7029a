//! Updating the scopes that are due, because of a timer or a change of the catalog.

use std::sync::Arc;

use futures_util::StreamExt;
use tokio_util::task::TaskTracker;
use xsieve_engine::Result;
use xsieve_store::tables::scopes::{self, ScopeName};

use super::{Action, Scopes};
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::base::semaphores::Semaphores;
use crate::base::under_way::{self, UnderWay};

/// The limit is each view's own, so that one view's scopes cannot keep another's waiting.
const SCOPES_AT_ONCE: usize = 16;

pub(crate) struct ScopeTimers {
    node: Arc<Node>,
    catalog: Arc<CatalogCache>,
    scopes: Arc<Scopes>,
    under_way: Arc<UnderWay<ScopeName>>,
    turns: Semaphores<String>,
}

impl ScopeTimers {
    pub fn new(node: Arc<Node>, catalog: Arc<CatalogCache>, scopes: Arc<Scopes>) -> Self {
        Self {
            node,
            catalog,
            scopes,
            under_way: Arc::default(),
            turns: Semaphores::new(SCOPES_AT_ONCE),
        }
    }

    /// Starts a task for each scope that is due, and waits for none of them.
    pub async fn start_due(self: &Arc<Self>, tasks: &TaskTracker) -> Result {
        let find = scopes::due(&self.node.store, self.node.now());
        let (due, _) = self.under_way.claim(find, ScopeName::clone).await?;
        if due.is_empty() {
            return Ok(());
        }

        self.catalog.current().await?;
        for (scope, claim) in due {
            let timers = self.clone();
            let turns = self.turns.of(scope.view.clone());
            let work = async move {
                let _turn = turns.acquire().await;
                timers.bring_up_to_date(scope).await;
                drop(claim);
            };
            under_way::start(tasks, Box::pin(work));
        }
        Ok(())
    }

    /// Applies a change of the catalog to the scopes of these views that it has made due.
    pub async fn reevaluate(&self, views: &[String]) -> Result {
        for view in views {
            let due = scopes::made_due(&self.node.store, view).await?;
            futures_util::stream::iter(due)
                .for_each_concurrent(SCOPES_AT_ONCE, |scope| self.bring_up_to_date(scope))
                .await;
        }
        Ok(())
    }

    /// A scope whose update fails stays due, and so is tried again later.
    async fn bring_up_to_date(&self, scope: ScopeName) {
        let Some(view) = self.catalog.cached().views.get(&scope.view).cloned() else {
            return;
        };
        let update = self.scopes.update(&view, &scope.name, Action::RunTimers);
        if let Err(error) = update.await {
            tracing::error!(
                view = scope.view,
                scope = scope.name,
                "cannot bring the alerts up to date: {error}"
            );
        }
    }
}
