//! The formats that xsieve reads.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Xml,
    Json,
    /// JSON Lines is read as JSON is, but can also be read a line at a time.
    Jsonl,
    Csv,
    Tsv,
    Ldif,
    Prometheus,
    Netlogger,
    /// Any text is lines, so this format is never guessed.
    Lines,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::Xml => "XML",
            Self::Json => "JSON",
            Self::Jsonl => "JSON Lines",
            Self::Csv => "CSV",
            Self::Tsv => "TSV",
            Self::Ldif => "LDIF",
            Self::Prometheus => "Prometheus text",
            Self::Netlogger => "NetLogger",
            Self::Lines => "lines",
        }
    }

    /// Its root element, and that of its records where it has some of its own.
    pub fn elements(self) -> &'static [&'static str] {
        match self {
            Self::Xml => &[],
            Self::Json | Self::Jsonl => &["json"],
            Self::Csv | Self::Tsv => &["table", "row"],
            Self::Ldif => &["ldif", "entry"],
            Self::Prometheus => &["metrics", "metric"],
            Self::Netlogger | Self::Lines => &["log", "line"],
        }
    }
}
