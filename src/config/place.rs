//! Where in the file a fault lies. Its text is never quoted, as a line may hold a password.

use anyhow::{Error, anyhow};

use super::Config;
use crate::console::describe;

const WORD_PROCESSOR_SIGNS: [char; 6] = ['“', '”', '‘', '’', '„', '\u{A0}'];

/// Makes an error that points at one key of its section.
pub(super) fn invalid_key(key: &str, message: impl Into<String>) -> Error {
    xsieve_broker::Error::invalid(message)
        .with_field(key)
        .into()
}

/// Whether an error is about this key.
fn is_about(error: &Error, key: &str) -> bool {
    let typed = error.downcast_ref::<xsieve_broker::Error>();
    match typed.and_then(xsieve_broker::Error::field) {
        Some(field) => field == key,
        None => message_starts_with_key(&error.to_string(), key),
    }
}

/// This is for errors that offer nothing but their text. In a flattened section, toml gives the
/// span of the whole section, and serde names an unknown key only in its message. Those checks of
/// xsieve's own that give no field are served too. A wrong answer only moves the place that is
/// shown.
fn message_starts_with_key(message: &str, key: &str) -> bool {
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
        self.fault_at(start, &Error::msg(error.message().to_owned()))
    }

    /// `start` is where the fault, or the section that has it, begins. If the error is about a key
    /// of that section, the place is that key's.
    pub(super) fn fault_at(&self, start: usize, error: &Error) -> Error {
        self.placed(start, error, &describe(error))
    }

    /// Does the same, and puts the name of a view or a source before the message.
    pub(super) fn fault_of(&self, subject: &str, start: usize, error: &Error) -> Error {
        self.placed(start, error, &format!("{subject}: {}", describe(error)))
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

    fn placed(&self, start: usize, error: &Error, message: &str) -> Error {
        let start = self.text.floor_char_boundary(start);
        let offset = self.offset_of_key(start, error).unwrap_or(start);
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

    /// Finds the key that an error is about, if a section begins at `start`.
    fn offset_of_key(&self, start: usize, error: &Error) -> Option<usize> {
        if !self.text[start..].starts_with('[') {
            return None;
        }
        for (offset, line) in self.lines_from(start).skip(1) {
            if line.starts_with('[') {
                break;
            }
            if let Some((key, _)) = line.split_once('=')
                && is_about(error, key.trim())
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
