//! Entries that are made from an alert as it is stored, rather than from its notices.

use super::content::{Entry, Omitted};
use crate::rules::{Alert, Notice};
use crate::{ChannelId, Status};

/// An alert, with its view and its scope.
pub struct StoredAlert {
    pub alert: Alert,
    pub view: String,
    pub scope: String,
}

impl StoredAlert {
    fn entry(&self, status: Status) -> Entry {
        let alert = &self.alert;
        let at = match alert.ended_at {
            Some(ended_at) if status.is_ending() => ended_at,
            _ => alert.opened_at,
        };
        let notice = Notice::about(alert, status, at);
        Entry::new(alert.subscription, &self.view, &self.scope, notice)
    }

    /// A `matched`, if the rules take the channel to have heard of the alert and not of its end.
    pub fn as_heard_by(&self, channel: ChannelId) -> Option<Entry> {
        let alert = &self.alert;
        let heard = alert.heard.as_ref()?;
        if !heard.all_channels().any(|id| id == channel) {
            return None;
        }
        // A channel that was away is about to be told of it as new.
        let was_away = heard.away.contains(&channel);

        let mut entry = self.entry(Status::Matched);
        entry.notice.addendum.severity = heard.severity;
        entry.notice.is_over = false;
        entry.notice.is_held = alert.hold.is_some() || !alert.is_open() || was_away;
        Some(entry)
    }

    /// How the alert ended, if it has.
    pub fn ending(&self) -> Option<Entry> {
        let status = self.alert.state.ending()?;
        Some(self.entry(status))
    }

    /// The entry that a report had no room for, and only counted in this group.
    pub fn as_omitted_in(&self, group: &Omitted) -> Entry {
        let mut entry = self.entry(group.status);
        entry.was_open = group.was_open;
        // The alert may have ended since the report was made.
        if group.status == Status::Matched && self.alert.state.ending().is_some() {
            entry.notice.is_over = false;
        }
        entry
    }
}
