//! The formats that xsieve reads.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Xml,
    Json,
    /// JSON Lines is read as JSON is, but can also be read a line at a time.
    Jsonl,
    Csv,
    Tsv,
    /// A table that is laid out with spaces.
    Aligned,
    Ldif,
    Prometheus,
    /// Prometheus's alerts. They are JSON too, so this format is never guessed.
    Alerts,
    Netlogger,
    Syslog,
    /// Any text is lines, so this format is never guessed.
    Lines,
}

impl Format {
    /// This lists them for people, as a setting names them.
    pub const ALL: &str =
        "xml, json, jsonl, csv, tsv, aligned, ldif, prometheus, alerts, netlogger, syslog or lines";

    pub fn is_table(self) -> bool {
        matches!(self, Self::Csv | Self::Tsv | Self::Aligned)
    }

    /// Whether each of its lines can be read without the others, but for a table's header.
    pub fn is_read_by_line(self) -> bool {
        !matches!(self, Self::Ldif | Self::Alerts)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Xml => "XML",
            Self::Json => "JSON",
            Self::Jsonl => "JSON Lines",
            Self::Csv => "CSV",
            Self::Tsv => "TSV",
            Self::Aligned => "an aligned table",
            Self::Ldif => "LDIF",
            Self::Prometheus => "Prometheus text",
            Self::Alerts => "Prometheus's alerts",
            Self::Netlogger => "NetLogger",
            Self::Syslog => "syslog",
            Self::Lines => "lines",
        }
    }

    /// Its root element, and that of its records where it has some of its own.
    pub fn elements(self) -> &'static [&'static str] {
        match self {
            Self::Xml => &[],
            Self::Json | Self::Jsonl => &["json"],
            Self::Csv | Self::Tsv | Self::Aligned => &["table", "row"],
            Self::Ldif => &["ldif", "entry"],
            Self::Prometheus => &["metrics", "metric"],
            Self::Alerts => &["alerts", "alert"],
            Self::Netlogger | Self::Syslog | Self::Lines => &["log", "line"],
        }
    }
}
