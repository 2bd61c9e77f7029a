//! Summaries of the alerts of a period.

mod rows;
mod spreadsheet;

use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::Arc;

use prometheus_client::metrics::gauge::Gauge;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use xsieve_engine::catalog::{Catalog, Subscription, glob_matches};
use xsieve_engine::summary::{Grouping, Ranking, Summariser, SummaryTotals};
use xsieve_engine::{Error, Period, Result, Severity, Span, SubscriptionId, Time};
use xsieve_store::off_thread;
use xsieve_store::tables::alerts;

pub use self::rows::SummaryRow;
use super::AlertFilter;
use super::previews::Turns;
use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::warnings::{SharedWarning, Warnings};

const USUAL_PERIOD: Span = Span::days(1);
const USUAL_ROWS: usize = 100;
/// Each summary takes one of the store's few connections while it reads.
const SUMMARIES_AT_ONCE: NonZeroU32 = NonZeroU32::new(2).unwrap();
const NAMED_BLIND_SUBSCRIPTIONS: usize = 3;

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SummaryQuery {
    /// What each row is about; `key` by default.
    #[param(inline)]
    pub by: Option<Grouping>,
    /// Whether the most `alerts` come first, as by default, or the longest `time` open.
    #[param(inline)]
    pub sort: Option<Ranking>,
    /// A time, or a duration back from now, such as `12h`. By default, a day before `until`.
    pub since: Option<String>,
    /// Written like `since`; now by default.
    pub until: Option<String>,
    #[param(value_type = Option<String>)]
    pub subscription: Option<SubscriptionId>,
    pub view: Option<String>,
    pub scope: Option<String>,
    pub key: Option<String>,
    pub host: Option<String>,
    #[param(inline)]
    pub severity: Option<Severity>,
    /// Only alerts whose key or host holds this text.
    pub search: Option<String>,
    /// The most rows, up to 100,000. By default 100, and in CSV all.
    pub limit: Option<usize>,
}

impl SummaryQuery {
    pub const MOST_ROWS: usize = 100_000;

    fn most_rows(&self) -> usize {
        self.limit.unwrap_or(USUAL_ROWS).clamp(1, Self::MOST_ROWS)
    }

    fn filter(&self) -> AlertFilter {
        AlertFilter {
            subscription: self.subscription,
            view: self.view.clone(),
            scope: self.scope.clone(),
            key: self.key.clone(),
            host: self.host.clone(),
            severity: self.severity,
            since: self.since.clone(),
            until: self.until.clone(),
            ..AlertFilter::default()
        }
    }

    fn may_concern(&self, catalog: &Catalog, subscription: &Subscription) -> bool {
        if self.subscription.is_some_and(|id| id != subscription.id()) {
            return false;
        }
        let Some(view) = &self.view else {
            return true;
        };
        let eyes = catalog.eyes_of(subscription);
        eyes.iter()
            .any(|eye| glob_matches(&eye.policy().view, view))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Summary {
    pub by: Grouping,
    /// The start of the period that the figures cover. Retention can make it later than `since`.
    pub from: Time,
    pub to: Time,
    /// Whatever had no alert in the period has no row.
    pub items: Vec<SummaryRow>,
    /// These count also the rows beyond `limit`.
    pub total: SummaryTotals,
    /// What the figures leave out.
    pub warnings: Vec<String>,
}

pub struct Summaries {
    node: Arc<Node>,
    catalog: Arc<CatalogCache>,
    warnings: Arc<Warnings>,
    turns: Turns,
}

impl Summaries {
    pub(crate) fn new(
        node: Arc<Node>,
        catalog: Arc<CatalogCache>,
        warnings: Arc<Warnings>,
    ) -> Self {
        Self {
            node,
            catalog,
            warnings,
            turns: Turns::new(SUMMARIES_AT_ONCE, Gauge::default()),
        }
    }

    pub async fn of_alerts(&self, caller: &Caller, query: &SummaryQuery) -> Result<Summary> {
        let turn = self.turns.wait(caller.id()).await?;
        let catalog = self.catalog.current().await?;
        let now = self.node.now();
        let filter = query.filter();
        let mut selection = filter.selection(&catalog, caller, now)?;

        let (period, shortfall) = self.covered_part(selection.period, now);
        let mut warnings = Vec::from_iter(shortfall);
        warnings.extend(self.blindness(&catalog, caller, query).await?);
        selection.period.since = Some(period.start);

        let by = query.by.unwrap_or_default();
        let ranking = query.sort.unwrap_or_default();
        let most_rows = query.most_rows();
        let mut summariser =
            Summariser::new(catalog.clone(), period.clone(), by, ranking, most_rows);
        let is_forgotten = selection.period.until == Some(period.start);
        if !is_forgotten {
            let store = self.node.store_up_to_date().await?;
            let search = query.search.as_deref();
            let add = move |summariser: &mut Summariser, alert: &_| {
                // The reading goes on if the client gives up, and so must keep the turn.
                let _turn = &turn;
                summariser.add(alert);
            };
            summariser =
                alerts::fold_by_group(store, &selection, search, by, summariser, add).await?;
        }

        let describe = move || {
            let (groups, total) = summariser.finish();
            let rows = groups
                .into_iter()
                .map(|ranked| SummaryRow::of(&catalog, ranked));
            Summary {
                by,
                from: period.start,
                to: period.end,
                items: rows.collect(),
                total,
                warnings,
            }
        };
        off_thread(describe).await
    }

    /// A file cannot say that rows are missing, so without a `limit` it has all or is refused.
    pub async fn as_csv(&self, caller: &Caller, mut query: SummaryQuery) -> Result<Vec<u8>> {
        let wants_all = query.limit.is_none();
        query.limit.get_or_insert(SummaryQuery::MOST_ROWS);
        let summary = self.of_alerts(caller, &query).await?;
        if wants_all && summary.total.rows > summary.items.len() as u64 {
            return Err(Error::invalid(format!(
                "the summary has {} rows, and a file holds {}; narrow it, or give a limit",
                summary.total.rows,
                summary.items.len()
            )));
        }
        off_thread(move || summary.to_csv()).await?
    }

    /// The part of a period whose alerts are all still kept, and a warning if that is not all of it.
    fn covered_part(&self, asked: Period, now: Time) -> (Range<Time>, Option<String>) {
        let to = asked.until.map_or(now, |until| until.min(now));
        let from = asked.since.unwrap_or(to - USUAL_PERIOD);
        let retention = self.node.settings.retention.alerts;
        let kept_since = now - retention;
        if from >= kept_since {
            return (from..to, None);
        }

        let consequence = if to <= kept_since {
            "nothing is known of this period"
        } else {
            "the figures cover only that part of the period"
        };
        let warning =
            format!("Alerts are kept for {retention} (retention.alerts), so {consequence}.");
        (kept_since.min(to)..to, Some(warning))
    }

    /// A night without alerts proves nothing if there was no data.
    async fn blindness(
        &self,
        catalog: &Catalog,
        caller: &Caller,
        query: &SummaryQuery,
    ) -> Result<Vec<String>> {
        let subscriptions: Vec<&Subscription> = catalog
            .subscriptions_telling(caller.id())
            .map(Arc::as_ref)
            .filter(|subscription| query.may_concern(catalog, subscription))
            .collect();
        let sight = self
            .warnings
            .sight(catalog, caller.id(), &subscriptions)
            .await?;

        let warning_of =
            |subscription: &Subscription| Some((subscription.id(), sight.warning(subscription)?));
        let shared =
            SharedWarning::gather(catalog, subscriptions.into_iter().filter_map(warning_of));

        let mut warnings = Vec::new();
        for warning in shared.iter().take(NAMED_BLIND_SUBSCRIPTIONS) {
            let name = &warning.subscription.name;
            let others = match warning.others {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            warnings.push(format!(
                "Alerts of {name:?}{others} may be missing. {}",
                warning.text
            ));
        }
        if shared.len() > NAMED_BLIND_SUBSCRIPTIONS {
            warnings.push("More subscriptions cannot see all of their data.".into());
        }
        Ok(warnings)
    }
}
