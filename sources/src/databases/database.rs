//! Where a database is, and connecting to it.

use std::path::Path;
use std::time::Duration;

use reqwest::Url;
use sqlx::mysql::MySqlConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgConnection, PgListener, PgPoolOptions};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Executor};
use xsieve_broker::{Error, Result};
use xsieve_store::pooler;

use super::connection::{SqlConnection, failure_of};
use super::dialect::Dialect;

pub enum WatchedDatabase {
    Postgres(Box<PgConnectOptions>),
    Mysql(Box<MySqlConnectOptions>),
    Sqlite(Box<SqliteConnectOptions>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum DatabaseAccess {
    ReadOnly,
    ReadWrite,
}

/// Gives the options of an ordinary client. sqlx would make `||` join text, and set UTC where the
/// URL names no zone.
fn mysql_options(url: &str) -> Result<MySqlConnectOptions, sqlx::Error> {
    let url = Url::parse(url).map_err(sqlx::Error::config)?;
    let names_a_zone = url
        .query_pairs()
        .any(|(name, _)| name == "timezone" || name == "time-zone");

    let mut options = MySqlConnectOptions::from_url(&url)?.pipes_as_concat(false);
    if !names_a_zone {
        options = options.timezone(None);
    }
    Ok(options.disable_statement_logging())
}

/// A session that is xsieve's alone bears its name, unless the URL gave another.
async fn connect_to_postgres(options: &PgConnectOptions) -> Result<PgConnection, sqlx::Error> {
    let mut connection = options.connect().await?;
    if options.get_application_name() == Some("") && !pooler::is_pooled(&mut connection).await? {
        connection
            .execute("SET application_name = 'xsieve'")
            .await?;
    }
    Ok(connection)
}

impl WatchedDatabase {
    /// A SQLite file is looked for from `folder`.
    pub fn new(url: &str, folder: &Path) -> Result<Self> {
        let faulty =
            |error: sqlx::Error| Error::invalid_field("database", &error).with_source(error);
        let (scheme, rest) = url.split_once(':').unwrap_or_default();
        match scheme {
            "postgres" | "postgresql" => {
                let options = pooler::postgres_options(url).map_err(faulty)?;
                // Without a cache no statement gets a name, under which it would stay in the
                // session.
                let options = options.statement_cache_capacity(0);
                Ok(Self::Postgres(Box::new(options)))
            }
            "mysql" | "mariadb" => {
                let options = mysql_options(url).map_err(faulty)?;
                Ok(Self::Mysql(Box::new(options)))
            }
            "sqlite" => {
                let file = folder.join(rest.strip_prefix("//").unwrap_or(rest));
                let options = SqliteConnectOptions::new().filename(file);
                Ok(Self::Sqlite(Box::new(options.disable_statement_logging())))
            }
            _ => Err(Error::invalid_setting(
                "database",
                "database must start with postgres://, mysql://, mariadb:// or sqlite:",
            )),
        }
    }

    pub(super) fn dialect(&self) -> Dialect {
        match self {
            Self::Postgres(_) => Dialect::Postgres,
            Self::Mysql(_) => Dialect::Mysql,
            Self::Sqlite(_) => Dialect::Sqlite,
        }
    }

    /// Connects, and begins a transaction whose statements the server stops after `timeout`.
    /// Dropping the connection before a `COMMIT` undoes it.
    pub async fn begin_writing(&self, timeout: Duration) -> Result<SqlConnection> {
        let mut connection = self.connect(DatabaseAccess::ReadWrite).await?;
        connection.execute("BEGIN").await?;
        connection.limit_time(timeout).await?;
        Ok(connection)
    }

    /// On PostgreSQL only a transaction is made read-only, by `SqlConnection::begin_reading`.
    pub(super) async fn connect(&self, access: DatabaseAccess) -> Result<SqlConnection> {
        let is_read_only = access == DatabaseAccess::ReadOnly;
        let cannot_connect = |error| failure_of(error).with_context("cannot connect");
        match self {
            Self::Postgres(options) => {
                let driver = connect_to_postgres(options).await.map_err(cannot_connect)?;
                Ok(SqlConnection::Postgres(driver))
            }
            Self::Mysql(options) => {
                let driver = options.connect().await.map_err(cannot_connect)?;
                let mut connection = SqlConnection::Mysql(driver);
                if is_read_only {
                    // A read-only transaction would not do, as a statement such as DROP TABLE first
                    // commits it.
                    connection
                        .execute("SET SESSION TRANSACTION READ ONLY")
                        .await?;
                }
                Ok(connection)
            }
            Self::Sqlite(options) => {
                let options = options.clone().read_only(is_read_only);
                let driver = options.connect().await.map_err(|error| {
                    let file = options.get_filename().display();
                    failure_of(error).with_context(format!("cannot open {file}"))
                })?;
                Ok(SqlConnection::Sqlite(driver))
            }
        }
    }

    /// Gives `None` if the database cannot notify, or if a pooler stands before it. The session
    /// would go on listening there, and give the notifications to whichever client had it.
    pub(super) async fn listen(&self, channel: &str) -> Result<Option<PgListener>> {
        let Self::Postgres(options) = self else {
            return Ok(None);
        };

        // Only a connection on which nothing has been set can tell.
        let mut probe = options.connect().await.map_err(failure_of)?;
        let is_pooled = pooler::is_pooled(&mut probe).await.map_err(failure_of)?;
        sqlx::Connection::close(probe).await.map_err(failure_of)?;
        if is_pooled {
            return Ok(None);
        }

        let limits = PgPoolOptions::new()
            .max_connections(1)
            .acquire_timeout(Duration::from_secs(10));
        let pool = limits.connect_lazy_with(options.clone().application_name("xsieve"));
        let mut listener = PgListener::connect_with(&pool).await.map_err(failure_of)?;
        listener.listen(channel).await.map_err(failure_of)?;
        Ok(Some(listener))
    }
}
