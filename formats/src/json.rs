//! JSON: each value of the input is a document `<json>`.
//!
//! serde_json checks the text. It is then walked as it stands, so numbers keep their digits and
//! keys their order.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde_json::Deserializer;

use crate::output::{Fault, Output, excerpt};

const DEEPEST: usize = 250;
const MOST_EMPTY_LISTS: usize = 1000;

pub(crate) fn write(text: &str, output: &mut Output) -> Result<(), Fault> {
    let values = Deserializer::from_str(text).into_iter::<IgnoredAny>();
    for (count, value) in (1..).zip(values) {
        value.map_err(|error| syntax_fault(text, &error))?;
        output.limits.check_documents(count)?;
    }

    let mut walk = JsonWalk {
        text,
        offset: 0,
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

fn syntax_fault(text: &str, error: &serde_json::Error) -> Fault {
    let mut cause = cause_of(error);
    if !error.is_eof() {
        let line_index = error.line().saturating_sub(1);
        let line = text.lines().nth(line_index).unwrap_or_default();
        let start = line.floor_char_boundary(error.column().saturating_sub(1));
        cause = format!("{cause}, at {}", excerpt(&line[start..]));
    }
    Fault::At {
        line: error.line(),
        column: Some(error.column().max(1)),
        cause,
        is_incomplete: error.is_eof(),
    }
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
            if self.peek() == Some(b'[') {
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
