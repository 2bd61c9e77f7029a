//! Who costs what.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;
use xsieve_engine::catalog::{Catalog, Owner};
use xsieve_engine::{Result, Role};
use xsieve_store::tables::scopes;

use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;

/// What the subscriptions of one user or team cost.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct OwnerUsage {
    pub name: String,
    /// `user` or `team`.
    pub of: &'static str,
    pub subscriptions: usize,
    /// This counts against `limits.compiled_bytes_per_user`.
    pub compiled_bytes: usize,
    /// The steps of evaluation on the node that answers, since it started.
    pub steps: u64,
    /// How many of the subscriptions are over their budget in some scope.
    pub over_budget: usize,
}

pub struct Usage {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
}

impl Usage {
    /// The costliest come first, and those that cost nothing are left out.
    pub async fn list(&self, caller: &Caller) -> Result<Vec<OwnerUsage>> {
        caller.require(Role::Admin)?;
        let catalog = self.catalog.current().await?;
        let over_budget = self.count_over_budget(&catalog).await?;
        let steps = self.node.counters.steps_by_owner();

        let users = catalog.users.keys().map(|&id| (Owner::User(id), "user"));
        let teams = catalog.teams.keys().map(|&id| (Owner::Team(id), "team"));
        let usage_of = |(owner, of)| OwnerUsage {
            name: catalog.name_of(owner).into(),
            of,
            subscriptions: catalog.subscription_count(owner),
            compiled_bytes: catalog.compiled_bytes(owner),
            steps: steps.get(&owner).copied().unwrap_or(0),
            over_budget: over_budget.get(&owner).copied().unwrap_or(0),
        };
        let mut all: Vec<OwnerUsage> = users.chain(teams).map(usage_of).collect();
        all.retain(|usage| usage.subscriptions > 0 || usage.steps > 0);
        all.sort_by_key(|usage| Reverse((usage.steps, usage.compiled_bytes)));
        Ok(all)
    }

    async fn count_over_budget(&self, catalog: &Catalog) -> Result<HashMap<Owner, usize>> {
        let views: Vec<&str> = catalog.views.keys().map(String::as_str).collect();
        let mut ids = BTreeSet::new();
        for scope in scopes::blind_in(&self.node.store, &views).await? {
            ids.extend(scope.facts.over_budget);
        }

        let mut counts = HashMap::new();
        for subscription in ids.iter().filter_map(|id| catalog.subscriptions.get(id)) {
            *counts.entry(subscription.owner).or_default() += 1;
        }
        Ok(counts)
    }
}
