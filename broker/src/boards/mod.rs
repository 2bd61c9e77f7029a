//! Boards: the open alerts of a user or a team, at a secret link that needs no sign-in.
//!
//! A link is a token of its own purpose, so only its digest is stored and it is good for nothing
//! else. A board shows no more than its maker may see at that moment.

mod links;
mod reading;

pub use links::{BoardInfo, BoardLinks, BoardSpec};
pub use reading::{Board, BoardReader};
