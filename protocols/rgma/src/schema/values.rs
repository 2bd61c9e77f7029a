//! The values that each type of column takes, and how they are written.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time as TimeOfDay};
use jiff::tz::TimeZone;
use serde_json::Value;
use xsieve_broker::Time;

use super::definition::{ColumnType, TableColumn};

const LONGEST_TEXT: usize = 65_535;
/// A float holds every whole number below this exactly.
pub(crate) const EXACT_IN_A_FLOAT: f64 = 9e15;

impl TableColumn {
    /// Converts a value to the form in which it is stored. Text that spells a number counts as
    /// one, because CSV and XML have nothing but text.
    pub(crate) fn admit(&self, value: Value) -> Result<Value, String> {
        if value.is_null() {
            if self.not_null {
                return Err(format!("{} cannot be NULL", self.name));
            }
            return Ok(value);
        }

        let text = value.as_str().unwrap_or_default().trim();
        let admitted = match self.kind {
            ColumnType::Char | ColumnType::Varchar => return self.admit_text(value),
            ColumnType::Integer => as_integer(&value, text).map(Value::from),
            ColumnType::Real | ColumnType::Double => as_real(&value, text).map(Value::from),
            ColumnType::Timestamp => read_timestamp(text).map(write_timestamp).map(Value::from),
            ColumnType::Date => normal_date(text).map(Value::from),
            ColumnType::Time => normal_time_of_day(text).map(Value::from),
        };
        admitted.ok_or_else(|| self.wrong_type(&value))
    }

    fn admit_text(&self, value: Value) -> Result<Value, String> {
        let text = match value {
            Value::String(text) => text,
            Value::Number(_) | Value::Bool(_) => value.to_string(),
            _ => return Err(self.wrong_type(&value)),
        };

        let most = self.size.unwrap_or(LONGEST_TEXT).min(LONGEST_TEXT);
        let length = text.chars().count();
        if length > most {
            return Err(format!(
                "{} takes {most} characters, not {length}",
                self.name
            ));
        }
        if text.contains('\0') {
            return Err(format!("{} cannot hold the character U+0000", self.name));
        }
        Ok(text.into())
    }

    fn wrong_type(&self, value: &Value) -> String {
        let kind = self.kind.name();
        let form = match self.kind {
            ColumnType::Timestamp => " (YYYY-MM-DD hh:mm:ss)",
            ColumnType::Date => " (YYYY-MM-DD)",
            ColumnType::Time => " (hh:mm:ss)",
            _ => "",
        };
        let shown: String = value.to_string().chars().take(60).collect();
        format!("{} is {kind}{form}, which {shown} is not", self.name)
    }
}

fn as_integer(value: &Value, text: &str) -> Option<i64> {
    if let Some(truth) = value.as_bool() {
        return Some(truth.into());
    }
    if let Some(integer) = value.as_i64() {
        return Some(integer);
    }
    if let Some(real) = value.as_f64()
        && real.fract() == 0.0
        && real.abs() < EXACT_IN_A_FLOAT
    {
        return Some(real as i64);
    }
    text.parse().ok()
}

fn as_real(value: &Value, text: &str) -> Option<f64> {
    let real = value.as_f64().or_else(|| text.parse().ok());
    real.filter(|real| real.is_finite())
}

fn normal_date(text: &str) -> Option<String> {
    // The parser would also take a date with a time after it.
    if text.len() != "YYYY-MM-DD".len() {
        return None;
    }
    let date: Date = text.parse().ok()?;
    Some(date.to_string())
}

fn normal_time_of_day(text: &str) -> Option<String> {
    let time: TimeOfDay = text.parse().ok()?;
    Some(time.to_string())
}

/// A time that has no offset is taken to be in UTC.
pub(crate) fn read_timestamp(text: &str) -> Option<DateTime> {
    let time = match text.parse::<Timestamp>() {
        Ok(instant) => TimeZone::UTC.to_datetime(instant),
        Err(_) => text.parse().ok()?,
    };
    (time.year() >= 0).then_some(time)
}

/// Times in this form sort correctly as text.
pub(crate) fn write_timestamp(time: DateTime) -> String {
    time.to_string().replace('T', " ")
}

pub(crate) fn timestamp(time: Time) -> String {
    write_timestamp(TimeZone::UTC.to_datetime(time.into()))
}

/// Gives a cell as text, or `None` for NULL.
pub(crate) fn text_of(cell: &Value) -> Option<Cow<'_, str>> {
    match cell {
        Value::Null => None,
        Value::String(text) => Some(text.into()),
        other => Some(other.to_string().into()),
    }
}
