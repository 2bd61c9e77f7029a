//! Changing a table's columns and indexes. Every row that is stored stays readable.

use std::sync::Arc;

use xsieve_broker::{Caller, Error, Result, require};

use crate::access::check_condition;
use crate::model::{ReadRule, RegistryEntry, StoredTable, TableIndex};
use crate::schema::{Definition, TableColumn, check_name};
use crate::service::Rgma;
use crate::sql::{Alteration, TableChange};

const MOST_INDEXES: usize = 16;

impl Rgma {
    /// Says whether anything changed.
    pub(crate) async fn alter_table(
        &self,
        caller: &Caller,
        alteration: &Alteration,
    ) -> Result<bool> {
        let asker = self.asker(Some(caller)).await?;
        let table = self.own_table(&asker, &alteration.table).await?;
        require(
            table.view_of.is_none(),
            format!("{} is a view, and no table", table.name()),
        )?;
        if let TableChange::DropColumn(name) = &alteration.change {
            let views = self.views_of(table.id).await?;
            let shows_it = |view: &&Arc<StoredTable>| view.definition.column_named(name).is_some();
            if let Some(view) = views.iter().find(shows_it) {
                return Err(Error::conflict(format!(
                    "the view {} shows {name}",
                    view.name()
                )));
            }
        }
        let entries = self.entries_of_table(&table).await?;
        let is_on_demand = self
            .settings
            .on_demand
            .iter()
            .any(|producer| table.is_named(producer.table_name()));

        let change = &alteration.change;
        let apply = |table: &mut StoredTable| {
            let columns_before = table.definition.columns.clone();
            apply_change(change, table, &entries)?;

            let has_other_columns = table.definition.columns != columns_before;
            require(
                !(has_other_columns && is_on_demand),
                "the configuration defines this table's columns, for an on-demand producer",
            )
        };
        let edited = self
            .edit_table(Some(caller), table.name(), &describe(change), &apply)
            .await?;
        Ok(edited.has_changed)
    }
}

fn describe(change: &TableChange) -> String {
    match change {
        TableChange::AddColumn(column) => format!("add the column {}", column.name),
        TableChange::DropColumn(name) => format!("drop the column {name}"),
        TableChange::ModifyColumn(column) => format!("modify the column {}", column.name),
        TableChange::AddIndex(index) => format!("add the index {}", index.name),
        TableChange::DropIndex(name) => format!("drop the index {name}"),
    }
}

fn apply_change(
    change: &TableChange,
    table: &mut StoredTable,
    entries: &[RegistryEntry],
) -> Result {
    match change {
        TableChange::AddColumn(column) => add_column(&mut table.definition, column),
        TableChange::DropColumn(name) => drop_column(table, name, entries),
        TableChange::ModifyColumn(column) => widen_column(&mut table.definition, column),
        TableChange::AddIndex(index) => add_index(table, index),
        TableChange::DropIndex(name) => {
            table
                .indexes
                .retain(|index| !index.name.eq_ignore_ascii_case(name));
            Ok(())
        }
    }
}

fn add_column(table: &mut Definition, column: &TableColumn) -> Result {
    require(
        !column.not_null,
        "a new column is NULL in the rows that are stored, so it cannot be NOT NULL or a key",
    )?;
    if let Some(existing) = table.column_named(&column.name) {
        return require(
            existing.kind == column.kind && existing.size == column.size,
            format!(
                "there already is a column {}, of another type",
                existing.name
            ),
        );
    }
    table.columns.push(column.clone());
    table.check_names().map_err(Error::invalid)
}

fn drop_column(table: &mut StoredTable, name: &str, entries: &[RegistryEntry]) -> Result {
    let Some(index) = table.definition.index_of(name) else {
        return Ok(());
    };
    let column = table.definition.columns.get(index);
    require(
        column.is_some_and(|column| !column.not_null),
        format!("{name} cannot be dropped, as it is NOT NULL or part of the key"),
    )?;
    let has_column = |index: &&TableIndex| {
        index
            .columns
            .iter()
            .any(|column| column.eq_ignore_ascii_case(name))
    };
    if let Some(user) = table.indexes.iter().find(has_column) {
        return Err(Error::conflict(format!(
            "drop the index {} first",
            user.name
        )));
    }

    table.drop_column(index);
    table.definition.check_names().map_err(Error::invalid)?;
    check_conditions(table, entries)
        .map_err(|cause| cause.with_context(format!("{name} is in use")))
}

/// Checks that the table's rules, and its producers' rules and predicates, still fit it.
pub(super) fn check_conditions(table: &StoredTable, entries: &[RegistryEntry]) -> Result {
    let mut rules: Vec<&ReadRule> = table.access.readers.iter().flatten().collect();
    let mut conditions = Vec::new();
    for entry in entries {
        rules.extend(entry.producer.readers.iter().flatten());
        conditions.extend(&entry.declaration.predicate);
    }
    for rule in &table.access.glite.row_writers {
        conditions.push(&rule.condition);
    }

    for rule in rules {
        conditions.extend(&rule.condition);
        for name in rule.columns.iter().flatten() {
            require(
                table.definition.index_of(name).is_some(),
                "a grant names it",
            )?;
        }
    }
    for condition in conditions {
        check_condition(&table.definition, condition)?;
    }
    Ok(())
}

fn widen_column(table: &mut Definition, wanted: &TableColumn) -> Result {
    let index = table.require_index(&wanted.name).map_err(Error::invalid)?;
    let Some(column) = table.columns.get_mut(index) else {
        return Err(Error::invalid(format!(
            "{} is set by the server",
            wanted.name
        )));
    };
    let is_same = column.kind == wanted.kind && column.size == wanted.size;
    let is_longer_text = column.kind.is_text()
        && wanted.kind.is_text()
        && wanted.size.unwrap_or(usize::MAX) >= column.size.unwrap_or(usize::MAX);
    require(
        is_same || is_longer_text,
        "a column's type can only change from text to text that is at least as long",
    )?;
    column.kind = wanted.kind;
    column.size = wanted.size;
    Ok(())
}

fn add_index(table: &mut StoredTable, wanted: &TableIndex) -> Result {
    check_name("index", &wanted.name, "Rgma").map_err(Error::invalid)?;
    let columns = table
        .definition
        .spelled_as_defined(&wanted.columns)
        .map_err(Error::invalid)?;

    let mut indexes = table.indexes.iter();
    if let Some(existing) = indexes.find(|index| index.name.eq_ignore_ascii_case(&wanted.name)) {
        return require(
            existing.columns == columns,
            format!(
                "there already is an index {}, on other columns",
                existing.name
            ),
        );
    }
    require(
        table.indexes.len() < MOST_INDEXES,
        format!("a table can have {MOST_INDEXES} indexes"),
    )?;
    table.indexes.push(TableIndex {
        name: wanted.name.clone(),
        columns,
    });
    Ok(())
}
