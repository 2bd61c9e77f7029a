//! The log of deliveries, and having them sent again.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use xsieve_engine::catalog::{Catalog, Owner};
use xsieve_engine::deliveries::{Attempt, DeliveryState};
use xsieve_engine::{ChannelId, DeliveryId, Error, Result, Role, Span, Time};
use xsieve_store::tables::deliveries::{self, DeliverySummary, Selection, Sequence};

use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::channel_kinds::ChannelKinds;
use crate::base::node::Node;
use crate::base::page::{Page, Paging};
use crate::outbox::replay;

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DeliveryFilter {
    #[param(inline)]
    pub state: Option<DeliveryState>,
    #[param(value_type = Option<String>)]
    pub channel: Option<ChannelId>,
    /// Every user's, for an administrator. It shows no report's content.
    #[serde(default)]
    pub all: bool,
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ReplayFilter {
    #[param(value_type = Option<String>)]
    pub channel: Option<ChannelId>,
    /// Only the reports that were made within this time, such as `2h`.
    #[param(value_type = Option<String>)]
    pub since: Option<Span>,
    /// Every user's, for an administrator.
    #[serde(default)]
    pub all: bool,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct DeliveryInfo {
    /// The report's id, in every attempt.
    pub id: DeliveryId,
    pub channel: ChannelId,
    pub channel_label: String,
    /// Its channel's user or team.
    pub user: String,
    /// `report`, `test`, `confirmation` or `reset`.
    pub kind: String,
    pub state: DeliveryState,
    pub created_at: Time,
    pub items: u64,
    pub attempts: Vec<Attempt>,
    /// When its channel is tried next, while it is pending.
    pub next_attempt_at: Option<Time>,
    /// You may read it by its id. A teammate's shows only beside an alert that it tells of.
    pub can_open: bool,
    /// Why it cannot be sent again at present, if it cannot.
    pub cannot_retry_because: Option<&'static str>,
}

pub struct Deliveries {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) kinds: Arc<ChannelKinds>,
}

impl Deliveries {
    /// They come newest first.
    pub async fn list(
        &self,
        caller: &Caller,
        filter: &DeliveryFilter,
        paging: &Paging,
    ) -> Result<Page<DeliveryInfo>> {
        let catalog = self.catalog.current().await?;
        let selection = Selection {
            owners: only_owners(&catalog, caller, filter.all)?,
            state: filter.state,
            channel: filter.channel,
            created_since: None,
        };
        let before = paging.cursor()?.map_or(Sequence::END, Sequence);
        let found = deliveries::list(&self.node.store, selection, before, paging.listing()).await?;
        let page = paging.take(found, |delivery| delivery.sequence.0);
        Ok(page.map(|delivery| self.describe(&catalog, caller, delivery)))
    }

    pub async fn get(&self, caller: &Caller, id: DeliveryId) -> Result<DeliveryInfo> {
        let delivery = self.summary(caller, id).await?;
        let catalog = self.catalog.current().await?;
        Ok(self.describe(&catalog, caller, delivery))
    }

    /// They come newest first, whoever they belong to.
    pub(super) async fn with_ids(
        &self,
        catalog: &Catalog,
        caller: &Caller,
        ids: &[DeliveryId],
    ) -> Result<Vec<DeliveryInfo>> {
        let found = deliveries::summaries(&self.node.store, ids).await?;
        Ok(found
            .into_iter()
            .map(|delivery| self.describe(catalog, caller, delivery))
            .collect())
    }

    async fn summary(&self, caller: &Caller, id: DeliveryId) -> Result<DeliverySummary> {
        let catalog = self.catalog.current().await?;
        match deliveries::summaries(&self.node.store, &[id]).await?.pop() {
            Some(delivery) if can_open(&catalog, caller, &delivery) => Ok(delivery),
            _ => Err(id.not_found()),
        }
    }

    fn describe(
        &self,
        catalog: &Catalog,
        caller: &Caller,
        delivery: DeliverySummary,
    ) -> DeliveryInfo {
        let channel_label = match catalog.channels.get(&delivery.channel) {
            Some(channel) => self.kinds.label(channel),
            None => "(deleted)".into(),
        };
        DeliveryInfo {
            id: delivery.id,
            channel: delivery.channel,
            channel_label,
            user: catalog
                .name_of(catalog.owner_numbered(delivery.owner))
                .into(),
            kind: delivery.kind.name().into(),
            state: delivery.state,
            created_at: delivery.created_at,
            items: delivery.items,
            next_attempt_at: next_attempt_at(&delivery, self.node.now()),
            can_open: can_open(catalog, caller, &delivery),
            cannot_retry_because: obstacle_to_retry(catalog, &delivery),
            attempts: delivery.log.attempts,
        }
    }

    /// Sends it again under the same id, with all its retries. One that is still pending is tried at
    /// once.
    pub async fn retry(&self, caller: &Caller, id: DeliveryId) -> Result<DeliveryInfo> {
        let delivery = self.summary(caller, id).await?;
        let catalog = self.catalog.current().await?;
        if let Some(obstacle) = obstacle_to_retry(&catalog, &delivery) {
            return Err(Error::conflict(obstacle));
        }
        replay(&self.node, delivery.channel, &[id]).await?;
        self.get(caller, id).await
    }

    /// Sends the failed reports that fit again, other than those of channels that take none. Returns
    /// how many.
    pub async fn retry_failed(&self, caller: &Caller, filter: &ReplayFilter) -> Result<u64> {
        let catalog = self.catalog.current().await?;
        let selection = Selection {
            owners: only_owners(&catalog, caller, filter.all)?,
            state: None,
            channel: filter.channel,
            created_since: filter.since.map(|span| self.node.now() - span),
        };
        let by_channel = deliveries::failed_reports(&self.node.store, selection).await?;
        let mut count = 0;
        for (id, failed) in by_channel {
            if catalog
                .channels
                .get(&id)
                .is_some_and(|channel| channel.is_usable())
            {
                count += replay(&self.node, id, &failed).await?;
            }
        }
        Ok(count)
    }
}

fn can_open(catalog: &Catalog, caller: &Caller, delivery: &DeliverySummary) -> bool {
    let owner = catalog.owner_numbered(delivery.owner);
    catalog.acts_for(caller.id(), owner) || caller.role() == Role::Admin
}

/// The outbox fails what its channel does not take, even a report that was delivered before.
fn obstacle_to_retry(catalog: &Catalog, delivery: &DeliverySummary) -> Option<&'static str> {
    let Some(channel) = catalog.channels.get(&delivery.channel) else {
        return Some("its channel was deleted");
    };
    if catalog.acting_user(channel.owner).is_none() {
        Some("its user is disabled")
    } else if delivery.kind.carries_link() {
        let is_over = delivery.state != DeliveryState::Pending;
        is_over.then_some("a link is not sent again; ask for a new one")
    } else if channel.spec.disabled {
        Some("its channel is disabled; enable that first")
    } else if !channel.verified {
        Some("its channel's address is not confirmed")
    } else {
        None
    }
}

/// Only an administrator may ask for everyone's deliveries.
fn only_owners(catalog: &Catalog, caller: &Caller, wants_all: bool) -> Result<Option<Vec<Owner>>> {
    if !wants_all {
        return Ok(Some(catalog.owners_for(caller.id())));
    }
    caller.require(Role::Admin)?;
    Ok(None)
}

fn next_attempt_at(delivery: &DeliverySummary, now: Time) -> Option<Time> {
    if delivery.state != DeliveryState::Pending {
        return None;
    }
    let due_at = delivery.queue_due_at?;
    Some(if delivery.is_queue_leased {
        now
    } else {
        due_at.max(now)
    })
}
