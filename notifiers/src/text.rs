//! Making text from data or users fit for a line of a message.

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

pub(crate) const MAX_REPLY_CHARS: usize = 200;

/// Gives what a receiver has said as the log of deliveries keeps it.
pub fn short_reply(text: &str) -> String {
    shortened(one_line(text), MAX_REPLY_CHARS)
}
