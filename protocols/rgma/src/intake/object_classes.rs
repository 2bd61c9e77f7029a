//! A table for each object class of an LDAP subtree, as R-GMA's MDSProducer made them.
//!
//! No schema is read. A class's columns are its entries' attributes, and grow with them.

use std::collections::BTreeMap;
use std::sync::Arc;

use xsieve_broker::{Error, Result, require};

use super::records::{Record, as_column_name};
use crate::model::StoredTable;
use crate::schema::{ColumnType, Definition, TableColumn};
use crate::service::Rgma;

const KEY: &str = "DN";
const ALL_CLASSES: &str = "*";
const MOST_CLASSES: usize = 500;

pub(super) struct ObjectClass {
    /// This is the table that its entries need.
    pub definition: Definition,
    /// These are the places of its entries.
    pub records: Vec<usize>,
    /// The configuration lists it, and not just `*`.
    is_named: bool,
}

impl ObjectClass {
    fn new(class: &str, is_named: bool) -> Self {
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
            is_named,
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
        classes.insert(class.to_lowercase(), ObjectClass::new(class, true));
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
                classes.insert(key.clone(), ObjectClass::new(name, false));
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
    require(
        classes.len() <= MOST_CLASSES,
        format!("the data has over {MOST_CLASSES} object classes; list those that you want"),
    )?;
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
    /// A table that was made in another way is filled as it is, but only for a class that the
    /// configuration names: the data must not choose among the site's tables. The inner error says
    /// why the class is passed over.
    pub(super) async fn table_for_class(
        &self,
        class: &ObjectClass,
    ) -> Result<Result<Arc<StoredTable>, String>> {
        let needed = &class.definition;
        let of_class = |cause: String| format!("the object class {}: {cause}", needed.name);
        let Some(table) = self.find_table(&needed.name).await? else {
            if let Err(cause) = needed.check_names() {
                return Ok(Err(of_class(cause)));
            }
            let mut wanted = self.draft_filled_table(needed.clone());
            wanted.is_of_object_class = true;
            return Ok(Ok(self.ensure_stored(None, &wanted).await?.table));
        };
        if !table.is_of_object_class {
            if !class.is_named {
                let cause = "a table has that name; to fill it, list the class in object_classes";
                return Ok(Err(of_class(cause.into())));
            }
            self.check_fillable(&table).await?;
            return Ok(Ok(table));
        }

        let grow = |table: &mut StoredTable| {
            for column in &needed.columns {
                make_room(&mut table.definition, &column.name, column.kind);
            }
            table
                .definition
                .check_names()
                .map_err(of_class)
                .map_err(Error::invalid)
        };
        let detail = "make room for its source's attributes";
        let edited = self.edit_table(None, table.name(), detail, &grow).await?;
        Ok(Ok(Arc::new(edited.table)))
    }
}
