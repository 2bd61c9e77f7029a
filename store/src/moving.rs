//! Moving an installation from SQLite to PostgreSQL, all or nothing.

use std::path::Path;

use sqlx::PgConnection;
use xsieve_engine::{Error, ErrorKind, Result, require};

use crate::copying::{ROWS_AT_ONCE, Table};
use crate::driver::postgres::apply;
use crate::driver::sqlite::FILE;
use crate::driver::{Driver, explain};
use crate::{Batch, Database, Store, sql};

/// Returns the number of rows. The folder stays as it is, apart from an upgrade to this version's
/// format.
pub async fn move_to_postgres(folder: &Path, url: &str) -> Result<usize> {
    let has_store = folder.join(FILE).is_file();
    require(has_store, format!("{} holds no store", folder.display()))?;
    let source = Store::open(&Database::Sqlite(folder.into())).await?;
    let copied = copy_all(&source, url).await;
    source.close().await;
    copied
}

async fn copy_all(source: &Store, url: &str) -> Result<usize> {
    let target = Store::open(&Database::Postgres(url.into())).await?;
    let Driver::Postgres(postgres) = &target.driver else {
        return Err(Error::internal("the target is not PostgreSQL"));
    };
    let mut transaction = postgres.pool.begin().await.map_err(explain)?;
    claim_unused(&mut transaction).await?;
    let mut count = 0;
    for table in Table::all(source).await? {
        count += copy_rows(source, &table, &mut transaction).await?;
        resume_serials(source, &table, &mut transaction).await?;
    }
    transaction.commit().await.map_err(explain)?;
    Ok(count)
}

/// Empties the target of what its migrations put there, unless a broker has ever started on it.
async fn claim_unused(target: &mut PgConnection) -> Result {
    let mut batch = Batch::default();
    batch.guard(sql!(
        "DELETE FROM counters WHERE name = 'starts' AND value = 0"
    ));
    batch.push(sql!("DELETE FROM counters"));
    batch.push(sql!("SET LOCAL idle_in_transaction_session_timeout = 0"));
    match apply(target, batch).await {
        Err(error) if error.is(ErrorKind::Outdated) => Err(Error::conflict(
            "a broker has already used that database; give it an empty one",
        )),
        outcome => outcome,
    }
}

async fn copy_rows(source: &Store, table: &Table, target: &mut PgConnection) -> Result<usize> {
    let select_next = format!(
        "SELECT {}, rowid AS copied_up_to FROM {} WHERE rowid > ? ORDER BY rowid LIMIT {ROWS_AT_ONCE}",
        table.column_names(),
        table.name
    );
    let mut count = 0;
    let mut copied_up_to = i64::MIN;
    loop {
        let rows = source.rows(sql!(select_next.clone(), copied_up_to)).await?;
        let Some(last) = rows.last() else {
            return Ok(count);
        };
        apply(target, table.insert(&rows)?.into()).await?;
        copied_up_to = last.read("copied_up_to")?;
        count += rows.len();
    }
}

/// Has PostgreSQL number new rows from where SQLite had got to.
async fn resume_serials(source: &Store, table: &Table, target: &mut PgConnection) -> Result {
    for column in table.columns.iter().filter(|column| column.is_serial()) {
        let select_used = sql!(
            "SELECT seq FROM sqlite_sequence WHERE name = ?",
            &table.name
        );
        let last_used = source.number(select_used).await?;
        let resume = sql!(
            "SELECT setval(pg_get_serial_sequence(?, ?), ?)",
            &table.name,
            &column.name,
            last_used + 1
        );
        apply(target, resume.into()).await?;
    }
    Ok(())
}
