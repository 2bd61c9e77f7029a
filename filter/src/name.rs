//! Names that compare as integers, with no table shared between documents and expressions.

use std::hash::{BuildHasher, Hash};
use std::sync::LazyLock;

use foldhash::fast::RandomState;

static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

/// One hash function for the whole process, seeded at random.
#[inline]
pub(crate) fn hash(value: impl Hash) -> u64 {
    HASHER.hash_one(value)
}

/// A name of up to eight bytes *is* its key. A longer one is hashed and marked with a byte that
/// UTF-8 never uses, and then equal keys still need their text compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct NameKey(u64);

const HASHED: u64 = 0xFF << 56;

impl NameKey {
    pub const XMLNS: Self = Self(u64::from_le_bytes(*b"xmlns\0\0\0"));

    #[inline(never)]
    pub fn of(name: &[u8]) -> Self {
        if name.len() > 8 {
            return Self(hash(name) | HASHED);
        }
        let mut key = 0;
        for &byte in name.iter().rev() {
            key = key << 8 | u64::from(byte);
        }
        Self(key)
    }

    /// The key of `text[..len]`, read in one load where `text` goes on for long enough.
    #[inline(always)]
    pub fn of_prefix(text: &[u8], len: usize) -> Self {
        match text.first_chunk::<8>() {
            Some(word) if (1..=8).contains(&len) => {
                let mask = u64::MAX >> (64 - 8 * len);
                Self(u64::from_le_bytes(*word) & mask)
            }
            _ => Self::of(&text[..len]),
        }
    }

    /// Whether the key holds the whole name, so that equal keys mean equal names.
    #[inline]
    pub fn is_whole(self) -> bool {
        self.0 < HASHED
    }

    /// One bit of 64, for cheap "cannot be among these" tests.
    #[inline]
    pub fn bit(self) -> u64 {
        1 << (self.0.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 58)
    }
}

/// A local name in an expression.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Name {
    pub key: NameKey,
    pub text: Box<str>,
}

impl Name {
    pub fn new(text: &str) -> Self {
        Self {
            key: NameKey::of(text.as_bytes()),
            text: text.into(),
        }
    }
}
