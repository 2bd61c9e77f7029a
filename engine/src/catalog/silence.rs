//! Silences: periods in which an owner wants to hear nothing of some alerts.

use serde::{Deserialize, Serialize};

use super::glob::glob_allows;
use super::{Owner, glob_matches};
use crate::{SilenceId, SubscriptionId, Time};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Silence {
    pub id: SilenceId,
    pub owner: Owner,
    pub subscription: Option<SubscriptionId>,
    pub view: Option<String>,
    pub scope: Option<String>,
    pub key: Option<String>,
    pub starts_at: Time,
    pub ends_at: Time,
    pub comment: Option<String>,
    pub created_by: String,
}

impl Silence {
    pub fn concerns(
        &self,
        subscription: SubscriptionId,
        view: &str,
        scope: &str,
        now: Time,
    ) -> bool {
        self.covers_subscription(subscription) && self.is_in_force(view, scope, now)
    }

    pub fn covers_subscription(&self, subscription: SubscriptionId) -> bool {
        self.subscription.is_none_or(|only| only == subscription)
    }

    pub fn is_in_force(&self, view: &str, scope: &str, now: Time) -> bool {
        (self.starts_at..self.ends_at).contains(&now)
            && glob_allows(self.view.as_deref(), view)
            && glob_allows(self.scope.as_deref(), scope)
    }

    /// A silence that names keys does not cover what has no key.
    pub fn covers_key(&self, key: Option<&str>) -> bool {
        let Some(pattern) = &self.key else {
            return true;
        };
        key.is_some_and(|key| glob_matches(pattern, key))
    }
}
