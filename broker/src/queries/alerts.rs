//! Listing and reading alerts.

use std::cmp::Reverse;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use xsieve_engine::catalog::Catalog;
use xsieve_engine::reports::StoredAlert;
use xsieve_engine::rules::Details;
use xsieve_engine::{
    Acknowledgement, AlertId, AlertState, Hold, Period, Result, Severity, SubscriptionId, Time,
};
use xsieve_notifiers::Reading;
use xsieve_store::tables::alerts::{self, HiddenAlerts, Selection};
use xsieve_store::tables::events;

use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::base::page::{Page, Paging};
use crate::present_values::PresentValues;
use crate::reporting::readings;

#[derive(Clone, Debug, Default, Deserialize, IntoParams, ToSchema)]
#[into_params(parameter_in = Query)]
pub struct AlertFilter {
    #[param(inline)]
    pub state: Option<AlertState>,
    #[param(value_type = Option<String>)]
    pub subscription: Option<SubscriptionId>,
    pub view: Option<String>,
    pub scope: Option<String>,
    pub key: Option<String>,
    pub host: Option<String>,
    #[param(inline)]
    pub severity: Option<Severity>,
    pub acknowledged: Option<bool>,
    /// Only alerts that were open at some moment from then on: a time, or a duration back from
    /// now, such as `12h`.
    pub since: Option<String>,
    /// Only alerts that opened before then, written like `since`.
    pub until: Option<String>,
}

impl AlertFilter {
    /// Selects the caller's alerts that fit, other than those that they may no longer see.
    pub(crate) fn selection<'a>(
        &'a self,
        catalog: &'a Catalog,
        caller: &Caller,
        now: Time,
    ) -> Result<Selection<'a>> {
        let zone = &caller.user.profile.timezone;
        let period = Period::read(self.since.as_deref(), self.until.as_deref(), now, zone)?;
        let subscription = self
            .subscription
            .and_then(|id| catalog.subscriptions.get(&id));
        Ok(Selection {
            owners: catalog.owners_for(caller.id()),
            is_of_everyone: false,
            hidden: HiddenAlerts::from_user(catalog, caller.id()),
            state: self.state,
            subscription: self.subscription,
            is_for_owners: subscription.is_some_and(|subscription| subscription.is_for_owners()),
            view: self.view.as_deref(),
            scope: self.scope.as_deref(),
            key: self.key.as_deref(),
            host: self.host.as_deref(),
            severity: self.severity,
            acknowledged: self.acknowledged,
            period,
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Named {
    pub id: SubscriptionId,
    pub name: String,
}

impl Named {
    pub(crate) fn of(catalog: &Catalog, id: SubscriptionId) -> Self {
        let name = match catalog.subscriptions.get(&id) {
            Some(subscription) => subscription.name().to_owned(),
            None => "(deleted)".into(),
        };
        Self { id, name }
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct AlertInfo {
    pub id: AlertId,
    pub subscription: Named,
    pub view: String,
    pub scope: String,
    /// What its view's `host` gives, or else the scope.
    pub host: String,
    /// Null for the document as a whole.
    pub key: Option<String>,
    /// The key of its record, which is `key` without what the subscription's own `key` adds.
    pub record_key: Option<String>,
    pub state: AlertState,
    pub severity: Severity,
    /// The link of its subscription to what should be done.
    pub runbook: Option<String>,
    pub opened_at: Time,
    pub ended_at: Option<Time>,
    pub acknowledged: bool,
    pub acknowledgement: Option<Acknowledgement>,
    /// Why news of it is being held back, or was when it ended.
    pub held: Option<Hold>,
    /// Its key has been absent since then, and `keep_missing` holds it open.
    pub missing_since: Option<Time>,
    /// The values that the subscription tests: the present ones while it is open.
    pub values: Vec<Reading>,
    /// What they were when it opened, if that differs.
    pub opening_values: Vec<Reading>,
    pub message: Option<String>,
    /// The value of the subscription's `watch`.
    pub value: Option<String>,
    /// What to write after `ack` in a chat.
    pub code: String,
    /// The record inside its ancestors; only when one alert is read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<String>,
    /// `event` is from its last change of severity or of `value`, and not from its opening.
    #[serde(skip)]
    pub has_changed: bool,
}

impl AlertInfo {
    /// Names the alert in a few words.
    pub(crate) fn subject(&self) -> String {
        let key = self.key.as_ref().unwrap_or(&self.view);
        format!("{}: {key}", self.subscription.name)
    }
}

pub struct Alerts {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) present_values: Arc<PresentValues>,
}

impl Alerts {
    /// They come newest first.
    pub async fn list(
        &self,
        caller: &Caller,
        filter: &AlertFilter,
        paging: &Paging,
    ) -> Result<Page<AlertInfo>> {
        let before = paging.cursor()?.unwrap_or(AlertId(i64::MAX));
        let catalog = self.catalog.current().await?;
        let mut selection = filter.selection(&catalog, caller, self.node.now())?;

        // A query for each state walks an index in order, where one for all states would have to
        // sort them.
        let store = self.node.store_up_to_date().await?;
        let mut found = Vec::new();
        for state in AlertState::ALL {
            if filter.state.is_none_or(|wanted| wanted == state) {
                selection.state = Some(state);
                found.extend(alerts::list(store, &selection, before, paging.listing()).await?);
            }
        }
        found.sort_by_key(|stored| Reverse(stored.alert.id));

        let page = paging.take(found, |stored| stored.alert.id);
        Ok(Page {
            items: self.with_present_values(&catalog, &page.items).await?,
            next: page.next,
        })
    }

    pub(crate) async fn with_present_values(
        &self,
        catalog: &Catalog,
        alerts: &[StoredAlert],
    ) -> Result<Vec<AlertInfo>> {
        let present = self.present_values.of(catalog, alerts).await?;
        let described = alerts
            .iter()
            .map(|stored| describe(catalog, stored, present.get(&stored.alert.id)));
        Ok(described.collect())
    }

    pub async fn count(&self, caller: &Caller, filter: &AlertFilter) -> Result<u64> {
        self.count_found(caller, filter, None).await
    }

    /// Counts what a list with this search would have on all its pages.
    pub async fn count_found(
        &self,
        caller: &Caller,
        filter: &AlertFilter,
        search: Option<&str>,
    ) -> Result<u64> {
        let catalog = self.catalog.current().await?;
        let selection = filter.selection(&catalog, caller, self.node.now())?;
        let store = self.node.store_up_to_date().await?;
        alerts::count(store, &selection, search).await
    }

    pub async fn get(&self, caller: &Caller, id: AlertId) -> Result<AlertInfo> {
        let stored = self.stored(caller, id).await?;
        let catalog = self.catalog.current().await?;
        let present = self
            .present_values
            .of(&catalog, std::slice::from_ref(&stored))
            .await?;
        let mut info = describe(&catalog, &stored, present.get(&id));
        if let Some(event) = stored.alert.details.event {
            let text = events::text(&self.node.store, event.address()).await?;
            info.event = text.as_deref().map(String::from);
        }
        Ok(info)
    }

    /// Gives those that are still open, with the values that they opened with.
    pub(crate) async fn open_among(
        &self,
        caller: &Caller,
        ids: &[AlertId],
    ) -> Result<Vec<AlertInfo>> {
        let open = AlertFilter {
            state: Some(AlertState::Open),
            ..AlertFilter::default()
        };
        let found = self.stored_among(caller, &open, ids).await?;
        let catalog = self.catalog.cached();
        Ok(found
            .iter()
            .map(|stored| describe(&catalog, stored, None))
            .collect())
    }

    pub(crate) async fn stored(&self, caller: &Caller, id: AlertId) -> Result<StoredAlert> {
        let mut found = self
            .stored_among(caller, &AlertFilter::default(), &[id])
            .await?;
        found.pop().ok_or_else(|| id.not_found())
    }

    pub(crate) async fn stored_among(
        &self,
        caller: &Caller,
        filter: &AlertFilter,
        ids: &[AlertId],
    ) -> Result<Vec<StoredAlert>> {
        let catalog = self.catalog.current().await?;
        let selection = filter.selection(&catalog, caller, self.node.now())?;
        let store = self.node.store_up_to_date().await?;
        alerts::among(store, &selection, ids).await
    }
}

/// `present` has its details in the current data, if that has changed since it opened.
fn describe(catalog: &Catalog, stored: &StoredAlert, present: Option<&Details>) -> AlertInfo {
    let alert = &stored.alert;
    let shown = present.unwrap_or(&alert.details);
    let subscription = catalog.subscriptions.get(&alert.subscription);
    AlertInfo {
        id: alert.id,
        subscription: Named::of(catalog, alert.subscription),
        view: stored.view.clone(),
        scope: stored.scope.clone(),
        host: alert.host_in(&stored.scope).into(),
        key: alert.key.as_deref().map(Into::into),
        record_key: alert.record_key().as_deref().map(Into::into),
        state: alert.state,
        severity: alert.severity,
        runbook: subscription.and_then(|subscription| subscription.policy().runbook.clone()),
        opened_at: alert.opened_at,
        ended_at: alert.ended_at,
        acknowledged: alert.acknowledgement.is_some(),
        acknowledgement: alert.acknowledgement.as_deref().cloned(),
        held: alert.hold,
        missing_since: alert.missing_since,
        values: readings(&shown.values),
        opening_values: readings(&alert.opening_values_besides(&shown.values)),
        message: shown.message.clone(),
        value: alert.details.watched.clone(),
        code: alert.id.code(),
        event: None,
        has_changed: alert.opening.is_some(),
    }
}
