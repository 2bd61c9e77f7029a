//! Reading `CREATE TABLE`.

use std::fmt::Display;

use sqlparser::ast::{ColumnDef, ColumnOption, CreateTable, Expr, TableConstraint};
use xsieve_broker::{Error, Result};

use super::tokens::table_name;
use crate::schema::{ColumnType, Definition, TableColumn};

pub(super) fn read_definition(table: &CreateTable) -> Result<Definition> {
    let mut definition = Definition {
        name: table_name(&table.name)?,
        columns: Vec::new(),
    };
    for column in &table.columns {
        let column = read_column(column).map_err(Error::invalid)?;
        definition.columns.push(column);
    }
    definition.check_names().map_err(Error::invalid)?;

    for constraint in &table.constraints {
        apply_constraint(constraint, &mut definition).map_err(Error::invalid)?;
    }
    Ok(definition)
}

pub(super) fn read_column(written: &ColumnDef) -> Result<TableColumn, String> {
    let full_type = written.data_type.to_string().to_uppercase();
    let (type_name, size) = full_type.split_once('(').unwrap_or((&full_type, ""));
    let Some(kind) = type_named(type_name.trim()) else {
        return Err(format!(
            "{} needs a type: INTEGER, REAL, DOUBLE, CHAR, VARCHAR, TIMESTAMP, DATE or TIME",
            written.name
        ));
    };

    let mut column = TableColumn {
        name: written.name.value.clone(),
        kind,
        size: None,
        not_null: false,
        primary_key: false,
    };
    if kind.is_text() {
        column.size = size.trim_end_matches(')').parse().ok();
    }
    for option in &written.options {
        match &option.option {
            ColumnOption::Null => {}
            ColumnOption::NotNull => column.not_null = true,
            ColumnOption::PrimaryKey(_) => add_to_key(&mut column),
            other => return Err(unsupported(other)),
        }
    }
    Ok(column)
}

fn type_named(name: &str) -> Option<ColumnType> {
    match name {
        "INT" | "INTEGER" | "SMALLINT" | "BIGINT" | "BOOLEAN" => Some(ColumnType::Integer),
        "REAL" | "FLOAT" => Some(ColumnType::Real),
        "DOUBLE" | "DOUBLE PRECISION" | "NUMERIC" | "DECIMAL" => Some(ColumnType::Double),
        "CHAR" | "CHARACTER" => Some(ColumnType::Char),
        "VARCHAR" | "CHARACTER VARYING" | "TEXT" => Some(ColumnType::Varchar),
        "TIMESTAMP" | "DATETIME" => Some(ColumnType::Timestamp),
        "DATE" => Some(ColumnType::Date),
        "TIME" => Some(ColumnType::Time),
        _ => None,
    }
}

fn apply_constraint(constraint: &TableConstraint, table: &mut Definition) -> Result<(), String> {
    let TableConstraint::PrimaryKey(key) = constraint else {
        return Err(unsupported(constraint));
    };
    for part in &key.columns {
        let Expr::Identifier(name) = &part.column.expr else {
            return Err(unsupported(part));
        };
        let index = table.require_index(&name.value)?;
        let Some(column) = table.columns.get_mut(index) else {
            return Err(format!("{name} cannot be part of a key"));
        };
        add_to_key(column);
    }
    Ok(())
}

fn add_to_key(column: &mut TableColumn) {
    column.primary_key = true;
    column.not_null = true;
}

fn unsupported(what: &dyn Display) -> String {
    format!("a table takes NOT NULL and PRIMARY KEY, but not {what}")
}
