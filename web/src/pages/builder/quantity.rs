//! What a condition compares and with what, for a chart of it.

use xsieve_formats::inspect::Notation;

use super::condition::Condition;
use super::trend::{Side, Trend};
use crate::pages::chart::{Level, Quantity, Unit};

impl Condition {
    /// Gives `None` unless it has a threshold. An unfinished one is drawn as far as it goes.
    pub fn quantity(&self, has_clearing_level: bool) -> Option<Quantity> {
        if !self.has_level() {
            return None;
        }
        let mut quantity = Quantity {
            label: self.label.clone(),
            expression: self.number_expression(),
            unit: self.unit_of_chart(),
            levels: Vec::new(),
        };

        let (threshold, clearing) = match self.trend() {
            None => (
                self.amount(&self.value).ok(),
                self.clearing_amount().ok().flatten(),
            ),
            // The line shows where the field is heading better than a forecast's seconds would.
            Some(Trend::WillReach { .. }) => (self.amount(&self.value).ok(), None),
            Some(trend) => {
                quantity.expression = self.trend_expression(trend).ok()?;
                quantity.label = self.label_of_chart(trend);
                if let Trend::Unusual(_) = trend {
                    quantity.unit = Unit::Unknown;
                }
                (
                    self.trend_threshold(trend).ok(),
                    self.trend_clearing_amount(trend).ok(),
                )
            }
        };

        let threshold = threshold.map(|amount| amount.value);
        quantity.levels.extend(threshold.map(Level::threshold));
        if let Some(clearing) = clearing
            && has_clearing_level
            && Some(clearing.value) != threshold
        {
            quantity.levels.push(Level::clearing(clearing.value));
        }
        Some(quantity)
    }

    /// Whether the record with the field's highest value is nearer to matching than its lowest.
    pub fn is_about_high_values(&self) -> bool {
        match self.trend() {
            None => self.is_upper_limit(),
            Some(Trend::WillReach { is_rising }) => is_rising,
            Some(Trend::Unusual(side)) => side != Side::Below,
            Some(trend) => trend.is_upper_limit(),
        }
    }

    fn unit_of_chart(&self) -> Unit {
        match self.measure_in_use() {
            Some(measure) => Unit::Measured(measure),
            None => Unit::of_field(&self.label, &Notation::Plain, self.shown_unit.as_deref()),
        }
    }

    fn label_of_chart(&self, trend: Trend) -> String {
        let Self { label, window, .. } = self;
        match trend {
            Trend::Rises { .. } => format!("The rise of {label} in {window}"),
            Trend::Averages { .. } => format!("The average of {label} over {window}"),
            Trend::WillReach { .. } => label.clone(),
            Trend::Unusual(_) => format!("Standard deviations of {label} from its mean"),
        }
    }
}
