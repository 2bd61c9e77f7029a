//! A table, and who may use it.

use serde::{Deserialize, Serialize};
use xsieve_broker::{Error, Principal, Time, UserId};

use super::ids::TableId;
use super::rules::ReadRule;
use crate::schema::Definition;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredTable {
    pub id: TableId,
    pub definition: Definition,
    /// A table without an owner is the administrators'.
    pub owner: Option<UserId>,
    pub writers: Option<Vec<Principal>>,
    pub readers: Option<Vec<ReadRule>>,
    pub created_at: Time,
}

impl StoredTable {
    pub fn name(&self) -> &str {
        &self.definition.name
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name().eq_ignore_ascii_case(name)
    }
}

pub(crate) fn no_table(name: &str) -> Error {
    Error::not_found(format!("table {name:?}"))
}
