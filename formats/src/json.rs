//! JSON: each value of the input is a document `<json>`.
//!
//! serde_json checks the text. It is then walked as it stands, so numbers keep their digits and
//! keys their order.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Deserializer, Value};

use crate::Dialect;
use crate::output::{Fault, Output, excerpt, fault};
use crate::yaml::loose_to_json;

const DEEPEST: usize = 250;
const MOST_EMPTY_LISTS: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SlurmNumber {
    set: bool,
    infinite: bool,
    number: serde_json::Number,
}

pub(crate) fn write(text: &str, dialect: Dialect, output: &mut Output) -> Result<(), Fault> {
    let checked = check(text, output);
    // A message of plain words would be YAML too.
    if checked.is_err() && dialect == Dialect::Loose && text.trim_start().starts_with(['{', '[']) {
        let mended = loose_to_json(text).map_err(|(line, cause)| fault(line, cause))?;
        check(&mended, output)?;
        return walk(&mended, dialect, output);
    }
    checked?;

    if dialect == Dialect::Journal
        && let Some(sorted) = with_sorted_keys(text)
    {
        return walk(&sorted, dialect, output);
    }
    walk(text, dialect, output)
}

/// journalctl prints an entry's fields in another order each time, which would make it seem revised.
fn with_sorted_keys(text: &str) -> Option<String> {
    let mut sorted = String::new();
    for entry in Deserializer::from_str(text).into_iter::<BTreeMap<String, Value>>() {
        sorted.push_str(&serde_json::to_string(&entry.ok()?).ok()?);
    }
    Some(sorted)
}

fn check(text: &str, output: &Output) -> Result<(), Fault> {
    let values = Deserializer::from_str(text).into_iter::<IgnoredAny>();
    for (count, value) in (1..).zip(values) {
        value.map_err(|error| syntax_fault(text, &error))?;
        output.limits.check_documents(count)?;
    }
    Ok(())
}

fn walk(text: &str, dialect: Dialect, output: &mut Output) -> Result<(), Fault> {
    let mut walk = JsonWalk {
        text,
        offset: 0,
        dialect,
        output,
    };
    while walk.peek().is_some() {
        walk.element("json", 1)?;
        if let Some(cause) = walk.output.xml.refusal() {
            return Err(walk.fault_here(cause.into()));
        }
        walk.output.xml.text("\n");
    }
    Ok(())
}

pub(crate) fn syntax_fault(text: &str, error: &serde_json::Error) -> Fault {
    let mut cause = cause_of(error);
    if !error.is_eof() {
        let line_index = error.line().saturating_sub(1);
        let line = text.lines().nth(line_index).unwrap_or_default();
        let start = line.floor_char_boundary(error.column().saturating_sub(1));
        cause = format!("{cause}, at {}", excerpt(&line[start..]));
        if error.is_syntax() && is_at_bare_value(&line[..start]) {
            cause.push_str("; dialect=loose takes a bare word for text");
        }
    }
    Fault::At {
        line: error.line(),
        column: Some(error.column().max(1)),
        cause,
        is_incomplete: error.is_eof(),
    }
}

/// Whether a fault that follows this text is in the first word after a key.
fn is_at_bare_value(before: &str) -> bool {
    let before_word = before.trim_end_matches(char::is_alphanumeric);
    before_word.trim_end().ends_with("\":")
}

/// serde_json has accessors for the position and the category, but offers the cause only as text
/// that ends in the position. That text is reworded here, and nothing is decided by it.
fn cause_of(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    let cause = message.strip_suffix(&position).unwrap_or(&message);
    if error.is_eof() {
        return cause.replace("EOF", "the input ends");
    }
    cause.into()
}

/// A walk through a text that is known to be JSON.
struct JsonWalk<'t, 'o> {
    text: &'t str,
    offset: usize,
    dialect: Dialect,
    output: &'o mut Output,
}

impl<'t> JsonWalk<'t, '_> {
    fn fault_here(&self, cause: String) -> Fault {
        let before = &self.text[..self.text.floor_char_boundary(self.offset)];
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        Fault::At {
            line: before.split('\n').count(),
            column: Some(column),
            cause,
            is_incomplete: false,
        }
    }

    /// Moves past white space and separators, and gives the byte after them.
    fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.text.as_bytes().get(self.offset)?;
            if !matches!(byte, b' ' | b'\t' | b'\n' | b'\r' | b',' | b':') {
                return Some(byte);
            }
            self.offset += 1;
        }
    }

    fn skip_bracket(&mut self) {
        self.offset = (self.offset + 1).min(self.text.len());
    }

    /// Whether the array or object that the walk is in goes on.
    fn has_member(&mut self) -> bool {
        !matches!(self.peek(), Some(b']' | b'}') | None)
    }

    fn string(&mut self) -> Result<Cow<'t, str>, Fault> {
        // Without an escape, a string is as it stands.
        let inside = self.text.get(self.offset + 1..).unwrap_or_default();
        let end = inside.bytes().position(|byte| matches!(byte, b'"' | b'\\'));
        if let Some(length) = end
            && inside.as_bytes()[length] == b'"'
        {
            self.offset += length + 2;
            return Ok(inside[..length].into());
        }

        let mut strings = Deserializer::from_str(&self.text[self.offset..]).into_iter::<String>();
        let string = strings.next().transpose();
        let string = string.map_err(|error| self.fault_here(cause_of(&error)))?;
        self.offset += strings.byte_offset();
        Ok(string.unwrap_or_default().into())
    }

    /// Takes the next value, if it is of this type.
    fn take<T: DeserializeOwned>(&mut self) -> Option<T> {
        let mut values = Deserializer::from_str(&self.text[self.offset..]).into_iter();
        let value = values.next()?.ok()?;
        self.offset += values.byte_offset();
        Some(value)
    }

    /// Writes the content of a value that the dialect reads in a way of its own, and says whether
    /// the next value was one.
    fn peculiar_value(&mut self) -> bool {
        if self.is_at_bytes()
            && let Some(bytes) = self.take::<Vec<u8>>()
        {
            let text = crate::text::lossy(&bytes);
            self.output
                .xml
                .text(&anstream::adapter::strip_str(&text).to_string());
            return true;
        }
        if self.dialect == Dialect::Slurm
            && self.peek() == Some(b'{')
            && self.inside().starts_with("\"set\"")
            && let Some(value) = self.take::<SlurmNumber>()
        {
            let number = if value.infinite {
                "+Inf".into()
            } else {
                value.number.to_string()
            };
            self.output.xml.leaf("set", &value.set.to_string());
            self.output
                .xml
                .leaf("infinite", &value.infinite.to_string());
            self.output.xml.leaf("number", &number);
            return true;
        }
        false
    }

    /// The journal writes every number as a string, so bare ones are bytes.
    fn is_at_bytes(&mut self) -> bool {
        self.dialect == Dialect::Journal
            && self.peek() == Some(b'[')
            && self.inside().starts_with(|c: char| c.is_ascii_digit())
    }

    /// What follows the bracket that the walk is at.
    fn inside(&self) -> &'t str {
        self.text[self.offset + 1..].trim_start()
    }

    /// Takes a number, `true`, `false` or `null`.
    fn word(&mut self) -> &'t str {
        let rest = &self.text[self.offset..];
        let ends_word =
            |byte: u8| !byte.is_ascii_alphanumeric() && !matches!(byte, b'+' | b'-' | b'.');
        let length = rest.bytes().position(ends_word).unwrap_or(rest.len());
        self.offset += length;
        &rest[..length]
    }

    /// Writes an element of this name for each item, and says how many there were.
    fn array(&mut self, name: &str, depth: usize) -> Result<usize, Fault> {
        let mut count = 0;
        self.skip_bracket();
        while self.has_member() {
            self.element(name, depth)?;
            count += 1;
        }
        self.skip_bracket();
        Ok(count)
    }

    fn object(&mut self, depth: usize) -> Result<(), Fault> {
        self.skip_bracket();
        while self.has_member() {
            let key = self.string()?;
            if self.peek() == Some(b'[') && !self.is_at_bytes() {
                self.list(&key, depth)?;
            } else {
                self.element(&key, depth)?;
            }
        }
        self.skip_bracket();
        Ok(())
    }

    /// An empty list leaves no trace in the XML, so it is noted beside it.
    fn list(&mut self, key: &str, depth: usize) -> Result<(), Fault> {
        let count = self.array(key, depth)?;
        if count == 0 && self.output.empty_lists.len() < MOST_EMPTY_LISTS {
            self.output.empty_lists.insert(key.into());
        }
        Ok(())
    }

    fn element(&mut self, name: &str, depth: usize) -> Result<(), Fault> {
        if depth > DEEPEST {
            return Err(self.fault_here(format!("it is nested more than {DEEPEST} deep")));
        }

        self.output.xml.open_field(name);
        match self.peek() {
            _ if self.dialect != Dialect::Plain && self.peculiar_value() => {}
            Some(b'[') => {
                self.array("item", depth + 1)?;
            }
            Some(b'{') => self.object(depth + 1)?,
            Some(b'"') => {
                let string = self.string()?;
                self.output.xml.text(&string);
            }
            _ => {
                match self.word() {
                    "null" => self.output.xml.attribute("null", "true"),
                    word => self.output.xml.text(word),
                };
            }
        }
        self.output.xml.close();
        self.output.check_size()
    }
}
