//! The calls of functions of time in a matcher's subscriptions, and who makes each.

use std::collections::BTreeMap;
use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use xsieve_filter::Trend;

use super::glob::glob_allows;
use super::{Catalog, Grounds, Owner, Subscription, View, glob_matches};
use crate::SubscriptionId;

/// A call's id after its length. In this order a call comes after those within it.
type CallOrder = (usize, Arc<str>);

#[derive(Clone, Default)]
pub(crate) struct Calls(OrdMap<CallOrder, Call>);

#[derive(Clone)]
struct Call {
    trend: Arc<Trend>,
    /// They are grouped, so that finding one for a scope does not take a look at each.
    callers: OrdMap<Extent, OrdSet<SubscriptionId>>,
}

/// An owner, and the globs of the views and scopes that some of their subscriptions are about.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Extent {
    owner: Owner,
    is_for_owners: bool,
    view: String,
    scopes: Option<String>,
}

/// Subscriptions of one owner that make the same call.
#[derive(Clone, Copy)]
pub(crate) struct Callers<'a> {
    pub owner: Owner,
    pub subscriptions: &'a OrdSet<SubscriptionId>,
}

/// A call that some subscription makes in a scope.
pub(crate) struct CallInScope<'a> {
    pub trend: &'a Arc<Trend>,
    pub first_callers: Callers<'a>,
    pub further_callers: Box<dyn Iterator<Item = Callers<'a>> + 'a>,
}

fn order_of(trend: &Trend) -> CallOrder {
    (trend.id().len(), trend.id().clone())
}

impl Extent {
    fn of(subscription: &Subscription) -> Self {
        let policy = subscription.policy();
        Self {
            owner: subscription.owner,
            is_for_owners: subscription.is_for_owners(),
            view: policy.view.clone(),
            scopes: policy.scopes.clone(),
        }
    }
}

impl Calls {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, trend: &Arc<Trend>, subscription: &Subscription) {
        let call = self.0.entry(order_of(trend)).or_insert_with(|| Call {
            trend: trend.clone(),
            callers: OrdMap::new(),
        });
        let callers = call.callers.entry(Extent::of(subscription)).or_default();
        callers.insert(subscription.id());
    }

    pub fn remove(&mut self, trend: &Trend, subscription: &Subscription) {
        let order = order_of(trend);
        let Some(call) = self.0.get_mut(&order) else {
            return;
        };
        let extent = Extent::of(subscription);
        if let Some(callers) = call.callers.get_mut(&extent) {
            callers.remove(&subscription.id());
            if callers.is_empty() {
                call.callers.remove(&extent);
            }
        }
        if call.callers.is_empty() {
            self.0.remove(&order);
        }
    }
}

impl Catalog {
    /// The calls that are to be followed in a scope, each once. One comes after those within it.
    pub(crate) fn calls_in<'a>(&'a self, view: &'a View, scope: &'a str) -> Vec<CallInScope<'a>> {
        self.calls_on_grounds(view, scope, &Grounds::ALL)
    }

    /// The same, of only the subscriptions that see the view on one of these grounds.
    pub(crate) fn calls_on_grounds<'a>(
        &'a self,
        view: &'a View,
        scope: &'a str,
        grounds: &'a [Grounds],
    ) -> Vec<CallInScope<'a>> {
        let matchers = self.matchers(view.name());
        let lists: Vec<&Calls> = matchers.iter().map(|matcher| &matcher.calls).collect();
        self.calls_among(&lists, view, scope, grounds)
    }

    pub(crate) fn calls_among<'a>(
        &'a self,
        lists: &[&'a Calls],
        view: &'a View,
        scope: &'a str,
        grounds: &'a [Grounds],
    ) -> Vec<CallInScope<'a>> {
        let mut of_all_matchers: BTreeMap<&CallOrder, Vec<&Call>> = BTreeMap::new();
        for (order, call) in lists.iter().flat_map(|list| &list.0) {
            of_all_matchers.entry(order).or_default().push(call);
        }

        let applies = move |extent: &Extent| {
            glob_matches(&extent.view, view.name())
                && glob_allows(extent.scopes.as_deref(), scope)
                && self
                    .grounds(extent.owner, extent.is_for_owners, view)
                    .is_some_and(|its_grounds| grounds.contains(&its_grounds))
        };
        let in_scope = |calls: Vec<&'a Call>| {
            let trend = &calls.first()?.trend;
            let mut callers = calls
                .into_iter()
                .flat_map(|call| &call.callers)
                .filter(move |(extent, _)| applies(extent))
                .map(|(extent, subscriptions)| Callers {
                    owner: extent.owner,
                    subscriptions,
                });
            Some(CallInScope {
                trend,
                first_callers: callers.next()?,
                further_callers: Box::new(callers),
            })
        };
        of_all_matchers.into_values().filter_map(in_scope).collect()
    }

    /// The calls in all of a subscription's expressions. One comes after those within it.
    pub fn calls_of(&self, subscription: &Subscription) -> Vec<Arc<Trend>> {
        match self
            .matchers
            .get(super::matcher_name(&subscription.policy().view))
        {
            Some(matcher) => matcher.calls_of(subscription),
            None => Vec::new(),
        }
    }
}

/// Puts calls in their order, and leaves each only once.
pub fn sort_calls(calls: &mut Vec<Arc<Trend>>) {
    calls.sort_by_cached_key(|call| order_of(call));
    calls.dedup_by(|a, b| a.id() == b.id());
}
