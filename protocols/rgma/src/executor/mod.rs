//! Running queries in an SQLite of their own, which never holds anything of the broker's.
//!
//! The store has each producer's rows as a log. The `cache` is a throwaway copy of them as ordinary
//! tables, which `copying` keeps up to date. For each query, `view` makes an SQL view of what this
//! reader may see, and the `sandbox` runs the user's SQL on those views.

mod cache;
mod copying;
mod functions;
mod predicates;
mod query_table;
mod running;
mod sandbox;
mod sqlite;
mod view;

pub(crate) use cache::SpentRows;
pub(crate) use predicates::{check_predicate, rows_outside};
pub(crate) use query_table::{CachedRows, LooseRow, MergeRule, QueryTable};
pub(crate) use running::Executor;
