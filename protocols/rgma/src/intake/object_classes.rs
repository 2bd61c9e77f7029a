//! A table for each object class of an LDAP subtree, as R-GMA's MDSProducer made them.
//!
//! No schema is read. A class's columns are its entries' attributes, and grow with them.

use std::collections::BTreeMap;
use std::sync::Arc;

use xsieve_broker::{Error, Result};

use super::records::{Record, as_column_name};
use crate::model::StoredTable;
use crate::schema::{ColumnType, Definition, TableColumn};
use crate::service::Rgma;

const KEY: &str = "DN";
const ALL_CLASSES: &str = "*";

pub(super) struct ObjectClass {
    /// This is the table that its entries need.
    pub definition: Definition,
    /// These are the places of its entries.
    pub records: Vec<usize>,
}

impl ObjectClass {
    fn new(class: &str) -> Self {
        let key = TableColumn {
            not_null: true,
            primary_key: true,
            ..column(KEY, ColumnType::Varchar)
        };
        Self {
            definition: Definition {
                name: as_column_name(class),
                columns: vec![key],
            },
            records: Vec::new(),
        }
    }
}

fn column(name: &str, kind: ColumnType) -> TableColumn {
    TableColumn {
        name: name.into(),
        kind,
        size: None,
        not_null: false,
        primary_key: false,
    }
}

/// A class that is asked for by name is among them even if it has no entry.
pub(super) fn sort(records: &[Record], wanted: &[String]) -> Result<Vec<ObjectClass>> {
    let wants_all = wanted.iter().any(|class| class == ALL_CLASSES);
    let mut classes = BTreeMap::new();
    for class in wanted.iter().filter(|class| *class != ALL_CLASSES) {
        classes.insert(class.to_lowercase(), ObjectClass::new(class));
    }

    for (place, record) in records.iter().enumerate() {
        let Some(names) = record.values_of("objectClass") else {
            return Err(Error::invalid(format!(
                "record {} has no objectClass; the data must be LDAP's, with that attribute",
                place + 1
            )));
        };
        for name in names {
            let key = name.to_lowercase();
            // Every entry is of the class top.
            if wants_all && key != "top" && !classes.contains_key(&key) {
                classes.insert(key.clone(), ObjectClass::new(name));
            }
            if let Some(class) = classes.get_mut(&key)
                && class.records.last() != Some(&place)
            {
                class.records.push(place);
                for field in &record.fields {
                    make_room(&mut class.definition, &field.name, type_of(&field.values));
                }
            }
        }
    }
    Ok(classes.into_values().collect())
}

/// A number must give back just the text that it was read from, which `007` would not.
fn type_of(values: &[String]) -> ColumnType {
    let [only] = values else {
        return ColumnType::Varchar;
    };
    match only.parse::<i64>() {
        Ok(number) if number.to_string() == *only => ColumnType::Integer,
        _ => ColumnType::Varchar,
    }
}

/// Adds the column, or turns a column of whole numbers into one of text if it must.
fn make_room(table: &mut Definition, name: &str, kind: ColumnType) {
    let mut columns = table.columns.iter_mut();
    match columns.find(|column| column.name.eq_ignore_ascii_case(name)) {
        Some(column) if column.kind == ColumnType::Integer => column.kind = kind,
        Some(_) => {}
        None => table.columns.push(column(name, kind)),
    }
}

impl Rgma {
    /// A table that an administrator has made is filled as it is.
    pub(super) async fn table_for_class(&self, needed: Definition) -> Result<Arc<StoredTable>> {
        let of_class =
            |cause: String| Error::invalid(format!("the object class {}: {cause}", needed.name));
        let Some(table) = self.find_table(&needed.name).await? else {
            needed.check_names().map_err(of_class)?;
            return self.ensure_table(None, needed).await;
        };
        self.check_fillable(&table).await?;
        if table.owner.is_some() {
            return Ok(table);
        }
        if !table.definition.key().eq([KEY]) {
            return Err(of_class(format!(
                "another source has a table of that name, whose key is not {KEY}"
            )));
        }

        let grow = |table: &mut StoredTable| {
            let before = table.definition.clone();
            for column in &needed.columns {
                make_room(&mut table.definition, &column.name, column.kind);
            }
            if table.definition != before {
                table.revision += 1;
            }
            table.definition.check_names().map_err(of_class)
        };
        let detail = "make room for its source's attributes";
        let edited = self.edit_table(None, table.name(), detail, &grow).await?;
        Ok(Arc::new(edited.table))
    }
}
