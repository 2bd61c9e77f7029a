//! Reading what users send: JSON bodies, names and lines, and patches.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, ErrorKind, Result, from_json, require};

/// Fields to replace. A null is a value like any other.
pub type Patch = serde_json::Map<String, serde_json::Value>;

const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

/// Parses a request's body. A blank one counts as an empty object.
pub fn parse_json(bytes: &[u8]) -> Result<serde_json::Value> {
    let json = bytes
        .strip_prefix(BYTE_ORDER_MARK)
        .unwrap_or(bytes)
        .trim_ascii();
    if json.is_empty() {
        return Ok(Patch::new().into());
    }
    serde_json::from_slice(json).map_err(|error| {
        Error::caused_by(ErrorKind::Malformed, error).with_context("the body is not JSON")
    })
}

/// A value with some of its fields replaced.
pub fn patched<T: Serialize + DeserializeOwned>(current: &T, patch: &Patch) -> Result<T> {
    let mut value = serde_json::to_value(current).map_err(Error::internal_from)?;
    if let Some(fields) = value.as_object_mut() {
        fields.extend(patch.clone());
    }
    from_json(value)
}

/// Names go into URLs, lists of readers and globs, so few signs are allowed in them.
pub fn fits_a_name(c: char) -> bool {
    c.is_alphanumeric() || "._-@+".contains(c)
}

pub fn check_name(what: &str, name: &str) -> Result {
    let is_fit = name.starts_with(char::is_alphanumeric) && name.chars().all(fits_a_name);
    require(
        is_fit && name.len() <= 128,
        format!("{name:?} cannot be {what}: use up to 128 letters, digits and . _ - @ +"),
    )
}

pub fn check_line(field: &str, text: Option<&str>, most: usize) -> Result {
    let text = text.unwrap_or_default();
    require(
        text.chars().count() <= most,
        format!("{field} is longer than {most} characters"),
    )?;
    require(
        !text.contains(char::is_control),
        format!("{field} must be one line, with no control characters"),
    )
}
