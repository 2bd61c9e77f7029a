//! A clock that the test keeps, and an empty store. The tests of the protocols use this file too.

use std::sync::{Arc, Mutex};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use xsieve_broker::{Clock, Database, Span, Time, from_json};

/// The time, and what it was before a jump that has yet to be noticed.
pub struct TestClock(pub Mutex<Time>, pub Mutex<Option<Time>>);

impl Clock for TestClock {
    fn now(&self) -> Time {
        *self.0.lock().unwrap()
    }

    fn jump(&self) -> Option<(Time, Time)> {
        Some((self.1.lock().unwrap().take()?, self.now()))
    }
}

impl TestClock {
    /// It starts at noon UTC on Monday, 5 January 2026.
    pub fn new() -> Arc<Self> {
        Arc::new(Self(
            Mutex::new(spec(json!("2026-01-05T12:00:00Z"))),
            Mutex::default(),
        ))
    }

    pub fn advance(&self, time: &str) {
        let mut now = self.0.lock().unwrap();
        *now = *now + span(time);
    }
}

pub fn spec<T: DeserializeOwned>(value: Value) -> T {
    from_json(value).unwrap()
}

pub fn span(text: &str) -> Span {
    text.parse().unwrap()
}

/// On PostgreSQL, if `XSIEVE_TEST_POSTGRES` names a server.
pub async fn new_database(folder: &std::path::Path) -> Database {
    let Ok(server) = std::env::var("XSIEVE_TEST_POSTGRES") else {
        return Database::Sqlite(folder.into());
    };
    let name = format!("test_{}", fastrand::u64(..));
    let pool = sqlx::PgPool::connect(&format!("{server}/postgres"))
        .await
        .unwrap();
    sqlx::query(sqlx::AssertSqlSafe(format!("CREATE DATABASE {name}")))
        .execute(&pool)
        .await
        .unwrap();
    Database::Postgres(format!("{server}/{name}"))
}
