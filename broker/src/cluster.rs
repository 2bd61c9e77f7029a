//! The running brokers: their numbers, their signs of life, and the time in which none ran.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::Serialize;
use tokio::sync::{Mutex, Notify};
use utoipa::ToSchema;
use xsieve_engine::ids::{NODES, secret};
use xsieve_engine::{Error, Result, Role, Span, Time};
use xsieve_store::tables::nodes::{self, NodeRow};
use xsieve_store::tables::{catalog, channel_queues, polls};
use xsieve_store::{Batch, Store};

use crate::base::caller::Caller;
use crate::base::node::Node;
use crate::scopes::Scopes;

/// A running broker notes this often that it is alive.
pub(crate) const HEARTBEAT: Span = Span::seconds(5);
const SILENT_AFTER: Span = Span::seconds(15);
/// Until then, a node's number is not given to another.
const FORGOTTEN_AFTER: Span = Span::hours(24);
const LONGEST_DOUBT: Span = Span::days(1);
const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct NodeInfo {
    /// Its host and port.
    pub name: String,
    pub version: String,
    /// `ok`, or `silent` after 15 s without a sign of life.
    pub state: &'static str,
    pub started_at: Time,
    /// Since its last sign of life, which it gives every 5 s.
    pub lag_ms: i64,
}

/// Gives this broker a number that no other has, and makes sure that the time for which none ran
/// counts against no scope.
pub(crate) async fn join(store: &Store, name: &str, now: Time) -> Result<i64> {
    let starts = nodes::starts(store).await?;
    let last_alive_at = nodes::last_alive_at(store).await?;
    let mut batch = Batch::guarded(nodes::count_start(starts));
    batch.push(nodes::offer_link_key(secret()));

    if last_alive_at > now + SILENT_AFTER {
        tracing::error!(
            "the clock shows {now}, but a broker used this store at {last_alive_at}; check the clocks"
        );
        nodes::rewind_timers(&mut batch, now);
    }
    let is_alone = !store.is_shared() || now - last_alive_at > SILENT_AFTER;
    if is_alone {
        nodes::excuse_silence(&mut batch, last_alive_at, now);
        batch.push(channel_queues::end_all_leases());
        batch.push(polls::make_all_due());
    }

    let gone_before = if store.is_shared() {
        now - FORGOTTEN_AFTER
    } else {
        Time(i64::MAX)
    };
    let mut others = nodes::alive_since(store, gone_before).await?;
    others.retain(|other| other.name != name);
    let number = free_number(starts, &others)?;
    batch.push(nodes::delete_gone(gone_before, name));
    nodes::note_alive(&mut batch, number, name, VERSION, now);
    store.write(batch).await?;
    Ok(number)
}

fn free_number(starts: i64, others: &[NodeRow]) -> Result<i64> {
    let mut candidates = (1..=NODES).map(|offset| (starts + offset) % NODES);
    let free = candidates.find(|&number| others.iter().all(|other| other.number != number));
    free.ok_or_else(|| {
        Error::conflict(format!(
            "{NODES} nodes have joined within a day without stopping"
        ))
    })
}

pub struct Cluster {
    node: Arc<Node>,
    scopes: Arc<Scopes>,
    /// After the clock has jumped, it is not trusted until this time.
    clock_in_doubt_until: Mutex<Time>,
    pub(crate) clock_went_back: Notify,
    /// This node's last sign of life could not be stored.
    has_lost_store: AtomicBool,
}

impl Cluster {
    pub(crate) fn new(node: Arc<Node>, scopes: Arc<Scopes>) -> Self {
        Self {
            node,
            scopes,
            clock_in_doubt_until: Mutex::default(),
            clock_went_back: Notify::new(),
            has_lost_store: AtomicBool::new(false),
        }
    }

    /// Whether the store answers.
    pub async fn check_ready(&self) -> Result {
        catalog::version(&self.node.store).await?;
        Ok(())
    }

    pub async fn nodes(&self, caller: &Caller) -> Result<Vec<NodeInfo>> {
        caller.require(Role::Admin)?;
        self.all_nodes().await
    }

    pub(crate) async fn all_nodes(&self) -> Result<Vec<NodeInfo>> {
        let now = self.node.now();
        let rows = nodes::alive_since(&self.node.store, now - FORGOTTEN_AFTER).await?;
        Ok(rows.into_iter().map(|row| describe(row, now)).collect())
    }

    pub(crate) async fn note_alive(&self) -> Result {
        self.watch_clock().await?;
        let node = &self.node;
        let mut batch = Batch::default();
        nodes::note_alive(
            &mut batch,
            node.ids.node(),
            &node.settings.node_name,
            VERSION,
            node.now(),
        );
        let written = node.store.write(batch).await;
        if written.is_err() {
            self.has_lost_store.store(true, Ordering::Relaxed);
        }
        written
    }

    pub(crate) async fn leave(&self) -> Result {
        self.note_alive().await?;
        self.node
            .store
            .write(nodes::delete(self.node.ids.node()))
            .await
    }

    /// This comes before whatever acts on the passing of time. An outage or a jump forward is
    /// treated as downtime.
    pub(crate) async fn watch_clock(&self) -> Result {
        let mut in_doubt_until = self.clock_in_doubt_until.lock().await;
        if self.has_lost_store.load(Ordering::Relaxed) {
            self.excuse_outage().await?;
        }
        let Some((from, to)) = self.node.clock.jump() else {
            return Ok(());
        };
        tracing::error!(
            "the clock jumped from {from} to {to}; check it, if this machine was not asleep"
        );
        *in_doubt_until = to + (to - from).min(LONGEST_DOUBT);

        let mut batch = Batch::default();
        if to > from {
            nodes::excuse_silence(&mut batch, from, to);
        } else {
            nodes::rewind_timers(&mut batch, to);
            self.clock_went_back.notify_one();
        }
        self.node.store.write(batch).await?;
        self.scopes.forget_idle(Duration::ZERO);
        Ok(())
    }

    pub(crate) async fn trusts_clock_at(&self, now: Time) -> bool {
        now >= *self.clock_in_doubt_until.lock().await
    }

    /// While the store took nothing, no publisher could be heard. The first node to get through
    /// says so.
    async fn excuse_outage(&self) -> Result {
        let last_alive_at = nodes::last_alive_at(&self.node.store).await?;
        let now = self.node.now();
        let mut batch = Batch::guarded(nodes::be_first_alive(last_alive_at, now));
        if now - last_alive_at > SILENT_AFTER {
            nodes::excuse_silence(&mut batch, last_alive_at, now);
        }
        self.node.store.try_write(batch).await?;
        self.scopes.forget_idle(Duration::ZERO);
        self.has_lost_store.store(false, Ordering::Relaxed);
        Ok(())
    }
}

fn describe(row: NodeRow, now: Time) -> NodeInfo {
    let lag = now - row.alive_at;
    NodeInfo {
        name: row.name,
        version: row.version,
        state: if lag > SILENT_AFTER { "silent" } else { "ok" },
        started_at: row.started_at,
        lag_ms: lag.millis(),
    }
}
