//! One record's earlier values, for one function and one window.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use xsieve_filter::{Trend, TrendFunction};

use crate::{Span, Time};

/// Samples that are closer together than this part of the window share a point.
const PARTS_OF_A_WINDOW: i64 = 64;
/// `previous()` has no window, so this says when a record that has stopped coming is forgotten.
const MEMORY_OF_PREVIOUS: Span = Span::days(2);

/// What a series is kept for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Purpose {
    pub function: TrendFunction,
    pub window: Span,
}

impl Purpose {
    pub fn of(call: &Trend) -> Self {
        let window = call
            .window_seconds()
            .map(|seconds| Span((seconds * 1000.0) as i64));
        Self {
            function: call.function(),
            window: window.unwrap_or(MEMORY_OF_PREVIOUS),
        }
    }

    fn point_width(self) -> Span {
        Span(self.window.millis() / PARTS_OF_A_WINDOW)
    }

    /// It looks a little further back than its window. Otherwise a poll that is a moment late
    /// would leave a window of one interval with only one value.
    pub fn reach(self) -> Span {
        Span(self.window.millis() + self.point_width().millis())
    }
}

/// The stored form has the fields of this type, of `Series` and of `Point` in their order.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Sample {
    pub at: Time,
    pub value: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Series {
    /// They come oldest first. The last one includes `latest`, except for `previous()`.
    pub points: VecDeque<Point>,
    pub latest: Sample,
    /// The record had no number when it last came, so `latest` is out of date.
    pub is_unknown: bool,
}

/// Samples that came close together.
///
/// | Function | `value` | `extra` |
/// |---|---|---|
/// | `previous`, `change` | The first value | |
/// | `rate` | The increase from the first sample up to the next point | |
/// | `min-over`, `max-over` | The extreme | |
/// | `avg-over`, `deviation` | The mean | The sum of the squared distances from it |
/// | `time-until` | The mean | The mean time, in seconds after `at` |
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Point {
    /// This is the time of the first sample.
    pub at: Time,
    /// This counts the publications that it stands for.
    pub weight: u32,
    pub value: f64,
    pub extra: f64,
}

impl Point {
    fn new(function: TrendFunction, sample: Sample, weight: u32) -> Self {
        let is_rate = function == TrendFunction::Rate;
        Self {
            at: sample.at,
            weight,
            value: if is_rate { 0.0 } else { sample.value },
            extra: 0.0,
        }
    }

    fn absorb(&mut self, function: TrendFunction, sample: Sample, weight: u32) {
        self.weight = self.weight.saturating_add(weight);
        let share = f64::from(weight) / f64::from(self.weight);
        let distance = sample.value - self.value;
        match function {
            TrendFunction::MinOver => self.value = self.value.min(sample.value),
            TrendFunction::MaxOver => self.value = self.value.max(sample.value),
            TrendFunction::AvgOver | TrendFunction::Deviation => {
                self.value += share * distance;
                self.extra += f64::from(weight) * distance * (sample.value - self.value);
            }
            TrendFunction::TimeUntil => {
                self.value += share * distance;
                self.extra += share * (seconds_between(self.at, sample.at) - self.extra);
            }
            _ => {}
        }
    }
}

pub(super) fn seconds_between(earlier: Time, later: Time) -> f64 {
    (later - earlier).fractional_seconds()
}

impl Series {
    pub fn starting_with(purpose: Purpose, sample: Sample, weight: u32) -> Self {
        let mut points = VecDeque::new();
        if purpose.function != TrendFunction::Previous {
            points.push_back(Point::new(purpose.function, sample, weight));
        }
        Self {
            points,
            latest: sample,
            is_unknown: false,
        }
    }

    /// The value must be finite.
    pub fn add(&mut self, purpose: Purpose, mut sample: Sample, weight: u32) {
        if purpose.function == TrendFunction::Previous {
            self.points.clear();
            if sample.at - self.latest.at <= purpose.window {
                self.points
                    .push_back(Point::new(purpose.function, self.latest, 1));
            }
        } else if sample.at < self.latest.at - purpose.point_width() {
            // The clock has been set back, so the points cannot be placed in time any more.
            *self = Self::starting_with(purpose, sample, weight);
        } else {
            // The clocks of a cluster's nodes differ a little.
            sample.at = sample.at.max(self.latest.at);
            self.add_to_window(purpose, sample, weight);
        }
        self.latest = sample;
        self.is_unknown = false;
    }

    fn add_to_window(&mut self, purpose: Purpose, sample: Sample, weight: u32) {
        let function = purpose.function;
        if function == TrendFunction::Rate
            && let Some(last) = self.points.back_mut()
        {
            last.value += increase(self.latest.value, sample.value);
        }

        let start = sample.at - purpose.reach();
        while self.points.front().is_some_and(|oldest| oldest.at < start) {
            self.points.pop_front();
        }

        match self.points.back_mut() {
            Some(last) if sample.at - last.at < purpose.point_width() => {
                last.absorb(function, sample, weight);
            }
            _ => {
                // A full window stays as long as it is, so doubling would waste memory for good.
                if self.points.len() == self.points.capacity() {
                    self.points.reserve_exact(4);
                }
                self.points.push_back(Point::new(function, sample, weight));
            }
        }
    }
}

/// A counter that has fallen has started again from 0.
fn increase(before: f64, after: f64) -> f64 {
    if after < before {
        after
    } else {
        after - before
    }
}
