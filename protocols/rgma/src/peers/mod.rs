//! Other xsieve servers, whose producers are part of every query here.

mod client;
mod messages;
mod peer;

pub use messages::{Share, ShareRequest};
pub use peer::{Peer, PeerSettings};
