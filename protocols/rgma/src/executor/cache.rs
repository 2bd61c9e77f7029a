//! This node's copy of the producers' rows. It is rebuilt at each start.
//!
//! Each version of an R-GMA table is two tables here, whose rows have these columns besides
//! their own:
//!
//! - `history` has every row, with its `_entry`, its number `_row`, and when it leaves, `_until`.
//! - `latest` has each entry's newest row of each key, with its `_entry`, the last row of its
//!   `_batch`, and `_hold`, which is how long any row of that key would have lived. Until then the
//!   newest must stay even if it has expired, or an older one would return.

use std::collections::HashSet;
use std::fs::DirBuilder;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rusqlite::Connection;
use rusqlite::types::ValueRef;
use tempfile::TempDir;
use xsieve_broker::{Error, Result, Time};

use super::sqlite::{
    and_same_key, column_definitions, failed, insert_row, latest_key, placeholders, sql_value,
};
use crate::model::{EntryId, StoredBatch, StoredTable, TableVersion};
use crate::schema::timestamp;
use crate::sql::quoted;

/// The file need not survive a crash, so these choose speed over safety.
const WRITER_PRAGMAS: &str = "
    PRAGMA page_size = 16384;
    PRAGMA synchronous = OFF;
    PRAGMA journal_mode = WAL;
    PRAGMA cache_size = -32768;
    PRAGMA analysis_limit = 1000;
    PRAGMA journal_size_limit = 50000000";
const READER_PRAGMAS: &str = "PRAGMA synchronous = OFF; PRAGMA mmap_size = 1000000000";

pub(super) struct TableCache {
    file: PathBuf,
    /// This is in every table's name, so that SQL which gets past the parser cannot name one.
    secret: u128,
    writer: Mutex<Connection>,
    _temporary_folder: Option<TempDir>,
}

/// An entry's rows up to these numbers may have left its history, and have been replaced as its
/// latest.
pub(crate) struct SpentRows {
    pub entry: EntryId,
    pub history: i64,
    pub latest: i64,
}

fn unusable_folder(error: io::Error) -> Error {
    let cause = format!("cannot make a folder for the cache of R-GMA's tables: {error}");
    Error::store(cause).with_source(error)
}

/// Replaces whatever is there by an empty folder that only this user can read.
fn make_private_folder(folder: &Path) -> io::Result<()> {
    // If the old folder cannot be removed, making the new one fails.
    let _ = std::fs::remove_dir_all(folder);
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.create(folder)
}

impl TableCache {
    pub fn open(folder: Option<&Path>) -> Result<Self> {
        let mut temporary_folder = None;
        let folder = match folder {
            Some(folder) => folder,
            None => {
                let made = TempDir::with_prefix("xsieve-").map_err(unusable_folder)?;
                temporary_folder.insert(made).path()
            }
        };
        make_private_folder(folder).map_err(unusable_folder)?;

        let file = folder.join("tables");
        let writer = Connection::open(&file).map_err(failed)?;
        writer.execute_batch(WRITER_PRAGMAS).map_err(failed)?;
        Ok(Self {
            file,
            secret: rand::random(),
            writer: Mutex::new(writer),
            _temporary_folder: temporary_folder,
        })
    }

    pub fn history_name(&self, table: TableVersion) -> String {
        self.name_of("history", table)
    }

    pub fn latest_name(&self, table: TableVersion) -> String {
        self.name_of("latest", table)
    }

    fn name_of(&self, part: &str, version: TableVersion) -> String {
        let TableVersion { table, revision } = version;
        format!("{part}_{table}_{revision}_{:x}", self.secret)
    }

    /// Names the temporary table for one query's rows that are not in the cache.
    pub fn loose_name(&self, table: &str) -> String {
        format!("loose_{table}_{:x}", self.secret)
    }

    /// Each query gets a new connection, so that nothing of one reaches the next.
    pub fn connect(&self, needs_tables: bool) -> rusqlite::Result<Connection> {
        if !needs_tables {
            return Connection::open_in_memory();
        }
        let connection = Connection::open(&self.file)?;
        connection.execute_batch(READER_PRAGMAS)?;
        Ok(connection)
    }

    fn write<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut writer = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        let transaction = writer.transaction().map_err(failed)?;
        let value = work(&transaction).map_err(failed)?;
        transaction.commit().map_err(failed)?;
        Ok(value)
    }

    fn run_script(&self, script: &str) -> Result {
        self.write(|writer| writer.execute_batch(script))
    }

    pub fn create_table(&self, table: &StoredTable) -> Result {
        let history = self.history_name(table.version());
        let latest = self.latest_name(table.version());
        let columns = column_definitions(&table.definition);
        let key = latest_key(&table.definition).join(",");
        let mut script = format!(
            "CREATE TABLE {history} ({columns}, _entry INT, _row INT, _until INT);
             CREATE INDEX {history}_origin ON {history} (RgmaOrigin, RgmaSequence);
             CREATE INDEX {history}_place ON {history} (_entry, _row);
             CREATE TABLE {latest} (
                 {columns}, _entry INT, _batch INT, _hold TEXT, PRIMARY KEY ({key}, _entry)
             ) WITHOUT ROWID"
        );
        for (number, index) in table.indexes.iter().enumerate() {
            let columns: Vec<String> = index.columns.iter().map(|name| quoted(name)).collect();
            let columns = columns.join(",");
            for copy in [&history, &latest] {
                script += &format!("; CREATE INDEX {copy}_{number} ON {copy} ({columns})");
            }
        }
        self.run_script(&script)
    }

    pub fn drop_table(&self, table: TableVersion) -> Result {
        let history = self.history_name(table);
        let latest = self.latest_name(table);
        self.run_script(&format!(
            "DROP TABLE IF EXISTS {history}; DROP TABLE IF EXISTS {latest}"
        ))
    }

    /// Renews the statistics by which SQLite plans queries.
    pub fn analyse(&self, table: TableVersion) -> Result {
        let history = self.history_name(table);
        let latest = self.latest_name(table);
        self.run_script(&format!("ANALYZE {history}; ANALYZE {latest}"))
    }

    /// The rows up to `overwritten` stay out of the history, but can still be the latest.
    pub fn add_batches(
        &self,
        table: &StoredTable,
        batches: &[StoredBatch],
        overwritten: i64,
    ) -> Result {
        // Unpacking comes first, so that it does not hold up other writers.
        let mut unpacked = Vec::new();
        for batch in batches {
            unpacked.push((batch, batch.numbered_rows(table)?));
        }

        let expiry_index = table.definition.expiry_index();
        self.write(|writer| {
            let mut history = writer.prepare(&self.insert_into_history(table))?;
            let mut latest = writer.prepare(&self.upsert_into_latest(table))?;
            for (batch, rows) in &unpacked {
                let entry = ValueRef::Integer(batch.entry.0);
                let last_row = ValueRef::Integer(batch.last_row);
                let until = ValueRef::Integer(batch.keep_to.millis());
                for (number, row) in rows {
                    if *number > overwritten {
                        insert_row(
                            &mut history,
                            row,
                            &[entry, ValueRef::Integer(*number), until],
                        )?;
                    }
                    let hold = row.get(expiry_index).map_or(ValueRef::Null, sql_value);
                    insert_row(&mut latest, row, &[entry, last_row, hold])?;
                }
            }
            Ok(())
        })
    }

    fn insert_into_history(&self, table: &StoredTable) -> String {
        let history = self.history_name(table.version());
        let values = placeholders(table.definition.width() + 3);
        format!("INSERT INTO {history} VALUES ({values})")
    }

    fn upsert_into_latest(&self, table: &StoredTable) -> String {
        let latest = self.latest_name(table.version());
        let values = placeholders(table.definition.width() + 3);
        let replace_columns: String = table
            .definition
            .all_columns()
            .map(|(name, _)| format!("{0} = excluded.{0}, ", quoted(name)))
            .collect();
        format!(
            "INSERT INTO {latest} VALUES ({values}) ON CONFLICT DO UPDATE \
             SET {replace_columns} _batch = excluded._batch, _hold = max(_hold, excluded._hold) \
             WHERE excluded.RgmaTimestamp >= RgmaTimestamp"
        )
    }

    pub fn forget_history(&self, table: TableVersion, entry: EntryId, up_to: i64) -> Result {
        let history = self.history_name(table);
        let delete = format!("DELETE FROM {history} WHERE _entry = ? AND _row <= ?");
        self.write(|writer| writer.execute(&delete, [entry.0, up_to]))?;
        Ok(())
    }

    /// Drops each entry's history before its oldest row. An entry with no oldest row has been
    /// deleted, and loses its latest rows too.
    pub fn forget_rows_before(
        &self,
        table: TableVersion,
        oldest_rows: &[(EntryId, Option<i64>)],
    ) -> Result {
        let history = self.history_name(table);
        let latest = self.latest_name(table);
        let delete_history = format!("DELETE FROM {history} WHERE _entry = ? AND _row < ?");
        let delete_latest = format!("DELETE FROM {latest} WHERE _entry = ?");

        self.write(|writer| {
            for &(entry, oldest) in oldest_rows {
                writer.execute(&delete_history, [entry.0, oldest.unwrap_or(i64::MAX)])?;
                if oldest.is_none() {
                    writer.execute(&delete_latest, [entry.0])?;
                }
            }
            Ok(())
        })
    }

    /// Drops what has expired or was replaced, looking no further than the given rows. Returns the
    /// batches that still hold a latest row, each by its entry and its last row.
    pub fn expire(
        &self,
        table: &StoredTable,
        up_to: &[SpentRows],
        now: Time,
    ) -> Result<HashSet<(EntryId, i64)>> {
        let history = self.history_name(table.version());
        let latest = self.latest_name(table.version());
        let same_key = and_same_key(&latest_key(&table.definition));
        let delete_history =
            format!("DELETE FROM {history} WHERE _entry = ? AND _row <= ? AND _until <= ?");
        let delete_replaced = format!("DELETE FROM {latest} WHERE _entry = ? AND _batch <= ?");
        // An expired row stays while it hides an older one of another entry.
        let delete_latest = format!(
            "DELETE FROM {latest} AS t WHERE _hold <= ?1 AND NOT EXISTS (\
                SELECT 1 FROM {latest} r \
                WHERE r._hold > ?1 AND r.RgmaTimestamp <= t.RgmaTimestamp{same_key})"
        );
        let select_batches = format!("SELECT DISTINCT _entry, _batch FROM {latest}");

        self.write(|writer| {
            for spent in up_to {
                writer.execute(
                    &delete_history,
                    [spent.entry.0, spent.history, now.millis()],
                )?;
                if spent.latest > 0 {
                    writer.execute(&delete_replaced, [spent.entry.0, spent.latest])?;
                }
            }
            writer.execute(&delete_latest, [timestamp(now)])?;

            let mut select = writer.prepare(&select_batches)?;
            let batches = select.query_map([], |row| {
                Ok((EntryId(row.get("_entry")?), row.get("_batch")?))
            })?;
            batches.collect()
        })
    }
}
