//! The broker's shared state, and starting it.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, RwLock};

use tokio::sync::{Notify, watch};
use xsieve_notifiers::{Channel, Layout};

use crate::catalog::{self, Catalog};
use crate::ids::Ids;
use crate::metrics::Metrics;
use crate::outbox::Turns;
use crate::scopes::{Cache, Lines, RecentSnapshots};
use crate::store::{Store, sql};
use crate::{Clock, Database, Error, PolledSource, Result, Settings, Time, ViewSpec, retrying};

/// What a broker is made of.
pub struct Parts {
    pub database: Database,
    pub settings: Settings,
    pub clock: Arc<dyn Clock>,
    pub channels: Vec<Arc<dyn Channel>>,
    /// The views that the configuration defines.
    pub views: Vec<(String, ViewSpec)>,
    pub sources: Vec<PolledSource>,
}

/// A handle; clones share one broker.
#[derive(Clone)]
pub struct Broker(Arc<Shared>);

pub struct Shared {
    pub(crate) store: Store,
    pub(crate) settings: Settings,
    pub(crate) clock: Arc<dyn Clock>,
    /// Until this time, as the clock has jumped.
    pub(crate) clock_in_doubt: tokio::sync::Mutex<Time>,
    pub(crate) clock_went_back: Notify,
    /// Its last sign of life could not be stored.
    pub(crate) has_lost_store: std::sync::atomic::AtomicBool,
    pub(crate) rates: crate::quotas::Rates,
    /// When each source that all nodes share is next due on this one.
    pub(crate) shared_polls: Mutex<HashMap<String, Time>>,
    pub(crate) ids: Ids,
    pub(crate) link_key: String,
    pub(crate) catalog: RwLock<Arc<Catalog>>,
    /// Written by whoever changes the catalog; read by a turn that changes have overtaken too
    /// often.
    pub(crate) editing: tokio::sync::RwLock<()>,
    pub(crate) scopes: Cache,
    pub(crate) recent_snapshots: RecentSnapshots,
    pub(crate) publication_lines: Arc<Lines>,
    pub(crate) kinds: BTreeMap<&'static str, Kind>,
    pub(crate) sources: RwLock<Arc<Vec<PolledSource>>>,
    pub(crate) metrics: Metrics,
    pub(crate) wake_reporter: Notify,
    pub(crate) wake_outbox: Notify,
    pub(crate) wake_health: Notify,
    pub(crate) wake_patterns: Notify,
    /// Signals that alerts or reports have changed on this node.
    pub(crate) news: watch::Sender<()>,
}

pub(crate) struct Kind {
    pub channel: Arc<dyn Channel>,
    /// Each kind has its own, so that a dead mail server cannot use up those of webhooks.
    pub turns: Arc<Turns>,
}

impl Kind {
    pub fn layout(&self, channel: &catalog::Channel) -> Layout {
        self.channel
            .layout(channel.spec.format.as_deref().unwrap_or_default())
    }

    pub fn max_items(&self, channel: &catalog::Channel) -> usize {
        let usual = self
            .channel
            .usual_items(channel.spec.format.as_deref().unwrap_or_default());
        channel.spec.max_items.unwrap_or(usual) as usize
    }
}

impl std::ops::Deref for Broker {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Broker {
    /// Opens the store. Nothing happens by itself until [`Broker::run`].
    pub async fn open(parts: Parts) -> Result<Self> {
        let Parts {
            database,
            settings,
            clock,
            channels,
            views,
            sources,
        } = parts;
        let store = Store::open(&database).await?;
        let node =
            retrying(|| crate::nodes::join(&store, &settings.node_name, clock.now())).await?;
        let link_key = store
            .all(
                sql!("SELECT value FROM secrets WHERE name = 'links'"),
                |row| row.text(0),
            )
            .await?
            .concat();
        let mut catalog = Catalog::default();
        catalog.options = settings.limits.options_for_stored();
        let kind = |channel: Arc<dyn Channel>| {
            (
                channel.capabilities().kind,
                Kind {
                    channel,
                    turns: Arc::default(),
                },
            )
        };
        let broker = Self(Arc::new(Shared {
            store,
            settings,
            clock,
            clock_in_doubt: Default::default(),
            clock_went_back: Notify::new(),
            has_lost_store: false.into(),
            rates: Default::default(),
            shared_polls: Mutex::default(),
            ids: Ids::new(node),
            link_key,
            catalog: RwLock::new(Arc::new(catalog)),
            editing: Default::default(),
            scopes: Cache::default(),
            recent_snapshots: RecentSnapshots::default(),
            publication_lines: Arc::default(),
            kinds: channels.into_iter().map(kind).collect(),
            sources: RwLock::default(),
            metrics: Metrics::default(),
            wake_reporter: Notify::new(),
            wake_outbox: Notify::new(),
            wake_health: Notify::new(),
            wake_patterns: Notify::new(),
            news: watch::Sender::new(()),
        }));
        broker.refresh_catalog().await?;
        broker.configure(views, sources).await?;
        broker.ensure_token_user().await.map(|()| broker)
    }

    /// Puts these in place of the views and sources that were configured before. What is unchanged
    /// goes on as it was.
    pub async fn configure(
        &self,
        views: Vec<(String, ViewSpec)>,
        sources: Vec<PolledSource>,
    ) -> Result {
        self.configure_views(views).await?;
        self.replace_sources(sources).await
    }

    pub async fn close(&self) {
        self.store.close().await;
    }

    pub fn now(&self) -> Time {
        self.clock.now()
    }

    /// For the protocols that have tables of their own.
    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Changes when there may be new alerts or reports. Other nodes' news does not show here, so
    /// look now and then too.
    pub fn news(&self) -> watch::Receiver<()> {
        self.news.subscribe()
    }

    /// Whether the store answers.
    pub async fn check_ready(&self) -> Result {
        self.store
            .number(sql!("SELECT value FROM counters WHERE name = 'catalog'"))
            .await
            .map(drop)
    }

    pub(crate) fn kind(&self, name: &str) -> Result<&Kind> {
        self.kinds.get(name).ok_or_else(|| {
            let known = self.kinds.keys().copied().collect::<Vec<_>>().join(", ");
            Error::invalid(match name {
                "email" => "email is not set up: the configuration has no [smtp] section".into(),
                "xmpp" => "Jabber is not set up: the configuration has no [xmpp] section".into(),
                _ => format!("{name:?} is no kind of channel; there are: {known}"),
            })
        })
    }
}
