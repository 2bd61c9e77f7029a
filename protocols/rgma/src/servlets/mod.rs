//! R-GMA's own interfaces: the servlets of 2002, and those of gLite 6. Both answer in gLite's XML.

mod call;
mod datagrid;
mod dispatch;
mod glite;
mod reply;
mod session;

pub use call::Call;
pub use reply::refusal;
