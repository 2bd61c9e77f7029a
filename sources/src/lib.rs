//! Internal to xsieve: whatever fetches monitoring data, and what can be learned from a sample of it.

mod command;
mod file;
mod host;
mod http;
pub mod inspect;
mod tcp;

pub use command::Command;
pub use file::File;
pub use host::Host;
pub use http::{Http, HttpSettings};
pub use tcp::Tcp;
use tokio::io::{AsyncRead, AsyncReadExt};
use xsieve_broker::Fetched;

/// Reads to the end, or to just past `limit`, which the broker then refuses by name.
async fn read_bounded(input: impl AsyncRead + Unpin, limit: usize) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes).await.map(|_| bytes)
}

fn for_scope(scope: &str, body: Vec<u8>) -> Vec<Fetched> {
    vec![Fetched { scope: scope.into(), body: Ok(body) }]
}
