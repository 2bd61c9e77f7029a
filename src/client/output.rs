//! Replies as tables and lists for people, or as JSON.

use std::io::Write;

use anyhow::Result;
use serde_json::{Map, Value};

pub use crate::console::{aligned, printable};

/// The fields of these objects are too many for one line.
const SPREAD_OUT: [&str; 2] = ["for_owners", "totals"];

/// What is no list has no items.
pub fn items_of(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => printable(text),
        Value::Bool(true) => "yes".into(),
        Value::Bool(false) => "no".into(),
        Value::Number(number) => number.to_string(),
        Value::Array(items) => {
            let cells: Vec<String> = items.iter().map(cell).collect();
            cells.join(", ")
        }
        Value::Object(fields) => object_cell(fields),
    }
}

/// An object is known by its name or its reply, if it has one.
fn object_cell(fields: &Map<String, Value>) -> String {
    if let Some(name) = fields.get("name") {
        if let Some(reason) = fields.get("reason") {
            return format!("{} ({})", cell(name), cell(reason));
        }
        return match fields.get("value") {
            Some(value) => format!("{} = {}", cell(name), cell(value)),
            None => cell(name),
        };
    }
    if let Some(reply) = fields.get("reply") {
        return cell(reply);
    }

    let mut parts = Vec::new();
    for (name, value) in fields {
        if !value.is_null() {
            parts.push(format!("{name} {}", cell(value)));
        }
    }
    parts.join("; ")
}

pub fn json_lines(items: &[Value]) -> Result<()> {
    let mut out = std::io::stdout().lock();
    for item in items {
        writeln!(out, "{item}")?;
    }
    Ok(())
}

pub fn table(items: &[Value], columns: &[&str]) -> Result<()> {
    if items.is_empty() {
        remark!("none");
        return Ok(());
    }
    let heading = columns.iter().map(|column| column.to_uppercase()).collect();
    let mut rows = vec![heading];
    for item in items {
        rows.push(columns.iter().map(|column| cell(&item[column])).collect());
    }
    Ok(aligned(&rows)?)
}

/// Prints an object's fields that say something, one a line.
pub fn fields(item: &Value) -> Result<()> {
    indented_fields(item, "")
}

fn indented_fields(item: &Value, indent: &str) -> Result<()> {
    let Some(fields) = item.as_object() else {
        return Ok(());
    };
    let mut out = std::io::stdout().lock();
    for (name, value) in fields {
        if SPREAD_OUT.contains(&name.as_str()) {
            writeln!(out, "{indent}{name}:")?;
            indented_fields(value, &format!("{indent}  "))?;
            continue;
        }
        // A channel's `verified` says whether it gets reports, and this would seem to deny that.
        if name == "confirmed" {
            continue;
        }
        let text = cell(value);
        if !text.is_empty() {
            writeln!(out, "{indent}{name}: {text}")?;
        }
    }
    Ok(())
}

pub fn warnings(reply: &Value) {
    for warning in items_of(&reply["warnings"]) {
        remark!("warning: {}", cell(warning));
    }
}
