//! Backups. One is a SQLite file of a single moment, whichever database it came from, in the format
//! that the store has.

use std::fs::File;
use std::path::Path;

use futures_util::{StreamExt, TryStreamExt};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection, SqliteConnection};
use tempfile::TempDir;

use super::moving::{ROWS_AT_ONCE, Table};
use super::sqlite::{FILE, lock};
use super::{Database, FORMAT, Row, Store, migrations_of, move_to_postgres, sql};
use crate::{Error, Result, require};

fn cannot_write(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |error| Error::invalid(format!("cannot write {}: {error}", path.display()))
}

/// On the same disk, so that what is made in it can be moved into place whole.
fn folder_beside(file: &Path) -> Result<TempDir> {
    let folder = file
        .parent()
        .filter(|folder| *folder != "")
        .unwrap_or(Path::new("."));
    tempfile::Builder::new()
        .prefix(".xsieve")
        .tempdir_in(folder)
        .map_err(cannot_write(file))
}

/// Takes no lock that a running broker would wait for. An existing file is never replaced.
pub async fn back_up(database: &Database, file: &Path) -> Result {
    require(
        !file.exists(),
        format!(
            "{} exists already; give the backup another name",
            file.display()
        ),
    )?;
    match database {
        Database::Sqlite(folder) => {
            require(
                folder.join(FILE).is_file(),
                format!("{} holds no store", folder.display()),
            )?;
            copy(read_only(&folder.join(FILE)).await?, file).await
        }
        Database::Postgres(url) => {
            let folder = folder_beside(file)?;
            dump(url, folder.path()).await?;
            copy(read_only(&folder.path().join(FILE)).await?, file).await
        }
    }
}

/// Only into a place that no broker has used.
pub async fn restore(file: &Path, database: &Database) -> Result {
    require(
        file.is_file(),
        format!("there is no file {}", file.display()),
    )?;
    let backup = checked(file).await.map_err(|error| {
        // The store's advice for a damaged file is to restore a backup, which is no help here.
        let cause = match std::error::Error::source(&error).and_then(|cause| cause.downcast_ref()) {
            Some(sqlx::Error::Database(cause)) => cause.message().to_owned(),
            _ => error.to_string(),
        };
        Error::invalid(format!(
            "{} is no backup that can be restored: {cause}",
            file.display()
        ))
    })?;
    match database {
        Database::Sqlite(folder) => {
            let _alone = lock(folder)?;
            let is_used = [FILE, "xsieve.db-wal"]
                .iter()
                .any(|name| folder.join(name).exists());
            require(
                !is_used,
                format!(
                    "{} holds a store; move the folder aside first",
                    folder.display()
                ),
            )?;
            copy(backup, &folder.join(FILE)).await
        }
        Database::Postgres(url) => {
            let folder = tempfile::tempdir().map_err(cannot_write(&std::env::temp_dir()))?;
            copy(backup, &folder.path().join(FILE)).await?;
            move_to_postgres(folder.path(), url).await.map(drop)
        }
    }
}

async fn read_only(file: &Path) -> Result<SqliteConnection> {
    Ok(SqliteConnectOptions::new()
        .filename(file)
        .read_only(true)
        .disable_statement_logging()
        .connect()
        .await?)
}

async fn checked(file: &Path) -> Result<SqliteConnection> {
    let mut backup = read_only(file).await?;
    let verdict: String = sqlx::query_scalar("PRAGMA integrity_check(1)")
        .fetch_one(&mut backup)
        .await?;
    require(
        verdict == "ok",
        format!("it is damaged: {}", verdict.replace('\n', " ")),
    )?;
    migrations_of(sqlx::query_scalar(FORMAT).fetch_one(&mut backup).await?).map(|_| backup)
}

async fn copy(mut from: SqliteConnection, to: &Path) -> Result {
    let folder = folder_beside(to)?;
    // Only its owner may read it, as it holds secrets.
    let draft = tempfile::NamedTempFile::new_in(&folder).map_err(cannot_write(to))?;
    let name = draft.path().to_str().ok_or(Error::invalid(format!(
        "the path {} is not in UTF-8",
        to.display()
    )))?;
    sqlx::query("VACUUM INTO ?")
        .bind(name)
        .execute(&mut from)
        .await?;
    from.close().await?;
    draft.as_file().sync_all().map_err(cannot_write(to))?;
    draft
        .persist_noclobber(to)
        .map_err(|error| cannot_write(to)(error.error))?;
    // Not every system can flush a folder.
    let _ = folder
        .path()
        .parent()
        .map(|parent| File::open(parent)?.sync_all());
    Ok(())
}

async fn dump(url: &str, folder: &Path) -> Result {
    let mut from = url
        .parse::<sqlx::postgres::PgConnectOptions>()?
        .disable_statement_logging()
        .connect()
        .await?;
    sqlx::query("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        .execute(&mut from)
        .await?;
    let migrations = migrations_of(sqlx::query_scalar(FORMAT).fetch_one(&mut from).await?)?;
    let to = Store::open_with(&Database::Sqlite(folder.into()), migrations).await?;
    let copied = async {
        to.write(sql!("DELETE FROM counters")).await?;
        for table in Table::all(&to).await? {
            let all = sqlx::AssertSqlSafe(format!(
                "SELECT {} FROM {}",
                table.column_names(),
                table.name
            ));
            let mut rows = sqlx::query(all)
                .fetch(&mut from)
                .map_ok(Row::Postgres)
                .chunks(ROWS_AT_ONCE);
            while let Some(some) = rows.next().await {
                to.write(table.insert(&some.into_iter().collect::<Result<Vec<_>, _>>()?)?)
                    .await?;
            }
        }
        Ok(())
    };
    let copied = copied.await;
    to.close().await;
    copied
}
