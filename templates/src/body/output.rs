//! Collects a body, and escapes each value for the place at which it lands.
//!
//! MiniJinja's formatter knows the value, and its writer knows the place, so the two share this
//! state. What a macro or a `set` block prints never reaches the writer by itself. It stays plain
//! text, and is escaped once, when it is printed in turn.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::{Error, Output, State, Value};
use serde::de::IgnoredAny;

use super::Escaping;

#[derive(Clone)]
pub(super) struct BodyOutput {
    escaping: Escaping,
    max_bytes: usize,
    progress: Arc<Mutex<Progress>>,
}

#[derive(Default)]
struct Progress {
    text: String,
    place: JsonPlace,
    /// This is set while the formatter prints a value.
    printing: Option<Escaped>,
    has_overflowed: bool,
}

/// A value in the forms that it may need.
struct Escaped {
    between_quotes: String,
    elsewhere: String,
}

#[derive(Clone, Copy, Default)]
enum JsonPlace {
    #[default]
    Outside,
    InString,
    AfterBackslash,
}

impl JsonPlace {
    fn after(self, character: char) -> Self {
        match (self, character) {
            (Self::Outside, '"') | (Self::AfterBackslash, _) => Self::InString,
            (Self::InString, '"') => Self::Outside,
            (Self::InString, '\\') => Self::AfterBackslash,
            _ => self,
        }
    }
}

impl BodyOutput {
    pub fn new(escaping: Escaping, max_bytes: usize) -> Self {
        Self {
            escaping,
            max_bytes,
            progress: Arc::default(),
        }
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn has_overflowed(&self) -> bool {
        self.progress().has_overflowed
    }

    pub fn take_text(&self) -> String {
        std::mem::take(&mut self.progress().text)
    }

    pub fn print(&self, out: &mut Output, state: &mut State, value: &Value) -> Result<(), Error> {
        let text = match value.as_str() {
            Some(text) => text.to_owned(),
            None if value.is_none() || value.is_undefined() => String::new(),
            None => filtered(state, "tojson", value.clone())?,
        };
        let escaped = match self.escaping {
            Escaping::Json => for_json(value, &text),
            Escaping::Form => {
                Escaped::anywhere(filtered(state, "urlencode", text.as_str().into())?)
            }
            Escaping::Markup => Escaped::anywhere(for_markup(&text)),
            Escaping::Plain => Escaped::anywhere(text.replace(is_unprintable, " ")),
        };

        self.progress().printing = Some(escaped);
        let written = out.write_str(&text);
        self.progress().printing = None;
        Ok(written?)
    }
}

impl io::Write for BodyOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes)?;
        Ok(bytes.len())
    }

    /// The usual `write_all` would skip an empty text, which JSON must still write as `""`.
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        let mut progress = self.progress();
        let piece = match (progress.printing.take(), progress.place) {
            (None, _) => String::from_utf8_lossy(bytes).into_owned(),
            (Some(value), JsonPlace::Outside) => value.elsewhere,
            (Some(value), JsonPlace::InString) => value.between_quotes,
            // The template's own backslash must not undo the escaping of what follows it.
            (Some(value), JsonPlace::AfterBackslash) => format!("\\{}", value.between_quotes),
        };
        if progress.text.len() + piece.len() > self.max_bytes {
            progress.has_overflowed = true;
            return Err(io::ErrorKind::FileTooLarge.into());
        }

        if self.escaping == Escaping::Json {
            progress.place = piece.chars().fold(progress.place, JsonPlace::after);
        }
        progress.text.push_str(&piece);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Escaped {
    fn anywhere(text: String) -> Self {
        Self {
            between_quotes: text.clone(),
            elsewhere: text,
        }
    }
}

fn filtered(state: &mut State, filter: &str, value: Value) -> Result<String, Error> {
    Ok(state.apply_filter(filter, &[value])?.to_string())
}

fn for_json(value: &Value, text: &str) -> Escaped {
    let quoted = serde_json::Value::from(text).to_string();
    let between_quotes = quoted[1..quoted.len() - 1].to_owned();

    // What `tojson` gives is marked as safe. One whole value cannot reach beyond its place.
    let is_whole_value = value.is_safe() && serde_json::from_str::<IgnoredAny>(text).is_ok();
    let elsewhere = if value.is_none() || value.is_undefined() {
        "null".into()
    } else if value.as_str().is_none() || is_whole_value {
        text.into()
    } else {
        quoted
    };
    Escaped {
        between_quotes,
        elsewhere,
    }
}

fn for_markup(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\'' => escaped.push_str("&#39;"),
            _ if is_unprintable(character) => escaped.push(' '),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// XML has no way to write most of these, and a terminal would obey them.
fn is_unprintable(character: char) -> bool {
    let is_layout = matches!(character, '\n' | '\t');
    (character.is_control() && !is_layout) || matches!(character, '\u{FFFE}' | '\u{FFFF}')
}
