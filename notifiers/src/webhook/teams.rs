//! An Adaptive Card, for a workflow of Microsoft Teams.

use serde_json::{Value, json};
use xsieve_engine::Result;
use xsieve_templates::Templates;

use super::call::{Call, no_room, unwritten, url_of};
use super::markup::utf16_length;
use crate::wording::{Look, Row, Wording};
use crate::{Destination, Report};

/// Teams takes about 28 KB. A workflow answers before it posts, so a larger card would be lost
/// unnoticed. The size is therefore kept in both UTF-8 and UTF-16, in which bots' limits are given.
const MAX_BYTES: usize = 27_000;

pub(super) fn call(to: &Destination, report: &Report, templates: &Templates) -> Result<Call> {
    let wording = Wording::new(report);
    let subject = wording.subject(templates).map_err(unwritten)?;
    let title = json!({
        "type": "TextRun",
        "text": subject,
        "size": "Medium",
        "weight": "Bolder",
        "color": colour(wording.look()),
    });

    let message = wording.fitted(|rows| {
        let mut blocks = vec![json!({"type": "RichTextBlock", "inlines": [title]})];
        blocks.extend(rows.iter().map(block));
        let message = message(&subject, blocks);
        let text = message.to_string();
        let size = text.len().max(2 * utf16_length(&text));
        (size <= MAX_BYTES).then_some(message)
    });
    Ok(Call::json(url_of(to)?, &message.ok_or_else(no_room)?))
}

fn message(subject: &str, blocks: Vec<Value>) -> Value {
    let card = json!({
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.4",
        "msteams": {"width": "Full"},
        "body": blocks,
    });
    json!({
        "type": "message",
        "summary": subject,
        "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}],
    })
}

/// A `TextRun` knows no Markdown, unlike a `TextBlock`, so data needs no escaping in one.
fn block(row: &Row<'_>) -> Value {
    let mut runs = Vec::new();
    if !row.lead.is_empty() {
        let text = format!("{} ", row.lead);
        let colour = colour(row.look);
        runs.push(json!({"type": "TextRun", "text": text, "weight": "Bolder", "color": colour}));
    }
    if !row.text.is_empty() {
        let text = format!("{} ", row.text);
        runs.push(json!({"type": "TextRun", "text": text, "isSubtle": row.look == Look::Muted}));
    }
    for (place, link) in row.links.iter().enumerate() {
        if place > 0 {
            runs.push(json!({"type": "TextRun", "text": " · "}));
        }
        let open = json!({"type": "Action.OpenUrl", "url": link.url});
        runs.push(json!({"type": "TextRun", "text": link.label, "selectAction": open}));
    }
    json!({"type": "RichTextBlock", "inlines": runs})
}

fn colour(look: Look) -> &'static str {
    match look {
        Look::Critical | Look::Bad => "Attention",
        Look::Notice => "Warning",
        Look::Good => "Good",
        Look::Muted | Look::Plain => "Default",
    }
}
