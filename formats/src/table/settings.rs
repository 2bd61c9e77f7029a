//! The settings that only tables have.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

/// What may stand around a cell.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Quote {
    Double,
    /// A quote is a character like any other.
    None,
}

/// The names of a table's columns. There is at least one, and none is blank.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Columns(Vec<String>);

impl Columns {
    pub fn names(&self) -> &[String] {
        &self.0
    }
}

/// A flag, a query and a form have no lists, so there commas part the names.
#[derive(Deserialize)]
#[serde(untagged, expecting = "columns must be a list of names")]
enum WrittenColumns {
    List(Vec<String>),
    WithCommas(String),
}

impl<'de> Deserialize<'de> for Columns {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let names = match WrittenColumns::deserialize(input)? {
            WrittenColumns::List(names) => names,
            WrittenColumns::WithCommas(text) => text.split(',').map(String::from).collect(),
        };
        let names: Vec<String> = names.iter().map(|name| name.trim().into()).collect();
        if names.is_empty() || names.iter().any(String::is_empty) {
            return Err(D::Error::custom("columns must give each column a name"));
        }
        Ok(Self(names))
    }
}
