//! The settings and limits for reading XML.

use super::Documents;

/// Offsets are 32 bits wide, and a document's text can be a few times as long as its source.
const HARD_LIMIT: usize = 512 << 20;

/// How to read XML. Nothing external is ever loaded.
#[derive(Clone, Debug)]
pub struct Reader {
    pub(super) max_bytes: usize,
    pub(super) max_depth: usize,
    pub(super) max_expansion: usize,
    pub(super) replace_illegal: bool,
    pub(super) transcoded: bool,
}

impl Default for Reader {
    fn default() -> Self {
        Self {
            max_bytes: 64 << 20,
            max_depth: 256,
            max_expansion: 4 << 20,
            replace_illegal: false,
            transcoded: false,
        }
    }
}

impl Reader {
    /// A reader with the default limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// The size of the largest document: 64 MiB by default, and 512 MiB at most.
    pub fn max_bytes(self, bytes: usize) -> Self {
        Self {
            max_bytes: bytes.min(HARD_LIMIT),
            ..self
        }
    }

    /// How deep elements may nest: 256 by default.
    pub fn max_depth(self, max_depth: usize) -> Self {
        Self { max_depth, ..self }
    }

    /// How many bytes entities and attribute defaults may add to a document: 4 MiB by default.
    pub fn max_expansion(self, bytes: usize) -> Self {
        Self {
            max_expansion: bytes.min(HARD_LIMIT),
            ..self
        }
    }

    /// Replace characters that XML forbids, such as a terminal's escape, with U+FFFD instead of
    /// refusing them.
    pub fn replace_illegal_characters(self, replace_illegal: bool) -> Self {
        Self {
            replace_illegal,
            ..self
        }
    }

    /// The input was already converted to UTF-8, so the encodings that it declares no longer apply.
    pub fn transcoded(self, transcoded: bool) -> Self {
        Self { transcoded, ..self }
    }

    /// The documents that follow one another in `input`.
    pub fn documents<'a>(&self, input: &'a [u8]) -> Documents<'a> {
        Documents::new(self.clone(), input)
    }
}
