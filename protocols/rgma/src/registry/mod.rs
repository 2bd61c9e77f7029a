//! Making, changing and listing tables and producers, and publishing their rows.

mod alterations;
mod declarations;
mod listing;
mod producer_listing;
mod producer_spec;
mod producers;
mod publishing;
mod sql_views;
mod table_edits;
mod table_listing;
mod table_spec;
mod tables;

pub(crate) use declarations::check_declaration;
pub use listing::Listing;
pub use producer_listing::{ProducerFilter, ProducerInfo};
pub use producer_spec::ProducerSpec;
pub use table_listing::TableInfo;
pub use table_spec::TableSpec;
