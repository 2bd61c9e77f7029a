//! Opening a broker, and the handle by which its components are reached.

use std::sync::Arc;

use xsieve_engine::ids::Ids;
use xsieve_engine::{Clock, Result, ViewSpec};
use xsieve_notifiers::Channel;
use xsieve_store::{Database, Store, retrying};

use crate::base::journal::Journal;
use crate::base::node::{Node, Wakeups};
use crate::base::settings::Settings;
use crate::cluster;
use crate::polling::PolledSource;
use crate::wiring::{Components, wire};

/// What a broker is made of.
pub struct Parts {
    pub database: Database,
    pub settings: Settings,
    pub clock: Arc<dyn Clock>,
    pub channels: Vec<Arc<dyn Channel>>,
    /// These are the views that the configuration defines.
    pub views: Vec<(String, ViewSpec)>,
    pub sources: Vec<PolledSource>,
}

/// Clones share one broker. It reads as its components, as in `broker.views.list(…)`.
#[derive(Clone)]
pub struct Broker(Arc<Components>);

impl std::ops::Deref for Broker {
    type Target = Components;

    fn deref(&self) -> &Components {
        &self.0
    }
}

impl Broker {
    /// Opens the store. Nothing happens by itself until `background` is run.
    pub async fn open(parts: Parts) -> Result<Self> {
        let store = Store::open(&parts.database).await?;
        let join = || cluster::join(&store, &parts.settings.node_name, parts.clock.now());
        let number = retrying(join).await?;
        let wakeups = Arc::<Wakeups>::default();
        let node = Node {
            journal: Journal::new(store.clone(), wakeups.clone()),
            store,
            settings: parts.settings,
            clock: parts.clock,
            ids: Ids::new(number),
            counters: Default::default(),
            wakeups,
        };

        let components = wire(node, parts.channels).await?;
        let broker = Self(Arc::new(components));
        broker.configure(parts.views, parts.sources).await?;
        broker.users.add_user_of_admin_token().await?;
        broker.users.give_site_addresses().await?;
        Ok(broker)
    }

    /// Puts these in place of the views and sources that were configured before. What is unchanged
    /// goes on as it was.
    pub async fn configure(
        &self,
        views: Vec<(String, ViewSpec)>,
        sources: Vec<PolledSource>,
    ) -> Result {
        self.views.configure(views).await?;
        self.polling.replace_sources(sources).await
    }

    pub async fn close(&self) {
        self.node.store.close().await;
    }
}
