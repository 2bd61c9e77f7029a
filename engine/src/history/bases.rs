//! A whole publication as its differences from a base.
//!
//! No publication depends on the one before it, so any can be read or deleted by itself.

use serde::{Deserialize, Serialize};

use super::delta::{Delta, Original};
use crate::Result;
use crate::codec::{append_binary, as_bytes, compress, decompress, new_binary, read_current_form};

#[derive(Serialize, Deserialize)]
struct StoredDelta<'a> {
    restored_size: usize,
    #[serde(serialize_with = "as_bytes")]
    steps: &'a [u8],
    #[serde(serialize_with = "as_bytes")]
    amounts: &'a [u8],
    #[serde(serialize_with = "as_bytes")]
    text: &'a [u8],
}

/// A publication against which later ones are stored.
pub struct Base<'a>(Original<'a>);

impl<'a> Base<'a> {
    pub fn new(xml: &'a [u8]) -> Self {
        Self(Original::indexed(xml))
    }

    /// Gives what [`restore_publication`] reads.
    pub fn differences(&self, xml: &[u8]) -> Vec<u8> {
        let mut delta = Delta::default();
        self.0.write_delta(xml, &mut delta);
        let stored = StoredDelta {
            restored_size: xml.len(),
            steps: &compress(&delta.steps),
            amounts: &compress(&delta.amounts),
            text: &compress(&delta.text),
        };

        let mut body = new_binary();
        append_binary(&stored, &mut body);
        body
    }
}

pub fn restore_publication(base_xml: &[u8], differences: &[u8]) -> Result<Vec<u8>> {
    let stored: StoredDelta<'_> = read_current_form(differences)?;
    let delta = Delta {
        steps: decompress(stored.steps)?,
        amounts: decompress(stored.amounts)?,
        text: decompress(stored.text)?,
    };
    let mut xml = Vec::with_capacity(base_xml.len() + delta.text.len());
    delta.reader().apply(base_xml, &mut xml)?;
    Ok(xml)
}

/// This decompresses nothing.
pub fn restored_size(differences: &[u8]) -> Result<usize> {
    let stored: StoredDelta<'_> = read_current_form(differences)?;
    Ok(stored.restored_size)
}
