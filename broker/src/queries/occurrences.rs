//! What has just happened: patterns' detections, and matches in streams.
//!
//! Such an alert is over as it opens, so nothing that lists or counts open alerts shows it.

use xsieve_engine::catalog::{Catalog, Subscription};
use xsieve_engine::{AlertId, AlertState, Result, Span, Time};
use xsieve_store::tables::{Listing, alerts};

use super::{AlertFilter, AlertInfo, Alerts};
use crate::base::caller::Caller;
use crate::base::node::Node;
use crate::base::page::Paging;

const RECENT: Span = Span::hours(24);

impl Alerts {
    /// Gives the newest of the last 24 hours, up to the page's limit.
    pub async fn recent_occurrences(
        &self,
        caller: &Caller,
        filter: &AlertFilter,
        paging: &Paging,
    ) -> Result<Vec<AlertInfo>> {
        let filter = AlertFilter {
            state: Some(AlertState::Occurred),
            ..filter.clone()
        };
        // With a period in the query, the store would look through all the older ones for more.
        let mut newest = self.list(caller, &filter, paging).await?.items;
        let since = self.node.now() - RECENT;
        newest.retain(|alert| alert.opened_at > since);
        Ok(newest)
    }
}

/// When the subscription last had an occurrence for the caller, if that was in the last 24 hours.
pub(crate) async fn recent_occurrence_of(
    node: &Node,
    catalog: &Catalog,
    caller: &Caller,
    subscription: &Subscription,
) -> Result<Option<Time>> {
    if !catalog.can_have_occurrences(subscription.policy()) {
        return Ok(None);
    }
    let filter = AlertFilter {
        state: Some(AlertState::Occurred),
        subscription: Some(subscription.id()),
        ..AlertFilter::default()
    };
    let now = node.now();
    let selection = filter.selection(catalog, caller, now)?;
    let only_one = Listing {
        search: None,
        most_rows: 1,
    };
    let store = node.store_up_to_date().await?;
    let newest = alerts::list(store, &selection, AlertId(i64::MAX), only_one).await?;
    let time = newest.first().map(|stored| stored.alert.opened_at);
    Ok(time.filter(|&time| time > now - RECENT))
}
