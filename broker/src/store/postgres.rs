//! PostgreSQL: a transaction for each batch. The server itself shares the flushes of concurrent
//! commits.

use std::fmt::Write;
use std::time::Duration;

use sqlx::postgres::PgPoolOptions;
use sqlx::{ConnectOptions, Connection, PgPool};

use super::{Batch, Row, Statement, apply, pooler, query};
use crate::Result;

/// Without the time-out, a node that hangs within a transaction would keep its locks, and stop all
/// the others.
const BEGIN: &str = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s'";

pub(super) struct Postgres {
    pub pool: PgPool,
    /// The server is behind a pooler, so each transaction may get another session.
    is_pooled: bool,
}

pub(super) fn dialect(text: &str) -> String {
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
        let mut options = pooler::postgres_options(url)?;
        // Connecting once outside the pool gives the real cause instead of a time-out.
        let mut first = options.connect().await?;
        let is_pooled = pooler::is_pooled(&mut first).await?;
        first.close().await?;
        if is_pooled {
            // Without a cache, statements are prepared under no name.
            options = options.statement_cache_capacity(0);
        }
        let limits = PgPoolOptions::new()
            .max_connections(16)
            .acquire_timeout(Duration::from_secs(5));
        Ok(Self {
            pool: limits.connect_lazy_with(options),
            is_pooled,
        })
    }

    pub async fn rows(&self, statement: Statement) -> Result<Vec<Row>> {
        let query = query!(statement, dialect);
        let rows = if self.is_pooled {
            // Preparing and running are two exchanges, which only a transaction keeps in one
            // session.
            let mut transaction = self.pool.begin_with(BEGIN).await?;
            let rows = query.fetch_all(&mut *transaction).await?;
            transaction.commit().await?;
            rows
        } else {
            query.fetch_all(&self.pool).await?
        };
        Ok(rows.into_iter().map(Row::Postgres).collect())
    }

    pub async fn write(&self, batch: Batch) -> Result {
        let mut transaction = self.pool.begin_with(BEGIN).await?;
        match apply!(*transaction, batch, dialect) {
            Ok(()) => Ok(transaction.commit().await?),
            Err(error) => transaction
                .rollback()
                .await
                .map_err(Into::into)
                .and(Err(error)),
        }
    }
}
