//! The value index: each subscription is filed under conditions that must hold where it matches.
//!
//! [`plan`] splits an expression into routes through the automaton, [`conditions`] finds what must
//! hold at a route's end, [`filing`] fills in one subscription's literals, [`Sieve`] stores the
//! result, and [`Lookup`] reads it back.

mod bounds;
pub(crate) mod conditions;
pub(crate) mod filing;
mod lookup;
mod needles;
pub(crate) mod plan;
pub(crate) mod probe;
mod reach;
mod sieve;

pub(crate) use lookup::Lookup;
pub(crate) use sieve::{Action, Sieve, Target};
