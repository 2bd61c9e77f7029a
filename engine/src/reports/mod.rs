//! What a report holds, when it is due, and how it is fitted to its channel.

mod audience;
pub mod catch_up;
pub mod content;
mod cut;
pub mod fold;
pub mod timing;

pub use catch_up::Debt;
pub use content::{Content, Entry};
pub use cut::{PART_ITEMS, part_length};
