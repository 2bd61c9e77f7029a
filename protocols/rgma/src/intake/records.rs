//! Turning the records of a source's documents into a table's rows.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use xsieve_broker::{Error, Result};
use xsieve_filter::{Document, Node, OverBudget, XPath};

use crate::admission::OfferedRows;
use crate::schema::{Definition, TableColumn};

const USUAL_SPLIT: &str = "/*/*";
const EXCERPT_CHARS: usize = 200;
/// Repeated values in several columns of a key multiply.
const MOST_ROWS_OF_A_RECORD: usize = 10_000;

/// A value that was not given is `None`, which differs from NULL.
pub(super) type OfferedRow = Vec<Option<Value>>;

pub struct RecordReader {
    split: XPath,
    /// Each gives the column of its name, in place of the record's own field.
    values: Vec<(String, XPath)>,
}

/// A record's attributes and children, in their order.
#[derive(Default)]
pub(super) struct Record {
    pub fields: Vec<Field>,
    /// This has each field's place, by its name in lower case.
    places: HashMap<String, usize>,
    /// If it has no field, this is the start of its XML. It may be an error message.
    excerpt: String,
}

pub(super) struct Field {
    /// It is written as a column's name can be.
    pub name: String,
    /// A field that is marked as null has none.
    pub values: Vec<String>,
}

fn over_budget(_: OverBudget) -> Error {
    Error::invalid("split or values exceed their step budget on this data")
}

/// `xwf.id` fills the column `xwf_id`.
pub(super) fn as_column_name(name: &str) -> String {
    name.replace(|sign: char| !sign.is_ascii_alphanumeric(), "_")
}

impl RecordReader {
    pub fn new(split: Option<&str>, values: &BTreeMap<String, String>) -> Result<Self> {
        let split = XPath::new(split.unwrap_or(USUAL_SPLIT))
            .map_err(|error| Error::invalid_expression("split", error))?;
        if !split.selects_nodes() {
            let cause = "split must be a path that selects elements";
            return Err(Error::invalid_setting("split", cause));
        }

        let mut compiled = Vec::new();
        for (column, text) in values {
            let xpath =
                XPath::new(text).map_err(|error| Error::invalid_expression("values", error))?;
            compiled.push((column.clone(), xpath));
        }
        Ok(Self {
            split,
            values: compiled,
        })
    }

    pub(super) fn split_text(&self) -> String {
        self.split.to_string()
    }

    /// A misspelt column would stay NULL in silence.
    pub(super) fn check_fit(&self, table: &Definition) -> Result {
        for (name, _) in &self.values {
            if table.column_named(name).is_none() {
                let cause = format!("values names {name}, which is no column of {}", table.name);
                return Err(Error::invalid_setting("values", cause));
            }
        }
        Ok(())
    }

    pub(super) fn records_in(&self, documents: &[Document]) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for document in documents {
            let nodes = self
                .split
                .on(document)
                .select(Node::ROOT)
                .map_err(over_budget)?;
            let first = records.len();
            records.extend(nodes.iter().map(|&node| Record::of(document, node)));

            for (name, xpath) in &self.values {
                let mut evaluation = xpath.on(document);
                for (record, &node) in records[first..].iter_mut().zip(&nodes) {
                    record.field(name).values = evaluation.strings(node).map_err(over_budget)?;
                }
            }
        }
        Ok(records)
    }
}

impl Record {
    /// An attribute counts only if no child has its name.
    fn of(document: &Document, node: Node) -> Self {
        let mut record = Self::default();
        for child in document.elements_in(node) {
            let attribute = |name: &str| {
                let mut attributes = document.attributes_of(child);
                attributes.find(|&attribute| document.local_name(attribute) == name)
            };
            // Formats write a name that XML does not allow as `<field name="…">`.
            let name = match (document.local_name(child), attribute("name")) {
                ("field", Some(name)) => document.string_value(name),
                (name, _) => name.into(),
            };
            let text = document.string_value(child);
            let field = record.field(&name);
            if !text.is_empty() || attribute("null").is_none() {
                field.values.push(text.into());
            }
        }

        for attribute in document.attributes_of(node) {
            let field = record.field(document.local_name(attribute));
            if field.values.is_empty() {
                field.values.push(document.string_value(attribute).into());
            }
        }
        if record.fields.is_empty() {
            record.excerpt = document.to_xml(node).chars().take(EXCERPT_CHARS).collect();
        }
        record
    }

    /// Adds the field if the record lacks it.
    fn field(&mut self, name: &str) -> &mut Field {
        let name = as_column_name(name);
        let next_place = self.fields.len();
        let place = *self.places.entry(name.to_lowercase()).or_insert(next_place);
        if place == next_place {
            self.fields.push(Field {
                name,
                values: Vec::new(),
            });
        }
        &mut self.fields[place]
    }

    pub fn values_of(&self, column: &str) -> Option<&[String]> {
        let place = *self.places.get(&column.to_lowercase())?;
        Some(&self.fields[place].values)
    }

    /// Gives one row, or one for each value of a repeated field that is part of the key.
    pub fn rows_for(&self, table: &Definition) -> Result<Vec<OfferedRow>, String> {
        let mut rows = vec![OfferedRow::new()];
        for column in &table.columns {
            let cells = match self.values_of(&column.name) {
                Some(values) => cells_of(values, column)?.into_iter().map(Some).collect(),
                None => vec![None],
            };
            if rows.len() * cells.len() > MOST_ROWS_OF_A_RECORD {
                return Err(format!(
                    "its repeated values make over {MOST_ROWS_OF_A_RECORD} rows"
                ));
            }
            rows = with_each_of(rows, &cells);
        }

        if rows.iter().flatten().all(Option::is_none) {
            return Err(self.why_nothing_fits(table));
        }
        Ok(rows)
    }

    fn why_nothing_fits(&self, table: &Definition) -> String {
        if self.fields.is_empty() {
            return format!("it has no field, and is just {}", self.excerpt);
        }
        let names: Vec<&str> = self
            .fields
            .iter()
            .take(10)
            .map(|field| field.name.as_str())
            .collect();
        format!(
            "none of its fields ({}) is a column of {}; check split",
            names.join(", "),
            table.name
        )
    }
}

/// Gives the cells of which each row takes one.
fn cells_of(values: &[String], column: &TableColumn) -> Result<Vec<Value>, String> {
    // Empty text is a value only in a column of text.
    let cell = |text: &String| {
        if text.is_empty() && !column.kind.is_text() {
            Value::Null
        } else {
            text.as_str().into()
        }
    };
    match values {
        [] => Ok(vec![Value::Null]),
        [only] => Ok(vec![cell(only)]),
        _ if column.primary_key => Ok(values.iter().map(cell).collect()),
        _ if column.kind.is_text() => Ok(vec![values.join("\n").into()]),
        _ => Err(format!(
            "{} has {} values; make it text or part of the key",
            column.name,
            values.len()
        )),
    }
}

fn with_each_of(mut rows: Vec<OfferedRow>, cells: &[Option<Value>]) -> Vec<OfferedRow> {
    if let [only] = cells {
        for row in &mut rows {
            row.push(only.clone());
        }
        return rows;
    }
    let mut extended = Vec::new();
    for row in &rows {
        for cell in cells {
            extended.push([row.as_slice(), std::slice::from_ref(cell)].concat());
        }
    }
    extended
}

/// One record that does not fit refuses them all.
pub(super) fn offer_of<'r>(
    records: impl IntoIterator<Item = &'r Record>,
    table: &Definition,
) -> Result<OfferedRows> {
    let mut rows = Vec::new();
    for (record, number) in records.into_iter().zip(1..) {
        let fitted = record.rows_for(table);
        rows.extend(fitted.map_err(|cause| Error::invalid(format!("record {number}: {cause}")))?);
    }
    Ok(OfferedRows::in_order_of_columns(rows))
}
