//! Settling an alert: running its timers, deciding whether its news is held back, and otherwise
//! having it told. Settling twice at one time does no more than settling once.

use super::audience::Audience;
use super::{Alert, AlertState, Hold, Key, Scope, ScopeUpdate};
use crate::catalog::{SilenceTarget, Subscription};
use crate::patterns::Happening;
use crate::{Same, Span};

/// An inhibitor in another scope, or with another key on the same host, sends no word when it ends.
/// So it is asked again this often.
const INHIBITOR_CHECK: Span = Span::seconds(10);

impl ScopeUpdate<'_> {
    /// Settles all of a record's alerts, and keeps those that are still live.
    pub(super) fn settle_record(&mut self, scope: &mut Scope, key: &Key, mut alerts: Vec<Alert>) {
        alerts.retain_mut(|alert| {
            self.settle(alert);
            self.save_if_changed(alert);
            alert.is_live()
        });
        let due_at = alerts.iter().filter_map(|alert| alert.due_at).min();
        scope.alerts.set_record(key, &alerts, due_at);
    }

    pub(super) fn save_if_changed(&mut self, alert: &mut Alert) {
        if alert.unsaved {
            self.changes.journal.add_alert(alert);
            alert.unsaved = false;
            alert.is_new = false;
        }
    }

    pub(super) fn may_be_inhibited(&mut self, alerts: &[Alert]) -> bool {
        self.inhibitors.are_named()
            && alerts.iter().any(|alert| {
                let audience = self.audience(alert.subscription);
                audience.is_some_and(|audience| audience.subscription.policy().unless.is_some())
            })
    }

    /// Ends an alert that can no longer be watched.
    pub(super) fn cancel(&mut self, alert: &mut Alert, cause: &str) {
        if alert.is_open() {
            self.inhibitors.note_ended(alert);
            alert.end(AlertState::Cancelled, self.now);
        }
        self.tell_cancellation(alert, cause);

        alert.flaps = None;
        alert.hold = None;
        alert.due_at = None;
        alert.unsaved = true;
    }

    pub(super) fn settle(&mut self, alert: &mut Alert) {
        let Some(audience) = self.audience_of(alert) else {
            self.cancel(alert, "the subscription no longer covers it");
            return;
        };
        let subscription = audience.subscription;
        if alert.rule != self.key_rule(subscription) {
            self.cancel(alert, "the rule for keys was changed");
            return;
        }

        if alert.is_left_behind_by(subscription) {
            self.cancel(alert, "the subscription has another owner now");
            return;
        }
        // A detection has the grounds of its events, which may be of several views.
        if alert.grounds != audience.grounds() && subscription.pattern().is_none() {
            self.cancel(
                alert,
                "what the subscription may see of the view has changed",
            );
            return;
        }

        alert.drop_lost_listeners(&audience);
        alert.set_owner(audience.owner());

        // Each of the steps below asks anew for the timers that it needs.
        alert.due_at = None;
        self.end_if_missing_too_long(alert, subscription);
        if alert.is_open() {
            // This follows an edit of the subscription, for which no record need be read.
            if let Some(severity) = subscription.policy().constant_severity() {
                alert.set_severity(severity);
            }
            self.expire_acknowledgement(alert);
            self.note_if_lasted(alert, subscription);
        }

        let silenced_until =
            audience.silenced_until(SilenceTarget::of_alert(alert, self.scope_name));
        self.track_flapping(alert, subscription);
        let hold = match silenced_until {
            Some(_) => Some(Hold::Silenced),
            None => self.hold_by_options(alert, &audience),
        };
        alert.set_hold(hold);
        if silenced_until.is_none() {
            self.tell_of_flapping(alert, &audience);
        }

        match hold {
            None => self.tell_news(alert, &audience),
            Some(Hold::Silenced) => alert.wake_at(silenced_until),
            Some(Hold::Unless) => alert.wake_at(Some(self.now + INHIBITOR_CHECK)),
            Some(Hold::Flapping | Hold::For) => {}
        }
    }

    /// Runs the timer of the view's `keep_missing`.
    fn end_if_missing_too_long(&mut self, alert: &mut Alert, subscription: &Subscription) {
        let Some(missing_since) = alert.missing_since else {
            return;
        };
        let keep_missing = self.view.spec().keep_missing.unwrap_or_default();
        if alert.wait_until(missing_since + keep_missing, self.now) {
            self.end(alert, AlertState::Gone, subscription);
        }
    }

    fn expire_acknowledgement(&self, alert: &mut Alert) {
        if let Some(acknowledgement) = &alert.acknowledgement
            && let Some(until) = acknowledgement.until
            && alert.wait_until(until, self.now)
        {
            alert.acknowledgement = None;
            alert.unsaved = true;
        }
    }

    /// Runs the timer of the subscription's `for`. Only a match that has lasted counts for flapping
    /// and for patterns.
    fn note_if_lasted(&mut self, alert: &mut Alert, subscription: &Subscription) {
        if alert.lasted {
            return;
        }
        if let Some(lasting) = subscription.policy().lasting
            && !alert.wait_until(alert.opened_at + lasting, self.now)
        {
            return;
        }
        alert.lasted = true;
        alert.unsaved = true;
        self.count_flap(alert, subscription);
        self.signal(alert, Happening::Matched);
    }

    /// Which of `flapping`, `for` and `unless` holds the alert's news back, if one does.
    fn hold_by_options(&mut self, alert: &Alert, audience: &Audience<'_>) -> Option<Hold> {
        if alert.is_flapping() && !alert.has_turned_critical_unheard() {
            return Some(Hold::Flapping);
        }
        let is_untold = alert.heard.is_none();
        match alert.state {
            AlertState::Open if !alert.lasted && is_untold => Some(Hold::For),
            AlertState::Open | AlertState::Occurred if self.is_inhibited(alert, audience) => {
                Some(Hold::Unless)
            }
            // An alert that ended untold keeps the reason.
            AlertState::Restored | AlertState::Gone | AlertState::Cancelled if is_untold => {
                alert.hold
            }
            _ => None,
        }
    }

    fn is_inhibited(&mut self, alert: &Alert, audience: &Audience<'_>) -> bool {
        let Some(unless) = &audience.subscription.policy().unless else {
            return false;
        };
        let Some(inhibitor) = self.catalog.subscriptions.get(&unless.subscription) else {
            return false;
        };
        let is_of_this_view = inhibitor.policy().view == self.view.name();
        let is_local = is_of_this_view && unless.same.contains(&Same::Scope);
        self.inhibitors
            .hold(unless, alert, self.scope_name, !is_local)
    }
}
