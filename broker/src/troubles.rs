//! Telling subscribers of data that fails to arrive, and of its return.

use std::sync::Arc;

use xsieve_engine::catalog::{Catalog, View};
use xsieve_engine::warnings::{Announcements, FAILURES_TO_TELL, LASTING_TO_TELL, Trouble};
use xsieve_engine::{Result, Span};
use xsieve_store::tables::troubles::{self, DueTrouble};
use xsieve_store::tables::{notices, scopes};
use xsieve_store::{Batch, Statement};

use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::base::source_directory::SourceDirectory;

/// The trouble of a source that is no longer configured, or of a scope that does not exist, is kept
/// for this long.
const ORPHANED_FOR: Span = Span::days(1);

pub(crate) struct Troubles {
    pub node: Arc<Node>,
    pub catalog: Arc<CatalogCache>,
    pub sources: Arc<SourceDirectory>,
}

impl Troubles {
    /// They come oldest first.
    pub async fn ongoing_in(&self, views: &[&str]) -> Result<Vec<Trouble>> {
        let mut ongoing = troubles::ongoing_in(&self.node.store, views).await?;
        ongoing.retain(|trouble| !self.has_lost_its_source(trouble));
        ongoing.sort_by_key(|trouble| trouble.since);
        Ok(ongoing)
    }

    /// A poll that succeeds also stands in for the view's sources that are no longer configured.
    pub fn end_of_source(&self, view: &str, source: &str) -> Statement {
        let sources = self.sources.of_view(view);
        let others = sources.iter().filter(|other| other.name != source);
        let names: Vec<&str> = others.map(|other| other.name.as_str()).collect();
        troubles::end_of_sources_except(view, &names)
    }

    pub async fn tell_due(&self) -> Result {
        let store = &self.node.store;
        for due in troubles::due(store, self.node.now()).await? {
            // The catalog is read after the row, so that it has the change that made the row due.
            let catalog = self.catalog.current().await?;
            let batch = match catalog.views.get(&due.trouble.view) {
                Some(view) if !due.is_over => self.tell_if_lasting(&catalog, view, due).await?,
                _ => self.tell_end(&catalog, &due),
            };
            if store.try_write(batch).await? {
                self.node.wakeups.reporter.notify_one();
            }
        }
        Ok(())
    }

    fn tell_end(&self, catalog: &Catalog, due: &DueTrouble) -> Batch {
        let now = self.node.now();
        let announcements = due.trouble.announce_end(catalog, &due.told, now);
        let mut batch = Batch::guarded(due.delete());
        notices::announce(&mut batch, announcements, now);
        batch
    }

    async fn tell_if_lasting(
        &self,
        catalog: &Catalog,
        view: &View,
        mut due: DueTrouble,
    ) -> Result<Batch> {
        let now = self.node.now();
        let lasting_at = due.trouble.since + LASTING_TO_TELL;
        if due.failures < FAILURES_TO_TELL && now < lasting_at {
            return Ok(Batch::guarded(due.wait_until(lasting_at)));
        }

        // With `stale_after`, the view itself says how long it may go without data before anyone is
        // told.
        let will_go_stale =
            view.spec().stale_after.is_some() && self.has_had_data(&due.trouble).await?;
        let mut announcements = Announcements::default();
        // A dead target is one alert in its fleet's own view, and no message from each subscription.
        let source = self.sources.named(&due.trouble.source);
        let is_target = source.is_some_and(|source| source.is_target);
        if !will_go_stale && !is_target && !self.has_lost_its_source(&due.trouble) {
            announcements = due.trouble.announce(catalog, view, &mut due.told, now);
        }
        let mut batch = Batch::guarded(due.save_told());
        notices::announce(&mut batch, announcements, now);
        Ok(batch)
    }

    pub async fn forget_orphans(&self) -> Result {
        let store = &self.node.store;
        for trouble in troubles::last_seen_before(store, self.node.now() - ORPHANED_FOR).await? {
            let has_no_scope = trouble.is_of_publications() && !self.has_had_data(&trouble).await?;
            if has_no_scope || self.has_lost_its_source(&trouble) {
                store.write(troubles::delete(trouble.origin())).await?;
            }
        }
        Ok(())
    }

    fn has_lost_its_source(&self, trouble: &Trouble) -> bool {
        if trouble.is_of_publications() {
            return false;
        }
        match self.sources.named(&trouble.source) {
            Some(source) => source.view != trouble.view || source.scope != trouble.scope,
            None => true,
        }
    }

    async fn has_had_data(&self, trouble: &Trouble) -> Result<bool> {
        scopes::exists(&self.node.store, &trouble.view, trouble.only_scope()).await
    }
}
