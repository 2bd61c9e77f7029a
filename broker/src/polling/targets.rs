//! How the targets of a fleet fare, and clearing up after one that has left it.

use std::collections::HashMap;
use std::sync::Arc;

use xsieve_engine::warnings::DataOrigin;
use xsieve_engine::{ErrorKind, Result};
use xsieve_store::Batch;
use xsieve_store::tables::{polls, troubles};

use super::source::PolledSource;
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::base::source_directory::SourceDirectory;
use crate::scopes::Scopes;

/// The name of the view that shows which of the targets that feed `view` are down.
pub fn view_of_targets(view: &str) -> String {
    format!("{view}-targets")
}

#[derive(Clone, Copy, PartialEq)]
pub enum TargetState {
    /// It has not been polled yet.
    Pending,
    Up,
    /// Its last poll failed.
    Down,
}

impl TargetState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Up => "up",
            Self::Down => "down",
        }
    }
}

pub struct Targets {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) sources: Arc<SourceDirectory>,
    pub(crate) scopes: Arc<Scopes>,
}

impl Targets {
    /// Gives a state for each, in their order.
    pub async fn states(&self, targets: &[PolledSource]) -> Result<Vec<TargetState>> {
        let mut by_name = HashMap::new();
        for row in polls::all(&self.node.store).await? {
            let state = match (row.failure, row.succeeded_at) {
                (Some(_), _) => TargetState::Down,
                (None, Some(_)) => TargetState::Up,
                (None, None) => TargetState::Pending,
            };
            by_name.insert(row.source, state);
        }

        // A node whose list was behind may have forgotten a target that is listed after all.
        let names = targets.iter().map(|target| target.name.as_str());
        let unknown: Vec<&str> = names.filter(|name| !by_name.contains_key(*name)).collect();
        if !unknown.is_empty() {
            let mut batch = Batch::default();
            polls::register(&mut batch, &unknown);
            self.node.store.write(batch).await?;
        }

        let state_of = |target: &PolledSource| {
            by_name
                .get(&target.name)
                .copied()
                .unwrap_or(TargetState::Pending)
        };
        Ok(targets.iter().map(state_of).collect())
    }

    /// Deletes the target's scope, which cancels its alerts, unless another source feeds that too.
    pub async fn forget(&self, source: &str, view: &str, scope: &str) -> Result {
        let mut batch = Batch::from(polls::delete(source));
        batch.push(troubles::delete(DataOrigin {
            view,
            scope,
            source,
        }));
        self.node.store.write(batch).await?;

        // The directory may be behind, so it is by its row that another source is known to go on.
        for other in self.sources.of_view(view) {
            if other.scope == scope && polls::exists(&self.node.store, &other.name).await? {
                return Ok(());
            }
        }
        let catalog = self.catalog.current().await?;
        let Some(view) = catalog.views.get(view) else {
            return Ok(());
        };
        match self.scopes.delete(None, view, scope).await {
            Err(error) if !error.is(ErrorKind::NotFound) => Err(error),
            _ => Ok(()),
        }
    }
}
