//! Changing the catalog, all or nothing.
//!
//! A change is a function of an [`Edit`]. The other files here keep the catalog whole while it runs:
//! whatever depends on something that goes is changed or removed with it.

mod audience;
mod auditing;
mod differences;
mod edit;
mod groups;
mod hand_overs;
mod owners;
mod site_address;
mod subscriptions;
mod views;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures_util::future::BoxFuture;
use xsieve_engine::{Error, Result};
use xsieve_store::tables::catalog;
use xsieve_store::tables::journal::Part;
use xsieve_store::{off_thread, retrying, to_completion};

pub use differences::{ChangeAction, ThingKind};
pub(crate) use differences::{Difference, Thing, differing_fields, into_fields};
pub(crate) use edit::Edit;
pub(crate) use owners::name_taken;

use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::channel_kinds::ChannelKinds;
use crate::base::node::Node;
use crate::scopes::ScopeTimers;
use edit::Effects;

/// A change waits this long for its effect on current alerts; the rest follows in the background.
const PATIENCE: Duration = Duration::from_secs(10);

const HOLD_CHECK: Duration = Duration::from_millis(25);

/// Changes share one type, so that the code which commits them is compiled once.
type Change = Arc<dyn Fn(&mut Edit<'_>) -> Result + Send + Sync>;

pub(crate) struct Editor {
    pub node: Arc<Node>,
    pub catalog: Arc<CatalogCache>,
    pub kinds: Arc<ChannelKinds>,
    pub timers: Arc<ScopeTimers>,
}

enum EditAttempt {
    Committed(Effects),
    /// It touches these views, and an update holds one of them.
    MustWaitFor(Vec<String>),
}

impl Editor {
    /// Commits a change, and applies it to the current alerts. If another node's change gets in
    /// first, `change` is called again.
    pub async fn change<T: Send + 'static>(
        self: &Arc<Self>,
        change: impl Fn(&mut Edit<'_>) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let last_value = Arc::new(Mutex::new(None));
        let shared_value = last_value.clone();
        let keeping_value = move |edit: &mut Edit<'_>| {
            let value = change(edit)?;
            *shared_value.lock().unwrap_or_else(PoisonError::into_inner) = Some(value);
            Ok(())
        };
        self.commit_and_apply(Arc::new(keeping_value)).await?;

        let value = last_value
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take();
        value.ok_or_else(|| Error::internal("a change was committed without being made"))
    }

    /// Does the same, and has the audit log put the change down to the caller.
    pub async fn change_by<T: Send + 'static>(
        self: &Arc<Self>,
        caller: &Caller,
        change: impl Fn(&mut Edit<'_>) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let caller = caller.clone();
        let as_caller = move |edit: &mut Edit<'_>| {
            edit.act_as(&caller);
            change(edit)
        };
        self.change(as_caller).await
    }

    fn commit_and_apply<'a>(self: &'a Arc<Self>, change: Change) -> BoxFuture<'a, Result> {
        let editor = self.clone();
        let commit = async move { editor.commit(change).await };
        Box::pin(async move {
            // A caller who gives up must not leave the cache behind the store.
            let effects = to_completion(commit).await??;
            let applied = tokio::time::timeout(PATIENCE, self.apply(&effects)).await;
            if let Ok(Err(error)) = applied {
                tracing::error!("cannot apply a change to the current alerts yet: {error}");
            }
            self.node.wakeups.reporter.notify_one();
            Ok(())
        })
    }

    /// It waits for a held view without the lock, so that edits of other views go on.
    async fn commit(&self, change: Change) -> Result<Effects> {
        loop {
            let attempt = {
                let _alone = self.catalog.editing.lock().await;
                retrying(|| self.try_commit(change.clone())).await?
            };
            let views = match attempt {
                EditAttempt::Committed(effects) => return Ok(effects),
                EditAttempt::MustWaitFor(views) => views,
            };
            while self.is_any_held(&views).await? {
                tokio::time::sleep(HOLD_CHECK).await;
            }
        }
    }

    async fn apply(&self, effects: &Effects) -> Result {
        if effects.has_entries {
            self.node.journal.catch_up(Part::OfEdits).await?;
        }
        self.timers.reevaluate(&effects.touched_views).await
    }

    async fn try_commit(&self, change: Change) -> Result<EditAttempt> {
        let before = self.catalog.refresh().await?;
        let node = self.node.clone();
        let kinds = self.kinds.clone();
        let prepare = move || {
            let mut edit = Edit::new(&node, &kinds, &before);
            change(&mut edit)?;
            edit.finish(&before)
        };
        let Some(finished) = off_thread(prepare).await?? else {
            return Ok(EditAttempt::Committed(Effects::default()));
        };
        if self.is_any_held(&finished.effects.touched_views).await? {
            return Ok(EditAttempt::MustWaitFor(finished.effects.touched_views));
        }
        self.node.store.write(finished.batch).await?;
        self.catalog.keep(finished.catalog);
        Ok(EditAttempt::Committed(finished.effects))
    }

    async fn is_any_held(&self, views: &[String]) -> Result<bool> {
        if views.is_empty() {
            return Ok(false);
        }
        let held = catalog::held_views(&self.node.store, self.node.now()).await?;
        Ok(held.iter().any(|view| views.contains(view)))
    }
}
