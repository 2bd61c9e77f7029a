//! Where in the file a fault lies. Its text is never quoted, as a line may hold a password.

use std::fmt::Display;

use anyhow::{Error, anyhow};

use super::Config;

impl Config {
    /// `start` is where the fault, or the section that has it, begins. If the message names a key
    /// of that section, the place is that key's.
    pub(super) fn fault_at(&self, start: usize, message: impl Display) -> Error {
        let (text, message) = (&self.text, message.to_string());
        let mut at = text.floor_char_boundary(start);
        if text[at..].starts_with('[') {
            let lines = text[at..]
                .split_inclusive('\n')
                .skip(1)
                .take_while(|line| !line.starts_with('['));
            let keys = lines.filter_map(|line| Some(line.split_once('=')?.0.trim()));
            let cause = message
                .split_once("\": ")
                .map_or(&*message, |parts| parts.1);
            let is_named = |key: &&str| {
                cause.starts_with(&format!("unknown field `{key}`"))
                    || cause
                        .strip_prefix(*key)
                        .is_some_and(|rest| rest.starts_with([':', ' ']))
            };
            at = keys
                .into_iter()
                .find(is_named)
                .map_or(at, |key| key.as_ptr().addr() - text.as_ptr().addr());
        }
        let (line, column) = (
            text[..at].split('\n').count(),
            text[..at].chars().rev().take_while(|&c| c != '\n').count() + 1,
        );
        let is_curly = text[at..]
            .lines()
            .next()
            .is_some_and(|rest| rest.starts_with(['“', '”', '‘', '’', '„', '\u{A0}']));
        let hint = if is_curly {
            "; a word processor has changed the quotes or spaces here"
        } else {
            ""
        };
        anyhow!(
            "{}: line {line}, column {column}: {message}{hint}",
            self.path.display()
        )
    }

    /// For a fault in `[name]`, or in the key of that name.
    pub(super) fn fault_in(&self, name: &str, error: Error) -> Error {
        let starts = |line: &&str| {
            line.trim_start_matches('[')
                .strip_prefix(name)
                .is_some_and(|rest| rest.starts_with([']', ' ', '=']))
        };
        match self.text.lines().find(starts) {
            Some(line) => self.fault_at(
                line.as_ptr().addr() - self.text.as_ptr().addr(),
                crate::console::describe(&error),
            ),
            None => error,
        }
    }
}
