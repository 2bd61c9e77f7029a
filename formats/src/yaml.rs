//! YAML as JSON. Nearly all JSON is YAML too, and so is JSON with a bare word such as `inf` in it.

use serde::de::IgnoredAny;
use serde_json::Value;
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

use crate::output::excerpt;

/// A list or a map that has begun.
struct Collection {
    is_map: bool,
    /// In a map, keys and values each count.
    items: usize,
}

/// Gives a JSON value for each document. Numbers keep their digits, and keys their order. The error
/// is the number of the faulty line, and the cause.
pub fn yaml_to_json(text: &str) -> Result<String, (usize, String)> {
    convert(text, true)
}

/// Only a value may be a bare word here, as `1,5` would otherwise end in a key.
pub(crate) fn loose_to_json(text: &str) -> Result<String, (usize, String)> {
    convert(text, false)
}

fn convert(text: &str, takes_bare_keys: bool) -> Result<String, (usize, String)> {
    let mut parser = Parser::new_from_str(text);
    let mut json = String::new();
    let mut open: Vec<Collection> = Vec::new();
    loop {
        let next = parser.next_token();
        let (event, place) = next.map_err(|error| (error.marker().line(), error.info().into()))?;
        match event {
            Event::StreamEnd => return Ok(json),
            Event::DocumentEnd => json.push('\n'),
            Event::Alias(_) => return Err((place.line(), "aliases are not read".into())),
            Event::Scalar(text, style, ..) => {
                let is_key = begin_item(&mut open, &mut json);
                let is_bare = style == TScalarStyle::Plain;
                if is_bare && is_key && !takes_bare_keys {
                    return Err((
                        place.line(),
                        format!("the key {} has no quotes", excerpt(&text)),
                    ));
                }
                if is_bare && !is_key && is_json_word(&text) {
                    json.push_str(&text);
                } else {
                    json.push_str(&Value::from(text).to_string());
                }
            }
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                begin_item(&mut open, &mut json);
                let is_map = matches!(event, Event::MappingStart(..));
                json.push(if is_map { '{' } else { '[' });
                open.push(Collection { is_map, items: 0 });
            }
            Event::SequenceEnd | Event::MappingEnd => {
                json.push(if event == Event::MappingEnd { '}' } else { ']' });
                open.pop();
            }
            Event::Nothing | Event::StreamStart | Event::DocumentStart => {}
        }
    }
}

/// Writes what stands before the next item, and says whether that is a key.
fn begin_item(open: &mut [Collection], json: &mut String) -> bool {
    let Some(collection) = open.last_mut() else {
        return false;
    };
    let is_value_of_key = collection.is_map && collection.items % 2 == 1;
    if is_value_of_key {
        json.push(':');
    } else if collection.items > 0 {
        json.push(',');
    }
    collection.items += 1;
    collection.is_map && !is_value_of_key
}

/// Whether it is a number, `true`, `false` or `null`.
fn is_json_word(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}
