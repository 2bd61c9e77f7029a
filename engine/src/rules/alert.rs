//! An alert, and a notice about one.

use std::sync::Arc;

use crate::{Status, WarningKind};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::catalog::{Notify, Subscription};
use crate::keys::Key;
use crate::{AlertId, ChannelId, SubscriptionId, Time};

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
        ["open", "restored", "gone", "cancelled", "occurred"][self as usize]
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

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Acknowledgement {
    pub by: String,
    pub at: Time,
    pub comment: Option<String>,
    /// Then reminders and escalation resume.
    pub until: Option<Time>,
}

/// A row of `events`, and its size as text.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct EventRef(pub i64, pub usize);

impl EventRef {
    pub(crate) fn bytes(self) -> usize {
        self.1
    }
}

/// What people are told of a record.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "e")]
    pub event: Option<EventRef>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[serde(rename = "v")]
    pub values: Vec<(String, String)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub watched: Option<String>,
}

/// One episode. The skipped fields have columns of their own, and the rest is stored as JSON, with
/// one-letter names for what every alert has, as there may be millions.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Alert {
    #[serde(skip)]
    pub id: AlertId,
    #[serde(skip)]
    pub subscription: SubscriptionId,
    #[serde(skip)]
    pub owner: i64,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part: Option<Arc<str>>,
    /// The key rules of the view and the subscription, which gave it its key.
    #[serde(rename = "r")]
    pub rule: u32,
    /// As it opened, or as its watched value last changed.
    #[serde(rename = "d")]
    pub details: Arc<Details>,
    /// The values that it opened with, once `details` has later ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opening: Option<Arc<Details>>,
    /// As it was restored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ending: Option<Arc<Details>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acknowledgement: Option<Box<Acknowledgement>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing_since: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hold: Option<Hold>,
    /// Some channel was told of it, or would have been had there been one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "h")]
    pub heard: Option<Box<Heard>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flaps: Option<Box<Flaps>>,
    /// It has outlasted `for`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[serde(rename = "l")]
    pub lasted: bool,

    /// When it must be looked at again. Worked out afresh after loading.
    #[serde(skip)]
    pub due_at: Option<Time>,
    #[serde(skip)]
    pub unsaved: bool,
    /// It has no row yet.
    #[serde(skip)]
    pub is_new: bool,
}

/// What channels believe: that the key is matched. Passed on to the next episode if the end was
/// never told.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Heard {
    #[serde(rename = "c")]
    pub channels: Vec<ChannelId>,
    /// Those that heard, and were disabled since. They are told the end, or else the match again
    /// once enabled.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub away: Vec<ChannelId>,
    pub at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reminded_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub watched: Option<String>,
    /// How many levels of `escalate` it has reached.
    #[serde(skip_serializing_if = "is_zero")]
    pub escalations: usize,
}

impl Heard {
    pub fn all_channels(&self) -> impl Iterator<Item = ChannelId> {
        self.channels.iter().chain(&self.away).copied()
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// A key's recent openings and endings, passed from one episode to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Flaps {
    pub times: Vec<Time>,
    pub flapping: bool,
    pub told: bool,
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

    /// Open, or with something left to tell or to remember.
    pub fn is_live(&self) -> bool {
        self.is_open() || self.heard.is_some() || self.flaps.is_some()
    }

    /// Tells a record's alerts apart, and is the order that they are kept in.
    pub fn identity(&self) -> (SubscriptionId, &Option<Arc<str>>) {
        (self.subscription, &self.part)
    }

    pub fn joined_key(record: &Key, part: Option<&Arc<str>>) -> Key {
        match (record, part) {
            (Some(record), Some(part)) => Some(format!("{record}:{part}").into()),
            _ => record.as_ref().or(part).cloned(),
        }
    }

    pub fn record_key(&self) -> Key {
        let Some(part) = &self.part else {
            return self.key.clone();
        };
        Some(
            self.key
                .as_ref()?
                .strip_suffix(&**part)?
                .strip_suffix(':')?
                .into(),
        )
    }

    pub fn end(&mut self, state: AlertState, now: Time) {
        (self.state, self.ended_at, self.missing_since, self.unsaved) =
            (state, Some(now), None, true);
    }
}

/// One thing that one channel must be told.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Notice {
    pub status: Status,
    pub at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alert: Option<AlertId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Key,
    /// Left out where it equals `at`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opened_at: Option<Time>,
    pub details: Arc<Details>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<WarningKind>,
    /// The alert had ended, though the status is not an ending's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_over: bool,
    /// Its alert is being held back, or was while this waited.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_held: bool,
    /// The values with which the alert opened, if `details` has others.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub opening_values: Vec<(String, String)>,
}

impl Notice {
    pub fn about(alert: &Alert, status: Status, at: Time) -> Self {
        let details = match status {
            Status::Matched | Status::Changed => alert.details.clone(),
            Status::Restored => alert.ending.clone().unwrap_or_default(),
            Status::Reminder | Status::Ongoing => Arc::new(Details {
                event: None,
                ..Details::clone(&alert.details)
            }),
            _ => Arc::default(),
        };
        let opened_at = Some(alert.opened_at).filter(|&opened_at| opened_at != at);
        let is_over = !alert.is_open() && matches!(status, Status::Matched | Status::Steady);
        let key = alert.key.clone();
        Self {
            status,
            at,
            alert: Some(alert.id),
            key,
            opened_at,
            details,
            is_over,
            ..Self::default()
        }
    }

    pub fn is_wanted_by(&self, subscription: &Subscription) -> bool {
        let spec = subscription.spec();
        if spec.terms.is_some() {
            return matches!(self.status, Status::Matched | Status::Changed);
        }
        let option = match self.status {
            Status::Matched | Status::Reminder | Status::Ongoing => Notify::Matched,
            Status::Restored | Status::Cancelled => Notify::Restored,
            Status::Gone => Notify::Gone,
            Status::Changed => Notify::Changed,
            Status::Stale | Status::Fresh if self.problem.is_none() => Notify::Stale,
            _ => return true,
        };
        spec.notify.contains(&option)
    }

    /// With xsieve's own words in place of any values.
    pub fn saying(self, message: impl Into<String>) -> Self {
        let details = Details {
            message: Some(message.into()),
            ..Details::default()
        };
        Self {
            details: Arc::new(details),
            ..self
        }
    }

    pub fn warning(problem: WarningKind, message: impl Into<String>, at: Time) -> Self {
        Self {
            status: Status::Warning,
            problem: Some(problem),
            at,
            ..Self::default()
        }
        .saying(message)
    }

    pub fn end_of_warning(problem: WarningKind, message: impl Into<String>, at: Time) -> Self {
        Self {
            status: Status::Fresh,
            ..Self::warning(problem, message, at)
        }
    }
}
