//! Times, durations, and the clock that the broker is given.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::ToSchema;

/// A smaller difference between the clocks is drift, or a slow moment.
const SMALLEST_JUMP: Span = Span::seconds(30);

pub trait Clock: Send + Sync {
    fn now(&self) -> Time;

    /// If the clock was set since the last call, returns what it would show otherwise, and what it
    /// shows.
    fn jump(&self) -> Option<(Time, Time)>;
}

#[derive(Default)]
pub struct SystemClock {
    last_reading: Mutex<Option<ClockReading>>,
}

/// What the steady clock and the wall clock showed at one moment.
#[derive(Clone, Copy)]
struct ClockReading {
    steady: Instant,
    wall: Time,
}

impl Clock for SystemClock {
    fn now(&self) -> Time {
        Timestamp::now().into()
    }

    fn jump(&self) -> Option<(Time, Time)> {
        let reading = ClockReading {
            steady: Instant::now(),
            wall: self.now(),
        };
        let previous = self
            .last_reading
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .replace(reading)?;

        let elapsed = reading.steady.duration_since(previous.steady);
        let expected = previous.wall + Span(elapsed.as_millis() as i64);
        let difference = (reading.wall - expected).max(expected - reading.wall);
        if difference <= SMALLEST_JUMP {
            return None;
        }
        Some((expected, reading.wall))
    }
}

/// The earlier of two times, where `None` means never.
pub(crate) fn earliest(first: Option<Time>, second: Option<Time>) -> Option<Time> {
    match (first, second) {
        (Some(first), Some(second)) => Some(first.min(second)),
        _ => first.or(second),
    }
}

/// RFC 3339, in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, ToSchema)]
#[schema(value_type = String, format = DateTime)]
pub struct Time(pub i64);

impl Time {
    /// The milliseconds since 1970.
    pub fn millis(self) -> i64 {
        self.0
    }

    /// The seconds since 1970.
    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1000.0
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            Timestamp::from(*self).serialize(serializer)
        } else {
            serializer.serialize_i64(self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            let text = String::deserialize(deserializer)?;
            let time: Timestamp = text.parse().map_err(|_| D::Error::custom(no_time(&text)))?;
            Ok(time.into())
        } else {
            i64::deserialize(deserializer).map(Self)
        }
    }
}

fn no_time(text: &str) -> String {
    format!(
        "{text:?} is no time with an offset from UTC; write it as in 2027-01-04T09:00+01:00, or \
         end it with Z if it is in UTC"
    )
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

    /// A span is never negative, so this is zero if `earlier` is in fact later.
    fn sub(self, earlier: Self) -> Span {
        Span((self.0 - earlier.0).max(0))
    }
}

/// A duration such as `90s`, `5m`, `4h`, `7d` or `2 hours`.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
#[serde(try_from = "serde_json::Value", into = "String")]
#[schema(value_type = String, example = "5m")]
pub struct Span(pub i64);

/// Each unit and its milliseconds, from the longest down.
const UNITS: [(&str, i64); 5] = [
    ("d", 86_400_000),
    ("h", 3_600_000),
    ("m", 60_000),
    ("s", 1000),
    ("ms", 1),
];

/// People also write these, in any letter case. A plural has an `s` more.
const UNIT_WORDS: [(&str, Span); 8] = [
    ("week", Span::days(7)),
    ("day", Span::days(1)),
    ("hour", Span::hours(1)),
    ("hr", Span::hours(1)),
    ("minute", Span::minutes(1)),
    ("min", Span::minutes(1)),
    ("second", Span::seconds(1)),
    ("sec", Span::seconds(1)),
];

impl Span {
    const LONGEST: Self = Self::days(36_500);

    pub const fn as_seconds(self) -> i64 {
        self.0 / 1000
    }

    pub fn fractional_seconds(self) -> f64 {
        self.0 as f64 / 1000.0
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
        let mut total: i64 = 0;
        loop {
            let Some((millis, tail)) = read_term(rest) else {
                return Err(format!(
                    "{text:?} is no duration; write it as 90s, 5m, 4h, 7d or 1h30m"
                ));
            };
            total = total.saturating_add(millis);
            rest = tail;
            if rest.is_empty() {
                break;
            }
        }

        if Self(total) > Self::LONGEST {
            return Err(format!("{text} is over 100 years"));
        }
        Ok(Self(total))
    }
}

/// Reads a number and its unit, such as the `1h` of `1h30m`. Returns its milliseconds and the rest.
fn read_term(text: &str) -> Option<(i64, &str)> {
    let digits_end = text.find(|c: char| !c.is_ascii_digit())?;
    let (digits, rest) = text.split_at(digits_end);
    let unit_end = rest
        .find(|c: char| c.is_ascii_digit())
        .unwrap_or(rest.len());
    let (unit, rest) = rest.split_at(unit_end);

    let count: i64 = digits.parse().ok()?;
    Some((millis_of(unit.trim())?.checked_mul(count)?, rest))
}

fn millis_of(unit: &str) -> Option<i64> {
    if let Some((_, millis)) = UNITS.iter().find(|(name, _)| *name == unit) {
        return Some(*millis);
    }
    let word = unit.to_lowercase();
    let singular = word.strip_suffix('s').unwrap_or(&word);
    let (_, span) = UNIT_WORDS.iter().find(|(name, _)| *name == singular)?;
    Some(span.millis())
}

/// These read a field that may be null, and also take the words that a form shows for that.
impl Span {
    pub fn or_never<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Self>, D::Error> {
        Self::unless_one_of(&["never", "no limit", "any time"], field)
    }

    pub fn or_at_once<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Self>, D::Error> {
        Self::unless_one_of(&["at once"], field)
    }

    fn unless_one_of<'de, D: Deserializer<'de>>(
        words: &[&str],
        field: D,
    ) -> Result<Option<Self>, D::Error> {
        let value = serde_json::Value::deserialize(field)?;
        let text = value.as_str().unwrap_or_default().trim();
        if value.is_null() || words.iter().any(|word| word.eq_ignore_ascii_case(text)) {
            return Ok(None);
        }
        Self::try_from(value)
            .map(Some)
            .map_err(serde::de::Error::custom)
    }
}

impl TryFrom<serde_json::Value> for Span {
    type Error = String;

    fn try_from(value: serde_json::Value) -> Result<Self, String> {
        match value.as_str() {
            Some(text) => text.parse(),
            None => Err(format!(
                "a duration is text with a unit, such as \"90s\", not {value}"
            )),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let longest_whole_unit = UNITS.iter().find(|(_, millis)| self.0 % millis == 0);
        match longest_whole_unit {
            Some((name, millis)) if self.0 != 0 => write!(f, "{}{name}", self.0 / millis),
            _ => f.write_str("0s"),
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
            ("1 day", "1d"),
            ("2 Hours", "2h"),
            ("1 hour 30 mins", "90m"),
            ("2 weeks", "14d"),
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
            "1 month",
            "5 ds",
            "never",
            "99999999999999999999d",
            "99999d",
        ] {
            assert!(text.parse::<Span>().is_err(), "{text}");
        }
    }
}
