//! Unpacking an input, within the size limit.

use std::io::Read;

use flate2::read::MultiGzDecoder;

use crate::FormatError;

/// A server may compress a file that is compressed already.
const MOST_LAYERS: usize = 2;

pub fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1F, 0x8B])
}

/// What is not packed comes back as it is.
pub fn unpack(mut bytes: Vec<u8>, limit: usize) -> Result<Vec<u8>, FormatError> {
    for _ in 0..MOST_LAYERS {
        if is_gzip(&bytes) {
            bytes = unpack_once(&bytes, limit)?;
        }
    }
    Ok(bytes)
}

fn unpack_once(packed: &[u8], limit: usize) -> Result<Vec<u8>, FormatError> {
    let just_too_much = (limit as u64).saturating_add(1);
    let mut decoder = MultiGzDecoder::new(packed).take(just_too_much);

    let mut plain = Vec::new();
    decoder.read_to_end(&mut plain).map_err(|error| {
        FormatError::malformed(format!("the gzip data is damaged or cut short: {error}"))
    })?;
    if plain.len() > limit {
        return Err(FormatError::too_large("unpacked, the data", limit));
    }
    Ok(plain)
}
