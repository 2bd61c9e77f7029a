//! What someone typed as a threshold: a number, or a size or a duration with its unit.

use std::fmt;

use xsieve_formats::inspect::{Measure, literal};

use super::condition::Condition;

/// By default an alert clears this share of its threshold short of it.
const MARGIN: f64 = 0.05;

pub(super) struct Amount {
    /// It is in bytes or seconds, if there is a measure.
    pub value: f64,
    /// The measure, and the text that it reads.
    measured: Option<(Measure, String)>,
}

impl Amount {
    pub fn plain(value: f64) -> Self {
        Self {
            value,
            measured: None,
        }
    }

    /// A number without a unit is in the field's own, if the field has only one.
    pub fn typed(text: &str, condition: &Condition) -> Result<Self, String> {
        let text = text.trim();
        let number = text.parse::<f64>().ok().filter(|number| number.is_finite());
        let Some(measure) = condition.measure else {
            let fault = format!("“{text}” is not a number. Write it like 7.5, without a unit.");
            return number.map(Self::plain).ok_or(fault);
        };

        let with_unit = match (number, &condition.unit) {
            (Some(number), _) if !condition.has_unit => return Ok(Self::plain(number)),
            (Some(_), Some(unit)) => format!("{text} {unit}"),
            (Some(number), None) if number != 0.0 => return Err(advice(text, measure)),
            _ => text.into(),
        };
        Self::measured(measure, with_unit).ok_or_else(|| advice(text, measure))
    }

    fn measured(measure: Measure, text: String) -> Option<Self> {
        Some(Self {
            value: measure.read(&text).filter(|value| value.is_finite())?,
            measured: Some((measure, text)),
        })
    }

    pub fn measure(&self) -> Option<Measure> {
        self.measured.as_ref().map(|(measure, _)| *measure)
    }

    /// Multiplies a size in its own unit, and a duration in seconds.
    pub fn scaled(&self, factor: f64) -> Option<Self> {
        let (measure, text) = self.measured.as_ref()?;
        let scaled = match text.find(char::is_alphabetic) {
            Some(unit_start) if *measure == Measure::Bytes => {
                let unit = &text[unit_start..];
                let count = self.value / measure.read(&format!("1{unit}"))?;
                format!("{} {unit}", rounded(count * factor))
            }
            _ => format!("{}s", rounded(self.value * factor)),
        };
        Self::measured(*measure, scaled).or_else(|| Self::measured(*measure, text.clone()))
    }

    /// A level a little short of this threshold, but never where a count or a percentage cannot get.
    pub fn short_of_it(&self, is_upper_limit: bool, counts: bool) -> Option<Self> {
        if self.measure().is_some() {
            let factor = if is_upper_limit {
                1.0 - MARGIN
            } else {
                1.0 + MARGIN
            };
            return self.scaled(factor);
        }

        let threshold = self.value;
        let mut margin = threshold.abs() * MARGIN;
        if counts {
            margin = margin.trunc();
        }

        let level = if is_upper_limit {
            threshold - margin
        } else if threshold <= 100.0 && threshold + margin >= 100.0 {
            threshold
        } else {
            threshold + margin
        };
        Some(Self::plain(rounded(level)))
    }

    pub fn xpath(&self) -> String {
        match &self.measured {
            Some((measure, text)) => measure.call(&literal(text)),
            None => self.value.to_string(),
        }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.measured {
            Some((_, text)) => text.fmt(formatter),
            None => self.value.fmt(formatter),
        }
    }
}

/// Rounding to ten digits hides the noise of binary fractions.
pub(super) fn rounded(number: f64) -> f64 {
    format!("{number:.9e}").parse().unwrap_or(number)
}

fn advice(text: &str, measure: Measure) -> String {
    match measure {
        Measure::Bytes => format!("“{text}” is not a size. Write it like 50 GB."),
        Measure::Seconds => format!("“{text}” is not a duration. Write it like 1h 30m."),
    }
}
