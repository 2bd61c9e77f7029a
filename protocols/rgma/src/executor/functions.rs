//! SQLite's own `trim`, `instr` and `replace` can take the product of two lengths, in one step that
//! no time limit stops.

use std::collections::HashSet;

use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Error, Result};

/// `None` if any argument is NULL.
fn texts(context: &Context<'_>) -> Option<Vec<String>> {
    let text = |at| match context.get_raw(at) {
        ValueRef::Null => None,
        ValueRef::Integer(number) => Some(number.to_string()),
        ValueRef::Real(number) => Some(format!("{number:?}")),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
            Some(String::from_utf8_lossy(bytes).into_owned())
        }
    };
    (0..context.len()).map(text).collect()
}

fn apply(name: &str, arguments: &[String], longest: usize) -> Result<Value> {
    let [text, other, rest @ ..] = arguments else {
        return Ok(Value::Null);
    };
    let signs: HashSet<char> = if name.ends_with("trim") {
        other.chars().collect()
    } else {
        HashSet::new()
    };
    let is_listed = |c| signs.contains(&c);
    Ok(match (name, rest) {
        ("instr", _) => Value::Integer(
            text.find(other)
                .map_or(0, |at| text[..at].chars().count() as i64 + 1),
        ),
        ("replace", _) if other.is_empty() => text.clone().into(),
        ("replace", [new]) if text.matches(other).count() * new.len() <= longest => {
            text.replace(other, new).into()
        }
        ("replace", _) => return Err(Error::UserFunctionError("string or blob too big".into())),
        ("ltrim", _) => text.trim_start_matches(is_listed).to_owned().into(),
        ("rtrim", _) => text.trim_end_matches(is_listed).to_owned().into(),
        _ => text.trim_matches(is_listed).to_owned().into(),
    })
}

pub(super) fn make_linear(connection: &Connection, longest: usize) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8
        | FunctionFlags::SQLITE_DETERMINISTIC
        | FunctionFlags::SQLITE_INNOCUOUS;
    [
        ("trim", 2),
        ("ltrim", 2),
        ("rtrim", 2),
        ("instr", 2),
        ("replace", 3),
    ]
    .into_iter()
    .try_for_each(|(name, count)| {
        connection.create_scalar_function(name, count, flags, move |context| {
            apply(name, &texts(context).unwrap_or_default(), longest)
        })
    })
}
