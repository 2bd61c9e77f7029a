//! What a scope update tells the patterns that wait for its alerts.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Happening;
use crate::events::EventAddress;
use crate::keys::Key;
use crate::{EventId, SubscriptionId, Time};

/// What happened to an alert that a pattern waits for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signal {
    pub subscription: SubscriptionId,
    pub happened: Happening,
    pub at: Time,
    /// The signals of one scope update are simultaneous if they agree in this.
    pub instant: u64,
    pub view: String,
    /// Its subscription saw only records of its own.
    #[serde(default)]
    pub is_own: bool,
    /// If the alert is itself a detection, these are the [`Self::views_to_read`] of all that it
    /// carries.
    pub(crate) other_views: BTreeSet<String>,
    pub scope: String,
    pub key: Key,
    #[serde(rename = "event")]
    pub(crate) event_block: Option<EventId>,
    #[serde(default)]
    pub(crate) event_place: u32,
}

impl Signal {
    pub fn event(&self) -> Option<EventAddress> {
        Some(EventAddress {
            block: self.event_block?,
            place: self.event_place,
        })
    }

    /// Only a reader of all these views may see what it carries.
    pub fn views_to_read(&self) -> impl Iterator<Item = &String> {
        let own_view = (!self.is_own).then_some(&self.view);
        own_view.into_iter().chain(&self.other_views)
    }
}

/// A signal, with the name that its subscription had when the detector took it in.
#[derive(Debug, Serialize, Deserialize)]
pub struct TitledSignal {
    pub signal: Signal,
    pub title: String,
}
