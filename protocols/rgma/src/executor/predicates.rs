//! Trying a predicate in the sandbox.

use rusqlite::Connection;
use xsieve_broker::{Error, Result, Span};

use super::sandbox::{confine, explain};
use super::sqlite::{failed, load_temporary_table};
use crate::schema::{Definition, RgmaRow};
use crate::sql::quoted;

const TIMEOUT: Span = Span::seconds(5);

/// A predicate is pasted into other SQL, between brackets. If it compiles both with and without
/// them, it cannot close them and reach beyond.
pub(crate) fn check_predicate(table: &Definition, predicate: &str) -> Result {
    let connection = sandbox_with(table, &[]).map_err(failed)?;
    let name = quoted(&table.name);
    let unfit = |cause: &str| {
        Error::invalid(format!(
            "the predicate {predicate} does not fit {}: {cause}",
            table.name
        ))
    };

    let bare = format!("CASE WHEN {predicate}\n THEN 1 END");
    let bracketed = format!("({predicate}\n)");
    for condition in [bare, bracketed] {
        let statement = connection
            .prepare(&format!("SELECT 1 FROM {name} WHERE {condition}"))
            .map_err(|error| unfit(&explain(error, TIMEOUT).to_string()))?;
        if statement.parameter_count() > 0 {
            return Err(unfit("it cannot have parameters"));
        }
    }
    Ok(())
}

/// Gives the index of each row for which the predicate is not true, in rising order.
pub(crate) fn rows_outside(
    table: &Definition,
    predicate: &str,
    rows: &[RgmaRow],
) -> Result<Vec<usize>> {
    let connection = sandbox_with(table, rows).map_err(failed)?;
    let name = quoted(&table.name);
    let select = format!("SELECT _entry FROM {name} WHERE ({predicate}\n) IS NOT TRUE ORDER BY 1");
    let find = || -> rusqlite::Result<Vec<usize>> {
        let mut statement = connection.prepare(&select)?;
        let indexes = statement.query_map([], |row| row.get::<_, i64>(0))?;
        indexes.map(|index| Ok(index? as usize)).collect()
    };
    find().map_err(|error| explain(error, TIMEOUT))
}

/// Each row has its index in the column `_entry`.
fn sandbox_with(table: &Definition, rows: &[RgmaRow]) -> rusqlite::Result<Connection> {
    let mut connection = Connection::open_in_memory()?;
    let mut indexed_rows = rows.iter().map(Vec::as_slice).zip(0..);
    load_temporary_table(&connection, &quoted(&table.name), table, &mut indexed_rows)?;
    confine(&mut connection, vec![table.name.clone()], TIMEOUT)?;
    Ok(connection)
}
