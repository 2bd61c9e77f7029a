//! What an input's content type and name say of it.

use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use mime::Mime;

use crate::Format;

#[derive(Clone, Copy, Debug, Default)]
pub struct Origin {
    pub format: Option<Format>,
    pub(crate) encoding: Option<&'static Encoding>,
}

impl Origin {
    /// `name` is a file's, or a URL's path. The content type counts for more than the name.
    pub fn new(content_type: Option<&str>, name: &str) -> Self {
        let by_name = format_by_name(name);
        let Some(media_type) = content_type.and_then(media_type) else {
            return Self {
                format: by_name,
                encoding: None,
            };
        };
        Self {
            format: format_by_media_type(&media_type).or(by_name),
            encoding: encoding_by_media_type(&media_type),
        }
    }

    pub fn of_file(path: &Path) -> Self {
        Self::new(None, &path.to_string_lossy())
    }
}

impl Format {
    /// The content type that says what a file's extension does.
    pub fn media_type(self) -> &'static str {
        match self {
            Self::Xml => "application/xml",
            Self::Json | Self::Alerts => "application/json",
            Self::Jsonl => "application/x-ndjson",
            Self::Csv => "text/csv",
            Self::Tsv => "text/tab-separated-values",
            Self::Ldif => "text/x-ldif",
            Self::Prometheus => "text/plain; version=0.0.4",
            Self::Netlogger => "text/x-bp",
            Self::Aligned | Self::Syslog | Self::Lines => "text/plain",
        }
    }
}

fn media_type(content_type: &str) -> Option<Mime> {
    // HTTP allows white space before a semicolon, and the parser does not.
    let compact = content_type.replace([' ', '\t'], "");
    compact.to_lowercase().parse().ok()
}

fn format_by_media_type(media_type: &Mime) -> Option<Format> {
    let version = media_type.get_param("version");
    let is_prometheus = version.is_some_and(|version| version == "0.0.4");
    let syntax = media_type.suffix().unwrap_or(media_type.subtype());
    match syntax.as_str() {
        "plain" if is_prometheus => Some(Format::Prometheus),
        "openmetrics-text" => Some(Format::Prometheus),
        "tab-separated-values" => Some(Format::Tsv),
        other => format_by_extension(other.trim_start_matches("x-")),
    }
}

/// Clients call anything UTF-8, so only another encoding is believed.
fn encoding_by_media_type(media_type: &Mime) -> Option<&'static Encoding> {
    let label = media_type.get_param(mime::CHARSET)?;
    let encoding = Encoding::for_label(label.as_str().as_bytes());
    encoding.filter(|encoding| *encoding != UTF_8)
}

fn format_by_name(name: &str) -> Option<Format> {
    let name = name.to_lowercase();
    let (_, extension) = name.trim_end_matches(".gz").rsplit_once('.')?;
    format_by_extension(extension)
}

fn format_by_extension(extension: &str) -> Option<Format> {
    match extension {
        "xml" | "rss" | "atom" => Some(Format::Xml),
        "json" => Some(Format::Json),
        "jsonl" | "ndjson" | "jsonlines" => Some(Format::Jsonl),
        "csv" => Some(Format::Csv),
        "tsv" | "tab" => Some(Format::Tsv),
        "ldif" => Some(Format::Ldif),
        "prom" => Some(Format::Prometheus),
        "bp" => Some(Format::Netlogger),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_content_type_gives_its_format_however_it_is_spelled() {
        for (content_type, format) in [
            ("Text/CSV", Some(Format::Csv)),
            ("text/csv;", Some(Format::Csv)),
            ("text/csv ; header=present", Some(Format::Csv)),
            ("application/x-ndjson", Some(Format::Jsonl)),
            ("application/vnd.api+json", Some(Format::Json)),
            ("text/plain; version=0.0.4", Some(Format::Prometheus)),
            ("text/plain", None),
            ("", None),
        ] {
            let origin = Origin::new(Some(content_type), "");
            assert_eq!(origin.format, format, "{content_type}");
        }
    }

    #[test]
    fn what_an_extension_says_can_be_passed_on_as_a_content_type() {
        for extension in ["xml", "json", "jsonl", "csv", "tsv", "ldif", "prom", "bp"] {
            let format = format_by_extension(extension).unwrap();
            let origin = Origin::new(Some(format.media_type()), "");
            assert_eq!(origin.format, Some(format));
        }
    }

    #[test]
    fn a_charset_may_stand_in_quotes() {
        let origin = Origin::new(Some("text/csv; Charset=\"Windows-1250\""), "");
        assert_eq!(origin.encoding, Some(encoding_rs::WINDOWS_1250));
    }
}
