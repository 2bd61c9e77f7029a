//! One way to talk to PostgreSQL, MariaDB or MySQL, and SQLite, in which every value is text.
//!
//! On PostgreSQL nothing outlasts a transaction, since a pooler may lend the session to the watched
//! application next.

use std::time::Duration;

use futures_util::TryStreamExt;
use sqlx::mysql::{MySqlConnection, MySqlRow};
use sqlx::postgres::{PgConnection, PgRow};
use sqlx::sqlite::{SqliteConnection, SqliteRow};
use sqlx::{AssertSqlSafe, Column, Executor, Row, SqlSafeStr, ValueRef};
use xsieve_broker::{Error, Result};
use xsieve_formats::text;

use super::dialect::Dialect;

/// One snapshot serves all its queries, and unlike a serializable one it cannot make a writer fail.
///
/// A SQL_ASCII database holds any bytes, and the server would refuse to send as UTF-8 those that
/// are not.
const BEGIN_READING: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; \
    SET LOCAL idle_in_transaction_session_timeout = '10s'; \
    SELECT set_config('client_encoding', 'SQL_ASCII', true) \
    WHERE current_setting('server_encoding') = 'SQL_ASCII'";

pub enum SqlConnection {
    Postgres(PgConnection),
    Mysql(MySqlConnection),
    Sqlite(SqliteConnection),
}

pub(super) type TextRow = Vec<Option<String>>;

/// It is called with the names of a row's columns, and the bytes of its values.
pub(super) type RowVisitor<'v> = dyn FnMut(&[&str], &[Option<&[u8]>]) -> Result + Send + 'v;

/// The three drivers share no trait object, so the same code is written out for each.
#[macro_export]
macro_rules! on_any {
    ($connection:expr, $driver:ident => $work:expr) => {
        match $connection {
            $crate::SqlConnection::Postgres($driver) => $work,
            $crate::SqlConnection::Mysql($driver) => $work,
            $crate::SqlConnection::Sqlite($driver) => $work,
        }
    };
}

/// A row whose values can be had as the database prints them.
trait Printed {
    fn printed(&self, column: usize) -> Result<Option<&[u8]>, sqlx::Error>;
}

impl Printed for PgRow {
    fn printed(&self, column: usize) -> Result<Option<&[u8]>, sqlx::Error> {
        let value = self.try_get_raw(column)?;
        if value.is_null() {
            return Ok(None);
        }
        value.as_bytes().map(Some).map_err(sqlx::Error::Decode)
    }
}

impl Printed for MySqlRow {
    fn printed(&self, column: usize) -> Result<Option<&[u8]>, sqlx::Error> {
        self.try_get_unchecked(column)
    }
}

impl Printed for SqliteRow {
    fn printed(&self, column: usize) -> Result<Option<&[u8]>, sqlx::Error> {
        self.try_get_unchecked(column)
    }
}

/// A refusal is given in the database's own words, without the driver's.
pub(super) fn failure_of(error: sqlx::Error) -> Error {
    let message = match error.as_database_error() {
        Some(refusal) => refusal.message().into(),
        None => error.to_string(),
    };
    Error::unavailable(message).with_source(error)
}

/// Gives the first values of a row, with no text for a null.
pub(super) fn texts<const N: usize>(values: TextRow) -> [String; N] {
    let mut values = values.into_iter();
    std::array::from_fn(|_| values.next().flatten().unwrap_or_default())
}

impl SqlConnection {
    pub(super) fn dialect(&self) -> Dialect {
        match self {
            Self::Postgres(_) => Dialect::Postgres,
            Self::Mysql(_) => Dialect::Mysql,
            Self::Sqlite(_) => Dialect::Sqlite,
        }
    }

    /// After a failure before `end_reading`, the connection must be dropped, which ends the
    /// transaction.
    pub async fn begin_reading(&mut self) -> Result {
        match self {
            Self::Postgres(_) => self.execute(BEGIN_READING).await,
            _ => Ok(()),
        }
    }

    pub async fn end_reading(&mut self) -> Result {
        match self {
            // Unlike a commit, this also undoes whatever a query has set for the session.
            Self::Postgres(_) => self.execute("ROLLBACK").await,
            _ => Ok(()),
        }
    }

    /// A server goes on with a query whose client has given up, so it must be told when to stop. A
    /// stricter limit of its own stays.
    pub async fn limit_time(&mut self, limit: Duration) -> Result {
        let millis = limit.as_millis().clamp(1, i32::MAX as u128);
        let seconds = millis.div_ceil(1000);
        let statement = match self {
            Self::Postgres(_) => format!(
                "SELECT set_config(name, '{millis}', true) FROM pg_settings \
                WHERE name = 'statement_timeout' AND setting::bigint NOT BETWEEN 1 AND {millis}"
            ),
            // Only MariaDB reads the first comment, and only MySQL the second.
            Self::Mysql(_) => format!(
                "SET /*M! max_statement_time = \
                    least(coalesce(nullif(@@max_statement_time, 0), {seconds}), {seconds}) */ \
                /*!50708 max_execution_time = \
                    CAST(least(coalesce(nullif(@@max_execution_time, 0), {millis}), {millis}) \
                    AS UNSIGNED) */"
            ),
            Self::Sqlite(_) => return Ok(()),
        };
        self.execute(&statement).await
    }

    pub async fn set_timezone(&mut self, timezone: &str) -> Result {
        let timezone = self.dialect().text(timezone);
        let statement = match self {
            Self::Postgres(_) => format!("SET LOCAL timezone = {timezone}"),
            Self::Mysql(_) => format!("SET time_zone = {timezone}"),
            Self::Sqlite(_) => return Err(Error::invalid("SQLite has no such setting")),
        };
        self.execute(&statement).await
    }

    pub async fn execute(&mut self, sql: &str) -> Result {
        self.each_row(sql, &mut |_, _| Ok(())).await
    }

    pub(super) async fn rows(&mut self, sql: &str) -> Result<Vec<TextRow>> {
        let mut rows = Vec::new();
        let as_text = |value: &Option<&[u8]>| value.map(|bytes| text::lossy(bytes).into_owned());
        let mut keep = |_: &[&str], values: &[Option<&[u8]>]| {
            rows.push(values.iter().map(as_text).collect());
            Ok(())
        };
        self.each_row(sql, &mut keep).await?;
        Ok(rows)
    }

    /// Gives the first value of a query's only row, or no text if there is none.
    pub async fn value(&mut self, sql: &str) -> Result<String> {
        let row = self.rows(sql).await?.pop();
        let [value] = texts(row.unwrap_or_default());
        Ok(value)
    }

    /// Fails if it is not one statement that the server understands.
    pub async fn check(&mut self, sql: &str) -> Result {
        let sql = AssertSqlSafe(sql.to_owned()).into_sql_str();
        on_any!(self, driver => {
            driver.prepare(sql).await.map_err(failure_of)?;
        });
        Ok(())
    }

    pub(super) async fn each_row(&mut self, sql: &str, visit: &mut RowVisitor<'_>) -> Result {
        let query = sqlx::raw_sql(AssertSqlSafe(sql.to_owned()));
        on_any!(self, driver => {
            let mut rows = driver.fetch(query);
            while let Some(row) = rows.try_next().await.map_err(failure_of)? {
                let names: Vec<&str> = row.columns().iter().map(Column::name).collect();
                let mut values = Vec::with_capacity(names.len());
                for column in 0..names.len() {
                    values.push(row.printed(column).map_err(failure_of)?);
                }
                visit(&names, &values)?;
            }
        });
        Ok(())
    }
}
