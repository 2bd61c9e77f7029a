//! Internal to xsieve: federation, a source and a channel over NATS JetStream.
//!
//! An `export` takes a view's publications through its `boundary` and onto the `wire`, and an
//! `import` takes them off. Both are sources to the broker, which gives each a lease, a checkpoint
//! and a place in its health.

mod boundary;
mod channel;
mod connection;
mod export;
mod import;
mod pulling;
mod settings;
mod signing;
mod source;
mod subject;
mod wire;

use std::time::Duration;

pub use boundary::Boundary;
pub use channel::NatsChannel;
pub use connection::{Login, Nats, NatsSettings};
pub use export::Export;
pub use import::Import;
pub use signing::{PublicKey, SigningKey};
pub use source::NatsSource;
pub use wire::Address;

/// A link waits this long for news before it lets the broker look at its lease again.
const NEWS_WAIT: Duration = Duration::from_secs(2);
