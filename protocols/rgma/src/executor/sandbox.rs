//! Where users' SQL runs: it can read the tables that it was given and do nothing else, for a
//! limited time.

use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode};
use serde_json::Value;
use xsieve_broker::{Error, Result, Span};
use xsieve_formats::text;

use super::functions::replace_slow_functions;
use super::sqlite::failed;

/// The clock is read only between steps, so no one step may have much to work on.
const LONGEST_VALUE: i32 = 1 << 20;
const STEPS_BETWEEN_CLOCK_READINGS: i32 = 200;
const MOST_ANSWER_BYTES: usize = 64 << 20;
/// Each cell counts as this many bytes, besides its text.
const CELL_BYTES: usize = 8;

pub(crate) struct ResultSet {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

pub(super) fn run(
    mut connection: Connection,
    select: &str,
    readable: Vec<String>,
    timeout: Span,
    max_rows: usize,
) -> Result<ResultSet> {
    confine(&mut connection, readable, timeout).map_err(failed)?;
    let explain = |error| explain(error, timeout);
    let mut statement = connection.prepare(select).map_err(explain)?;
    let columns: Vec<String> = statement.column_names().map(String::from).collect();

    let mut found = statement.query([]).map_err(explain)?;
    let mut rows = Vec::new();
    let mut bytes = 0;
    while let Some(row) = found.next().map_err(explain)? {
        if rows.len() >= max_rows {
            return Err(too_large(&format!("{max_rows} rows (rgma.max_rows)")));
        }
        let mut cells = Vec::with_capacity(columns.len());
        for index in 0..columns.len() {
            let cell = row.get_ref(index).map_err(explain)?;
            bytes += size_of_cell(cell);
            if bytes > MOST_ANSWER_BYTES {
                return Err(too_large("64 MiB"));
            }
            cells.push(json_of_cell(cell));
        }
        rows.push(cells);
    }
    Ok(ResultSet { columns, rows })
}

fn size_of_cell(cell: ValueRef<'_>) -> usize {
    match cell {
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => CELL_BYTES + bytes.len(),
        _ => CELL_BYTES,
    }
}

fn json_of_cell(cell: ValueRef<'_>) -> Value {
    match cell {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => text::lossy(bytes).into(),
    }
}

fn too_large(limit: &str) -> Error {
    Error::invalid(format!(
        "the answer has more than {limit}; narrow the query, or add LIMIT"
    ))
}

pub(super) fn confine(
    connection: &mut Connection,
    readable: Vec<String>,
    timeout: Span,
) -> rusqlite::Result<()> {
    // SQLite would otherwise take a misspelt "column" for a string.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, LONGEST_VALUE)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 250)?;
    connection.set_limit(Limit::SQLITE_LIMIT_COLUMN, 300)?;
    replace_slow_functions(connection, LONGEST_VALUE as usize)?;

    let deadline = Instant::now() + Duration::from(timeout);
    let is_overdue = move || Instant::now() > deadline;
    connection.progress_handler(STEPS_BETWEEN_CLOCK_READINGS, Some(is_overdue))?;

    connection.authorizer(Some(move |context: AuthContext<'_>| {
        if is_allowed(context.action, &readable) {
            Authorization::Allow
        } else {
            Authorization::Deny
        }
    }))
}

fn is_allowed(action: AuthAction<'_>, readable: &[String]) -> bool {
    match action {
        AuthAction::Select | AuthAction::Recursive => true,
        AuthAction::Function { function_name } => function_name != "load_extension",
        AuthAction::Read {
            table_name,
            column_name,
        } => {
            let is_given = readable
                .iter()
                .any(|name| name.eq_ignore_ascii_case(table_name));
            // Counting the rows of what a WITH names is reported as a read of no column.
            let is_counting = column_name.is_empty() && !is_built_in(table_name);
            is_given || is_counting
        }
        _ => false,
    }
}

fn is_built_in(table: &str) -> bool {
    let table = table.to_lowercase();
    ["sqlite_", "pragma_", "dbstat"]
        .iter()
        .any(|prefix| table.starts_with(prefix))
}

/// A failure is the query's fault, unless the machine is short of something.
pub(super) fn explain(error: rusqlite::Error, timeout: Span) -> Error {
    let message = match error.sqlite_error_code() {
        Some(ErrorCode::SystemIoFailure | ErrorCode::DiskFull | ErrorCode::OutOfMemory) => {
            return failed(error);
        }
        Some(ErrorCode::OperationInterrupted) => {
            format!("the query ran for longer than {timeout} (rgma.timeout)")
        }
        _ => match &error {
            rusqlite::Error::SqlInputError { msg, .. } => msg.clone(),
            other => other.to_string(),
        },
    };
    Error::invalid(message).with_source(error)
}
