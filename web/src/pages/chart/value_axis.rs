//! The vertical axis, which starts and ends at round numbers.

use xsieve_broker::units::{Multiple, Unit, exponent_of};

const USUAL_STEPS: f64 = 4.0;
/// Values that differ by less than this share of their size are drawn as constant.
const FLATTEST: f64 = 1e-12;
/// Smaller values would have steps that no double can hold.
const NEARLY_ZERO: f64 = 1e-200;

pub(super) struct ValueAxis<'a> {
    multiple: Multiple<'a>,
    /// This is in multiples.
    step: f64,
    /// These are in steps from zero.
    bottom: i64,
    top: i64,
}

impl<'a> ValueAxis<'a> {
    pub fn covering(lowest: f64, highest: f64, unit: &'a Unit) -> Self {
        let multiple = unit.multiple_for(lowest.abs().max(highest.abs()));
        let (low, high) = with_room(lowest / multiple.size, highest / multiple.size);
        let step = round_step((high - low) / USUAL_STEPS);
        Self {
            multiple,
            step,
            bottom: (low / step).floor() as i64,
            top: (high / step).ceil() as i64,
        }
    }

    /// How far below the top a value is, as a percentage.
    pub fn place(&self, value: f64) -> f64 {
        let steps = value / self.multiple.size / self.step;
        100.0 * (self.top as f64 - steps) / (self.top - self.bottom) as f64
    }

    /// They are evenly spaced, from the top down.
    pub fn labels(&self) -> Vec<String> {
        let decimals = -exponent_of(self.step);
        let label = |steps: i64| self.multiple.write(steps as f64 * self.step, decimals);
        (self.bottom..=self.top).rev().map(label).collect()
    }
}

fn with_room(low: f64, high: f64) -> (f64, f64) {
    let size = low.abs().max(high.abs());
    if size < NEARLY_ZERO {
        return (0.0, 1.0);
    }
    if high - low <= size * FLATTEST {
        return (low - size / 10.0, high + size / 10.0);
    }
    // An axis that comes near zero is easier to read if it starts there.
    if low > 0.0 && low < high / 3.0 {
        return (0.0, high);
    }
    (low, high)
}

/// The next of 1, 2, 5, 10, 20 and so on.
fn round_step(least: f64) -> f64 {
    let power = 10_f64.powi(exponent_of(least));
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power);
    steps.find(|&step| step >= least).unwrap_or(10.0 * power)
}
