//! What period and resolution a view's history has left.

use serde::Serialize;
use utoipa::ToSchema;
use xsieve_engine::history::{Resolutions, loss_by_thinning};
use xsieve_engine::rules::VisiblePart;
use xsieve_engine::{Mode, Result, Span, Time, Zone};
use xsieve_store::tables::history_runs::{self, RunSummary};
use xsieve_store::tables::{history, history_tails};

use crate::base::node::Node;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Coverage {
    /// The times of the oldest and the newest publication; null if there is none.
    pub from: Option<Time>,
    pub to: Option<Time>,
    /// Snapshots that repeat the one before count too.
    pub publications: u64,
    /// They come oldest first.
    pub periods: Vec<CoveredPeriod>,
    /// What the whole view's history takes; null for whoever sees only their own records.
    pub bytes: Option<u64>,
    /// The setting `retention.history_bytes`.
    pub most_bytes: u64,
    /// The setting `retention.history`.
    pub kept_for: Span,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct CoveredPeriod {
    pub from: Time,
    pub to: Time,
    /// The coarsest spacing that thinning has left in it; null if nothing was thinned.
    pub resolution: Option<Span>,
}

impl Coverage {
    pub(super) async fn read(
        node: &Node,
        visible: &VisiblePart,
        scope: Option<&str>,
        zone: &Zone,
    ) -> Result<Self> {
        let view = &visible.view;
        let store = &node.store;
        let keep = &node.settings.retention;
        let name = view.name();
        let extent = history::extent(store, name, scope, node.now() - keep.history).await?;
        let resolutions = resolutions_of(&history_runs::summaries(store, name, scope).await?);

        let tails = history_tails::list(store, Some(name)).await?;
        let in_tails: u64 = tails.iter().map(|tail| tail.bytes).sum();
        let bytes = in_tails + history_runs::packed_bytes(store, name).await?;
        let mut coverage = Self {
            from: extent.first_at,
            to: extent.last_at,
            publications: extent.publications,
            periods: Vec::new(),
            bytes: visible.is_everything().then_some(bytes),
            most_bytes: keep.history_bytes,
            kept_for: keep.history,
            warnings: Vec::new(),
        };
        if let Some((from, to)) = extent.first_at.zip(extent.last_at) {
            coverage.periods = periods(&resolutions, from, to);
            let thinning = warning_of_thinning(&resolutions, from, view.spec().mode, zone);
            coverage.warnings.extend(thinning);
        }
        Ok(coverage)
    }
}

fn periods(resolutions: &Resolutions, mut from: Time, to: Time) -> Vec<CoveredPeriod> {
    let mut periods = Vec::new();
    for step in resolutions.since(from) {
        periods.push(CoveredPeriod {
            from,
            to: step.until,
            resolution: Some(step.spacing),
        });
        from = step.until;
    }
    if from < to || periods.is_empty() {
        periods.push(CoveredPeriod {
            from,
            to,
            resolution: None,
        });
    }
    periods
}

pub(super) fn resolutions_of(runs: &[RunSummary]) -> Resolutions {
    let mut resolutions = Resolutions::default();
    for run in runs {
        resolutions.add_all(&run.resolutions);
    }
    resolutions
}

/// Says so if anything from a time on was thinned.
pub(super) fn warning_of_thinning(
    resolutions: &Resolutions,
    from: Time,
    mode: Mode,
    zone: &Zone,
) -> Option<String> {
    let steps = resolutions.since(from);
    let spacing = steps.first()?.spacing;
    let until = zone.in_words(steps.last()?.until);
    let loss = loss_by_thinning(mode);
    Some(format!(
        "the history up to {until} was thinned to intervals of up to {spacing}, to fit in \
         retention.history_bytes; {loss}"
    ))
}
