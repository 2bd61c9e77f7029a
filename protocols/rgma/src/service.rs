//! The settings, and the state that all calls share.

use std::ops::Deref;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;
use xsieve_broker::{Broker, Caller, Error, Result, Span};

use crate::access::Asker;
use crate::executor::Executor;
use crate::intake::OnDemand;
use crate::model::ProducerId;
use crate::peers::Peer;
use crate::store::RgmaStore;

/// gLite's rules of access know users by the subjects of their certificates.
pub trait Subjects: Send + Sync {
    fn user_of(&self, subject: &str) -> Option<String>;

    /// Gives them as the configuration writes them.
    fn subjects_of(&self, user: &str) -> Vec<String>;
}

pub struct Settings {
    /// A query may run for this long.
    pub timeout: Span,
    pub max_rows: usize,
    /// A producer or consumer that is silent for longer is presumed gone.
    pub termination_interval: Span,
    pub peers: Vec<Peer>,
    pub on_demand: Vec<OnDemand>,
    pub subjects: Option<Arc<dyn Subjects>>,
    /// This process may empty this folder. Without one, it uses a temporary folder.
    pub cache: Option<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            timeout: Span::seconds(5),
            max_rows: 100_000,
            termination_interval: Span::minutes(15),
            peers: Vec::new(),
            on_demand: Vec::new(),
            subjects: None,
            cache: None,
        }
    }
}

/// Clones of this handle share one service.
#[derive(Clone)]
pub struct Rgma(Arc<RgmaState>);

/// This server's service is set late, because it needs the broker, which needs its sources first.
pub type Local = Arc<OnceLock<Rgma>>;

pub(crate) fn started(local: &Local) -> Result<&Rgma> {
    local
        .get()
        .ok_or_else(|| Error::unavailable("R-GMA has not started yet"))
}

pub struct RgmaState {
    pub(crate) broker: Broker,
    pub(crate) settings: Settings,
    pub(crate) store: RgmaStore,
    pub(crate) executor: Executor,
    /// This changes whenever rows are inserted through this node.
    pub(crate) new_rows: watch::Sender<()>,
    pub(crate) wake_archivers: Notify,
    pub(crate) stopping: CancellationToken,
}

impl Deref for Rgma {
    type Target = RgmaState;

    fn deref(&self) -> &RgmaState {
        &self.0
    }
}

impl Rgma {
    pub(crate) fn new(broker: Broker, settings: Settings) -> Result<Self> {
        let store = RgmaStore::new(broker.node.store().clone());
        let executor = Executor::open(store.clone(), settings.cache.as_deref(), settings.timeout)?;
        Ok(Self(Arc::new(RgmaState {
            broker,
            settings,
            store,
            executor,
            new_rows: watch::Sender::default(),
            wake_archivers: Notify::new(),
            stopping: CancellationToken::new(),
        })))
    }

    /// With no caller, the broker itself asks, on behalf of its configuration.
    pub(crate) async fn asker(&self, caller: Option<&Caller>) -> Result<Asker> {
        let directory = self.broker.users.directory().await?;
        let subjects = match caller {
            Some(caller) => self.subjects_of(caller.name()),
            None => Vec::new(),
        };
        Ok(Asker::new(caller, subjects, directory))
    }

    pub(crate) fn subjects_of(&self, user: &str) -> Vec<String> {
        match &self.settings.subjects {
            Some(subjects) => subjects.subjects_of(user),
            None => Vec::new(),
        }
    }

    pub(crate) fn on_demand_producer(&self, id: ProducerId) -> Option<&OnDemand> {
        self.settings
            .on_demand
            .iter()
            .find(|producer| producer.id() == id)
    }

    pub(crate) fn is_at_a_peer(&self, url: &str) -> bool {
        self.settings.peers.iter().any(|peer| peer.serves(url))
    }
}
