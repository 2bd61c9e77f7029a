//! Internal to xsieve: everything served over HTTP. Handlers are thin; the broker decides and
//! checks access.
//!
//! A request arrives in `connections`, is routed by `server`, and takes its place in `admission`.
//! It is then answered by `api`, `pages`, `feeds`, `soap` or `servlets`; `probes` need no place.
//! The other modules serve these, and import none of them.

mod admission;
mod api;
mod body;
mod calendars;
mod client;
mod connections;
mod credentials;
mod download;
mod endpoint;
mod extract;
mod feeds;
mod http;
mod openid;
mod pages;
mod presence;
mod probes;
mod problem;
mod server;
mod servlets;
mod site;
mod soap;
mod tls;

pub use connections::Listener;
pub use openid::OidcSettings;
pub use site::{Registration, Site};
pub use tls::{Tls, TlsSettings};
