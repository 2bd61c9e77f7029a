//! A consumer of the servlets: a query, how far it has got, and the rows that wait to be popped.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use xsieve_broker::Time;

use super::ids::ConsumerId;
use super::query::{Answer, QueryOptions};

/// A consumer keeps this many earlier warnings, and takes this many from each answer.
const MOST_WARNINGS: usize = 10;

/// The fields that serde skips have columns of their own in the store.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ServletConsumer {
    pub select: String,
    #[serde(rename = "manner")]
    pub options: QueryOptions,
    /// A consumer has a cursor while it streams.
    pub cursor: Option<String>,
    pub abort_at: Option<Time>,
    pub columns: Vec<String>,
    /// The next pop reports these.
    pub warnings: Vec<String>,
    pub is_partial: bool,
    /// A pop only raises this count, so that the rows need not be stored again.
    popped: usize,
    #[serde(skip)]
    pub id: ConsumerId,
    #[serde(skip)]
    pub version: i64,
    #[serde(skip)]
    pub rows: Vec<Vec<Value>>,
    #[serde(skip)]
    pub are_rows_changed: bool,
}

impl ServletConsumer {
    pub fn new(select: &str, options: QueryOptions) -> Self {
        Self {
            select: select.into(),
            options,
            ..Self::default()
        }
    }

    pub fn waiting(&self) -> usize {
        self.rows.len().saturating_sub(self.popped)
    }

    pub fn has_aborted(&self, now: Time) -> bool {
        self.abort_at.is_some_and(|time| time <= now)
    }

    pub fn receive(&mut self, answer: Answer) {
        if !answer.rows.is_empty() {
            self.drop_popped_rows();
            self.rows.extend(answer.rows);
        }
        self.add_warnings(answer.warnings);
        self.cursor = answer.cursor;
        self.columns = answer.columns;
        self.is_partial = answer.partial;
    }

    pub fn pop(&mut self, most: usize) -> Vec<Vec<Value>> {
        let waiting = self.rows.iter().skip(self.popped);
        let rows: Vec<_> = waiting.take(most).cloned().collect();
        self.popped += rows.len();
        if self.waiting() == 0 && !self.rows.is_empty() {
            self.drop_popped_rows();
        }
        rows
    }

    fn drop_popped_rows(&mut self) {
        self.rows.drain(..self.popped.min(self.rows.len()));
        self.popped = 0;
        self.are_rows_changed = true;
    }

    fn add_warnings(&mut self, mut warnings: Vec<String>) {
        warnings.retain(|warning| !self.warnings.contains(warning));
        warnings.truncate(MOST_WARNINGS);

        let too_many = self.warnings.len().saturating_sub(MOST_WARNINGS);
        self.warnings.drain(..too_many);
        self.warnings.extend(warnings);
    }
}
