//! Escaping that several chats share.

use crate::wording::Link;

/// A word joiner cannot be seen, and keeps `@name` from calling anybody.
pub(super) fn without_mentions(text: &str) -> String {
    text.replace('@', "@\u{2060}")
}

pub(super) fn html_text(text: &str) -> String {
    html_escape::encode_text(&without_mentions(text)).into_owned()
}

pub(super) fn html_link(link: &Link<'_>) -> String {
    let url = html_escape::encode_double_quoted_attribute(link.url);
    format!("<a href=\"{url}\">{}</a>", link.label)
}

pub(super) fn markdown_link(link: &Link<'_>) -> String {
    // Any of these could end the link early, or keep it from ending.
    let url = link.url.replace('(', "%28").replace(')', "%29");
    let url = url.replace('\\', "%5C").replace('`', "%60");
    format!("[{}]({url})", link.label)
}

/// Chat services count the length of a text as JavaScript does.
pub(super) fn utf16_length(text: &str) -> usize {
    text.encode_utf16().count()
}
