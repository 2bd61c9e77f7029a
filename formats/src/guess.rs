//! Which format an input is in: by what was said, its content type, its name, or its first bytes.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use serde::de::IgnoredAny;

use crate::text::{self, ByteOrderMark};
use crate::{Format, FormatError, Origin, ReadOptions, log, prometheus, table};

const HEAD_BYTES: usize = 32 << 10;
/// This many lines after the first must agree that a text is Prometheus's.
const SAMPLES_TRIED: usize = 5;
const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";
const OLD_EXCEL_SIGNATURE: &[u8] = b"\xD0\xCF\x11\xE0";

impl ReadOptions {
    /// What looks like nothing else is XML, whose reader then says what is wrong with it.
    pub fn format_of(&self, bytes: &[u8], origin: Origin) -> Result<Format, FormatError> {
        if let Some(format) = self.format {
            return Ok(format);
        }
        if bytes.starts_with(ZIP_SIGNATURE) || bytes.starts_with(OLD_EXCEL_SIGNATURE) {
            return Err(FormatError::malformed(
                "this is a spreadsheet or a ZIP archive; save it as CSV, or unpack it",
            ));
        }
        if starts_with_markup(bytes) {
            return Ok(Format::Xml);
        }
        if let Some(format) = origin.format {
            return Ok(format);
        }
        if self.has_table_settings() {
            return Ok(Format::Csv);
        }

        // An unknown encoding is refused later, and only if the format needs one.
        let encoding = self.encoding_for(origin).unwrap_or(UTF_8);
        let head = text::with_line_feeds(head_of(bytes, encoding));
        let whole_lines = match head.rsplit_once('\n') {
            Some((whole_lines, _)) if bytes.len() > HEAD_BYTES => whole_lines,
            _ => &head,
        };
        Ok(format_by_content(whole_lines).unwrap_or(Format::Xml))
    }

    fn has_table_settings(&self) -> bool {
        self.delimiter.is_some() || self.decimal.is_some() || self.header.is_some()
    }
}

fn head_of<'b>(bytes: &'b [u8], encoding: &'static Encoding) -> Cow<'b, str> {
    let head = &bytes[..bytes.len().min(HEAD_BYTES)];
    text::decode(head, encoding, ByteOrderMark::NamesEncoding).text
}

/// XML sent with whatever content type the client's library chose is still XML. Its reader knows
/// UTF-16 without a mark, so zero bytes are passed over.
fn starts_with_markup(bytes: &[u8]) -> bool {
    // Nearly all XML does, and this spares decoding its head.
    if bytes.starts_with(b"<") {
        return true;
    }
    head_of(bytes, UTF_8)
        .trim_start_matches(|c: char| c.is_whitespace() || c == '\0')
        .starts_with('<')
}

/// `head` holds whole lines, unless the first is very long.
fn format_by_content(head: &str) -> Option<Format> {
    let lines = head.lines().map(str::trim).filter(|line| !line.is_empty());
    let mut data_lines = lines.clone().skip_while(|line| line.starts_with('#'));
    let first = data_lines.next().unwrap_or_default();

    if first.starts_with('{') && serde_json::from_str::<IgnoredAny>(first).is_ok() {
        return Some(Format::Jsonl);
    }
    if first.starts_with(['{', '[']) {
        return Some(Format::Json);
    }
    if first.to_lowercase().starts_with("dn:") || first == "version: 1" {
        return Some(Format::Ldif);
    }

    let describes_a_metric =
        |line: &str| line.starts_with("# TYPE ") || line.starts_with("# HELP ");
    if lines.clone().any(describes_a_metric) {
        return Some(Format::Prometheus);
    }
    if lines.clone().any(|line| line.starts_with('<')) {
        return None;
    }
    if log::is_pairs(first) {
        return Some(Format::Netlogger);
    }

    let suits_prometheus = |line: &str| line.starts_with('#') || prometheus::is_sample(line);
    if prometheus::is_sample(first) && data_lines.take(SAMPLES_TRIED).all(suits_prometheus) {
        return Some(Format::Prometheus);
    }
    if table::is_table(head) {
        return Some(Format::Csv);
    }
    None
}
