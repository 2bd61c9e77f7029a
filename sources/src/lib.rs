//! Internal to xsieve: whatever fetches monitoring data.

mod check;
mod client;
mod command;
mod databases;
mod file;
mod fleet;
mod heartbeat;
mod host;
mod http;
mod input;
mod ldap;
mod lines;
mod listen;
mod novelty;
mod program;
mod refusal;
mod tail;
mod tcp;

pub use check::Check;
pub use client::{ClientTls, read_response, request_failed, web_address};
pub use command::Command;
pub use databases::{ChangeCapture, Select, SqlConnection, Upkeep, WatchedDatabase};
pub use file::File;
pub use fleet::{Fleet, FleetSettings, Labelling, Labels, SourceMaker, TargetGroup, TargetList};
pub use heartbeat::Heartbeat;
pub use host::Host;
pub use http::{Http, HttpClients, HttpSettings, NextPage};
pub use input::Input;
pub use ldap::{Ldap, LdapDirectory};
pub use listen::{Listen, Protocol};
pub use novelty::OnlyNews;
pub use program::{FinishedProgram, Program};
pub use tail::Tail;
pub use tcp::Tcp;
use tokio::io::{AsyncRead, AsyncReadExt};
use xsieve_broker::Result;

/// Reads to the end, or to just past `limit`, which the broker then refuses by name.
async fn read_bounded(input: impl AsyncRead + Unpin, limit: usize) -> std::io::Result<Vec<u8>> {
    let just_too_much = (limit as u64).saturating_add(1);
    let mut bytes = Vec::new();
    input.take(just_too_much).read_to_end(&mut bytes).await?;
    Ok(bytes)
}

/// Parsing and reading files would hold up the async threads, so they go through here.
async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    xsieve_broker::off_thread(work).await?
}
