//! The outbox: each channel's deliveries go out in order, at least once.
//!
//! A node claims a channel's queue with a lease, has the [`Sender`] make one attempt at its head,
//! and commits what the [`Concluder`] makes of that under the lease's fence. A node that dies after
//! sending has committed nothing, so the next one sends the same report under the same id.

mod concluder;
mod replay;
mod sender;
mod slots;
mod standing;

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio_util::task::TaskTracker;
use tracing::Instrument;
use tracing::field::{Empty, display};
use xsieve_engine::catalog::Catalog;
use xsieve_engine::deliveries::NextStep;
use xsieve_engine::{ChannelId, Result, Time};
use xsieve_notifiers::Reach;
use xsieve_store::Batch;
use xsieve_store::tables::channel_queues::{self, DueQueue, QueueLease};
use xsieve_store::tables::deliveries::{self, QueueHead, QueueOrder};

pub(crate) use concluder::Concluder;
pub(crate) use replay::replay;
pub(crate) use sender::Sender;
pub(crate) use standing::ChannelStanding;

use crate::base::catalog_cache::CatalogCache;
use crate::base::channel_kinds::ChannelKinds;
use crate::base::lease::{LEASE, keeping_lease};
use crate::base::node::Node;
use slots::Slots;

pub(crate) struct Outbox {
    node: Arc<Node>,
    catalog: Arc<CatalogCache>,
    kinds: Arc<ChannelKinds>,
    sender: Sender,
    concluder: Concluder,
    /// Each kind of channel has its own, so that a dead relay cannot use up those of callbacks.
    slots: BTreeMap<&'static str, Arc<Slots>>,
}

impl Outbox {
    pub fn new(
        node: Arc<Node>,
        catalog: Arc<CatalogCache>,
        kinds: Arc<ChannelKinds>,
        sender: Sender,
        concluder: Concluder,
    ) -> Self {
        let mut slots = BTreeMap::new();
        for capabilities in kinds.list() {
            slots.insert(capabilities.kind, Arc::default());
        }
        Self {
            node,
            catalog,
            kinds,
            sender,
            concluder,
            slots,
        }
    }

    /// Starts a task for each channel whose next delivery is due, and says whether there was any.
    pub async fn start_due(self: &Arc<Self>, tasks: &TaskTracker) -> Result<bool> {
        let due = channel_queues::due(&self.node.store, self.node.now()).await?;
        if due.is_empty() {
            return Ok(false);
        }
        let catalog = self.catalog.current().await?;
        let starts = due.iter().map(|queue| self.start(&catalog, queue, tasks));
        futures_util::future::try_join_all(starts).await?;
        Ok(true)
    }

    async fn start(
        self: &Arc<Self>,
        catalog: &Catalog,
        queue: &DueQueue,
        tasks: &TaskTracker,
    ) -> Result {
        // A channel that cannot be sent to needs no slot to find that out.
        let mut slot = None;
        if let Some(channel) = catalog.channels.get(&queue.channel)
            && let Some(slots) = self.slots.get(channel.spec.kind.as_str())
        {
            slot = slots.take(channel.owner, queue.is_failing);
            if slot.is_none() {
                return Ok(());
            }
        }
        let now = self.node.now();
        let Some(lease) = channel_queues::claim(&self.node.store, queue, now, now + LEASE).await?
        else {
            return Ok(());
        };

        let outbox = self.clone();
        let work = async move {
            if let Err(error) = outbox.deliver_next(lease).await {
                tracing::error!(channel = %lease.channel, "cannot deliver: {error}");
            }
            drop(slot);
            outbox.node.wakeups.outbox.notify_one();
        };
        // At this level, the span names the delivery in every log that shows its failures.
        let span = tracing::error_span!("delivery", channel = %lease.channel, id = Empty);
        tasks.spawn(work.instrument(span));
        Ok(())
    }

    async fn deliver_next(&self, lease: QueueLease) -> Result {
        let catalog = self.catalog.current().await?;
        let mut batch = Batch::guarded(lease.release());
        let mut look_again_at = Time::default();

        if let Some(head) = self.head_of_queue(&catalog, lease.channel).await? {
            tracing::Span::current().record("id", display(head.delivery.id));
            let next = self.deliver(&mut batch, &catalog, lease, head).await?;
            if let NextStep::AttemptAt(time) = next {
                look_again_at = time;
            }
        }
        batch.push(lease.look_again_at(look_again_at));
        self.node.store.try_write(batch).await?;
        Ok(())
    }

    async fn head_of_queue(&self, catalog: &Catalog, id: ChannelId) -> Result<Option<QueueHead>> {
        let reach = catalog
            .channels
            .get(&id)
            .and_then(|channel| self.kinds.reach(channel));
        let order = match reach {
            Some(Reach::Personal) => QueueOrder::ReportsLast,
            _ => QueueOrder::OldestFirst,
        };
        deliveries::head_of_queue(&self.node.store, id, order).await
    }

    async fn deliver(
        &self,
        batch: &mut Batch,
        catalog: &Catalog,
        lease: QueueLease,
        mut head: QueueHead,
    ) -> Result<NextStep> {
        let attempt = Box::pin(self.sender.attempt(catalog, lease, &mut head));
        let attempted = keeping_lease(&self.node, |until| lease.renew(until), attempt).await?;

        let channel = catalog
            .channels
            .get(&lease.channel)
            .cloned()
            .unwrap_or_default();
        let next = self
            .concluder
            .conclude(batch, &channel, head.delivery, attempted)
            .await?;
        tracing::debug!(?next, "attempted");
        Ok(next)
    }
}
