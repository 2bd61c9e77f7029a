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

use super::dialect::Dialect;

/// One snapshot serves all its queries, and unlike a serializable one it cannot make a writer fail.
///
/// A SQL_ASCII database holds any bytes, and the server would refuse to send as UTF-8 those that
/// are not.
const BEGIN_READING: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; \
    SET LOCAL idle_in_transaction_session_timeout = '10s'; \
    SELECT set_config('client_encoding', 'SQL_ASCII', true) WHERE current_setting('server_encoding') = 'SQL_ASCII'";

pub(super) enum Connection {
    Postgres(PgConnection),
    Mysql(MySqlConnection),
    Sqlite(SqliteConnection),
}

pub(super) type Values = Vec<Option<String>>;

macro_rules! on_any {
    ($connection:expr, $own:ident => $work:expr) => {
        match $connection {
            Connection::Postgres($own) => $work,
            Connection::Mysql($own) => $work,
            Connection::Sqlite($own) => $work,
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

pub(super) fn explain(error: sqlx::Error) -> String {
    error
        .as_database_error()
        .map_or_else(|| error.to_string(), |own| own.message().into())
}

pub(super) fn lossy_text(bytes: &[u8]) -> String {
    xsieve_formats::text::lossy(bytes).into()
}

/// The first values of a row, with no text for a null.
pub(super) fn texts<const N: usize>(values: Values) -> [String; N] {
    let mut values = values.into_iter();
    std::array::from_fn(|_| values.next().flatten().unwrap_or_default())
}

impl Connection {
    pub fn dialect(&self) -> Dialect {
        match self {
            Self::Postgres(_) => Dialect::Postgres,
            Self::Mysql(_) => Dialect::Mysql,
            Self::Sqlite(_) => Dialect::Sqlite,
        }
    }

    /// After a failure before `end_reading`, the connection must be dropped, which ends the
    /// transaction.
    pub async fn begin_reading(&mut self) -> Result<(), String> {
        match self {
            Self::Postgres(_) => self.execute(BEGIN_READING).await,
            _ => Ok(()),
        }
    }

    pub async fn end_reading(&mut self) -> Result<(), String> {
        match self {
            // Unlike a commit, this also undoes whatever a query has set for the session.
            Self::Postgres(_) => self.execute("ROLLBACK").await,
            _ => Ok(()),
        }
    }

    /// A server goes on with a query whose client has given up, so it must be told when to stop. A
    /// stricter limit of its own stays.
    pub async fn limit_time(&mut self, limit: Duration) -> Result<(), String> {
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
                    CAST(least(coalesce(nullif(@@max_execution_time, 0), {millis}), {millis}) AS UNSIGNED) */"
            ),
            Self::Sqlite(_) => return Ok(()),
        };
        self.execute(&statement).await
    }

    pub async fn set_timezone(&mut self, timezone: &str) -> Result<(), String> {
        let timezone = self.dialect().text(timezone);
        let statement = match self {
            Self::Postgres(_) => format!("SET LOCAL timezone = {timezone}"),
            Self::Mysql(_) => format!("SET time_zone = {timezone}"),
            Self::Sqlite(_) => return Err("SQLite has no such setting".into()),
        };
        self.execute(&statement).await
    }

    pub async fn execute(&mut self, sql: &str) -> Result<(), String> {
        self.rows(sql).await.map(drop)
    }

    pub async fn rows(&mut self, sql: &str) -> Result<Vec<Values>, String> {
        let mut all = Vec::new();
        let keep = |_: &[&str], values| {
            all.push(values);
            Ok(())
        };
        self.each_row(sql, lossy_text, keep).await.map(|()| all)
    }

    /// Fails if it is not one statement that the server understands.
    pub async fn check(&mut self, sql: &str) -> Result<(), String> {
        let sql = AssertSqlSafe(sql.to_owned()).into_sql_str();
        on_any!(self, own => own.prepare(sql).await.map(drop).map_err(explain))
    }

    /// `read` makes a value of the bytes that the server gives.
    pub async fn each_row<T>(
        &mut self,
        sql: &str,
        read: fn(&[u8]) -> T,
        mut take: impl FnMut(&[&str], Vec<Option<T>>) -> Result<(), String> + Send,
    ) -> Result<(), String> {
        on_any!(self, own => {
            let mut rows = own.fetch(sqlx::raw_sql(AssertSqlSafe(sql.to_owned())));
            while let Some(row) = rows.try_next().await.map_err(explain)? {
                let value = |column| row.printed(column).map(|bytes| bytes.map(read));
                let values = (0..row.len()).map(value).collect::<Result<_, _>>().map_err(explain)?;
                take(&row.columns().iter().map(Column::name).collect::<Vec<_>>(), values)?;
            }
        });
        Ok(())
    }
}
