//! An alert: one episode in which a subscription matches a key.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Acknowledgement, Key};
use crate::catalog::{Grounds, Owner, Subscription};
use crate::events::EventRef;
use crate::time::earliest;
use crate::{AlertId, ChannelId, Severity, SilenceId, Status, SubscriptionId, Time, UserId};

/// The subscription, the value of its own `key`, and for a subscription for owners the person. They
/// tell the alerts of one record apart.
pub(super) type AlertIdentity<'a> = (SubscriptionId, &'a Option<Arc<str>>, Option<UserId>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum AlertState {
    #[default]
    Open,
    /// Its key no longer matches.
    Restored,
    /// Its key is absent.
    Gone,
    /// Its subscription, scope, key rule or access was taken away.
    Cancelled,
    /// A match in a stream.
    Occurred,
}

impl AlertState {
    pub const ALL: [Self; 5] = [
        Self::Open,
        Self::Restored,
        Self::Gone,
        Self::Cancelled,
        Self::Occurred,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Restored => "restored",
            Self::Gone => "gone",
            Self::Cancelled => "cancelled",
            Self::Occurred => "occurred",
        }
    }

    /// How an alert that was open and is now in this state is told.
    pub fn ending(self) -> Option<Status> {
        match self {
            Self::Restored => Some(Status::Restored),
            Self::Gone => Some(Status::Gone),
            Self::Cancelled => Some(Status::Cancelled),
            Self::Open | Self::Occurred => None,
        }
    }
}

/// Why news of an alert is being held back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Hold {
    Silenced,
    Flapping,
    /// It has not yet lasted as long as `for` asks.
    For,
    /// The subscription named in `unless` is matched.
    Unless,
}

/// What people are told of a record.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    #[serde(rename = "e")]
    pub event: Option<EventRef>,
    #[serde(rename = "v")]
    pub values: Vec<(String, String)>,
    pub message: Option<String>,
    pub watched: Option<String>,
}

/// One episode. The skipped fields have columns of their own. The rest is stored in the binary form,
/// and was JSON until format 4.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Alert {
    #[serde(skip)]
    pub id: AlertId,
    #[serde(skip)]
    pub subscription: SubscriptionId,
    #[serde(skip)]
    pub owner: i64,
    #[serde(skip)]
    pub grounds: Grounds,
    /// The record's key, then a colon and `part` if there is one.
    #[serde(skip)]
    pub key: Key,
    #[serde(skip)]
    pub state: AlertState,
    #[serde(skip)]
    pub opened_at: Time,
    #[serde(skip)]
    pub ended_at: Option<Time>,

    /// The value of the subscription's own `key`.
    pub part: Option<Arc<str>>,
    /// The key rules of the view and the subscription, which gave it its key.
    #[serde(rename = "r")]
    pub rule: u32,
    /// The details from when it opened, or from when its watched value last changed.
    #[serde(rename = "d")]
    pub details: Arc<Details>,
    /// The values that it opened with, once `details` has later ones.
    pub opening: Option<Arc<Details>>,
    /// The details from when it was restored.
    pub ending: Option<Arc<Details>>,
    pub acknowledgement: Option<Box<Acknowledgement>>,
    pub missing_since: Option<Time>,
    pub hold: Option<Hold>,
    /// Some channel was told of it, or would have been had there been one.
    #[serde(rename = "h")]
    pub heard: Option<Box<Heard>>,
    pub flaps: Option<Box<Flaps>>,
    /// It has outlasted `for`.
    #[serde(rename = "l")]
    pub lasted: bool,

    // The next three are stored in its addendum.
    #[serde(skip)]
    pub severity: Severity,
    /// What the view's `host` gave for its record. Without one, the host is the scope.
    #[serde(skip)]
    pub host: Option<Arc<str>>,
    /// The silences whose `xpath` is true of its record, whether or not they are in force.
    #[serde(skip)]
    pub selected_by: Vec<SilenceId>,
    /// When it must be looked at again. This is worked out each time that it is settled.
    #[serde(skip)]
    pub due_at: Option<Time>,
    /// It differs from its row.
    #[serde(skip)]
    pub unsaved: bool,
    /// It has no row yet.
    #[serde(skip)]
    pub is_new: bool,
}

/// What channels believe: that the key is matched. The next episode takes it over if the end was
/// never told. `telling.rs` has the invariant.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Heard {
    #[serde(rename = "c")]
    pub channels: Vec<ChannelId>,
    /// These heard, and were disabled since. They are told the end, or else the match again
    /// once enabled.
    pub away: Vec<ChannelId>,
    /// When the match was first told, or its last rise in severity.
    pub at: Time,
    pub(crate) reminded_at: Option<Time>,
    pub watched: Option<String>,
    /// How many levels of `escalate` it has reached.
    pub(crate) escalations: usize,
    // The next two are stored in the alert's addendum.
    #[serde(skip)]
    pub severity: Severity,
    #[serde(skip)]
    pub acknowledged_by: Option<String>,
}

impl Heard {
    pub fn all_channels(&self) -> impl Iterator<Item = ChannelId> {
        self.channels.iter().chain(&self.away).copied()
    }
}

/// A key's recent openings and endings, passed from one episode to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Flaps {
    pub times: Vec<Time>,
    pub flapping: bool,
    /// The channels believe that it is flapping.
    pub told: bool,
    /// These are the channels that do. It is stored in the alert's addendum, and is `None` where an
    /// earlier release told them.
    #[serde(skip)]
    pub told_to: Option<Vec<ChannelId>>,
}

impl Alert {
    pub fn is_open(&self) -> bool {
        self.state == AlertState::Open
    }

    /// The values that it opened with, unless they are these.
    pub fn opening_values_besides(&self, values: &[(String, String)]) -> Vec<(String, String)> {
        let opening = &self.opening.as_ref().unwrap_or(&self.details).values;
        if opening == values {
            Vec::new()
        } else {
            opening.clone()
        }
    }

    /// `scope` is the alert's own.
    pub fn host_in<'a>(&'a self, scope: &'a str) -> &'a str {
        self.host.as_deref().unwrap_or(scope)
    }

    /// Whether it is open, or has something left to tell or to remember.
    pub fn is_live(&self) -> bool {
        self.is_open() || self.heard.is_some() || self.flaps.is_some()
    }

    /// Tells a record's alerts apart, and is the order that they are kept in.
    pub fn identity(&self) -> AlertIdentity<'_> {
        (self.subscription, &self.part, self.recipient())
    }

    /// Only an alert of a subscription for owners has one.
    pub fn recipient(&self) -> Option<UserId> {
        (self.grounds == Grounds::Audience).then_some(UserId(self.owner))
    }

    pub(crate) fn joined_key(record: &Key, part: Option<&Arc<str>>) -> Key {
        match (record, part) {
            (Some(record), Some(part)) => Some(format!("{record}:{part}").into()),
            _ => record.as_ref().or(part).cloned(),
        }
    }

    pub fn record_key(&self) -> Key {
        let Some(part) = &self.part else {
            return self.key.clone();
        };
        let key = self.key.as_deref()?;
        let record_key = key.strip_suffix(part.as_ref())?.strip_suffix(':')?;
        Some(record_key.into())
    }

    pub fn end(&mut self, state: AlertState, now: Time) {
        self.state = state;
        self.ended_at = Some(now);
        self.missing_since = None;
        self.unsaved = true;
    }

    /// Puts a record's alerts in the order that they are kept in.
    pub(super) fn sort(alerts: &mut [Self]) {
        alerts.sort_by(|a, b| a.identity().cmp(&b.identity()));
    }

    pub(super) fn is_flapping(&self) -> bool {
        self.flaps.as_ref().is_some_and(|flaps| flaps.flapping)
    }

    /// Takes over what the channels still believe of an earlier episode, and its flaps.
    pub(super) fn take_over_from(&mut self, earlier: &mut Self) {
        self.heard = earlier.heard.take();
        self.flaps = earlier.flaps.take();
        earlier.unsaved = true;
    }

    /// The values that it opened with are kept.
    pub(super) fn replace_details(&mut self, details: Arc<Details>) {
        if self.opening.is_none() {
            let opening = Details {
                values: self.details.values.clone(),
                ..Details::default()
            };
            self.opening = Some(Arc::new(opening));
        }
        self.details = details;
        self.unsaved = true;
    }

    /// The record was its owner's, and so must not pass to another with the subscription.
    pub(super) fn is_left_behind_by(&self, subscription: &Subscription) -> bool {
        self.grounds == Grounds::Owner && self.owner != subscription.owner.number()
    }

    pub(super) fn set_owner(&mut self, owner: Owner) {
        self.unsaved |= self.owner != owner.number();
        self.owner = owner.number();
    }

    pub(super) fn set_hold(&mut self, hold: Option<Hold>) {
        self.unsaved |= self.hold != hold;
        self.hold = hold;
    }

    /// Asks to be looked at again by `time`, if there is one.
    pub(super) fn wake_at(&mut self, time: Option<Time>) {
        self.due_at = earliest(self.due_at, time);
    }

    /// Says whether the time has come. If it has not, asks to be looked at again then.
    pub(super) fn wait_until(&mut self, time: Time, now: Time) -> bool {
        if time > now {
            self.wake_at(Some(time));
        }
        time <= now
    }
}
