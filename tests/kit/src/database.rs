//! An empty database for each test.

use std::path::Path;

use sqlx::{AssertSqlSafe, Connection, PgConnection};
use xsieve_store::Database;

/// The database is on the PostgreSQL server that `XSIEVE_TEST_POSTGRES` names. Without that variable
/// it is SQLite's, in `folder`.
pub async fn new_database(folder: &Path) -> Database {
    match std::env::var("XSIEVE_TEST_POSTGRES") {
        Ok(server) => Database::Postgres(new_schema(&server).await),
        Err(_) => Database::Sqlite(folder.into()),
    }
}

/// Returns a URL whose sessions find only the new schema's tables. A database of its own would cost
/// the server more than most tests do, as it is a copy of all the catalogues.
async fn new_schema(server: &str) -> String {
    let database = format!("{server}/postgres");
    let schema = format!("test_{}", fastrand::u64(..));

    let mut connection = PgConnection::connect(&database).await.unwrap();
    let create = AssertSqlSafe(format!("CREATE SCHEMA {schema}"));
    sqlx::query(create).execute(&mut connection).await.unwrap();
    connection.close().await.unwrap();

    format!("{database}?options[search_path]={schema}")
}
