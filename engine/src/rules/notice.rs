//! A notice, and the report schedule on which it waits for its channel's next report.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Alert, Details, Key};
use crate::catalog::{Grounds, Notify, Subscription};
use crate::{AlertId, ChannelId, Severity, Status, TeamId, Time, WarningKind};

/// A channel has several series of reports, each with its own frequency. A positive number is the
/// id of a subscription that has reports of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ReportSchedule(pub i64);

impl ReportSchedule {
    /// These reports come at the frequency of the user's profile.
    pub const PROFILE: Self = Self(0);
    /// These reports are made at once.
    pub const ESCALATION: Self = Self(-1);
    /// These say that a shift has begun. They heed only quiet hours, and so leave the profile's
    /// next report free for what is open.
    pub const HAND_OVER: Self = Self(-2);

    /// A hand-over changes no schedule, so that what waits in one is never overtaken in another.
    pub fn of(subscription: &Subscription, channel: ChannelId) -> Self {
        let policy = subscription.policy();
        if subscription.is_for_owners() {
            Self::PROFILE
        } else if !policy.channels.contains(&channel) && policy.has_channel(channel) {
            Self::ESCALATION
        } else if policy.has_own_frequency() {
            Self(subscription.id().0)
        } else {
            Self::PROFILE
        }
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
    /// This is left out where it equals `at`.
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
    /// This is a `matched` for a channel that had one before it was disabled.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_told_again: bool,
    /// These are its alert's.
    #[serde(skip_serializing_if = "Grounds::is_reader")]
    pub grounds: Grounds,
    /// The values with which the alert opened, if `details` has others.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub opening_values: Vec<(String, String)>,
    #[serde(skip_serializing_if = "NoticeAddendum::is_empty")]
    pub addendum: NoticeAddendum,
}

/// What a notice has had since format 9. The binary form has it only if it says anything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NoticeAddendum {
    pub severity: Severity,
    /// The severity that was last told, if this tells of another.
    pub previous_severity: Option<Severity>,
    /// Without one, the host is the scope.
    pub host: Option<Arc<str>>,
    pub acknowledged_by: Option<String>,
    /// It is critical news that is no reason to wake its channel's user.
    pub can_wait: bool,
    /// It goes to somebody with a duty, because nobody else has acknowledged the alert.
    pub is_escalated: bool,
    /// It says that a shift for this team has begun.
    pub shift_for: Option<TeamId>,
}

impl NoticeAddendum {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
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
        let opened_at = if alert.opened_at == at {
            None
        } else {
            Some(alert.opened_at)
        };
        let mut addendum = NoticeAddendum {
            severity: alert.severity,
            host: alert.host.clone(),
            ..NoticeAddendum::default()
        };
        if let Some(acknowledgement) = &alert.acknowledgement
            && !status.is_ending()
        {
            addendum.acknowledged_by = Some(acknowledgement.by.clone());
        }
        Self {
            status,
            at,
            alert: Some(alert.id),
            key: alert.key.clone(),
            grounds: alert.grounds,
            opened_at,
            details,
            is_over: !alert.is_open() && matches!(status, Status::Matched | Status::Steady),
            addendum,
            ..Self::default()
        }
    }

    /// A notice about a scope as a whole, and about no alert.
    pub(super) fn about_scope(status: Status, at: Time) -> Self {
        Self {
            status,
            at,
            ..Self::default()
        }
    }

    /// Whether it goes ahead of the next report.
    pub fn is_urgent(&self) -> bool {
        let addendum = &self.addendum;
        let is_critical = addendum.severity == Severity::Critical;
        let was_critical = addendum.previous_severity == Some(Severity::Critical);
        addendum.is_escalated || ((is_critical || was_critical) && !addendum.can_wait)
    }

    /// Whether the subscription's `notify` asks for it. A consumer wants only the records.
    pub fn is_wanted_by(&self, subscription: &Subscription) -> bool {
        if subscription.is_for_consumer() {
            return matches!(self.status, Status::Matched | Status::Changed);
        }
        // Whoever was told how severe a match is must hear when that is no longer so.
        let notify = &subscription.policy().notify;
        if self.addendum.previous_severity.is_some() && notify.contains(&Notify::Matched) {
            return true;
        }
        let option = match self.status {
            Status::Matched | Status::Reminder | Status::Ongoing => Notify::Matched,
            Status::Restored | Status::Cancelled => Notify::Restored,
            Status::Gone => Notify::Gone,
            Status::Changed => Notify::Changed,
            Status::Stale | Status::Fresh if self.problem.is_none() => Notify::Stale,
            _ => return true,
        };
        notify.contains(&option)
    }

    /// A pager is told this whatever `notify` says, or else its incident would never end.
    pub fn ends_an_alert(&self) -> bool {
        matches!(
            self.status,
            Status::Restored | Status::Gone | Status::Cancelled
        )
    }

    /// Puts xsieve's own words in place of any values.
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
        let notice = Self {
            status: Status::Warning,
            problem: Some(problem),
            at,
            ..Self::default()
        };
        notice.saying(message)
    }

    pub fn end_of_warning(problem: WarningKind, message: impl Into<String>, at: Time) -> Self {
        Self {
            status: Status::Fresh,
            ..Self::warning(problem, message, at)
        }
    }
}
