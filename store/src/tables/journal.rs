//! `journal`: decisions that are committed, and have yet to reach their tables.
//!
//! [`crate::journal`] applies them.

use xsieve_engine::journal::JournalEntry;
use xsieve_engine::{Result, Time};

use super::scopes::ScopeVersion;
use crate::{Batch, Row, Statement, Store, row, sql};

/// The worker chooses among this many of the oldest entries.
const MOST_LISTED: usize = 4096;

/// The commit that some entries come from.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub view: &'a str,
    pub scope: &'a str,
    pub version: ScopeVersion,
    pub at: Time,
    /// Its request is answered only once the entries have been applied, so no reader needs them yet.
    pub is_awaited: bool,
}

impl Origin<'_> {
    /// A change of the catalog. No view has the empty name.
    pub fn edit(at: Time) -> Self {
        Self {
            view: "",
            scope: "",
            version: ScopeVersion(0),
            at,
            is_awaited: true,
        }
    }
}

/// This must come after the batch's guards, so that on PostgreSQL the entries are numbered after
/// those of any commit that the guards have waited for.
pub fn append(batch: &mut Batch, origin: Origin<'_>, entries: Vec<JournalEntry>) {
    let rows = entries.into_iter().map(|entry| {
        row![
            origin.view,
            origin.scope,
            origin.version.0,
            origin.at,
            entry.weight,
            origin.is_awaited,
            origin.view.is_empty() && entry.is_barrier,
            entry.body
        ]
    });
    let insert = "INSERT INTO journal \
        (view, scope, version, at, weight, is_awaited, is_barrier, body)";
    batch.insert(insert, rows, "");
}

/// The entries that somebody may have to wait for.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    All,
    /// These are of the requests that may have been answered.
    Acknowledged,
    /// These are all that can change what the tables say of a scope.
    OfScope {
        view: &'a str,
        scope: &'a str,
    },
    OfEdits,
}

impl Part<'_> {
    fn condition(self) -> Statement {
        match self {
            Self::All => sql!("1 = 1"),
            Self::Acknowledged => sql!("is_awaited = 0"),
            Self::OfScope { view, scope } => {
                sql!("(view = ? AND scope = ? OR is_barrier = 1)", view, scope)
            }
            Self::OfEdits => sql!("view = ''"),
        }
    }
}

/// The number of the part's newest entry, if it has any.
pub async fn newest(store: &Store, part: Part<'_>) -> Result<Option<i64>> {
    let select = sql!("SELECT sequence FROM journal WHERE")
        .then(part.condition())
        .then(sql!("ORDER BY sequence DESC LIMIT 1"));
    store.first(select, |row| row.read("sequence")).await
}

pub async fn has_up_to(store: &Store, part: Part<'_>, sequence: i64) -> Result<bool> {
    let select = sql!("SELECT 1 FROM journal WHERE sequence <= ? AND", sequence)
        .then(part.condition())
        .then(sql!("LIMIT 1"));
    store.finds(select).await
}

/// How many rows have yet to be written.
pub async fn weight(store: &Store) -> Result<i64> {
    let select = "SELECT CAST(coalesce(sum(weight), 0) AS BIGINT) FROM journal";
    store.number(sql!(select)).await
}

/// An entry without its body.
pub(crate) struct Listed {
    pub sequence: i64,
    pub view: String,
    pub scope: String,
    pub weight: usize,
    pub is_awaited: bool,
    pub is_barrier: bool,
    /// This is the same for all entries of one listing.
    pub round: Round,
}

impl Listed {
    pub fn is_of_an_edit(&self) -> bool {
        self.view.is_empty()
    }
}

/// How many times entries had been applied.
#[derive(Clone, Copy)]
pub(crate) struct Round(pub i64);

impl Round {
    /// This guard holds for the first node to apply entries since they were listed.
    pub fn claim(self) -> Statement {
        let update = "UPDATE counters SET value = value + 1 WHERE name = 'journal' AND value = ?";
        sql!(update, self.0)
    }
}

/// The oldest entries, in order.
pub(crate) async fn list(store: &Store) -> Result<Vec<Listed>> {
    let select = "SELECT sequence, view, scope, weight, is_awaited, is_barrier, \
        (SELECT value FROM counters WHERE name = 'journal') AS round \
        FROM journal ORDER BY sequence LIMIT ?";
    let read = |row: &Row| {
        Ok(Listed {
            sequence: row.read("sequence")?,
            view: row.read("view")?,
            scope: row.read("scope")?,
            weight: row.read::<u64>("weight")? as usize,
            is_awaited: row.read("is_awaited")?,
            is_barrier: row.read("is_barrier")?,
            round: Round(row.read("round")?),
        })
    };
    store.all(sql!(select, MOST_LISTED), read).await
}

pub(crate) struct StoredEntry {
    pub sequence: i64,
    pub view: String,
    pub scope: String,
    pub version: ScopeVersion,
    pub at: Time,
    pub body: Vec<u8>,
}

/// They come in order.
pub(crate) async fn read(store: &Store, sequences: &[i64]) -> Result<Vec<StoredEntry>> {
    let select =
        sql!("SELECT sequence, view, scope, version, at, body FROM journal WHERE sequence IN");
    let mut entries = Vec::new();
    for row in store.rows_among(select, sequences).await? {
        entries.push(StoredEntry {
            sequence: row.read("sequence")?,
            view: row.read("view")?,
            scope: row.read("scope")?,
            version: ScopeVersion(row.read("version")?),
            at: row.read("at")?,
            body: row.read("body")?,
        });
    }
    entries.sort_by_key(|entry| entry.sequence);
    Ok(entries)
}

pub(crate) fn delete(batch: &mut Batch, sequences: &[i64]) {
    batch.for_all(sql!("DELETE FROM journal WHERE sequence IN"), sequences);
}
