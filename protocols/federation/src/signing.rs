//! Signing each part of a publication, so that no server on the way can forge or change one.

use async_nats::HeaderMap;
use async_nats::header::NATS_MESSAGE_ID;
use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use nkeys::KeyPair;
use xsieve_broker::{Error, Result};
use xsieve_store::codec::to_json;

use crate::wire::{Address, PartHeader, digest};

const PART_HEADER: &str = "Xsieve-Head";
const SIGNATURE_HEADER: &str = "Xsieve-Signature";
const PUBLIC_KEY_LENGTH: usize = 56;
const SIGNATURE_BYTES: usize = 64;

#[derive(Clone)]
pub struct SigningKey(KeyPair);

#[derive(Clone)]
pub struct PublicKey(KeyPair);

impl SigningKey {
    pub fn new_seed() -> Result<String> {
        KeyPair::new_user().seed().map_err(Error::internal_from)
    }

    pub fn new(seed: &str) -> Result<Self> {
        match KeyPair::from_seed(seed.trim()) {
            Ok(key) => Ok(Self(key)),
            Err(_) => Err(Error::invalid_setting(
                "signing_key",
                "signing_key must be one that `xsieve site-key` made",
            )),
        }
    }

    pub fn public_key(&self) -> String {
        self.0.public_key()
    }

    /// Gives the NATS headers of the message that carries this part.
    pub(crate) fn sign(&self, header: &PartHeader, part: &[u8]) -> Result<HeaderMap> {
        let header_json = to_json(header);
        let signed = signed_text(&header_json, part);
        let signature = self.0.sign(&signed).map_err(Error::internal_from)?;

        let mut headers = HeaderMap::new();
        headers.insert(SIGNATURE_HEADER, BASE64.encode(signature));
        // NATS drops a repeat within its window, and importers drop the others.
        headers.insert(NATS_MESSAGE_ID, digest(header_json.as_bytes()));
        headers.insert(PART_HEADER, header_json);
        Ok(headers)
    }
}

impl PublicKey {
    pub fn new(text: &str) -> Result<Self> {
        let text = text.trim();
        if text.len() == PUBLIC_KEY_LENGTH
            && let Ok(key) = KeyPair::from_public_key(text)
        {
            return Ok(Self(key));
        }
        Err(Error::invalid_setting(
            "public_keys",
            "public_keys must be what `xsieve site-key` printed at that site",
        ))
    }

    fn has_signed(&self, text: &[u8], signature: &[u8]) -> bool {
        signature.len() == SIGNATURE_BYTES && self.0.verify(text, signature).is_ok()
    }
}

/// Gives the header of a part, if one of the keys signed it for this address.
pub(crate) fn verified_header(
    headers: Option<&HeaderMap>,
    part: &[u8],
    from: &Address,
    keys: &[PublicKey],
) -> Option<PartHeader> {
    let headers = headers?;
    let header_json = headers.get(PART_HEADER)?.as_str();
    let signature = headers.get(SIGNATURE_HEADER)?.as_str();
    let signature = BASE64.decode(signature).ok()?;

    let signed = signed_text(header_json, part);
    if !keys.iter().any(|key| key.has_signed(&signed, &signature)) {
        return None;
    }

    let header: PartHeader = serde_json::from_str(header_json).ok()?;
    if header.label.from != *from {
        return None;
    }
    Some(header)
}

fn signed_text(header_json: &str, part: &[u8]) -> Vec<u8> {
    format!("xsieve export\n{header_json}\n{}", digest(part)).into()
}
