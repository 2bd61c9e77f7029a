//! The link between a filter and the subscriptions whose expressions it holds.

use std::sync::Arc;

use imbl::{OrdSet, Vector};
use xsieve_filter::{Filter, Options, SubscriptionId as FilterId, Trend};

use super::Subscription;
use super::calls::{Calls, sort_calls};
use crate::{Error, Result, SubscriptionId};

/// All versions of one matcher share this, and it is known by its address.
pub(crate) type MatcherId = Arc<()>;

/// A filter, and the subscription behind each of its expressions.
#[derive(Clone, Default)]
pub struct Matcher {
    pub filter: Filter,
    /// Each subscription is at the index of its id in the filter.
    subscriptions: Vector<Option<Arc<Subscription>>>,
    /// Each subscription that an `unless` names, and the one that names it.
    inhibitors: OrdSet<(SubscriptionId, SubscriptionId)>,
    pub(super) calls: Calls,
    /// How many of the subscriptions are consumers'.
    pub consumers: usize,
    pub(crate) id: MatcherId,
}

impl Matcher {
    /// Adds a subscription that no matcher has yet. It remembers its place in this one.
    pub(super) fn add_new(
        &mut self,
        mut subscription: Subscription,
        options: &Options,
    ) -> Result<Arc<Subscription>> {
        let filter_id = self.add_expression(&subscription, options)?;
        subscription.filter_id = Some(filter_id);
        for call in self.calls_of(&subscription) {
            self.calls.add(&call, &subscription);
        }
        let subscription = Arc::new(subscription);
        self.keep(filter_id, subscription.clone());
        Ok(subscription)
    }

    /// Adds a subscription of another matcher. It cannot be removed from this one.
    pub(crate) fn borrow(&mut self, subscription: &Arc<Subscription>, options: &Options) -> Result {
        let filter_id = self.add_expression(subscription, options)?;
        self.keep(filter_id, subscription.clone());
        Ok(())
    }

    fn add_expression(
        &mut self,
        subscription: &Subscription,
        options: &Options,
    ) -> Result<FilterId> {
        let options = subscription.policy().options(options);
        self.filter
            .add_with_options(subscription.xpath(), &options)
            .map_err(|error| Error::invalid_expression("xpath", error))
    }

    fn keep(&mut self, filter_id: FilterId, subscription: Arc<Subscription>) {
        self.consumers += usize::from(subscription.is_for_consumer());
        if let Some(unless) = &subscription.policy().unless {
            self.inhibitors
                .insert((unless.subscription, subscription.id()));
        }

        // The filter gives out the lowest free id, so a new one is just past the end.
        match self.subscriptions.get_mut(filter_id.index()) {
            Some(slot) => *slot = Some(subscription),
            None => self.subscriptions.push_back(Some(subscription)),
        }
    }

    pub(super) fn remove(&mut self, subscription: &Subscription) {
        let Some(filter_id) = subscription.filter_id else {
            return;
        };
        for call in self.calls_of(subscription) {
            self.calls.remove(&call, subscription);
        }
        self.filter.remove(filter_id);
        if let Some(slot) = self.subscriptions.get_mut(filter_id.index()) {
            *slot = None;
        }

        self.consumers -= usize::from(subscription.is_for_consumer());
        if let Some(unless) = &subscription.policy().unless {
            self.inhibitors
                .remove(&(unless.subscription, subscription.id()));
        }
    }

    /// The subscription must be this matcher's own.
    pub(super) fn calls_of(&self, subscription: &Subscription) -> Vec<Arc<Trend>> {
        let Some(filter_id) = subscription.filter_id else {
            return Vec::new();
        };
        let mut calls = self.filter.trends(filter_id);
        calls.extend(subscription.policy().calls());
        sort_calls(&mut calls);
        calls
    }

    pub(crate) fn get(&self, id: FilterId) -> Option<&Arc<Subscription>> {
        self.subscriptions.get(id.index())?.as_ref()
    }

    pub fn subscriptions(&self) -> impl Iterator<Item = &Arc<Subscription>> {
        self.subscriptions.iter().flatten()
    }

    /// The subscriptions that these name in `unless`, each once.
    pub fn inhibitors(&self) -> impl Iterator<Item = SubscriptionId> {
        let first = self.inhibitors.get_min();
        let next = |&&(named, _): &&_| self.inhibitors.get_next(&(named, super::LAST_ID));
        std::iter::successors(first, next).map(|&(named, _)| named)
    }
}
