//! A trend in words: as a subscription's name, and as the message of its alerts.

use xsieve_broker::Span;
use xsieve_formats::inspect::{Measure, literal};

use super::condition::Condition;
use super::trend::{Side, Trend};

/// A forecast beyond this many seconds is none.
const NEVER: &str = "1e9";

impl Condition {
    /// Such as "used will reach 95 within 4h".
    pub(super) fn trend_in_words(&self, trend: Trend) -> String {
        let Self { label, window, .. } = self;
        let value = self.value_with_unit();
        match trend {
            Trend::Rises { .. } => format!("{label} rises faster than {value} in {window}"),
            Trend::Averages { is_upper_limit } => {
                let side = if is_upper_limit { "above" } else { "below" };
                format!("{label} on average over {window} is {side} {value}")
            }
            Trend::WillReach { is_rising } => {
                let verb = if is_rising { "reach" } else { "fall to" };
                format!("{label} will {verb} {value} within {window}")
            }
            Trend::Unusual(Side::Either) => format!("{label} is unusual for the last {window}"),
            Trend::Unusual(Side::Above) => {
                format!("{label} is unusually high for the last {window}")
            }
            Trend::Unusual(Side::Below) => {
                format!("{label} is unusually low for the last {window}")
            }
        }
    }

    fn value_with_unit(&self) -> String {
        let value = self.value.trim();
        match &self.shown_unit {
            Some(unit) if value.parse::<f64>().is_ok() => format!("{value} {unit}"),
            _ => value.into(),
        }
    }

    /// Its part of a message. That states only facts, as under "any" the condition may not hold.
    pub(super) fn message(&self) -> Result<String, String> {
        let label = escaped(&self.label);
        let Some(trend) = self.trend() else {
            return Ok(format!("{label} is {}", self.shown_as_published()));
        };

        let present = self.shown(&self.number_expression());
        let window = self.window_span()?;
        let expression = self.trend_expression(trend)?;
        Ok(match trend {
            Trend::Rises { is_counter: true } => {
                format!("{label} rises by {} in {window}", self.shown(&expression))
            }
            Trend::Rises { is_counter: false } => {
                let change = self.shown(&expression);
                format!("{label} changed by {change} within {window}, to {present}")
            }
            Trend::Averages { .. } => {
                format!("{label} averaged {} over {window}", self.shown(&expression))
            }
            Trend::WillReach { is_rising } => {
                let forecast = self.forecast(&expression, window, is_rising)?;
                format!("{label} is {present}{{{forecast}}}")
            }
            Trend::Unusual(_) => format!(
                "{label} is {present}, {{format-number(abs({expression}), '0.0')}} standard \
                 deviations from its mean over {window}"
            ),
        })
    }

    /// The expression of ", and reaches 95 in 2.5 h at this pace". It is empty once the level is
    /// reached, as XPath's `substring()` from 1 divided by false gives nothing.
    fn forecast(&self, seconds: &str, ahead: Span, is_rising: bool) -> Result<String, String> {
        let (unit_seconds, unit) = if ahead > Span::days(2) {
            (86_400, "days")
        } else if ahead > Span::hours(1) {
            (3600, "h")
        } else {
            (60, "min")
        };
        let start = literal(&format!(", and reaches {} in ", self.value_with_unit()));
        let count = format!("format-number({seconds} div {unit_seconds}, '0.0')");
        let text = format!("concat({start}, {count}, ' {unit} at this pace')");
        let is_ahead = format!(
            "{} and {seconds} >= 0 and {seconds} < {NEVER}",
            self.is_short_of_level(is_rising)?
        );
        Ok(format!("substring({text}, 1 div ({is_ahead}))"))
    }

    fn shown_as_published(&self) -> String {
        match &self.shown_unit {
            Some(unit) if !self.has_unit => format!("{{{}}} {}", self.path, escaped(unit)),
            _ => format!("{{{}}}", self.path),
        }
    }

    /// A placeholder for an amount of the field, with its unit.
    fn shown(&self, expression: &str) -> String {
        let is_small = self
            .value
            .trim()
            .parse::<f64>()
            .is_ok_and(|value| value.abs() < 1.0);
        let picture = if is_small { "#,##0.####" } else { "#,##0.##" };
        let (amount, unit) = match self.measure_in_use() {
            Some(measure) => {
                let unit = self.unit_for_amounts(measure);
                let one = measure.call(&literal(&format!("1{unit}")));
                (format!("({expression}) div {one}"), Some(unit))
            }
            None => (expression.into(), self.shown_unit.as_deref()),
        };

        let placeholder = format!("{{format-number({amount}, '{picture}')}}");
        match unit {
            Some(unit) => format!("{placeholder} {}", escaped(unit)),
            None => placeholder,
        }
    }

    /// It is the one that was typed, or else the field's own.
    fn unit_for_amounts(&self, measure: Measure) -> &str {
        let is_of_number =
            |character: char| character.is_ascii_digit() || " .,".contains(character);
        let typed = self.value.trim().trim_start_matches(is_of_number);
        let own = self.unit.as_deref().unwrap_or_default();
        let is_unit = |unit: &&str| {
            let is_word = !unit.is_empty() && unit.chars().all(char::is_alphabetic);
            is_word && measure.read(&format!("1{unit}")).is_some()
        };
        let usual = match measure {
            Measure::Bytes => "MiB",
            Measure::Seconds => "s",
        };
        [typed, own].into_iter().find(is_unit).unwrap_or(usual)
    }
}

/// In a message, braces stand around XPath.
fn escaped(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}
