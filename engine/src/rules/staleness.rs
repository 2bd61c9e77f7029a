//! A scope to which nothing is published: it becomes stale, and in the end expires.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::audience::Audience;
use super::{Notice, ReportSchedule, Scope, ScopeUpdate};
use crate::catalog::Channel;
use crate::{ChannelId, Status, SubscriptionId};

/// A person hears once that a scope is stale, under the first subscription that it concerns. A
/// program pairs notices by subscription, and so hears under each.
struct People<'r> {
    reads: &'r dyn Fn(&Channel) -> bool,
    have_heard: HashSet<(ChannelId, ReportSchedule)>,
}

impl ScopeUpdate<'_> {
    /// Ends every scope update: deletes a scope that has expired, or else tells what has changed in
    /// its staleness and its budgets.
    pub fn watch_scope(&mut self, scope: &mut Scope, is_for_people: &dyn Fn(&Channel) -> bool) {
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

        let mut people = People {
            reads: is_for_people,
            have_heard: self.told_of_staleness(scope),
        };
        for id in self.concerned_by_staleness(scope) {
            self.tell_staleness(scope, id, &mut people);
        }
        self.tell_of_budgets(scope);
    }

    /// The reports that have said that the scope is stale, and will say when it is fresh.
    fn told_of_staleness(&mut self, scope: &Scope) -> HashSet<(ChannelId, ReportSchedule)> {
        let mut told = HashSet::default();
        for (&id, channels) in &scope.facts.told_stale {
            let Some(audience) = self.audience(id) else {
                continue;
            };
            // A silence holds back the news of its own subscription, so another must bring it.
            let notice = Notice::about_scope(Status::Stale, self.now);
            if !notice.is_wanted_by(audience.subscription)
                || audience.scope_silenced_until(self.scope_name).is_some()
            {
                continue;
            }
            for &channel in channels {
                if audience.includes(channel, 0) {
                    told.insert((channel, ReportSchedule::of(audience.subscription, channel)));
                }
            }
        }
        told
    }

    /// The subscriptions whose channels may have a wrong idea of whether the scope is stale.
    fn concerned_by_staleness(&self, scope: &Scope) -> BTreeSet<SubscriptionId> {
        let mut concerned: BTreeSet<_> = scope.facts.told_stale.keys().copied().collect();
        if scope.facts.stale {
            let subscriptions = self.catalog.subscriptions_that_may_cover(self.view.name());
            concerned.extend(subscriptions.map(|subscription| subscription.id()));
        }
        concerned
    }

    /// As with alerts, a channel is told the difference from what it last heard.
    fn tell_staleness(&mut self, scope: &mut Scope, id: SubscriptionId, people: &mut People<'_>) {
        let mut told = scope.facts.told_stale.remove(&id).unwrap_or_default();
        let Some(audience) = self.audience(id) else {
            return;
        };

        if let Some(until) = audience.scope_silenced_until(self.scope_name) {
            scope.wake_at(Some(until));
        } else if scope.facts.stale {
            self.tell_stale(&audience, &mut told, people);
        } else {
            let notice = Notice::about_scope(Status::Fresh, self.now);
            self.tell(audience.subscription, told.iter().copied(), &notice);
            told.clear();
        }

        if !told.is_empty() {
            scope.facts.told_stale.insert(id, told);
        }
    }

    fn tell_stale(
        &mut self,
        audience: &Audience<'_>,
        told: &mut Vec<ChannelId>,
        people: &mut People<'_>,
    ) {
        let notice = Notice::about_scope(Status::Stale, self.now);
        let subscription = audience.subscription;
        let mut newcomers = Vec::new();
        for channel in audience
            .first_channels()
            .filter(|channel| !told.contains(channel))
        {
            let is_person = self
                .catalog
                .channels
                .get(&channel)
                .is_some_and(|channel| (people.reads)(channel));
            if !is_person {
                newcomers.push(channel);
            } else if notice.is_wanted_by(subscription) {
                let report = (channel, ReportSchedule::of(subscription, channel));
                let is_news = people.have_heard.insert(report);
                if is_news {
                    newcomers.push(channel);
                }
            }
        }
        self.tell(subscription, newcomers.iter().copied(), &notice);

        told.retain(|&channel| audience.includes(channel, 0));
        told.extend(newcomers);
    }
}
