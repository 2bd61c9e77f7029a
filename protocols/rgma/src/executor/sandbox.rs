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

use super::{failed, load};
use crate::schema::{Definition, TableRow};
use crate::sql::quoted;

/// The clock is read only between steps, so no one step may have much to work on.
const LONGEST_VALUE: i32 = 1 << 20;
const MOST_ANSWER_BYTES: usize = 64 << 20;
const PREDICATE_TIME: Span = Span::seconds(5);

pub(crate) struct ResultSet {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

fn confine(
    connection: &mut Connection,
    readable: Vec<String>,
    timeout: Span,
) -> rusqlite::Result<()> {
    // Otherwise a misspelt "column" is a string.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, LONGEST_VALUE)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 250)?;
    connection.set_limit(Limit::SQLITE_LIMIT_COLUMN, 300)?;
    super::functions::make_linear(connection, LONGEST_VALUE as usize)?;
    let deadline = Instant::now() + Duration::from(timeout);
    connection.progress_handler(200, Some(move || Instant::now() > deadline))?;
    connection.authorizer(Some(move |context: AuthContext<'_>| {
        let is_allowed = match context.action {
            AuthAction::Select | AuthAction::Recursive => true,
            AuthAction::Function { function_name } => function_name != "load_extension",
            // What a WITH names is in no database.
            AuthAction::Read {
                table_name,
                column_name,
            } => {
                readable
                    .iter()
                    .any(|own| own.eq_ignore_ascii_case(table_name))
                    || column_name.is_empty() && !is_built_in(table_name)
            }
            _ => false,
        };
        if is_allowed {
            Authorization::Allow
        } else {
            Authorization::Deny
        }
    }))
}

fn is_built_in(table: &str) -> bool {
    ["sqlite_", "pragma_", "dbstat"]
        .iter()
        .any(|start| table.to_lowercase().starts_with(start))
}

fn refused(error: rusqlite::Error, timeout: Span) -> Error {
    match (error.sqlite_error_code(), error) {
        (Some(ErrorCode::OperationInterrupted), _) => Error::invalid(format!(
            "the query ran for longer than {timeout} (rgma.timeout)"
        )),
        (
            Some(ErrorCode::SystemIoFailure | ErrorCode::DiskFull | ErrorCode::OutOfMemory),
            error,
        ) => failed(error),
        (_, rusqlite::Error::SqlInputError { msg, .. }) => Error::invalid(msg),
        (_, error) => Error::invalid(error.to_string()),
    }
}

pub(super) fn run(
    mut connection: Connection,
    select: &str,
    readable: Vec<String>,
    timeout: Span,
    max_rows: usize,
) -> Result<ResultSet> {
    confine(&mut connection, readable, timeout).map_err(failed)?;
    let refused = |error| refused(error, timeout);
    let mut statement = connection.prepare(select).map_err(refused)?;
    let columns: Vec<String> = statement.column_names().map(String::from).collect();
    let (mut found, mut rows, mut bytes) = (statement.query([]).map_err(refused)?, Vec::new(), 0);
    while let Some(row) = found.next().map_err(refused)? {
        let cell = |at| match row.get_ref(at).map_err(refused)? {
            ValueRef::Null => Ok(Value::Null),
            ValueRef::Integer(number) => Ok(number.into()),
            ValueRef::Real(number) => Ok(number.into()),
            ValueRef::Text(text) | ValueRef::Blob(text) => {
                bytes += text.len();
                Ok(if bytes > MOST_ANSWER_BYTES {
                    Value::Null
                } else {
                    String::from_utf8_lossy(text).into()
                })
            }
        };
        rows.push((0..columns.len()).map(cell).collect::<Result<_>>()?);
        bytes += 8 * columns.len();
        if rows.len() > max_rows || bytes > MOST_ANSWER_BYTES {
            let limit = if rows.len() > max_rows {
                format!("{max_rows} rows (rgma.max_rows)")
            } else {
                "64 MiB".into()
            };
            return Err(Error::invalid(format!(
                "the answer has more than {limit}; narrow the query, or add LIMIT"
            )));
        }
    }
    Ok(ResultSet { columns, rows })
}

fn with_rows(table: &Definition, rows: &[TableRow]) -> Result<Connection> {
    let (mut connection, name) = (
        Connection::open_in_memory().map_err(failed)?,
        quoted(&table.name),
    );
    load(
        &connection,
        &name,
        table,
        rows.iter().map(Vec::as_slice).zip(0..),
    )
    .map_err(failed)?;
    confine(&mut connection, vec![table.name.clone()], PREDICATE_TIME)
        .map_err(failed)
        .map(|()| connection)
}

/// A predicate is pasted into other SQL. One that stands both bare and in brackets cannot reach out
/// of them.
pub(crate) fn check_predicate(table: &Definition, predicate: &str) -> Result {
    let (connection, name) = (with_rows(table, &[])?, quoted(&table.name));
    for condition in [
        format!("CASE WHEN {predicate}\n THEN 1 END"),
        format!("({predicate}\n)"),
    ] {
        let prepared = connection.prepare(&format!("SELECT 1 FROM {name} WHERE {condition}"));
        let fault = match prepared {
            Ok(statement) if statement.parameter_count() == 0 => continue,
            Ok(_) => "it cannot have parameters".into(),
            Err(error) => refused(error, PREDICATE_TIME).to_string(),
        };
        return Err(Error::invalid(format!(
            "the predicate {predicate} does not fit {}: {fault}",
            table.name
        )));
    }
    Ok(())
}

/// The number of the first row for which the predicate is not true.
pub(crate) fn first_outside(
    table: &Definition,
    predicate: &str,
    rows: &[TableRow],
) -> Result<Option<usize>> {
    let outside = format!(
        "SELECT min(_entry) FROM {} WHERE ({predicate}\n) IS NOT TRUE",
        quoted(&table.name)
    );
    let first = with_rows(table, rows)?.query_row(&outside, [], |row| row.get::<_, Option<i64>>(0));
    first
        .map(|first| first.map(|at| at as usize))
        .map_err(|error| refused(error, PREDICATE_TIME))
}
