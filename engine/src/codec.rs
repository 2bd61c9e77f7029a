//! How values are kept in columns: as JSON or in a binary form, and compressed where they are large.
//!
//! The binary form is postcard's, after a byte that gives its version. It is for what there are
//! millions of, and it stores no names. So a type that is stored in it must keep the order of its
//! fields and variants. To change one, add a version, and keep the old type to read the old one.

use std::cell::RefCell;
use std::io::Read;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use sha2::{Digest, Sha256};
use zstd::bulk::Compressor;

use crate::error::Cause;
use crate::{Error, Result};

const PLAIN: u8 = 0;
const ZSTD: u8 = 1;

const BINARY_VERSION: u8 = 1;

const FASTEST_LEVEL: i32 = 1;
/// Below this, compression saves too little for its time.
const WORTH_COMPRESSING: usize = 768;

pub fn to_json(value: &impl Serialize) -> String {
    // The stored types are plain structures with string keys, which always serialise.
    serde_json::to_string(value).unwrap_or_default()
}

pub fn read_json<T: DeserializeOwned>(text: impl AsRef<[u8]>) -> Result<T> {
    serde_json::from_slice(text.as_ref()).map_err(damaged)
}

/// An empty value in the binary form, for items to be appended to.
pub fn new_binary() -> Vec<u8> {
    vec![BINARY_VERSION]
}

/// Makes `value` what [`new_binary`] gives, and keeps its memory.
pub(crate) fn restart_binary(value: &mut Vec<u8>) {
    value.clear();
    value.push(BINARY_VERSION);
}

pub(crate) fn append_binary(item: &impl Serialize, out: &mut Vec<u8>) {
    // Writing to memory cannot fail, and every stored list knows its length.
    let _ = postcard::to_io(item, out);
}

/// Reads an item, and moves `input` past it.
pub(crate) fn take_binary<'a, T: Deserialize<'a>>(input: &mut &'a [u8]) -> Result<T> {
    let (item, rest) = postcard::take_from_bytes(input).map_err(damaged)?;
    *input = rest;
    Ok(item)
}

pub(crate) fn read_binary<'a, T: Deserialize<'a>>(mut input: &'a [u8]) -> Result<T> {
    take_binary(&mut input)
}

/// Reads items up to the end, or up to the first that is damaged.
pub(crate) fn binary_items<'a, T: Deserialize<'a>>(
    mut input: &'a [u8],
) -> impl Iterator<Item = Result<T>> {
    std::iter::from_fn(move || {
        if input.is_empty() {
            return None;
        }
        let item = take_binary(&mut input);
        if item.is_err() {
            input = &[];
        }
        Some(item)
    })
}

/// Has serde write a field's bytes at once, and not one by one.
pub(crate) fn as_bytes<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

/// The content of a value that stores before format 4 have as a JSON object.
pub(crate) enum Form<'a> {
    Json(&'a [u8]),
    Binary(&'a [u8]),
}

pub(crate) fn form_of(value: &[u8]) -> Result<Form<'_>> {
    match value {
        [b'{', ..] => Ok(Form::Json(value)),
        [BINARY_VERSION, items @ ..] => Ok(Form::Binary(items)),
        _ => Err(damaged("unknown form")),
    }
}

/// Reads a value of a kind that was never stored as JSON.
pub(crate) fn read_current_form<'a, T: Deserialize<'a>>(value: &'a [u8]) -> Result<T> {
    match form_of(value)? {
        Form::Binary(binary) => read_binary(binary),
        Form::Json(_) => Err(damaged("unknown form")),
    }
}

pub(crate) fn damaged(cause: impl Into<Cause>) -> Error {
    Error::internal_from(cause).with_context("the store holds a damaged value")
}

thread_local! {
    static COMPRESSOR: RefCell<Option<Compressor<'static>>> =
        RefCell::new(Compressor::new(FASTEST_LEVEL).ok());
}

/// The first byte of the result says how the rest is encoded.
pub fn compress(bytes: &[u8]) -> Vec<u8> {
    if bytes.len() >= WORTH_COMPRESSING
        && let Some(compressed) = try_compress(bytes)
    {
        return [&[ZSTD][..], &compressed].concat();
    }
    uncompressed(bytes)
}

/// Gives what [`decompress`] reads, at no cost but a copy.
pub(crate) fn uncompressed(bytes: &[u8]) -> Vec<u8> {
    [&[PLAIN][..], bytes].concat()
}

fn try_compress(bytes: &[u8]) -> Option<Vec<u8>> {
    COMPRESSOR.with_borrow_mut(|compressor| compressor.as_mut()?.compress(bytes).ok())
}

pub fn decompress(stored: &[u8]) -> Result<Vec<u8>> {
    match stored {
        [PLAIN, bytes @ ..] => Ok(bytes.to_vec()),
        [ZSTD, compressed @ ..] => zstd::decode_all(compressed).map_err(damaged),
        _ => Err(damaged("unknown encoding")),
    }
}

/// Gives at most the first `most` bytes, and does not work through the rest.
pub fn decompress_start(stored: &[u8], most: usize) -> Result<Vec<u8>> {
    match stored {
        [PLAIN, bytes @ ..] => Ok(bytes[..bytes.len().min(most)].to_vec()),
        [ZSTD, compressed @ ..] => {
            let decoder = zstd::Decoder::with_buffer(compressed).map_err(damaged)?;
            let mut start = Vec::new();
            let mut bounded = decoder.take(most as u64);
            bounded.read_to_end(&mut start).map_err(damaged)?;
            Ok(start)
        }
        _ => Err(damaged("unknown encoding")),
    }
}

/// [`compress`] notes the size at the start, so this decompresses nothing.
pub fn decompressed_size(stored: &[u8]) -> Result<usize> {
    match stored {
        [PLAIN, bytes @ ..] => Ok(bytes.len()),
        [ZSTD, compressed @ ..] => match zstd::zstd_safe::get_frame_content_size(compressed) {
            Ok(Some(size)) => usize::try_from(size).map_err(damaged),
            _ => Ok(decompress(stored)?.len()),
        },
        _ => Err(damaged("unknown encoding")),
    }
}

pub fn pack(value: &impl Serialize) -> Vec<u8> {
    compress(to_json(value).as_bytes())
}

pub fn unpack<T: DeserializeOwned>(stored: &[u8]) -> Result<T> {
    read_json(decompress(stored)?)
}

/// A short digest of a value's JSON. Alerts store it, so it must be the same in every release.
pub(crate) fn fingerprint(value: &impl Serialize) -> u32 {
    let digest = Sha256::digest(to_json(value));
    u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_size_and_the_start_need_only_the_first_bytes() {
        let text: String = (0..200_000).map(|number| format!("{number} ")).collect();
        let mut stored = compress(text.as_bytes());
        stored.truncate(stored.len() / 2);

        assert!(decompress(&stored).is_err());
        assert_eq!(decompressed_size(&stored).unwrap(), text.len());
        assert_eq!(decompress_start(&stored, 5).unwrap(), b"0 1 2");
    }
}
