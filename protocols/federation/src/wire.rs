//! A publication as NATS messages. Sites of different versions read each other, so fields may only
//! be added.

use async_nats::HeaderMap;
use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use nkeys::KeyPair;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use xsieve_broker::{Mode, Time};
use xsieve_store::codec::to_json;

use crate::words;

const HEAD: &str = "Xsieve-Head";
const SIGNATURE: &str = "Xsieve-Signature";

/// Which site's export.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Address {
    pub(crate) site: String,
    pub(crate) export: String,
}

impl Address {
    pub fn new(site: &str, export: &str) -> Result<Self, String> {
        // No underscore in a site's name, so that a stream's name can be read in one way only.
        for (field, name, marks) in [("site", site, "-"), ("name", export, "-_")] {
            if !(1..=64).contains(&name.len())
                || !name
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
            {
                return Err(format!(
                    "{field} must be up to 64 of a-z, A-Z, 0-9 and {marks:?}, which {name:?} is not"
                ));
            }
        }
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

/// What all parts of a publication say of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Label {
    #[serde(flatten)]
    pub from: Address,
    pub number: i64,
    pub numbered_at: Time,
    pub published_at: Time,
    pub scope: String,
    pub mode: Mode,
    /// The sites that it came through, this one last.
    pub route: Vec<String>,
    pub bytes: usize,
    pub sha256: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Head {
    #[serde(flatten)]
    pub label: Label,
    /// Of this part's first byte.
    pub offset: usize,
}

pub(crate) fn digest(bytes: &[u8]) -> String {
    BASE64.encode(Sha256::digest(bytes))
}

fn signed_text(head: &str, part: &[u8]) -> Vec<u8> {
    format!("xsieve export\n{head}\n{}", digest(part)).into()
}

#[derive(Clone)]
pub struct SigningKey(KeyPair);

impl SigningKey {
    pub fn new_seed() -> Result<String, String> {
        KeyPair::new_user().seed().map_err(words)
    }

    pub fn public_key(&self) -> String {
        self.0.public_key()
    }

    pub fn new(seed: &str) -> Result<Self, String> {
        KeyPair::from_seed(seed.trim())
            .map(Self)
            .map_err(|_| "signing_key must be one that `xsieve site-key` made".into())
    }

    pub(crate) fn seal(&self, head: &Head, part: &[u8]) -> Result<HeaderMap, String> {
        let (text, mut headers) = (to_json(head), HeaderMap::new());
        headers.insert(
            SIGNATURE,
            BASE64.encode(self.0.sign(&signed_text(&text, part)).map_err(words)?),
        );
        // NATS drops a repeat within its window, and importers drop the others.
        headers.insert(async_nats::header::NATS_MESSAGE_ID, digest(text.as_bytes()));
        headers.insert(HEAD, text);
        Ok(headers)
    }
}

#[derive(Clone)]
pub struct PublicKey(KeyPair);

impl PublicKey {
    pub fn new(text: &str) -> Result<Self, String> {
        let key = Some(text.trim())
            .filter(|text| text.len() == 56)
            .and_then(|text| KeyPair::from_public_key(text).ok());
        key.map(Self)
            .ok_or("public_keys must be what `xsieve site-key` printed at that site".into())
    }
}

/// The head of a message, if one of the keys signed it for this address.
pub(crate) fn open(
    headers: Option<&HeaderMap>,
    part: &[u8],
    from: &Address,
    keys: &[PublicKey],
) -> Option<Head> {
    let (head, signature) = (
        headers?.get(HEAD)?.as_str(),
        BASE64.decode(headers?.get(SIGNATURE)?.as_str()).ok()?,
    );
    let text = signed_text(head, part);
    keys.iter()
        .find(|key| signature.len() == 64 && key.0.verify(&text, &signature).is_ok())?;
    serde_json::from_str(head)
        .ok()
        .filter(|head: &Head| head.label.from == *from)
}
