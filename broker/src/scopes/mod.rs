//! Updating a scope: load its state, apply the rules, and commit.
//!
//! **Invariant:** the store only ever holds what some one-after-another order of updates would have
//! given. No lock is held across nodes, and no transaction spans matching. Instead a commit has two
//! guards: the scope's row must still have the version that was loaded, and the catalog must not
//! have changed for the view since. If either fails, nothing is written and the update starts again.
//!
//! ```text
//! node A                           node B                           the scope's row
//! loads version 7                  loads version 7                  7
//! commits 7 -> 8                   applies the rules                8
//!                                  commits 7 -> 9: the guard fails  8
//!                                  loads 8, and commits 8 -> 10     10
//! ```
//!
//! On one node, a publication may start from the state of the one before it, while that is still on
//! its way to the disk. The same guard makes this safe, as a version is never used twice:
//!
//! ```text
//! first publication                second publication               the scope's row
//! submits 7 -> 8                   starts from 8, submits 8 -> 9    7
//! its commit fails                 its guard fails too              7
//! starts again, commits 7 -> 10    waits for the first to finish    10
//!                                  starts again, commits 10 -> 11   11
//! ```
//!
//! [`Scopes::attempt`] is the whole way. `load` reads the state, `decide` calls the rules, and
//! `commit` turns what they changed into one batch.

mod action;
mod backlog;
mod cache;
mod commit;
mod decide;
mod line;
mod load;
mod timers;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::MutexGuard;
use tracing::Instrument;
use xsieve_engine::catalog::{View, no_view};
use xsieve_engine::{Error, ErrorKind, Receipt, Result};
use xsieve_store::tables::replies;
use xsieve_store::{off_thread, to_completion};

pub(crate) use action::{Action, ActionResult, ParsedPublication, PublishOptions, taken_over};
pub(crate) use commit::write_outside_scopes;
pub(crate) use line::{Lines, Place};
pub(crate) use load::current_data;
pub(crate) use timers::ScopeTimers;

use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::base::source_directory::SourceDirectory;
use cache::{LoadedScope, ScopeCache, Slot};
use decide::{Decision, UpdateInputs};

/// After this many attempts, an update makes this node's edits wait for it.
const POLITE_ATTEMPTS: u32 = 2;
const MOST_ATTEMPTS: u32 = 50;

pub(crate) struct Scopes {
    node: Arc<Node>,
    catalog: Arc<CatalogCache>,
    sources: Arc<SourceDirectory>,
    cache: ScopeCache,
}

/// The scope that an update is for.
struct Target {
    view: Arc<View>,
    name: String,
    slot: Slot,
}

impl Scopes {
    pub fn new(node: Arc<Node>, catalog: Arc<CatalogCache>, sources: Arc<SourceDirectory>) -> Self {
        Self {
            node,
            catalog,
            sources,
            cache: ScopeCache::default(),
        }
    }

    /// Returns once all that follows from the action is on disk.
    pub fn update(
        self: &Arc<Self>,
        view: &Arc<View>,
        name: &str,
        action: Action,
    ) -> BoxFuture<'static, Result<ActionResult>> {
        let scopes = self.clone();
        let target = Target {
            view: view.clone(),
            name: name.into(),
            slot: self.cache.slot(view, name),
        };
        let update = async move { scopes.attempt_until_committed(&target, action).await };
        Box::pin(async move { to_completion(update).await? })
    }

    async fn attempt_until_committed(
        &self,
        target: &Target,
        mut action: Action,
    ) -> Result<ActionResult> {
        for attempt in 0..MOST_ATTEMPTS {
            let is_first = attempt == 0;
            match action.place() {
                Some(place) if is_first => place.wait_for_turn().await,
                Some(place) => place.wait_to_be_first().await,
                None => {}
            }
            let _edits_wait = match attempt {
                0..POLITE_ATTEMPTS => None,
                _ => Some(self.catalog.editing.read().await),
            };
            match self.attempt(target, &mut action, is_first).await {
                Err(error) if error.is(ErrorKind::Outdated) => {
                    tracing::debug!(attempt, "the scope or the catalog has changed meanwhile");
                    self.catalog.refresh().await?;
                }
                result => return result,
            }
        }
        Err(Error::outdated())
    }

    async fn attempt(
        &self,
        target: &Target,
        action: &mut Action,
        is_first: bool,
    ) -> Result<ActionResult> {
        let mut cached = target.slot.lock().await;
        if let Action::Publish(publication) = action
            && let Some(receipt) = self.earlier_receipt(publication).await?
        {
            return Ok(ActionResult {
                receipt,
                acknowledged: 0,
            });
        }

        let loading = self.load(target, &mut cached, action);
        let Some(inputs) = loading.instrument(tracing::debug_span!("load")).await? else {
            return Ok(ActionResult::default());
        };
        let decision = self.decide(inputs, action).await?;

        let committing = self.commit(target, cached, decision, action.place(), is_first);
        committing.instrument(tracing::debug_span!("commit")).await
    }

    async fn commit(
        &self,
        target: &Target,
        mut cached: MutexGuard<'_, Option<LoadedScope>>,
        decision: Decision,
        place: Option<&Place>,
        is_first_attempt: bool,
    ) -> Result<ActionResult> {
        let committed = self.node.store.submit(decision.batch).await;
        if is_first_attempt && !decision.has_backlog {
            // The next update may start from this one's state, and share its transaction.
            *cached = Some(decision.loaded);
            drop(cached);
            if let Some(place) = place {
                place.note_submitted();
            }
            if let Err(error) = committed.await {
                *target.slot.lock().await = None;
                return Err(error);
            }
        } else {
            committed.await?;
            if !decision.has_backlog || self.spread_out_backlog(target).await {
                *cached = Some(decision.loaded);
            }
        }

        if decision.has_signals {
            self.node.wakeups.patterns.notify_one();
        }
        self.node.wakeups.alerts_changed();
        Ok(decision.result)
    }

    /// The first reply, if this publication was already accepted. Fails if its source has lost its
    /// lease.
    async fn earlier_receipt(&self, publication: &ParsedPublication) -> Result<Option<Receipt>> {
        let store = &self.node.store;
        if let Some(lease) = &publication.options.lease
            && !lease.is_held(store).await?
        {
            return Err(taken_over());
        }
        let Some(key) = &publication.options.reply_key else {
            return Ok(None);
        };
        match replies::find(store, key, self.node.now()).await? {
            Some(first) if first.digest == publication.digest => Ok(Some(first.receipt)),
            Some(_) => Err(Error::invalid(
                "this Idempotency-Key was already used with another body",
            )),
            None => Ok(None),
        }
    }

    /// Takes the scope out of the cache. Gives `None` if it does not exist, and the action would not
    /// make it.
    async fn load(
        &self,
        target: &Target,
        cached: &mut Option<LoadedScope>,
        action: &Action,
    ) -> Result<Option<UpdateInputs>> {
        let catalog = self.catalog.current().await?;
        let view = catalog.view(target.view.name())?.clone();
        let is_another_of_that_name = view.record.id != target.view.record.id;
        if is_another_of_that_name {
            return Err(no_view(view.name()));
        }

        let name = target.name.clone();
        let mut loaded = load::scope(&self.node, view.name(), &name, cached.take()).await?;
        if let Some(place) = action.place() {
            if !place.may_follow(loaded.applied) {
                *cached = Some(loaded);
                return Err(Error::outdated());
            }
            loaded.applied = place.ticket;
        }
        if loaded.version.is_none() {
            match action {
                Action::Publish(_) => loaded.scope.facts.evaluated = catalog.version,
                Action::Delete { .. } => return Err(Error::not_found(format!("scope {name:?}"))),
                Action::RunTimers | Action::Acknowledge { .. } => return Ok(None),
            }
        }

        let store = &self.node.store;
        let reevaluation = load::reevaluation(store, &catalog, &view, &name, &loaded).await?;
        let inhibitors = load::inhibitors(store, &catalog, view.name(), &name).await?;
        Ok(Some(UpdateInputs {
            catalog,
            view,
            name,
            loaded,
            reevaluation,
            inhibitors,
        }))
    }

    /// The action is lent to another thread and taken back, as the next attempt needs it again.
    async fn decide(&self, inputs: UpdateInputs, action: &mut Action) -> Result<Decision> {
        let node = self.node.clone();
        let sources = self.sources.all();
        let mut lent = std::mem::replace(action, Action::RunTimers);
        let decide = move || {
            let _span = tracing::debug_span!("evaluate").entered();
            let decision = decide::decide(&node, &sources, inputs, &mut lent);
            (decision, lent)
        };
        let (decision, returned) = off_thread(decide).await?;
        *action = returned;
        decision
    }

    /// The update is committed whatever becomes of its backlog; a later one takes up what is left.
    async fn spread_out_backlog(&self, target: &Target) -> bool {
        let spread = backlog::spread_out(&self.node, target.view.name(), &target.name).await;
        if let Err(error) = &spread {
            tracing::error!("a committed publication is not yet spread out: {error}");
        }
        spread.is_ok()
    }

    /// Drops from memory the scopes that have gone unused for this long.
    pub fn forget_idle(&self, idle: Duration) {
        self.cache.forget_idle(idle);
    }
}
