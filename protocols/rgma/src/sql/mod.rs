//! Reading users' SQL, with sqlparser. Nothing is executed here.
//!
//! sqlparser's syntax tree is large, and what it derives (`Clone`, `Debug`, `Visit`) is compiled
//! into the crate that uses it. So no tree leaves this module, none is cloned, and there is one
//! visitor.

mod alter;
mod create;
mod create_view;
mod credentials;
mod effect;
mod insert;
mod literals;
mod predicate;
mod region;
mod region_of_condition;
mod select;
mod split;
mod statement;
mod tokens;

pub(crate) use alter::{Alteration, TableChange};
pub(crate) use create_view::ViewDefinition;
pub(crate) use credentials::{subjects_in, with_credentials, without_credentials};
pub use effect::SqlEffect;
pub(crate) use insert::{Insert, InsertedRows};
pub(crate) use literals::{literal, literal_of_value, quoted};
pub(crate) use predicate::{Predicate, for_user, needs_subject};
pub(crate) use region::Region;
pub(crate) use select::{SelectQuery, TableUse};
pub use split::split_statements;
pub use statement::name_of_table;
pub(crate) use statement::{
    SqlStatement, is_statement, parse, parse_column, parse_create, parse_insert, parse_select,
};
pub(crate) use tokens::{DATABASE, plain_name};
