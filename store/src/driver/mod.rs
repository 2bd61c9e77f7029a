//! The two databases, and what their drivers share.

pub mod pooler;
pub(crate) mod postgres;
pub(crate) mod sqlite;

pub(crate) use postgres::Postgres;
pub(crate) use sqlite::Sqlite;

use sqlx::sqlite::SqliteError;
use xsieve_engine::Error;

/// This is PostgreSQL's code for a transaction that it ended to break a deadlock.
const DEADLOCK: &str = "40P01";

#[derive(Clone)]
pub(crate) enum Driver {
    Sqlite(Sqlite),
    Postgres(Postgres),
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
    let is_of_sqlite = refusal.try_downcast_ref::<SqliteError>().is_some();
    match refusal.code().and_then(|code| code.parse().ok()) {
        Some(code) if is_of_sqlite => sqlite::explain_code(code, refusal.message()),
        _ => Error::store(refusal.message()),
    }
}
