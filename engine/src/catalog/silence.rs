//! Silences: periods in which an owner wants to hear nothing of some alerts.

use serde::{Deserialize, Serialize};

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
        let allows = |pattern: &Option<String>, name| {
            pattern
                .as_deref()
                .is_none_or(|pattern| glob_matches(pattern, name))
        };
        (self.starts_at..self.ends_at).contains(&now)
            && self.subscription.is_none_or(|only| only == subscription)
            && allows(&self.view, view)
            && allows(&self.scope, scope)
    }

    pub fn covers_key(&self, key: Option<&str>) -> bool {
        self.key
            .as_deref()
            .is_none_or(|pattern| key.is_some_and(|key| glob_matches(pattern, key)))
    }
}
