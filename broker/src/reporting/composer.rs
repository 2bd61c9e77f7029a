//! From entries to a report that its channel can take.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use xsieve_engine::catalog::{Catalog, Channel, Subscription};
use xsieve_engine::reports::{Content, Entry, Overflow, PART_ITEMS};
use xsieve_engine::rules::{Alert, Notice};
use xsieve_engine::{
    AlertId, DeliveryId, Layout, Result, Status, SubscriptionId, SubscriptionState,
};
use xsieve_notifiers::Reach;
use xsieve_store::tables::alerts;

use super::comparison::Comparison;
use super::labelling::add_labels;
use super::recall;
use crate::base::channel_kinds::ChannelKinds;
use crate::base::node::Node;
use crate::present_values::PresentValues;
use crate::warnings::Warnings;

pub(crate) struct Composer {
    pub node: Arc<Node>,
    pub kinds: Arc<ChannelKinds>,
    pub present_values: Arc<PresentValues>,
    pub warnings: Arc<Warnings>,
}

impl Composer {
    /// Gives the report's parts, each of which is a delivery.
    pub async fn compose(
        &self,
        catalog: &Catalog,
        channel: &Channel,
        mut content: Content,
    ) -> Result<Vec<Content>> {
        self.complete(catalog, channel, &mut content).await?;
        let with_events = self.kinds.carries_events(channel);
        if channel.is_for_consumer() {
            return Ok(content.into_parts(with_events, 1));
        }
        if self.kinds.reach(channel).is_some_and(Reach::is_program) {
            return Ok(content.into_parts(with_events, PART_ITEMS));
        }
        Ok(vec![content.in_one_part()])
    }

    /// Puts all that the channel has missed before a report. `id` is its delivery, if it has one yet.
    pub async fn catch_up(
        &self,
        catalog: &Catalog,
        channel: &Channel,
        id: Option<DeliveryId>,
        report: Content,
    ) -> Result<Content> {
        let comparison = Comparison {
            node: &self.node,
            warnings: &self.warnings,
            catalog,
            channel,
            report: &report,
            delivery: id,
        };
        let mut amended = comparison.amend(self.overflow_of(channel)).await?;
        self.complete(catalog, channel, &mut amended).await?;
        Ok(amended)
    }

    pub fn overflow_of(&self, channel: &Channel) -> Option<Overflow> {
        let (layout, max_items) = self.room_of(channel)?;
        Some(Overflow::new(layout, max_items))
    }

    /// A channel's layout and its `max_items`, unless its reports are never cut.
    fn room_of(&self, channel: &Channel) -> Option<(Layout, usize)> {
        if channel.is_for_consumer() {
            return None;
        }
        self.kinds
            .layout(channel)
            .zip(self.kinds.max_items(channel))
    }

    /// Cuts the report to what the channel takes, and adds the present values and its subscriptions'
    /// states.
    fn complete<'a>(
        &'a self,
        catalog: &'a Catalog,
        channel: &'a Channel,
        content: &'a mut Content,
    ) -> BoxFuture<'a, Result> {
        Box::pin(async move {
            let layout = self.kinds.layout(channel);
            if let Some((layout, max_items)) = self.room_of(channel) {
                if layout == Layout::ForPeople {
                    add_labels(&self.node.store, catalog, &mut content.entries).await?;
                }
                content.fit(layout, max_items);
                self.add_present_values(catalog, layout, &mut content.entries)
                    .await?;
            }
            self.add_subscription_states(catalog, channel, content)
                .await?;
            if layout == Some(Layout::ForPeople) {
                self.add_doubts_about_all_clear(catalog, channel, content)
                    .await?;
            }
            Ok(())
        })
    }

    async fn add_present_values(
        &self,
        catalog: &Catalog,
        layout: Layout,
        entries: &mut [Entry],
    ) -> Result {
        let mut notices: Vec<&mut Notice> =
            entries.iter_mut().map(|entry| &mut entry.notice).collect();
        notices.retain(|notice| speaks_of_the_present(notice, layout));
        let ids: Vec<AlertId> = notices.iter().filter_map(|notice| notice.alert).collect();
        let stored = alerts::with_ids(&self.node.store, &ids).await?;
        let present = self.present_values.of(catalog, &stored).await?;
        let alerts: HashMap<AlertId, &Alert> = stored
            .iter()
            .map(|stored| (stored.alert.id, &stored.alert))
            .collect();

        for notice in notices {
            if let Some(id) = notice.alert
                && let Some(alert) = alerts.get(&id)
                && let Some(present) = present.get(&id)
            {
                // A change names the value before it already.
                if notice.status != Status::Changed {
                    notice.opening_values = alert.opening_values_besides(&present.values);
                }
                let details = Arc::make_mut(&mut notice.details);
                details.values.clone_from(&present.values);
                details.message.clone_from(&present.message);
            }
        }
        Ok(())
    }

    async fn add_subscription_states(
        &self,
        catalog: &Catalog,
        channel: &Channel,
        content: &mut Content,
    ) -> Result {
        let named: Vec<SubscriptionId> = content.named_subscriptions().into_iter().collect();
        let count_in =
            |store| recall::open_counts(store, catalog, catalog.reader_of(channel), &named);
        let mut counts = count_in(&self.node.store).await?;
        // An "all clear" would be false if another scope's alert were still in the journal.
        if counts.len() < named.len() {
            counts = count_in(self.node.store_up_to_date().await?).await?;
        }
        for id in named {
            let subscription = catalog.subscriptions.get(&id);
            let name = subscription.map_or("xsieve", |subscription| subscription.name());
            let open = counts.get(&id).copied().unwrap_or(0);
            let state = SubscriptionState {
                id: id.to_string(),
                name: name.into(),
                state: SubscriptionState::name_for(open).into(),
                open,
                runbook: subscription
                    .and_then(|subscription| subscription.policy().runbook.clone()),
                ..SubscriptionState::default()
            };
            content.subscriptions.insert(id, state);
        }
        Ok(())
    }

    /// Having no open alert is "all clear" only for a subscription that can see all of its data,
    /// and is not about jobs.
    async fn add_doubts_about_all_clear(
        &self,
        catalog: &Catalog,
        channel: &Channel,
        content: &mut Content,
    ) -> Result {
        for entry in &content.entries {
            if let Some(view) = catalog.views.get(&*entry.view)
                && let Some(state) = content.subscriptions.get_mut(&entry.subscription)
            {
                state.is_about_jobs |= view.spec().is_of_jobs();
            }
        }

        let mut unmatched: Vec<&Subscription> = Vec::new();
        for (id, state) in &content.subscriptions {
            if let Some(subscription) = catalog.subscriptions.get(id)
                && state.open == 0
            {
                unmatched.push(subscription);
            }
        }
        let sight = self
            .warnings
            .sight(catalog, catalog.reader_of(channel), &unmatched)
            .await?;
        for subscription in unmatched {
            if let Some(state) = content.subscriptions.get_mut(&subscription.id()) {
                state.warning = sight.warning(subscription);
            }
        }
        Ok(())
    }
}

/// A program's transitions keep the values that they had at the time.
fn speaks_of_the_present(notice: &Notice, layout: Layout) -> bool {
    match notice.status {
        Status::Reminder | Status::Ongoing => true,
        Status::Matched | Status::Changed => layout == Layout::ForPeople && !notice.is_over,
        _ => false,
    }
}
