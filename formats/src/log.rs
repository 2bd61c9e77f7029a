//! Logs: `<log><line>`, with NetLogger's `key=value` pairs as children, or else with the text.

use super::{Fault, Output, excerpt, fault};

/// The text up to the quote that closes it, and what follows. `escape` says what a sign after a
/// backslash stands for.
pub(super) fn quoted(text: &str, escape: impl Fn(char) -> Option<char>) -> Option<(String, &str)> {
    let (mut value, mut chars) = (String::new(), text.chars());
    loop {
        match chars.next()? {
            '"' => return Some((value, chars.as_str())),
            '\\' if let Some(meant) = chars.clone().next().and_then(&escape) => {
                value.push(meant);
                chars.next();
            }
            other => value.push(other),
        }
    }
}

fn pairs(line: &str) -> Result<Vec<(&str, String)>, String> {
    let (mut rest, mut pairs) = (line.trim(), Vec::new());
    while !rest.is_empty() {
        let pair = rest
            .split_once('=')
            .filter(|(key, _)| !key.is_empty() && !key.contains(char::is_whitespace));
        let (key, after) = pair.ok_or_else(|| {
            format!(
                "{} is not key=value; a value with spaces needs quotes",
                excerpt(rest)
            )
        })?;
        let (value, after) = match after.strip_prefix('"') {
            Some(inner) => quoted(inner, |c| "\"\\".contains(c).then_some(c))
                .ok_or_else(|| format!("the quote after {key}= is never closed"))?,
            None => after
                .split_once(char::is_whitespace)
                .map_or((after.into(), ""), |(value, after)| (value.into(), after)),
        };
        pairs.push((key, value));
        rest = after.trim_start();
    }
    Ok(pairs)
}

pub(super) fn is_pairs(line: &str) -> bool {
    pairs(line).is_ok_and(|pairs| pairs.len() > 1)
}

pub(super) fn write(text: &str, has_pairs: bool, output: &mut Output) -> Result<(), Fault> {
    output.xml.open("log");
    for (number, line) in (1..)
        .zip(text.lines())
        .filter(|(_, line)| !line.trim().is_empty())
    {
        if !has_pairs {
            output.xml.field("line", Some(line));
        } else if !line.trim_start().starts_with('#') {
            output.xml.open("line");
            for (key, value) in pairs(line).map_err(|cause| fault(number, cause))? {
                output.xml.field(key, Some(&value));
            }
            output.xml.close();
        }
        output.check_size()?;
    }
    Ok(())
}
