//! Which format an input is in: by what was said, its content type, its name, or its first bytes.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use serde::de::IgnoredAny;

use crate::output::excerpt;
use crate::table::aligned;
use crate::text::{self, ByteOrderMark};
use crate::{Format, FormatError, Origin, ReadOptions, log, prometheus, syslog, table};

const HEAD_BYTES: usize = 32 << 10;
/// This many lines after the first must agree that a text is Prometheus's.
const SAMPLES_TRIED: usize = 5;
const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";
const OLD_EXCEL_SIGNATURE: &[u8] = b"\xD0\xCF\x11\xE0";

impl ReadOptions {
    /// What is blank or has a tag is XML if it is nothing else, and that reader says what is wrong.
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
        if self.delimiter.is_some() || self.quote.is_some() {
            return Ok(Format::Csv);
        }

        // An unknown encoding is refused later, and only if the format needs one.
        let encoding = self.encoding_for(origin).unwrap_or(UTF_8);
        let head = text::with_line_feeds(head_of(bytes, encoding));
        let whole_lines = match head.rsplit_once('\n') {
            Some((whole_lines, _)) if bytes.len() > HEAD_BYTES => whole_lines,
            _ => &head,
        };
        if let Some(format) = self.kind_of_table(whole_lines) {
            return Ok(format);
        }
        if let Some(format) = format_by_content(whole_lines) {
            return Ok(format);
        }
        if may_be_xml(whole_lines) {
            return Ok(Format::Xml);
        }

        // Text in another encoding looks like nothing, and that is the cause to name.
        self.text_of(bytes, origin)?;
        Err(FormatError::malformed(format!(
            "what starts with {} is in no format that xsieve knows by sight; if it is data, set \
             format to {}",
            excerpt(whole_lines.trim()),
            Format::ALL
        )))
    }

    /// Gives `None` unless some setting shows that the input is a table.
    fn kind_of_table(&self, head: &str) -> Option<Format> {
        let is_aligned = match &self.columns {
            Some(columns) => {
                !table::has_delimited_cells(head, columns.names().len()) && !table::is_table(head)
            }
            None if self.decimal.is_some() || self.header.is_some() => aligned::is_aligned(head),
            None => return None,
        };
        Some(if is_aligned {
            Format::Aligned
        } else {
            Format::Csv
        })
    }
}

fn head_of<'b>(bytes: &'b [u8], encoding: &'static Encoding) -> Cow<'b, str> {
    let head = &bytes[..bytes.len().min(HEAD_BYTES)];
    text::decode(head, encoding, ByteOrderMark::NamesEncoding).text
}

/// Syslog starts with `<` too, but goes on with a digit.
pub fn starts_with_tag(bytes: &[u8]) -> bool {
    matches!(bytes, [b'<', next, ..] if !next.is_ascii_digit())
}

/// XML sent with whatever content type the client's library chose is still XML. Its reader knows
/// UTF-16 without a mark, so zero bytes are passed over.
fn starts_with_markup(bytes: &[u8]) -> bool {
    // Nearly all XML does, and this spares decoding its head.
    if starts_with_tag(bytes) {
        return true;
    }
    let head = head_of(bytes, UTF_8);
    let start = head.trim_start_matches(|c: char| c.is_whitespace() || c == '\0');
    start.starts_with('<') && !syslog::is_entry(start)
}

fn may_be_xml(head: &str) -> bool {
    let starts_tag = |rest: &str| rest.starts_with(|c: char| c.is_alphabetic() || c == '?');
    head.trim().is_empty() || head.split('<').skip(1).any(starts_tag)
}

/// Many logs start a line with its time in brackets, and no JSON has words after a list.
fn starts_with_time_in_brackets(line: &str) -> bool {
    let Some((inside, rest)) = line.split_once(']') else {
        return false;
    };
    !inside.contains(['"', '{'])
        && rest.contains(char::is_alphabetic)
        && !rest.trim_start().starts_with([',', ']'])
}

/// `head` holds whole lines, unless the first is very long.
fn format_by_content(head: &str) -> Option<Format> {
    let lines = head.lines().map(str::trim).filter(|line| !line.is_empty());
    let mut data_lines = lines.clone().skip_while(|line| line.starts_with('#'));
    let first = data_lines.next().unwrap_or_default();

    if first.starts_with('{') && serde_json::from_str::<IgnoredAny>(first).is_ok() {
        return Some(Format::Jsonl);
    }
    if first.starts_with('[') && starts_with_time_in_brackets(first) {
        return None;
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
    // A program may report its failure in the form of one line of a log.
    let has_more = data_lines.clone().next().is_some();
    if syslog::is_entry(first) && (has_more || first.starts_with('<')) {
        return Some(Format::Syslog);
    }
    if lines.clone().any(|line| line.starts_with('<')) {
        return None;
    }
    if log::starts_with_pairs(first) {
        return Some(Format::Netlogger);
    }

    let suits_prometheus = |line: &str| line.starts_with('#') || prometheus::is_sample(line);
    if prometheus::is_sample(first) && data_lines.take(SAMPLES_TRIED).all(suits_prometheus) {
        return Some(Format::Prometheus);
    }
    if aligned::is_aligned(head) {
        return Some(Format::Aligned);
    }
    if table::is_table(head) {
        return Some(Format::Csv);
    }
    None
}
