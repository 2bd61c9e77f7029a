//! A TOML file as the JSON that the API takes, with the line of each of its values.

use std::collections::HashMap;

use serde_json::Value;
use toml::de::{DeTable, DeValue};
use xsieve_engine::{Error, Patch, Result};

const WORD_PROCESSOR_SIGNS: [char; 6] = ['“', '”', '‘', '’', '„', '\u{A0}'];

pub struct TomlFile {
    pub name: String,
    pub fields: Patch,
    /// The keys are paths, such as `subscription[2].escalate[0].after`.
    lines: HashMap<String, usize>,
    line_starts: Vec<usize>,
}

impl TomlFile {
    /// An error never quotes the text, as a line may hold a secret.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        // Git may check a file out with either line ending, which must make no difference.
        let text = &text.replace("\r\n", "\n");
        let mut file = Self {
            name: name.into(),
            fields: Patch::new(),
            lines: HashMap::new(),
            line_starts: text
                .match_indices('\n')
                .map(|(offset, _)| offset + 1)
                .collect(),
        };
        let table = DeTable::parse(text).map_err(|error| {
            let start = error.span().map_or(0, |span| span.start);
            let rest = text.get(start..).unwrap_or_default();
            let hint = if rest.starts_with(WORD_PROCESSOR_SIGNS) {
                "; a word processor has changed the quotes or spaces here"
            } else {
                ""
            };
            let line = file.line_at(start);
            Error::malformed(format!("{name}: line {line}: {}{hint}", error.message()))
        })?;
        file.fields = file.read_table("", table.get_ref())?;
        Ok(file)
    }

    fn line_at(&self, offset: usize) -> usize {
        1 + self.line_starts.partition_point(|&start| start <= offset)
    }

    fn read_table(&mut self, path: &str, table: &DeTable<'_>) -> Result<Patch> {
        let mut fields = Patch::new();
        for (key, value) in table {
            let path = joined(path, key.get_ref());
            self.lines
                .insert(path.clone(), self.line_at(key.span().start));
            fields.insert(
                key.get_ref().to_string(),
                self.read_value(&path, value.get_ref())?,
            );
        }
        Ok(fields)
    }

    /// The parser limits how deeply values are nested.
    fn read_value(&mut self, path: &str, value: &DeValue<'_>) -> Result<Value> {
        let out_of_range = || self.fault(path, Error::invalid("this number is out of range"));
        Ok(match value {
            DeValue::String(text) => text.as_ref().into(),
            DeValue::Boolean(truth) => (*truth).into(),
            DeValue::Datetime(time) => time.to_string().into(),
            DeValue::Integer(number) => {
                let number = i64::from_str_radix(number.as_str(), number.radix());
                number.map_err(|_| out_of_range())?.into()
            }
            DeValue::Float(number) => {
                let number = number
                    .as_str()
                    .parse()
                    .ok()
                    .and_then(serde_json::Number::from_f64);
                number.ok_or_else(out_of_range)?.into()
            }
            DeValue::Table(table) => self.read_table(path, table)?.into(),
            DeValue::Array(items) => {
                let mut values = Vec::new();
                for (index, item) in items.iter().enumerate() {
                    let path = format!("{path}[{index}]");
                    self.lines
                        .insert(path.clone(), self.line_at(item.span().start));
                    values.push(self.read_value(&path, item.get_ref())?);
                }
                values.into()
            }
        })
    }

    /// Reads as in `rules.toml: line 7`. A value that is absent has the place of its table.
    pub fn place(&self, mut path: &str) -> String {
        loop {
            if let Some(line) = self.lines.get(path) {
                return format!("{}: line {line}", self.name);
            }
            match path.rfind(['.', '[']) {
                Some(end) => path = &path[..end],
                None => return self.name.clone(),
            }
        }
    }

    /// The place of an error about the table at `path` is that of its field, if it has one.
    pub fn place_of(&self, path: &str, error: &Error) -> String {
        // Many checks start their message with the field, and say it in no other way.
        let message = error.to_string();
        let first_word = message.split([' ', ':']).next().unwrap_or_default();
        self.place(&joined(path, error.field().unwrap_or(first_word)))
    }

    pub fn fault(&self, path: &str, error: Error) -> Error {
        let place = self.place_of(path, &error);
        error.with_context(place)
    }
}

fn joined(path: &str, key: &str) -> String {
    if path.is_empty() {
        return key.into();
    }
    format!("{path}.{key}")
}
