//! SQLite: a pool of readers, and one writer that commits whatever batches are waiting together.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use sqlx::error::DatabaseError;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection, Executor, SqliteConnection, SqlitePool};
use tokio::sync::{mpsc, oneshot};
use xsieve_engine::{Error, ErrorKind, Result};

use super::explain;
use crate::batch::Step;
use crate::{Batch, Row, Statement};

pub(crate) const FILE: &str = "xsieve.db";
const MOST_BATCHES_IN_A_COMMIT: usize = 256;

#[derive(Clone)]
pub(crate) struct Sqlite {
    readers: SqlitePool,
    writer: mpsc::Sender<Request>,
}

enum Request {
    Write(Batch, oneshot::Sender<Result>),
    Close(oneshot::Sender<()>),
}

/// `{whole}` marks an insert that need not be undone alone, as its batch is undone whole. That
/// spares SQLite a copy of every page that it touches.
fn dialect(text: &str) -> String {
    if !text.contains('{') {
        return text.into();
    }
    text.replace("{serial}", "INTEGER PRIMARY KEY AUTOINCREMENT")
        .replace("{bytes}", "BLOB")
        .replace("{share}", "")
        .replace("{whole}", "OR FAIL")
}

/// What an operator can do about it, by SQLite's primary result code.
pub(super) fn advice(error: &sqlx::sqlite::SqliteError) -> Option<&'static str> {
    let extended_code: i32 = error.code()?.parse().ok()?;
    match extended_code & 0xFF {
        5 | 6 => Some("another program is writing to xsieve.db"),
        8 | 14 => Some("check that the data folder and its files can be written"),
        10 | 13 => Some("check that the disk of the data folder has room, and works"),
        11 | 26 => {
            Some("the file is damaged, so move the data folder aside and use `xsieve restore`")
        }
        _ => None,
    }
}

impl Sqlite {
    pub async fn open(folder: &Path) -> Result<Self> {
        let lock = lock(folder)?;
        let options = SqliteConnectOptions::new()
            .filename(folder.join(FILE))
            .busy_timeout(Duration::from_secs(10))
            .disable_statement_logging();

        let writing = options
            .clone()
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .pragma("cache_size", "-16384")
            .pragma("temp_store", "memory")
            .pragma("wal_autocheckpoint", "10000")
            .pragma("journal_size_limit", "50000000");
        let connection = writing.connect().await.map_err(explain)?;
        let (writer, requests) = mpsc::channel(1024);
        tokio::spawn(serve(connection, requests, lock));

        let readers = SqlitePoolOptions::new()
            .max_connections(6)
            .test_before_acquire(false)
            .connect_lazy_with(options.pragma("query_only", "on"));
        Ok(Self { readers, writer })
    }

    pub async fn rows(&self, statement: Statement) -> Result<Vec<Row>> {
        let query = statement.into_query(dialect);
        let rows = query.fetch_all(&self.readers).await.map_err(explain)?;
        Ok(rows.into_iter().map(Row::Sqlite).collect())
    }

    /// Queues a batch behind all that were queued before, and returns what awaits its commit.
    pub async fn submit(&self, batch: Batch) -> impl Future<Output = Result> + use<> {
        let (reply, replied) = oneshot::channel();
        // If the writer is gone, `reply` is dropped, and the caller learns of it that way.
        let _ = self.writer.send(Request::Write(batch, reply)).await;
        let closed = |cause| Error::store("it is closed").with_source(cause);
        async move { replied.await.map_err(closed)? }
    }

    pub async fn close(&self) {
        self.readers.close().await;
        let (reply, replied) = oneshot::channel();
        // These fail only if it is closed already.
        let _ = self.writer.send(Request::Close(reply)).await;
        let _ = replied.await;
    }
}

pub(crate) fn lock(folder: &Path) -> Result<File> {
    try_lock(folder).map_err(|error| match error {
        TryLockError::WouldBlock => Error::store(format!(
            "another xsieve is already using {}",
            folder.display()
        )),
        TryLockError::Error(error) => {
            let cause = format!("cannot use the data folder {}: {error}", folder.display());
            Error::store(cause).with_source(error)
        }
    })
}

/// The folder holds secrets, so only its owner may read it.
fn try_lock(folder: &Path) -> Result<File, TryLockError> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
        .recursive(true)
        .create(folder)
        .map_err(TryLockError::Error)?;
    let file = File::create(folder.join("lock")).map_err(TryLockError::Error)?;
    file.try_lock()?;
    Ok(file)
}

/// This is the writer's task. It holds the lock on the folder for as long as it can write.
async fn serve(
    mut connection: SqliteConnection,
    mut requests: mpsc::Receiver<Request>,
    lock: File,
) {
    let mut waiting = Vec::new();
    let mut closers = Vec::new();
    while closers.is_empty() {
        let count = requests
            .recv_many(&mut waiting, MOST_BATCHES_IN_A_COMMIT)
            .await;
        if count == 0 {
            break;
        }
        let mut batches = Vec::new();
        let mut replies = Vec::new();
        for request in waiting.drain(..) {
            match request {
                Request::Write(batch, reply) => {
                    batches.push(batch);
                    replies.push(reply);
                }
                Request::Close(reply) => closers.push(reply),
            }
        }
        let outcomes = commit_or_roll_back(&mut connection, batches).await;
        for (reply, outcome) in replies.into_iter().zip(outcomes) {
            // The caller may have given up waiting.
            let _ = reply.send(outcome);
        }
    }
    let _ = connection.close().await;
    drop(lock);
    for closer in closers {
        let _ = closer.send(());
    }
}

/// Gives an outcome for each batch.
async fn commit_or_roll_back(
    connection: &mut SqliteConnection,
    batches: Vec<Batch>,
) -> Vec<Result> {
    let count = batches.len();
    let cause = match commit(connection, batches).await {
        Ok(outcomes) => return outcomes,
        Err(cause) => cause,
    };
    // SQLite may already have rolled back by itself.
    let _ = execute(connection, "ROLLBACK").await;
    let error = if cause.is(ErrorKind::Store) {
        cause
    } else {
        Error::internal_from(cause)
    };
    vec![Err(error); count]
}

/// A batch that fails is undone alone, unless the store itself has failed.
async fn commit(connection: &mut SqliteConnection, batches: Vec<Batch>) -> Result<Vec<Result>> {
    let needs_savepoints = batches.len() > 1;
    let mut outcomes = Vec::new();
    execute(connection, "BEGIN IMMEDIATE").await?;
    for batch in batches {
        if needs_savepoints {
            execute(connection, "SAVEPOINT batch").await?;
        }
        let outcome = apply(connection, batch).await;
        match outcome {
            Ok(()) if needs_savepoints => execute(connection, "RELEASE batch").await?,
            Ok(()) => {}
            Err(cause) if cause.is(ErrorKind::Store) => return Err(cause),
            Err(_) if needs_savepoints => {
                execute(connection, "ROLLBACK TO batch; RELEASE batch").await?;
            }
            Err(_) => execute(connection, "ROLLBACK; BEGIN").await?,
        }
        outcomes.push(outcome);
    }
    execute(connection, "COMMIT").await?;
    Ok(outcomes)
}

async fn apply(connection: &mut SqliteConnection, batch: Batch) -> Result {
    for Step {
        statement,
        is_guard,
    } in batch.steps
    {
        let count = count_rows(connection, statement).await.map_err(explain)?;
        if is_guard && count == 0 {
            return Err(Error::outdated());
        }
    }
    Ok(())
}

/// Runs a statement, and says how many rows it selected or changed.
async fn count_rows(connection: &mut SqliteConnection, statement: Statement) -> sqlx::Result<u64> {
    let is_select = statement.is_select();
    let query = statement.into_query(dialect);
    if is_select {
        Ok(query.fetch_all(connection).await?.len() as u64)
    } else {
        Ok(query.execute(connection).await?.rows_affected())
    }
}

async fn execute(connection: &mut SqliteConnection, command: &'static str) -> Result {
    connection.execute(command).await.map_err(explain)?;
    Ok(())
}
