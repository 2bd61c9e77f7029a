//! Times, durations, and the clock that the broker is given.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Less than this is drift, or a slow moment.
const JUMP: Span = Span::seconds(30);

pub trait Clock: Send + Sync {
    fn now(&self) -> Time;

    /// If it was set since it was last asked this: what it would show otherwise, and what it shows.
    fn jump(&self) -> Option<(Time, Time)>;
}

#[derive(Default)]
pub struct SystemClock(Mutex<Option<(Instant, Time)>>);

impl Clock for SystemClock {
    fn now(&self) -> Time {
        Timestamp::now().into()
    }

    fn jump(&self) -> Option<(Time, Time)> {
        let (instant, now) = (Instant::now(), self.now());
        let (since, then) = self
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .replace((instant, now))?;
        let expected = then + Span(instant.duration_since(since).as_millis() as i64);
        ((now - expected).max(expected - now) > JUMP).then_some((expected, now))
    }
}

/// RFC 3339, in UTC.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
#[serde(from = "Timestamp", into = "Timestamp")]
#[schema(value_type = String, format = DateTime)]
pub struct Time(pub i64);

impl Time {
    /// Since 1970.
    pub fn millis(self) -> i64 {
        self.0
    }

    /// Since 1970.
    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1000.0
    }
}

impl From<Timestamp> for Time {
    fn from(time: Timestamp) -> Self {
        Self(time.as_millisecond())
    }
}

impl From<Time> for Timestamp {
    fn from(time: Time) -> Self {
        Self::from_millisecond(time.0).unwrap_or(Self::MAX)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.0}", Timestamp::from(*self))
    }
}

impl Add<Span> for Time {
    type Output = Self;

    fn add(self, span: Span) -> Self {
        Self(self.0 + span.0)
    }
}

impl Sub<Span> for Time {
    type Output = Self;

    fn sub(self, span: Span) -> Self {
        Self(self.0 - span.0)
    }
}

impl Sub for Time {
    type Output = Span;

    fn sub(self, earlier: Self) -> Span {
        Span((self.0 - earlier.0).max(0))
    }
}

/// A duration such as `90s`, `5m`, `4h` or `7d`.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
#[serde(try_from = "serde_json::Value", into = "String")]
#[schema(value_type = String, example = "5m")]
pub struct Span(pub i64);

const UNITS: [(&str, i64); 5] = [
    ("d", 86_400_000),
    ("h", 3_600_000),
    ("m", 60_000),
    ("s", 1000),
    ("ms", 1),
];

impl Span {
    const LONGEST: Self = Self::days(36_500);

    pub const fn as_seconds(self) -> i64 {
        self.0 / 1000
    }

    pub const fn millis(self) -> i64 {
        self.0
    }

    pub const fn seconds(seconds: i64) -> Self {
        Self(seconds * 1000)
    }

    pub const fn minutes(minutes: i64) -> Self {
        Self::seconds(minutes * 60)
    }

    pub const fn hours(hours: i64) -> Self {
        Self::minutes(hours * 60)
    }

    pub const fn days(days: i64) -> Self {
        Self::hours(days * 24)
    }
}

impl From<Span> for Duration {
    fn from(span: Span) -> Self {
        Self::from_millis(span.0.unsigned_abs())
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut rest = text.trim();
        let mut part = || {
            let (digits, tail) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
            let (unit, tail) = tail.split_at(
                tail.find(|c: char| c.is_ascii_digit())
                    .unwrap_or(tail.len()),
            );
            rest = tail;
            let millis = UNITS
                .iter()
                .find(|known| known.0 == unit.trim())?
                .1
                .checked_mul(digits.parse().ok()?)?;
            Some((millis, tail.is_empty()))
        };
        let mut total: i64 = 0;
        while let Some((millis, is_last)) = part() {
            total = total.saturating_add(millis);
            if is_last {
                return Some(Self(total))
                    .filter(|span| *span <= Self::LONGEST)
                    .ok_or(format!("{text} is over 100 years"));
            }
        }
        Err(format!(
            "{text:?} is no duration; write it as 90s, 5m, 4h, 7d or 1h30m"
        ))
    }
}

impl TryFrom<serde_json::Value> for Span {
    type Error = String;

    fn try_from(value: serde_json::Value) -> Result<Self, String> {
        value
            .as_str()
            .ok_or_else(|| format!("a duration is text with a unit, such as \"90s\", not {value}"))?
            .parse()
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match UNITS
            .iter()
            .find(|unit| self.0 != 0 && self.0 % unit.1 == 0)
        {
            Some((name, millis)) => write!(f, "{}{name}", self.0 / millis),
            None => f.write_str("0s"),
        }
    }
}

impl From<Span> for String {
    fn from(span: Span) -> Self {
        span.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_needs_its_unit() {
        for (text, normal) in [
            ("0s", "0s"),
            ("90s", "90s"),
            ("1h30m", "90m"),
            ("1h 60m", "2h"),
            ("250ms", "250ms"),
        ] {
            assert_eq!(text.parse::<Span>().unwrap().to_string(), normal);
        }
        for text in [
            "",
            "5",
            "m",
            "-5m",
            "1.5h",
            "5M",
            "1h30",
            "99999999999999999999d",
            "99999d",
        ] {
            assert!(text.parse::<Span>().is_err(), "{text}");
        }
    }
}
