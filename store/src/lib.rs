//! Internal to xsieve: the store, on SQLite or PostgreSQL.
//!
//! Each query is written once, for both databases. A read is an async function. A write only adds
//! statements to a [`Batch`], which [`Store::write`] commits whole, so no transaction ever waits for
//! matching or for the network.
//!
//! The protocols keep tables of their own, and build their operations from [`sql!`] and [`Row`].

mod backup;
mod batch;
mod copying;
mod driver;
pub mod journal;
mod migrations;
mod moving;
mod retry;
mod row;
mod statement;
mod store;
pub mod tables;
mod threads;
mod work;
mod workers;

pub use backup::{back_up, restore};
pub use batch::Batch;
pub use driver::pooler;
pub use moving::move_to_postgres;
pub use retry::retrying;
pub use row::{FromColumn, Row};
pub use statement::{Statement, Value};
pub use store::{Database, Store};
pub use threads::{off_thread, to_completion};
pub use work::Work;
pub use xsieve_engine::codec;
