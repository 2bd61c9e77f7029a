//! Where a database is, and connecting to it.

use std::path::Path;
use std::time::Duration;

use reqwest::Url;
use sqlx::mysql::MySqlConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgConnection, PgListener, PgPoolOptions};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Executor};
use xsieve_store::pooler;

use super::connection::{Connection, explain};
use super::dialect::Dialect;

pub enum Database {
    Postgres(Box<PgConnectOptions>),
    Mysql(Box<MySqlConnectOptions>),
    Sqlite(Box<SqliteConnectOptions>),
}

/// Those of an ordinary client: sqlx would make `||` join text, and set UTC where the URL names no
/// zone.
fn mysql_options(url: &str) -> Result<MySqlConnectOptions, sqlx::Error> {
    let url = Url::parse(url).map_err(sqlx::Error::config)?;
    let mut options = MySqlConnectOptions::from_url(&url)?.pipes_as_concat(false);
    if !url
        .query_pairs()
        .any(|(name, _)| name == "timezone" || name == "time-zone")
    {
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

impl Database {
    /// A SQLite file is looked for from `folder`.
    pub fn new(url: &str, folder: &Path) -> Result<Self, String> {
        let faulty = |error| format!("database: {}", explain(error));
        Ok(match url.split_once(':') {
            Some(("postgres" | "postgresql", _)) => {
                // Without a cache no statement gets a name, under which it would stay in the
                // session.
                let options = pooler::postgres_options(url)
                    .map_err(faulty)?
                    .statement_cache_capacity(0);
                Self::Postgres(Box::new(options))
            }
            Some(("mysql" | "mariadb", _)) => {
                Self::Mysql(Box::new(mysql_options(url).map_err(faulty)?))
            }
            Some(("sqlite", path)) => {
                let file = folder.join(path.strip_prefix("//").unwrap_or(path));
                Self::Sqlite(Box::new(
                    SqliteConnectOptions::new()
                        .filename(file)
                        .disable_statement_logging(),
                ))
            }
            _ => {
                return Err(
                    "database must start with postgres://, mysql://, mariadb:// or sqlite:".into(),
                );
            }
        })
    }

    pub(super) fn dialect(&self) -> Dialect {
        match self {
            Self::Postgres(_) => Dialect::Postgres,
            Self::Mysql(_) => Dialect::Mysql,
            Self::Sqlite(_) => Dialect::Sqlite,
        }
    }

    /// On PostgreSQL only a transaction is made read-only, by `Connection::begin_reading`.
    pub(super) async fn connect(&self, is_read_only: bool) -> Result<Connection, String> {
        let connected = match self {
            Self::Postgres(options) => connect_to_postgres(options).await.map(Connection::Postgres),
            Self::Mysql(options) => options.connect().await.map(Connection::Mysql),
            Self::Sqlite(options) => options
                .clone()
                .read_only(is_read_only)
                .connect()
                .await
                .map(Connection::Sqlite),
        };
        let mut connection = connected.map_err(|error| match self {
            Self::Sqlite(options) => format!(
                "cannot open {}: {}",
                options.get_filename().display(),
                explain(error)
            ),
            _ => format!("cannot connect: {}", explain(error)),
        })?;
        if is_read_only && self.dialect() == Dialect::Mysql {
            // A read-only transaction would not do, as a statement such as DROP TABLE first commits
            // it.
            connection
                .execute("SET SESSION TRANSACTION READ ONLY")
                .await?;
        }
        Ok(connection)
    }

    /// `None` if the database cannot notify, or if a pooler stands before it. The session would go
    /// on listening there, and give the notifications to whichever client had it.
    pub(super) async fn listen(&self, channel: &str) -> Result<Option<PgListener>, String> {
        let Self::Postgres(options) = self else {
            return Ok(None);
        };
        // Only a connection on which nothing has been set can tell.
        let mut probe = options.connect().await.map_err(explain)?;
        let is_pooled = pooler::is_pooled(&mut probe).await.map_err(explain)?;
        sqlx::Connection::close(probe).await.map_err(explain)?;
        if is_pooled {
            return Ok(None);
        }
        let limits = PgPoolOptions::new()
            .max_connections(1)
            .acquire_timeout(Duration::from_secs(10));
        let pool = limits.connect_lazy_with(options.clone().application_name("xsieve"));
        let mut listener = PgListener::connect_with(&pool).await.map_err(explain)?;
        listener.listen(channel).await.map_err(explain)?;
        Ok(Some(listener))
    }
}
