//! "Why wasn't I told?"

mod reasons;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;
use xsieve_engine::catalog::{Catalog, Channel, Grounds, Owner, Subscription};
use xsieve_engine::rules::{Alert, ReportSchedule};
use xsieve_engine::trends::Coverage;
use xsieve_engine::{AlertId, AlertState, ChannelId, Hold, Result, SubscriptionId, Time};
use xsieve_store::off_thread;
use xsieve_store::tables::report_schedules::{self, DueSchedule};
use xsieve_store::tables::{mentions, notices, scopes};

use super::alerts::{AlertFilter, Alerts};
use super::deliveries::{Deliveries, DeliveryInfo};
use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::channel_kinds::ChannelKinds;
use crate::base::node::Node;
use crate::base::page::Paging;
use crate::scopes::Scopes;
use crate::warnings::Warnings;
use reasons::Reason;

const MOST_DELIVERIES: usize = 200;
/// A lack of data is looked for in this many.
const MOST_SCOPES: usize = 1000;
const LEAST_HOPEFUL_FIRST: [&str; 7] = [
    "failed",
    "retrying",
    "unconfirmed",
    "disabled",
    "waiting",
    "told",
    "not_told",
];

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Explanation {
    /// Null if nothing matched.
    pub alert: Option<AlertId>,
    /// `not_matched`, `blind`, `silenced`, `flapping`, `for`, `unless`, `acknowledged`,
    /// `opted_out`, `no_channel`, `not_wanted`, or else the least hopeful reason among the
    /// channels.
    pub reason: &'static str,
    pub detail: String,
    pub until: Option<Time>,
    /// The subscription's: why it cannot see or cannot tell at present.
    pub warning: Option<String>,
    pub channels: Vec<ChannelExplanation>,
    /// Those that speak of the alert, newest first.
    pub deliveries: Vec<DeliveryInfo>,
}

impl Explanation {
    fn of(reason: Reason) -> Self {
        Self {
            alert: None,
            reason: reason.name,
            detail: reason.detail,
            until: reason.until,
            warning: None,
            channels: Vec::new(),
            deliveries: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ChannelExplanation {
    pub channel: ChannelId,
    pub label: String,
    /// `failed`, `retrying`, `unconfirmed`, `disabled`, `waiting`, `told` or `not_told`.
    pub reason: &'static str,
    pub detail: String,
    pub until: Option<Time>,
}

pub struct Explanations {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) kinds: Arc<ChannelKinds>,
    pub(crate) warnings: Arc<Warnings>,
    pub(crate) alerts: Arc<Alerts>,
    pub(crate) deliveries: Arc<Deliveries>,
    pub(crate) scopes: Arc<Scopes>,
}

impl Explanations {
    pub async fn of_alert(&self, caller: &Caller, id: AlertId) -> Result<Explanation> {
        let catalog = self.catalog.current().await?;
        let stored = self.alerts.stored(caller, id).await?;
        let alert = &stored.alert;
        let mentioning = mentions::deliveries_of(
            &self.node.store,
            alert.subscription,
            id,
            alert.recipient(),
            MOST_DELIVERIES,
        )
        .await?;
        let deliveries = self
            .deliveries
            .with_ids(&catalog, caller, &mentioning)
            .await?;

        let mut reason = None;
        let mut warning = None;
        let mut channels = Vec::new();
        if let Some(subscription) = catalog.subscriptions.get(&alert.subscription) {
            warning = self
                .warnings
                .of_one(&catalog, caller.id(), subscription)
                .await?;
            channels = self
                .of_channels(&catalog, caller, subscription, alert, &deliveries)
                .await?;
            reason = reasons::for_all_channels(&catalog, subscription, &stored, self.node.now());
        }

        let reason = reason
            .or_else(|| least_hopeful(&channels))
            .unwrap_or_else(|| Reason::new("no_channel", "The subscription was deleted."));
        Ok(Explanation {
            alert: Some(id),
            warning,
            channels,
            deliveries,
            ..Explanation::of(reason)
        })
    }

    /// Explains the subscription's newest alert, for a key if one is given, or that there is none.
    pub async fn of_subscription(
        &self,
        caller: &Caller,
        id: SubscriptionId,
        key: Option<String>,
    ) -> Result<Explanation> {
        let catalog = self.catalog.current().await?;
        let subscription = catalog.known_subscription(caller.id(), id)?;
        let filter = AlertFilter {
            subscription: Some(id),
            key,
            ..AlertFilter::default()
        };
        let newest = self.alerts.list(caller, &filter, &Paging::first(1)).await?;
        let sight = self
            .warnings
            .sight(&catalog, caller.id(), &[subscription])
            .await?;
        let blindness = sight.warning(subscription);

        // An alert that ended long ago does not explain the silence of a subscription that cannot
        // see.
        if let Some(alert) = newest.items.first()
            && (alert.state == AlertState::Open || blindness.is_none())
        {
            return self.of_alert(caller, alert.id).await;
        }

        let key = filter.key.as_deref();
        let lack = self
            .lack_of_data(&catalog, caller, subscription, key)
            .await?;
        // In a fleet some scope is mostly out of sight, which must not hide what the others lack.
        let reason = match (blindness, lack) {
            (Some(blindness), Some(lack)) => Reason::new("blind", format!("{blindness} {lack}.")),
            (Some(blindness), None) => Reason::new("blind", blindness),
            (None, lack) => reasons::not_matched(subscription, key, lack),
        };
        let warning = self
            .warnings
            .of_one(&catalog, caller.id(), subscription)
            .await?;
        Ok(Explanation {
            warning,
            ..Explanation::of(reason)
        })
    }

    /// Says which of the subscription's functions of time has too little data, if one has.
    async fn lack_of_data(
        &self,
        catalog: &Catalog,
        caller: &Caller,
        subscription: &Subscription,
        key: Option<&str>,
    ) -> Result<Option<String>> {
        let calls = catalog.calls_of(subscription);
        let policy = subscription.policy();
        if calls.is_empty() {
            return Ok(None);
        }
        let Ok(view) = catalog.visible_view(&caller.user, &policy.view) else {
            return Ok(None);
        };
        let is_a_reader = catalog.grounds_of(subscription, view) == Some(Grounds::Reader);
        let own_names = (!is_a_reader).then(|| catalog.own_names(&caller.user));
        let mut names = scopes::names(&self.node.store, view.name(), None).await?;
        names.retain(|name| policy.covers_scope(name));
        if names.len() > MOST_SCOPES {
            return Ok(None);
        }

        // The subscription's own key is no record's.
        let key = if policy.has_own_key() { None } else { key };
        let mut coverage = Coverage::of(calls, own_names);
        for name in names {
            let tracks = self.scopes.tracks(view, &name).await?;
            let key_of_record = key.map(String::from);
            let count = move || {
                coverage.add(&tracks, key_of_record.as_deref());
                coverage
            };
            coverage = off_thread(count).await?;
        }
        Ok(coverage.lack())
    }

    async fn of_channels(
        &self,
        catalog: &Catalog,
        caller: &Caller,
        subscription: &Subscription,
        alert: &Alert,
        deliveries: &[DeliveryInfo],
    ) -> Result<Vec<ChannelExplanation>> {
        let mut ids = BTreeSet::from_iter(catalog.channels_for(subscription, caller.id()));
        let mut of_earlier_shifts = catalog.channels_of_all_shifts(subscription);
        of_earlier_shifts.retain(|&id| deliveries.iter().any(|delivery| delivery.channel == id));
        ids.extend(of_earlier_shifts);

        let zone = &catalog.zone_of(Owner::User(caller.id()));
        let mut explained = Vec::new();
        for channel in ids.iter().filter_map(|id| catalog.channels.get(id)) {
            let reason = match self
                .reason_to_wait(catalog, channel, subscription, alert)
                .await?
            {
                Some(reason) => reason,
                None => {
                    reasons::for_channel(catalog, channel, subscription, alert, deliveries, zone)
                }
            };
            explained.push(ChannelExplanation {
                channel: channel.id,
                label: self.kinds.label_for(catalog, caller.id(), channel),
                reason: reason.name,
                detail: reason.detail,
                until: reason.until,
            });
        }
        Ok(explained)
    }

    /// Gives a reason if news of the alert has yet to go into one of the channel's reports.
    async fn reason_to_wait(
        &self,
        catalog: &Catalog,
        channel: &Channel,
        subscription: &Subscription,
        alert: &Alert,
    ) -> Result<Option<Reason>> {
        let store = &self.node.store;
        let schedule = ReportSchedule::of(subscription, channel.id);
        let news = notices::waiting_news(store, channel.id, schedule, alert).await?;
        if !news.is_of_alert {
            return Ok(None);
        }
        let Some(DueSchedule { times, .. }) =
            report_schedules::get(store, channel.id, schedule).await?
        else {
            return Ok(None);
        };
        if alert.hold == Some(Hold::Silenced) {
            return Ok(Some(Reason::new(
                "waiting",
                "a silence holds back news of it",
            )));
        }
        let frequency = catalog.frequency(channel, schedule);
        let now = self.node.now();
        let mut due_at = frequency.due(times.waiting_since, times.reported_at, now);
        if news.is_urgent {
            due_at = frequency.due_if_critical(due_at, times.hurried_at, now);
        }
        let is_quiet = !news.is_urgent && catalog.end_of_quiet_hours(channel, now) > now;
        let detail = if is_quiet {
            "news of it waits out quiet hours"
        } else {
            "news of it waits for the next report"
        };
        let reason = Reason::new("waiting", detail);
        Ok(Some(reason.until(Some(due_at))))
    }
}

fn least_hopeful(channels: &[ChannelExplanation]) -> Option<Reason> {
    let hope = |channel: &&ChannelExplanation| {
        LEAST_HOPEFUL_FIRST
            .iter()
            .position(|&reason| reason == channel.reason)
    };
    let worst = channels.iter().min_by_key(hope)?;
    let detail = format!("{}: {}", worst.label, worst.detail);
    Some(Reason::new(worst.reason, detail).until(worst.until))
}
