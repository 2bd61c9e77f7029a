//! The open alerts of the subscriptions that `unless` names.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{Alert, Key, Scope};
use crate::Same;
use crate::SubscriptionId;
use crate::catalog::Unless;

/// `None` in either place stands for any scope, or any key.
type Question = (SubscriptionId, Option<Arc<str>>, Option<Key>);

#[derive(Debug, Default)]
pub struct Inhibitors {
    named: HashSet<SubscriptionId>,
    open: HashMap<Question, i64>,
    /// One of them ended in this turn, so others may be free to be told.
    pub(super) lifted: bool,
}

impl Inhibitors {
    pub fn new(named: impl IntoIterator<Item = SubscriptionId>) -> Self {
        Self {
            named: named.into_iter().collect(),
            ..Self::default()
        }
    }

    pub(super) fn including(mut self, name: &str, scope: &Scope) -> Self {
        if !self.named.is_empty() {
            scope
                .alerts
                .values()
                .flatten()
                .filter(|alert| alert.is_open())
                .for_each(|alert| self.count(name, alert, 1));
        }
        self
    }

    /// Notes an alert that opened (1) or ended (-1). Keys are those of records.
    pub fn count(&mut self, scope: &str, alert: &Alert, change: i64) {
        if !self.named.contains(&alert.subscription) {
            return;
        }
        for scope in [None, Some(Arc::from(scope))] {
            for key in [None, Some(alert.record_key())] {
                *self
                    .open
                    .entry((alert.subscription, scope.clone(), key))
                    .or_default() += change;
            }
        }
        self.lifted |= change < 0;
    }

    pub(super) fn hold(&self, unless: &Unless, scope: &str, alert: &Alert) -> bool {
        let scope = unless.same.contains(&Same::Scope).then(|| scope.into());
        let key = unless.same.contains(&Same::Key).then(|| alert.record_key());
        self.open
            .get(&(unless.subscription, scope, key))
            .is_some_and(|&count| count > 0)
    }
}
