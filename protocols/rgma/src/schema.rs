//! A table's columns, and the values that they take.

use jiff::civil::{Date, DateTime, Time as TimeOfDay};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use xsieve_broker::Time;

const LONGEST_TEXT: usize = 65_535;

/// A table's own columns, then those of [`SYSTEM`].
pub(crate) type TableRow = Vec<Value>;

/// The columns that every table has. The last two name a row for good, wherever it is copied.
pub(crate) const SYSTEM: [(&str, ColumnType); 6] = [
    ("RgmaTimestamp", ColumnType::Timestamp),
    ("RgmaLRT", ColumnType::Timestamp),
    ("RgmaOriginalServer", ColumnType::Varchar),
    ("RgmaOriginalClient", ColumnType::Varchar),
    ("RgmaOrigin", ColumnType::Integer),
    ("RgmaSequence", ColumnType::Integer),
];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[schema(as = ColumnType)]
pub enum ColumnType {
    Integer,
    Real,
    Double,
    Char,
    Varchar,
    Timestamp,
    Date,
    Time,
}

impl ColumnType {
    pub(crate) fn name(self) -> &'static str {
        [
            "INTEGER",
            "REAL",
            "DOUBLE",
            "CHAR",
            "VARCHAR",
            "TIMESTAMP",
            "DATE",
            "TIME",
        ][self as usize]
    }

    pub(crate) fn affinity(self) -> &'static str {
        match self {
            Self::Integer => "INT",
            Self::Real | Self::Double => "REAL",
            _ => "TEXT",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Column)]
pub struct TableColumn {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: ColumnType,
    /// The most characters.
    pub size: Option<usize>,
    pub not_null: bool,
    pub primary_key: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Definition {
    pub name: String,
    pub columns: Vec<TableColumn>,
}

impl Definition {
    pub(crate) fn all_columns(&self) -> impl Iterator<Item = (&str, ColumnType)> {
        self.columns
            .iter()
            .map(|column| (column.name.as_str(), column.kind))
            .chain(SYSTEM)
    }

    /// Its place in a row, and its type. Names are the same whatever their case.
    pub(crate) fn find(&self, name: &str) -> Option<(usize, ColumnType)> {
        self.all_columns()
            .enumerate()
            .find(|(_, own)| own.0.eq_ignore_ascii_case(name))
            .map(|(at, own)| (at, own.1))
    }

    pub(crate) fn require(&self, name: &str) -> Result<usize, String> {
        self.find(name).map(|found| found.0).ok_or_else(|| {
            let known: Vec<&str> = self
                .columns
                .iter()
                .map(|column| column.name.as_str())
                .collect();
            format!(
                "{} has no column {name:?}; it has {}",
                self.name,
                known.join(", ")
            )
        })
    }

    pub(crate) fn key(&self) -> impl Iterator<Item = &str> {
        self.columns
            .iter()
            .filter(|column| column.primary_key)
            .map(|column| column.name.as_str())
    }

    pub(crate) fn width(&self) -> usize {
        self.columns.len() + SYSTEM.len()
    }

    /// Names go into SQL, XML and URLs as they are.
    pub(crate) fn check_names(&self) -> Result<(), String> {
        let check = |what: &str, name: &str, reserved: &str| {
            let fits = name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            match name {
                _ if !fits || name.len() > 128 => Err(format!(
                    "{name:?} cannot name a {what}: use a letter, then letters, digits and _"
                )),
                _ if name.to_lowercase().starts_with(&reserved.to_lowercase()) => {
                    Err(format!("a {what}'s name cannot start with {reserved}"))
                }
                _ => Ok(()),
            }
        };
        check("table", &self.name, "sqlite_")?;
        if !(1..=250).contains(&self.columns.len()) {
            return Err("a table has from 1 to 250 columns".into());
        }
        self.columns
            .iter()
            .enumerate()
            .try_for_each(|(at, column)| match self.find(&column.name) {
                Some((first, _)) if first < at => {
                    Err(format!("two columns are called {}", column.name))
                }
                _ => check("column", &column.name, "Rgma"),
            })
    }
}

impl TableColumn {
    /// The value as it is stored. Text that spells a number is one, as CSV and XML have nothing
    /// else.
    pub(crate) fn admit(&self, value: Value) -> Result<Value, String> {
        let text = match &value {
            Value::Null if self.not_null => return Err(format!("{} cannot be NULL", self.name)),
            Value::Null => return Ok(value),
            Value::String(text) => text.trim(),
            _ => "",
        };
        let admitted = match (self.kind, &value) {
            (ColumnType::Integer, Value::Bool(truth)) => Some(i64::from(*truth).into()),
            (ColumnType::Integer, _) => {
                let whole = value
                    .as_f64()
                    .filter(|real| real.fract() == 0.0 && real.abs() < 9e15);
                value
                    .as_i64()
                    .or(whole.map(|real| real as i64))
                    .or(text.parse().ok())
                    .map(Value::from)
            }
            (ColumnType::Real | ColumnType::Double, _) => value
                .as_f64()
                .or(text.parse().ok())
                .filter(|real| real.is_finite())
                .map(Value::from),
            (ColumnType::Char | ColumnType::Varchar, Value::String(whole)) => {
                return self.fitting(whole).map(|()| value);
            }
            (ColumnType::Char | ColumnType::Varchar, Value::Number(_) | Value::Bool(_)) => {
                return self.admit(value.to_string().into());
            }
            (ColumnType::Timestamp, _) => {
                read_timestamp(text).map(|time| write_timestamp(time).into())
            }
            (ColumnType::Date, _) => text
                .parse::<Date>()
                .ok()
                .filter(|_| text.len() == 10)
                .map(|day| day.to_string().into()),
            (ColumnType::Time, _) => text
                .parse::<TimeOfDay>()
                .ok()
                .map(|time| time.to_string().into()),
            _ => None,
        };
        admitted.ok_or_else(|| {
            let form = match self.kind {
                ColumnType::Timestamp => " (YYYY-MM-DD hh:mm:ss)",
                ColumnType::Date => " (YYYY-MM-DD)",
                ColumnType::Time => " (hh:mm:ss)",
                _ => "",
            };
            let shown: String = value.to_string().chars().take(60).collect();
            format!(
                "{} is {}{form}, which {shown} is not",
                self.name,
                self.kind.name()
            )
        })
    }

    fn fitting(&self, text: &str) -> Result<(), String> {
        let most = self.size.unwrap_or(LONGEST_TEXT).min(LONGEST_TEXT);
        match text.chars().count() {
            length if length > most => Err(format!(
                "{} takes {most} characters, not {length}",
                self.name
            )),
            _ if text.contains('\0') => {
                Err(format!("{} cannot hold the character U+0000", self.name))
            }
            _ => Ok(()),
        }
    }
}

/// With no offset, it is in UTC.
pub(crate) fn read_timestamp(text: &str) -> Option<DateTime> {
    let time = text
        .parse()
        .map(|time| TimeZone::UTC.to_datetime(time))
        .or_else(|_| text.parse::<DateTime>());
    time.ok().filter(|time| time.year() >= 0)
}

/// These sort as text.
pub(crate) fn write_timestamp(time: DateTime) -> String {
    time.to_string().replace('T', " ")
}

pub(crate) fn timestamp(time: Time) -> String {
    write_timestamp(TimeZone::UTC.to_datetime(time.into()))
}

/// A cell as text; `None` for NULL.
pub(crate) fn text_of(cell: &Value) -> Option<std::borrow::Cow<'_, str>> {
    match cell {
        Value::Null => None,
        Value::String(text) => Some(text.into()),
        other => Some(other.to_string().into()),
    }
}
