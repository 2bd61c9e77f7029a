//! Gathering what a subscription's warning is worked out from.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::Serialize;
use xsieve_engine::catalog::{Catalog, Channel, Owner, Subscription};
use xsieve_engine::warnings::{Sight, ViewSight, Voice, views_to_look_at};
use xsieve_engine::{Result, SubscriptionId, UserId, Zone};
use xsieve_store::tables::patterns::{self, Losses};
use xsieve_store::tables::{channel_queues, scopes};

use crate::base::channel_kinds::ChannelKinds;
use crate::base::node::Node;
use crate::queries::Named;
use crate::troubles::Troubles;

/// Of more subscriptions with a warning, only these many are looked at for a page.
pub(crate) const MOST_GATHERED: usize = 1000;

/// A warning that several subscriptions may have in the same words, as when one host is down.
#[derive(Clone, Debug, Serialize)]
pub struct SharedWarning {
    /// This is the first that has it.
    pub subscription: Named,
    pub others: usize,
    pub text: String,
}

impl SharedWarning {
    pub(crate) fn gather(
        catalog: &Catalog,
        warnings: impl IntoIterator<Item = (SubscriptionId, String)>,
    ) -> Vec<Self> {
        let mut gathered: Vec<Self> = Vec::new();
        for (id, text) in warnings.into_iter().take(MOST_GATHERED) {
            match gathered.iter_mut().find(|known| known.text == text) {
                Some(known) => known.others += 1,
                None => gathered.push(Self {
                    subscription: Named::of(catalog, id),
                    others: 0,
                    text,
                }),
            }
        }
        gathered
    }
}

pub(crate) struct Warnings {
    pub node: Arc<Node>,
    pub kinds: Arc<ChannelKinds>,
    pub troubles: Arc<Troubles>,
}

impl Warnings {
    /// The warnings of these subscriptions for one user, up to `most`.
    pub async fn of_all(
        &self,
        catalog: &Catalog,
        user: UserId,
        subscriptions: &[&Subscription],
        most: usize,
    ) -> Result<BTreeMap<SubscriptionId, String>> {
        let sight = self.sight(catalog, user, subscriptions).await?;
        let failures = channel_queues::failures(&self.node.store).await?;
        let voice = Voice::new(catalog, user, subscriptions, failures);
        let zone = catalog.zone_of(Owner::User(user));
        let mut losses = self.losses_of_patterns(subscriptions, &zone).await?;
        let label = |channel: &Channel| self.kinds.label_for(catalog, user, channel);

        let mut warnings = BTreeMap::new();
        for subscription in subscriptions {
            if warnings.len() == most {
                break;
            }
            let warning = warning_of_lost_event(catalog, subscription)
                .or_else(|| losses.remove(&subscription.id()))
                .or_else(|| sight.warning(subscription))
                .or_else(|| voice.warning(subscription, &label));
            if let Some(warning) = warning {
                warnings.insert(subscription.id(), warning);
            }
        }
        Ok(warnings)
    }

    pub async fn of_one(
        &self,
        catalog: &Catalog,
        user: UserId,
        subscription: &Subscription,
    ) -> Result<Option<String>> {
        let mut warnings = self.of_all(catalog, user, &[subscription], 1).await?;
        Ok(warnings.remove(&subscription.id()))
    }

    pub async fn sight<'c>(
        &self,
        catalog: &'c Catalog,
        user: UserId,
        subscriptions: &[&'c Subscription],
    ) -> Result<Sight<'c>> {
        let store = &self.node.store;
        let mut views: HashMap<&str, ViewSight> = HashMap::new();
        for (view, needs_all_scopes) in views_to_look_at(catalog, user, subscriptions) {
            let most_scopes = if needs_all_scopes { None } else { Some(1) };
            views.entry(view).or_default().scopes = scopes::names(store, view, most_scopes).await?;
        }

        let names: Vec<&str> = views.keys().copied().collect();
        for trouble in self.troubles.ongoing_in(&names).await? {
            if let Some(view) = views.get_mut(trouble.view.as_str()) {
                view.troubles.push(trouble);
            }
        }
        for scope in scopes::blind_in(store, &names).await? {
            if let Some(view) = views.get_mut(scope.view.as_str()) {
                view.blind_scopes.push((scope.name, scope.facts));
            }
        }
        Ok(Sight {
            catalog,
            user,
            views,
        })
    }

    /// Why each of the patterns among these may have missed detections, in words.
    async fn losses_of_patterns(
        &self,
        subscriptions: &[&Subscription],
        zone: &Zone,
    ) -> Result<HashMap<SubscriptionId, String>> {
        let with_pattern = subscriptions
            .iter()
            .filter(|subscription| subscription.pattern().is_some());
        let ids: Vec<SubscriptionId> = with_pattern.map(|pattern| pattern.id()).collect();
        let mut warnings = HashMap::new();
        for losses in patterns::losses(&self.node.store, &ids).await? {
            warnings.insert(losses.pattern, warning_of_losses(&losses, zone));
        }
        Ok(warnings)
    }
}

fn warning_of_lost_event(catalog: &Catalog, subscription: &Subscription) -> Option<String> {
    let owner = subscription.owner;
    let can_see_all = subscription
        .policy()
        .events()
        .all(|used| catalog.can_refer(owner, used));
    (!can_see_all).then(|| "The pattern uses a subscription that is no longer yours to see.".into())
}

fn warning_of_losses(losses: &Losses, zone: &Zone) -> String {
    match losses.last_dropped_at.map(|at| zone.in_words(at)) {
        Some(at) => format!(
            "The pattern met its bounds and dropped {} waiting events, last at {at}, so it may \
             have missed detections. A time window, or a key that the events must share, keeps it \
             smaller.",
            losses.dropped
        ),
        None => format!(
            "The events must share their key, but {} had none and were left out. Give their \
             view, their subscription or the pattern's event a key.",
            losses.keyless
        ),
    }
}
