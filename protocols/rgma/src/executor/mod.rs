//! Running queries in an SQLite of their own, which never holds anything of the broker's.
//!
//! The store has each producer's rows as a log. The `cache` is a throwaway copy of them as ordinary
//! tables. For each query, `relation` makes a view of what this reader may see, and the `sandbox`
//! runs the user's SQL on those views.

mod cache;
mod functions;
mod relation;
mod sandbox;

use std::path::Path;
use std::time::Duration;

pub(crate) use relation::{Cached, Merge, QueryTable};
use rusqlite::Connection;
use rusqlite::types::{ToSqlOutput, ValueRef};
pub(crate) use sandbox::{ResultSet, check_predicate, first_outside};
use serde_json::Value;
use tokio::sync::Semaphore;
use xsieve_broker::{Error, Result, Span};

use crate::Rgma;
use crate::schema::Definition;
use crate::sql::{SelectQuery, quoted};

const QUERIES_AT_ONCE: usize = 8;

pub(crate) struct Executor {
    cache: cache::TableCache,
    turns: Semaphore,
}

impl Executor {
    pub fn open(folder: Option<&Path>) -> Result<Self> {
        Ok(Self {
            cache: cache::TableCache::open(folder)?,
            turns: Semaphore::new(QUERIES_AT_ONCE),
        })
    }
}

impl Rgma {
    pub(crate) async fn execute(
        &self,
        select: &SelectQuery,
        relations: Vec<QueryTable>,
        max_rows: usize,
    ) -> Result<ResultSet> {
        let (timeout, rgma, select) = (self.settings.timeout, self.clone(), select.clone());
        let turn =
            tokio::time::timeout(Duration::from(timeout), self.executor.turns.acquire()).await;
        let turn =
            turn.map_err(|_| Error::throttled("too many queries are running", Span::seconds(2)))?;
        // The thread goes on if the caller gives up, so it is the thread that gives the turn back.
        turn.map_err(Error::internal)?.forget();
        xsieve_broker::off_thread(move || {
            let run = || {
                let cache = &rgma.executor.cache;
                let connection = cache
                    .connect(relations.iter().any(|own| own.cached.is_some()))
                    .map_err(failed)?;
                let mut readable = Vec::new();
                for relation in relations {
                    readable.extend(relation.install(&connection, cache, &select)?);
                }
                sandbox::run(connection, &select.text, readable, timeout, max_rows)
            };
            let output = run();
            rgma.executor.turns.add_permits(1);
            output
        })
        .await?
    }
}

fn failed(error: rusqlite::Error) -> Error {
    Error::store(format!("the cache of R-GMA's tables failed: {error}"))
}

/// For `CREATE TABLE`.
fn columns_of(table: &Definition) -> String {
    let columns = table
        .all_columns()
        .map(|(name, kind)| format!("{} {}", quoted(name), kind.affinity()));
    columns.collect::<Vec<_>>().join(", ")
}

fn placeholders(count: usize) -> String {
    vec!["?"; count].join(",")
}

fn bound(cell: &Value) -> ToSqlOutput<'_> {
    ToSqlOutput::Borrowed(match cell {
        Value::String(text) => ValueRef::Text(text.as_bytes()),
        _ => cell
            .as_i64()
            .map(ValueRef::Integer)
            .or(cell.as_f64().map(ValueRef::Real))
            .unwrap_or(ValueRef::Null),
    })
}

/// Fills a table whose columns are a row's and then one number.
fn load<'r>(
    connection: &Connection,
    name: &str,
    table: &Definition,
    rows: impl Iterator<Item = (&'r [Value], i64)>,
) -> rusqlite::Result<()> {
    connection.execute_batch(&format!(
        "BEGIN; CREATE TEMP TABLE {name} ({}, _entry INT)",
        columns_of(table)
    ))?;
    let mut insert = connection.prepare(&format!(
        "INSERT INTO {name} VALUES ({})",
        placeholders(table.width() + 1)
    ))?;
    for (row, entry) in rows {
        insert.execute(rusqlite::params_from_iter(
            row.iter().map(bound).chain([entry.into()]),
        ))?;
    }
    connection.execute_batch("COMMIT")
}
