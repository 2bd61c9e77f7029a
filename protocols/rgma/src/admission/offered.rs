//! Offered rows in one form, whether they came as SQL or as JSON.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;
use xsieve_broker::{Error, Patch, Result, from_json, require};

use crate::schema::Definition;
use crate::sql::{Insert, InsertedRows};

const MOST_NAMED_COLUMNS: usize = 256;

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rows {
    /// Needed only if the producer has several.
    pub table: Option<String>,
    /// Each with its values by column; it may also set `RgmaTimestamp`.
    #[schema(value_type = Vec<Object>)]
    pub rows: Vec<Patch>,
}

impl Rows {
    /// It is here so that it is compiled with this crate, which is optimised for speed.
    pub fn from_json(json: Value) -> Result<Self> {
        from_json(json)
    }
}

pub(crate) struct OfferedRows {
    pub table: Option<String>,
    /// `None` stands for the table's own columns, in their order.
    columns: Option<Vec<String>>,
    /// A value that was not given is `None`, which differs from NULL.
    pub rows: Vec<Vec<Option<Value>>>,
}

impl OfferedRows {
    pub fn new(table: String, columns: Option<Vec<String>>, rows: Vec<Vec<Value>>) -> Self {
        let all_given = |row: Vec<Value>| row.into_iter().map(Some).collect();
        Self {
            table: Some(table),
            columns,
            rows: rows.into_iter().map(all_given).collect(),
        }
    }

    pub fn in_order_of_columns(rows: Vec<Vec<Option<Value>>>) -> Self {
        Self {
            table: None,
            columns: None,
            rows,
        }
    }

    pub fn of_insert(insert: Insert) -> Result<Self> {
        let InsertedRows::Values(rows) = insert.rows else {
            return Err(Error::invalid("this INSERT must have VALUES"));
        };
        Ok(Self::new(insert.table, insert.columns, rows))
    }

    pub fn of_objects(objects: Rows) -> Result<Self> {
        let columns = NamedColumns::of(&objects.rows)?;
        let mut rows = Vec::with_capacity(objects.rows.len());
        for object in objects.rows {
            rows.push(columns.values_of(object)?);
        }
        Ok(Self {
            table: objects.table,
            columns: Some(columns.names),
            rows,
        })
    }

    /// Says where each of the offered values goes in a row of the table.
    pub(super) fn indexes_in(&self, table: &Definition) -> Result<Vec<usize>, String> {
        let Some(columns) = &self.columns else {
            return Ok((0..table.columns.len()).collect());
        };
        let mut indexes = Vec::new();
        for name in columns {
            let index = table.require_index(name)?;
            if index > table.timestamp_index() {
                return Err(format!("{name} is set by the server"));
            }
            if indexes.contains(&index) {
                return Err(format!("{name} is given twice"));
            }
            indexes.push(index);
        }
        Ok(indexes)
    }
}

/// The columns that some JSON objects name. Spellings that differ only in case are one column.
#[derive(Default)]
struct NamedColumns {
    names: Vec<String>,
    index_of_spelling: HashMap<String, usize>,
}

impl NamedColumns {
    fn of(objects: &[Patch]) -> Result<Self> {
        let mut columns = Self::default();
        for spelling in objects.iter().flat_map(Patch::keys) {
            if !columns.index_of_spelling.contains_key(spelling) {
                columns.add(spelling)?;
            }
        }
        Ok(columns)
    }

    fn add(&mut self, spelling: &str) -> Result {
        let known = self
            .names
            .iter()
            .position(|name| name.eq_ignore_ascii_case(spelling));
        let index = known.unwrap_or(self.names.len());
        if known.is_none() {
            self.names.push(spelling.into());
        }
        self.index_of_spelling.insert(spelling.into(), index);
        require(
            self.names.len() <= MOST_NAMED_COLUMNS,
            "the rows name more columns than any table has",
        )
    }

    /// The object must be one of those that the columns were collected from.
    fn values_of(&self, object: Patch) -> Result<Vec<Option<Value>>> {
        let mut values = vec![None; self.names.len()];
        for (spelling, value) in object {
            let cell = &mut values[self.index_of_spelling[&spelling]];
            if cell.is_some() {
                return Err(Error::invalid(format!("a row gives {spelling} twice")));
            }
            *cell = Some(value);
        }
        Ok(values)
    }
}
