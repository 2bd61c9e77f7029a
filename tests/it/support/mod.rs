//! The binary as a process, and the ways to talk to it.

mod browser;
mod command;
mod html;
mod server;
pub mod soap;

pub use browser::{Browser, WebPage, signed_in_with_an_alert};
pub use command::{Finished, run, xsieve};
pub use html::HtmlForm;
pub use server::{ADMIN, ALLOW_LOOPBACK, QUICK_RETRIES, Server, http_client, text};
