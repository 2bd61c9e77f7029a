//! Moving an installation from SQLite to PostgreSQL, all or nothing.

use std::path::Path;

use super::postgres::dialect;
use super::{Batch, Database, Engine, Row, Statement, Store, Value, apply, query, sql};
use crate::{Error, Result, require};

/// Rows may be as large as a publication.
const ROWS_AT_ONCE: usize = 200;

/// Returns the number of rows. The folder stays as it is, apart from an upgrade to this version's format.
pub async fn move_to_postgres(folder: &Path, url: &str) -> Result<usize> {
    require(folder.join("xsieve.db").is_file(), format!("{} holds no store", folder.display()))?;
    let from = Store::open(&Database::Sqlite(folder.into())).await?;
    let copied = async { copy(&from, &Store::open(&Database::Postgres(url.into())).await?).await }.await;
    from.close().await;
    copied
}

fn value(row: &Row, column: usize, kind: &str) -> Result<Value> {
    Ok(match kind {
        "TEXT" => Value::Text(row.get(column)?),
        "BLOB" => Value::Bytes(row.bytes(column)?),
        _ => Value::Integer(row.get(column)?),
    })
}

async fn copy(from: &Store, to: &Store) -> Result<usize> {
    let Engine::Postgres(postgres) = &to.0 else { return Err(Error::internal("the target is not PostgreSQL")) };
    let (mut transaction, mut count) = (postgres.0.begin().await?, 0);
    let mut first = Batch::guarded(sql!("DELETE FROM counters WHERE name = 'starts' AND value = 0"));
    first.push(sql!("DELETE FROM counters"));
    first.push(sql!("SET LOCAL idle_in_transaction_session_timeout = 0"));
    apply!(*transaction, first, dialect).map_err(|error: Error| match error {
        Error::Outdated => Error::Conflict("a broker has already used that database; give it an empty one".into()),
        other => other,
    })?;
    let tables =
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT IN ('migrations', 'sqlite_sequence')";
    for table in from.all(sql!(tables), |row| row.text(0)).await? {
        let columns = sql!("SELECT name, type FROM pragma_table_info(?)", &table);
        let columns = from.all(columns, |row| Ok((row.text(0)?, row.text(1)?))).await?;
        let names = columns.iter().map(|own| own.0.as_str()).collect::<Vec<_>>().join(", ");
        let (marks, mut after) = (format!("({})", vec!["?"; columns.len()].join(", ")), i64::MIN);
        let next = format!("SELECT {names}, rowid FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT {ROWS_AT_ONCE}");
        while let rows @ [.., last] = &from.rows(sql!(next.clone(), after)).await?[..] {
            let cells = rows.iter().flat_map(|row| columns.iter().enumerate().map(|(at, own)| value(row, at, &own.1)));
            let text = format!("INSERT INTO {table} ({names}) VALUES {}", vec![marks.as_str(); rows.len()].join(", "));
            query!(Statement { text: text.into(), values: cells.collect::<Result<_>>()? }, dialect)
                .execute(&mut *transaction)
                .await?;
            (after, count) = (last.number(columns.len())?, count + rows.len());
        }
        // Only `{serial}` is INTEGER.
        for (column, _) in columns.iter().filter(|own| own.1 == "INTEGER") {
            let used = from.number(sql!("SELECT seq FROM sqlite_sequence WHERE name = ?", &table)).await?;
            let resume = sql!("SELECT setval(pg_get_serial_sequence(?, ?), ?)", &table, column, used + 1);
            query!(resume, dialect).execute(&mut *transaction).await?;
        }
    }
    transaction.commit().await?;
    Ok(count)
}
