//! A field's history, as a chart of its numbers and a list of the changes of its text.
//!
//! All positions are worked out here, as percentages of the plot. `chart-parts.html` writes them as
//! SVG, which fits any width and needs no script.

mod changes;
mod drawing;
mod line;
#[cfg(test)]
mod tests;
mod time_axis;
mod value_axis;

use jiff::tz::TimeZone;
use serde::Serialize;
use xsieve_broker::{Broker, Caller, Series, SeriesQuery, Span, Time};
use xsieve_formats::inspect::Notation;

use crate::problem::Problem;
use changes::Changes;
use drawing::Drawing;
pub(super) use xsieve_broker::units::Unit;

/// What a chart shows.
#[derive(Clone, Debug)]
pub(super) struct Quantity {
    pub label: String,
    /// It is XPath on the record.
    pub expression: String,
    pub unit: Unit,
    pub levels: Vec<Level>,
}

impl Quantity {
    /// A field, whose `text` shows how it writes its numbers. `unit` is what the data gives beside
    /// that.
    pub fn of_field(label: &str, path: &str, text: &str, unit: Option<&str>) -> Self {
        let notation = Notation::read(text).map_or(Notation::Plain, |(_, notation)| notation);
        Self {
            label: label.into(),
            expression: notation.number_at(path),
            unit: Unit::of_field(label, &notation, unit),
            levels: Vec::new(),
        }
    }

    pub fn of_expression(expression: &str) -> Self {
        Self {
            label: expression.into(),
            expression: expression.into(),
            unit: Unit::Unknown,
            levels: Vec::new(),
        }
    }
}

/// A line across the chart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Level {
    pub kind: LevelKind,
    pub value: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum LevelKind {
    Threshold,
    Clearing,
}

impl Level {
    pub fn threshold(value: f64) -> Self {
        let kind = LevelKind::Threshold;
        Self { kind, value }
    }

    pub fn clearing(value: f64) -> Self {
        let kind = LevelKind::Clearing;
        Self { kind, value }
    }
}

#[derive(Clone, Default)]
pub(super) struct Period {
    /// These are as the series query takes them.
    pub since: Option<String>,
    pub until: Option<String>,
    /// Nobody chose the period, so the chart starts where its data does.
    pub fits_the_data: bool,
}

impl Period {
    /// Without a choice it is the last day.
    pub fn since(chosen: Option<&str>) -> Self {
        let since = chosen.filter(|since| !since.is_empty());
        Self {
            since: since.map(Into::into),
            until: None,
            fits_the_data: since.is_none(),
        }
    }
}

pub(super) struct ChartRequest<'a> {
    pub view: &'a str,
    pub scope: &'a str,
    pub key: Option<&'a str>,
    pub quantity: Quantity,
    pub period: Period,
    /// When an alert opened, and when it ended if it has.
    pub alert: Option<(Time, Option<Time>)>,
}

#[derive(Default, Serialize)]
pub(super) struct FieldHistory {
    label: String,
    /// This is `None` if the field was never a number in the period.
    chart: Option<Drawing>,
    /// This is `None` if it was never anything else.
    changes: Option<Changes>,
    resolution: Option<Span>,
    warnings: Vec<String>,
    /// Why the history could not be read.
    fault: Option<String>,
}

impl ChartRequest<'_> {
    /// A failure becomes part of the result, as the rest of the page is of use without a chart.
    pub async fn load(self, broker: &Broker, me: &Caller) -> FieldHistory {
        let query = SeriesQuery {
            key: self.key.map(Into::into),
            scope: Some(self.scope.into()),
            field: self.quantity.expression.clone(),
            since: self.period.since.clone(),
            until: self.period.until.clone(),
        };
        let zone = me.info().profile.timezone.rules();
        match broker.series.of_record(me, self.view, &query).await {
            Ok(series) => self.describe(series, &zone),
            Err(error) => FieldHistory {
                label: self.quantity.label,
                fault: Some(Problem::from(error).detail),
                ..FieldHistory::default()
            },
        }
    }

    fn describe(self, series: Series, zone: &TimeZone) -> FieldHistory {
        FieldHistory {
            chart: Drawing::of(&series, &self, zone),
            changes: Changes::of(&series),
            label: self.quantity.label,
            resolution: series.resolution,
            warnings: series.warnings,
            fault: None,
        }
    }
}
