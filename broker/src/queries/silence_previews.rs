//! What a silence would cover, before it is saved.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;
use xsieve_engine::catalog::{Catalog, Owner, Silence, SilenceTarget, SilenceWindow, is_glob};
use xsieve_engine::reports::StoredAlert;
use xsieve_engine::{AlertId, AlertState, Result, SilenceId, Time};
use xsieve_store::tables::Listing;
use xsieve_store::tables::alerts::{self, HiddenAlerts, Selection};

use super::{AlertInfo, Alerts};
use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::managing::{SilenceSpec, doubts_about};
use crate::present_values::PresentValues;

const MOST_LOOKED_AT: usize = 50_000;
const MOST_LISTED: usize = 50;
const MOST_WINDOWS: usize = 3;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct SilencePreview {
    /// How many of the alerts that are open now it covers. It covers those that open later too.
    pub covered: u64,
    /// This many of those are other people's, and are not listed.
    pub of_others: u64,
    /// The first 50 of your own and your teams'.
    pub items: Vec<AlertInfo>,
    /// There were too many open alerts to look at, so it may cover more.
    pub is_partial: bool,
    /// The next three periods in which it is in force.
    pub windows: Vec<SilenceWindow>,
    /// What it would do that you may not have meant.
    pub warning: Option<String>,
}

pub struct SilencePreviews {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) alerts: Arc<Alerts>,
    pub(crate) present_values: Arc<PresentValues>,
}

impl SilencePreviews {
    /// It refuses whatever saving the silence would.
    pub async fn preview(&self, caller: &Caller, spec: SilenceSpec) -> Result<SilencePreview> {
        let catalog = self.catalog.current().await?;
        let now = self.node.now();
        let silence = spec.into_silence(&catalog, caller, SilenceId::default(), now)?;

        let mut covered = self
            .open_alerts_in_reach(&catalog, caller, &silence)
            .await?;
        let is_partial = covered.len() == MOST_LOOKED_AT;
        covered.retain(|stored| covers_but_for_xpath(&catalog, &silence, stored));
        if let Some(selector) = &silence.xpath {
            let selected = self
                .present_values
                .selected_by(&catalog, selector, &covered)
                .await?;
            covered.retain(|stored| selected.contains(&stored.alert.id));
        }
        let count = covered.len();

        let owners = catalog.owners_for(caller.id());
        covered.retain(|stored| {
            owners
                .iter()
                .any(|owner| owner.number() == stored.alert.owner)
        });
        let of_others = count - covered.len();
        covered.truncate(MOST_LISTED);
        Ok(SilencePreview {
            covered: count as u64,
            of_others: of_others as u64,
            items: self.alerts.with_present_values(&catalog, &covered).await?,
            is_partial,
            windows: next_windows(&silence, now),
            warning: doubts_about(&catalog, &caller.user, &silence),
        })
    }

    async fn open_alerts_in_reach(
        &self,
        catalog: &Catalog,
        caller: &Caller,
        silence: &Silence,
    ) -> Result<Vec<StoredAlert>> {
        let selection = Selection {
            owners: vec![silence.owner],
            is_of_everyone: silence.is_for_everyone,
            hidden: HiddenAlerts::from_user(catalog, caller.id()),
            state: Some(AlertState::Open),
            subscription: silence.subscription,
            view: silence.view.as_deref().filter(|view| !is_glob(view)),
            scope: silence.scope.as_deref().filter(|scope| !is_glob(scope)),
            ..Selection::default()
        };
        let listing = Listing {
            search: None,
            most_rows: MOST_LOOKED_AT,
        };
        let store = self.node.store_up_to_date().await?;
        alerts::list(store, &selection, AlertId(i64::MAX), listing).await
    }
}

fn covers_but_for_xpath(catalog: &Catalog, silence: &Silence, stored: &StoredAlert) -> bool {
    let alert = &stored.alert;
    let Some(subscription) = catalog.subscriptions.get(&alert.subscription) else {
        return false;
    };
    let owner = alert.recipient().map_or(subscription.owner, Owner::User);
    let target = SilenceTarget {
        selected_by: &[silence.id],
        ..SilenceTarget::of_alert(alert, &stored.scope)
    };
    silence.binds(owner, subscription)
        && silence.covers_place(&stored.view, &stored.scope)
        && silence.covers(target)
}

fn next_windows(silence: &Silence, now: Time) -> Vec<SilenceWindow> {
    let next = |window: &SilenceWindow| silence.window_from(window.ends_at);
    let windows = std::iter::successors(silence.window_from(now), next);
    windows.take(MOST_WINDOWS).collect()
}
