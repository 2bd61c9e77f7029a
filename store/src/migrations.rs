//! Bringing a database to this version's format.
//!
//! A store's format is the number of migrations that were applied to it.

use xsieve_engine::{Error, Result};

use crate::{Batch, Store, sql};

/// They are numbered from 1. The list only ever grows, and no script in it ever changes.
pub(crate) const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/0001.sql"),
    include_str!("../migrations/0002.sql"),
    include_str!("../migrations/0003.sql"),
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
    let create = sql!("CREATE TABLE IF NOT EXISTS migrations (number BIGINT PRIMARY KEY)");
    store.write(create).await?;
    let format = store.number(sql!(SELECT_FORMAT)).await?;
    let applied = of_format(format)?;

    for (script, number) in scripts.iter().zip(1_usize..).skip(applied.len()) {
        let mut batch = Batch::default();
        batch.push(sql!("INSERT INTO migrations (number) VALUES (?)", number));
        for statement in script.split_terminator(";\n") {
            batch.push(sql!(statement));
        }
        store.write(batch).await?;
    }
    Ok(())
}
