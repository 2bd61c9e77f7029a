//! The value index: each subscription is filed under conditions that must hold where it matches.
//!
//! [`plan`] splits an expression into routes through the automaton, [`analysis`] finds the
//! [`conditions`] that must hold at a route's end, [`filing`] fills in one subscription's literals,
//! [`Sieve`] stores the result, and [`Lookup`] reads it back.
//!
//! # Invariant
//!
//! Wherever a subscription matches, all the conditions of one of its branches hold, so a lookup
//! never misses it. The reverse is true only of an *exact* filing. Any other is evaluated after it
//! is found.
//!
//! # Example
//!
//! Three subscriptions end at the state of `//host`, and share its sieve:
//!
//! ```text
//! 0: //host[@site = 'a'][@load > 4]      @site?  'a' -> @load?  > 4 -> 0
//! 1: //host[@site = 'a'][@load > 8]                             > 8 -> 1
//! 2: //host[@site = 'b'][@x > @y mod 2]          'b' -> 2, to be evaluated
//! ```
//!
//! At `<host site="a" load="5"/>`, one hash lookup of `@site` leads to the sieve for `'a'`, and one
//! search of its sorted bounds finds 0. Subscriptions 1 and 2 are never touched.
//!
//! # Terms
//!
//! | Term | Meaning |
//! |---|---|
//! | route | A path for the automaton, with its branches and what is left to evaluate |
//! | branch | One alternative of a route: conditions that hold together |
//! | anchor | The element that the path led to |
//! | probe | The values that a condition reads, such as `@load` at the anchor |
//! | gauge | A probe whose numbers are reduced to one, for thresholds |
//! | margin | The constant in a comparison of two values, as 3 is in `@load > @max + 3` |
//! | key | An equality that picks out nodes for other conditions, as in `m[@name = 'x']/@v > 1` |
//! | gate | A threshold stored on a key, which saves a visit to the sieve behind it |
//! | needle | Text that a value must start with, contain or end with |

mod analysis;
mod bounds;
pub(crate) mod conditions;
mod crossing;
pub(crate) mod filing;
mod leads;
mod lookup;
mod margin;
mod needles;
pub(crate) mod plan;
pub(crate) mod probe;
mod reach;
mod sieve;
mod site;

pub(crate) use lookup::Lookup;
pub(crate) use plan::RouteId;
pub(crate) use sieve::{Action, Filing, Operation, Sieve, Target};
