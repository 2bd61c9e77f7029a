//! Moving an installation from SQLite to PostgreSQL, all or nothing.

use std::path::Path;

use super::postgres::dialect;
use super::{Batch, Database, Engine, Row, Statement, Store, Value, apply, query, sql};
use crate::ErrorKind;
use crate::{Error, Result, require};

/// Rows may be as large as a publication.
pub(super) const ROWS_AT_ONCE: usize = 200;

/// Returns the number of rows. The folder stays as it is, apart from an upgrade to this version's
/// format.
pub async fn move_to_postgres(folder: &Path, url: &str) -> Result<usize> {
    require(
        folder.join(super::sqlite::FILE).is_file(),
        format!("{} holds no store", folder.display()),
    )?;
    let from = Store::open(&Database::Sqlite(folder.into())).await?;
    let copied =
        async { copy(&from, &Store::open(&Database::Postgres(url.into())).await?).await }.await;
    from.close().await;
    copied
}

/// One whose rows are copied. SQLite's schema describes it for both databases.
pub(super) struct Table {
    pub name: String,
    /// Each with its type.
    columns: Vec<(String, String)>,
}

impl Table {
    pub async fn all(sqlite: &Store) -> Result<Vec<Self>> {
        let names = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT IN ('migrations', 'sqlite_sequence')";
        let mut tables = Vec::new();
        for name in sqlite.all(sql!(names), |row| row.text(0)).await? {
            let columns = sql!("SELECT name, type FROM pragma_table_info(?)", &name);
            tables.push(Self {
                name,
                columns: sqlite
                    .all(columns, |row| Ok((row.text(0)?, row.text(1)?)))
                    .await?,
            });
        }
        Ok(tables)
    }

    pub fn column_names(&self) -> String {
        self.columns
            .iter()
            .map(|own| own.0.as_str())
            .collect::<Vec<_>>()
            .join(", ")
    }

    pub fn insert(&self, rows: &[Row]) -> Result<Statement> {
        let value = |row: &Row, column: usize| {
            Ok(match self.columns[column].1.as_str() {
                "TEXT" => Value::Text(row.get(column)?),
                "BLOB" => Value::Bytes(row.bytes(column)?),
                _ => Value::Integer(row.get(column)?),
            })
        };
        let values = rows
            .iter()
            .flat_map(|row| (0..self.columns.len()).map(move |column| value(row, column)));
        let marks = vec![super::batch::placeholders(self.columns.len()); rows.len()].join(",");
        let text = format!(
            "INSERT INTO {} ({}) VALUES {marks}",
            self.name,
            self.column_names()
        );
        Ok(Statement {
            text: text.into(),
            values: values.collect::<Result<_>>()?,
        })
    }
}

async fn copy(from: &Store, to: &Store) -> Result<usize> {
    let Engine::Postgres(postgres) = &to.0 else {
        return Err(Error::internal("the target is not PostgreSQL"));
    };
    let (mut transaction, mut count) = (postgres.pool.begin().await?, 0);
    let mut first = Batch::guarded(sql!(
        "DELETE FROM counters WHERE name = 'starts' AND value = 0"
    ));
    first.push(sql!("DELETE FROM counters"));
    first.push(sql!("SET LOCAL idle_in_transaction_session_timeout = 0"));
    apply!(*transaction, first, dialect).map_err(|error: Error| match error.kind() {
        ErrorKind::Outdated => {
            Error::conflict("a broker has already used that database; give it an empty one")
        }
        _ => error,
    })?;
    for table in Table::all(from).await? {
        let (names, name, mut after) = (table.column_names(), &table.name, i64::MIN);
        let next = format!(
            "SELECT {names}, rowid FROM {name} WHERE rowid > ? ORDER BY rowid LIMIT {ROWS_AT_ONCE}"
        );
        while let rows @ [.., last] = &from.rows(sql!(next.clone(), after)).await?[..] {
            query!(table.insert(rows)?, dialect)
                .execute(&mut *transaction)
                .await?;
            (after, count) = (last.number(table.columns.len())?, count + rows.len());
        }
        // Only `{serial}` is INTEGER.
        for (column, _) in table.columns.iter().filter(|own| own.1 == "INTEGER") {
            let used = from
                .number(sql!("SELECT seq FROM sqlite_sequence WHERE name = ?", name))
                .await?;
            let resume = sql!(
                "SELECT setval(pg_get_serial_sequence(?, ?), ?)",
                name,
                column,
                used + 1
            );
            query!(resume, dialect).execute(&mut *transaction).await?;
        }
    }
    transaction.commit().await?;
    Ok(count)
}
