//! The horizontal axis, with marks at round times of the user's zone.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};
use xsieve_broker::{Span, Time};

/// So many labels fit on a phone.
const MOST_MARKS: i64 = 5;
const STEPS: [Span; 20] = [
    Span::seconds(1),
    Span::seconds(2),
    Span::seconds(5),
    Span::seconds(10),
    Span::seconds(15),
    Span::seconds(30),
    Span::minutes(1),
    Span::minutes(2),
    Span::minutes(5),
    Span::minutes(10),
    Span::minutes(15),
    Span::minutes(30),
    Span::hours(1),
    Span::hours(2),
    Span::hours(3),
    Span::hours(6),
    Span::hours(12),
    Span::days(1),
    Span::days(2),
    Span::days(7),
];
const SHORTEST: Span = Span::seconds(2);

pub(super) struct TimeAxis {
    pub start: Time,
    pub end: Time,
}

impl TimeAxis {
    pub fn new(start: Time, end: Time) -> Self {
        Self {
            start: start.min(end - SHORTEST),
            end,
        }
    }

    fn length(&self) -> i64 {
        (self.end - self.start).millis()
    }

    /// How far from the left a time is, as a percentage. One outside the axis is at its edge.
    pub fn place(&self, time: Time) -> f64 {
        let elapsed = (time.min(self.end) - self.start).millis();
        100.0 * elapsed as f64 / self.length() as f64
    }

    pub fn marks(&self, zone: &TimeZone) -> Vec<(Time, String)> {
        let step = self.step();
        let offset_at = |time: Time| {
            let offset: Offset = zone.to_offset(time.into());
            Span::seconds(offset.seconds().into())
        };

        // The steps are taken on the local clock, so they stay round when summer time starts.
        let local_start = self.start + offset_at(self.start);
        let mut local = Time(local_start.millis().div_euclid(step.millis()) * step.millis());
        let mut marks = Vec::new();
        while local - offset_at(self.end) <= self.end {
            let time = local - offset_at(local - offset_at(local));
            if (self.start..=self.end).contains(&time) {
                marks.push((time, label(time, step, zone)));
            }
            local = local + step;
        }
        marks
    }

    fn step(&self) -> Span {
        let least = Span(self.length() / MOST_MARKS);
        let many_days = Span::days(least.millis() / Span::days(1).millis() + 1);
        STEPS
            .into_iter()
            .find(|&step| step > least)
            .unwrap_or(many_days)
    }
}

fn label(time: Time, step: Span, zone: &TimeZone) -> String {
    let local = Timestamp::from(time).to_zoned_datetime(zone.clone());
    let is_midnight = local.hour() == 0 && local.minute() == 0;
    let format = if step < Span::minutes(1) {
        "%H:%M:%S"
    } else if step >= Span::days(1) || is_midnight {
        "%-d %b"
    } else {
        "%H:%M"
    };
    local.strftime(format).to_string()
}
