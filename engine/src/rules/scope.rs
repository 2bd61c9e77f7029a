//! What is remembered of a scope from one update to the next.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::budget_news::ToldOfBudget;
use super::inhibitors::{InhibitorChanges, LocalInhibitors};
use super::{Alert, LiveAlerts};
use crate::catalog::{CatalogVersion, FieldFingerprints};
use crate::reports::Entry;
use crate::time::earliest;
use crate::trends::{LogEntry, Tracks};
use crate::{ChannelId, Span, Status, SubscriptionId, Time};

#[derive(Debug, Default)]
pub struct Scope {
    pub facts: ScopeFacts,
    pub silent_since: Time,
    pub alerts: LiveAlerts,
    /// This is its own next timer, beside those of its alerts.
    pub(super) watch_at: Option<Time>,
    /// While an update may still fail, this has the facts and `silent_since` from before it.
    before: Option<Box<(ScopeFacts, Time)>>,
    /// They are counted when they are first needed, and then kept in step.
    inhibitors: Option<Arc<LocalInhibitors>>,
    pub(super) inhibitor_changes: InhibitorChanges,
    /// Whoever reads present values shares them for a moment.
    tracks: Arc<Tracks>,
    has_uncommitted_tracks: bool,
}

impl Scope {
    /// No timer is due before this.
    pub fn due_at(&self) -> Option<Time> {
        earliest(self.watch_at, self.alerts.next_timer())
    }

    /// Asks for its timers to be run by `time`, if there is one.
    pub(super) fn wake_at(&mut self, time: Option<Time>) {
        self.watch_at = earliest(self.watch_at, time);
    }

    /// The scope's open alerts of these subscriptions, if there is any such subscription.
    pub(super) fn inhibitors_of(
        &mut self,
        named: HashSet<SubscriptionId>,
    ) -> Option<Arc<LocalInhibitors>> {
        self.inhibitors.take_if(|local| *local.named() != named);
        if self.inhibitors.is_none() && !named.is_empty() {
            self.inhibitors = Some(Arc::new(LocalInhibitors::count(named, &self.alerts)));
        }
        self.inhibitors.clone()
    }

    pub fn tracks(&self) -> &Arc<Tracks> {
        &self.tracks
    }

    pub(super) fn tracks_mut(&mut self) -> &mut Tracks {
        self.has_uncommitted_tracks = true;
        Arc::make_mut(&mut self.tracks)
    }

    /// Gives the tracks away, to be brought up to what the store has.
    pub fn take_tracks(&mut self) -> Tracks {
        Arc::unwrap_or_clone(std::mem::take(&mut self.tracks))
    }

    pub fn set_tracks(&mut self, stored: Tracks) {
        self.tracks = Arc::new(stored);
    }

    /// Gives what the update must add to the log of the tracks, if anything.
    pub fn next_series_entry(&mut self) -> Option<LogEntry> {
        if !self.has_uncommitted_tracks {
            return None;
        }
        let entry = self.tracks_mut().next_entry()?;
        self.facts.last_series_entry = entry.number;
        Some(entry)
    }

    /// Takes in alerts as the store has them now.
    pub fn take_in(&mut self, stored: Vec<Alert>) {
        self.inhibitors.take_if(|local| {
            let is_named = |alert: &Alert| local.named().contains(&alert.subscription);
            stored.iter().any(is_named)
        });
        self.alerts.take_in(stored);
    }

    /// Starts an update, which ends with [`Self::commit`] or [`Self::roll_back`].
    pub fn begin(&mut self) {
        self.before = Some(Box::new((self.facts.clone(), self.silent_since)));
        self.alerts.begin();
    }

    pub fn commit(&mut self) {
        self.before = None;
        self.has_uncommitted_tracks = false;
        self.alerts.commit();
        let changes = std::mem::take(&mut self.inhibitor_changes);
        if let Some(local) = &mut self.inhibitors {
            Arc::make_mut(local).apply(changes);
        }
    }

    /// Undoes the update. This costs what the update changed, where loading the scope anew would
    /// cost all that it holds. Only tracks that have changed must be loaded again.
    pub fn roll_back(&mut self) {
        if let Some(before) = self.before.take() {
            (self.facts, self.silent_since) = *before;
        }
        self.alerts.roll_back();
        if std::mem::take(&mut self.has_uncommitted_tracks) {
            self.tracks = Arc::default();
        }
        self.inhibitor_changes = InhibitorChanges::default();
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ScopeFacts {
    /// The version of the catalog that its alerts reflect.
    #[serde(rename = "reviewed")]
    pub evaluated: CatalogVersion,
    /// The view's key rule when it was last evaluated.
    pub rule: u32,
    /// The view's fields when it was last evaluated.
    #[serde(skip_serializing_if = "FieldFingerprints::is_empty")]
    pub fields: FieldFingerprints,
    /// The edition of the release that last brought it up to date.
    pub edition: u32,
    /// The name of the root element under which a snapshot last had records.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usual_root: Option<String>,
    pub published_at: Time,
    /// The digest of the last publication.
    pub digest: String,
    pub records: u64,
    pub publications: u64,
    /// A node that has caught up on the scope checks by this that it has missed nothing.
    pub live_alerts: u64,
    /// The number of the last entry in the log of its tracks, or 0.
    #[serde(skip_serializing_if = "is_zero")]
    pub last_series_entry: u64,
    /// The time between its last two publications. It is kept only while it has tracks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_pause: Option<Span>,
    /// Its last two pauses were at least this long, which is too long for some call's window.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub starving_pause: Option<Span>,
    pub first_published_at: Time,
    pub stale: bool,
    /// The last publication's first warning is kept, as a source has nobody to show a receipt to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// The channels that were told that it is stale, and not yet that it is fresh.
    pub told_stale: BTreeMap<SubscriptionId, Vec<ChannelId>>,
    /// The subscriptions that are known to run out of budget on its data.
    pub over_budget: BTreeSet<SubscriptionId>,
    /// Until then, those get only a few steps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slowed_until: Option<Time>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub told_over_budget: BTreeMap<SubscriptionId, ToldOfBudget>,
    #[serde(skip_serializing_if = "Lifetimes::is_empty")]
    pub lifetimes: Lifetimes,
    /// A subscription for owners has matched records of these, who cannot be told. There may be
    /// more.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub untold_owners: BTreeSet<String>,
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

impl ScopeFacts {
    /// Whether the channel has yet to be told the end of this `stale` or `over_budget`.
    pub(crate) fn owes_end_of(&self, warning: &Entry, channel: ChannelId) -> bool {
        let id = &warning.subscription;
        let told = match warning.notice.status {
            Status::Stale => self.told_stale.get(id),
            Status::OverBudget => self.told_over_budget.get(id).map(|told| &told.channels),
            _ => None,
        };
        told.is_some_and(|channels| channels.contains(&channel))
    }
}

/// When the keys of a scope in update mode end. `lifetimes.rs` has the rules.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Lifetimes {
    pub(super) expiries: BTreeMap<String, Time>,
    pub(super) replaced_at: BTreeMap<String, Time>,
}

impl Lifetimes {
    pub(super) fn is_empty(&self) -> bool {
        self.expiries.is_empty() && self.replaced_at.is_empty()
    }
}
