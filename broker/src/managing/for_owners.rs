//! What people are shown of a subscription for owners: their own part, and to its author totals.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;
use utoipa::ToSchema;
use xsieve_engine::catalog::{Catalog, Choice, NoAddress, Subscription};
use xsieve_engine::{ChannelId, Result, SubscriptionId, UserId};
use xsieve_store::tables::{alerts, channel_queues, newcomers, scopes};

use crate::base::caller::Caller;
use crate::base::node::Node;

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
    pub people: usize,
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
        node: &Node,
        catalog: &Catalog,
        caller: &Caller,
        subscription: &Subscription,
    ) -> Result<Option<Self>> {
        if !subscription.is_for_owners() {
            return Ok(None);
        }
        let mut totals = None;
        if catalog.can_change_subscription(&caller.user, subscription) {
            totals = Some(AudienceTotals::of(node, catalog, subscription).await?);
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
    async fn of(node: &Node, catalog: &Catalog, subscription: &Subscription) -> Result<Self> {
        let store = &node.store;
        let id = subscription.id();
        let view = &subscription.policy().view;
        let alerts = alerts::totals(store, id).await?;
        let recipients = alerts::recipients(store, id).await?;
        let waiting = newcomers::names(store, Some(view)).await?;

        let mut strangers = BTreeSet::from_iter(waiting.iter().take(MOST_NAMED).cloned());
        for scope in scopes::of_view(store, view).await? {
            strangers.extend(scope.facts.untold_owners);
        }
        let is_capped = catalog.room_for_accounts(node.now()) == 0;
        let stranger = |name| UntoldOwner::without_account(catalog, name, is_capped);
        let mut untold: Vec<_> = strangers
            .into_iter()
            .filter_map(stranger)
            .take(MOST_NAMED)
            .collect();

        let failures = channel_queues::failures(store).await?;
        let unreached = |&user| UntoldOwner::unreached(catalog, id, user, &failures);
        untold.extend(recipients.iter().filter_map(unreached).take(MOST_NAMED));

        let opted_out = catalog
            .users
            .values()
            .filter(|user| user.choice_of(id).opted_out);
        Ok(Self {
            people: recipients.len(),
            alerts: alerts.all,
            open: alerts.open,
            acknowledged: alerts.acknowledged,
            opted_out: opted_out.count(),
            waiting: waiting.len(),
            untold,
        })
    }
}

impl UntoldOwner {
    /// Gives `None` if somebody has the name by now.
    fn without_account(catalog: &Catalog, name: String, is_capped: bool) -> Option<Self> {
        if catalog.holder_of(&name).is_some() {
            return None;
        }
        if name.is_empty() {
            let reason = "owns some records, as belongs_to gives no name for them";
            return Some(Self {
                name: "(nobody)".into(),
                reason,
            });
        }
        let reason = match catalog.sign_up.address_of(&name) {
            _ if catalog.named(&name).is_some() => {
                "is a name that its user chose, and that no administrator has verified"
            }
            Err(NoAddress::NotSetUp) => "has no account, and accounts.email is not set",
            Err(NoAddress::Malformed) => "is no well-formed login name",
            Err(NoAddress::Excluded) => "is a system's name, or is in accounts.exclude",
            Ok(_) if is_capped => "waits for an account, as accounts.new_per_hour is used up",
            Ok(_) => "waits for an account; with [ldap], until the directory has the name",
        };
        Some(Self { name, reason })
    }

    /// Gives `None` if the user is told, or has opted out.
    fn unreached(
        catalog: &Catalog,
        subscription: SubscriptionId,
        user: UserId,
        failures: &HashMap<ChannelId, String>,
    ) -> Option<Self> {
        let user = catalog.users.get(&user)?;
        let mut channels = catalog.chosen_channels(subscription, user.id);
        channels.retain(|id| {
            catalog
                .channels
                .get(id)
                .is_some_and(|channel| channel.is_usable())
        });
        let reason = if user.choice_of(subscription).opted_out {
            return None;
        } else if !user.is_active() {
            "is disabled"
        } else if channels.is_empty() {
            "has no channel for it that is confirmed and enabled"
        } else if channels
            .iter()
            .all(|channel| failures.contains_key(channel))
        {
            "has a channel that failed its last attempt"
        } else {
            return None;
        };
        Some(Self {
            name: user.name.clone(),
            reason,
        })
    }
}
