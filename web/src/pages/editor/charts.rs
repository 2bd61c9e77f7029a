//! The recent values that the builder's conditions compare, with their thresholds across them.

use serde::Serialize;
use xsieve_broker::{Broker, Caller, Mode};

use super::preview::PreviewOutcome;
use super::state::Editor;
use crate::pages::chart::{ChartRequest, FieldHistory, Period};
use crate::pages::records::has_record_pages;

/// They are read again whenever someone stops typing.
const MOST_CHARTS: usize = 3;

#[derive(Serialize)]
pub(super) struct ConditionChart {
    scope: String,
    key: Option<String>,
    history: FieldHistory,
}

/// Each is of the first record that matches, or else of the one in the sample that comes nearest.
pub(super) async fn charts(
    broker: &Broker,
    me: &Caller,
    editor: &Editor,
    outcome: &PreviewOutcome,
) -> Vec<ConditionChart> {
    let mut charts = Vec::new();
    let (Some(view), Some(conditions)) = (&editor.view, &editor.conditions) else {
        return charts;
    };
    if !has_record_pages(view) {
        return charts;
    }

    let mut first_match = None;
    if let PreviewOutcome::Matches { preview, .. } = outcome
        && let Some(item) = preview.items.first()
    {
        first_match = Some((item.scope.as_str(), item.record_key.as_deref()));
    }
    let has_clearing_levels = conditions.combine != "none" && view.spec.mode != Mode::Stream;

    for row in &conditions.rows {
        let nearest = || {
            editor
                .records
                .extreme_at(&row.path, row.is_about_high_values())
        };
        if charts.len() < MOST_CHARTS
            && let Some(quantity) = row.quantity(has_clearing_levels)
            && let Some((scope, key)) = first_match.or_else(nearest)
        {
            let chart = ChartRequest {
                view: &view.name,
                scope,
                key,
                quantity,
                period: Period::since(None),
                alert: None,
            };
            charts.push(ConditionChart {
                scope: scope.into(),
                key: key.map(Into::into),
                history: chart.load(broker, me).await,
            });
        }
    }
    charts
}
