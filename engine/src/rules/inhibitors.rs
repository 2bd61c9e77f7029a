//! The open alerts of the subscriptions that `unless` names.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{Alert, Key, Scope};
use crate::catalog::Unless;
use crate::{Same, SubscriptionId};

/// The alerts that one `unless` asks about.
#[derive(Debug, PartialEq, Eq, Hash)]
struct AlertSelector {
    subscription: SubscriptionId,
    /// `None` stands for any scope.
    scope: Option<Arc<str>>,
    /// This is the key of a record, and `None` stands for any.
    key: Option<Key>,
}

#[derive(Debug, Default)]
pub struct Inhibitors {
    named: HashSet<SubscriptionId>,
    /// Each open alert is counted under all four selectors that fit it.
    open: HashMap<AlertSelector, i64>,
    /// One of the alerts has ended, so others may be free to be told.
    has_ended: bool,
}

impl Inhibitors {
    pub fn new(named: impl IntoIterator<Item = SubscriptionId>) -> Self {
        Self {
            named: named.into_iter().collect(),
            ..Self::default()
        }
    }

    pub(super) fn add_scope(&mut self, name: &str, scope: &Scope) {
        if self.named.is_empty() {
            return;
        }
        let alerts = &scope.alerts;
        for alert in alerts.keys().flat_map(|key| alerts.of_record(key)) {
            if alert.is_open() {
                self.note_opened(name, &alert);
            }
        }
    }

    pub(super) fn note_opened(&mut self, scope: &str, alert: &Alert) {
        self.count(scope, alert, 1);
    }

    pub(super) fn note_ended(&mut self, scope: &str, alert: &Alert) {
        self.count(scope, alert, -1);
    }

    /// Notes an alert that opened (1) or ended (-1).
    pub fn count(&mut self, scope: &str, alert: &Alert, change: i64) {
        if !self.named.contains(&alert.subscription) {
            return;
        }
        for scope in [None, Some(Arc::from(scope))] {
            for key in [None, Some(alert.record_key())] {
                let selector = AlertSelector {
                    subscription: alert.subscription,
                    scope: scope.clone(),
                    key,
                };
                *self.open.entry(selector).or_default() += change;
            }
        }
        self.has_ended |= change < 0;
    }

    /// Whether an inhibitor has ended since the last call.
    pub(super) fn take_news_of_ends(&mut self) -> bool {
        std::mem::take(&mut self.has_ended)
    }

    /// Whether an open inhibitor holds this alert back.
    pub(super) fn hold(&self, unless: &Unless, scope: &str, alert: &Alert) -> bool {
        let mut selector = AlertSelector {
            subscription: unless.subscription,
            scope: None,
            key: None,
        };
        if unless.same.contains(&Same::Scope) {
            selector.scope = Some(scope.into());
        }
        if unless.same.contains(&Same::Key) {
            selector.key = Some(alert.record_key());
        }
        self.open.get(&selector).is_some_and(|&count| count > 0)
    }
}
