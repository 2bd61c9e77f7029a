//! The standard tables of traces, and their rows.
//!
//! Times are seconds. A process or a block is published when it starts, and again under the same
//! key when it ends, so a latest query shows what is still running.

use serde::Serialize;

/// These are the sizes of the columns below, in characters.
pub(super) const LONGEST_NAME: usize = 255;
pub(super) const LONGEST_DETAIL: usize = 10_000;

pub(super) struct TraceTable {
    pub name: &'static str,
    columns: &'static str,
}

impl TraceTable {
    pub fn create_statement(&self) -> String {
        format!("CREATE TABLE {} ({})", self.name, self.columns)
    }
}

pub(super) const PROCESSES: TraceTable = TraceTable {
    name: "TraceProcess",
    columns: "Trace VARCHAR(128), Process VARCHAR(255), Name VARCHAR(255), Host VARCHAR(255), \
        Started DOUBLE NOT NULL, Ended DOUBLE, PRIMARY KEY (Trace, Process)",
};

pub(super) const BLOCKS: TraceTable = TraceTable {
    name: "TraceBlock",
    columns: "Trace VARCHAR(128), Process VARCHAR(255), Block INTEGER, \
        Region VARCHAR(255) NOT NULL, Started DOUBLE NOT NULL, Ended DOUBLE, \
        Detail VARCHAR(10000), PRIMARY KEY (Trace, Process, Block)",
};

/// Each side of a message has a row of its own, so neither process needs the other's clock.
pub(super) const MESSAGES: TraceTable = TraceTable {
    name: "TraceMessage",
    columns: "Trace VARCHAR(128), Message VARCHAR(255), Side VARCHAR(7), \
        Process VARCHAR(255) NOT NULL, Name VARCHAR(255), Occurred DOUBLE NOT NULL, \
        Detail VARCHAR(10000), PRIMARY KEY (Trace, Message, Side)",
};

pub(super) const EVENTS: TraceTable = TraceTable {
    name: "TraceEvent",
    columns: "Trace VARCHAR(128), Process VARCHAR(255), Event INTEGER, \
        Name VARCHAR(255) NOT NULL, Occurred DOUBLE NOT NULL, Detail VARCHAR(10000), \
        PRIMARY KEY (Trace, Process, Event)",
};

/// The condition that selects one trace's rows. It is also its producer's predicate.
pub(super) fn rows_of_trace(name: &str) -> String {
    format!("Trace = '{}'", name.replace('\'', "''"))
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct ProcessRow {
    pub process: String,
    pub name: Option<String>,
    pub started: f64,
    pub ended: f64,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct BlockRow {
    pub process: String,
    pub block: usize,
    pub region: String,
    pub started: f64,
    pub ended: Option<f64>,
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum MessageSide {
    Send,
    Receive,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct MessageRow {
    pub message: usize,
    pub side: MessageSide,
    pub process: String,
    pub name: String,
    pub occurred: f64,
    pub detail: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct EventRow {
    pub process: String,
    pub event: usize,
    pub name: String,
    pub occurred: f64,
    pub detail: Option<String>,
}

/// All the rows of one trace, without the column that names it.
#[derive(Debug, Default)]
pub(super) struct TraceRows {
    pub processes: Vec<ProcessRow>,
    pub blocks: Vec<BlockRow>,
    pub messages: Vec<MessageRow>,
    pub events: Vec<EventRow>,
}
