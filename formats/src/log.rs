//! Logs: `<log><line>`, with NetLogger's `key=value` pairs as children, or else with the text.

use crate::output::{Fault, Output, excerpt, fault};

pub(crate) fn write_lines(text: &str, output: &mut Output) -> Result<(), Fault> {
    output.xml.open("log");
    for line in text.lines() {
        if line.trim().is_empty() {
            continue;
        }
        output.xml.leaf("line", line);
        output.check_size()?;
    }
    Ok(())
}

pub(crate) fn write_pairs(text: &str, output: &mut Output) -> Result<(), Fault> {
    output.xml.open("log");
    for (number, line) in (1..).zip(text.lines()) {
        let line = line.trim();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let pairs = pairs(line, output.limits.columns).map_err(|cause| fault(number, cause))?;
        output.check_columns(pairs.len(), number)?;

        output.xml.open("line");
        for (key, value) in pairs {
            output.xml.field(key, Some(&value));
        }
        output.xml.close();
        output.check_size()?;
    }
    Ok(())
}

/// A later fault is left for the reader to name, or the line might be taken for a table's.
pub(crate) fn starts_with_pairs(line: &str) -> bool {
    pairs(line, 1).is_ok_and(|pairs| pairs.len() > 1)
}

/// Stops once it has more than `most`.
fn pairs(line: &str, most: usize) -> Result<Vec<(&str, String)>, String> {
    let mut pairs = Vec::new();
    let mut rest = line.trim();
    while !rest.is_empty() && pairs.len() <= most {
        let (key, after_key) = rest.split_once('=').unwrap_or_default();
        if key.is_empty() || key.contains(char::is_whitespace) {
            return Err(format!(
                "{} is not key=value; a value with spaces needs quotes",
                excerpt(rest)
            ));
        }
        if key == "msg"
            && let Some((inner, after_inner)) = take_nested_pairs(after_key)
        {
            pairs.push((key, inner.into()));
            pairs.extend(self::pairs(inner, most)?);
            rest = after_inner.trim_start_matches(is_separator);
            continue;
        }
        let Some((value, after_value)) = take_value(after_key) else {
            return Err(format!("the quote after {key}= is never closed"));
        };
        pairs.push((key, value));
        rest = after_value.trim_start();
    }
    Ok(pairs)
}

/// Linux's audit log nests pairs, as in `msg='op=login res=failed'`. Gives what is inside the
/// apostrophes, and what follows them.
fn take_nested_pairs(text: &str) -> Option<(&str, &str)> {
    let (inner, rest) = text.strip_prefix('\'')?.split_once('\'')?;
    let ends_value = rest.is_empty() || rest.starts_with(is_separator);
    (ends_value && inner.contains('=')).then_some((inner, rest))
}

/// The audit log puts ASCII's group separator before the names that it has looked up.
fn is_separator(sign: char) -> bool {
    sign.is_whitespace() || sign == '\u{1D}'
}

/// Gives the value at the start of a text, and what follows it.
fn take_value(text: &str) -> Option<(String, &str)> {
    if let Some(inner) = text.strip_prefix('"') {
        return take_quoted(inner, quote_or_backslash);
    }
    let (value, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    Some((value.into(), rest))
}

/// These two signs stand for themselves after a backslash.
pub(crate) fn quote_or_backslash(sign: char) -> Option<char> {
    match sign {
        '"' | '\\' => Some(sign),
        _ => None,
    }
}

/// Gives the text up to the quote that closes it, and what follows. `unescape` says what a sign
/// after a backslash stands for.
pub(crate) fn take_quoted(
    text: &str,
    unescape: impl Fn(char) -> Option<char>,
) -> Option<(String, &str)> {
    let mut value = String::new();
    let mut chars = text.chars();
    loop {
        let sign = chars.next()?;
        if sign == '"' {
            return Some((value, chars.as_str()));
        }
        if sign == '\\'
            && let Some(next) = chars.clone().next()
            && let Some(meant) = unescape(next)
        {
            value.push(meant);
            chars.next();
        } else {
            value.push(sign);
        }
    }
}
