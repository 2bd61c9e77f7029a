//! Signs that a source's settings do not suit its data, though that can be stored.

use std::collections::HashSet;

use super::packing::Filling;
use super::records::Record;
use crate::model::{Declaration, StoredTable};
use crate::schema::Definition;
use crate::sql::Predicate;

pub(super) fn first_doubt(
    fillings: &[Filling],
    all_records: &[Record],
    declaration: &Declaration,
    is_snapshot: bool,
) -> Option<String> {
    fillings.iter().find_map(|filling| {
        let records: Vec<&Record> = filling.records_among(all_records).collect();
        doubt_about(&records, &filling.table, declaration, is_snapshot)
    })
}

/// Gives the most telling one, for the records that go into one table.
fn doubt_about(
    records: &[&Record],
    table: &StoredTable,
    declaration: &Declaration,
    is_snapshot: bool,
) -> Option<String> {
    let name = table.name();
    if records.is_empty() {
        return Some(format!(
            "the last data had no record for {name}; check split or object_classes"
        ));
    }
    if !table.is_of_object_class
        && let Some(column) = unfilled_column(records, &table.definition, declaration)
    {
        return Some(format!(
            "no record of the last data had a field for {name}'s column {column}"
        ));
    }
    if is_snapshot && let Some(key) = shared_key(records, &table.definition) {
        return Some(format!(
            "several records have the key {key:?}, so only the last is the latest of {name}"
        ));
    }
    None
}

fn unfilled_column<'t>(
    records: &[&Record],
    table: &'t Definition,
    declaration: &Declaration,
) -> Option<&'t str> {
    let region = Predicate::region_of(declaration.predicate.as_deref());
    let mut columns = table.column_names();
    for (fixed, _) in region.fixed_values() {
        columns.retain(|column| !column.eq_ignore_ascii_case(fixed));
    }
    let is_unfilled = |column: &&str| {
        records
            .iter()
            .all(|record| record.values_of(column).is_none())
    };
    columns.into_iter().find(is_unfilled)
}

fn shared_key(records: &[&Record], table: &Definition) -> Option<String> {
    if !table.has_key() {
        return None;
    }
    let mut seen = HashSet::new();
    for record in records {
        let key: Vec<&[String]> = table
            .key()
            .filter_map(|column| record.values_of(column))
            .collect();
        if let Some(key) = seen.replace(key) {
            return Some(key.concat().join(", "));
        }
    }
    None
}
