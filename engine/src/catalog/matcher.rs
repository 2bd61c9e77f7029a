//! The link between a filter and the subscriptions whose expressions it holds.

use std::sync::Arc;

use imbl::HashMap;
use xsieve_filter::{Filter, Options, SubscriptionId as FilterId};

use super::Subscription;
use crate::{Error, Result, SubscriptionId};

/// A filter, and the subscription behind each of its expressions.
#[derive(Clone, Default)]
pub struct Matcher {
    pub filter: Filter,
    subscriptions: HashMap<FilterId, Arc<Subscription>>,
    filter_ids: HashMap<SubscriptionId, FilterId>,
    /// How many of the subscriptions have `unless`.
    pub inhibited: usize,
    /// How many of the subscriptions are consumers'.
    pub consumers: usize,
}

impl Matcher {
    pub(crate) fn add(&mut self, subscription: &Arc<Subscription>, options: &Options) -> Result {
        let spec = subscription.spec();
        let filter_id = self
            .filter
            .add_with_options(&spec.xpath, &spec.options(options))
            .map_err(|error| Error::invalid_expression("xpath", error))?;

        self.subscriptions.insert(filter_id, subscription.clone());
        self.filter_ids.insert(subscription.id(), filter_id);
        self.consumers += usize::from(subscription.is_for_consumer());
        self.inhibited += usize::from(spec.unless.is_some());
        Ok(())
    }

    pub(super) fn remove(&mut self, subscription: &Subscription) {
        let Some(filter_id) = self.filter_ids.remove(&subscription.id()) else {
            return;
        };
        self.filter.remove(filter_id);
        self.subscriptions.remove(&filter_id);
        self.consumers -= usize::from(subscription.is_for_consumer());
        self.inhibited -= usize::from(subscription.spec().unless.is_some());
    }

    pub(crate) fn get(&self, id: FilterId) -> Option<&Arc<Subscription>> {
        self.subscriptions.get(&id)
    }

    pub fn subscriptions(&self) -> impl Iterator<Item = &Arc<Subscription>> {
        self.subscriptions.values()
    }
}
