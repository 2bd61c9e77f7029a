//! A table, and who may use it.

use serde::{Deserialize, Serialize};
use xsieve_broker::{Error, Principal, Time, UserId};

use super::ids::TableId;
use super::rules::{GliteAccess, ReadRule};
use crate::schema::Definition;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredTable {
    pub id: TableId,
    pub definition: Definition,
    /// A table without an owner is the administrators'.
    pub owner: Option<UserId>,
    #[serde(flatten)]
    pub access: TableAccess,
    pub created_at: Time,
    /// The text is kept just as it was read, because it guards the next change.
    #[serde(skip)]
    pub stored_text: String,
}

/// For `writers` and `readers`, `None` stands for all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct TableAccess {
    pub writers: Option<Vec<Principal>>,
    pub readers: Option<Vec<ReadRule>>,
    /// It has no rules unless gLite's servlet set the access last.
    #[serde(default)]
    pub glite: GliteAccess,
}

impl TableAccess {
    pub fn has_same_readers_and_writers(&self, other: &Self) -> bool {
        self.writers == other.writers && self.readers == other.readers
    }
}

impl StoredTable {
    pub fn new(
        definition: Definition,
        owner: Option<UserId>,
        access: TableAccess,
        now: Time,
    ) -> Self {
        Self {
            id: TableId::random(),
            definition,
            owner,
            access,
            created_at: now,
            stored_text: String::new(),
        }
    }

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
