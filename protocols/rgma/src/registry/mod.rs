//! The schema, the registry of producers, and their rows, all in the broker's store.

mod entries;
mod log;
mod producers;
mod rows;
mod tables;

pub use entries::ProducerKind;
pub(crate) use entries::{ArchiverProgress, Declaration, Producer, ProducerAddress, RegistryEntry};
pub(crate) use log::{OVERRUN, StoredBatch};
pub use producers::{ProducerFilter, ProducerInfo, ProducerSpec};
pub use rows::Rows;
pub(crate) use rows::{Offered, admit};
use serde::Serialize;
pub(crate) use tables::{StoredTable, no_table};
pub use tables::{TableInfo, TableSpec};
use utoipa::ToSchema;
use xsieve_broker::Page;

/// A list that takes in other servers'.
#[derive(Debug, Serialize, ToSchema)]
pub struct Listing<T> {
    pub items: Vec<T>,
    #[schema(required)]
    pub next: Option<String>,
    /// The peers that could not be asked.
    pub warnings: Vec<String>,
}

impl<T> Listing<T> {
    fn new(Page { items, next }: Page<T>, warnings: Vec<String>) -> Self {
        Self {
            items,
            next,
            warnings,
        }
    }
}
