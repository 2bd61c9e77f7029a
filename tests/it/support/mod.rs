//! The binary as a process, and the ways to talk to it.

mod command;
mod server;

pub use command::{Finished, run, xsieve};
pub use server::{ADMIN, ALLOW_LOOPBACK, QUICK_RETRIES, Server, text};
