//! SQLite's one writer: a thread that commits together whatever batches are waiting.

use std::fs::File;
use std::path::Path;

use rusqlite::Connection;
use tokio::sync::{mpsc, oneshot};
use xsieve_engine::{Error, ErrorKind, Result};

use super::{BUSY_TIMEOUT, PREPARED_STATEMENTS, bind, dialect, explain, prepare};
use crate::batch::{Insertion, Step};
use crate::{Batch, Statement, Value};

const MOST_BATCHES_IN_A_COMMIT: usize = 256;

const SETTINGS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; \
    PRAGMA cache_size = -16384; PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 10000; \
    PRAGMA journal_size_limit = 50000000";

pub(super) enum Request {
    Write(Batch, oneshot::Sender<Result>),
    Close(oneshot::Sender<()>),
}

pub(super) struct Writer {
    connection: Connection,
    /// The folder stays locked for as long as this can write.
    _lock: File,
}

/// Why a batch did not go through.
struct Failure {
    cause: Error,
    /// Some of it may have taken effect.
    must_be_undone: bool,
}

impl Writer {
    pub fn open(file: &Path, lock: File) -> Result<Self> {
        let connection = Connection::open(file).map_err(explain)?;
        connection.busy_timeout(BUSY_TIMEOUT).map_err(explain)?;
        connection.execute_batch(SETTINGS).map_err(explain)?;
        connection.set_prepared_statement_cache_capacity(PREPARED_STATEMENTS);
        Ok(Self {
            connection,
            _lock: lock,
        })
    }

    /// Blocks until it is asked to close, or nobody is left to ask.
    pub fn serve(self, mut requests: mpsc::Receiver<Request>) {
        let mut waiting = Vec::new();
        let mut closers = Vec::new();
        while closers.is_empty()
            && requests.blocking_recv_many(&mut waiting, MOST_BATCHES_IN_A_COMMIT) > 0
        {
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

            for (reply, outcome) in replies.into_iter().zip(self.commit_all(&batches)) {
                // The caller may have given up waiting.
                let _ = reply.send(outcome);
            }
        }

        drop(self);
        for closer in closers {
            let _ = closer.send(());
        }
    }

    /// Gives an outcome for each batch.
    fn commit_all(&self, batches: &[Batch]) -> Vec<Result> {
        let mut outcomes = Vec::new();
        while outcomes.len() < batches.len() {
            match self.commit_some(&batches[outcomes.len()..]) {
                Ok(more) => outcomes.extend(more),
                Err(cause) => {
                    // SQLite may already have rolled back by itself.
                    let _ = self.execute("ROLLBACK");
                    let error = if cause.is(ErrorKind::Store) {
                        cause
                    } else {
                        Error::internal_from(cause)
                    };
                    outcomes.resize(batches.len(), Err(error));
                }
            }
        }
        outcomes
    }

    /// Makes one transaction, which ends early at a batch that fails half way.
    ///
    /// A savepoint could undo that batch alone, but would copy every page that any batch touches.
    /// Nearly all failures are those of a guard that comes first, and leave nothing to undo.
    fn commit_some(&self, batches: &[Batch]) -> Result<Vec<Result>> {
        let mut outcomes = Vec::new();
        self.execute("BEGIN IMMEDIATE")?;
        for batch in batches {
            let Err(failure) = self.apply(batch) else {
                outcomes.push(Ok(()));
                continue;
            };
            if failure.cause.is(ErrorKind::Store) {
                return Err(failure.cause);
            }

            outcomes.push(Err(failure.cause));
            if failure.must_be_undone {
                self.start_again(batches, &outcomes)?;
                break;
            }
        }
        self.execute("COMMIT")?;
        Ok(outcomes)
    }

    /// Leaves in the transaction just the batches that have gone through.
    fn start_again(&self, batches: &[Batch], outcomes: &[Result]) -> Result {
        self.execute("ROLLBACK")?;
        self.execute("BEGIN IMMEDIATE")?;
        for (batch, outcome) in batches.iter().zip(outcomes) {
            if outcome.is_ok() {
                self.apply(batch).map_err(|failure| failure.cause)?;
            }
        }
        Ok(())
    }

    fn apply(&self, batch: &Batch) -> Result<(), Failure> {
        let mut has_written = false;
        let unknown_effect = |cause| Failure {
            cause: explain(cause),
            must_be_undone: true,
        };
        for step in &batch.steps {
            match step {
                Step::Insert(insertion) => self.insert(insertion).map_err(unknown_effect)?,
                Step::Run(statement) => {
                    self.count_rows(statement).map_err(unknown_effect)?;
                }
                Step::Guard(statement) => {
                    if self.count_rows(statement).map_err(unknown_effect)? == 0 {
                        return Err(Failure {
                            cause: Error::outdated(),
                            must_be_undone: has_written,
                        });
                    }
                }
            }
            let only_reads = matches!(step, Step::Guard(guard) if is_select(guard));
            has_written |= !only_reads;
        }
        Ok(())
    }

    /// The rows go one by one. A statement with several would first copy every page that it touches,
    /// in case it had to be undone alone.
    fn insert(&self, insertion: &Insertion) -> rusqlite::Result<()> {
        let text = insertion.text_with(&tuple_for(insertion));
        let mut prepared = self.connection.prepare_cached(&dialect(&text))?;
        let mut previous: &[Value] = &[];
        for row in insertion.values.chunks(insertion.columns) {
            for (place, value) in row.iter().enumerate() {
                // A value stays bound, and many columns repeat.
                let is_bound = previous
                    .get(place)
                    .is_some_and(|bound| is_same(bound, value));
                if !is_bound {
                    bind(&mut prepared, place, value)?;
                }
            }
            prepared.raw_execute()?;
            previous = row;
        }
        Ok(())
    }

    /// Runs a statement, and says how many rows it selected or changed.
    fn count_rows(&self, statement: &Statement) -> rusqlite::Result<u64> {
        let mut prepared = prepare(&self.connection, statement)?;
        let mut selected = 0;
        let mut rows = prepared.raw_query();
        while rows.next()?.is_some() {
            selected += 1;
        }
        if is_select(statement) {
            return Ok(selected);
        }
        Ok(self.connection.changes())
    }

    fn execute(&self, command: &str) -> Result {
        let mut prepared = self.connection.prepare_cached(command).map_err(explain)?;
        prepared.raw_execute().map_err(explain)?;
        Ok(())
    }
}

/// An empty text has no real address, and some processors take 200 ns to compare no bytes there. An
/// index makes twenty such comparisons for a row of the empty scope, so SQLite is made to copy it.
fn tuple_for(insertion: &Insertion) -> String {
    let mut places = vec!["?"; insertion.columns];
    for row in insertion.values.chunks(insertion.columns) {
        for (place, value) in places.iter_mut().zip(row) {
            if is_empty_text(value) {
                *place = "? || ''";
            }
        }
    }
    format!("({})", places.join(","))
}

fn is_empty_text(value: &Value) -> bool {
    matches!(value, Value::Text(Some(text)) if text.is_empty())
}

fn is_same(one: &Value, other: &Value) -> bool {
    (is_empty_text(one) && is_empty_text(other)) || one == other
}

fn is_select(statement: &Statement) -> bool {
    statement.text.starts_with("SELECT")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sql;

    #[test]
    fn a_batch_that_fails_half_way_is_undone_alone() {
        let folder = tempfile::tempdir().unwrap();
        let lock = super::super::lock(folder.path()).unwrap();
        let writer = Writer::open(&folder.path().join("db"), lock).unwrap();
        writer
            .execute("CREATE TABLE t (n BIGINT PRIMARY KEY)")
            .unwrap();

        let insert = |number: i64| sql!("INSERT INTO t VALUES (?)", number);
        let never = || sql!("SELECT 1 FROM t WHERE n < 0");
        let mut fails_late = Batch::from(insert(2));
        fails_late.guard(never());
        let mut fails_first = Batch::guarded(never());
        fails_first.push(insert(4));
        let mut repeats_a_key = Batch::from(insert(8));
        repeats_a_key.push(insert(1));
        let batches = [
            insert(1).into(),
            fails_first,
            fails_late,
            insert(16).into(),
            repeats_a_key,
        ];

        let outcomes = writer.commit_all(&batches);
        let went_through: Vec<bool> = outcomes.iter().map(Result::is_ok).collect();
        assert_eq!(went_through, [true, false, false, true, false]);
        let check = sql!("SELECT sum(n) FROM t HAVING sum(n) = 17");
        assert_eq!(writer.count_rows(&check).unwrap(), 1);
    }
}
