//! Copying a table's rows from one database to the other, whatever its columns.

use xsieve_engine::Result;

use crate::statement::placeholders;
use crate::{Row, Statement, Store, Value, sql};

/// A row may be as large as a publication, so only a few are held at a time.
pub(crate) const ROWS_AT_ONCE: usize = 200;

/// SQLite's schema describes a table for both databases.
pub(crate) struct Table {
    pub name: String,
    pub columns: Vec<Column>,
}

pub(crate) struct Column {
    pub name: String,
    sql_type: String,
}

impl Column {
    /// Every `{serial}` column has this name.
    pub fn is_serial(&self) -> bool {
        self.name == "sequence"
    }

    fn value_in(&self, row: &Row) -> Result<Value> {
        match self.sql_type.as_str() {
            "TEXT" => row.read(&self.name).map(Value::Text),
            "BLOB" => row.read(&self.name).map(Value::Bytes),
            _ => row.read(&self.name).map(Value::Integer),
        }
    }
}

impl Table {
    /// Leaves out the tables that opening a store fills by itself.
    pub async fn all(sqlite: &Store) -> Result<Vec<Self>> {
        let select_names = sql!(
            "SELECT name FROM sqlite_master WHERE type = 'table' \
             AND name NOT IN ('migrations', 'migration_checksums', 'sqlite_sequence')"
        );
        let read_column = |row: &Row| {
            Ok(Column {
                name: row.read("name")?,
                sql_type: row.read("type")?,
            })
        };
        let names: Vec<String> = sqlite.all(select_names, |row| row.read("name")).await?;
        let mut tables = Vec::new();
        for name in names {
            let select_columns = sql!("SELECT name, type FROM pragma_table_info(?)", &name);
            let columns = sqlite.all(select_columns, read_column).await?;
            tables.push(Self { name, columns });
        }
        Ok(tables)
    }

    pub fn column_names(&self) -> String {
        let names: Vec<&str> = self
            .columns
            .iter()
            .map(|column| column.name.as_str())
            .collect();
        names.join(", ")
    }

    pub fn insert(&self, rows: &[Row]) -> Result<Statement> {
        let mut values = Vec::new();
        for row in rows {
            for column in &self.columns {
                values.push(column.value_in(row)?);
            }
        }
        let names = self.column_names();
        let tuples = vec![placeholders(self.columns.len()); rows.len()].join(",");
        let text = format!("INSERT INTO {} ({names}) VALUES {tuples}", self.name);
        Ok(Statement::new(text.into(), values))
    }
}
