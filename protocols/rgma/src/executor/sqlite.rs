//! Putting R-GMA's tables and rows into SQLite.

use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{Connection, Statement, params_from_iter};
use serde_json::Value;
use xsieve_broker::Error;

use crate::schema::Definition;
use crate::sql::quoted;

pub(super) fn failed(error: rusqlite::Error) -> Error {
    Error::store(format!("the cache of R-GMA's tables failed: {error}")).with_source(error)
}

/// Lists the columns with their types, for `CREATE TABLE`.
pub(super) fn column_definitions(table: &Definition) -> String {
    let columns: Vec<String> = table
        .all_columns()
        .map(|(name, kind)| format!("{} {}", quoted(name), kind.affinity()))
        .collect();
    columns.join(", ")
}

/// Of the rows that agree in these columns, only the newest is the latest. Without a primary key,
/// a producer's newest row replaces all of its others.
pub(super) fn latest_key(table: &Definition) -> Vec<String> {
    if table.has_key() {
        table.key().map(quoted).collect()
    } else {
        vec!["RgmaOrigin".into()]
    }
}

/// Gives ` AND r.a = t.a AND r.b = t.b` for the key `a, b`.
pub(super) fn and_same_key(key: &[String]) -> String {
    key.iter()
        .map(|column| format!(" AND r.{column} = t.{column}"))
        .collect()
}

pub(super) fn placeholders(count: usize) -> String {
    vec!["?"; count].join(",")
}

pub(super) fn sql_value(cell: &Value) -> ValueRef<'_> {
    if let Some(text) = cell.as_str() {
        ValueRef::Text(text.as_bytes())
    } else if let Some(integer) = cell.as_i64() {
        ValueRef::Integer(integer)
    } else if let Some(real) = cell.as_f64() {
        ValueRef::Real(real)
    } else {
        ValueRef::Null
    }
}

/// Runs an `INSERT` that takes a row's cells and then some more values.
pub(super) fn insert_row(
    insert: &mut Statement<'_>,
    row: &[Value],
    more: &[ValueRef<'_>],
) -> rusqlite::Result<()> {
    let values = row.iter().map(sql_value).chain(more.iter().copied());
    insert.execute(params_from_iter(values.map(ToSqlOutput::Borrowed)))?;
    Ok(())
}

/// Makes and fills a temporary table. The number that comes with each row goes into `_entry`.
pub(super) fn load_temporary_table(
    connection: &Connection,
    name: &str,
    table: &Definition,
    rows: &mut dyn Iterator<Item = (&[Value], i64)>,
) -> rusqlite::Result<()> {
    let columns = column_definitions(table);
    connection.execute_batch(&format!(
        "BEGIN; CREATE TEMP TABLE {name} ({columns}, _entry INT)"
    ))?;

    let values = placeholders(table.width() + 1);
    let mut insert = connection.prepare(&format!("INSERT INTO {name} VALUES ({values})"))?;
    for (row, number) in rows {
        insert_row(&mut insert, row, &[ValueRef::Integer(number)])?;
    }
    connection.execute_batch("COMMIT")
}
