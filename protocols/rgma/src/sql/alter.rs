//! Reading the statements that change a table's columns and indexes.

use sqlparser::ast::{AlterTable, AlterTableOperation, CreateIndex, Expr};
use xsieve_broker::{Error, Result, require};

use super::create::read_column;
use super::tokens::table_name;
use crate::model::TableIndex;
use crate::schema::TableColumn;

pub(crate) struct Alteration {
    pub table: String,
    pub change: TableChange,
}

pub(crate) enum TableChange {
    AddColumn(TableColumn),
    DropColumn(String),
    /// The column of this name gets this type.
    ModifyColumn(TableColumn),
    AddIndex(TableIndex),
    DropIndex(String),
}

pub(super) fn read_alter(statement: &AlterTable) -> Result<Alteration> {
    let change = match &statement.operations[..] {
        [AlterTableOperation::AddColumn { column_def, .. }] => {
            TableChange::AddColumn(read_column(column_def).map_err(Error::invalid)?)
        }
        [AlterTableOperation::DropColumn { column_names, .. }] if column_names.len() == 1 => {
            TableChange::DropColumn(column_names[0].value.clone())
        }
        _ => return Err(Error::invalid("ALTER TABLE can ADD or DROP one column")),
    };
    Ok(Alteration {
        table: table_name(&statement.name)?,
        change,
    })
}

pub(super) fn read_index(statement: &CreateIndex) -> Result<Alteration> {
    let Some(name) = &statement.name else {
        return Err(Error::invalid("an index needs a name"));
    };
    require(
        !statement.unique && statement.predicate.is_none(),
        "an index only makes queries quicker, so it takes neither UNIQUE nor WHERE",
    )?;

    let mut columns = Vec::new();
    for part in &statement.columns {
        let Expr::Identifier(column) = &part.column.expr else {
            return Err(Error::invalid(format!("{part} is no column's name")));
        };
        columns.push(column.value.clone());
    }
    let index = TableIndex {
        name: table_name(name)?,
        columns,
    };
    Ok(Alteration {
        table: table_name(&statement.table_name)?,
        change: TableChange::AddIndex(index),
    })
}
