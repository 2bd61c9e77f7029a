//! This node's copy of the catalog.

use std::sync::{Arc, PoisonError, RwLock};

use xsieve_engine::catalog::Catalog;
use xsieve_engine::rules::VisiblePart;
use xsieve_engine::{Result, UserId};
use xsieve_store::off_thread;
use xsieve_store::tables::catalog::{self, CatalogRow};

use super::caller::Caller;
use super::channel_kinds::ChannelKinds;
use super::node::Node;
use super::proven_sync::ProvenSync;

pub(crate) struct CatalogCache {
    node: Arc<Node>,
    catalog: ProvenSync<RwLock<Arc<Catalog>>>,
    /// Whoever changes the catalog holds this.
    pub editing: tokio::sync::Mutex<()>,
}

impl CatalogCache {
    pub async fn load(node: Arc<Node>, kinds: &ChannelKinds) -> Result<Self> {
        let mut empty = Catalog::default();
        empty.options = node.settings.limits.options_for_stored();
        empty.limits = node.settings.limits.clone();
        empty.sign_up = Arc::new(node.settings.sign_up.clone());
        empty.kinds_by_permission = kinds.by_permission();
        let cache = Self {
            node,
            catalog: ProvenSync::new(RwLock::new(Arc::new(empty))),
            editing: Default::default(),
        };
        cache.refresh().await?;
        Ok(cache)
    }

    /// The catalog as it stands in the store.
    pub async fn current(&self) -> Result<Arc<Catalog>> {
        if self.node.store.is_shared() {
            return self.refresh().await;
        }
        Ok(self.cached())
    }

    /// The catalog as this node last saw it.
    pub fn cached(&self) -> Arc<Catalog> {
        self.catalog
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    pub async fn refresh(&self) -> Result<Arc<Catalog>> {
        let cached = self.cached();
        let changes = catalog::changed_since(&self.node.store, cached.version).await?;
        if changes.is_empty() {
            return Ok(cached);
        }
        let newer = off_thread(move || apply(&cached, changes)).await??;
        self.keep(newer);
        Ok(self.cached())
    }

    /// A version that is older than the cached one is dropped.
    pub fn keep(&self, catalog: Catalog) {
        let mut cached = self.catalog.write().unwrap_or_else(PoisonError::into_inner);
        if catalog.version > cached.version {
            *cached = Arc::new(catalog);
        }
    }

    pub async fn visible_part(&self, caller: &Caller, view: &str) -> Result<VisiblePart> {
        self.current().await?.visible_part(&caller.user, view)
    }

    /// For whoever has shown by other means, such as a signed link, that they act for the user.
    pub async fn caller(&self, user: UserId) -> Result<Caller> {
        let catalog = self.current().await?;
        Caller::unless_disabled(catalog.user(user)?)
    }
}

fn apply(before: &Catalog, changes: Vec<CatalogRow>) -> Result<Catalog> {
    let mut catalog = before.clone();
    for change in changes {
        let entity = change.entity.map(|entity| entity.decode()).transpose()?;
        catalog.version = change.version;
        catalog.set(change.id, entity)?;
    }
    Ok(catalog)
}
