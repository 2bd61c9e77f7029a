//! The conditions that follow a number through time, and the XPath that they mean.
//!
//! No threshold stands inside a function's first argument, so that all conditions on one field
//! share one series.

use xsieve_broker::Span;
use xsieve_formats::inspect::Measure;

use super::amount::{Amount, rounded};
use super::comparisons::Comparison;
use super::condition::Condition;

/// A pace is noisy, so by default its alert clears only at this share of its threshold.
const CLEARING_PACE: f64 = 0.8;
/// Likewise a forecast clears once it is this many times as far off as it had to be.
const CLEARING_DELAY: f64 = 1.5;
/// A value that is unusual from three standard deviations on is usual again at two.
const CLEARING_DEVIATION: f64 = 2.0 / 3.0;
const USUAL_DEVIATIONS: &str = "3";

const SHORTEST_WINDOW: Span = Span::seconds(1);
const LONGEST_WINDOW: Span = Span::days(365);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Trend {
    /// A gauge goes up and down, so its rise is its `change()`. A counter falls only when it is
    /// reset, which `rate()` allows for.
    Rises {
        is_counter: bool,
    },
    Averages {
        is_upper_limit: bool,
    },
    WillReach {
        is_rising: bool,
    },
    Unusual(Side),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Side {
    Either,
    Above,
    Below,
}

impl Condition {
    pub(super) fn trend(&self) -> Option<Trend> {
        let variant = self.variant.as_str();
        let trend = match (self.comparison.as_str(), variant) {
            ("rises", _) => Trend::Rises {
                is_counter: variant == "counter",
            },
            ("averages", _) => Trend::Averages {
                is_upper_limit: variant != "below",
            },
            ("will-reach", _) => Trend::WillReach {
                is_rising: variant != "falling",
            },
            ("unusual", "above") => Trend::Unusual(Side::Above),
            ("unusual", "below") => Trend::Unusual(Side::Below),
            ("unusual", _) => Trend::Unusual(Side::Either),
            _ => return None,
        };
        Some(trend)
    }

    pub fn is_trend(&self) -> bool {
        self.trend().is_some()
    }

    /// The choices for its `variant`.
    pub fn variants(&self) -> &'static [Comparison] {
        match self.trend() {
            None => &[],
            Some(Trend::Rises { .. }) => {
                &[("gauge", "goes up and down"), ("counter", "is a counter")]
            }
            Some(Trend::Averages { .. }) => &[("above", "is above"), ("below", "is below")],
            Some(Trend::WillReach { .. }) => &[("rising", "up to"), ("falling", "down to")],
            Some(Trend::Unusual(_)) => &[
                ("either", "away from"),
                ("above", "above"),
                ("below", "below"),
            ],
        }
    }

    /// Takes what the form says of a trend. Blanks get their defaults now, so that what is saved
    /// does not depend on a later release's.
    pub fn set_trend(&mut self, window: &str, variant: &str) {
        let Some(trend) = self.trend() else {
            self.window.clear();
            self.variant.clear();
            return;
        };

        let (usual_window, usual_variant) = match trend {
            Trend::Rises { .. } if is_named_as_counter(&self.label) => ("5m", "counter"),
            Trend::Rises { .. } => ("5m", "gauge"),
            Trend::Averages { .. } => ("15m", "above"),
            Trend::WillReach { .. } if is_named_as_reserve(&self.label) => ("4h", "falling"),
            Trend::WillReach { .. } => ("4h", "rising"),
            Trend::Unusual(_) => ("1d", "either"),
        };
        let is_offered = self.variants().iter().any(|(name, _)| *name == variant);
        let window = window.trim();
        self.variant = if is_offered { variant } else { usual_variant }.into();
        self.window = if window.is_empty() {
            usual_window
        } else {
            window
        }
        .into();

        if matches!(trend, Trend::Unusual(_)) && self.value.trim().is_empty() {
            self.value = USUAL_DEVIATIONS.into();
        }
    }

    /// Drops what was typed for an earlier comparison, and would mean something else in this one.
    pub fn start_anew_after(&mut self, earlier: &Self) {
        let is_unusual = |row: &Self| matches!(row.trend(), Some(Trend::Unusual(_)));
        if (is_unusual(self) || is_unusual(earlier)) && self.value == earlier.value {
            self.value.clear();
        }
        if self.is_trend() || earlier.is_trend() {
            self.level.clear();
        }
        self.set_trend("", "");
    }

    pub(super) fn window_span(&self) -> Result<Span, String> {
        let window = read_span(&self.window)?;
        if !(SHORTEST_WINDOW..=LONGEST_WINDOW).contains(&window) {
            return Err(format!("Give {} a period from 1s to 365d.", self.label));
        }
        Ok(window)
    }

    /// A size or a duration is read through its measure, unless it is compared with a plain number.
    pub(super) fn measure_in_use(&self) -> Option<Measure> {
        match self.amount(&self.value) {
            Ok(amount) if !matches!(self.trend(), Some(Trend::Unusual(_))) => amount.measure(),
            _ if self.has_unit => self.measure,
            _ => None,
        }
    }

    /// The expression of the field's number, in the terms of the condition's value.
    pub(super) fn number_expression(&self) -> String {
        match self.measure_in_use() {
            Some(measure) => measure.call(&self.path),
            None if self.has_unit => format!("leading-number({})", self.path),
            None => self.path.clone(),
        }
    }

    /// The expression that is compared with a threshold.
    pub(super) fn trend_expression(&self, trend: Trend) -> Result<String, String> {
        let number = self.number_expression();
        let window = self.window_span()?;
        Ok(match trend {
            Trend::Rises { is_counter: false } => format!("change({number}, '{window}')"),
            Trend::Rises { is_counter: true } => {
                format!(
                    "rate({number}, '{window}') * {}",
                    window.fractional_seconds()
                )
            }
            Trend::Averages { .. } => format!("avg-over({number}, '{window}')"),
            Trend::WillReach { .. } => {
                let level = self.amount(&self.value)?.xpath();
                format!("time-until({number}, {level}, '{}')", fitted_window(window))
            }
            Trend::Unusual(Side::Either) => format!("abs(deviation({number}, '{window}'))"),
            Trend::Unusual(Side::Above) => format!("deviation({number}, '{window}')"),
            Trend::Unusual(Side::Below) => format!("-deviation({number}, '{window}')"),
        })
    }

    /// A threshold or a clearing level of the trend's expression, as it was typed.
    fn trend_amount(&self, trend: Trend, text: &str) -> Result<Amount, String> {
        match trend {
            Trend::Rises { .. } | Trend::Averages { .. } => self.amount(text),
            Trend::WillReach { .. } => Ok(Amount::plain(read_span(text)?.fractional_seconds())),
            Trend::Unusual(_) => match text.trim().parse::<f64>() {
                Ok(count) if count.is_finite() && count >= 0.0 => Ok(Amount::plain(count)),
                _ => Err(format!(
                    "“{text}” is no number of standard deviations. Write it like 3."
                )),
            },
        }
    }

    pub(super) fn trend_threshold(&self, trend: Trend) -> Result<Amount, String> {
        match trend {
            Trend::WillReach { .. } => self.trend_amount(trend, &self.window),
            _ => self.trend_amount(trend, &self.value),
        }
    }

    pub(super) fn trend_predicate(&self, trend: Trend) -> Result<String, String> {
        let beyond = if trend.is_upper_limit() { ">" } else { "<" };
        let threshold = self.trend_threshold(trend)?.xpath();
        let expression = self.trend_expression(trend)?;
        let test = format!("{expression} {beyond} {threshold}");
        let Trend::WillReach { is_rising } = trend else {
            return Ok(test);
        };

        // Far beyond the level, a value is heading away from it, which is no recovery.
        let has_reached = self.compared_with_level(if is_rising { ">=" } else { "<=" })?;
        // Short of it, a negative time means that the value has come back across it.
        Ok(format!("({has_reached} or ({expression} >= 0 and {test}))"))
    }

    /// The predicate that is true while a value has yet to reach its level.
    pub(super) fn is_short_of_level(&self, is_rising: bool) -> Result<String, String> {
        self.compared_with_level(if is_rising { "<" } else { ">" })
    }

    fn compared_with_level(&self, operator: &str) -> Result<String, String> {
        let level = self.amount(&self.value)?.xpath();
        Ok(format!("{} {operator} {level}", self.number_expression()))
    }

    /// The level at which a trend clears by default, as it could be typed.
    pub(super) fn usual_trend_level(&self, trend: Trend) -> Option<String> {
        let threshold = self.trend_threshold(trend).ok()?;
        let level = match trend {
            Trend::Rises { .. } if threshold.measure().is_some() => {
                threshold.scaled(CLEARING_PACE)?
            }
            Trend::Rises { .. } => {
                let margin = threshold.value.abs() * (1.0 - CLEARING_PACE);
                Amount::plain(rounded(threshold.value - margin))
            }
            Trend::Averages { is_upper_limit } => {
                // A lower limit on a count may be its usual value, which no average gets beyond.
                threshold.short_of_it(is_upper_limit, self.counts && !is_upper_limit)?
            }
            Trend::WillReach { .. } => {
                let seconds = (threshold.value * CLEARING_DELAY).ceil();
                return Some(Span::seconds(seconds as i64).to_string());
            }
            Trend::Unusual(_) => {
                let hundredths = (100.0 * threshold.value * CLEARING_DEVIATION).floor();
                Amount::plain(hundredths / 100.0)
            }
        };
        Some(level.to_string())
    }

    pub(super) fn trend_clearing_amount(&self, trend: Trend) -> Result<Amount, String> {
        let threshold = self.trend_threshold(trend)?;
        let text = match self.level.trim() {
            "" => self.usual_trend_level(trend).unwrap_or_default(),
            typed => typed.into(),
        };
        let level = self.trend_amount(trend, &text)?;

        if matches!(trend, Trend::WillReach { .. }) && level.value < threshold.value {
            return Err(format!(
                "{} must clear at {} or more.",
                self.label, self.window
            ));
        }
        self.check_level(&level, &threshold, trend.is_upper_limit())?;
        Ok(level)
    }

    pub(super) fn trend_clearing_predicate(&self, trend: Trend) -> Result<String, String> {
        let back = if trend.is_upper_limit() { "<=" } else { ">=" };
        let level = self.trend_clearing_amount(trend)?.xpath();
        let expression = self.trend_expression(trend)?;
        let test = format!("{expression} {back} {level}");
        let Trend::WillReach { is_rising } = trend else {
            return Ok(test);
        };
        let is_short = self.is_short_of_level(is_rising)?;
        Ok(format!("({is_short} and ({expression} < 0 or {test}))"))
    }
}

impl Trend {
    /// Whether its expression matches above its threshold.
    pub fn is_upper_limit(self) -> bool {
        match self {
            Self::Rises { .. } | Self::Unusual(_) => true,
            Self::Averages { is_upper_limit } => is_upper_limit,
            Self::WillReach { .. } => false,
        }
    }
}

/// Prometheus's counters end in `_total`, except for those that node_exporter takes from the kernel.
fn is_named_as_counter(label: &str) -> bool {
    label.ends_with("_total") || label.starts_with("node_vmstat_")
}

/// Such a value runs out by falling.
fn is_named_as_reserve(label: &str) -> bool {
    let label = label.to_lowercase();
    ["free", "avail", "remaining"]
        .iter()
        .any(|word| label.contains(word))
}

fn read_span(text: &str) -> Result<Span, String> {
    text.parse()
        .map_err(|_| format!("“{text}” is not a duration. Write it like 15m, 4h or 1d."))
}

/// A forecast goes by a quarter of the time that it looks ahead. A short one goes by all of it, up
/// to an hour, to have enough values.
fn fitted_window(ahead: Span) -> Span {
    let quarter = Span::seconds(ahead.as_seconds() / 4);
    quarter.max(ahead.min(Span::hours(1)))
}
