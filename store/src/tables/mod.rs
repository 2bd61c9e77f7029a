//! Every query of the core, as a named operation on typed rows. There is a module for each table.
//!
//! A read is an async function of the [`Store`](crate::Store). A write gives a
//! [`Statement`](crate::Statement), or adds several to a [`Batch`](crate::Batch); one whose comment
//! calls it a guard must be added with [`Batch::guard`](crate::Batch::guard).

pub mod alerts;
pub mod audit;
pub mod catalog;
pub mod channel_queues;
pub mod crossed_records;
pub mod deliveries;
pub mod events;
pub mod exports;
pub mod heartbeats;
pub mod history;
pub mod history_bases;
pub mod history_runs;
pub mod history_tails;
pub mod journal;
pub mod mentions;
pub mod newcomers;
pub mod nodes;
pub mod notices;
pub mod patterns;
pub mod polls;
pub mod records;
pub mod replies;
pub mod report_schedules;
pub mod scopes;
pub mod series_log;
pub mod throttles;
pub mod timers;
pub mod tokens;
pub mod troubles;

mod alert_selection;
mod listing;
mod purge;

pub use listing::Listing;
