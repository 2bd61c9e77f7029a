//! The mediator: finds the producers that can matter to a query, here and on peers, and puts their
//! rows together.
//!
//! `answering` runs a query once, and `waiting` repeats a continuous one until it has news. For
//! each table, `gathering` asks the peers, and `local` reads this server's producers, with `stream`
//! for a continuous query. `sharing` is the other side: it answers a peer.

mod answering;
mod cursor;
mod gathered;
mod gathering;
mod local;
mod sharing;
mod stream;
mod waiting;
