//! Versions of `trim`, `instr` and `replace` that take linear time. SQLite's own can take the
//! product of two lengths, in one step that no time limit stops.

use std::collections::HashSet;

use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Error, Result};
use xsieve_formats::text;

#[derive(Clone, Copy)]
enum TextFunction {
    Trim,
    TrimStart,
    TrimEnd,
    Find,
    Replace,
}

/// `replace` refuses to insert more than `longest` bytes.
pub(super) fn replace_slow_functions(connection: &Connection, longest: usize) -> Result<()> {
    let register = |name: &str, arguments: i32, function: TextFunction| {
        let flags = FunctionFlags::SQLITE_UTF8
            | FunctionFlags::SQLITE_DETERMINISTIC
            | FunctionFlags::SQLITE_INNOCUOUS;
        connection.create_scalar_function(name, arguments, flags, move |context| {
            call(function, context, longest)
        })
    };
    register("trim", 2, TextFunction::Trim)?;
    register("ltrim", 2, TextFunction::TrimStart)?;
    register("rtrim", 2, TextFunction::TrimEnd)?;
    register("instr", 2, TextFunction::Find)?;
    register("replace", 3, TextFunction::Replace)
}

fn call(function: TextFunction, context: &Context<'_>, longest: usize) -> Result<Value> {
    let arguments: Option<Vec<String>> = (0..context.len())
        .map(|index| as_text(context.get_raw(index)))
        .collect();
    // The result is NULL if any argument is.
    let Some([text, other, rest @ ..]) = arguments.as_deref() else {
        return Ok(Value::Null);
    };

    let value = match function {
        TextFunction::Trim => text.trim_matches(is_one_of(other)).to_owned().into(),
        TextFunction::TrimStart => text.trim_start_matches(is_one_of(other)).to_owned().into(),
        TextFunction::TrimEnd => text.trim_end_matches(is_one_of(other)).to_owned().into(),
        TextFunction::Find => position(text, other).into(),
        TextFunction::Replace => {
            let replacement = rest.first().map_or("", String::as_str);
            replace(text, other, replacement, longest)?.into()
        }
    };
    Ok(value)
}

fn as_text(value: ValueRef<'_>) -> Option<String> {
    match value {
        ValueRef::Null => None,
        ValueRef::Integer(number) => Some(number.to_string()),
        ValueRef::Real(number) => Some(format!("{number:?}")),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Some(text::lossy(bytes).into_owned()),
    }
}

fn is_one_of(characters: &str) -> impl Fn(char) -> bool {
    let characters: HashSet<char> = characters.chars().collect();
    move |c| characters.contains(&c)
}

/// Counts characters from 1, and gives 0 for a part that is not there.
fn position(text: &str, part: &str) -> i64 {
    match text.find(part) {
        Some(offset) => text[..offset].chars().count() as i64 + 1,
        None => 0,
    }
}

fn replace(text: &str, old: &str, new: &str, longest: usize) -> Result<String> {
    if old.is_empty() {
        return Ok(text.into());
    }
    if text.matches(old).count() * new.len() > longest {
        return Err(Error::UserFunctionError("string or blob too big".into()));
    }
    Ok(text.replace(old, new))
}
