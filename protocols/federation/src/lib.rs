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
mod settings;
mod source;
mod wire;

pub use boundary::Boundary;
pub use channel::NatsChannel;
use connection::check_subject;
pub use connection::{Login, Nats, NatsSettings};
pub use export::Export;
pub use import::Import;
pub use source::NatsSource;
pub use wire::{Address, PublicKey, SigningKey};

/// How long a link waits for news before it lets the broker look at its lease again.
const WAIT: std::time::Duration = std::time::Duration::from_secs(2);

fn words(error: impl std::fmt::Display) -> String {
    error.to_string()
}
