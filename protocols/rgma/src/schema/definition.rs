//! A table's name and columns.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

const MOST_COLUMNS: usize = 250;
const LONGEST_NAME: usize = 128;

/// A row holds the table's own columns, and then the [`SYSTEM_COLUMNS`].
pub(crate) type RgmaRow = Vec<Value>;

/// Every table has these columns. The last two identify a row, wherever it is copied.
pub(crate) const SYSTEM_COLUMNS: [(&str, ColumnType); 6] = [
    ("RgmaTimestamp", ColumnType::Timestamp),
    ("RgmaLRT", ColumnType::Timestamp),
    ("RgmaOriginalServer", ColumnType::Varchar),
    ("RgmaOriginalClient", ColumnType::Varchar),
    ("RgmaOrigin", ColumnType::Integer),
    ("RgmaSequence", ColumnType::Integer),
];

/// gLite has only the first four of the system columns.
pub(crate) const GLITE_SYSTEM_COLUMNS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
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
        match self {
            Self::Integer => "INTEGER",
            Self::Real => "REAL",
            Self::Double => "DOUBLE",
            Self::Char => "CHAR",
            Self::Varchar => "VARCHAR",
            Self::Timestamp => "TIMESTAMP",
            Self::Date => "DATE",
            Self::Time => "TIME",
        }
    }

    /// SQLite keeps the column's values as this type.
    pub(crate) fn affinity(self) -> &'static str {
        match self {
            Self::Integer => "INT",
            Self::Real | Self::Double => "REAL",
            _ => "TEXT",
        }
    }

    pub(crate) fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Real | Self::Double)
    }

    pub(crate) fn is_text(self) -> bool {
        matches!(self, Self::Char | Self::Varchar)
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
    /// Gives the name and type of each cell of a row, the system columns included.
    pub(crate) fn all_columns(&self) -> impl Iterator<Item = (&str, ColumnType)> {
        self.columns
            .iter()
            .map(|column| (column.name.as_str(), column.kind))
            .chain(SYSTEM_COLUMNS)
    }

    /// Gives the names of the table's own columns.
    pub(crate) fn column_names(&self) -> Vec<&str> {
        let names = self.columns.iter().map(|column| column.name.as_str());
        names.collect()
    }

    /// Finds a column's place in a row. Names are the same whatever their case.
    pub(crate) fn index_of(&self, name: &str) -> Option<usize> {
        self.all_columns()
            .position(|(column, _)| column.eq_ignore_ascii_case(name))
    }

    /// Finds one of the table's own columns.
    pub(crate) fn column_named(&self, name: &str) -> Option<&TableColumn> {
        self.columns.get(self.index_of(name)?)
    }

    /// Checks that each name is that of another column.
    pub(crate) fn spelled_as_defined(&self, names: &[String]) -> Result<Vec<String>, String> {
        let all: Vec<&str> = self.all_columns().map(|(name, _)| name).collect();
        let mut spelled = Vec::new();
        for name in names {
            let name = all[self.require_index(name)?].to_owned();
            if spelled.contains(&name) {
                return Err(format!("{name} is named twice"));
            }
            spelled.push(name);
        }
        Ok(spelled)
    }

    pub(crate) fn type_of(&self, name: &str) -> Option<ColumnType> {
        let (_, kind) = self.all_columns().nth(self.index_of(name)?)?;
        Some(kind)
    }

    pub(crate) fn require_index(&self, name: &str) -> Result<usize, String> {
        self.index_of(name).ok_or_else(|| {
            let known = self.column_names().join(", ");
            format!("{} has no column {name:?}; it has {known}", self.name)
        })
    }

    pub(crate) fn key(&self) -> impl Iterator<Item = &str> {
        self.columns
            .iter()
            .filter(|column| column.primary_key)
            .map(|column| column.name.as_str())
    }

    pub(crate) fn has_key(&self) -> bool {
        self.columns.iter().any(|column| column.primary_key)
    }

    pub(crate) fn width(&self) -> usize {
        self.columns.len() + SYSTEM_COLUMNS.len()
    }

    pub(crate) fn timestamp_index(&self) -> usize {
        self.columns.len()
    }

    /// `RgmaLRT` says until when a row can be the latest of its key.
    pub(crate) fn expiry_index(&self) -> usize {
        self.columns.len() + 1
    }

    pub(crate) fn server_index(&self) -> usize {
        self.columns.len() + 2
    }

    pub(crate) fn client_index(&self) -> usize {
        self.columns.len() + 3
    }

    pub(crate) fn origin_index(&self) -> usize {
        self.columns.len() + 4
    }

    /// The rules are strict, because names go into SQL, XML and URLs as they are.
    pub(crate) fn check_names(&self) -> Result<(), String> {
        check_name("table", &self.name, "sqlite_")?;
        if !(1..=MOST_COLUMNS).contains(&self.columns.len()) {
            return Err(format!("a table has from 1 to {MOST_COLUMNS} columns"));
        }

        for (index, column) in self.columns.iter().enumerate() {
            if self.index_of(&column.name) != Some(index) {
                return Err(format!("two columns are called {}", column.name));
            }
            check_name("column", &column.name, "Rgma")?;
        }
        Ok(())
    }
}

pub(crate) fn check_name(what: &str, name: &str, reserved_prefix: &str) -> Result<(), String> {
    let starts_with_letter = name.starts_with(|c: char| c.is_ascii_alphabetic());
    let is_one_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !starts_with_letter || !is_one_word || name.len() > LONGEST_NAME {
        return Err(format!(
            "{name:?} cannot name a {what}: use a letter, then letters, digits and _"
        ));
    }
    if name
        .to_lowercase()
        .starts_with(&reserved_prefix.to_lowercase())
    {
        return Err(format!(
            "a {what}'s name cannot start with {reserved_prefix}"
        ));
    }
    Ok(())
}
