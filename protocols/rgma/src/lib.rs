//! Internal to xsieve: relational monitoring, after R-GMA.
//!
//! The `registry` keeps tables, producers and each producer's log of rows in the broker's store.
//! The `mediator` finds the rows that a query needs, here and on peers, and the `executor` runs it in
//! an SQLite that holds nothing else. `servlets` speak R-GMA's own protocols, and `source` feeds
//! views.

mod access;
mod archivers;
mod consumers;
mod executor;
mod housekeeping;
mod mediator;
mod registry;
mod schema;
mod servlets;
mod source;
mod sql;
mod statements;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use access::Grant;
pub use mediator::{Answer, OnDemand, Peer, PeerSettings, QueryType, Share, ShareRequest};
pub use registry::{
    Listing, ProducerFilter, ProducerInfo, ProducerKind, ProducerSpec, Rows, TableInfo, TableSpec,
};
pub use servlets::{Call, refusal};
pub use source::{ConsumerSource, Local, Remote};
pub use sql::split_statements;
pub use statements::SqlRequest;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;
use xsieve_broker::{Broker, Result, Span, repeat};

/// How soon an archiver sees what was inserted on a peer or another node.
const ARCHIVING: Duration = Duration::from_secs(1);
const HOUSEKEEPING: Duration = Duration::from_secs(30);

type UserOfSubject = Box<dyn Fn(&str) -> Option<String> + Send + Sync>;

pub struct Settings {
    /// How long a query may run.
    pub timeout: Span,
    pub max_rows: usize,
    /// A producer or consumer that is silent for longer is presumed gone.
    pub termination_interval: Span,
    pub peers: Vec<Peer>,
    pub on_demand: Vec<OnDemand>,
    /// The names of users, by the subjects of their certificates, for gLite's rules of access.
    pub user_of_subject: UserOfSubject,
    /// A folder that this process may empty; without one, a temporary folder is used.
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
            user_of_subject: Box::new(|_| None),
            cache: None,
        }
    }
}

/// A handle; clones share one service.
#[derive(Clone)]
pub struct Rgma(Arc<Service>);

pub struct Service {
    broker: Broker,
    settings: Settings,
    executor: executor::Executor,
    /// Signals that rows were inserted through this node.
    news: watch::Sender<()>,
    wake_archivers: Notify,
    stopping: CancellationToken,
}

impl std::ops::Deref for Rgma {
    type Target = Service;

    fn deref(&self) -> &Service {
        &self.0
    }
}

impl Rgma {
    pub async fn open(broker: Broker, settings: Settings) -> Result<Self> {
        let executor = executor::Executor::open(settings.cache.as_deref())?;
        let (news, wake_archivers, stopping) = Default::default();
        let rgma = Self(Arc::new(Service {
            broker,
            settings,
            executor,
            news,
            wake_archivers,
            stopping,
        }));
        rgma.check_on_demand().await.map(|()| rgma)
    }

    /// Archives and tidies until `stop`.
    pub async fn run(&self, stop: CancellationToken) {
        let never = Notify::new();
        let archive = repeat("archive", &self.wake_archivers, ARCHIVING, || {
            self.archive()
        });
        let tidy = repeat("tidy the R-GMA tables", &never, HOUSEKEEPING, || {
            self.tidy()
        });
        stop.run_until_cancelled(async { tokio::join!(archive, tidy) })
            .await;
        self.stopping.cancel();
    }

    /// Does once what [`Rgma::run`] does, for a caller that keeps the clock itself.
    pub async fn run_due(&self) -> Result {
        self.archive().await?;
        self.tidy().await
    }
}

/// R-GMA's clients keep ids in 32-bit integers.
fn new_connection_id() -> i64 {
    rand::random_range(1..i64::from(i32::MAX))
}

/// Unique among servers too, and exact in JSON.
fn new_unique_id() -> i64 {
    rand::random_range(1..1 << 53)
}
