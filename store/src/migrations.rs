//! Bringing a database to this version's format.
//!
//! A store's format is the number of migrations that were applied to it. It also keeps a checksum of
//! each, so that a build whose scripts differ is refused before it meets tables that it does not
//! expect.

use xsieve_engine::ids::digest;
use xsieve_engine::{Error, Result};

use crate::{Batch, Row, Statement, Store, sql};

/// They are numbered from 1. The list only ever grows, and no script in it ever changes.
pub(crate) const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/0001.sql"),
    include_str!("../migrations/0002.sql"),
    include_str!("../migrations/0003.sql"),
    include_str!("../migrations/0004.sql"),
    include_str!("../migrations/0005.sql"),
    include_str!("../migrations/0006.sql"),
    include_str!("../migrations/0007.sql"),
    include_str!("../migrations/0008.sql"),
    include_str!("../migrations/0009.sql"),
];

pub(crate) const SELECT_FORMAT: &str = "SELECT count(*) FROM migrations";

/// The migrations that make a store of this format.
pub(crate) fn of_format(format: i64) -> Result<&'static [&'static str]> {
    MIGRATIONS.get(..format as usize).ok_or_else(|| {
        let known = MIGRATIONS.len();
        Error::store(format!(
            "it is in format {format}, from a newer xsieve; this one reads up to {known}"
        ))
    })
}

/// Applies those of the scripts that the store lacks, each in a transaction of its own.
pub(crate) async fn apply(store: &Store, scripts: &[&'static str]) -> Result {
    let mut create = Batch::default();
    create.push(sql!(
        "CREATE TABLE IF NOT EXISTS migrations (number BIGINT PRIMARY KEY)"
    ));
    create.push(sql!(
        "CREATE TABLE IF NOT EXISTS migration_checksums \
         (number BIGINT PRIMARY KEY, checksum TEXT NOT NULL)"
    ));
    store.write(create).await?;
    let format = store.number(sql!(SELECT_FORMAT)).await?;
    let applied = of_format(format)?;
    verify(store, applied).await?;

    for (script, number) in scripts.iter().zip(1..).skip(applied.len()) {
        let mut batch = Batch::default();
        batch.push(sql!("INSERT INTO migrations (number) VALUES (?)", number));
        batch.push(note_checksum(number, script));
        for statement in script.split_terminator(";\n") {
            batch.push(sql!(statement));
        }
        store.write(batch).await?;
    }
    Ok(())
}

/// A store from a release that kept no checksums gets this build's.
async fn verify(store: &Store, applied: &[&str]) -> Result {
    for (script, number) in applied.iter().zip(1..) {
        let select = sql!(
            "SELECT checksum FROM migration_checksums WHERE number = ?",
            number
        );
        let read = |row: &Row| row.read::<String>("checksum");
        match store.first(select, read).await? {
            None => store.write(note_checksum(number, script)).await?,
            Some(checksum) if checksum == digest(script) => {}
            Some(_) => {
                return Err(Error::store(format!(
                    "its migration {number} differs from this xsieve's; open it with the build \
                     that made it"
                )));
            }
        }
    }
    Ok(())
}

fn note_checksum(number: i64, script: &str) -> Statement {
    let insert = "INSERT INTO migration_checksums (number, checksum) VALUES (?, ?) \
        ON CONFLICT DO NOTHING";
    sql!(insert, number, digest(script))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Database;

    /// Add a line when a migration is released. Every store that has it would be refused after a
    /// change, even of a comment.
    const RELEASED_CHECKSUMS: [&str; 9] = [
        "fHCsD3vWcbMYTk--UxdyFiI4kDg6nqaqhungK4sY2K8",
        "BHrCp9XbkFoaiEXiQrmNTXlx6bmrVqRZqdmII3BII9w",
        "CBvgxkihMFDBu4qa4mOEPiinXAFd7vM9Zs28nGLYTK0",
        "KrxlpGCupI21pWAJuZXq-i6DmAk8L9RbkNq6lZ4fPCg",
        "H19Et8Ppubngm3lEAJeYEono949GxBLEzml-DEuTfms",
        "-nK3CbP7w2btjblPIrQPL1lGekdKv-VJF5mnwqpuh_U",
        "jIW396uFQ5MXN0d3f7R-FqDPidv9Ix0EqWk87gfFO18",
        "hLmMMPy-Cf3aQzr_FhD10dQwBS_KW6KALfhuQ1uBAhE",
        "IMMSaOLqqOn_YFZDuddZzYak7kF2Pi2dto_i3pj_d8I",
    ];

    #[test]
    fn a_released_migration_never_changes() {
        let released = &MIGRATIONS[..RELEASED_CHECKSUMS.len()];
        let checksums: Vec<String> = released.iter().map(digest).collect();
        assert_eq!(checksums, RELEASED_CHECKSUMS);
    }

    #[tokio::test]
    async fn a_store_that_another_script_made_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::Sqlite(folder.path().into());
        let other_scripts = [MIGRATIONS[0], "CREATE TABLE other (id BIGINT)"];
        let store = Store::open_with(&database, &other_scripts).await.unwrap();
        store.close().await;

        let refusal = Store::open(&database).await.err().unwrap().to_string();
        assert!(refusal.contains("its migration 2 differs"), "{refusal}");
    }

    #[tokio::test]
    async fn a_store_without_checksums_gets_them() {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::Sqlite(folder.path().into());
        let store = Store::open_with(&database, &MIGRATIONS[..2]).await.unwrap();
        store
            .write(sql!("DROP TABLE migration_checksums"))
            .await
            .unwrap();
        store.close().await;

        let store = Store::open(&database).await.unwrap();
        let count = sql!("SELECT count(*) FROM migration_checksums");
        assert_eq!(store.number(count).await.unwrap(), MIGRATIONS.len() as i64);
    }
}
