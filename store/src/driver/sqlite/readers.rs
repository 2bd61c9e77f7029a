//! SQLite's readers: a few connections, each used by one thread at a time.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rusqlite::types::{FromSql, Value};
use rusqlite::{Connection, OpenFlags};
use tokio::sync::Semaphore;
use xsieve_engine::{Error, Result};

use super::{BUSY_TIMEOUT, PREPARED_STATEMENTS, closed, explain, prepare};
use crate::{Row, Statement, off_thread};

const MOST_READERS: u32 = 8;

type TakeRow<'a> = &'a mut dyn FnMut(Row) -> Result;

pub(super) struct Readers {
    file: PathBuf,
    idle: Mutex<Vec<Connection>>,
    permits: Arc<Semaphore>,
}

pub struct SqliteRow {
    names: Arc<[String]>,
    values: Vec<Value>,
}

impl SqliteRow {
    pub fn place_of(&self, column: &str) -> Result<usize> {
        let place = self.names.iter().position(|name| name == column);
        place.ok_or_else(|| Error::internal(format!("a row has no column {column}")))
    }

    pub fn get<T: FromSql>(&self, place: usize) -> Result<T> {
        let value = self.values.get(place);
        let value = value.ok_or_else(|| Error::internal("a row has too few columns"))?;
        T::column_result(value.into()).map_err(Error::internal_from)
    }
}

impl Readers {
    pub fn new(file: PathBuf) -> Arc<Self> {
        Arc::new(Self {
            file,
            idle: Mutex::default(),
            permits: Arc::new(Semaphore::new(MOST_READERS as usize)),
        })
    }

    pub async fn rows(self: &Arc<Self>, statement: Statement) -> Result<Vec<Row>> {
        self.fold(statement, Vec::new(), keep).await
    }

    pub async fn fold<S: Send + 'static>(
        self: &Arc<Self>,
        statement: Statement,
        mut state: S,
        mut add: impl FnMut(&mut S, Row) -> Result + Send + 'static,
    ) -> Result<S> {
        let permit = self.permits.clone().acquire_owned().await.map_err(closed)?;
        let readers = self.clone();
        let read = move || {
            let _permit = permit;
            let idle = readers.idle().pop();
            let connection = match idle {
                Some(connection) => connection,
                None => readers.connect().map_err(explain)?,
            };
            readers.read_with(connection, &statement, &mut |row| add(&mut state, row))?;
            Ok(state)
        };
        off_thread(read).await?
    }

    /// Runs the statement in the caller's thread, if a connection is idle.
    pub async fn rows_at_once(self: &Arc<Self>, statement: Statement) -> Result<Vec<Row>> {
        if let Ok(_permit) = self.permits.try_acquire() {
            let idle = self.idle().pop();
            if let Some(connection) = idle {
                let mut rows = Vec::new();
                self.read_with(connection, &statement, &mut |row| keep(&mut rows, row))?;
                return Ok(rows);
            }
        }
        self.rows(statement).await
    }

    pub async fn close(&self) {
        // This fails only if they are closed already.
        let _all = self.permits.acquire_many(MOST_READERS).await;
        self.permits.close();
        self.idle().clear();
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn connect(&self) -> rusqlite::Result<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&self.file, flags)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.execute_batch("PRAGMA query_only = ON")?;
        connection.set_prepared_statement_cache_capacity(PREPARED_STATEMENTS);
        Ok(connection)
    }

    fn read_with(
        &self,
        connection: Connection,
        statement: &Statement,
        take: TakeRow<'_>,
    ) -> Result {
        let outcome = read(&connection, statement, take);
        self.idle().push(connection);
        outcome
    }
}

fn keep(rows: &mut Vec<Row>, row: Row) -> Result {
    rows.push(row);
    Ok(())
}

fn read(connection: &Connection, statement: &Statement, take: TakeRow<'_>) -> Result {
    let mut prepared = prepare(connection, statement).map_err(explain)?;
    let mut names: Option<Arc<[String]>> = None;
    let mut found = prepared.raw_query();
    while let Some(row) = found.next().map_err(explain)? {
        let names = names.get_or_insert_with(|| {
            let names = row.as_ref().column_names();
            names.into_iter().map(String::from).collect()
        });
        let values = (0..names.len()).map(|place| row.get(place));
        take(Row::Sqlite(SqliteRow {
            names: names.clone(),
            values: values.collect::<rusqlite::Result<_>>().map_err(explain)?,
        }))?;
    }
    Ok(())
}
