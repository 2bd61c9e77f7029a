//! One row of the builder: a field, a comparison and a value.

use serde::{Deserialize, Serialize};
use xsieve_formats::inspect::{Field, FieldType, Measure};

use super::comparisons::{
    CHANGE_COMPARISONS, Comparison, FORMER_COMPARISONS, NUMBER_COMPARISONS, TEXT_COMPARISONS,
    TREND_COMPARISONS, includes,
};

/// A condition keeps what was known of its field when that was chosen, so that later data cannot
/// change what it means.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::pages) struct Condition {
    pub path: String,
    pub label: String,
    pub numeric: bool,
    /// Its numbers come with a unit.
    pub has_unit: bool,
    /// It is a size or a duration, so its threshold may have a unit too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measure: Option<Measure>,
    /// All the values of such a field had this unit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// The unit of its numbers, for words and charts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shown_unit: Option<String>,
    pub repeats: bool,
    /// All its numbers are whole.
    pub counts: bool,
    pub comparison: String,
    pub value: String,
    /// The level at which the alert clears, blank for the usual one; or the value that a column
    /// changed to.
    pub level: String,
    /// A second threshold, beyond which the alert is critical.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub critical: String,
    /// How far a trend looks back, or a forecast ahead.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub window: String,
    /// Which kind of its trend it is, such as `rising` or `falling`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub variant: String,
}

impl Condition {
    /// A condition on a field, with the first comparison that suits it.
    pub fn of(field: &Field) -> Self {
        let numeric = field.kind != FieldType::Text;
        let (comparison, _) = if numeric {
            NUMBER_COMPARISONS[0]
        } else {
            TEXT_COMPARISONS[0]
        };
        Self {
            path: field.path.clone(),
            label: field.label.clone(),
            numeric,
            has_unit: field.kind == FieldType::Quantity,
            // Prometheus's metrics end with their units.
            measure: field
                .measure
                .or(field.label.ends_with("_bytes").then_some(Measure::Bytes)),
            unit: field.measure.and(field.unit.clone()),
            shown_unit: field.unit.clone(),
            repeats: field.repeats,
            counts: field.samples.iter().all(|sample| !sample.contains('.')),
            comparison: comparison.into(),
            ..Self::default()
        }
    }

    /// A condition on a field that is not in the data now.
    pub fn of_unknown_field(path: &str) -> Self {
        Self {
            path: path.into(),
            label: path.into(),
            ..Self::default()
        }
    }

    /// Takes a comparison, and says whether it was among those offered. `field` is the condition's
    /// field as the data has it now.
    pub fn choose(&mut self, comparison: &str, field: Option<&Field>) -> bool {
        if !includes(&self.offered_comparisons(field), comparison) {
            return false;
        }

        // A comparison of the other type makes the condition one of that type.
        if let Some(field) = field
            && !includes(&self.own_comparisons(), comparison)
        {
            *self = Self::of(field);
            self.numeric = includes(&number_comparisons(field.repeats), comparison);
        }
        // Earlier releases saved no such unit.
        if comparison != self.comparison && self.shown_unit.is_none() {
            self.shown_unit = field.and_then(|field| field.unit.clone());
        }
        self.comparison = comparison.into();
        true
    }

    /// The comparisons of the condition's own type.
    fn own_comparisons(&self) -> Vec<Comparison> {
        let mut comparisons = if self.numeric {
            number_comparisons(self.repeats)
        } else {
            TEXT_COMPARISONS.to_vec()
        };
        if self.path_before().is_some() {
            comparisons.extend(CHANGE_COMPARISONS);
        }
        for (name, words) in FORMER_COMPARISONS {
            if name == self.comparison {
                comparisons.push((name, words));
            }
        }
        comparisons
    }

    /// Its own comparisons, and any others that suit what its field holds now.
    pub fn offered_comparisons(&self, field: Option<&Field>) -> Vec<Comparison> {
        let mut offered = self.own_comparisons();
        let Some(field) = field else {
            return offered;
        };

        let mut suitable = Vec::new();
        if field.kind != FieldType::Text {
            suitable.extend(number_comparisons(field.repeats));
        }
        if field.has_text {
            suitable.extend(TEXT_COMPARISONS);
        }
        for comparison in suitable {
            if !offered.contains(&comparison) {
                offered.push(comparison);
            }
        }
        offered
    }

    /// Rows without a version took "is not" for "has some other value".
    pub(super) fn keep_unversioned_meaning(&mut self) {
        match self.comparison.as_str() {
            "is-not" => self.comparison = "has-other".into(),
            "!=" if self.repeats => self.comparison = "has-other-number".into(),
            _ => {}
        }
    }

    /// Where a database's change has this column's earlier value.
    pub(super) fn path_before(&self) -> Option<String> {
        self.path
            .strip_prefix("new/")
            .map(|column| format!("old/{column}"))
    }

    pub fn takes_a_value(&self) -> bool {
        !matches!(self.comparison.as_str(), "present" | "missing" | "changed")
    }

    pub fn is_threshold(&self) -> bool {
        self.comparison.starts_with(['<', '>'])
    }

    /// Whether its alert clears at a level of its own.
    pub fn has_level(&self) -> bool {
        self.is_threshold() || self.is_trend()
    }

    /// The condition as a phrase, such as "load is above 5".
    pub(super) fn in_words(&self) -> String {
        if let Some(trend) = self.trend() {
            return self.trend_in_words(trend);
        }
        let comparisons = self.own_comparisons();
        let chosen = comparisons
            .iter()
            .find(|(name, _)| *name == self.comparison);
        let comparison = chosen.map_or("", |(_, words)| words);
        let value = if self.takes_a_value() {
            &self.value
        } else {
            ""
        };

        let mut words = format!("{} {comparison} {value}", self.label);
        if self.comparison == "changed-from" {
            words = format!("{words} to {}", self.level);
        }
        words.trim().into()
    }
}

/// A field that repeats has no one number that could be followed through time.
fn number_comparisons(repeats: bool) -> Vec<Comparison> {
    let mut comparisons = NUMBER_COMPARISONS.to_vec();
    if !repeats {
        comparisons.extend(TREND_COMPARISONS);
    }
    comparisons
}
