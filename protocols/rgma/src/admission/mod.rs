//! The rows that a producer offers, and whether its table takes them.

mod checks;
mod offered;

pub(crate) use checks::{RowStamp, admit, admit_what_fits};
pub(crate) use offered::OfferedRows;
pub use offered::Rows;
