//! `CREATE TABLE`.

use sqlparser::ast::{ColumnDef, ColumnOption, CreateTable, Expr, TableConstraint};
use xsieve_broker::{Error, Result};

use crate::schema::{ColumnType, Definition, TableColumn};

fn column(
    ColumnDef {
        name,
        data_type,
        options,
    }: &ColumnDef,
) -> Result<TableColumn, String> {
    let written = data_type.to_string().to_uppercase();
    let (word, size) = written.split_once('(').unwrap_or((&written, ""));
    let kind = match word.trim() {
        "INT" | "INTEGER" | "SMALLINT" | "BIGINT" | "BOOLEAN" => ColumnType::Integer,
        "REAL" | "FLOAT" => ColumnType::Real,
        "DOUBLE" | "DOUBLE PRECISION" | "NUMERIC" | "DECIMAL" => ColumnType::Double,
        "CHAR" | "CHARACTER" => ColumnType::Char,
        "VARCHAR" | "CHARACTER VARYING" | "TEXT" => ColumnType::Varchar,
        "TIMESTAMP" | "DATETIME" => ColumnType::Timestamp,
        "DATE" => ColumnType::Date,
        "TIME" => ColumnType::Time,
        _ => {
            return Err(format!(
                "{name} needs a type: INTEGER, REAL, DOUBLE, CHAR, VARCHAR, TIMESTAMP, DATE or TIME"
            ));
        }
    };
    let size = size
        .trim_end_matches(')')
        .parse()
        .ok()
        .filter(|_| matches!(kind, ColumnType::Char | ColumnType::Varchar));
    let mut column = TableColumn {
        name: name.value.clone(),
        kind,
        size,
        not_null: false,
        primary_key: false,
    };
    for option in options {
        match &option.option {
            ColumnOption::Null => {}
            ColumnOption::NotNull => column.not_null = true,
            ColumnOption::PrimaryKey(_) => (column.not_null, column.primary_key) = (true, true),
            other => return Err(unsupported(other)),
        }
    }
    Ok(column)
}

fn unsupported(what: impl std::fmt::Display) -> String {
    format!("a table takes NOT NULL and PRIMARY KEY, but not {what}")
}

pub(super) fn definition(table: &CreateTable) -> Result<Definition> {
    let name = super::table_name(&table.name)?;
    let read = || {
        let mut definition = Definition {
            name,
            columns: table.columns.iter().map(column).collect::<Result<_, _>>()?,
        };
        definition.check_names()?;
        for constraint in &table.constraints {
            let TableConstraint::PrimaryKey(key) = constraint else {
                return Err(unsupported(constraint));
            };
            for part in &key.columns {
                let Expr::Identifier(name) = &part.column.expr else {
                    return Err(unsupported(part));
                };
                let at = definition.require(&name.value)?;
                let column = definition
                    .columns
                    .get_mut(at)
                    .ok_or(format!("{name} cannot be part of a key"))?;
                (column.not_null, column.primary_key) = (true, true);
            }
        }
        Ok(definition)
    };
    read().map_err(Error::invalid)
}
