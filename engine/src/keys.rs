//! The keys that tell records apart, and by which alerts are compared.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::ids::digest;

/// Keys and watched values go into indexes, subjects and every notice, so they must be short.
const LONGEST_VALUE: usize = 1024;
const DIGEST_LENGTH: usize = 16;
const ELLIPSIS: &str = "… ";

/// A record's key. `None` stands for the document as a whole.
pub type Key = Option<Arc<str>>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Same {
    Key,
    Scope,
    /// Only `unless` can ask for this.
    Host,
}

/// Cuts a long value short. It then ends with a digest, so values that differed still do.
pub fn bounded(mut value: String) -> String {
    if value.len() > LONGEST_VALUE {
        let digest = digest(&value);
        let kept = value.floor_char_boundary(LONGEST_VALUE - ELLIPSIS.len() - DIGEST_LENGTH);
        value.truncate(kept);
        value.push_str(ELLIPSIS);
        value.push_str(&digest[..DIGEST_LENGTH]);
    }
    value
}
