//! Rules of access, and what they leave to one reader.

use serde::{Deserialize, Serialize};
use xsieve_broker::Principal;

/// A grant is stored in this form. In each field, `None` stands for all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ReadRule {
    pub to: Option<Vec<Principal>>,
    pub condition: Option<String>,
    pub columns: Option<Vec<String>>,
}

/// Some columns of the rows that meet a condition in SQL. In each field, `None` stands for all.
#[derive(Clone, Default)]
pub(crate) struct ReadableCells {
    pub condition: Option<String>,
    pub columns: Option<Vec<String>>,
}

impl ReadableCells {
    fn has_column(&self, name: &str) -> bool {
        match &self.columns {
            Some(columns) => columns
                .iter()
                .any(|column| column.eq_ignore_ascii_case(name)),
            None => true,
        }
    }
}

/// One reader gets every cell that is in any of these sets.
#[derive(Clone)]
pub(crate) struct ReadAccess(pub Vec<ReadableCells>);

impl ReadAccess {
    pub fn everything() -> Self {
        Self(vec![ReadableCells::default()])
    }

    pub fn is_everything(&self) -> bool {
        self.0
            .iter()
            .any(|cells| cells.condition.is_none() && cells.columns.is_none())
    }

    pub fn is_nothing(&self) -> bool {
        self.0.is_empty()
    }

    /// Says in SQL when a row can be read or, given a name, that column of it. `None` means never.
    pub fn condition(&self, column: Option<&str>) -> Option<String> {
        let mut alternatives = Vec::new();
        for cells in &self.0 {
            if column.is_none_or(|name| cells.has_column(name)) {
                alternatives.push(cells.condition.as_deref().unwrap_or("1"));
            }
        }
        any_of(&alternatives)
    }
}

/// Joins conditions in SQL. It gives `None` if there is none.
pub(crate) fn any_of(conditions: &[impl AsRef<str>]) -> Option<String> {
    if conditions.is_empty() {
        return None;
    }
    // The line break ends any comment that a condition ends in.
    let bracketed: Vec<String> = conditions
        .iter()
        .map(|condition| format!("({}\n)", condition.as_ref()))
        .collect();
    Some(bracketed.join(" OR "))
}

/// What gLite's rules allow beyond a table's readers and writers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct GliteAccess {
    /// These are all the rules as they were written, to be given back.
    pub rules: Vec<String>,
    pub row_writers: Vec<RowWriters>,
    /// They may change and drop the table.
    pub managers: Vec<Grantees>,
    /// They may see its definition.
    pub inspectors: Vec<Grantees>,
}

impl GliteAccess {
    pub fn allows_the_same_as(&self, other: &Self) -> bool {
        self.row_writers == other.row_writers
            && self.managers == other.managers
            && self.inspectors == other.inspectors
    }
}

/// `None` stands for everyone.
pub(crate) type Grantees = Option<Vec<Principal>>;

/// They may publish the rows that meet a condition in SQL.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RowWriters {
    pub to: Grantees,
    pub condition: String,
}
