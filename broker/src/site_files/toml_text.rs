//! Writing JSON values as TOML.

use serde_json::Value;
use toml_writer::{ToTomlKey, ToTomlValue};
use xsieve_engine::Patch;

/// These come first, in this order, as they say what a table is about.
const LEADING_FIELDS: [&str; 7] = ["name", "team", "user", "kind", "recipe", "view", "xpath"];

/// Writes one table of an array.
pub(super) fn table(header: &str, fields: &Patch) -> String {
    let rank = |name: &str| {
        let place = LEADING_FIELDS.iter().position(|&leading| leading == name);
        place.unwrap_or(LEADING_FIELDS.len())
    };
    let mut fields: Vec<(&String, &Value)> = fields.iter().collect();
    fields.sort_by_key(|(name, _)| rank(name));

    let mut text = format!("\n[[{header}]]\n");
    for line in fields.into_iter().filter_map(assignment) {
        text.push_str(&line);
        text.push('\n');
    }
    text
}

/// TOML has no null, so such a field is left out.
fn assignment((name, value): (&String, &Value)) -> Option<String> {
    Some(format!(
        "{} = {}",
        name.as_str().to_toml_key(),
        inline(value)?
    ))
}

pub(super) fn inline(value: &Value) -> Option<String> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        Value::String(text) => text.as_str().to_toml_value(),
        Value::Array(items) => {
            let items: Vec<String> = items.iter().filter_map(inline).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Object(fields) if fields.is_empty() => "{}".into(),
        Value::Object(fields) => {
            let fields: Vec<String> = fields.iter().filter_map(assignment).collect();
            format!("{{ {} }}", fields.join(", "))
        }
    })
}
