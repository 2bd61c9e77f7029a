//! All the SQL on the `rgma_*` tables of the broker's store, as named operations.
//!
//! Each file has the operations of one table.

mod batches;
mod consumers;
mod entries;
mod handle;
mod producers;
mod tables;

pub(crate) use batches::RowsToStore;
pub(crate) use handle::RgmaStore;
