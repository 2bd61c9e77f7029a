//! Functions of time: what is remembered for them, and what they give.
//!
//! ```text
//! call     time-until(@free, 0, '1h')   as a subscription has it; the filter's `Trend`
//! track    time-until(@free, '3600s')   all that a scope remembers for such calls
//! series   one record's part of a track: at most 66 points, however often it is published
//! ```
//!
//! Before a document is matched, each track takes one sample of each record, and each call's
//! results are set on the document. So a call is computed once, however many subscriptions have it.
//! `rules/following.rs` does that, and says who pays.
//!
//! The samples are committed with their publication (`log.rs`), so a restart or another node goes
//! on from the same state. A track that is new to a scope starts from its history (`past.rs`).

mod coverage;
mod log;
mod own_series;
mod past;
mod reading;
mod replay;
mod series;
mod tracks;

pub use coverage::Coverage;
pub use log::LogEntry;
pub(crate) use own_series::own_series_key;
pub(crate) use past::starves_at;
pub use past::{Past, PastPublication, Pick, pick_snapshots, reach_of};
pub(crate) use replay::Replay;
pub use tracks::Tracks;
pub(crate) use tracks::{Round, Subject};
