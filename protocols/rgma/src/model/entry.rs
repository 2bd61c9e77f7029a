//! An entry of the registry: one producer's share of one table.

use serde::{Deserialize, Serialize};
use xsieve_broker::{Error, Result, Span, Time};
use xsieve_store::codec::read_json;

use super::ids::{EntryId, TableId};
use super::producer::{Producer, ProducerKind};
use super::query::ProducerAddress;
use super::table::StoredTable;

/// What a producer offers of one table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Declaration {
    pub predicate: Option<String>,
    pub keep_history: Span,
    pub keep_latest: Span,
    /// An archiver reads only these producers, or all if there are none.
    pub sources: Vec<ProducerAddress>,
    pub created_at: Time,
    /// The producer had been reopened this often when it declared the table.
    pub reopenings: u64,
}

impl Declaration {
    /// Gives the retention that a producer of this kind has unless it asks for another.
    pub fn usual(kind: ProducerKind, predicate: Option<String>) -> Self {
        let retention = match kind {
            ProducerKind::Circular => Span::hours(1),
            _ => Span::days(7),
        };
        Self {
            predicate,
            keep_history: retention,
            keep_latest: retention,
            ..Self::default()
        }
    }
}

/// How far an archiver has read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ArchiverProgress {
    pub cursor: Option<String>,
    pub missed: u64,
    pub failure: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct RegistryEntry {
    pub id: EntryId,
    pub table: TableId,
    /// The entry's rows are numbered from 1 to this.
    pub head: i64,
    /// The rows up to this one have left a circular buffer.
    pub overwritten: i64,
    /// A source's newest snapshot has replaced the rows up to this one, so none is the latest.
    pub replaced: i64,
    /// The text is kept just as it was read, because it guards the next change.
    pub stored_progress: String,
    pub declaration: Declaration,
    pub producer: Producer,
}

impl RegistryEntry {
    /// After this time the entry is deleted. The time is generous, because keeping a dead producer
    /// does less harm than dropping a live one.
    pub fn keep_to(&self) -> Option<Time> {
        let retention = self
            .declaration
            .keep_history
            .max(self.declaration.keep_latest);
        let ttl = self.producer.ttl.unwrap_or_default();
        Some(self.producer.valid_to()? + retention.max(ttl))
    }

    /// The mediator relies on every stored row meeting its entry's predicate, and whoever registered
    /// the producer first relies on the columns that it fixes.
    pub fn check_same_predicate(&self, declaration: &Declaration, table: &StoredTable) -> Result {
        if self.declaration.predicate == declaration.predicate {
            return Ok(());
        }
        let declared = self.declaration.predicate.as_deref().unwrap_or("none");
        Err(Error::conflict(format!(
            "this producer has declared {} under another predicate ({declared}); \
             delete it, or choose another name",
            table.name()
        )))
    }

    pub fn progress(&self) -> ArchiverProgress {
        read_json(&self.stored_progress).unwrap_or_default()
    }
}
