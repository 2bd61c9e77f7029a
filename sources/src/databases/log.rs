//! The table that triggers write changes to, and on PostgreSQL the function that does it.
//!
//! PostgreSQL's log has no sequence, because drawing from one would replace the writer's
//! `lastval()`. Its key is the position in the write-ahead log, and the writer's process. Each
//! entry moves that position on, so one process never sees it twice, and a change that waited for
//! another gets a higher one. Only concurrent entries can share an id.

use xsieve_broker::{Error, Result};

use super::connection::{SqlConnection, texts};
use super::dialect::Dialect;

/// A trigger fills these columns, and the others have defaults.
pub(super) const COLUMNS: &str = "(at_micros, table_name, operation, user_name, old_row, new_row)";

/// The constant puts it above the ids of a log that began with a sequence, even on a server that is
/// new.
const POSITION: &str = "1000000000000 + pg_wal_lsn_diff(pg_current_wal_insert_lsn(), '0/0')";

#[derive(PartialEq)]
pub(super) enum LogState {
    Missing,
    /// Its ids come from a PostgreSQL sequence. It can be read all the same.
    Sequenced {
        primary_key: String,
    },
    Current,
}

pub(super) struct ChangeLog<'l> {
    pub dialect: Dialect,
    /// It is also the start of every trigger's name.
    pub name: &'l str,
    /// On PostgreSQL it is qualified, as writers have search paths of their own.
    pub reference: String,
}

/// On a server that hides its position, the installation fails here, and not each write after it.
fn try_position() -> String {
    format!("SELECT {POSITION}")
}

impl<'l> ChangeLog<'l> {
    /// Says where the log is or would be.
    pub async fn find(connection: &mut SqlConnection, name: &'l str) -> Result<Self> {
        let dialect = connection.dialect();
        if dialect != Dialect::Postgres {
            return Ok(Self {
                dialect,
                name,
                reference: name.into(),
            });
        }
        let schema = connection
            .value("SELECT quote_ident(current_schema())")
            .await?;
        if schema.is_empty() {
            return Err(Error::unavailable(
                "the search path has no schema for the log",
            ));
        }
        Ok(Self {
            dialect,
            name,
            reference: format!("{schema}.{name}"),
        })
    }

    pub async fn state(&self, connection: &mut SqlConnection) -> Result<LogState> {
        let log = &self.reference;
        if self.dialect != Dialect::Postgres {
            let probe = format!("SELECT id FROM {log} LIMIT 0");
            return match connection.execute(&probe).await {
                Ok(()) => Ok(LogState::Current),
                Err(_) => Ok(LogState::Missing),
            };
        }

        let describe = format!(
            "SELECT attidentity, quote_ident(conname) FROM pg_attribute \
            LEFT JOIN pg_constraint ON conrelid = attrelid AND contype = 'p' \
            WHERE attrelid = to_regclass({}) AND attname = 'id'",
            self.dialect.text(log)
        );
        let Some(row) = connection.rows(&describe).await?.pop() else {
            return Ok(LogState::Missing);
        };
        let [identity, primary_key] = texts(row);
        if identity.is_empty() {
            return Ok(LogState::Current);
        }
        Ok(LogState::Sequenced { primary_key })
    }

    pub fn create(&self) -> Vec<String> {
        let log = &self.reference;
        let table = |id: &str, text: &str, more: &str| {
            format!(
                "CREATE TABLE IF NOT EXISTS {log} (id {id}, at_micros BIGINT NOT NULL, \
                table_name TEXT NOT NULL, operation TEXT NOT NULL, user_name TEXT, \
                old_row {text}, new_row {text}{more})"
            )
        };
        match self.dialect {
            Dialect::Postgres => vec![
                try_position(),
                table(
                    &format!("BIGINT DEFAULT {POSITION}"),
                    "TEXT",
                    ", writer INTEGER DEFAULT pg_backend_pid(), PRIMARY KEY (id, writer)",
                ),
                self.function(),
                // Otherwise anyone could put it on a table of their own, and forge changes.
                format!("REVOKE ALL ON FUNCTION {log}() FROM PUBLIC"),
            ],
            Dialect::Mysql => {
                let table = table("BIGINT AUTO_INCREMENT PRIMARY KEY", "LONGTEXT", "");
                vec![format!("{table} ENGINE = InnoDB CHARACTER SET utf8mb4")]
            }
            Dialect::Sqlite => vec![table("INTEGER PRIMARY KEY AUTOINCREMENT", "TEXT", "")],
        }
    }

    /// Waiting entries keep their ids, which a checkpoint may list, and stay before all new ones.
    /// The triggers and their function need no change.
    pub fn drop_sequence(&self, primary_key: &str) -> Vec<String> {
        let steps = [
            // The position moves on only for a table that is logged.
            "SET LOGGED".into(),
            "ALTER id DROP IDENTITY".into(),
            format!("ALTER id SET DEFAULT {POSITION}"),
            "ADD writer INTEGER NOT NULL DEFAULT 0".into(),
            "ALTER writer SET DEFAULT pg_backend_pid()".into(),
            format!("DROP CONSTRAINT {primary_key}, ADD PRIMARY KEY (id, writer)"),
        ];
        let mut statements = vec![try_position()];
        for step in steps {
            statements.push(format!("ALTER TABLE {} {step}", self.reference));
        }
        statements
    }

    /// It runs as its owner, so writers need no grant. A transaction that has notified cannot be
    /// prepared.
    fn function(&self) -> String {
        let name = self.name;
        let log = &self.reference;
        format!(
            "CREATE OR REPLACE FUNCTION {log}() RETURNS trigger LANGUAGE plpgsql \
            SECURITY DEFINER \
            SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' SET extra_float_digits = 1 \
            AS $xsieve$ BEGIN\n  INSERT INTO {log} {COLUMNS} VALUES (\n    \
            extract(epoch FROM clock_timestamp()) * 1000000, TG_ARGV[0], TG_OP,\n    \
            coalesce(nullif(current_setting('role'), 'none'), session_user), \
            row_to_json(OLD), row_to_json(NEW));\n  \
            IF current_setting('max_prepared_transactions') = '0' \
            THEN PERFORM pg_notify('{name}', ''); END IF;\n  \
            RETURN NULL;\nEND $xsieve$"
        )
    }

    pub fn remove(&self) -> Vec<String> {
        let log = &self.reference;
        let table = format!("DROP TABLE IF EXISTS {log}");
        match self.dialect {
            Dialect::Postgres => vec![format!("DROP FUNCTION IF EXISTS {log}()"), table],
            _ => vec![table],
        }
    }
}
