//! This node's copy of the producers' rows, as tables of history and of latest rows. It is rebuilt
//! at each start.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use rusqlite::types::ToSqlOutput;
use rusqlite::{Connection, params_from_iter};
use xsieve_broker::{Error, Result, Time};

use super::{bound, columns_of, failed, placeholders};
use crate::Rgma;
use crate::registry::{RegistryEntry, StoredBatch, StoredTable};
use crate::schema::{Definition, timestamp};
use crate::sql::quoted;

const BATCHES_AT_ONCE: i64 = 200;

pub(super) struct TableCache {
    file: PathBuf,
    /// In the name of every table, so that SQL which gets past the parser still cannot name one.
    secret: u128,
    writer: Mutex<Connection>,
    tables: Mutex<HashMap<i64, Arc<tokio::sync::Mutex<Copied>>>>,
    _folder: Option<tempfile::TempDir>,
}

/// How far a table has been copied.
#[derive(Default)]
struct Copied {
    exists: bool,
    /// Each entry's `head` and `overwritten`.
    entries: HashMap<i64, (i64, i64)>,
    rows: usize,
    /// How many rows it had when the planner's statistics were made.
    analysed_at: usize,
}

/// Without a primary key, a producer's newest row stands for all of its others.
pub(super) fn latest_key(table: &Definition) -> Vec<String> {
    Some(table.key().map(quoted).collect::<Vec<_>>())
        .filter(|key| !key.is_empty())
        .unwrap_or(vec!["RgmaOrigin".into()])
}

impl TableCache {
    pub fn open(folder: Option<&Path>) -> Result<Self> {
        let unusable = |error| {
            Error::store(format!(
                "cannot make a folder for the cache of R-GMA's tables: {error}"
            ))
        };
        let temporary = folder
            .is_none()
            .then(|| tempfile::Builder::new().prefix("xsieve-").tempdir());
        let temporary = temporary.transpose().map_err(unusable)?;
        let folder = folder
            .or(temporary.as_ref().map(|own| own.path()))
            .unwrap_or(Path::new(""));
        let _ = std::fs::remove_dir_all(folder);
        let mut builder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.create(folder).map_err(unusable)?;
        let file = folder.join("tables");
        let writer = Connection::open(&file).map_err(failed)?;
        let unsafe_and_fast = "PRAGMA page_size = 16384; PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; PRAGMA cache_size = -32768; \
            PRAGMA analysis_limit = 1000; PRAGMA journal_size_limit = 50000000";
        writer.execute_batch(unsafe_and_fast).map_err(failed)?;
        Ok(Self {
            file,
            secret: rand::random(),
            writer: writer.into(),
            tables: Mutex::default(),
            _folder: temporary,
        })
    }

    pub fn name(&self, part: &str, table: impl Display) -> String {
        format!("{part}_{table}_{:x}", self.secret)
    }

    /// A new connection for each query, so that nothing of one reaches the next.
    pub fn connect(&self, needs_tables: bool) -> rusqlite::Result<Connection> {
        if !needs_tables {
            return Connection::open_in_memory();
        }
        let connection = Connection::open(&self.file)?;
        connection
            .execute_batch("PRAGMA synchronous = OFF; PRAGMA mmap_size = 1000000000")
            .map(|()| connection)
    }

    fn slot(&self, table: i64) -> Arc<tokio::sync::Mutex<Copied>> {
        self.tables
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(table)
            .or_default()
            .clone()
    }

    fn write<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut writer = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        let transaction = writer.transaction().map_err(failed)?;
        work(&transaction)
            .and_then(|done| transaction.commit().map(|()| done))
            .map_err(failed)
    }

    fn create(&self, table: &StoredTable) -> Result {
        let (history, latest) = (
            self.name("history", table.id),
            self.name("latest", table.id),
        );
        let (columns, key) = (
            columns_of(&table.definition),
            latest_key(&table.definition).join(","),
        );
        self.write(|writer| {
            writer.execute_batch(&format!(
                "CREATE TABLE {history} ({columns}, _entry INT, _row INT, _until INT);
                 CREATE INDEX {history}_origin ON {history} (RgmaOrigin, RgmaSequence);
                 CREATE INDEX {history}_place ON {history} (_entry, _row);
                 CREATE TABLE {latest} ({columns}, _entry INT, _batch INT, _hold TEXT, PRIMARY KEY ({key}, _entry)) WITHOUT ROWID"
            ))
        })
    }

    /// `_hold` is how long any row of a key would have lived. Until then its newest must stay, or
    /// an older would return.
    fn add(
        &self,
        table: &StoredTable,
        entry: i64,
        overwritten: i64,
        batches: Vec<StoredBatch>,
    ) -> Result {
        let (definition, values) = (
            &table.definition,
            placeholders(table.definition.width() + 3),
        );
        let replaced: String = definition
            .all_columns()
            .map(|own| format!("{0} = excluded.{0}, ", quoted(own.0)))
            .collect();
        let batches = batches
            .iter()
            .map(|batch| Ok((batch, batch.rows(entry)?)))
            .collect::<Result<Vec<_>>>()?;
        self.write(|writer| {
            let mut history =
                writer.prepare(&format!("INSERT INTO {} VALUES ({values})", self.name("history", table.id)))?;
            let mut latest = writer.prepare(&format!(
                "INSERT INTO {} VALUES ({values}) ON CONFLICT DO UPDATE SET {replaced} _batch = excluded._batch, \
                 _hold = max(_hold, excluded._hold) WHERE excluded.RgmaTimestamp >= RgmaTimestamp",
                self.name("latest", table.id)
            ))?;
            for (batch, rows) in &batches {
                for (row, number) in rows.iter().zip(batch.first_row()..) {
                    let with = |more| params_from_iter(row.iter().map(bound).chain::<[ToSqlOutput<'_>; 3]>(more));
                    if number > overwritten {
                        history.execute(with([entry.into(), number.into(), batch.keep_to.millis().into()]))?;
                    }
                    let expiry = bound(&row[definition.columns.len() + 1]);
                    latest.execute(with([entry.into(), batch.last_row.into(), expiry]))?;
                }
            }
            Ok(())
        })
    }

    fn forget_history(&self, table: i64, entry: i64, up_to: i64) -> Result {
        let delete = format!(
            "DELETE FROM {} WHERE _entry = ? AND _row <= ?",
            self.name("history", table)
        );
        self.write(|writer| writer.execute(&delete, [entry, up_to]).map(drop))
    }
}

impl Rgma {
    async fn in_cache<T: Send + 'static>(
        &self,
        work: impl FnOnce(&TableCache) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let rgma = self.clone();
        xsieve_broker::off_thread(move || work(&rgma.executor.cache)).await?
    }

    /// Brings the copy of these entries up to their heads.
    pub(crate) async fn refresh_cache(
        &self,
        table: &Arc<StoredTable>,
        entries: &[&RegistryEntry],
    ) -> Result {
        let mut copied = self.executor.cache.slot(table.id).lock_owned().await;
        let is_behind = |(id, head, overwritten): &(i64, i64, i64)| {
            copied
                .entries
                .get(id)
                .is_none_or(|known| known.0 < *head || known.1 < *overwritten)
        };
        let behind: Vec<_> = entries
            .iter()
            .map(|own| (own.id, own.head, own.overwritten))
            .filter(is_behind)
            .collect();
        if behind.is_empty() && copied.exists {
            return Ok(());
        }
        let (rgma, table) = (self.clone(), table.clone());
        // A task of its own, so that a caller who gives up cannot leave `copied` behind the copy.
        xsieve_broker::to_completion(async move { rgma.copy(&table, &mut copied, behind).await })
            .await?
    }

    async fn copy(
        &self,
        table: &Arc<StoredTable>,
        copied: &mut Copied,
        behind: Vec<(i64, i64, i64)>,
    ) -> Result {
        let id = table.id;
        if !copied.exists {
            let table = table.clone();
            self.in_cache(move |cache| cache.create(&table)).await?;
            copied.exists = true;
        }
        for (entry, head, overwritten) in behind {
            let known = copied.entries.entry(entry).or_default();
            if overwritten > known.1 {
                self.in_cache(move |cache| cache.forget_history(id, entry, overwritten))
                    .await?;
                known.1 = overwritten;
            }
            while known.0 < head {
                let (batches, table) = (
                    self.batches(entry, known.0, head, BATCHES_AT_ONCE).await?,
                    table.clone(),
                );
                let reached = batches.last().map_or(head, |last| last.last_row);
                copied.rows += batches
                    .iter()
                    .map(|batch| batch.size as usize)
                    .sum::<usize>();
                self.in_cache(move |cache| cache.add(&table, entry, overwritten, batches))
                    .await?;
                known.0 = reached;
            }
        }
        if copied.rows > 2 * copied.analysed_at {
            copied.analysed_at = copied.rows;
            self.in_cache(move |cache| {
                let analyse = format!(
                    "ANALYZE {}; ANALYZE {}",
                    cache.name("history", id),
                    cache.name("latest", id)
                );
                cache.write(|writer| writer.execute_batch(&analyse))
            })
            .await?;
        }
        Ok(())
    }

    /// Drops what has expired from the copy, and returns the batches, by entry and last row, that
    /// hold a latest row.
    pub(crate) async fn expire_cache(
        &self,
        table: Arc<StoredTable>,
        up_to: Vec<(i64, i64)>,
        now: Time,
    ) -> Result<HashSet<(i64, i64)>> {
        self.in_cache(move |cache| {
            let (history, latest) = (cache.name("history", table.id), cache.name("latest", table.id));
            let same: String =
                latest_key(&table.definition).iter().map(|own| format!(" AND r.{own} = t.{own}")).collect();
            let hides_another =
                format!("SELECT 1 FROM {latest} r WHERE r._hold > ?1 AND r.RgmaTimestamp <= t.RgmaTimestamp{same}");
            cache.write(|writer| {
                let expired = format!("DELETE FROM {history} WHERE _entry = ? AND _row <= ? AND _until <= ?");
                up_to
                    .iter()
                    .try_for_each(|&(entry, row)| writer.execute(&expired, [entry, row, now.millis()]).map(drop))?;
                writer.execute(
                    &format!("DELETE FROM {latest} AS t WHERE _hold <= ?1 AND NOT EXISTS ({hides_another})"),
                    [timestamp(now)],
                )?;
                let mut held = writer.prepare(&format!("SELECT DISTINCT _entry, _batch FROM {latest}"))?;
                held.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
            })
        })
        .await
    }

    /// Drops the copies of tables, entries and rows that the store no longer has.
    pub(crate) async fn forget_deleted(&self) -> Result {
        let slots = self
            .executor
            .cache
            .tables
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        for (id, slot) in slots {
            let mut copied = slot.lock().await;
            let Some(kept) = self.oldest_rows(id).await? else {
                self.in_cache(move |cache| {
                    let names = ["history", "latest"]
                        .map(|part| format!("DROP TABLE IF EXISTS {};", cache.name(part, id)));
                    cache.write(|writer| writer.execute_batch(&names.concat()))
                })
                .await?;
                self.executor
                    .cache
                    .tables
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .remove(&id);
                continue;
            };
            let known: Vec<(i64, Option<i64>)> = copied
                .entries
                .keys()
                .map(|own| (*own, kept.get(own).copied()))
                .collect();
            self.in_cache(move |cache| {
                let delete =
                    |part| format!("DELETE FROM {} WHERE _entry = ?", cache.name(part, id));
                cache.write(|writer| {
                    known.iter().try_for_each(|&(entry, oldest)| {
                        writer.execute(
                            &format!("{} AND _row < ?", delete("history")),
                            [entry, oldest.unwrap_or(i64::MAX)],
                        )?;
                        if oldest.is_none() {
                            writer.execute(&delete("latest"), [entry]).map(drop)
                        } else {
                            Ok(())
                        }
                    })
                })
            })
            .await?;
            copied.entries.retain(|entry, _| kept.contains_key(entry));
        }
        Ok(())
    }
}
