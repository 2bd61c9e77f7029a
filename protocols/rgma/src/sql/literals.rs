//! Values and names, as SQL writes them.

use serde_json::Value;

pub(crate) fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// The value must be text or a number.
pub(crate) fn literal_of_value(value: &Value) -> String {
    match value {
        Value::String(text) => literal(text),
        number => number.to_string(),
    }
}

pub(crate) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Reads what stood between single quotes.
pub(super) fn read_text(written: &str) -> Value {
    written.replace("''", "'").into()
}

pub(super) fn read_number(written: &str) -> Option<Value> {
    if let Ok(integer) = written.parse::<i64>() {
        return Some(integer.into());
    }
    let real: f64 = written.parse().ok()?;
    real.is_finite().then(|| real.into())
}
