//! What each function of time makes of a series. With too little data it is NaN.

use xsieve_filter::TrendFunction;

use super::series::{Point, Purpose, Series, seconds_between};

/// Rounding alone gives a constant value this much spread, as a part of its size.
const ROUNDING_NOISE: f64 = 1e-12;
/// `time-until()` gives at most this of a level that was crossed.
const JUST_PAST: f64 = -1.0;

impl Series {
    /// Gives the result as of the latest sample. Only `time-until()` has a `level`.
    pub fn read(&self, purpose: Purpose, level: f64) -> f64 {
        let Some(oldest) = self.points.front() else {
            return f64::NAN;
        };
        if self.is_unknown {
            return f64::NAN;
        }
        let span = self.latest.at - oldest.at;
        let has_two_samples = self.points.len() > 1 || oldest.weight > 1;
        // An "average over an hour" of the last minute would mislead.
        let spans_half_the_window = span.millis() * 2 >= purpose.window.millis();
        let values = self.points.iter().map(|point| point.value);

        match purpose.function {
            TrendFunction::Previous => oldest.value,
            TrendFunction::Change if has_two_samples => self.latest.value - oldest.value,
            TrendFunction::Rate if span.millis() > 0 => {
                values.sum::<f64>() / seconds_between(oldest.at, self.latest.at)
            }
            _ if !spans_half_the_window => f64::NAN,
            TrendFunction::MinOver => values.fold(f64::INFINITY, f64::min),
            TrendFunction::MaxOver => values.fold(f64::NEG_INFINITY, f64::max),
            TrendFunction::AvgOver => self.mean_value(),
            TrendFunction::Deviation => self.deviation(),
            TrendFunction::TimeUntil => self.time_until(level, oldest),
            _ => f64::NAN,
        }
    }

    fn mean_of(&self, measure: impl Fn(&Point) -> f64) -> f64 {
        let mut sum = 0.0;
        let mut weights = 0.0;
        for point in &self.points {
            let weight = f64::from(point.weight);
            sum += weight * measure(point);
            weights += weight;
        }
        sum / weights
    }

    /// It is measured from the latest value, so that the mean of a constant is exact.
    fn mean_value(&self) -> f64 {
        let latest = self.latest.value;
        latest + self.mean_of(|point| point.value - latest)
    }

    /// How many standard deviations the latest value is above the mean.
    fn deviation(&self) -> f64 {
        let mean = self.mean_value();
        let variance = self.mean_of(|point| {
            let within = point.extra / f64::from(point.weight);
            within + (point.value - mean).powi(2)
        });
        let spread = variance.sqrt();
        if spread <= mean.abs() * ROUNDING_NOISE {
            return 0.0;
        }
        (self.latest.value - mean) / spread
    }

    fn time_until(&self, level: f64, oldest: &Point) -> f64 {
        let distance = level - self.latest.value;
        if distance.is_nan() {
            return f64::NAN;
        }
        if distance == 0.0 {
            return 0.0;
        }

        let line = self.fitted_line();
        let seconds = (level - line.value_now) / line.slope;
        // The line must agree, as the oldest point may be a spike.
        let value_at_start =
            line.value_now - line.slope * seconds_between(oldest.at, self.latest.at);
        let is_across = |value: f64| (level - value) * distance < 0.0;
        let has_crossed = is_across(oldest.value) && is_across(value_at_start);
        if has_crossed {
            seconds.min(JUST_PAST)
        } else if line.slope * distance > 0.0 {
            seconds.max(0.0)
        } else {
            f64::INFINITY
        }
    }

    /// Fits a line by least squares, with time in seconds from the latest sample.
    fn fitted_line(&self) -> Line {
        let time_of = |point: &Point| point.extra - seconds_between(point.at, self.latest.at);
        let mean_time = self.mean_of(time_of);
        let mean_value = self.mean_value();

        let variance = self.mean_of(|point| (time_of(point) - mean_time).powi(2));
        let covariance =
            self.mean_of(|point| (time_of(point) - mean_time) * (point.value - mean_value));
        let slope = covariance / variance;
        Line {
            slope,
            value_now: mean_value - slope * mean_time,
        }
    }
}

struct Line {
    slope: f64,
    value_now: f64,
}

#[cfg(test)]
mod tests {
    use super::super::series::Sample;
    use super::*;
    use crate::{Span, Time};

    const LEVEL: f64 = 1e6;

    fn series_of(purpose: Purpose, samples: &[Sample]) -> Series {
        let mut series = Series::starting_with(purpose, samples[0], 1);
        for &sample in &samples[1..] {
            series.add(purpose, sample, 1);
        }
        series
    }

    /// The textbook's formula, over every sample.
    fn plainly(function: TrendFunction, samples: &[Sample]) -> f64 {
        let count = samples.len() as f64;
        let mean_of =
            |measure: &dyn Fn(&Sample) -> f64| samples.iter().map(measure).sum::<f64>() / count;
        let values = samples.iter().map(|sample| sample.value);
        let first = samples[0];
        let last = samples[samples.len() - 1];
        let mean = mean_of(&|sample| sample.value);
        let time = |sample: &Sample| -seconds_between(sample.at, last.at);

        match function {
            TrendFunction::Change => last.value - first.value,
            TrendFunction::Rate => {
                let falls = samples
                    .windows(2)
                    .filter(|pair| pair[1].value < pair[0].value);
                let lost: f64 = falls.map(|pair| pair[0].value).sum();
                (last.value - first.value + lost) / -time(&first)
            }
            TrendFunction::MinOver => values.fold(f64::MAX, f64::min),
            TrendFunction::MaxOver => values.fold(f64::MIN, f64::max),
            TrendFunction::AvgOver => mean,
            TrendFunction::Deviation => {
                (last.value - mean) / mean_of(&|sample| (sample.value - mean).powi(2)).sqrt()
            }
            _ => {
                let mean_time = mean_of(&time);
                let slope = mean_of(&|sample| (time(sample) - mean_time) * (sample.value - mean))
                    / mean_of(&|sample| (time(sample) - mean_time).powi(2));
                (LEVEL - mean) / slope + mean_time
            }
        }
    }

    #[test]
    fn few_points_give_what_all_the_samples_of_the_window_would() {
        let functions = [
            TrendFunction::Change,
            TrendFunction::Rate,
            TrendFunction::MinOver,
            TrendFunction::MaxOver,
            TrendFunction::AvgOver,
            TrendFunction::Deviation,
            TrendFunction::TimeUntil,
        ];
        let window = Span::hours(1);
        for seed in 0..20 {
            let mut random = fastrand::Rng::with_seed(seed);
            let longest_pause = [3_000, 200_000][seed as usize % 2];
            let mut at = Time(0);
            let mut samples = Vec::new();
            while at < Time(0) + Span::hours(3) {
                at = at + Span(random.i64(0..longest_pause));
                let value = at.seconds() + 100.0 * random.f64();
                samples.push(Sample { at, value });
            }

            for function in functions {
                let purpose = Purpose { function, window };
                let series = series_of(purpose, &samples);
                assert!(series.points.len() <= 66);

                let start = series.points[0].at;
                assert!(at - start <= purpose.reach());
                assert!((at - start).millis() >= window.millis() - longest_pause);
                let first = samples.partition_point(|sample| sample.at < start);
                let expected = plainly(function, &samples[first..]);
                let error = (series.read(purpose, LEVEL) / expected - 1.0).abs();
                // A fit does not see the slope within a point.
                let is_fit = function == TrendFunction::TimeUntil;
                assert!(
                    error < if is_fit { 1e-3 } else { 1e-9 },
                    "{function:?}, seed {seed}: {error}"
                );
            }
        }
    }

    #[test]
    fn a_level_is_near_reached_or_never_to_be_reached() {
        let purpose = Purpose {
            function: TrendFunction::TimeUntil,
            window: Span::minutes(2),
        };
        for (values, level, seconds) in [
            ([30.0, 20.0, 10.0], 0.0, 60.0),
            ([10.0, 20.0, 30.0], 50.0, 120.0),
            ([0.0, 0.0, 0.0], 0.0, 0.0),
            ([10.0, 20.0, 30.0], 25.0, -30.0),
            ([90.0, 1.0, 1.0], 0.0, 0.0),
            ([0.0, 0.0, 50.0], 0.0, f64::INFINITY),
            ([0.1, 0.1, 0.1], 0.0, f64::INFINITY),
            ([10.0, 20.0, 30.0], 0.0, f64::INFINITY),
        ] {
            let sample = |minute: usize| Sample {
                at: Time(60_000 * minute as i64),
                value: values[minute],
            };
            let series = series_of(purpose, &[0, 1, 2].map(sample));
            let read = series.read(purpose, level);
            assert!(
                read == seconds || (read - seconds).abs() < 1e-9,
                "{values:?} to {level}: {read}"
            );
        }
    }
}
