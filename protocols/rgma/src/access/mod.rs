//! Who may see a producer, publish to a table, and read which rows and columns.

mod asker;
mod grants;

pub(crate) use asker::Asker;
pub use grants::Grant;
pub(crate) use grants::{
    MOST_GRANTS, check_condition, deserialize_grants, grants_of_rules, rule_of_grant,
    rules_of_grants,
};
