//! Silences: periods in which an owner, or everyone, is to hear nothing of some alerts.

use serde::{Deserialize, Serialize};

use super::{EventSelector, HostList, Owner, Subscription, glob_allows, glob_matches};
use crate::rules::Alert;
use crate::{Schedule, SilenceId, Span, SubscriptionId, Time, Zone};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Silence {
    pub id: SilenceId,
    #[serde(default)]
    pub name: Option<String>,
    /// Of a silence for everyone, this is only who made it.
    pub owner: Owner,
    #[serde(default)]
    pub is_for_everyone: bool,
    pub subscription: Option<SubscriptionId>,
    pub view: Option<String>,
    pub scope: Option<String>,
    pub key: Option<String>,
    #[serde(default)]
    pub host: Option<HostList>,
    #[serde(default)]
    pub xpath: Option<EventSelector>,
    pub starts_at: Time,
    /// Only a silence that recurs can have none.
    pub ends_at: Option<Time>,
    #[serde(default)]
    pub recurrence: Option<Recurrence>,
    pub comment: Option<String>,
    pub created_by: String,
    /// The silences that one act has set share this, which is the id of the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<SilenceId>,
}

/// Between its start and its end, a silence with this is in force only in these windows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recurrence {
    pub schedule: Schedule,
    pub lasting: Span,
    pub zone: Zone,
}

/// One period in which a silence is in force.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, utoipa::ToSchema)]
pub struct SilenceWindow {
    pub starts_at: Time,
    pub ends_at: Time,
}

/// What a silence may select by, within a scope.
#[derive(Clone, Copy)]
pub struct SilenceTarget<'a> {
    pub subscription: SubscriptionId,
    pub key: Option<&'a str>,
    pub host: &'a str,
    /// These silences' `xpath` is true of its record.
    pub selected_by: &'a [SilenceId],
}

impl<'a> SilenceTarget<'a> {
    pub fn of_alert(alert: &'a Alert, scope: &'a str) -> Self {
        Self {
            subscription: alert.subscription,
            key: alert.key.as_deref(),
            host: alert.host_in(scope),
            selected_by: &alert.selected_by,
        }
    }

    /// This is for news of a scope as a whole, such as that it is stale.
    pub fn of_scope(subscription: SubscriptionId, scope: &'a str) -> Self {
        Self {
            subscription,
            key: None,
            host: scope,
            selected_by: &[],
        }
    }
}

impl Silence {
    /// Whether it can cover the alerts that a subscription has for this owner. A consumer is a
    /// program that collects records, which maintenance must not make it miss.
    pub fn binds(&self, owner: Owner, subscription: &Subscription) -> bool {
        if self.is_for_everyone {
            return !subscription.is_for_consumer();
        }
        self.owner == owner
    }

    pub fn covers_place(&self, view: &str, scope: &str) -> bool {
        glob_allows(self.view.as_deref(), view) && glob_allows(self.scope.as_deref(), scope)
    }

    pub fn covers(&self, target: SilenceTarget<'_>) -> bool {
        self.subscription
            .is_none_or(|only| only == target.subscription)
            && self.covers_key(target.key)
            && self
                .host
                .as_ref()
                .is_none_or(|hosts| hosts.contains(target.host))
            && (self.xpath.is_none() || target.selected_by.contains(&self.id))
    }

    /// A silence that names keys does not cover what has no key.
    fn covers_key(&self, key: Option<&str>) -> bool {
        let Some(pattern) = &self.key else {
            return true;
        };
        key.is_some_and(|key| glob_matches(pattern, key))
    }

    /// Whether it selects by something that only an alert's record can tell.
    pub(super) fn needs_records(&self) -> bool {
        self.host.is_some() || self.xpath.is_some()
    }

    pub fn has_ended(&self, now: Time) -> bool {
        self.ends_at.is_some_and(|end| end <= now)
    }

    /// Gives `None` unless it is in force. Another window may follow at once.
    pub fn in_force_until(&self, now: Time) -> Option<Time> {
        let window = self.window_from(now)?;
        (window.starts_at <= now).then_some(window.ends_at)
    }

    /// The window that is open at this time, or else the next.
    pub fn window_from(&self, time: Time) -> Option<SilenceWindow> {
        let time = time.max(self.starts_at);
        let Some(recurrence) = &self.recurrence else {
            let ends_at = self.ends_at.filter(|&end| end > time)?;
            return Some(SilenceWindow {
                starts_at: self.starts_at,
                ends_at,
            });
        };

        let opens_at = recurrence
            .schedule
            .after(time - recurrence.lasting, &recurrence.zone)?;
        let closes_at = opens_at + recurrence.lasting;
        let window = SilenceWindow {
            starts_at: opens_at.max(self.starts_at),
            ends_at: self.ends_at.map_or(closes_at, |end| end.min(closes_at)),
        };
        (window.ends_at > window.starts_at.max(time)).then_some(window)
    }
}
