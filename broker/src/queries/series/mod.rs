//! The values that a field of one record had over time.

mod reading;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use xsieve_engine::catalog::View;
use xsieve_engine::history::{Chart, Point, mark_gaps, reduce, timeline_rule};
use xsieve_engine::rules::{Key, bounded};
use xsieve_engine::{Error, Period, Result, Span, Time, UserId, Zone};
use xsieve_store::tables::scopes;
use xsieve_store::{off_thread, to_completion};

use super::coverage::{resolutions_of, warning_of_thinning};
use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::base::semaphores::Semaphores;
use reading::{Found, Subject};

const USUAL_PERIOD: Span = Span::days(1);
const MOST_POINTS: usize = 2000;
/// A user's other charts wait, so that nobody can take all the cores.
const CHARTS_AT_ONCE: usize = 2;

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SeriesQuery {
    /// The record's key. Leave it out in a view that has no keys.
    pub key: Option<String>,
    /// By default the view's only scope, or else the one with no name.
    pub scope: Option<String>,
    /// An XPath expression on the record, which may have functions of time. A bare name also finds
    /// an attribute.
    pub field: String,
    /// A time, or a duration back from now. By default a day before `until`.
    pub since: Option<String>,
    /// Likewise. By default now.
    pub until: Option<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Series {
    pub field: String,
    /// The period that was asked for.
    pub from: Time,
    pub to: Time,
    /// The coarsest spacing that thinning has left in the period; null if nothing was thinned.
    pub resolution: Option<Span>,
    /// They come oldest first. Of more than 2,000, the peaks and the changes of text are kept.
    #[schema(inline)]
    pub points: Vec<Point>,
    pub warnings: Vec<String>,
}

pub struct RecordSeries {
    node: Arc<Node>,
    catalog: Arc<CatalogCache>,
    turns: Semaphores<UserId>,
}

impl RecordSeries {
    pub(crate) fn new(node: Arc<Node>, catalog: Arc<CatalogCache>) -> Self {
        Self {
            node,
            catalog,
            turns: Semaphores::new(CHARTS_AT_ONCE),
        }
    }

    pub async fn of_record(
        &self,
        caller: &Caller,
        view: &str,
        query: &SeriesQuery,
    ) -> Result<Series> {
        let visible = self.catalog.visible_part(caller, view).await?;
        let view = &visible.view;
        let now = self.node.now();
        let zone = caller.user.profile.timezone.clone();
        let (from, to) = query.period(now, &zone)?;
        let series = Series {
            field: query.field.clone(),
            from,
            to,
            resolution: None,
            points: Vec::new(),
            warnings: Vec::new(),
        };

        // A run can outlast its oldest publications.
        let kept_from = from.max(now - self.node.settings.retention.history);
        let options = self.node.settings.limits.options();
        let chart = Chart::new(&visible, &query.field, &options, kept_from..=to)?;
        let subject = Subject {
            view: view.clone(),
            is_for_a_reader: visible.is_everything(),
            key: query.key_in(view)?,
            scope: self.scope_of(view, query).await?,
            from: chart.needs_from(),
            to,
        };

        let turn = self.turns.of(caller.id()).acquire_owned().await;
        let turn = turn.map_err(Error::internal_from)?;
        let node = self.node.clone();
        // The turn lasts as long as the work does, even if the caller gives up.
        let work = async move {
            let _turn = turn;
            let found = subject.find(&node.store).await?;
            off_thread(move || series.filled(chart, &subject, &found, &zone)).await?
        };
        to_completion(work).await?
    }

    async fn scope_of(&self, view: &View, query: &SeriesQuery) -> Result<String> {
        if let Some(scope) = &query.scope {
            return Ok(scope.clone());
        }
        let store = &self.node.store;
        let names = scopes::names(store, view.name(), Some(2)).await?;
        match names.as_slice() {
            [] => Ok(String::new()),
            [only] => Ok(only.clone()),
            _ if scopes::exists(store, view.name(), Some("")).await? => Ok(String::new()),
            _ => Err(Error::invalid_field(
                "scope",
                "this view has several, so name one",
            )),
        }
    }
}

impl SeriesQuery {
    fn period(&self, now: Time, zone: &Zone) -> Result<(Time, Time)> {
        let period = Period::read(self.since.as_deref(), self.until.as_deref(), now, zone)?;
        let to = period.until.unwrap_or(now);
        Ok((period.since.unwrap_or(to - USUAL_PERIOD), to))
    }

    fn key_in(&self, view: &View) -> Result<Key> {
        let refusal = match (&view.key, self.key.as_deref()) {
            (Some(_), Some(key)) => return Ok(Some(bounded(key.into()).into())),
            (None, None | Some("")) => return Ok(None),
            (Some(_), None) => "this view has records, so give the key of one",
            (None, Some(_)) => "this view has no keys, so leave it out",
        };
        Err(Error::invalid_field("key", refusal))
    }
}

impl Series {
    fn filled(
        mut self,
        mut chart: Chart,
        subject: &Subject,
        found: &Found,
        zone: &Zone,
    ) -> Result<Self> {
        for history in &found.histories {
            chart.extend(history)?;
        }
        self.note_flaws_of_history(subject, found, chart.left_out, zone);
        self.warnings.extend(why_empty(&chart, subject));

        // Runs overlap if the clock has gone back.
        chart.points.sort_by_key(|point| point.at);
        mark_gaps(&mut chart.points);
        let reduced = reduce(chart.points, MOST_POINTS);
        self.points = reduced.points;
        if reduced.lacks_changes {
            let warning =
                "the text changed too often to show each change; ask for a shorter period";
            self.warnings.push(warning.into());
        }
        Ok(self)
    }

    fn note_flaws_of_history(
        &mut self,
        subject: &Subject,
        found: &Found,
        left_out: usize,
        zone: &Zone,
    ) {
        let resolutions = resolutions_of(&found.runs);
        let coarsest = resolutions.since(self.from).first();
        self.resolution = coarsest.map(|step| step.spacing);
        let mode = subject.view.spec().mode;
        let thinning = warning_of_thinning(&resolutions, subject.from, mode, zone);
        self.warnings.extend(thinning);

        let rule = timeline_rule(&subject.view);
        let outdated = found.runs.iter().filter(|run| run.rule != rule);
        if let Some(until) = outdated.map(|run| run.last_at).max() {
            let until = zone.in_words(until);
            self.warnings.push(format!(
                "the view's keys or fields have changed, and the history up to {until} still has \
                 the former ones; try again in a few minutes"
            ));
        }
        if let Some(until) = found.unread_until {
            let until = zone.in_words(until);
            self.warnings.push(format!(
                "there is too much data for one chart, so some up to {until} is left out; ask for \
                 a shorter period"
            ));
        }
        if left_out > 0 {
            self.warnings.push(format!(
                "{left_out} publications are left out, as their records are too large or cannot be \
                 read"
            ));
        }
    }
}

fn why_empty(chart: &Chart, subject: &Subject) -> Option<String> {
    if chart.points.iter().any(|point| point.text.is_some()) {
        return None;
    }
    let scope = &subject.scope;
    Some(match &subject.key {
        _ if chart.has_seen_record && chart.has_functions_of_time() => {
            "the expression has no value in this period: its function of time has too little \
             data, or follows what is no number"
                .into()
        }
        _ if chart.has_seen_record => "the field has no value at any time in this period".into(),
        Some(key) => format!(
            "the history of the scope {scope:?} has no record with the key {key:?} in this period"
        ),
        None => format!("the history of the scope {scope:?} has nothing in this period"),
    })
}
