//! A table, and who may use it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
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
    /// This rises whenever its columns or indexes change.
    #[serde(default)]
    pub revision: u32,
    /// A column that was dropped keeps its place in stored rows, so that none need be rewritten.
    /// These are those places, in rising order.
    #[serde(default)]
    pub dropped_places: Vec<usize>,
    #[serde(default)]
    pub indexes: Vec<TableIndex>,
    /// An SQL view has no rows of its own. It shows some columns of this table, under its own rules.
    #[serde(default)]
    pub view_of: Option<BaseTable>,
    /// A source made it for an LDAP object class, and adds to its columns.
    #[serde(default)]
    pub is_of_object_class: bool,
    /// The text is kept just as it was read, because it guards the next change.
    #[serde(skip)]
    pub stored_text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TableIndex {
    pub name: String,
    pub columns: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct BaseTable {
    /// Another table may get the name later, and its rows must not show through the view.
    pub id: TableId,
    pub name: String,
}

/// A table, with the columns and indexes that it had for a while.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct TableVersion {
    pub table: TableId,
    pub revision: u32,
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
            revision: 0,
            dropped_places: Vec::new(),
            indexes: Vec::new(),
            view_of: None,
            is_of_object_class: false,
            stored_text: String::new(),
        }
    }

    pub fn version(&self) -> TableVersion {
        TableVersion {
            table: self.id,
            revision: self.revision,
        }
    }

    pub fn is_view_of(&self, table: TableId) -> bool {
        self.view_of.as_ref().is_some_and(|base| base.id == table)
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
