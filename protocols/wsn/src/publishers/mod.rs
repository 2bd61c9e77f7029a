//! Publishers that are registered with the broker, through SOAP or through the API.

mod client;
mod inbox;
mod listing;
mod on_demand;
mod registering;
mod upkeep;

pub use listing::PublisherInfo;
pub use registering::PublisherSpec;
use xsieve_broker::Span;

/// One node deals with a publisher at a time, and another may take over after this long.
const LEASE: Span = Span::minutes(1);
