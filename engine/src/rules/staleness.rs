//! A scope to which nothing is published: it becomes stale, and in the end expires.

use std::collections::BTreeSet;

use super::audience::Audience;
use super::{Notice, Scope, ScopeUpdate};
use crate::{ChannelId, Status, SubscriptionId};

impl ScopeUpdate<'_> {
    /// Ends every scope update: tells of a scope that has become stale or fresh, and deletes one
    /// that has expired.
    pub fn watch_silence(&mut self, scope: &mut Scope) {
        // Each of the steps below asks anew for the timers that it needs.
        scope.watch_at = None;

        let spec = self.view.spec();
        let stale_at = spec.stale_after.map(|span| scope.silent_since + span);
        let expires_at = spec.expire_after.map(|span| scope.silent_since + span);

        if expires_at.is_some_and(|time| time <= self.now) {
            self.delete(scope, "its scope was silent for too long and has expired");
            return;
        }
        if !scope.facts.lifetimes.is_empty() {
            self.expire_records(scope);
        }

        // Only a publication makes a scope fresh: neither downtime nor a change of `stale_after`
        // does.
        if stale_at.is_some_and(|time| time <= self.now) {
            scope.facts.stale = true;
        }
        scope.wake_at(expires_at);
        if !scope.facts.stale {
            scope.wake_at(stale_at);
        }

        for id in self.concerned_by_staleness(scope) {
            self.tell_staleness(scope, id);
        }
    }

    /// The subscriptions whose channels may have a wrong idea of whether the scope is stale.
    fn concerned_by_staleness(&self, scope: &Scope) -> BTreeSet<SubscriptionId> {
        let mut concerned: BTreeSet<_> = scope.facts.told_stale.keys().copied().collect();
        if scope.facts.stale {
            for matcher in self.catalog.matchers(self.view.name()) {
                concerned.extend(
                    matcher
                        .subscriptions()
                        .map(|subscription| subscription.id()),
                );
            }
        }
        concerned
    }

    /// As with alerts, a channel is told the difference from what it last heard.
    fn tell_staleness(&mut self, scope: &mut Scope, id: SubscriptionId) {
        let mut told = scope.facts.told_stale.remove(&id).unwrap_or_default();
        let Some(audience) = self.audience(id) else {
            return;
        };

        if let Some(until) = audience.silenced_until(None) {
            scope.wake_at(Some(until));
        } else if scope.facts.stale {
            self.tell_stale(&audience, &mut told);
        } else {
            let notice = Notice::about_scope(Status::Fresh, self.now);
            self.tell(audience.subscription, told.iter().copied(), &notice);
            told.clear();
        }

        if !told.is_empty() {
            scope.facts.told_stale.insert(id, told);
        }
    }

    fn tell_stale(&mut self, audience: &Audience<'_>, told: &mut Vec<ChannelId>) {
        let newcomers: Vec<ChannelId> = audience
            .first_channels()
            .filter(|channel| !told.contains(channel))
            .collect();
        let notice = Notice::about_scope(Status::Stale, self.now);
        self.tell(audience.subscription, newcomers.iter().copied(), &notice);

        told.retain(|&channel| audience.includes(channel, 0));
        told.extend(newcomers);
    }
}
