//! What a source asks, and how far it has got.

use serde::{Deserialize, Serialize};
use xsieve_broker::{Span, Time};

use crate::model::QueryType;
use crate::sql::SelectQuery;

/// One poll of a continuous query waits this long for rows.
pub(super) const WAIT: Span = Span::seconds(5);

pub(super) struct SourceQuery {
    pub select: SelectQuery,
    /// Another server gets the query as it was written.
    pub text: String,
    pub kind: QueryType,
    pub since: Option<Span>,
}

impl SourceQuery {
    pub fn is_continuous(&self) -> bool {
        self.kind == QueryType::Continuous
    }
}

/// How far a continuous query has been published.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct StreamCheckpoint {
    /// The server and the query say whether the cursor still belongs to this source.
    #[serde(rename = "select")]
    pub identity: String,
    pub cursor: Option<String>,
    /// For a server that gives no cursor, this is when it was last asked.
    #[serde(rename = "at")]
    pub asked_at: Option<Time>,
}
