//! A message from a bot, by Telegram's `sendMessage`.
//!
//! The address is a chat, or the URL of a Bot API server with the chat as its last segment.

use serde_json::json;
use url::Url;
use xsieve_engine::{Error, Result};

use super::call::{Call, no_room, with_segments};
use super::markup::{html_link, html_text, utf16_length, without_mentions};
use crate::wording::{Row, Wording};
use crate::{Destination, Report, Severity};

pub(super) const SERVER: &str = "https://api.telegram.org/";
/// This counts the text that is shown, without its markup.
const MAX_TEXT_LENGTH: usize = 4096;
/// Telegram ignores the markup that follows, links included.
const MAX_ENTITIES: usize = 100;

pub(super) struct Chat<'a> {
    id: &'a str,
    /// A group that is a forum has topics.
    topic: Option<u32>,
}

impl<'a> Chat<'a> {
    /// Reads a number or an `@name`, which `:` and a topic's number may follow.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (id, topic) = match text.split_once(':') {
            Some((id, topic)) => (id, Some(topic.parse().ok()?)),
            None => (text, None),
        };
        let is_id = match id.strip_prefix('@') {
            Some(name) => is_word(name),
            None => id.parse::<i64>().is_ok(),
        };
        is_id.then_some(Self { id, topic })
    }
}

fn is_word(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    !text.is_empty() && text.bytes().all(is_allowed)
}

/// Gives the URL of the method, and the chat.
fn target(to: &Destination) -> Result<(Url, Chat<'_>)> {
    let (server, chat) = to.address.rsplit_once('/').unwrap_or((SERVER, &to.address));
    let (Ok(server), Some(chat)) = (Url::parse(server), Chat::parse(chat)) else {
        let cause = "Telegram needs the chat's id, such as -1001234567890 or @channel";
        return Err(Error::invalid_field("address", cause));
    };

    let token = to.token.as_deref().unwrap_or_default();
    let (bot, secret) = token.split_once(':').unwrap_or_default();
    if bot.parse::<u64>().is_err() || !is_word(secret) {
        let cause = "Telegram needs the bot's token, which is a number, a colon and a secret";
        return Err(Error::invalid_field("token", cause));
    }
    let url = with_segments(server, &[&format!("bot{token}"), "sendMessage"]);
    Ok((url, chat))
}

pub(super) fn check(to: &Destination) -> Result {
    target(to)?;
    Ok(())
}

pub(super) fn call(to: &Destination, report: &Report) -> Result<Call> {
    let (url, chat) = target(to)?;
    let wording = Wording::new(report);
    let is_silent = wording.severity == Severity::Info;
    let mut message = json!({
        "chat_id": chat.id,
        "text": wording.fitted(html).ok_or_else(no_room)?,
        "parse_mode": "HTML",
        "link_preview_options": {"is_disabled": true},
        "disable_notification": is_silent,
    });
    if let Some(topic) = chat.topic {
        message["message_thread_id"] = topic.into();
    }
    Ok(Call::json(url, &message))
}

fn html(rows: &[Row<'_>]) -> Option<String> {
    let mut lines = Vec::new();
    let mut length = 0;
    let mut entities = 0;
    for row in rows {
        let shown = row.written(without_mentions, without_mentions, |link| link.label.into());
        length += utf16_length(&shown) + 1;
        entities += 1 + row.links.len();

        let bold = |lead: &str| format!("<b>{}</b>", html_text(lead));
        lines.push(row.written(bold, html_text, html_link));
    }
    let fits = length <= MAX_TEXT_LENGTH && entities <= MAX_ENTITIES;
    fits.then(|| lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_chat_is_at_telegram_s_own_server() {
        let to = Destination {
            address: "-100123:7".into(),
            token: Some("12:abc".into()),
            ..Destination::default()
        };
        let (url, chat) = target(&to).unwrap();
        assert_eq!(
            url.as_str(),
            "https://api.telegram.org/bot12:abc/sendMessage"
        );
        assert_eq!((chat.id, chat.topic), ("-100123", Some(7)));
    }
}
