//! Where each part of a chart goes. `x` and `y` are percentages of the plot, from its top left.

use std::fmt::Write;

use jiff::tz::TimeZone;
use serde::Serialize;
use xsieve_broker::{Series, Time};

use super::line::{Sample, can_be_drawn, stretches};
use super::time_axis::TimeAxis;
use super::value_axis::ValueAxis;
use super::{ChartRequest, Level, LevelKind, Unit};

/// The plot has this many columns, in each of which one value can be pointed at.
const COLUMNS: f64 = 120.0;
/// A short alert must still show.
const NARROWEST_BAND: f64 = 0.4;

#[derive(Serialize)]
pub(super) struct Drawing {
    from: Time,
    to: Time,
    /// They are evenly spaced, from the top down.
    value_labels: Vec<String>,
    time_marks: Vec<TimeMark>,
    /// These are SVG paths: of the line, and of the values that have no neighbour on it.
    line: String,
    dots: String,
    levels: Vec<DrawnLevel>,
    /// The time for which an alert was open.
    band: Option<Band>,
    moments: Vec<Moment>,
    lowest: String,
    highest: String,
    last: String,
    gaps: usize,
}

#[derive(Serialize)]
struct TimeMark {
    x: f64,
    label: String,
}

#[derive(Serialize)]
struct DrawnLevel {
    kind: LevelKind,
    y: f64,
    value: String,
}

#[derive(Serialize)]
struct Band {
    x: f64,
    width: f64,
}

/// A value that shows while the pointer is in its band.
#[derive(Serialize)]
struct Moment {
    x: f64,
    y: f64,
    band: Band,
    at: Time,
    value: String,
}

struct Plot<'a> {
    times: TimeAxis,
    values: ValueAxis<'a>,
    unit: &'a Unit,
}

impl Drawing {
    /// Gives `None` if the series has no number.
    pub fn of(series: &Series, request: &ChartRequest<'_>, zone: &TimeZone) -> Option<Self> {
        let stretches = stretches(series);
        let samples = stretches.concat();
        let values = samples.iter().map(|sample| sample.value);
        let lowest = values.clone().reduce(f64::min)?;
        let highest = values.reduce(f64::max)?;

        let mut levels = request.quantity.levels.clone();
        levels.retain(|level| can_be_drawn(level.value));
        let level_values = levels.iter().map(|level| level.value);
        let bottom = level_values.clone().fold(lowest, f64::min);
        let top = level_values.fold(highest, f64::max);

        let mut start = series.from;
        if request.period.fits_the_data {
            start = start.max(samples.first()?.at);
        }
        let unit = &request.quantity.unit;
        let plot = Plot {
            times: TimeAxis::new(start, series.to),
            values: ValueAxis::covering(bottom, top, unit),
            unit,
        };

        Some(Self {
            from: plot.times.start,
            to: plot.times.end,
            value_labels: plot.values.labels(),
            time_marks: plot.time_marks(zone),
            line: plot.line(&stretches),
            dots: plot.dots(&stretches),
            levels: levels.iter().map(|level| plot.level(level)).collect(),
            band: request
                .alert
                .and_then(|(opened, ended)| plot.band(opened, ended)),
            moments: plot.moments(&samples),
            lowest: unit.write(lowest),
            highest: unit.write(highest),
            last: unit.write(samples.last()?.value),
            gaps: stretches.len() - 1,
        })
    }
}

impl Plot<'_> {
    fn x(&self, time: Time) -> f64 {
        rounded(self.times.place(time))
    }

    fn y(&self, value: f64) -> f64 {
        rounded(self.values.place(value))
    }

    fn time_marks(&self, zone: &TimeZone) -> Vec<TimeMark> {
        let mark = |(time, label)| TimeMark {
            x: self.x(time),
            label,
        };
        self.times.marks(zone).into_iter().map(mark).collect()
    }

    fn line(&self, stretches: &[Vec<Sample>]) -> String {
        let mut path = String::new();
        for stretch in stretches.iter().filter(|stretch| stretch.len() > 1) {
            for (number, sample) in stretch.iter().enumerate() {
                let command = if number == 0 { 'M' } else { 'L' };
                let _ = write!(
                    path,
                    "{command}{} {}",
                    self.x(sample.at),
                    self.y(sample.value)
                );
            }
        }
        path
    }

    /// A path of no length is drawn as its round cap.
    fn dots(&self, stretches: &[Vec<Sample>]) -> String {
        let mut path = String::new();
        for stretch in stretches {
            if let [first, ..] = stretch[..]
                && let [.., last] = stretch[..]
                && self.x(last.at) - self.x(first.at) < NARROWEST_BAND
            {
                let _ = write!(path, "M{} {}h0", self.x(last.at), self.y(last.value));
            }
        }
        path
    }

    fn level(&self, level: &Level) -> DrawnLevel {
        DrawnLevel {
            kind: level.kind,
            y: self.y(level.value),
            value: self.unit.write(level.value),
        }
    }

    fn band(&self, opened: Time, ended: Option<Time>) -> Option<Band> {
        let ended = ended.unwrap_or(self.times.end);
        if ended < self.times.start || opened > self.times.end {
            return None;
        }
        let x = self.x(opened).min(100.0 - NARROWEST_BAND);
        let width = rounded(self.x(ended) - x).max(NARROWEST_BAND);
        Some(Band { x, width })
    }

    /// Each column has its value that is furthest from the mean, as a peak is what people point at.
    fn moments(&self, samples: &[Sample]) -> Vec<Moment> {
        let sum: f64 = samples.iter().map(|sample| sample.value).sum();
        let mean = sum / samples.len() as f64;
        let distance = |sample: &Sample| (sample.value - mean).abs();
        let column = |sample: &Sample| (self.x(sample.at) * COLUMNS / 100.0) as i64;

        let mut peaks: Vec<&Sample> = Vec::new();
        for in_column in samples.chunk_by(|a, b| column(a) == column(b)) {
            peaks.extend(
                in_column
                    .iter()
                    .max_by(|a, b| distance(a).total_cmp(&distance(b))),
            );
        }

        let mut moments = Vec::new();
        let mut left = 0.0;
        for (number, peak) in peaks.iter().enumerate() {
            let x = self.x(peak.at);
            let right = match peaks.get(number + 1) {
                Some(next) => rounded((x + self.x(next.at)) / 2.0),
                None => 100.0,
            };
            moments.push(Moment {
                x,
                y: self.y(peak.value),
                band: Band {
                    x: left,
                    width: rounded(right - left),
                },
                at: peak.at,
                value: self.unit.write(peak.value),
            });
            left = right;
        }
        moments
    }
}

/// A hundredth of a percent is far less than a pixel.
fn rounded(percentage: f64) -> f64 {
    (percentage * 100.0).round() / 100.0
}
