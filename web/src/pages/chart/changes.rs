//! The texts that a field has had, and since when.

use serde::Serialize;
use xsieve_broker::{Series, Time};

const MOST_CHANGES: usize = 200;

/// This is what XPath makes of a calculation that has no result.
const NO_NUMBERS: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

#[derive(Serialize)]
pub(super) struct Changes {
    newest_first: Vec<Change>,
    older: usize,
}

#[derive(Serialize)]
struct Change {
    since: Time,
    /// This is `None` for the last.
    until: Option<Time>,
    /// This is `None` while the record or the field was absent.
    text: Option<String>,
}

impl Changes {
    /// Gives `None` if a chart tells all.
    pub fn of(series: &Series) -> Option<Self> {
        let without_numbers = series.points.iter().filter(|point| point.value.is_none());
        let mut texts = without_numbers.filter_map(|point| point.text.as_deref());
        if texts.all(|text| NO_NUMBERS.contains(&text)) {
            return None;
        }

        let mut changes: Vec<Change> = Vec::new();
        for point in series
            .points
            .iter()
            .skip_while(|point| point.text.is_none())
        {
            if let Some(last) = changes.last_mut() {
                if last.text == point.text {
                    continue;
                }
                last.until = Some(point.at);
            }
            changes.push(Change {
                since: point.at,
                until: None,
                text: point.text.clone(),
            });
        }

        changes.reverse();
        let older = changes.len().saturating_sub(MOST_CHANGES);
        changes.truncate(MOST_CHANGES);
        Some(Self {
            newest_first: changes,
            older,
        })
    }
}
