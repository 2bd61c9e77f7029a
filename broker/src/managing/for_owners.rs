//! What people are shown of a subscription for owners: their own part, and to its author totals.

use std::collections::BTreeSet;

use serde::Serialize;
use utoipa::ToSchema;
use xsieve_engine::catalog::{Catalog, Choice, NoAddress, Subscription};
use xsieve_engine::{ChannelId, Result};
use xsieve_store::Store;
use xsieve_store::tables::{alerts, newcomers, scopes};

use crate::base::caller::Caller;

const MOST_NAMED: usize = 20;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ForOwners {
    /// Who last saved it.
    pub author: String,
    /// What you have chosen.
    pub mine: Choice,
    /// The channels on which it tells you.
    pub told_on: Vec<ChannelId>,
    /// Only those who may change it see these.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub totals: Option<AudienceTotals>,
}

/// Alerts are counted for as long as they are kept.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct AudienceTotals {
    /// How many have had an alert.
    pub people: u64,
    pub alerts: u64,
    pub open: u64,
    pub acknowledged: u64,
    pub opted_out: usize,
    /// How many of the view's owners wait for an account.
    pub waiting: usize,
    /// Some of the view's owners who cannot be told.
    pub untold: Vec<UntoldOwner>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct UntoldOwner {
    pub name: String,
    pub reason: &'static str,
}

impl ForOwners {
    /// Gives `None` for any other subscription.
    pub(super) async fn of(
        store: &Store,
        catalog: &Catalog,
        caller: &Caller,
        subscription: &Subscription,
    ) -> Result<Option<Self>> {
        if !subscription.is_for_owners() {
            return Ok(None);
        }
        let mut totals = None;
        if catalog.can_change_subscription(&caller.user, subscription) {
            totals = Some(AudienceTotals::of(store, catalog, subscription).await?);
        }
        Ok(Some(Self {
            author: catalog.name_of(subscription.owner).into(),
            mine: catalog.user(caller.id())?.choice_of(subscription.id()),
            told_on: catalog.chosen_channels(subscription.id(), caller.id()),
            totals,
        }))
    }
}

impl AudienceTotals {
    async fn of(store: &Store, catalog: &Catalog, subscription: &Subscription) -> Result<Self> {
        let id = subscription.id();
        let view = &subscription.policy().view;
        let alerts = alerts::totals(store, id).await?;
        let opted_out = catalog
            .users
            .values()
            .filter(|user| user.choice_of(id).opted_out);

        let waiting = newcomers::names(store, Some(view)).await?;
        let mut names = BTreeSet::from_iter(waiting.iter().take(MOST_NAMED / 2).cloned());
        for scope in scopes::of_view(store, view).await? {
            names.extend(scope.facts.untold_owners);
        }
        let untold = names
            .into_iter()
            .filter_map(|name| UntoldOwner::named(catalog, name));
        Ok(Self {
            people: alerts.owners,
            alerts: alerts.all,
            open: alerts.open,
            acknowledged: alerts.acknowledged,
            opted_out: opted_out.count(),
            waiting: waiting.len(),
            untold: untold.take(MOST_NAMED).collect(),
        })
    }
}

impl UntoldOwner {
    /// Gives `None` if somebody has the name by now.
    fn named(catalog: &Catalog, name: String) -> Option<Self> {
        if catalog.holder_of(&name).is_some() {
            return None;
        }
        let reason = match catalog.sign_up.address_of(&name) {
            _ if catalog.named(&name).is_some() => {
                "is a name that its user chose, and that no administrator has verified"
            }
            Err(NoAddress::NotSetUp) => "has no account, and accounts.email is not set",
            Err(NoAddress::Malformed) => "is no well-formed login name",
            Err(NoAddress::Excluded) => "is a system's name, or is in accounts.exclude",
            Ok(_) => {
                "waits for an account: accounts.new_per_hour is used up, or the directory has not vouched for the name"
            }
        };
        Some(Self { name, reason })
    }
}
