//! The passing of time in a scope: alerts' timers, staleness and expiry.

use std::collections::BTreeSet;

use crate::Status;

use super::{Hold, Notice, Scope, ScopeUpdate};
use crate::SubscriptionId;

impl ScopeUpdate<'_> {
    /// Does whatever is due. With `everything`, settles each alert anew, as the catalog has
    /// changed.
    pub fn sweep(&mut self, scope: &mut Scope, everything: bool) {
        if !everything && scope.due_at.is_none_or(|due_at| due_at > self.now) {
            return;
        }
        let now = self.now;
        self.sweep_alerts(scope, |alert| {
            everything || alert.due_at.is_some_and(|due_at| due_at <= now)
        });
        self.release_inhibited(scope);
    }

    fn sweep_alerts(&mut self, scope: &mut Scope, is_wanted: impl Fn(&super::Alert) -> bool) {
        let mut earliest = None;
        scope.alerts.retain(|_, alerts| {
            earliest = earliest
                .into_iter()
                .chain(self.settle_all(alerts, &is_wanted))
                .min();
            !alerts.is_empty()
        });
        scope.due_at = earliest;
    }

    pub(super) fn release_inhibited(&mut self, scope: &mut Scope) {
        if std::mem::take(&mut self.inhibitors.lifted) {
            self.sweep_alerts(scope, |alert| alert.hold == Some(Hold::Unless));
        }
    }

    /// Ends every turn: tells of a scope that has become stale or fresh, and deletes one that has
    /// expired.
    pub fn watch_silence(&mut self, scope: &mut Scope) {
        let spec = self.view.spec();
        let [stale_at, expires_at] = [spec.stale_after, spec.expire_after]
            .map(|span| span.map(|span| scope.silent_since + span));
        if expires_at.is_some_and(|time| time <= self.now) {
            return self.delete(scope, "its scope was silent for too long and has expired");
        }
        if !scope.facts.lifetimes.is_empty() {
            self.expire_records(scope);
        }
        // Only a publication makes a scope fresh: neither downtime nor a change of `stale_after`
        // does.
        scope.facts.stale |= stale_at.is_some_and(|time| time <= self.now);
        let is_stale = scope.facts.stale;
        scope.wake_at(expires_at);
        scope.wake_at(stale_at.filter(|_| !is_stale));
        let mut concerned: BTreeSet<SubscriptionId> =
            scope.facts.told_stale.keys().copied().collect();
        if is_stale {
            let matchers = self.catalog.matchers(self.view.name());
            concerned.extend(
                matchers
                    .iter()
                    .flat_map(|matcher| matcher.subscriptions())
                    .map(|own| own.id()),
            );
        }
        for id in concerned {
            let mut told = scope.facts.told_stale.remove(&id).unwrap_or_default();
            let Some(audience) = self.audience(id) else {
                continue;
            };
            if let Some(until) = audience.silenced_until(None) {
                scope.wake_at(Some(until));
            } else if is_stale {
                let behind: Vec<_> = audience
                    .channels(0)
                    .filter(|channel| !told.contains(channel))
                    .collect();
                let notice = Notice {
                    status: Status::Stale,
                    at: self.now,
                    ..Notice::default()
                };
                self.tell(&audience, behind.iter().copied(), &notice);
                told.retain(|channel| {
                    audience.off.contains(channel)
                        || audience.channels(0).any(|own| own == *channel)
                });
                told.extend(behind);
            } else {
                let notice = Notice {
                    status: Status::Fresh,
                    at: self.now,
                    ..Notice::default()
                };
                self.tell(&audience, told.drain(..), &notice);
            }
            scope
                .facts
                .told_stale
                .extend((!told.is_empty()).then_some((id, told)));
        }
    }
}
