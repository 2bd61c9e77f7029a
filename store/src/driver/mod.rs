//! The two databases, and what their drivers share.

pub mod pooler;
pub(crate) mod postgres;
pub(crate) mod sqlite;

pub(crate) use postgres::Postgres;
pub(crate) use sqlite::Sqlite;
use sqlx::query::Query;
use sqlx::{AssertSqlSafe, Database, Encode, Type};
use xsieve_engine::Error;

use crate::{Statement, Value};

/// This is PostgreSQL's code for a transaction that it ended to break a deadlock.
const DEADLOCK: &str = "40P01";

#[derive(Clone)]
pub(crate) enum Driver {
    Sqlite(Sqlite),
    Postgres(Postgres),
}

impl Statement {
    fn is_select(&self) -> bool {
        self.text.starts_with("SELECT")
    }

    /// `dialect` rewrites the text for the database.
    fn into_query<DB>(self, dialect: fn(&str) -> String) -> Query<'static, DB, DB::Arguments>
    where
        DB: Database,
        Option<i64>: Encode<'static, DB> + Type<DB>,
        Option<String>: Encode<'static, DB> + Type<DB>,
        Vec<u8>: Encode<'static, DB> + Type<DB>,
    {
        let mut query = sqlx::query(AssertSqlSafe(dialect(&self.text)));
        for value in self.values {
            query = match value {
                Value::Integer(number) => query.bind(number),
                Value::Text(text) => query.bind(text),
                Value::Bytes(bytes) => query.bind(bytes),
            };
        }
        query
    }
}

/// Words a driver's error for the operator, and keeps it as the source.
pub(crate) fn explain(cause: sqlx::Error) -> Error {
    let error = match &cause {
        sqlx::Error::Database(refusal) => explain_refusal(refusal.as_ref()),
        sqlx::Error::ColumnDecode { .. }
        | sqlx::Error::ColumnNotFound(_)
        | sqlx::Error::ColumnIndexOutOfBounds { .. } => Error::internal(&cause),
        // The pool keeps no cause.
        sqlx::Error::PoolTimedOut => Error::store(
            "the database gave no connection in time; it is down, out of reach or overloaded",
        ),
        _ => Error::store(&cause),
    };
    error.with_source(cause)
}

fn explain_refusal(refusal: &dyn sqlx::error::DatabaseError) -> Error {
    // Either way, another writer got in first.
    if refusal.is_unique_violation() || refusal.code().as_deref() == Some(DEADLOCK) {
        return Error::outdated();
    }
    match refusal.try_downcast_ref().and_then(sqlite::advice) {
        Some(advice) => Error::store(format!("{}; {advice}", refusal.message())),
        None => Error::store(refusal.message()),
    }
}
