//! Other people's databases: their changes, and the answers to a query.

mod changes;
mod connection;
mod database;
mod dialect;
mod encoding;
mod entry;
mod log;
mod plan;
mod queue;
mod select;
mod tables;
mod triggers;

pub use changes::{ChangeCapture, Upkeep};
pub use connection::SqlConnection;
pub use database::WatchedDatabase;
pub use select::Select;
