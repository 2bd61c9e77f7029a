//! The reasons why someone was told of an alert or was not, in words.

use xsieve_engine::catalog::{Catalog, Channel, Owner, Silence, SilenceTarget, Subscription};
use xsieve_engine::deliveries::DeliveryState;
use xsieve_engine::reports::StoredAlert;
use xsieve_engine::rules::Alert;
use xsieve_engine::{Access, AlertState, Hold, Notify, Time, Zone};

use crate::queries::deliveries::DeliveryInfo;

pub(super) struct Reason {
    /// Programs match on this.
    pub name: &'static str,
    pub detail: String,
    pub until: Option<Time>,
}

impl Reason {
    pub fn new(name: &'static str, detail: impl Into<String>) -> Self {
        Self {
            name,
            detail: detail.into(),
            until: None,
        }
    }

    pub fn until(self, until: Option<Time>) -> Self {
        Self { until, ..self }
    }
}

/// `lack` says which function of time has too little data.
pub(super) fn not_matched(
    subscription: &Subscription,
    key: Option<&str>,
    lack: Option<String>,
) -> Reason {
    let what = match key {
        Some(key) => format!("the key {key:?}"),
        None => "anything".into(),
    };
    let advice = match subscription.pattern() {
        Some(_) => "The alerts of its subscriptions show which of its events have come.",
        None => "A preview shows what its expression finds.",
    };
    let lack = lack.map(|lack| format!("{lack}. ")).unwrap_or_default();
    Reason::new(
        "not_matched",
        format!("The subscription has not matched {what}. {lack}{advice}"),
    )
}

/// Gives what holds for all channels alike, if anything does.
pub(super) fn for_all_channels(
    catalog: &Catalog,
    subscription: &Subscription,
    stored: &StoredAlert,
    now: Time,
) -> Option<Reason> {
    let alert = &stored.alert;
    let policy = subscription.policy();
    if let Some(hold) = alert.hold {
        return Some(for_hold(catalog, subscription, stored, hold, now));
    }
    if let Some(acknowledgement) = &alert.acknowledgement
        && alert.is_open()
    {
        let detail = format!(
            "{} acknowledged it, so there are no reminders.",
            acknowledgement.by
        );
        return Some(Reason::new("acknowledged", detail).until(acknowledgement.until));
    }
    if let Some(recipient) = alert.recipient().and_then(|id| catalog.users.get(&id)) {
        if recipient.choice_of(subscription.id()).opted_out {
            return Some(Reason::new(
                "opted_out",
                "You have opted out of this subscription.",
            ));
        }
        if catalog
            .chosen_channels(subscription.id(), recipient.id)
            .is_empty()
        {
            return Some(Reason::new(
                "no_channel",
                "You have no channel for this subscription.",
            ));
        }
    } else if catalog.present_channels(subscription).is_empty() {
        return Some(Reason::new(
            "no_channel",
            "The subscription has no channel.",
        ));
    }
    let is_a_match = matches!(alert.state, AlertState::Open | AlertState::Occurred);
    if is_a_match && !policy.notify.contains(&Notify::Matched) {
        return Some(Reason::new(
            "not_wanted",
            "The subscription's `notify` leaves out matches.",
        ));
    }
    None
}

fn for_hold(
    catalog: &Catalog,
    subscription: &Subscription,
    stored: &StoredAlert,
    hold: Hold,
    now: Time,
) -> Reason {
    let alert = &stored.alert;
    let policy = subscription.policy();
    let (is, when) = if alert.is_live() {
        ("is", "")
    } else {
        ("was", " when it ended")
    };
    match hold {
        Hold::Silenced => {
            let Some((silence, until)) = longest_silence(catalog, subscription, stored, now) else {
                return Reason::new("silenced", format!("It {is} silenced{when}."));
            };
            let mut detail = format!("It {is} silenced{when}.");
            if silence.is_for_everyone {
                let comment = silence
                    .comment
                    .as_ref()
                    .map(|comment| format!(": {comment}"))
                    .unwrap_or_default();
                detail = format!(
                    "It {is} silenced{when}, for everyone, by {}{comment}.",
                    silence.created_by
                );
            }
            Reason::new("silenced", detail).until(Some(until))
        }
        Hold::Flapping => Reason::new(
            "flapping",
            format!("It {is} flapping{when}; single changes are not told."),
        ),
        Hold::For => {
            let lasting = policy.lasting.unwrap_or_default();
            let until = alert.is_open().then(|| alert.opened_at + lasting);
            let has = if alert.is_open() { "has" } else { "had" };
            Reason::new("for", format!("It {has} to last {lasting} to be told.")).until(until)
        }
        Hold::Unless => {
            let other = policy
                .unless
                .as_ref()
                .and_then(|unless| catalog.subscriptions.get(&unless.subscription));
            let other = other.map_or("another subscription", |other| other.name());
            Reason::new(
                "unless",
                format!("It {is} held back{when}, because {other} {is} matched."),
            )
        }
    }
}

/// Gives it with the end of its window.
fn longest_silence<'c>(
    catalog: &'c Catalog,
    subscription: &Subscription,
    stored: &StoredAlert,
    now: Time,
) -> Option<(&'c Silence, Time)> {
    let owner = stored
        .alert
        .recipient()
        .map_or(subscription.owner, Owner::User);
    let target = SilenceTarget::of_alert(&stored.alert, &stored.scope);
    let covering = catalog.silences.values().filter(|silence| {
        silence.binds(owner, subscription)
            && silence.covers_place(&stored.view, &stored.scope)
            && silence.covers(target)
    });
    let in_force =
        covering.filter_map(|silence| Some((silence.as_ref(), silence.in_force_until(now)?)));
    in_force.max_by_key(|&(_, until)| until)
}

/// `deliveries` are those that speak of the alert, newest first.
pub(super) fn for_channel(
    catalog: &Catalog,
    channel: &Channel,
    subscription: &Subscription,
    alert: &Alert,
    deliveries: &[DeliveryInfo],
    zone: &Zone,
) -> Reason {
    // Every report fails on a channel that takes none, and then the reason is the channel's.
    if let Some(newest) = deliveries
        .iter()
        .find(|delivery| delivery.channel == channel.id)
        && (channel.is_usable() || newest.state != DeliveryState::Failed)
    {
        return for_delivery(newest, zone);
    }

    if let Some(view) = catalog.views.get(&subscription.policy().view)
        && catalog.least_access(channel.owner, view) == Access::Nothing
    {
        let cause = match channel.owner {
            Owner::User(_) => "its user may not read the view",
            Owner::Team(_) => "not every member of its team may read the view",
        };
        return Reason::new("not_told", cause);
    }
    if !channel.verified {
        return Reason::new("unconfirmed", "the address is not confirmed");
    }
    if channel.spec.disabled {
        let because = channel.disabled_because.as_deref();
        return Reason::new("disabled", because.unwrap_or("the channel is disabled"));
    }
    if alert.severity < channel.min_severity() {
        let severity = alert.severity.name();
        let least = channel.min_severity().name();
        return Reason::new(
            "not_told",
            format!(
                "the alert's severity is {severity}, and the channel's min_severity is {least}"
            ),
        );
    }
    if !subscription.is_for_owners() && !catalog.first_channels(subscription).contains(&channel.id)
    {
        return Reason::new("not_told", "it has not been escalated to this channel");
    }
    if alert.hold.is_some() {
        return Reason::new("not_told", "news of it is held back");
    }
    Reason::new("not_told", "no report that is still kept speaks of it")
}

fn for_delivery(delivery: &DeliveryInfo, zone: &Zone) -> Reason {
    let next_attempt_at = delivery.next_attempt_at;
    match (delivery.state, delivery.attempts.last()) {
        (DeliveryState::Delivered, Some(last)) => Reason::new(
            "told",
            format!(
                "its latest news was delivered at {} ({})",
                zone.in_words(last.at),
                last.reply
            ),
        ),
        (DeliveryState::Failed, Some(last)) => Reason::new("failed", &last.reply),
        (DeliveryState::Failed, None) => Reason::new("failed", "it was never tried"),
        (DeliveryState::Pending, Some(last)) => {
            Reason::new("retrying", &last.reply).until(next_attempt_at)
        }
        (_, None) => {
            Reason::new("waiting", "its report is in the channel's queue").until(next_attempt_at)
        }
    }
}
