//! A row of the log, and the document that it becomes.

use encoding_rs::Encoding;
use indexmap::IndexMap;
use serde_json::value::RawValue;
use xsieve_formats::Markup;
use xsieve_formats::text::{self, ByteOrderMark};

use super::triggers::LONGEST_VALUE;

pub(super) struct LogEntry {
    pub id: i64,
    /// The process, in a log where entries can share an id.
    pub writer: Option<i64>,
    pub at_micros: i64,
    table: Option<String>,
    operation: Option<String>,
    user: Option<String>,
    /// Both are JSON objects.
    old_row: Option<String>,
    new_row: Option<String>,
    /// Some of its bytes were no text, and are replaced.
    pub is_lossy: bool,
}

fn number(value: Option<String>) -> i64 {
    value.and_then(|text| text.parse().ok()).unwrap_or_default()
}

/// Numbers keep their digits, and what is nested stays JSON.
fn write_row(xml: &mut Markup, side: &str, json: &str) {
    xml.open(side);
    match serde_json::from_str::<IndexMap<String, &RawValue>>(json) {
        Ok(fields) => {
            for (name, value) in fields {
                write_field(xml, &name, value);
            }
        }
        Err(_) => {
            xml.attribute("unreadable", "true");
            xml.text(&json[..json.floor_char_boundary(LONGEST_VALUE)]);
        }
    }
    xml.close();
}

fn write_field(xml: &mut Markup, name: &str, json: &RawValue) {
    let value = match serde_json::from_str::<Option<String>>(json.get()) {
        Ok(text_or_null) => text_or_null,
        Err(_) => Some(json.get().into()),
    };

    if let Some(text) = &value
        && let Some((end, _)) = text.char_indices().nth(LONGEST_VALUE)
    {
        xml.open_field(name).attribute("cut", "true");
        xml.text(&text[..end]).close();
    } else {
        xml.field(name, value.as_deref());
    }
}

impl LogEntry {
    pub fn new(columns: &[&str], values: &[Option<&[u8]>], encoding: &'static Encoding) -> Self {
        let mut is_lossy = false;
        let mut text = |name: &str| {
            let column = columns.iter().position(|column| *column == name)?;
            let bytes = (*values.get(column)?)?;
            let decoded = text::decode(bytes, encoding, ByteOrderMark::IsData);
            is_lossy |= decoded.is_lossy;
            Some(decoded.text.into_owned())
        };
        Self {
            id: number(text("id")),
            writer: text("writer").and_then(|writer| writer.parse().ok()),
            at_micros: number(text("at_micros")),
            table: text("table_name"),
            operation: text("operation"),
            user: text("user_name"),
            old_row: text("old_row"),
            new_row: text("new_row"),
            is_lossy,
        }
    }

    /// It has no values if they would make it longer than `limit`.
    pub fn to_xml(&self, limit: usize) -> String {
        let mut xml = self.head();
        for (side, json) in [("old", &self.old_row), ("new", &self.new_row)] {
            if let Some(json) = json {
                write_row(&mut xml, side, json);
            }
        }
        let whole = xml.finish();
        if whole.len() <= limit {
            return whole;
        }

        let mut xml = self.head();
        xml.attribute("cut", "true");
        xml.finish()
    }

    fn head(&self) -> Markup {
        let at = jiff::Timestamp::from_microsecond(self.at_micros).unwrap_or_default();
        let operation = self.operation.as_deref().map(str::to_lowercase);

        let mut xml = Markup::default();
        xml.open("change");
        xml.optional("table", self.table.as_deref());
        xml.optional("op", operation.as_deref());
        xml.optional("user", self.user.as_deref());
        xml.attribute("at", &at.to_string());
        xml.attribute("version", &self.id.to_string());
        if self.is_lossy {
            xml.attribute("lossy", "true");
        }
        xml
    }
}
