//! PostgreSQL: a transaction for each batch. The server itself shares the flushes of concurrent
//! commits.

use std::fmt::Write;
use std::time::Duration;

use sqlx::postgres::{PgPoolOptions, PgRow};
use sqlx::{ConnectOptions, Connection, PgConnection, PgPool};
use xsieve_engine::{Error, Result};

use super::{explain, pooler};
use crate::batch::Step;
use crate::{Batch, Row, Statement};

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
        .replace("{whole}", "");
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
        let query = statement.into_query(dialect);
        if !self.is_pooled {
            return query.fetch_all(&self.pool).await;
        }
        // Preparing and running are two exchanges, which only a transaction keeps in one session.
        let mut transaction = self.pool.begin_with(BEGIN).await?;
        let rows = query.fetch_all(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(rows)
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
    for Step {
        statement,
        is_guard,
    } in batch.steps
    {
        let query = statement.into_query(dialect);
        // PostgreSQL also counts the rows of a SELECT as affected.
        let outcome = query.execute(&mut *connection).await.map_err(explain)?;
        if is_guard && outcome.rows_affected() == 0 {
            return Err(Error::outdated());
        }
    }
    Ok(())
}
