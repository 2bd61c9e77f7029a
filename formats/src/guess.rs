//! Which format an input is in: by what was said, its content type, its name, or its first bytes.

use encoding_rs::Encoding;

use super::{Format, Reading, log, prometheus, table, text};
use crate::FormatError;

const HEAD_BYTES: usize = 32 << 10;

/// What an input's content type and name say of it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin {
    pub format: Option<Format>,
    pub(super) encoding: Option<&'static Encoding>,
}

impl Origin {
    /// `name` is a file's, or a URL's path.
    pub fn new(content_type: Option<&str>, name: &str) -> Self {
        let whole = content_type.unwrap_or_default().to_lowercase();
        let by_type = match whole
            .split(';')
            .next()
            .and_then(|kind| kind.trim().rsplit(['/', '+']).next())
        {
            Some("plain") if whole.contains("version=0.0.4") => Some(Format::Prometheus),
            Some("openmetrics-text") => Some(Format::Prometheus),
            Some("tab-separated-values") => Some(Format::Tsv),
            other => other.and_then(|kind| by_extension(kind.trim_start_matches("x-"))),
        };
        let by_name = || {
            by_extension(
                name.to_lowercase()
                    .trim_end_matches(".gz")
                    .rsplit_once('.')?
                    .1,
            )
        };
        let charset = whole
            .split(';')
            .find_map(|part| part.trim().strip_prefix("charset="));
        // Clients call anything UTF-8, so only another encoding is believed.
        let encoding =
            charset.and_then(|label| Encoding::for_label(label.trim_matches('"').as_bytes()));
        Self {
            format: by_type.or_else(by_name),
            encoding: encoding.filter(|own| *own != encoding_rs::UTF_8),
        }
    }

    pub fn of_file(path: &std::path::Path) -> Self {
        Self::new(None, &path.to_string_lossy())
    }
}

fn by_extension(extension: &str) -> Option<Format> {
    Some(match extension {
        "xml" | "rss" | "atom" => Format::Xml,
        "json" => Format::Json,
        "jsonl" | "ndjson" | "jsonlines" => Format::Jsonl,
        "csv" => Format::Csv,
        "tsv" | "tab" => Format::Tsv,
        "ldif" => Format::Ldif,
        "prom" => Format::Prometheus,
        "bp" => Format::Netlogger,
        _ => return None,
    })
}

/// `head` holds whole lines, unless the first is very long.
fn by_content(head: &str) -> Option<Format> {
    let mut lines = head.lines().map(str::trim).filter(|line| !line.is_empty());
    let has_markup = lines.clone().any(|line| line.starts_with('<'));
    let is_described = lines
        .clone()
        .any(|line| line.starts_with("# TYPE ") || line.starts_with("# HELP "));
    let first = lines
        .find(|line| !line.starts_with('#'))
        .unwrap_or_default();
    Some(match first {
        _ if first.starts_with(['{', '[']) => {
            match serde_json::from_str::<serde::de::IgnoredAny>(first) {
                Ok(_) if first.starts_with('{') => Format::Jsonl,
                _ => Format::Json,
            }
        }
        _ if first.to_lowercase().starts_with("dn:") || first == "version: 1" => Format::Ldif,
        _ if is_described => Format::Prometheus,
        _ if has_markup => return None,
        _ if log::is_pairs(first) => Format::Netlogger,
        _ if prometheus::is_sample(first)
            && lines
                .take(5)
                .all(|line| line.starts_with('#') || prometheus::is_sample(line)) =>
        {
            Format::Prometheus
        }
        _ if table::is_table(head) => Format::Csv,
        _ => return None,
    })
}

fn head_of<'b>(bytes: &'b [u8], encoding: &'static Encoding) -> std::borrow::Cow<'b, str> {
    let head = &bytes[..bytes.len().min(HEAD_BYTES)];
    let decoded = text::decode(head, encoding, text::ByteOrderMark::NamesEncoding);
    text::with_line_feeds(decoded.text)
}

/// XML sent with whatever content type the client's library chose is still XML. Its reader knows
/// UTF-16 without a mark, so zero bytes are passed over.
fn starts_with_markup(bytes: &[u8]) -> bool {
    head_of(bytes, encoding_rs::UTF_8)
        .trim_start_matches(|c: char| c.is_whitespace() || c == '\0')
        .starts_with('<')
}

impl Reading {
    /// The setting comes before the content type.
    pub(crate) fn encoding_for(&self, origin: Origin) -> Result<&'static Encoding, FormatError> {
        let Some(label) = &self.encoding else {
            return Ok(origin.encoding.unwrap_or(encoding_rs::UTF_8));
        };
        Encoding::for_label(label.as_bytes())
            .ok_or_else(|| FormatError::malformed(format!("{label:?} is no known encoding")))
    }

    /// What looks like nothing else is XML, whose reader then says what is wrong with it.
    pub fn format_of(&self, bytes: &[u8], origin: Origin) -> Result<Format, FormatError> {
        if let Some(format) = self.format {
            return Ok(format);
        }
        if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xD0\xCF\x11\xE0") {
            return Err(FormatError::malformed(
                "this is a spreadsheet or a ZIP archive; save it as CSV, or unpack it",
            ));
        }
        if starts_with_markup(bytes) {
            return Ok(Format::Xml);
        }
        let encoding = self.encoding_for(origin).unwrap_or(encoding_rs::UTF_8);
        let head = head_of(bytes, encoding);
        let whole_lines = head
            .rsplit_once('\n')
            .filter(|_| bytes.len() > HEAD_BYTES)
            .map_or(&*head, |parts| parts.0);
        let is_table = self.delimiter.is_some() || self.decimal.is_some() || self.header.is_some();
        Ok(origin
            .format
            .or(is_table.then_some(Format::Csv))
            .or_else(|| by_content(whole_lines))
            .unwrap_or(Format::Xml))
    }
}
