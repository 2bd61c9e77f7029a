//! What one server asks of another for a query, and what it gets.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use xsieve_broker::Span;

use crate::model::{EntryId, QueryOptions};
use crate::schema::Definition;
use crate::sql::Region;

/// A server answers this from its own producers, and never passes it on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ShareRequest {
    #[serde(rename = "manner")]
    pub(crate) options: QueryOptions,
    pub(crate) region: Region,
    pub(crate) cursor: Option<String>,
    /// The server waits this long at most for rows after the cursor.
    pub(crate) wait: Option<Span>,
}

/// One server's rows of a table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Share {
    pub(crate) table: Definition,
    /// These are the predicates of all the producers that the asker may know of.
    pub(crate) predicates: Vec<Option<String>>,
    pub(crate) columns: Vec<String>,
    pub(crate) rows: Vec<Vec<Value>>,
    pub(crate) failures: Vec<String>,
    pub(crate) cursor: Option<String>,
    pub(crate) missed: u64,
    pub(crate) has_more: bool,
    /// These entries have replaced their rows up to that number, so no copy of those is the latest.
    #[serde(default)]
    pub(crate) replaced: Vec<(EntryId, i64)>,
}
