//! Views from consumers: `[[source]] kind = "rgma"`.

mod consumer;
mod document;
mod query;
mod remote;
mod reply;

pub use consumer::ConsumerSource;
pub use remote::Remote;
