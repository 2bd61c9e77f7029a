//! The paths of all subscriptions as one shared-prefix NFA (YFilter), and the cache that runs it as
//! a DFA.
//!
//! The automaton sees element names only. Values stay in the [index](crate::index) at its accepting
//! states.

mod dfa;
mod nfa;

pub(crate) use dfa::{Dfa, Reached};
pub(crate) use nfa::{Edge, Nfa};
