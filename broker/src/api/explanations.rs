//! "Why wasn't I told?"

use serde::Serialize;
use utoipa::ToSchema;

use super::{AlertFilter, Caller, DeliveryInfo, Paging};
use crate::catalog::{Catalog, Channel, Notify, Subscription};
use crate::reports::Content;
use crate::rules::{Alert, ReportSchedule};
use crate::scopes::{Notices, read_alert};
use crate::store::codec::unpack;
use crate::store::sql;
use crate::{
    AlertId, AlertState, Broker, ChannelId, DeliveryState, Hold, Result, SubscriptionId, Time,
};

const MOST_DELIVERIES: usize = 200;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Explanation {
    /// Null if nothing matched.
    pub alert: Option<AlertId>,
    /// `not_matched`, `blind`, `silenced`, `flapping`, `for`, `unless`, `acknowledged`,
    /// `no_channel`, `not_wanted`, or else the least hopeful reason among the channels.
    pub reason: &'static str,
    pub detail: String,
    pub until: Option<Time>,
    /// The subscription's: why it cannot see or cannot tell at present.
    pub warning: Option<String>,
    pub channels: Vec<ChannelExplanation>,
    /// Those that speak of the alert, newest first.
    pub deliveries: Vec<DeliveryInfo>,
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

const LEAST_HOPEFUL_FIRST: [&str; 7] = [
    "failed",
    "retrying",
    "unconfirmed",
    "disabled",
    "waiting",
    "told",
    "not_told",
];

type Reason = (&'static str, String, Option<Time>);

/// What holds for all channels alike, if anything does.
fn general_reason(
    catalog: &Catalog,
    subscription: &Subscription,
    alert: &Alert,
    (view, scope): (&str, &str),
    now: Time,
) -> Option<Reason> {
    let spec = subscription.spec();
    let ended = if alert.is_live() {
        ""
    } else {
        " when it ended"
    };
    let is = if alert.is_live() { "is" } else { "was" };
    Some(match (alert.hold, &alert.acknowledgement) {
        (Some(Hold::Silenced), _) => {
            let silences = catalog.silences.values().filter(|own| {
                own.owner == subscription.record.owner && own.covers_key(alert.key.as_deref())
            });
            let until = silences
                .filter(|own| own.concerns(alert.subscription, view, scope, now))
                .map(|own| own.ends_at)
                .max();
            ("silenced", format!("It {is} silenced{ended}."), until)
        }
        (Some(Hold::Flapping), _) => (
            "flapping",
            format!("It {is} flapping{ended}; single changes are not told."),
            None,
        ),
        (Some(Hold::For), _) => {
            let lasting = spec.lasting.unwrap_or_default();
            (
                "for",
                format!("It had to last {lasting} to be told."),
                Some(alert.opened_at + lasting).filter(|_| alert.is_open()),
            )
        }
        (Some(Hold::Unless), _) => {
            let other = spec
                .unless
                .as_ref()
                .and_then(|unless| catalog.subscriptions.get(&unless.subscription));
            (
                "unless",
                format!(
                    "It {is} held back{ended}, because {} {is} matched.",
                    other.map_or("another subscription", |own| &own.spec().name)
                ),
                None,
            )
        }
        (None, Some(acknowledgement)) if alert.is_open() => (
            "acknowledged",
            format!(
                "{} acknowledged it, so there are no reminders.",
                acknowledgement.by
            ),
            acknowledgement.until,
        ),
        _ if spec.all_channels().next().is_none() => (
            "no_channel",
            "The subscription has no channel.".into(),
            None,
        ),
        _ if !spec.notify.contains(&Notify::Matched)
            && matches!(alert.state, AlertState::Open | AlertState::Occurred) =>
        {
            (
                "not_wanted",
                "The subscription's `notify` leaves out matches.".into(),
                None,
            )
        }
        _ => return None,
    })
}

impl Broker {
    pub async fn explain_alert(&self, caller: &Caller, id: AlertId) -> Result<Explanation> {
        let (catalog, row) = (self.catalog().await?, self.alert_row(caller, id).await?);
        let alert = read_alert(&row)?;
        let deliveries = self.deliveries_of(&alert).await?;
        let mut channels = Vec::new();
        let mut general = None;
        let mut warning = None;
        if let Some(subscription) = catalog.subscriptions.get(&alert.subscription) {
            warning = self.warning(&catalog, caller, subscription).await?;
            general = general_reason(
                &catalog,
                subscription,
                &alert,
                (&row.text(8)?, &row.text(9)?),
                self.now(),
            );
            let ids: std::collections::BTreeSet<_> = subscription.spec().all_channels().collect();
            for channel in ids.iter().filter_map(|id| catalog.channels.get(id)) {
                let (reason, detail, until) = self
                    .channel_reason(&catalog, channel, subscription, &alert, &deliveries)
                    .await?;
                channels.push(ChannelExplanation {
                    channel: channel.id,
                    label: catalog.label_for(caller.id(), channel),
                    reason,
                    detail,
                    until,
                });
            }
        }
        let worst = channels.iter().min_by_key(|own| {
            LEAST_HOPEFUL_FIRST
                .iter()
                .position(|reason| *reason == own.reason)
        });
        let worst = worst.map(|own| {
            (
                own.reason,
                format!("{}: {}", own.label, own.detail),
                own.until,
            )
        });
        let (reason, detail, until) = general.or(worst).unwrap_or((
            "no_channel",
            "The subscription was deleted.".into(),
            None,
        ));
        Ok(Explanation {
            alert: Some(id),
            reason,
            detail,
            until,
            warning,
            channels,
            deliveries,
        })
    }

    async fn warning(
        &self,
        catalog: &Catalog,
        caller: &Caller,
        subscription: &Subscription,
    ) -> Result<Option<String>> {
        Ok(self
            .warnings(catalog, caller.id(), &[subscription], 1)
            .await?
            .into_values()
            .next())
    }

    /// Explains the subscription's newest alert, for a key if one is given; or that there is none.
    pub async fn explain_subscription(
        &self,
        caller: &Caller,
        id: SubscriptionId,
        key: Option<String>,
    ) -> Result<Explanation> {
        let catalog = self.catalog().await?;
        let subscription = catalog.own_subscription(caller.id(), id)?;
        let filter = AlertFilter {
            subscription: Some(id),
            key: key.clone(),
            ..AlertFilter::default()
        };
        let newest = self
            .alerts(caller, &filter, &Paging::first(1))
            .await?
            .items
            .pop();
        // An alert that ended long ago does not explain the silence of a subscription that cannot
        // see.
        let blindness = self
            .sight(&catalog, caller.id(), &[subscription])
            .await?
            .warning(subscription);
        if let Some(newest) =
            newest.filter(|alert| alert.state == AlertState::Open || blindness.is_none())
        {
            return self.explain_alert(caller, newest.id).await;
        }
        let what = key.map_or("anything".into(), |key| format!("the key {key:?}"));
        let advice = match subscription.pattern() {
            Some(_) => "The alerts of its subscriptions show which of its events have come.",
            None => "A preview shows what its expression finds.",
        };
        let (reason, detail) = match blindness {
            Some(blindness) => ("blind", blindness),
            None => (
                "not_matched",
                format!("The subscription has not matched {what}. {advice}"),
            ),
        };
        Ok(Explanation {
            alert: None,
            reason,
            detail,
            until: None,
            warning: self.warning(&catalog, caller, subscription).await?,
            channels: Vec::new(),
            deliveries: Vec::new(),
        })
    }

    async fn deliveries_of(&self, alert: &Alert) -> Result<Vec<DeliveryInfo>> {
        let candidates = "SELECT id, body FROM mentions JOIN deliveries ON id = delivery \
            WHERE subscription = ? AND first_alert <= ? AND last_alert >= ? ORDER BY sequence DESC LIMIT ?";
        let rows = self
            .store
            .rows(sql!(
                candidates,
                alert.subscription,
                alert.id,
                alert.id,
                MOST_DELIVERIES
            ))
            .await?;
        let mut ids = Vec::new();
        for row in rows {
            if unpack::<Content>(&row.bytes(1)?)
                .unwrap_or_default()
                .alerts()
                .any(|mentioned| mentioned.1 == alert.id)
            {
                ids.push(row.number(0)?);
            }
        }
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        self.deliveries_where(
            sql!("WHERE id IN")
                .list(ids)
                .then(sql!("ORDER BY sequence DESC")),
        )
        .await
    }

    async fn channel_reason(
        &self,
        catalog: &Catalog,
        channel: &Channel,
        of: &Subscription,
        alert: &Alert,
        deliveries: &[DeliveryInfo],
    ) -> Result<Reason> {
        let lane = ReportSchedule::of(of, channel.id);
        let waiting = "SELECT body, waiting_since, reported_at FROM notices JOIN lanes USING (channel, lane) WHERE channel = ? AND subscription = ?";
        for row in self.store.rows(sql!(waiting, channel.id, of.id())).await? {
            if unpack::<Notices>(&row.bytes(0)?)?
                .notices
                .iter()
                .any(|notice| notice.alert == Some(alert.id))
            {
                if alert.hold == Some(Hold::Silenced) {
                    return Ok(("waiting", "a silence holds back news of it".into(), None));
                }
                let due = catalog.frequency(channel, lane).due(
                    row.time(1)?,
                    row.optional_time(2)?,
                    self.now(),
                );
                return Ok((
                    "waiting",
                    "news of it waits for the next report".into(),
                    Some(due),
                ));
            }
        }
        let may_read = catalog
            .views
            .get(&of.spec().view)
            .is_none_or(|view| catalog.user_can_read(channel.user, view));
        let newest = deliveries
            .iter()
            .find(|delivery| delivery.channel == channel.id);
        // Every report fails on a channel that takes none, and the reason is the channel's.
        let newest = newest
            .filter(|delivery| channel.is_usable() || delivery.state != DeliveryState::Failed);
        Ok(
            match newest.map(|delivery| (delivery, delivery.state, delivery.attempts.last())) {
                Some((_, DeliveryState::Delivered, Some(last))) => (
                    "told",
                    format!("delivered at {} ({})", last.at, last.reply),
                    None,
                ),
                Some((_, DeliveryState::Failed, last)) => (
                    "failed",
                    last.map_or("it was never tried".into(), |last| last.reply.clone()),
                    None,
                ),
                Some((delivery, _, Some(last))) => {
                    ("retrying", last.reply.clone(), delivery.next_attempt_at)
                }
                Some((delivery, _, None)) => (
                    "waiting",
                    "its report is in the channel's queue".into(),
                    delivery.next_attempt_at,
                ),
                None if !may_read => ("not_told", "its user may not read the view".into(), None),
                None if !channel.verified => {
                    ("unconfirmed", "the address is not confirmed".into(), None)
                }
                None if channel.spec.disabled => (
                    "disabled",
                    channel
                        .disabled_because
                        .clone()
                        .unwrap_or("the channel is disabled".into()),
                    None,
                ),
                None if lane == ReportSchedule::ESCALATION => (
                    "not_told",
                    "it has not been escalated to this channel".into(),
                    None,
                ),
                None => (
                    "not_told",
                    "no report that is still kept speaks of it".into(),
                    None,
                ),
            },
        )
    }
}
