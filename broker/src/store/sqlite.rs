//! SQLite: a pool of readers, and one writer that commits whatever batches are waiting together.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection, Executor, SqliteConnection, SqlitePool};
use tokio::sync::{mpsc, oneshot};

use super::{Batch, Row, Statement, apply, query};
use crate::{Error, ErrorKind, Result};

pub(super) const FILE: &str = "xsieve.db";
const MOST_BATCHES_IN_A_COMMIT: usize = 256;

type Reply = oneshot::Sender<Result>;

pub(super) struct Sqlite {
    readers: SqlitePool,
    /// No batch means: close.
    writer: mpsc::Sender<(Option<Batch>, Reply)>,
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
    match sqlx::error::DatabaseError::code(error)?
        .parse::<i32>()
        .ok()?
        & 0xFF
    {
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
        let (writer, queue) = mpsc::channel(1024);
        tokio::spawn(serve(writing.connect().await?, queue, lock));
        let readers = SqlitePoolOptions::new()
            .max_connections(6)
            .test_before_acquire(false);
        Ok(Self {
            readers: readers.connect_lazy_with(options.pragma("query_only", "on")),
            writer,
        })
    }

    pub async fn rows(&self, statement: Statement) -> Result<Vec<Row>> {
        Ok(query!(statement, dialect)
            .fetch_all(&self.readers)
            .await?
            .into_iter()
            .map(Row::Sqlite)
            .collect())
    }

    /// Queues a batch behind all that were queued before, and returns what awaits its commit.
    pub async fn submit(&self, batch: Option<Batch>) -> impl Future<Output = Result> + use<> {
        let (reply, replied) = oneshot::channel();
        // If the writer is gone, so is `reply`.
        let _ = self.writer.send((batch, reply)).await;
        async { replied.await.map_err(|_| Error::store("it is closed"))? }
    }

    pub async fn close(&self) {
        self.readers.close().await;
        let _ = self.submit(None).await.await;
    }
}

pub(super) fn lock(folder: &Path) -> Result<File> {
    try_lock(folder).map_err(|error| match error {
        TryLockError::WouldBlock => Error::store(format!(
            "another xsieve is already using {}",
            folder.display()
        )),
        TryLockError::Error(error) => Error::store(format!(
            "cannot use the data folder {}: {error}",
            folder.display()
        )),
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
    file.try_lock().map(|()| file)
}

async fn serve(
    mut connection: SqliteConnection,
    mut queue: mpsc::Receiver<(Option<Batch>, Reply)>,
    lock: File,
) {
    let (mut waiting, mut closers) = (Vec::new(), Vec::new());
    while closers.is_empty()
        && queue
            .recv_many(&mut waiting, MOST_BATCHES_IN_A_COMMIT)
            .await
            > 0
    {
        let (mut batches, mut replies) = (Vec::new(), Vec::new());
        for (batch, reply) in waiting.drain(..) {
            if batch.is_some() {
                &mut replies
            } else {
                &mut closers
            }
            .push(reply);
            batches.extend(batch);
        }
        let mut outcomes = commit(&mut connection, batches).await.map(Vec::into_iter);
        if outcomes.is_err() {
            // SQLite may already have rolled back by itself.
            let _ = connection.execute("ROLLBACK").await;
        }
        for reply in replies {
            let _ = reply.send(match &mut outcomes {
                Ok(outcomes) => outcomes.next().unwrap_or(Err(Error::outdated())),
                Err(error) if error.is(ErrorKind::Store) => Err(error.clone()),
                Err(error) => Err(Error::internal(error)),
            });
        }
    }
    let _ = connection.close().await;
    drop(lock);
    closers
        .into_iter()
        .for_each(|closer| drop(closer.send(Ok(()))));
}

/// A batch that fails is undone alone.
async fn commit(connection: &mut SqliteConnection, batches: Vec<Batch>) -> Result<Vec<Result>> {
    let is_shared = batches.len() > 1;
    let mut outcomes = Vec::new();
    connection.execute("BEGIN IMMEDIATE").await?;
    for batch in batches {
        if is_shared {
            connection.execute("SAVEPOINT batch").await?;
        }
        let outcome = apply!(*connection, batch, dialect);
        match outcome {
            Err(cause) if cause.is(ErrorKind::Store) => return Err(cause),
            Ok(()) if is_shared => connection.execute("RELEASE batch").await?,
            Err(_) if is_shared => {
                connection
                    .execute("ROLLBACK TO batch; RELEASE batch")
                    .await?
            }
            Err(_) => connection.execute("ROLLBACK; BEGIN").await?,
            Ok(()) => Default::default(),
        };
        outcomes.push(outcome);
    }
    connection.execute("COMMIT").await?;
    Ok(outcomes)
}
