//! Rows that come from the sources of the configuration: fetched for each query, or stored at each
//! poll.

mod doubts;
mod object_classes;
mod on_demand;
mod packing;
mod records;
mod sink;
mod source_producer;

pub use on_demand::OnDemand;
pub use records::RecordReader;
pub use sink::{FilledTables, SinkSettings, TableSink};
