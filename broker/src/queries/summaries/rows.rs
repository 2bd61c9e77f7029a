//! A row of a summary, as the API gives it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_engine::Span;
use xsieve_engine::catalog::Catalog;
use xsieve_engine::summary::RankedGroup;

use crate::queries::Named;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SummaryRow {
    /// Only in a summary by subscription.
    pub subscription: Option<Named>,
    /// Only in a summary by key or scope.
    pub view: Option<String>,
    /// Only in a summary by key or scope.
    pub scope: Option<String>,
    /// Only in a summary by key, where null is the document as a whole.
    pub key: Option<String>,
    /// How many alerts were open at some moment of the period, or occurred in it.
    pub alerts: u64,
    /// How many of the `alerts` are open now.
    pub still_open: u64,
    /// How many of the `alerts` have been cancelled.
    pub cancelled: u64,
    /// How many of the `alerts` are matches in a stream or of a pattern, which take no time.
    pub occurred: u64,
    /// How many other matches have not outlasted `for`. They count towards nothing else.
    pub brief: u64,
    /// For how long in the period at least one of the `alerts` was open.
    pub seconds_open: f64,
    /// The same for people, in its two largest units.
    pub time_open: String,
    /// The period, less the time before the row's oldest subscription was made and after a
    /// cancellation. It is null if all the alerts are occurrences, if the last to end was cancelled,
    /// or if their subscriptions were deleted.
    pub seconds_watched: Option<f64>,
    /// The same for people, in its two largest units.
    pub time_watched: Option<String>,
    /// The percentage of the time watched in which no alert was open, rounded down.
    pub availability: Option<f64>,
}

impl SummaryRow {
    pub(super) fn of(catalog: &Catalog, ranked: RankedGroup) -> Self {
        let RankedGroup { group, figures, .. } = ranked;
        Self {
            subscription: group.subscription.map(|id| Named::of(catalog, id)),
            view: group.view,
            scope: group.scope,
            key: group.key.as_deref().map(Into::into),
            alerts: figures.alerts,
            still_open: figures.still_open,
            cancelled: figures.cancelled,
            occurred: figures.occurred,
            brief: figures.brief,
            seconds_open: figures.time_open.fractional_seconds(),
            time_open: in_two_units(figures.time_open),
            seconds_watched: figures.time_watched.map(Span::fractional_seconds),
            time_watched: figures.time_watched.map(in_two_units),
            availability: figures.availability(),
        }
    }
}

/// Gives a text such as `2d 3h` or `45s`.
fn in_two_units(span: Span) -> String {
    let seconds = span.as_seconds();
    let amounts = [
        (seconds / 86_400, "d"),
        (seconds / 3600 % 24, "h"),
        (seconds / 60 % 60, "m"),
        (seconds % 60, "s"),
    ];
    let terms: Vec<String> = amounts
        .iter()
        .skip_while(|(count, _)| *count == 0)
        .take(2)
        .filter(|(count, _)| *count > 0)
        .map(|(count, unit)| format!("{count}{unit}"))
        .collect();
    if terms.is_empty() {
        return span.to_string();
    }
    terms.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_cut_to_its_two_largest_units() {
        for (exact, short) in [
            ("0s", "0s"),
            ("250ms", "250ms"),
            ("90s500ms", "1m 30s"),
            ("1h59s", "1h"),
            ("51h59m", "2d 3h"),
        ] {
            assert_eq!(in_two_units(exact.parse().unwrap()), short);
        }
    }
}
