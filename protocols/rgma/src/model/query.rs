//! How a query is asked, and its answer.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use xsieve_broker::Time;

use super::ids::ProducerId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum QueryType {
    /// The newest row of each primary key, unless it has expired.
    #[default]
    Latest,
    /// Every row that is kept.
    History,
    /// New rows, as they come.
    Continuous,
    /// Only what on-demand producers say now.
    Static,
}

impl QueryType {
    pub(crate) const ALL: [Self; 4] = [Self::Latest, Self::History, Self::Continuous, Self::Static];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Latest => "latest",
            Self::History => "history",
            Self::Continuous => "continuous",
            Self::Static => "static",
        }
    }
}

/// A producer on some server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ProducerAddress {
    pub url: String,
    pub id: ProducerId,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct QueryOptions {
    pub query: QueryType,
    /// Older rows are left out. A continuous query goes by when a row was stored, and the others
    /// by its timestamp.
    pub since: Option<Time>,
    /// A continuous query reads nothing that was stored later.
    pub until: Option<Time>,
    /// Only these producers are read. With none, the mediator chooses.
    pub producers: Vec<ProducerAddress>,
    /// A circular buffer gives only its newest row, as it did in 2002.
    pub newest_only: bool,
    /// The consumer's own queue would have held this many overwritten rows.
    pub queue: u32,
    /// Restricted producers and peers are skipped, because the rows will be public.
    pub open_only: bool,
    /// A producer is skipped unless the asker can read all of its rows and columns.
    pub whole_only: bool,
}

impl QueryOptions {
    pub fn is_continuous(&self) -> bool {
        self.query == QueryType::Continuous
    }

    /// Only an archiver insists on whole rows.
    pub fn is_for_archiver(&self) -> bool {
        self.whole_only
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Answer {
    pub columns: Vec<String>,
    #[schema(value_type = Vec<Vec<Value>>)]
    pub rows: Vec<Vec<Value>>,
    /// Some producer that may matter could not be asked; the warnings say which.
    pub partial: bool,
    pub warnings: Vec<String>,
    /// Of a continuous query: how many rows were gone before it could read them.
    pub missed: u64,
    /// Of a continuous query: where to go on from.
    pub cursor: Option<String>,
    /// Of a statement that is no query: what it did.
    pub done: Option<String>,
    /// More rows are waiting.
    #[serde(skip)]
    pub(crate) has_more: bool,
    /// These of the warnings say why some producer can never answer such a query.
    #[serde(skip)]
    pub(crate) passed_over: Vec<String>,
}

impl Answer {
    pub(crate) fn why_partial(&self) -> Option<&String> {
        if self.partial {
            self.warnings.first()
        } else {
            None
        }
    }
}
