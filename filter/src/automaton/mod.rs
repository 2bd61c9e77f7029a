//! The paths of all subscriptions as one shared-prefix NFA (YFilter), and the cache that runs it as
//! a DFA.
//!
//! The automaton sees element names only. Values stay in the [index](crate::index) at its accepting
//! states.
//!
//! # Invariant
//!
//! The NFA is a tree with one state for each distinct prefix of a subscription's path, and no
//! other. An element enters a state exactly when that prefix, read without predicates and
//! namespaces, selects it. The DFA is only a cache: it never changes an answer.
//!
//! # Example
//!
//! `/a/b[@v > 1]`, `/a/b[@v > 2]` and `/a//c` need four states:
//!
//! ```text
//! 0 --/a--> 1 --/b---> 2   a sieve with both thresholds on @v
//!           '--//c---> 3   the third subscription, unconditionally
//! ```
//!
//! In `<a><b v="2"><c/></b></a>`, `a` enters state 1 and `b` enters state 2. The `//c` edge stays
//! active for everything inside `a`, so `c` enters state 3.

mod dfa;
mod named;
mod nfa;
mod step;

pub(crate) use dfa::Dfa;
pub(crate) use nfa::{Edge, EdgeKind, Nfa};
