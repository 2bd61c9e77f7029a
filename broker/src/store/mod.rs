//! The store, on SQLite or PostgreSQL. Each query is written once, for both.

mod backup;
mod batch;
pub mod codec;
mod moving;
pub mod pooler;
mod postgres;
mod sqlite;

use std::path::PathBuf;

pub use backup::{back_up, restore};
pub use batch::{Batch, Statement, Value};
use futures_util::FutureExt;
pub use moving::move_to_postgres;
use postgres::Postgres;
use sqlite::Sqlite;
use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use sqlx::{Decode, Row as _, Type};

use crate::{Error, ErrorKind, Result, Time};
pub use crate::{row, sql};

/// Numbered from 1, and only ever added to.
const MIGRATIONS: &[&str] = &[
    include_str!("../../migrations/0001.sql"),
    include_str!("../../migrations/0002.sql"),
    include_str!("../../migrations/0003.sql"),
];

const FORMAT: &str = "SELECT count(*) FROM migrations";

/// Those that make a store of this format.
fn migrations_of(format: i64) -> Result<&'static [&'static str]> {
    let known = MIGRATIONS.len();
    let newer = || {
        Error::store(format!(
            "it is in format {format}, from a newer xsieve; this one reads up to {known}"
        ))
    };
    MIGRATIONS.get(..format as usize).ok_or_else(newer)
}

#[derive(Clone)]
pub enum Database {
    /// A data folder.
    Sqlite(PathBuf),
    /// A URL.
    Postgres(String),
}

pub struct Store(Engine);

enum Engine {
    Sqlite(Sqlite),
    Postgres(Postgres),
}

pub enum Row {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

/// A statement as either database's query. Its text is the broker's own; what users wrote is only
/// ever bound.
macro_rules! query {
    ($statement:expr, $dialect:path) => {{
        let statement: $crate::store::Statement = $statement;
        let query = sqlx::query(sqlx::AssertSqlSafe($dialect(&statement.text)));
        statement
            .values
            .into_iter()
            .fold(query, |query, value| match value {
                $crate::store::Value::Integer(number) => query.bind(number),
                $crate::store::Value::Text(text) => query.bind(text),
                $crate::store::Value::Bytes(bytes) => query.bind(bytes),
            })
    }};
}

/// Runs a batch within a transaction of either database.
macro_rules! apply {
    ($connection:expr, $batch:expr, $dialect:path) => {
        async {
            for (statement, is_guard) in $batch.statements {
                let found = match statement.text.starts_with("SELECT") {
                    true => !query!(statement, $dialect)
                        .fetch_all(&mut $connection)
                        .await?
                        .is_empty(),
                    false => {
                        query!(statement, $dialect)
                            .execute(&mut $connection)
                            .await?
                            .rows_affected()
                            > 0
                    }
                };
                if is_guard && !found {
                    return Err($crate::Error::outdated());
                }
            }
            Ok(())
        }
        .await
    };
}

use {apply, query};

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        explain(&error).with_source(error)
    }
}

fn explain(error: &sqlx::Error) -> Error {
    const DEADLOCK: &str = "40P01";
    match error {
        // Another writer made the same row first, or PostgreSQL broke a deadlock.
        sqlx::Error::Database(cause)
            if cause.is_unique_violation() || cause.code().as_deref() == Some(DEADLOCK) =>
        {
            Error::outdated()
        }
        sqlx::Error::Database(cause) => match cause.try_downcast_ref().and_then(sqlite::advice) {
            Some(advice) => Error::store(format!("{}; {advice}", cause.message())),
            None => Error::store(cause.message()),
        },
        sqlx::Error::ColumnDecode { .. }
        | sqlx::Error::ColumnNotFound(_)
        | sqlx::Error::ColumnIndexOutOfBounds { .. } => Error::internal(error),
        // The pool keeps no cause.
        sqlx::Error::PoolTimedOut => Error::store(
            "the database gave no connection in time; it is down, out of reach or overloaded",
        ),
        _ => Error::store(error),
    }
}

impl Row {
    pub fn get<T>(&self, column: usize) -> Result<T>
    where
        T: for<'r> Decode<'r, sqlx::Sqlite>
            + Type<sqlx::Sqlite>
            + for<'r> Decode<'r, sqlx::Postgres>
            + Type<sqlx::Postgres>,
    {
        Ok(match self {
            Self::Sqlite(row) => row.try_get(column)?,
            Self::Postgres(row) => row.try_get(column)?,
        })
    }

    pub fn number(&self, column: usize) -> Result<i64> {
        self.get(column)
    }

    pub fn text(&self, column: usize) -> Result<String> {
        self.get(column)
    }

    pub fn bytes(&self, column: usize) -> Result<Vec<u8>> {
        self.get(column)
    }

    pub fn time(&self, column: usize) -> Result<Time> {
        self.get(column).map(Time)
    }

    pub fn optional_time(&self, column: usize) -> Result<Option<Time>> {
        Ok(self.get::<Option<i64>>(column)?.map(Time))
    }

    pub fn json<T: serde::de::DeserializeOwned>(&self, column: usize) -> Result<T> {
        codec::read_json(self.text(column)?)
    }
}

impl Store {
    pub(crate) async fn open(database: &Database) -> Result<Self> {
        Self::open_with(database, MIGRATIONS).await
    }

    async fn open_with(database: &Database, migrations: &[&'static str]) -> Result<Self> {
        let store = Self(match database {
            Database::Sqlite(folder) => Engine::Sqlite(Sqlite::open(folder).await?),
            Database::Postgres(url) => Engine::Postgres(Postgres::open(url).await?),
        });
        if let Err(error) = crate::retrying(|| store.migrate(migrations)).await {
            store.close().await;
            return Err(error);
        }
        Ok(store)
    }

    async fn migrate(&self, migrations: &[&'static str]) -> Result {
        self.write(sql!(
            "CREATE TABLE IF NOT EXISTS migrations (number BIGINT PRIMARY KEY)"
        ))
        .await?;
        let applied = migrations_of(self.number(sql!(FORMAT)).await?)?.len();
        for (script, number) in migrations.iter().zip(1_usize..).skip(applied) {
            let mut batch = Batch::from(sql!("INSERT INTO migrations (number) VALUES (?)", number));
            script
                .split_terminator(";\n")
                .for_each(|statement| batch.push(sql!(statement)));
            self.write(batch).await?;
        }
        Ok(())
    }

    /// Whether other brokers may be using it too.
    pub fn is_shared(&self) -> bool {
        matches!(self.0, Engine::Postgres(_))
    }

    pub async fn rows(&self, statement: Statement) -> Result<Vec<Row>> {
        match &self.0 {
            Engine::Sqlite(sqlite) => sqlite.rows(statement).await,
            Engine::Postgres(postgres) => postgres.rows(statement).await,
        }
    }

    pub async fn all<T>(
        &self,
        statement: Statement,
        read: impl Fn(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.rows(statement).await?.iter().map(read).collect()
    }

    /// The rows of a statement that ends in `IN`, for any number of values.
    pub async fn rows_among<T: Copy + Into<Value>>(
        &self,
        head: Statement,
        values: &[T],
    ) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        for statement in head.lists(values) {
            rows.extend(self.rows(statement).await?);
        }
        Ok(rows)
    }

    pub async fn row(&self, statement: Statement) -> Result<Option<Row>> {
        Ok(self.rows(statement).await?.into_iter().next())
    }

    pub async fn number(&self, statement: Statement) -> Result<i64> {
        self.row(statement)
            .await?
            .map_or(Ok(0), |row| row.number(0))
    }

    /// Returns once the batch is on disk.
    pub async fn write(&self, batch: impl Into<Batch>) -> Result {
        self.submit(batch.into()).await.await
    }

    /// Returns once no batch that is submitted later can overtake this one, with what awaits its
    /// commit.
    pub(crate) async fn submit(&self, batch: Batch) -> impl Future<Output = Result> + use<> {
        match &self.0 {
            Engine::Sqlite(sqlite) => sqlite.submit(Some(batch)).await.left_future(),
            Engine::Postgres(postgres) => {
                std::future::ready(postgres.write(batch).await).right_future()
            }
        }
    }

    /// Writes a batch whose guards may fail, and says whether they held.
    pub async fn try_write(&self, batch: Batch) -> Result<bool> {
        match self.write(batch).await {
            Err(error) if error.is(ErrorKind::Outdated) => Ok(false),
            other => other.map(|()| true),
        }
    }

    pub(crate) async fn close(&self) {
        match &self.0 {
            Engine::Sqlite(sqlite) => sqlite.close().await,
            Engine::Postgres(postgres) => postgres.pool.close().await,
        }
    }
}
