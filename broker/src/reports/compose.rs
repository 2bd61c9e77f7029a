//! From entries to a report that its channel can take.

use std::collections::BTreeMap;
use std::sync::Arc;

use xsieve_notifiers::{Layout, Role, SubscriptionState};

use super::{Content, PART_ITEMS};
use crate::catalog::{Catalog, Channel};
use crate::store::{Row, sql};
use crate::{Broker, Result, SubscriptionId, UserId};

pub(crate) fn state_name(open: u64) -> &'static str {
    if open > 0 { "matched" } else { "unmatched" }
}

impl Broker {
    pub(super) async fn compose(
        &self,
        catalog: &Catalog,
        channel: &Channel,
        mut content: Content,
    ) -> Result<Vec<Content>> {
        self.complete(catalog, channel, &mut content).await?;
        if channel.consumer.is_some() {
            return Ok(content.into_parts(true, 1));
        }
        Ok(
            match self
                .kind(&channel.spec.kind)
                .map(|kind| kind.channel.capabilities().role)
            {
                Ok(Role::Callback) => content.into_parts(
                    crate::reports::carries_events(channel, Role::Callback),
                    PART_ITEMS,
                ),
                _ => vec![Content {
                    part: 1,
                    parts: 1,
                    ..content
                }],
            },
        )
    }

    /// Cuts the report to what the channel takes, and adds the present values and its
    /// subscriptions' states.
    pub(super) async fn complete(
        &self,
        catalog: &Catalog,
        channel: &Channel,
        content: &mut Content,
    ) -> Result {
        if let Ok(kind) = self.kind(&channel.spec.kind)
            && channel.consumer.is_none()
        {
            content.fit(kind.layout(channel), kind.max_items(channel));
            self.add_present_values(catalog, kind.layout(channel), &mut content.entries)
                .await?;
        }
        let named = content.named_subscriptions();
        let counts = self
            .open_counts(catalog, channel.user, named.iter().copied().collect())
            .await?;
        for id in named {
            let name = catalog
                .subscriptions
                .get(&id)
                .map_or("xsieve", |subscription| &subscription.spec().name);
            let open = counts.get(&id).copied().unwrap_or(0);
            let state = state_name(open).into();
            let state = SubscriptionState {
                id: id.to_string(),
                name: name.into(),
                state,
                open,
                warning: None,
            };
            content.subscriptions.insert(id, state);
        }
        if self
            .kind(&channel.spec.kind)
            .is_ok_and(|kind| kind.layout(channel) == Layout::ForPeople)
        {
            self.add_doubts_about_all_clear(catalog, channel, content)
                .await?;
        }
        Ok(())
    }

    /// Having no open alert is "all clear" only for a subscription that can see all of its data.
    async fn add_doubts_about_all_clear(
        &self,
        catalog: &Catalog,
        channel: &Channel,
        content: &mut Content,
    ) -> Result {
        let unmatched = content
            .subscriptions
            .iter()
            .filter(|(_, state)| state.open == 0);
        let unmatched: Vec<_> = unmatched
            .filter_map(|(id, _)| catalog.subscriptions.get(id))
            .map(Arc::as_ref)
            .collect();
        let sight = self.sight(catalog, channel.user, &unmatched).await?;
        for subscription in unmatched {
            if let Some(state) = content.subscriptions.get_mut(&subscription.id()) {
                state.warning = sight.warning(subscription);
            }
        }
        Ok(())
    }

    /// Of the alerts that the user may see.
    pub(crate) async fn open_counts(
        &self,
        catalog: &Catalog,
        user: UserId,
        subscriptions: Vec<SubscriptionId>,
    ) -> Result<BTreeMap<SubscriptionId, u64>> {
        // Only a team's subscription can have alerts in a view that is closed to one of its users.
        let closed = if catalog.teams_of(user).next().is_some() {
            catalog.closed_views(user)
        } else {
            Vec::new()
        };
        let open = sql!("SELECT subscription, count(*) FROM alerts WHERE state = 'open'")
            .then_if((!closed.is_empty()).then(|| sql!("AND view NOT IN").list(closed)))
            .then(sql!("AND subscription IN"));
        let mut counts = BTreeMap::new();
        for some in open.lists(&subscriptions) {
            let read = |row: &Row| Ok((SubscriptionId(row.number(0)?), row.number(1)? as u64));
            counts.extend(
                self.store
                    .all(some.then(sql!("GROUP BY subscription")), read)
                    .await?,
            );
        }
        Ok(counts)
    }
}
