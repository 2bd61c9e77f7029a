//! The open store, and the few ways to read and write it.

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use xsieve_engine::{ErrorKind, Result};

use crate::driver::{Driver, Postgres, Sqlite};
use crate::migrations::{self, MIGRATIONS};
use crate::tables::events::RecentBlocks;
use crate::work::{Work, WorkCounters};
use crate::{Batch, Row, Statement, Value, retrying};

#[derive(Clone)]
pub enum Database {
    /// SQLite keeps its files in this data folder.
    Sqlite(PathBuf),
    /// PostgreSQL is reached at this URL.
    Postgres(String),
}

/// Clones share their connections.
#[derive(Clone)]
pub struct Store {
    pub(crate) driver: Driver,
    pub(crate) recent_events: Arc<RecentBlocks>,
    work: Arc<WorkCounters>,
}

impl Store {
    /// Brings the database to this version's format first.
    pub async fn open(database: &Database) -> Result<Self> {
        Self::open_with(database, MIGRATIONS).boxed().await
    }

    pub(crate) async fn open_with(database: &Database, scripts: &[&'static str]) -> Result<Self> {
        let driver = match database {
            Database::Sqlite(folder) => Driver::Sqlite(Sqlite::open(folder).await?),
            Database::Postgres(url) => Driver::Postgres(Postgres::open(url).await?),
        };
        let store = Self {
            driver,
            recent_events: Arc::default(),
            work: Arc::default(),
        };
        if let Err(error) = retrying(|| migrations::apply(&store, scripts)).await {
            store.close().await;
            return Err(error);
        }
        Ok(store)
    }

    /// Whether other brokers may be using it too.
    pub fn is_shared(&self) -> bool {
        matches!(self.driver, Driver::Postgres(_))
    }

    /// The future is boxed, so that the drivers' large state is no part of every caller's.
    pub fn rows(&self, statement: Statement) -> BoxFuture<'_, Result<Vec<Row>>> {
        let reading = match &self.driver {
            Driver::Sqlite(sqlite) => sqlite.rows(statement).boxed(),
            Driver::Postgres(postgres) => postgres.rows(statement).boxed(),
        };
        self.counting(reading).boxed()
    }

    async fn counting(&self, reading: BoxFuture<'_, Result<Vec<Row>>>) -> Result<Vec<Row>> {
        let rows = reading.await?;
        self.work.count_read(rows.len());
        Ok(rows)
    }

    /// All that this node has asked of the store since it opened it.
    pub fn work(&self) -> Work {
        self.work.totals()
    }

    /// Reads every row of a statement as a value.
    pub async fn all<T>(
        &self,
        statement: Statement,
        read: impl Fn(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let rows = self.rows(statement).await?;
        rows.iter().map(read).collect()
    }

    /// Adds each row of a statement to `state` as it comes, so that only one is in memory. The rows
    /// are all of one moment, and a connection is taken until the last.
    pub async fn fold<S: Send + 'static>(
        &self,
        statement: Statement,
        state: S,
        mut add: impl FnMut(&mut S, &Row) -> Result + Send + 'static,
    ) -> Result<S> {
        let count_and_add = move |(count, state): &mut (usize, S), row: Row| {
            *count += 1;
            add(state, &row)
        };
        let start = (0, state);
        let (count, state) = match &self.driver {
            Driver::Sqlite(sqlite) => sqlite.fold(statement, start, count_and_add).boxed().await?,
            Driver::Postgres(postgres) => {
                postgres
                    .fold(statement, start, count_and_add)
                    .boxed()
                    .await?
            }
        };
        self.work.count_read(count);
        Ok(state)
    }

    /// Reads the first row of a statement as a value, if there is a row.
    pub async fn first<T>(
        &self,
        statement: Statement,
        read: impl FnOnce(&Row) -> Result<T>,
    ) -> Result<Option<T>> {
        let row = self.row(statement).await?;
        row.as_ref().map(read).transpose()
    }

    /// Like [`Self::first`], for a statement that finds one small row by its key. On SQLite that
    /// takes less time than handing it to another thread would.
    pub async fn look_up<T>(
        &self,
        statement: Statement,
        read: impl FnOnce(&Row) -> Result<T>,
    ) -> Result<Option<T>> {
        let rows = match &self.driver {
            Driver::Sqlite(sqlite) => {
                self.counting(sqlite.rows_at_once(statement).boxed())
                    .await?
            }
            Driver::Postgres(_) => self.rows(statement).await?,
        };
        rows.first().map(read).transpose()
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
        let rows = self.rows(statement).await?;
        Ok(rows.into_iter().next())
    }

    /// Whether a statement finds any row.
    pub async fn finds(&self, statement: Statement) -> Result<bool> {
        Ok(self.row(statement).await?.is_some())
    }

    /// The one number that a statement selects, or 0 if it finds no row.
    pub async fn number(&self, statement: Statement) -> Result<i64> {
        match self.row(statement).await? {
            Some(row) => row.first_number(),
            None => Ok(0),
        }
    }

    /// Returns once the batch is on disk.
    pub fn write(&self, batch: impl Into<Batch>) -> BoxFuture<'_, Result> {
        self.write_batch(batch.into())
    }

    fn write_batch(&self, batch: Batch) -> BoxFuture<'_, Result> {
        self.work.count_write(&batch);
        match &self.driver {
            Driver::Sqlite(sqlite) => sqlite.write(batch).boxed(),
            Driver::Postgres(postgres) => postgres.write(batch).boxed(),
        }
    }

    /// Writes a batch whose guards may fail, and says whether they held.
    pub async fn try_write(&self, batch: Batch) -> Result<bool> {
        match self.write(batch).await {
            Ok(()) => Ok(true),
            Err(error) if error.is(ErrorKind::Outdated) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Writes one statement, and says whether it selected or changed a row.
    pub async fn try_guard(&self, statement: Statement) -> Result<bool> {
        self.try_write(Batch::guarded(statement)).await
    }

    pub async fn close(&self) {
        match &self.driver {
            Driver::Sqlite(sqlite) => sqlite.close().await,
            Driver::Postgres(postgres) => postgres.pool.close().await,
        }
    }
}
