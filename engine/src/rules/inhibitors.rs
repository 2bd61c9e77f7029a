//! The open alerts of the subscriptions that `unless` names.
//!
//! Those of the scope itself are counted in memory. Those of other scopes are too many to read for
//! each update, and the rules cannot wait for the store. So the rules guess, and note the guess. The
//! caller checks the guesses before it commits, and if one was wrong runs the update again.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{Alert, Hold, Key, LiveAlerts};
use crate::catalog::Unless;
use crate::{Same, SubscriptionId};

/// The open alerts that one `unless` asks about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AlertSelector {
    pub subscription: SubscriptionId,
    /// They must be in a scope of the same name.
    pub is_of_same_scope: bool,
    /// This is the key of a record, and `None` stands for any.
    pub key: Option<Key>,
    /// `None` stands for any.
    pub host: Option<Arc<str>>,
}

/// Whether a scope other than the one being updated has an alert that fits a selector.
pub type Elsewhere = HashMap<AlertSelector, bool>;

/// Some of a subscription's open alerts in one scope. `None` stands for any.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct LocalSelector {
    subscription: SubscriptionId,
    key: Option<Key>,
    /// The inner value is an alert's `host`.
    host: Option<Option<Arc<str>>>,
}

/// Each open alert is counted under every selector that it fits.
type Counts = HashMap<LocalSelector, i64>;

/// One scope's inhibitors, as of its last commit.
#[derive(Clone, Debug, Default)]
pub(super) struct LocalInhibitors {
    named: HashSet<SubscriptionId>,
    open: Counts,
}

impl LocalInhibitors {
    pub fn count(named: HashSet<SubscriptionId>, alerts: &LiveAlerts) -> Self {
        let mut open = Counts::default();
        for key in alerts.keys_where(|id| named.contains(&id)) {
            for alert in alerts.of_record(&key) {
                if alert.is_open() && named.contains(&alert.subscription) {
                    add(&mut open, &alert, 1);
                }
            }
        }
        Self { named, open }
    }

    pub fn named(&self) -> &HashSet<SubscriptionId> {
        &self.named
    }

    pub fn apply(&mut self, changes: InhibitorChanges) {
        for (selector, change) in changes.0 {
            let count = self.open.remove(&selector).unwrap_or(0) + change;
            if count > 0 {
                self.open.insert(selector, count);
            }
        }
    }
}

fn add(counts: &mut Counts, alert: &Alert, change: i64) {
    for key in [None, Some(alert.record_key())] {
        for host in [None, Some(alert.host.clone())] {
            let selector = LocalSelector {
                subscription: alert.subscription,
                key: key.clone(),
                host,
            };
            *counts.entry(selector).or_default() += change;
        }
    }
}

/// The inhibitors that an update has opened and ended.
#[derive(Debug, Default)]
pub(super) struct InhibitorChanges(Counts);

/// What one update knows of inhibitors.
#[derive(Debug, Default)]
pub(super) struct Inhibitors {
    before: Option<Arc<LocalInhibitors>>,
    changes: InhibitorChanges,
    known: Arc<Elsewhere>,
    guessed: Elsewhere,
    freed: Freed,
}

/// The held alerts that may be free to be told, as inhibitors have ended.
#[derive(Debug, Default)]
pub(super) struct Freed {
    /// Those of these records may be.
    pub keys: Vec<Key>,
    /// A subscription's last one has ended, so any may be.
    pub is_any: bool,
}

impl Inhibitors {
    pub fn new(before: Arc<LocalInhibitors>, known: Arc<Elsewhere>) -> Self {
        Self {
            before: Some(before),
            known,
            ..Self::default()
        }
    }

    /// Whether any `unless` applies to the view.
    pub fn are_named(&self) -> bool {
        self.before.is_some()
    }

    pub fn note_opened(&mut self, alert: &Alert) {
        self.note(alert, 1);
    }

    pub fn note_ended(&mut self, alert: &Alert) {
        self.note(alert, -1);
    }

    fn note(&mut self, alert: &Alert, change: i64) {
        if let Some(before) = &self.before
            && before.named.contains(&alert.subscription)
        {
            add(&mut self.changes.0, alert, change);
            if change < 0 {
                self.freed.keys.push(alert.record_key());
                let any = LocalSelector {
                    subscription: alert.subscription,
                    key: None,
                    host: None,
                };
                self.freed.is_any |= !self.is_open_here(&any);
            }
        }
    }

    fn is_open_here(&self, selector: &LocalSelector) -> bool {
        let count_in = |counts: &Counts| counts.get(selector).copied().unwrap_or(0);
        let before = self
            .before
            .as_ref()
            .map_or(0, |before| count_in(&before.open));
        before + count_in(&self.changes.0) > 0
    }

    /// What has been freed since the last call.
    pub fn take_freed(&mut self) -> Freed {
        std::mem::take(&mut self.freed)
    }

    /// Whether an open inhibitor holds this alert back.
    pub fn hold(
        &mut self,
        unless: &Unless,
        alert: &Alert,
        scope: &str,
        may_be_elsewhere: bool,
    ) -> bool {
        if !self.are_named() {
            return false;
        }
        let key = unless.same.contains(&Same::Key).then(|| alert.record_key());
        let is_of_same_host = unless.same.contains(&Same::Host);
        let local = LocalSelector {
            subscription: unless.subscription,
            key: key.clone(),
            host: is_of_same_host.then(|| alert.host.clone()),
        };
        if self.is_open_here(&local) {
            return true;
        }
        if !may_be_elsewhere {
            return false;
        }

        let selector = AlertSelector {
            subscription: unless.subscription,
            is_of_same_scope: unless.same.contains(&Same::Scope),
            key,
            host: is_of_same_host.then(|| alert.host_in(scope).into()),
        };
        if let Some(&is_open) = self.known.get(&selector) {
            return is_open;
        }
        // Most of the time, nothing has changed.
        let was_held = alert.hold == Some(Hold::Unless);
        *self.guessed.entry(selector).or_insert(was_held)
    }

    /// Gives what has changed in the scope, and what was guessed about the others.
    pub fn finish(self) -> (InhibitorChanges, Elsewhere) {
        (self.changes, self.guessed)
    }
}
