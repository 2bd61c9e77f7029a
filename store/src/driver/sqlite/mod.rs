//! SQLite: a pool of readers, and one writer that commits whatever batches are waiting together.
//!
//! Both call SQLite directly. An async driver would pass each statement and each row to another
//! thread, which costs more than most statements do.

mod readers;
mod writer;

use std::borrow::Cow;
use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{CachedStatement, Connection, ffi};
use tokio::sync::{mpsc, oneshot};
use xsieve_engine::{Error, Result};

pub use readers::SqliteRow;

use crate::{Batch, Row, Statement, Value, off_thread};
use readers::Readers;
use writer::{Request, Writer};

pub(crate) const FILE: &str = "xsieve.db";
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
const PREPARED_STATEMENTS: usize = 200;

#[derive(Clone)]
pub(crate) struct Sqlite {
    readers: Arc<Readers>,
    writer: mpsc::Sender<Request>,
}

fn dialect(text: &str) -> Cow<'_, str> {
    if !text.contains('{') {
        return text.into();
    }
    text.replace("{serial}", "INTEGER PRIMARY KEY AUTOINCREMENT")
        .replace("{bytes}", "BLOB")
        .replace("{share}", "")
        .replace("{row_id}", "INTEGER PRIMARY KEY")
        .replace("{then_id}", "")
        .replace("{data_as_bytes}", "CAST(data AS BLOB)")
        .into()
}

fn prepare<'c>(
    connection: &'c Connection,
    statement: &Statement,
) -> rusqlite::Result<CachedStatement<'c>> {
    let mut prepared = connection.prepare_cached(&dialect(&statement.text))?;
    for (place, value) in statement.values.iter().enumerate() {
        bind(&mut prepared, place, value)?;
    }
    Ok(prepared)
}

/// Places count from 0.
fn bind(prepared: &mut CachedStatement<'_>, place: usize, value: &Value) -> rusqlite::Result<()> {
    let value = match value {
        Value::Integer(Some(number)) => ValueRef::Integer(*number),
        Value::Text(Some(text)) => ValueRef::Text(text.as_bytes()),
        Value::Bytes(bytes) => ValueRef::Blob(bytes),
        Value::Integer(None) | Value::Text(None) => ValueRef::Null,
    };
    prepared.raw_bind_parameter(place + 1, ToSqlOutput::Borrowed(value))
}

fn closed(cause: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::store("it is closed").with_source(cause)
}

fn explain(cause: rusqlite::Error) -> Error {
    let error = match cause.sqlite_error().map(|error| error.extended_code) {
        // Another writer got in first.
        Some(ffi::SQLITE_CONSTRAINT_UNIQUE | ffi::SQLITE_CONSTRAINT_PRIMARYKEY) => {
            Error::outdated()
        }
        Some(code) => explain_code(code, &cause.to_string()),
        None => Error::store(&cause),
    };
    error.with_source(cause)
}

/// Adds to SQLite's message what an operator can do about it.
pub(super) fn explain_code(extended_code: i32, message: &str) -> Error {
    match advice(extended_code) {
        Some(advice) => Error::store(format!("{message}; {advice}")),
        None => Error::store(message),
    }
}

fn advice(extended_code: i32) -> Option<&'static str> {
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
        let file = folder.join(FILE);
        let readers = Readers::new(file.clone());

        let opened = off_thread(move || Writer::open(&file, lock)).await??;
        let (writer, requests) = mpsc::channel(1024);
        std::thread::Builder::new()
            .name("sqlite-writer".into())
            .spawn(move || opened.serve(requests))
            .map_err(Error::internal_from)?;

        Ok(Self { readers, writer })
    }

    pub async fn rows(&self, statement: Statement) -> Result<Vec<Row>> {
        self.readers.rows(statement).await
    }

    pub async fn rows_at_once(&self, statement: Statement) -> Result<Vec<Row>> {
        self.readers.rows_at_once(statement).await
    }

    pub async fn fold<S: Send + 'static>(
        &self,
        statement: Statement,
        state: S,
        add: impl FnMut(&mut S, Row) -> Result + Send + 'static,
    ) -> Result<S> {
        self.readers.fold(statement, state, add).await
    }

    pub async fn write(&self, batch: Batch) -> Result {
        let (reply, replied) = oneshot::channel();
        // If the writer is gone, `reply` is dropped, and the caller learns of it that way.
        let _ = self.writer.send(Request::Write(batch, reply)).await;

        replied.await.map_err(closed)?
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
