//! What R-GMA keeps, as plain data. Nothing here reads or writes anything.
//!
//! A *producer* declares the tables that it publishes to. Each declaration is an *entry* of the
//! registry, and each entry has a log of rows, stored in *batches*.

mod batch;
mod consumer;
mod entry;
mod ids;
mod producer;
mod query;
mod rules;
mod stored_rows;
mod table;

pub(crate) use batch::{BatchHeader, OVERRUN, StoredBatch};
pub(crate) use consumer::ServletConsumer;
pub(crate) use entry::{ArchiverProgress, Declaration, RegistryEntry};
pub(crate) use ids::{ConsumerId, EntryId, ProducerId, TableId};
pub use producer::ProducerKind;
pub(crate) use producer::{FillingSource, Producer, no_producer};
pub use query::{Answer, QueryType};
pub(crate) use query::{ProducerAddress, QueryOptions};
pub(crate) use rules::{Grantees, ReadAccess, ReadRule, ReadableCells, RowWriters, any_of};
pub(crate) use table::{BaseTable, StoredTable, TableAccess, TableIndex, TableVersion, no_table};
