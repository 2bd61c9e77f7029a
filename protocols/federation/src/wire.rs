//! A publication as NATS messages. Sites of different versions read each other, so fields may only
//! be added.

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use xsieve_broker::{Error, Mode, Result, Time};

const MAX_NAME_BYTES: usize = 64;

/// Names one export of one site.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Address {
    pub(crate) site: String,
    pub(crate) export: String,
}

impl Address {
    pub fn new(site: &str, export: &str) -> Result<Self> {
        // A site's name has no underscore, so that a stream's name can be read in one way only.
        check_name("site", site, "-")?;
        check_name("name", export, "-_")?;
        Ok(Self {
            site: site.into(),
            export: export.into(),
        })
    }

    pub(crate) fn subject(&self) -> String {
        format!("xsieve.{}.{}", self.site, self.export)
    }

    pub(crate) fn stream(&self) -> String {
        format!("xsieve_{}_{}", self.site, self.export)
    }
}

fn check_name(field: &str, name: &str, punctuation: &str) -> Result {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
    if name.is_empty() || name.len() > MAX_NAME_BYTES || !name.chars().all(is_allowed) {
        let message = format!(
            "{field} must be up to {MAX_NAME_BYTES} of a-z, A-Z, 0-9 and {punctuation:?}, \
             which {name:?} is not"
        );
        return Err(Error::invalid_setting(field, message));
    }
    Ok(())
}

/// Describes a whole publication. Each of its parts carries the same label.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Label {
    #[serde(flatten)]
    pub from: Address,
    /// The exporter counts its publications from 1, so a gap means that some were missed.
    pub number: i64,
    /// This goes on rising when the numbers start again, as they do after a restore.
    pub numbered_at: Time,
    pub published_at: Time,
    pub scope: String,
    pub mode: Mode,
    /// These are the sites that it came through, with the sender last.
    pub route: Vec<String>,
    pub bytes: usize,
    pub sha256: String,
    /// The scope was deleted. A site that does not know this field sees an empty publication.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub deleted: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct PartHeader {
    #[serde(flatten)]
    pub label: Label,
    /// The part starts at this byte of the publication.
    pub offset: usize,
}

pub(crate) fn digest(bytes: &[u8]) -> String {
    BASE64.encode(Sha256::digest(bytes))
}
