//! A row of the log, and the document that it becomes.

use encoding_rs::Encoding;
use indexmap::IndexMap;
use serde_json::value::RawValue;

use super::triggers::LONGEST_VALUE;
use xsieve_formats::Markup;
use xsieve_formats::text::{self, ByteOrderMark};

pub(super) struct Entry {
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

pub(super) fn number(value: Option<String>) -> i64 {
    value.and_then(|text| text.parse().ok()).unwrap_or_default()
}

/// Numbers keep their digits, and what is nested stays JSON.
fn write_row(xml: &mut Markup, side: &str, json: &str) {
    xml.open(side);
    let Ok(fields) = serde_json::from_str::<IndexMap<String, &RawValue>>(json) else {
        xml.attribute("unreadable", "true")
            .text(&json[..json.floor_char_boundary(LONGEST_VALUE)])
            .close();
        return;
    };
    for (name, raw) in fields {
        let value = serde_json::from_str::<Option<String>>(raw.get())
            .unwrap_or_else(|_| Some(raw.get().into()));
        match value
            .as_deref()
            .and_then(|text| Some(&text[..text.char_indices().nth(LONGEST_VALUE)?.0]))
        {
            Some(start) => xml
                .open_field(&name)
                .attribute("cut", "true")
                .text(start)
                .close(),
            None => xml.field(&name, value.as_deref()),
        };
    }
    xml.close();
}

impl Entry {
    pub fn new(columns: &[&str], values: &[Option<Vec<u8>>], encoding: &'static Encoding) -> Self {
        let mut is_lossy = false;
        let mut text = |name: &str| {
            let column = columns.iter().position(|column| *column == name)?;
            let bytes = values.get(column)?.as_ref()?;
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
        let mut xml = Markup::default();
        xml.open("change");
        xml.optional("table", self.table.as_deref());
        xml.optional(
            "op",
            self.operation.as_deref().map(str::to_lowercase).as_deref(),
        );
        xml.optional("user", self.user.as_deref());
        xml.attribute("at", &at.to_string());
        xml.attribute("version", &self.id.to_string());
        xml.optional("lossy", self.is_lossy.then_some("true"));
        xml
    }
}
