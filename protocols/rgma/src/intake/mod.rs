//! Rows that come from the sources of the configuration.

mod on_demand;
mod records;

pub use on_demand::OnDemand;
pub use records::RecordReader;
