//! Making text from data or users fit for a line of a message.

use url::Url;

/// Text from data or users must not start lines of its own.
pub(crate) fn one_line(text: &str) -> String {
    let words: Vec<&str> = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
        .collect();
    words.join(" ")
}

/// Replaces all that follows the first `max_chars` characters with an ellipsis.
pub(crate) fn shortened(mut text: String, max_chars: usize) -> String {
    if let Some((cut, _)) = text.char_indices().nth(max_chars) {
        text.replace_range(cut.., "…");
    }
    text
}

/// Shortens a text at a space if it has one, so that no number is cut in two.
pub(crate) fn whole_words(text: &str, max_chars: usize) -> String {
    let Some((cut, _)) = text.char_indices().nth(max_chars) else {
        return text.into();
    };
    let end = text[..cut].rfind(' ').unwrap_or(cut);
    format!(
        "{}…",
        text[..end].trim_end_matches([',', ';', ':', '=', '≈', ' '])
    )
}

/// Gives a URL in its normal form, unless following it would do something other than open a page.
pub(crate) fn web_link(text: &str) -> Option<String> {
    let url = Url::parse(text).ok()?;
    matches!(url.scheme(), "http" | "https").then(|| url.into())
}

const MAX_REPLY_CHARS: usize = 200;

/// Gives what a receiver has said as the log of deliveries keeps it.
pub fn short_reply(text: &str) -> String {
    shortened(one_line(text), MAX_REPLY_CHARS)
}
