//! PostgreSQL: a transaction for each batch. The server itself shares the flushes of concurrent commits.

use std::fmt::Write;
use std::time::Duration;

use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Executor, PgPool};

use super::{Batch, Row, Statement, apply, query};
use crate::Result;

/// Otherwise a node that hangs within a transaction would keep its locks, and stop all the others.
const LET_GO: &str = "SET idle_in_transaction_session_timeout = '10s'";

pub(super) struct Postgres(pub PgPool);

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
        let options = url.parse::<PgConnectOptions>()?.disable_statement_logging();
        // Connecting once outside the pool gives the real cause instead of a time-out.
        sqlx::Connection::close(options.connect().await?).await?;
        Ok(Self(
            PgPoolOptions::new()
                .max_connections(16)
                .acquire_timeout(Duration::from_secs(5))
                .after_connect(|connection, _| Box::pin(async { connection.execute(LET_GO).await.map(drop) }))
                .connect_lazy_with(options),
        ))
    }

    pub async fn rows(&self, statement: Statement) -> Result<Vec<Row>> {
        Ok(query!(statement, dialect).fetch_all(&self.0).await?.into_iter().map(Row::Postgres).collect())
    }

    pub async fn write(&self, batch: Batch) -> Result {
        let mut transaction = self.0.begin().await?;
        match apply!(*transaction, batch, dialect) {
            Ok(()) => Ok(transaction.commit().await?),
            Err(error) => transaction.rollback().await.map_err(Into::into).and(Err(error)),
        }
    }
}
