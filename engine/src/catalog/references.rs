//! Subscriptions that name others, as the events of a pattern or in `unless`.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{
    Catalog, FIRST_ID, LAST_ID, Mode, Owner, Policy, Subscription, SubscriptionSpec, glob_matches,
    is_glob,
};
use crate::patterns::{Happening, Pattern};
use crate::{Error, Result, SubscriptionId, require};

impl Catalog {
    pub fn patterns_using(&self, id: SubscriptionId) -> impl Iterator<Item = &Arc<Subscription>> {
        self.pattern_uses
            .range((id, FIRST_ID)..=(id, LAST_ID))
            .filter_map(|(_, pattern)| self.subscriptions.get(pattern))
    }

    /// The subscriptions through which this one sees: itself, or for a pattern those that it uses.
    pub fn eyes_of<'c>(&'c self, subscription: &'c Subscription) -> Vec<&'c Subscription> {
        if subscription.pattern().is_none() {
            return vec![subscription];
        }
        let mut eyes = self.with_their_events(subscription.policy().events());
        eyes.retain(|eye| eye.pattern().is_none());
        eyes
    }

    /// These subscriptions, and all that the patterns among them use, directly or not.
    pub fn with_their_events(
        &self,
        ids: impl Iterator<Item = SubscriptionId>,
    ) -> Vec<&Subscription> {
        let mut all = Vec::new();
        let mut visited = BTreeSet::new();
        let mut unvisited: Vec<SubscriptionId> = ids.collect();
        while let Some(id) = unvisited.pop() {
            if visited.insert(id)
                && let Some(subscription) = self.subscriptions.get(&id)
            {
                all.push(subscription.as_ref());
                unvisited.extend(subscription.policy().events());
            }
        }
        all
    }

    /// These subscriptions, and every pattern that sees through one of them.
    pub fn with_their_patterns<'c>(
        &'c self,
        mut unvisited: Vec<&'c Arc<Subscription>>,
    ) -> Vec<&'c Subscription> {
        let mut all = Vec::new();
        let mut visited = BTreeSet::new();
        while let Some(next) = unvisited.pop() {
            if visited.insert(next.id()) {
                all.push(next.as_ref());
                unvisited.extend(self.patterns_using(next.id()));
            }
        }
        all
    }

    /// Checks the subscriptions that a pattern uses.
    pub fn check_events(
        &self,
        id: SubscriptionId,
        owner: Owner,
        spec: &SubscriptionSpec,
    ) -> Result {
        let Some(pattern) = &spec.pattern else {
            return Ok(());
        };
        for used in pattern.used() {
            if !self.can_refer(owner, used) {
                return Err(used.not_found_among_others());
            }
            self.check_not_for_owners(used)?;
        }
        self.check_awaited_ends(pattern)?;
        self.check_no_circle_of_patterns(id, pattern)
    }

    fn check_not_for_owners(&self, used: SubscriptionId) -> Result {
        require(
            !self.for_owners.contains(&used),
            "the alerts of a subscription for owners are other people's, so no pattern or \
                unless can use it",
        )
    }

    /// A pattern must not wait for the end of alerts that never end.
    fn check_awaited_ends(&self, pattern: &Pattern) -> Result {
        for event in pattern.events.values() {
            if event.on != Happening::Matched
                && let Some(used) = self.subscriptions.get(&event.subscription)
                && self.alerts_only_occur(used.policy())
            {
                let name = used.name();
                let message = format!("the alerts of {name:?} only occur, and never end");
                return Err(Error::invalid(message));
            }
        }
        Ok(())
    }

    /// Whether it is a pattern, or covers a stream.
    pub fn can_have_occurrences(&self, policy: &Policy) -> bool {
        if !is_glob(&policy.view) {
            return self.alerts_only_occur(policy);
        }
        let mut views = self.views.values();
        views
            .any(|view| view.spec().mode == Mode::Stream && glob_matches(&policy.view, view.name()))
    }

    fn alerts_only_occur(&self, policy: &Policy) -> bool {
        let view = self.views.get(&policy.view);
        policy.pattern.is_some() || view.is_some_and(|view| view.spec().mode == Mode::Stream)
    }

    fn check_no_circle_of_patterns(&self, id: SubscriptionId, pattern: &Pattern) -> Result {
        let mut visited = BTreeSet::new();
        let mut unvisited: Vec<SubscriptionId> = pattern.used().collect();
        while let Some(used) = unvisited.pop() {
            require(used != id, "patterns cannot use each other in a circle")?;
            if visited.insert(used)
                && let Some(subscription) = self.subscriptions.get(&used)
            {
                unvisited.extend(subscription.policy().events());
            }
        }
        Ok(())
    }

    /// Refuses to take a subscription away from a pattern: to give it to `new_owner`, or without
    /// one to delete it.
    pub fn check_unused(&self, id: SubscriptionId, new_owner: Option<Owner>) -> Result {
        for pattern in self.patterns_using(id) {
            let owner = pattern.owner;
            let keeps_it = new_owner.is_some_and(|new_owner| self.shares(owner, new_owner));
            if self.can_refer(owner, id) && !keeps_it {
                return Err(Error::conflict(format!(
                    "the pattern {:?} of {} uses this subscription; change or delete that first",
                    pattern.name(),
                    self.name_of(owner)
                )));
            }
        }
        Ok(())
    }

    /// The subscription that this one names in `unless`.
    fn inhibitor_of(&self, id: SubscriptionId) -> Option<SubscriptionId> {
        let unless = self.subscriptions.get(&id)?.policy().unless.as_ref()?;
        Some(unless.subscription)
    }
}

/// Checks the subscription that `unless` names.
pub fn check_unless(
    catalog: &Catalog,
    id: SubscriptionId,
    owner: Owner,
    spec: &SubscriptionSpec,
) -> Result {
    let Some(unless) = &spec.unless else {
        return Ok(());
    };
    if !catalog.can_refer(owner, unless.subscription) {
        return Err(unless.subscription.not_found_among_others());
    }
    catalog.check_not_for_owners(unless.subscription)?;

    let mut next = Some(unless.subscription);
    while let Some(inhibitor) = next {
        require(
            inhibitor != id,
            "unless: subscriptions cannot hold each other back in a circle",
        )?;
        next = catalog.inhibitor_of(inhibitor);
    }
    Ok(())
}
