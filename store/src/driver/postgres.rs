//! PostgreSQL: a transaction for each batch. The server itself shares the flushes of concurrent
//! commits.

use std::fmt::Write;
use std::time::Duration;

use futures_util::TryStreamExt;
use sqlx::postgres::{PgArguments, PgPoolOptions, PgRow};
use sqlx::query::Query;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, PgConnection, PgPool};
use xsieve_engine::{Error, Result};

use super::{explain, pooler};
use crate::batch::Step;
use crate::{Batch, Row, Statement, Value};

/// Without the time-out, a node that hangs within a transaction would keep its locks, and stop all
/// the others.
const BEGIN: &str = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s'";

#[derive(Clone)]
pub(crate) struct Postgres {
    pub pool: PgPool,
    /// The server is behind a pooler, so each transaction may get another session.
    is_pooled: bool,
}

fn dialect(text: &str) -> String {
    let text = text
        .replace("{serial}", "BIGSERIAL PRIMARY KEY")
        .replace("{bytes}", "BYTEA")
        .replace("{share}", "FOR SHARE")
        .replace("{row_id}", "BIGINT PRIMARY KEY")
        .replace("{then_id}", ", id")
        .replace("{data_as_bytes}", "convert_to(data, 'UTF8')");
    let mut pieces = text.split('?');
    let mut numbered = pieces.next().unwrap_or_default().to_owned();
    for (piece, number) in pieces.zip(1..) {
        let _ = write!(numbered, "${number}{piece}");
    }
    numbered
}

impl Postgres {
    pub async fn open(url: &str) -> Result<Self> {
        Self::connect(url).await.map_err(explain)
    }

    async fn connect(url: &str) -> sqlx::Result<Self> {
        let mut options = pooler::postgres_options(url)?;
        // Connecting once outside the pool gives the real cause instead of a time-out.
        let mut first = options.connect().await?;
        let is_pooled = pooler::is_pooled(&mut first).await?;
        first.close().await?;
        if is_pooled {
            // Without a cache, statements are prepared under no name.
            options = options.statement_cache_capacity(0);
        }
        let pool = PgPoolOptions::new()
            .max_connections(16)
            .acquire_timeout(Duration::from_secs(5))
            .connect_lazy_with(options);
        Ok(Self { pool, is_pooled })
    }

    pub async fn rows(&self, statement: Statement) -> Result<Vec<Row>> {
        let rows = self.fetch(statement).await.map_err(explain)?;
        Ok(rows.into_iter().map(Row::Postgres).collect())
    }

    async fn fetch(&self, statement: Statement) -> sqlx::Result<Vec<PgRow>> {
        let query = query_of(statement);
        if !self.is_pooled {
            return query.fetch_all(&self.pool).await;
        }
        // Preparing and running are two exchanges, which only a transaction keeps in one session.
        let mut transaction = self.pool.begin_with(BEGIN).await?;
        let rows = query.fetch_all(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(rows)
    }

    pub async fn fold<S>(
        &self,
        statement: Statement,
        mut state: S,
        mut add: impl FnMut(&mut S, Row) -> Result,
    ) -> Result<S> {
        // The transaction keeps preparing and running in one session of a pooler.
        let mut transaction = self.pool.begin_with(BEGIN).await.map_err(explain)?;
        let mut rows = query_of(statement).fetch(&mut *transaction);
        while let Some(row) = rows.try_next().await.map_err(explain)? {
            add(&mut state, Row::Postgres(row))?;
        }
        drop(rows);
        transaction.commit().await.map_err(explain)?;
        Ok(state)
    }

    pub async fn write(&self, batch: Batch) -> Result {
        let mut transaction = self.pool.begin_with(BEGIN).await.map_err(explain)?;
        if let Err(error) = apply(&mut transaction, batch).await {
            transaction.rollback().await.map_err(explain)?;
            return Err(error);
        }
        transaction.commit().await.map_err(explain)
    }
}

/// Runs a batch within the connection's open transaction.
pub(crate) async fn apply(connection: &mut PgConnection, batch: Batch) -> Result {
    for step in batch.steps {
        match step {
            Step::Run(statement) => {
                count_rows(connection, statement).await?;
            }
            Step::Guard(statement) => {
                if count_rows(connection, statement).await? == 0 {
                    return Err(Error::outdated());
                }
            }
            Step::Insert(insertion) => {
                for statement in insertion.into_statements() {
                    count_rows(connection, statement).await?;
                }
            }
        }
    }
    Ok(())
}

/// Runs a statement, and says how many rows it selected or changed.
async fn count_rows(connection: &mut PgConnection, statement: Statement) -> Result<u64> {
    let outcome = query_of(statement).execute(connection).await;
    Ok(outcome.map_err(explain)?.rows_affected())
}

fn query_of(statement: Statement) -> Query<'static, sqlx::Postgres, PgArguments> {
    let mut query = sqlx::query(AssertSqlSafe(dialect(&statement.text)));
    for value in statement.values {
        query = match value {
            Value::Integer(number) => query.bind(number),
            Value::Text(text) => query.bind(text),
            Value::Bytes(bytes) => query.bind(bytes),
        };
    }
    query
}
