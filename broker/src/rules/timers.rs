//! The passing of time in a scope: alerts' timers, staleness and expiry.

use xsieve_notifiers::Status;

use super::{Hold, Notice, Scope, Turn};
use crate::SubscriptionId;

impl Turn<'_> {
    /// Does whatever is due. With `everything`, settles each alert anew, as the catalog has changed.
    pub fn sweep(&mut self, scope: &mut Scope, everything: bool) {
        if !everything && scope.due_at.is_none_or(|due_at| due_at > self.now) {
            return;
        }
        let now = self.now;
        self.sweep_alerts(scope, |alert| everything || alert.due_at.is_some_and(|due_at| due_at <= now));
        self.release_inhibited(scope);
    }

    fn sweep_alerts(&mut self, scope: &mut Scope, is_wanted: impl Fn(&super::Alert) -> bool) {
        let mut earliest = None;
        scope.alerts.retain(|_, alerts| {
            earliest = earliest.into_iter().chain(self.settle_all(alerts, &is_wanted)).min();
            !alerts.is_empty()
        });
        scope.due_at = earliest;
    }

    pub(super) fn release_inhibited(&mut self, scope: &mut Scope) {
        if std::mem::take(&mut self.inhibitors.lifted) {
            self.sweep_alerts(scope, |alert| alert.hold == Some(Hold::Unless));
        }
    }

    /// Ends every turn: tells of a scope that has become stale or fresh, and deletes one that has expired.
    pub fn watch_silence(&mut self, scope: &mut Scope) {
        let spec = self.view.spec();
        let [stale_at, expires_at] =
            [spec.stale_after, spec.expire_after].map(|span| span.map(|span| scope.silent_since + span));
        if expires_at.is_some_and(|time| time <= self.now) {
            return self.delete(scope);
        }
        // Only a publication makes a scope fresh; downtime that moves `silent_since` does not.
        scope.facts.stale = stale_at.is_some_and(|time| scope.facts.stale || time <= self.now);
        scope.wake_at(expires_at);
        scope.wake_at(stale_at.filter(|_| !scope.facts.stale));
        let concerned: Vec<SubscriptionId> = if scope.facts.stale {
            let matchers = self.catalog.matchers(self.view.name()).into_iter();
            let all = matchers.flat_map(|matcher| matcher.subscriptions()).map(|subscription| subscription.id());
            all.filter(|id| !scope.facts.told_stale.contains(id)).collect()
        } else {
            scope.facts.told_stale.iter().copied().collect()
        };
        for id in concerned {
            if let Some(audience) = self.audience(id) {
                if let Some(until) = audience.silenced_until(None) {
                    scope.wake_at(Some(until));
                    continue;
                }
                let status = if scope.facts.stale { Status::Stale } else { Status::Fresh };
                self.tell(&audience, audience.channels(0), &Notice { status, at: self.now, ..Notice::default() });
                scope.facts.told_stale.insert(id);
            }
            if !scope.facts.stale {
                scope.facts.told_stale.remove(&id);
            }
        }
    }
}
