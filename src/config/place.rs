//! Where in the file a fault lies. Its text is never quoted, as a line may hold a password.

use anyhow::{Error, anyhow};

use super::Config;
use crate::console::describe;

const WORD_PROCESSOR_SIGNS: [char; 6] = ['“', '”', '‘', '’', '„', '\u{A0}'];

/// Says whether a fault is about the key of this name.
type KeyTest<'t> = &'t dyn Fn(&str) -> bool;

/// Makes an error that points at one key of its section.
pub(super) fn invalid_key(key: &str, message: impl Into<String>) -> Error {
    xsieve_broker::Error::invalid_setting(key, message).into()
}

fn field_of(error: &Error) -> Option<&str> {
    error.downcast_ref::<xsieve_broker::Error>()?.field()
}

/// An error that has come through serde offers nothing but its text, and in a flattened section
/// toml gives the span of the whole section. A wrong answer only moves the place that is shown.
fn serde_message_names(message: &str, key: &str) -> bool {
    if message.starts_with(&format!("unknown field `{key}`")) {
        return true;
    }
    let rest = message.strip_prefix(key);
    rest.is_some_and(|rest| rest.starts_with([':', ' ']))
}

impl Config {
    /// Places a fault that toml found.
    pub(super) fn toml_fault(&self, error: &toml::de::Error) -> Error {
        let start = error.span().map_or(0, |span| span.start);
        let message = error.message();
        self.placed(start, &|key| serde_message_names(message, key), message)
    }

    /// `start` is where the fault, or the section that has it, begins. If the error's field is a
    /// key of that section, the place is that key's.
    pub(super) fn fault_at(&self, start: usize, error: &Error) -> Error {
        self.placed(start, &|key| field_of(error) == Some(key), &describe(error))
    }

    /// Does the same, and puts the name of a view or a source before the message.
    pub(super) fn fault_of(&self, subject: &str, start: usize, error: &Error) -> Error {
        let message = format!("{subject}: {}", describe(error));
        self.placed(start, &|key| field_of(error) == Some(key), &message)
    }

    /// Places a fault in `[name]`, or in the key of that name.
    pub(super) fn fault_in(&self, name: &str, error: Error) -> Error {
        let introduces_it = |line: &str| {
            let rest = line.trim_start_matches('[').strip_prefix(name);
            rest.is_some_and(|rest| rest.starts_with([']', ' ', '=']))
        };
        match self.lines_from(0).find(|(_, line)| introduces_it(line)) {
            Some((start, _)) => self.fault_at(start, &error),
            None => error,
        }
    }

    fn placed(&self, start: usize, is_faulty: KeyTest<'_>, message: &str) -> Error {
        let start = self.text.floor_char_boundary(start);
        let offset = self.offset_of_key(start, is_faulty).unwrap_or(start);
        let (before, after) = self.text.split_at(offset);

        let path = self.path.display();
        let line = before.split('\n').count();
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        let hint = if after.starts_with(WORD_PROCESSOR_SIGNS) {
            "; a word processor has changed the quotes or spaces here"
        } else {
            ""
        };
        anyhow!("{path}: line {line}, column {column}: {message}{hint}")
    }

    /// Finds the faulty key, if a section begins at `start`.
    fn offset_of_key(&self, start: usize, is_faulty: KeyTest<'_>) -> Option<usize> {
        if !self.text[start..].starts_with('[') {
            return None;
        }
        for (offset, line) in self.lines_from(start).skip(1) {
            if line.starts_with('[') {
                break;
            }
            if let Some((key, _)) = line.split_once('=')
                && is_faulty(key.trim())
            {
                let indent = key.len() - key.trim_start().len();
                return Some(offset + indent);
            }
        }
        None
    }

    /// Gives each line with its offset in the file.
    fn lines_from(&self, start: usize) -> impl Iterator<Item = (usize, &str)> {
        let mut end = start;
        self.text[start..].split_inclusive('\n').map(move |line| {
            let offset = end;
            end += line.len();
            (offset, line)
        })
    }
}
