//! JSON: each value of the input is a document `<json>`.
//!
//! serde_json checks the text. It is then walked as it stands, so numbers keep their digits and
//! keys their order.

use serde::de::IgnoredAny;

use super::{Fault, Output};

const DEEPEST: usize = 250;
const MOST_EMPTY_LISTS: usize = 1000;

struct Walk<'t, 'o> {
    text: &'t str,
    at: usize,
    output: &'o mut Output,
}

fn fault_at(text: &str, at: usize, cause: String) -> Fault {
    let before = &text[..text.floor_char_boundary(at)];
    let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
    Fault::At {
        line: before.split('\n').count(),
        column: Some(column),
        cause,
    }
}

fn cause_of(error: &serde_json::Error) -> String {
    error
        .to_string()
        .split(" at line ")
        .next()
        .unwrap_or_default()
        .replace("EOF", "the input ends")
}

impl Walk<'_, '_> {
    /// The next sign that means something, or 0 at the end.
    fn peek(&mut self) -> u8 {
        let rest = &self.text.as_bytes()[self.at..];
        self.at += rest
            .iter()
            .take_while(|byte| b" \t\n\r,:".contains(byte))
            .count();
        self.text.as_bytes().get(self.at).copied().unwrap_or(0)
    }

    fn string(&mut self) -> Result<String, Fault> {
        let mut strings =
            serde_json::Deserializer::from_str(&self.text[self.at..]).into_iter::<String>();
        let text = strings
            .next()
            .transpose()
            .map_err(|error| fault_at(self.text, self.at, cause_of(&error)))?;
        self.at += strings.byte_offset();
        Ok(text.unwrap_or_default())
    }

    fn each(
        &mut self,
        mut member: impl FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.at += 1;
        while !matches!(self.peek(), b']' | b'}' | 0) {
            member(self)?;
        }
        self.at = (self.at + 1).min(self.text.len());
        Ok(())
    }

    /// An empty list leaves no trace in the XML, so it is noted beside it.
    fn list(&mut self, name: String, depth: usize) -> Result<(), Fault> {
        let mut is_empty = true;
        self.each(|walk| {
            is_empty = false;
            walk.element(&name, depth)
        })?;
        if is_empty && self.output.empty_lists.len() < MOST_EMPTY_LISTS {
            self.output.empty_lists.insert(name);
        }
        Ok(())
    }

    fn element(&mut self, name: &str, depth: usize) -> Result<(), Fault> {
        if depth > DEEPEST {
            return Err(fault_at(
                self.text,
                self.at,
                format!("it is nested more than {DEEPEST} deep"),
            ));
        }
        self.output.xml.open_field(name);
        match self.peek() {
            b'[' => self.each(|walk| walk.element("item", depth + 1))?,
            b'{' => self.each(|walk| match (walk.string()?, walk.peek()) {
                (key, b'[') => walk.list(key, depth + 1),
                (key, _) => walk.element(&key, depth + 1),
            })?,
            b'"' => {
                let text = self.string()?;
                self.output.xml.text(&text);
            }
            _ => {
                let rest = &self.text[self.at..];
                let word = &rest[..rest
                    .find(|c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c))
                    .unwrap_or(rest.len())];
                self.at += word.len();
                if word == "null" {
                    self.output.xml.attribute("null", "true")
                } else {
                    self.output.xml.text(word)
                };
            }
        }
        self.output.xml.close();
        self.output.check_size()
    }
}

pub(super) fn write(text: &str, output: &mut Output) -> Result<(), Fault> {
    let found = |error: &serde_json::Error| {
        let line = text
            .lines()
            .nth(error.line().saturating_sub(1))
            .unwrap_or_default();
        let rest = &line[line.floor_char_boundary(error.column().saturating_sub(1))..];
        if error.is_eof() {
            cause_of(error)
        } else {
            format!("{}, at {}", cause_of(error), super::excerpt(rest))
        }
    };
    for value in serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>() {
        value.map_err(|error| Fault::At {
            line: error.line(),
            column: Some(error.column().max(1)),
            cause: found(&error),
        })?;
    }
    let mut walk = Walk {
        text,
        at: 0,
        output,
    };
    while walk.peek() != 0 {
        walk.element("json", 1)?;
        walk.output.xml.text("\n");
    }
    Ok(())
}
