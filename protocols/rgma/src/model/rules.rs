//! Rules of reading, and what they leave to one reader.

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
                // The line break ends any comment that the condition ends in.
                let condition = cells.condition.as_deref().unwrap_or("1");
                alternatives.push(format!("({condition}\n)"));
            }
        }
        if alternatives.is_empty() {
            return None;
        }
        Some(alternatives.join(" OR "))
    }
}
