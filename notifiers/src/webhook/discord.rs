//! A message with one embed, for a webhook of Discord.

use serde_json::json;
use xsieve_engine::Result;
use xsieve_templates::Templates;

use super::call::{Call, no_room, unwritten, url_of};
use super::markup::{markdown_link, utf16_length};
use crate::wording::{Row, Wording};
use crate::{Destination, Report};

const MAX_DESCRIPTION_LENGTH: usize = 4096;
/// The colon is among these, so that data makes neither a link nor an emoji.
const MARKUP: &str = "\\*_~`|<>[]#-@:";

pub(super) fn call(to: &Destination, report: &Report, templates: &Templates) -> Result<Call> {
    let wording = Wording::new(report);
    let subject = wording.subject(templates).map_err(unwritten)?;
    let colour = wording.look().colour().unwrap_or_default();
    let description = wording.fitted(description).ok_or_else(no_room)?;

    // Links in an embed get no preview.
    let message = json!({
        "content": escaped(&subject),
        "embeds": [{"description": description, "color": colour}],
        "allowed_mentions": {"parse": []},
    });
    // Without this, Discord reports no error for a message that it did not save.
    let mut url = url_of(to)?;
    url.query_pairs_mut().append_pair("wait", "true");
    Ok(Call::json(url, &message))
}

fn description(rows: &[Row<'_>]) -> Option<String> {
    let bold = |lead: &str| format!("**{}**", escaped(lead));
    let lines: Vec<String> = rows
        .iter()
        .map(|row| row.written(bold, escaped, markdown_link))
        .collect();
    let text = lines.join("\n");
    (utf16_length(&text) <= MAX_DESCRIPTION_LENGTH).then_some(text)
}

fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if MARKUP.contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
