//! Backups. A backup is a SQLite file of a single moment, whichever database it came from, in the
//! format that the store has.

use std::error::Error as _;
use std::fs::File;
use std::path::Path;

use futures_util::{StreamExt, TryStreamExt};
use sqlx::postgres::PgConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Executor, PgConnection, SqliteConnection};
use tempfile::{NamedTempFile, TempDir};
use xsieve_engine::{Error, Result, require};

use crate::copying::{ROWS_AT_ONCE, Table};
use crate::driver::explain;
use crate::driver::sqlite::{FILE, lock};
use crate::migrations::{self, SELECT_FORMAT};
use crate::{Database, Row, Store, move_to_postgres, sql};

/// Takes no lock that a running broker would wait for. An existing file is never replaced.
pub async fn back_up(database: &Database, file: &Path) -> Result {
    let name = file.display();
    require(
        !file.exists(),
        format!("{name} exists already; give the backup another name"),
    )?;
    match database {
        Database::Sqlite(folder) => {
            let store_file = folder.join(FILE);
            require(
                store_file.is_file(),
                format!("{} holds no store", folder.display()),
            )?;
            let source = open_read_only(&store_file).await?;
            copy(source, file).await
        }
        Database::Postgres(url) => {
            let folder = temporary_folder_beside(file)?;
            dump(url, folder.path()).await?;
            let source = open_read_only(&folder.path().join(FILE)).await?;
            copy(source, file).await
        }
    }
}

/// Restores only into a place that no broker has used.
pub async fn restore(file: &Path, database: &Database) -> Result {
    require(
        file.is_file(),
        format!("there is no file {}", file.display()),
    )?;
    let backup = open_checked(file)
        .await
        .map_err(|cause| unusable_backup(file, cause))?;
    match database {
        Database::Sqlite(folder) => {
            let _lock = lock(folder)?;
            let is_used = folder.join(FILE).exists() || folder.join("xsieve.db-wal").exists();
            let name = folder.display();
            require(
                !is_used,
                format!("{name} holds a store; move the folder aside first"),
            )?;
            copy(backup, &folder.join(FILE)).await
        }
        Database::Postgres(url) => {
            let folder =
                tempfile::tempdir().map_err(|cause| cannot_write(&std::env::temp_dir(), cause))?;
            copy(backup, &folder.path().join(FILE)).await?;
            move_to_postgres(folder.path(), url).await?;
            Ok(())
        }
    }
}

fn unusable_backup(file: &Path, cause: Error) -> Error {
    // The store's advice for a damaged file is to restore a backup, which is no help here.
    let reason = match cause.source().and_then(|source| source.downcast_ref()) {
        Some(sqlx::Error::Database(refusal)) => refusal.message().to_owned(),
        _ => cause.to_string(),
    };
    let name = file.display();
    Error::invalid(format!(
        "{name} is no backup that can be restored: {reason}"
    ))
    .with_source(cause)
}

fn cannot_write(path: &Path, cause: std::io::Error) -> Error {
    Error::invalid(format!("cannot write {}: {cause}", path.display())).with_source(cause)
}

/// The folder is on the file's disk, so that what is made in it can be moved into place whole.
fn temporary_folder_beside(file: &Path) -> Result<TempDir> {
    let parent = file.parent().filter(|parent| *parent != "");
    tempfile::Builder::new()
        .prefix(".xsieve")
        .tempdir_in(parent.unwrap_or(Path::new(".")))
        .map_err(|cause| cannot_write(file, cause))
}

async fn open_read_only(file: &Path) -> Result<SqliteConnection> {
    let options = SqliteConnectOptions::new()
        .filename(file)
        .read_only(true)
        .disable_statement_logging();
    options.connect().await.map_err(explain)
}

/// Refuses a backup that is damaged, or from a newer version.
async fn open_checked(file: &Path) -> Result<SqliteConnection> {
    let mut backup = open_read_only(file).await?;

    let check = sqlx::query_scalar("PRAGMA integrity_check(1)");
    let verdict: String = check.fetch_one(&mut backup).await.map_err(explain)?;
    require(
        verdict == "ok",
        format!("it is damaged: {}", verdict.replace('\n', " ")),
    )?;

    let select_format = sqlx::query_scalar(SELECT_FORMAT);
    let format = select_format
        .fetch_one(&mut backup)
        .await
        .map_err(explain)?;
    migrations::of_format(format)?;
    Ok(backup)
}

/// The target appears whole or not at all.
async fn copy(mut source: SqliteConnection, target: &Path) -> Result {
    let failed = |cause| cannot_write(target, cause);
    let folder = temporary_folder_beside(target)?;
    // Only its owner may read such a file, which matters as it holds secrets.
    let draft = NamedTempFile::new_in(&folder).map_err(failed)?;
    let Some(draft_path) = draft.path().to_str() else {
        let name = target.display();
        return Err(Error::invalid(format!("the path {name} is not in UTF-8")));
    };

    let vacuum = sqlx::query("VACUUM INTO ?").bind(draft_path);
    vacuum.execute(&mut source).await.map_err(explain)?;
    source.close().await.map_err(explain)?;

    draft.as_file().sync_all().map_err(failed)?;
    draft
        .persist_noclobber(target)
        .map_err(|refusal| failed(refusal.error))?;
    if let Some(parent) = folder.path().parent() {
        // Not every system can flush a folder.
        let _ = File::open(parent).and_then(|parent| parent.sync_all());
    }
    Ok(())
}

/// Copies one moment of a PostgreSQL store into a new SQLite store in `folder`.
async fn dump(url: &str, folder: &Path) -> Result {
    let mut source = begin_snapshot(url).await.map_err(explain)?;
    let select_format = sqlx::query_scalar(SELECT_FORMAT);
    let format = select_format
        .fetch_one(&mut source)
        .await
        .map_err(explain)?;
    let scripts = migrations::of_format(format)?;

    let target = Store::open_with(&Database::Sqlite(folder.into()), scripts).await?;
    let copied = copy_tables(&mut source, &target).await;
    target.close().await;
    copied
}

async fn begin_snapshot(url: &str) -> sqlx::Result<PgConnection> {
    let options: PgConnectOptions = url.parse()?;
    let mut connection = options.disable_statement_logging().connect().await?;
    let begin = sqlx::query("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
    connection.execute(begin).await?;
    Ok(connection)
}

async fn copy_tables(source: &mut PgConnection, target: &Store) -> Result {
    target.write(sql!("DELETE FROM counters")).await?;
    for table in Table::all(target).await? {
        let select = format!("SELECT {} FROM {}", table.column_names(), table.name);
        let mut chunks = sqlx::query(AssertSqlSafe(select))
            .fetch(&mut *source)
            .map_ok(Row::Postgres)
            .chunks(ROWS_AT_ONCE);
        while let Some(chunk) = chunks.next().await {
            let rows: sqlx::Result<Vec<Row>> = chunk.into_iter().collect();
            let insert = table.insert(&rows.map_err(explain)?)?;
            target.write(insert).await?;
        }
    }
    Ok(())
}
