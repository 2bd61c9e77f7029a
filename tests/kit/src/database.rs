//! An empty database for each test.

use std::path::Path;

use sqlx::{AssertSqlSafe, PgPool};
use xsieve_store::Database;

/// The database is made on the PostgreSQL server that `XSIEVE_TEST_POSTGRES` names. Without that
/// variable it is SQLite's, in `folder`.
pub async fn new_database(folder: &Path) -> Database {
    let Ok(server) = std::env::var("XSIEVE_TEST_POSTGRES") else {
        return Database::Sqlite(folder.into());
    };

    let name = format!("test_{}", fastrand::u64(..));
    let pool = PgPool::connect(&format!("{server}/postgres"))
        .await
        .unwrap();
    let create = AssertSqlSafe(format!("CREATE DATABASE {name}"));
    sqlx::query(create).execute(&pool).await.unwrap();

    Database::Postgres(format!("{server}/{name}"))
}
