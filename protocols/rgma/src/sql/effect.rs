//! What a statement would do, so that a page can ask before it destroys something.

use xsieve_broker::Result;

use super::alter::TableChange;
use super::{SqlStatement, parse};

#[derive(Debug, PartialEq)]
pub enum SqlEffect {
    Reads,
    /// It makes or stores something, and loses nothing.
    Writes,
    /// This has what would be lost, in words.
    Destroys(String),
}

impl SqlEffect {
    pub fn of(text: &str) -> Result<Self> {
        let effect = match parse(text)? {
            SqlStatement::Select(_) => Self::Reads,
            SqlStatement::Drop { table, .. } => Self::Destroys(format!(
                "the table {table}, with its SQL views and every producer's rows in it"
            )),
            SqlStatement::DropView { view, .. } => {
                Self::Destroys(format!("the SQL view {view}, with its readers' access"))
            }
            SqlStatement::Alter(alteration) => match alteration.change {
                TableChange::DropColumn(column) => Self::Destroys(format!(
                    "the column {column} of the table {}, with its value in every row",
                    alteration.table
                )),
                _ => Self::Writes,
            },
            SqlStatement::Insert(_) | SqlStatement::Create { .. } | SqlStatement::CreateView(_) => {
                Self::Writes
            }
        };
        Ok(effect)
    }
}
