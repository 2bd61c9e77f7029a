//! How much an alert matters.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// How much an alert matters.
// The order of the variants is stored.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    #[default]
    Warning,
    Critical,
}

impl Severity {
    pub const ALL: [Self; 3] = [Self::Info, Self::Warning, Self::Critical];

    pub fn name(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Critical => "critical",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|severity| severity.name() == name)
    }

    /// Reads a record's own word for it, as syslog, Prometheus, Redfish and others write them.
    pub(crate) fn of_word(word: &str) -> Self {
        match word.to_lowercase().as_str() {
            "critical" | "crit" | "fatal" | "emergency" | "emerg" | "alert" => Self::Critical,
            "info" | "informational" | "notice" | "debug" => Self::Info,
            _ => Self::Warning,
        }
    }
}
