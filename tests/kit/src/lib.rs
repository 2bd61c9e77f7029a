//! What the tests of all crates share.
//!
//! - A test inside the process keeps the time with a [`TestClock`], and starts from
//!   [`new_database`].
//! - A test of what is sent points xsieve at an [`HttpReceiver`], an [`SmtpSink`] or a
//!   [`ClosedPort`]. Each takes a free port on loopback.
//! - A test of background work waits with [`eventually`] or [`wait_until`], and never sleeps.
//!
//! Whatever goes wrong here panics, as that is how a test fails.

mod assertions;
mod clock;
mod database;
mod email;
mod http;
mod polling;
mod smtp;
mod values;

pub use assertions::{assert_contains, assert_starts_with};
pub use clock::TestClock;
pub use database::new_database;
pub use email::ReceivedEmail;
pub use http::{CannedReply, ClosedPort, HttpCall, HttpReceiver};
pub use polling::{eventually, wait_until};
pub use smtp::SmtpSink;
pub use values::{span, spec, time};
