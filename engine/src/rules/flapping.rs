//! Telling once that a key keeps coming and going, instead of each time.

use super::alert::Flaps;
use super::audience::Audience;
use super::{Alert, Notice, ScopeUpdate};
use crate::catalog::{Flapping, Subscription};
use crate::{Status, Time};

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

    /// Works out whether the key is flapping, and tells when that starts and ends.
    pub(super) fn track_flapping(
        &mut self,
        alert: &mut Alert,
        audience: &Audience<'_>,
        is_silenced: bool,
    ) {
        let Some(mut flaps) = alert.flaps.take() else {
            return;
        };
        let before = flaps.clone();

        match audience.subscription.policy().flapping {
            Some(rule) => {
                flaps.apply(rule, self.now);
                alert.wake_at(flaps.due_at(rule));
            }
            None => flaps.reset(),
        }

        if flaps.told != flaps.flapping && !is_silenced {
            let status = if flaps.flapping {
                Status::Flapping
            } else {
                Status::Steady
            };
            let notice = Notice::about(alert, status, self.now);
            let escalations = alert.heard.as_ref().map_or(0, |heard| heard.escalations);
            let severity = alert
                .heard
                .as_ref()
                .map_or(alert.severity, |heard| heard.severity.max(alert.severity));
            self.tell(
                audience.subscription,
                audience.channels_taking(severity, escalations),
                &notice,
            );
            flaps.told = flaps.flapping;
        }

        alert.unsaved |= flaps != before;
        if flaps.told || !flaps.times.is_empty() {
            alert.flaps = Some(flaps);
        }
    }
}

impl Flaps {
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
