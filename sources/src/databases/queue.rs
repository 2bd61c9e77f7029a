//! Taking changes out of the log, each once.
//!
//! The log is a queue with no cursor: whatever can be seen in it is published, together with a
//! checkpoint that lists those rows, and they are deleted before anything more is read. So a
//! transaction may commit however late. SQLite alone commits in the order of ids, and there the
//! deletion can wait.

use std::time::{Duration, Instant};

use encoding_rs::{Encoding, UTF_8};
use serde::{Deserialize, Serialize};
use xsieve_broker::Result;

use super::connection::{SqlConnection, texts};
use super::dialect::Dialect;
use super::encoding::unsafe_to_convert;
use super::entry::LogEntry;

const ROWS_AT_ONCE: usize = 1000;
/// A second writer can make a SQLite application's transaction fail, so its log is trimmed in a
/// lull, or seldom.
const SELDOM: Duration = Duration::from_secs(600);

/// The rows of the last publication. The time tells them from those of a log that was made anew.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct PublishedRows {
    ids: Vec<i64>,
    /// It has one for each id, or none if the log's ids were unique.
    #[serde(default)]
    writers: Vec<i64>,
    latest: i64,
}

pub(super) struct ChangeQueue {
    log: String,
    /// If it is set, the server sends its bytes as they are.
    encoding: Option<&'static Encoding>,
    /// These rows are published and gone from the log.
    trimmed: PublishedRows,
    trimmed_at: Instant,
    /// Rows up to this one are published but still in the log.
    skipped: i64,
}

fn list(ids: &[i64]) -> String {
    let ids: Vec<String> = ids.iter().map(i64::to_string).collect();
    ids.join(", ")
}

impl PublishedRows {
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// Selects these rows on PostgreSQL, where an entry that shares its id with one of them may
    /// have been committed since.
    fn condition(&self) -> String {
        let ids = list(&self.ids);
        if self.writers.is_empty() {
            return format!("id IN ({ids})");
        }
        let writers = list(&self.writers);
        format!(
            "id IN ({ids}) AND (id, writer) IN \
            (SELECT * FROM unnest(ARRAY[{ids}], ARRAY[{writers}]))"
        )
    }

    fn add(&mut self, entry: &LogEntry) {
        self.ids.push(entry.id);
        self.writers.extend(entry.writer);
        self.latest = self.latest.max(entry.at_micros);
    }
}

impl ChangeQueue {
    pub async fn open(connection: &mut SqlConnection, log: String) -> Result<Self> {
        let encoding = unsafe_to_convert(connection).await?;
        Ok(Self {
            log,
            encoding,
            trimmed: PublishedRows::default(),
            trimmed_at: Instant::now(),
            skipped: 0,
        })
    }

    /// Deletes the rows that were published.
    pub async fn trim(
        &mut self,
        connection: &mut SqlConnection,
        published: &PublishedRows,
        is_lull: bool,
    ) -> Result {
        let Some(&last) = published.ids.last() else {
            return Ok(());
        };
        if *published == self.trimmed {
            return Ok(());
        }

        let log = &self.log;
        let is_not_newer = format!("at_micros <= {}", published.latest);
        let delete = match connection.dialect() {
            // SQLite commits in the order of ids, so the last one can serve as a cursor meanwhile.
            Dialect::Sqlite if !is_lull && self.trimmed_at.elapsed() < SELDOM => {
                self.skipped = last;
                return Ok(());
            }
            Dialect::Sqlite => format!("DELETE FROM {log} WHERE id <= {last} AND {is_not_newer}"),
            // MySQL would scan a short log, and wait there for the rows of open transactions.
            Dialect::Mysql => format!(
                "DELETE {log} FROM {log} FORCE INDEX (PRIMARY) WHERE id IN ({}) AND {is_not_newer}",
                list(&published.ids)
            ),
            // At the database's own level, which may be serializable, this could make a writer
            // fail.
            Dialect::Postgres => format!(
                "BEGIN ISOLATION LEVEL READ COMMITTED; \
                DELETE FROM {log} WHERE {} AND {is_not_newer}; COMMIT",
                published.condition()
            ),
        };
        connection.execute(&delete).await?;

        self.trimmed = published.clone();
        self.trimmed_at = Instant::now();
        self.skipped = 0;
        Ok(())
    }

    /// Gives the next changes, in at most `limit` bytes of XML, and the checkpoint that follows
    /// `before`.
    pub async fn read(
        &self,
        connection: &mut SqlConnection,
        limit: usize,
        before: &PublishedRows,
    ) -> Result<(String, PublishedRows)> {
        connection.begin_reading().await?;
        let ids = self.oldest_ids(connection, limit / 2).await?;
        let entries = self.entries(connection, &ids).await?;
        connection.end_reading().await?;

        let mut xml = String::new();
        let mut published = PublishedRows {
            latest: before.latest,
            ..PublishedRows::default()
        };
        let mut lossy_count = 0;
        for entry in entries {
            let change = entry.to_xml(limit);
            if !xml.is_empty() && xml.len() + change.len() > limit {
                break;
            }
            xml += &change;
            published.add(&entry);
            lossy_count += usize::from(entry.is_lossy);
        }
        if lossy_count > 0 {
            tracing::warn!(
                log = self.log,
                changes = lossy_count,
                "bytes that are not valid text were replaced"
            );
        }
        Ok((xml, published))
    }

    /// Gives as many ids as it takes to fill `room` characters. A row's later change waited for the
    /// lock of its earlier one, so ids put them in order.
    async fn oldest_ids(
        &self,
        connection: &mut SqlConnection,
        mut room: usize,
    ) -> Result<Vec<i64>> {
        let Self { log, skipped, .. } = self;
        let size = "coalesce(length(old_row), 0) + coalesce(length(new_row), 0)";
        let sizes = format!(
            "SELECT id, {size} FROM {log} WHERE id > {skipped} ORDER BY id LIMIT {ROWS_AT_ONCE}"
        );
        let mut ids = Vec::new();
        for row in connection.rows(&sizes).await? {
            let [id, size] = texts(row);
            ids.push(id.parse().unwrap_or_default());
            room = room.saturating_sub(size.parse().unwrap_or_default());
            if room == 0 {
                break;
            }
        }
        Ok(ids)
    }

    async fn entries(&self, connection: &mut SqlConnection, ids: &[i64]) -> Result<Vec<LogEntry>> {
        let mut entries = Vec::new();
        if ids.is_empty() {
            return Ok(entries);
        }
        // Not every log has the column `writer`, and one may gain it at any moment.
        let mut select = format!(
            "SELECT * FROM {} WHERE id IN ({}) ORDER BY id",
            self.log,
            list(ids)
        );
        if self.encoding.is_some() {
            // Both go in one message, so that the server still reads the log's name as UTF-8.
            select = format!("SET LOCAL client_encoding = 'SQL_ASCII'; {select}");
        }

        let encoding = self.encoding.unwrap_or(UTF_8);
        let mut keep = |columns: &[&str], values: &[Option<&[u8]>]| {
            entries.push(LogEntry::new(columns, values, encoding));
            Ok(())
        };
        connection.each_row(&select, &mut keep).await?;
        Ok(entries)
    }
}
