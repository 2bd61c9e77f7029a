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
//! The rules change the scope in memory before the commit. If that fails, the changes are undone.
//!
//! [`Scopes::attempt`] is the whole way. `load` reads the state, `decide` calls the rules, and
//! `commit` turns what they changed into one batch.

mod action;
mod cache;
mod commit;
mod decide;
mod inhibitors;
mod line;
mod load;
mod timers;
mod tracks;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tracing::Instrument;
use xsieve_engine::catalog::{View, no_view};
use xsieve_engine::rules::Elsewhere;
use xsieve_engine::trends::Tracks;
use xsieve_engine::{Error, ErrorKind, Receipt, Result, Time};
use xsieve_store::tables::journal::Part;
use xsieve_store::tables::{catalog, newcomers, replies};
use xsieve_store::{off_thread, to_completion};

pub(crate) use action::{
    Action, ActionResult, IncomingPublication, ParseSettings, PublishOptions, taken_over,
};
pub(crate) use commit::write_outside_scopes;
pub(crate) use line::{Lines, Place};
pub(crate) use load::current_data;
pub(crate) use timers::ScopeTimers;
pub(crate) use tracks::fetch_past;

use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::channel_kinds::ChannelKinds;
use crate::base::lease::{LEASE, keeping_lease};
use crate::base::node::Node;
use crate::base::source_directory::SourceDirectory;
use cache::{LoadedScope, ScopeCache, Slot};
use commit::Appended;
use decide::{Decision, UpdateInputs};

/// Once edits have overtaken an update this often, those of all nodes must wait for it.
const POLITE_ATTEMPTS: u32 = 2;
const MOST_ATTEMPTS: u32 = 50;
/// One update tells of this many records that have waited for their owners.
const MOST_WELCOMED: usize = 50_000;

pub(crate) struct Scopes {
    node: Arc<Node>,
    catalog: Arc<CatalogCache>,
    kinds: Arc<ChannelKinds>,
    sources: Arc<SourceDirectory>,
    cache: ScopeCache,
}

/// The scope that an update is for.
struct Target {
    view: Arc<View>,
    name: String,
    slot: Slot,
}

#[derive(Default)]
struct Committed {
    result: ActionResult,
    appended: Appended,
}

impl Scopes {
    pub fn new(
        node: Arc<Node>,
        catalog: Arc<CatalogCache>,
        kinds: Arc<ChannelKinds>,
        sources: Arc<SourceDirectory>,
    ) -> Self {
        Self {
            node,
            catalog,
            kinds,
            sources,
            cache: ScopeCache::default(),
        }
    }

    /// Deletes a scope, and notes who did in the audit log. Without an `actor`, it was the broker.
    pub async fn delete(
        self: &Arc<Self>,
        actor: Option<&Caller>,
        view: &Arc<View>,
        scope: &str,
    ) -> Result {
        self.delete_with(actor, view, scope, PublishOptions::default())
            .await
    }

    pub async fn delete_with(
        self: &Arc<Self>,
        actor: Option<&Caller>,
        view: &Arc<View>,
        scope: &str,
        options: PublishOptions,
    ) -> Result {
        let audit_entry = self
            .node
            .audit_entry(actor, "scope.delete", view.name(), scope);
        let action = Action::Delete {
            audit_entry,
            options,
        };
        self.update(view, scope, action).await?;
        Ok(())
    }

    /// Returns once all that follows from the action is on disk.
    pub fn update(
        self: &Arc<Self>,
        view: &Arc<View>,
        name: &str,
        mut action: Action,
    ) -> BoxFuture<'static, Result<ActionResult>> {
        let scopes = self.clone();
        let target = self.target(view, name);
        let update = async move {
            let committed = scopes.attempt_until_committed(&target, &mut action).await?;
            Ok(scopes.follow_up(&target, committed).await)
        };
        Box::pin(async move { to_completion(update).await? })
    }

    /// Applies all of the publications or none, and takes them if it does. Several get only one
    /// attempt, as they can be tried again one by one.
    async fn publish(
        &self,
        view: &Arc<View>,
        name: &str,
        publications: &mut Vec<IncomingPublication>,
    ) -> Result<Vec<Receipt>> {
        let target = self.target(view, name);
        let is_alone = publications.len() == 1;
        let mut action = Action::Publish(std::mem::take(publications));
        let outcome = if is_alone {
            self.attempt_until_committed(&target, &mut action).await
        } else {
            self.attempt(&target, &mut action).await
        };

        if outcome.is_err()
            && let Action::Publish(untaken) = &mut action
        {
            *publications = std::mem::take(untaken);
        }
        // The documents may be large, and the journal may take a while.
        drop(action);
        Ok(self.follow_up(&target, outcome?).await.receipts)
    }

    fn target(&self, view: &Arc<View>, name: &str) -> Target {
        Target {
            view: view.clone(),
            name: name.into(),
            slot: self.cache.slot(view, name),
        }
    }

    async fn attempt_until_committed(
        &self,
        target: &Target,
        action: &mut Action,
    ) -> Result<Committed> {
        let view = target.view.name();
        let mut overtaken = 0;
        for attempt in 0..MOST_ATTEMPTS {
            let touched = self.catalog.cached().touched(view);
            let outcome = if overtaken < POLITE_ATTEMPTS {
                self.attempt(target, action).await
            } else {
                self.attempt_while_edits_wait(target, action).await
            };

            match outcome {
                Err(error) if error.is(ErrorKind::Outdated) => {
                    tracing::debug!(attempt, "the scope or the catalog has changed meanwhile");
                    let catalog = self.catalog.refresh().await?;
                    overtaken += u32::from(catalog.touched(view) > touched);
                }
                result => return result,
            }
        }
        Err(Error::outdated())
    }

    async fn attempt_while_edits_wait(
        &self,
        target: &Target,
        action: &mut Action,
    ) -> Result<Committed> {
        let store = &self.node.store;
        let hold = |until| catalog::hold_view(target.view.name(), until);
        store.write(hold(self.node.now() + LEASE)).await?;

        let attempt = async {
            self.catalog.refresh().await?;
            self.attempt(target, action).await
        };
        let outcome = keeping_lease(&self.node, hold, Box::pin(attempt)).await;
        if let Err(error) = store.write(hold(Time::default())).await {
            tracing::warn!("cannot let edits go on before a hold runs out: {error}");
        }
        outcome
    }

    async fn attempt(&self, target: &Target, action: &mut Action) -> Result<Committed> {
        let mut cached = target.slot.lock().await;
        if let Action::Publish(publications) = action
            && let Some(receipt) = self.earlier_receipt_among(publications).await?
        {
            let mut repeat = Committed::default();
            repeat.result.receipts.push(receipt);
            // The first request may still be waiting for its entries to be applied.
            repeat.appended.is_awaited = true;
            return Ok(repeat);
        }

        let mut inhibitors = Arc::default();
        loop {
            let applying = self.apply(target, &mut cached, action, &mut inhibitors);
            if let Some(committed) = applying.await? {
                return Ok(committed);
            }
        }
    }

    /// Gives `None` if the rules guessed wrong about inhibitors, and adds the truth to those.
    async fn apply(
        &self,
        target: &Target,
        cached: &mut Option<LoadedScope>,
        action: &mut Action,
        inhibitors: &mut Arc<Elsewhere>,
    ) -> Result<Option<Committed>> {
        let loading = self.load(target, cached, action, inhibitors.clone());
        let Some((inputs, loaded)) = loading.instrument(tracing::debug_span!("load")).await? else {
            return Ok(Some(Committed::default()));
        };
        let row_before = loaded.row;
        let (mut loaded, decision) = self.decide(inputs, loaded, action).await?;

        let committing = async {
            let decision = decision?;
            if !self.confirm(target, &decision.guesses, inhibitors).await? {
                return Ok(None);
            }
            let committed = self.commit(decision).await;
            loaded.is_in_doubt = committed.is_err();
            committed.map(Some)
        };
        let outcome = committing.instrument(tracing::debug_span!("commit")).await;

        if !matches!(outcome, Ok(Some(_))) {
            loaded.row = row_before;
            loaded = off_thread(move || {
                loaded.scope.roll_back();
                loaded
            })
            .await?;
        } else if loaded.row.version.is_some() {
            loaded.scope.commit();
        } else {
            loaded = LoadedScope::default();
        }
        *cached = Some(loaded);
        outcome
    }

    async fn confirm(
        &self,
        target: &Target,
        guesses: &Elsewhere,
        known: &mut Arc<Elsewhere>,
    ) -> Result<bool> {
        if guesses.is_empty() {
            return Ok(true);
        }
        let store = self.node.store_up_to_date().await?;
        let place = (target.view.name(), target.name.as_str());
        let truth = inhibitors::check(store, &self.catalog.cached(), place, guesses).await?;
        let were_right = truth == *guesses;
        Arc::make_mut(known).extend(truth);
        Ok(were_right)
    }

    async fn commit(&self, decision: Decision) -> Result<Committed> {
        self.node.store.write(decision.batch).await?;
        if decision.has_signals {
            self.node.wakeups.patterns.notify_one();
        }
        if decision.has_newcomers {
            self.node.wakeups.newcomers.notify_one();
        }
        self.node.wakeups.published();
        Ok(Committed {
            result: decision.result,
            appended: decision.appended,
        })
    }

    /// Has the commit's entries applied. It stands whatever becomes of that, as the worker takes up
    /// what is left.
    async fn follow_up(&self, target: &Target, committed: Committed) -> ActionResult {
        let journal = &self.node.journal;
        let applied = if committed.appended.is_awaited {
            let part = Part::OfScope {
                view: target.view.name(),
                scope: &target.name,
            };
            journal.catch_up(part).await
        } else {
            journal.note_commit(committed.appended.weight).await
        };
        if let Err(error) = applied {
            tracing::error!("a committed update is not yet applied: {error}");
        }
        committed.result
    }

    /// A repeat must go alone, so among others it fails them all.
    async fn earlier_receipt_among(
        &self,
        publications: &[IncomingPublication],
    ) -> Result<Option<Receipt>> {
        for publication in publications {
            match self.earlier_receipt(publication).await? {
                Some(_) if publications.len() > 1 => return Err(Error::outdated()),
                Some(receipt) => return Ok(Some(receipt)),
                None => {}
            }
        }
        Ok(None)
    }

    /// The first reply, if this publication was already accepted. Fails if its source has lost its
    /// lease.
    async fn earlier_receipt(&self, publication: &IncomingPublication) -> Result<Option<Receipt>> {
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
        inhibitors: Arc<Elsewhere>,
    ) -> Result<Option<(UpdateInputs, LoadedScope)>> {
        let catalog = self.catalog.current().await?;
        let view = catalog.view(target.view.name())?.clone();
        let is_another_of_that_name = view.record.id != target.view.record.id;
        if is_another_of_that_name {
            return Err(no_view(view.name()));
        }

        let name = target.name.clone();
        let mut loaded = load::scope(&self.node, view.name(), &name, cached.take()).await?;

        if loaded.row.version.is_none() {
            match action {
                Action::Publish(_) => loaded.scope.facts.evaluated = catalog.version,
                Action::Delete { .. } => return Err(Error::not_found(format!("scope {name:?}"))),
                Action::RunTimers | Action::Welcome | Action::Acknowledge { .. } => {
                    return Ok(None);
                }
            }
        }

        let reevaluation = load::reevaluation(&self.node, &catalog, &view, &name, &loaded).await?;
        // These are read after the scope, so its version shows if another node has told of them.
        let mut released = Vec::new();
        if let Action::Welcome = action {
            let store = &self.node.store;
            released =
                newcomers::released_records(store, view.name(), &name, MOST_WELCOMED).await?;
        }
        let inputs = UpdateInputs {
            catalog,
            view,
            name,
            reevaluation,
            released,
            inhibitors,
        };
        Ok(Some((inputs, loaded)))
    }

    /// The scope and the action are lent to another thread and taken back, as the next attempt needs
    /// them again.
    async fn decide(
        &self,
        inputs: UpdateInputs,
        mut loaded: LoadedScope,
        action: &mut Action,
    ) -> Result<(LoadedScope, Result<Decision>)> {
        let node = self.node.clone();
        let kinds = self.kinds.clone();
        let sources = self.sources.all();
        let mut lent = std::mem::replace(action, Action::RunTimers);
        let decide = move || {
            let _span = tracing::debug_span!("evaluate").entered();
            loaded.scope.begin();
            let decision = decide::decide(&node, &kinds, &sources, inputs, &mut loaded, &mut lent);
            (loaded, decision, lent)
        };

        let (loaded, decision, returned) = off_thread(decide).await?;
        *action = returned;
        Ok((loaded, decision))
    }

    /// What the scope remembers for functions of time, as of its last commit.
    pub async fn tracks(&self, view: &View, name: &str) -> Result<Arc<Tracks>> {
        let slot = self.cache.slot(view, name);
        let mut cached = slot.lock().await;
        let loaded = load::scope(&self.node, view.name(), name, cached.take()).await?;
        Ok(cached.insert(loaded).scope.tracks().clone())
    }

    /// Drops from memory the scopes that have gone unused for this long.
    pub fn forget_idle(&self, idle: Duration) {
        self.cache.forget_idle(idle);
    }
}
