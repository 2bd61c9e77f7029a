//! Telling once that a key keeps coming and going, instead of each time.

use super::alert::Flaps;
use super::audience::Audience;
use super::{Alert, Notice, ScopeUpdate};
use crate::catalog::{Flapping, Subscription};
use crate::{ChannelId, Status, Time};

impl ScopeUpdate<'_> {
    /// Notes that the alert has opened or ended just now.
    pub(super) fn count_flap(&self, alert: &mut Alert, subscription: &Subscription) {
        let Some(rule) = subscription.policy().flapping else {
            return;
        };
        let times = &mut alert.flaps.get_or_insert_default().times;
        times.push(self.now);
        let excess = times.len().saturating_sub(rule.changes.into());
        times.drain(..excess);
    }

    /// Works out whether the key is flapping.
    pub(super) fn track_flapping(&self, alert: &mut Alert, subscription: &Subscription) {
        let Some(mut flaps) = alert.flaps.take() else {
            return;
        };
        let before = flaps.clone();
        match subscription.policy().flapping {
            Some(rule) => {
                flaps.apply(rule, self.now);
                alert.wake_at(flaps.due_at(rule));
            }
            None => flaps.reset(),
        }
        alert.unsaved |= flaps != before;
        alert.flaps = flaps.is_worth_keeping().then_some(flaps);
    }

    /// Tells each channel that does not know it yet that the key is flapping, or is steady again.
    pub(super) fn tell_of_flapping(&mut self, alert: &mut Alert, audience: &Audience<'_>) {
        let Some(mut flaps) = alert.flaps.take() else {
            return;
        };
        let before = flaps.clone();
        let due_to_hear = channels_due_to_hear(alert, audience);
        let mut told = match flaps.told_to.take() {
            Some(told) => told,
            None if flaps.told => due_to_hear.clone(),
            None => Vec::new(),
        };

        if flaps.flapping {
            let notice = Notice::about(alert, Status::Flapping, self.now);
            for channel in due_to_hear {
                if !told.contains(&channel) {
                    self.tell(audience.subscription, std::iter::once(channel), &notice);
                    told.push(channel);
                }
            }
            flaps.told_to = Some(told);
        } else {
            for channel in told {
                self.tell_steady(alert, audience, channel);
            }
        }
        flaps.told = flaps.flapping;

        alert.unsaved |= flaps != before;
        alert.flaps = flaps.is_worth_keeping().then_some(flaps);
    }

    fn tell_steady(&mut self, alert: &Alert, audience: &Audience<'_>, channel: ChannelId) {
        let has_heard = alert
            .heard
            .as_ref()
            .is_some_and(|heard| heard.all_channels().any(|id| id == channel));
        let is_about_to_hear = alert.hold.is_none()
            && audience
                .channels_taking(alert.severity, 0)
                .any(|id| id == channel);

        // A channel that will hear no end of this alert must take this for the last word.
        let mut notice = Notice::about(alert, Status::Steady, self.now);
        notice.is_over |= !has_heard && !is_about_to_hear;
        self.tell(audience.subscription, std::iter::once(channel), &notice);
    }
}

fn channels_due_to_hear(alert: &Alert, audience: &Audience<'_>) -> Vec<ChannelId> {
    let (severity, escalations) = match &alert.heard {
        Some(heard) => (heard.severity.max(alert.severity), heard.escalations),
        None => (alert.severity, 0),
    };
    audience.channels_taking(severity, escalations).collect()
}

impl Flaps {
    fn is_worth_keeping(&self) -> bool {
        self.told || !self.times.is_empty()
    }
    /// Starts or ends the flapping, as the rule says.
    fn apply(&mut self, rule: Flapping, now: Time) {
        if !self.flapping {
            self.times.retain(|&time| time + rule.within > now);
            self.flapping = self.times.len() >= rule.changes.into();
        } else if self.due_at(rule).is_none_or(|steady_at| steady_at <= now) {
            self.reset();
        }
    }

    /// When a flapping key will be steady, or else when its changes can be forgotten.
    fn due_at(&self, rule: Flapping) -> Option<Time> {
        let last_change = *self.times.last()?;
        let wait = if self.flapping {
            rule.steady_after
        } else {
            rule.within
        };
        Some(last_change + wait)
    }

    fn reset(&mut self) {
        self.flapping = false;
        self.times = Vec::new();
    }
}
