//! Replies as tables and lists for people, or as JSON.

use std::io::Write;

use anyhow::Result;
use serde_json::Value;

pub use crate::console::{aligned, printable};

pub fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => printable(text),
        Value::Bool(truth) => if *truth { "yes" } else { "no" }.into(),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(", "),
        Value::Object(fields) => {
            match (fields.get("name"), fields.get("value"), fields.get("reply")) {
                (Some(name), Some(value), _) => format!("{} = {}", cell(name), cell(value)),
                (Some(only), None, _) | (_, _, Some(only)) => cell(only),
                _ => fields
                    .iter()
                    .filter(|field| !field.1.is_null())
                    .map(|(name, value)| format!("{name} {}", cell(value)))
                    .collect::<Vec<_>>()
                    .join("; "),
            }
        }
        Value::Number(number) => number.to_string(),
    }
}

pub fn table(items: &[Value], columns: &[&str], as_json: bool) -> Result<()> {
    if as_json {
        let mut out = std::io::stdout().lock();
        return items
            .iter()
            .try_for_each(|item| Ok(writeln!(out, "{item}")?));
    }
    if items.is_empty() {
        remark!("none");
        return Ok(());
    }
    let heading = columns.iter().map(|column| column.to_uppercase()).collect();
    let body = items
        .iter()
        .map(|item| columns.iter().map(|column| cell(&item[column])).collect());
    Ok(aligned(
        &std::iter::once(heading).chain(body).collect::<Vec<_>>(),
    )?)
}

/// An object's fields that say something, one a line.
pub fn fields(item: &Value, as_json: bool) -> Result<()> {
    let mut out = std::io::stdout().lock();
    if as_json && !item.is_null() {
        return Ok(writeln!(out, "{item}")?);
    }
    let filled = item
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, value)| (name, cell(value)))
        .filter(|(_, text)| !text.is_empty());
    filled
        .into_iter()
        .try_for_each(|(name, text)| Ok(writeln!(out, "{name}: {text}")?))
}
