//! One way to talk to PostgreSQL, MariaDB or MySQL, and SQLite, in which every value is text.

use std::path::Path;
use std::time::Duration;

use futures_util::TryStreamExt;
use sqlx::mysql::{MySqlConnectOptions, MySqlConnection};
use sqlx::postgres::{PgConnectOptions, PgConnection, PgListener, PgPoolOptions};
use sqlx::sqlite::{SqliteConnectOptions, SqliteConnection};
use sqlx::{AssertSqlSafe, Column, ConnectOptions, Executor, Row, SqlSafeStr};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    Postgres,
    Mysql,
    Sqlite,
}

impl Dialect {
    pub fn name(self, name: &str) -> String {
        let quote = if self == Self::Mysql { "`" } else { "\"" };
        format!("{quote}{}{quote}", name.replace(quote, &quote.repeat(2)))
    }

    /// The same whatever the server's setting for backslashes.
    pub fn text(self, text: &str) -> String {
        let doubled = text.replace('\'', "''");
        match self {
            Self::Postgres if text.contains('\\') => format!("E'{}'", doubled.replace('\\', "\\\\")),
            Self::Mysql if text.contains('\\') => format!("_utf8mb4 X'{}'", hex(text.as_bytes())),
            _ => format!("'{doubled}'"),
        }
    }
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub enum Database {
    Postgres(Box<PgConnectOptions>),
    Mysql(Box<MySqlConnectOptions>),
    Sqlite(Box<SqliteConnectOptions>),
}

pub(super) enum Connection {
    Postgres(PgConnection),
    Mysql(MySqlConnection),
    Sqlite(SqliteConnection),
}

pub(super) type Values = Vec<Option<String>>;

macro_rules! on_any {
    ($connection:expr, $own:ident => $work:expr) => {
        match $connection {
            Connection::Postgres($own) => $work,
            Connection::Mysql($own) => $work,
            Connection::Sqlite($own) => $work,
        }
    };
}

fn explain(error: sqlx::Error) -> String {
    error.as_database_error().map_or_else(|| error.to_string(), |own| own.message().into())
}

impl Database {
    /// A SQLite file is looked for from `folder`.
    pub fn new(url: &str, folder: &Path) -> Result<Self, String> {
        let faulty = |error| format!("database: {}", explain(error));
        Ok(match url.split_once(':') {
            Some(("postgres" | "postgresql", _)) => {
                let options = url.parse::<PgConnectOptions>().map_err(faulty)?;
                Self::Postgres(Box::new(options.application_name("xsieve").disable_statement_logging()))
            }
            Some(("mysql" | "mariadb", _)) => {
                Self::Mysql(Box::new(url.parse::<MySqlConnectOptions>().map_err(faulty)?.disable_statement_logging()))
            }
            Some(("sqlite", path)) => {
                let file = folder.join(path.strip_prefix("//").unwrap_or(path));
                Self::Sqlite(Box::new(SqliteConnectOptions::new().filename(file).disable_statement_logging()))
            }
            _ => return Err("database must start with postgres://, mysql://, mariadb:// or sqlite:".into()),
        })
    }

    pub(super) fn dialect(&self) -> Dialect {
        match self {
            Self::Postgres(_) => Dialect::Postgres,
            Self::Mysql(_) => Dialect::Mysql,
            Self::Sqlite(_) => Dialect::Sqlite,
        }
    }

    pub(super) async fn connect(&self, is_read_only: bool) -> Result<Connection, String> {
        let connected = match self {
            Self::Postgres(options) => options.connect().await.map(Connection::Postgres),
            Self::Mysql(options) => options.connect().await.map(Connection::Mysql),
            Self::Sqlite(options) => options.clone().read_only(is_read_only).connect().await.map(Connection::Sqlite),
        };
        let mut connection = connected.map_err(|error| match self {
            Self::Sqlite(options) => format!("cannot open {}: {}", options.get_filename().display(), explain(error)),
            _ => format!("cannot connect: {}", explain(error)),
        })?;
        if is_read_only && self.dialect() != Dialect::Sqlite {
            let session = if self.dialect() == Dialect::Mysql { "SESSION" } else { "SESSION CHARACTERISTICS AS" };
            connection.execute(&format!("SET {session} TRANSACTION READ ONLY")).await?;
        }
        Ok(connection)
    }

    pub(super) async fn listen(&self, channel: &str) -> Result<Option<PgListener>, String> {
        let Self::Postgres(options) = self else { return Ok(None) };
        let pool = PgPoolOptions::new().max_connections(1).acquire_timeout(Duration::from_secs(10));
        let mut listener =
            PgListener::connect_with(&pool.connect_lazy_with(*options.clone())).await.map_err(explain)?;
        listener.listen(channel).await.map(|()| Some(listener)).map_err(explain)
    }
}

impl Connection {
    pub async fn execute(&mut self, sql: &str) -> Result<(), String> {
        self.rows(sql).await.map(drop)
    }

    pub async fn rows(&mut self, sql: &str) -> Result<Vec<Values>, String> {
        let mut all = Vec::new();
        let keep = |_: &[&str], values| {
            all.push(values);
            Ok(())
        };
        self.each_row(sql, |bytes| String::from_utf8_lossy(bytes).into(), keep).await.map(|()| all)
    }

    /// Fails if it is not one statement that the server understands.
    pub async fn check(&mut self, sql: &str) -> Result<(), String> {
        let sql = AssertSqlSafe(sql.to_owned()).into_sql_str();
        on_any!(self, own => own.prepare(sql).await.map(drop).map_err(explain))
    }

    /// `text` reads what the server gives as bytes.
    pub async fn each_row(
        &mut self,
        sql: &str,
        text: fn(&[u8]) -> String,
        mut take: impl FnMut(&[&str], Values) -> Result<(), String> + Send,
    ) -> Result<(), String> {
        let is_postgres = matches!(self, Self::Postgres(_));
        on_any!(self, own => {
            let mut rows = own.fetch(sqlx::raw_sql(AssertSqlSafe(sql.to_owned())));
            while let Some(row) = rows.try_next().await.map_err(explain)? {
                let value = |at: usize| match is_postgres {
                    true => row.try_get_unchecked::<Option<String>, _>(at),
                    false => row.try_get_unchecked::<Option<Vec<u8>>, _>(at).map(|own| own.as_deref().map(text)),
                };
                let values = (0..row.len()).map(value).collect::<Result<_, _>>().map_err(explain)?;
                take(&row.columns().iter().map(Column::name).collect::<Vec<_>>(), values)?;
            }
        });
        Ok(())
    }
}
