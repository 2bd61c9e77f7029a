//! Reading `CREATE VIEW`.

use sqlparser::ast::{CreateView, Expr, SelectItem, TableFactor};
use xsieve_broker::{Error, Result};

use super::tokens::table_name;

pub(crate) struct ViewDefinition {
    pub name: String,
    pub table: String,
    pub columns: Vec<String>,
}

pub(super) fn read_view(statement: &CreateView) -> Result<ViewDefinition> {
    let other_form = || Error::invalid("a view is CREATE VIEW name AS SELECT column, … FROM table");
    let select = statement.query.body.as_select().ok_or_else(other_form)?;
    let Some(TableFactor::Table { name: table, .. }) =
        select.from.first().map(|from| &from.relation)
    else {
        return Err(other_form());
    };

    let mut columns = Vec::new();
    let mut written = Vec::new();
    for item in &select.projection {
        let SelectItem::UnnamedExpr(Expr::Identifier(column)) = item else {
            return Err(other_form());
        };
        columns.push(column.value.clone());
        written.push(column.to_string());
    }

    // Any further clause would be ignored, and the view would show more than its author meant.
    let plain_form = format!("SELECT {} FROM {table}", written.join(", "));
    if statement.query.to_string() != plain_form || !statement.columns.is_empty() {
        return Err(other_form());
    }
    Ok(ViewDefinition {
        name: table_name(&statement.name)?,
        table: table_name(table)?,
        columns,
    })
}
