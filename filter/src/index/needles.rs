//! Substrings, prefixes and suffixes, in a radix trie that is walked from each place where one
//! could start.
//!
//! Aho-Corasick would need a rebuild for every change. Here a change touches one path, and the cap
//! on a needle's length keeps a search linear in the text.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Sieve;
use crate::cow::{inserted, without};

/// Longer needles are filed under this many bytes, and checked.
pub(super) const MAX_NEEDLE: usize = 48;

#[derive(Clone, Debug, Default)]
pub(super) struct Needles {
    /// What follows the byte that led here.
    label: SmallVec<[u8; 16]>,
    /// A bit for each byte that leads on; `next` is in their order.
    bytes: [u64; 4],
    next: Arc<[Needles]>,
    here: Sieve,
}

impl Needles {
    pub fn is_empty(&self) -> bool {
        self.next.is_empty() && self.here.is_empty()
    }

    #[inline]
    fn leads_on(&self, byte: u8) -> bool {
        self.bytes[usize::from(byte / 64)] >> (byte % 64) & 1 == 1
    }

    #[inline]
    fn rank(&self, byte: u8) -> usize {
        let word = usize::from(byte / 64);
        let lower = self.bytes[..word]
            .iter()
            .map(|bits| bits.count_ones())
            .sum::<u32>();
        (lower + (self.bytes[word] & ((1 << (byte % 64)) - 1)).count_ones()) as usize
    }

    /// Finds the needles that `text` starts with.
    #[inline]
    pub fn prefixes<'a>(&'a self, mut text: &[u8], found: &mut impl FnMut(&'a Sieve)) {
        let mut node = self;
        while let Some((&byte, rest)) = text.split_first().filter(|(byte, _)| node.leads_on(**byte))
        {
            node = &node.next[node.rank(byte)];
            if node.label.len() > rest.len() || node.label.iter().zip(rest).any(|(a, b)| a != b) {
                return;
            }
            text = &rest[node.label.len()..];
            if !node.here.is_empty() {
                found(&node.here);
            }
        }
    }

    pub fn edit(&mut self, needle: &[u8], edit: &mut dyn FnMut(&mut Sieve)) {
        let Some((&byte, rest)) = needle.split_first() else {
            return edit(&mut self.here);
        };
        let at = self.rank(byte);
        if !self.leads_on(byte) {
            self.next = inserted(
                &self.next,
                at,
                Self {
                    label: rest.into(),
                    ..Self::default()
                },
            );
            self.flip(byte);
        }
        let child = &mut Arc::make_mut(&mut self.next)[at];
        let shared = child
            .label
            .iter()
            .zip(rest)
            .take_while(|(a, b)| a == b)
            .count();
        if let Some(&fork) = child.label.get(shared) {
            let lower = Self {
                label: child.label[shared + 1..].into(),
                ..std::mem::take(child)
            };
            *child = Self {
                label: rest[..shared].into(),
                next: [lower].into(),
                ..Self::default()
            };
            child.flip(fork);
        }
        child.edit(&rest[shared..], edit);
        if child.is_empty() {
            self.next = without(&self.next, at);
            self.flip(byte);
        }
    }

    fn flip(&mut self, byte: u8) {
        self.bytes[usize::from(byte / 64)] ^= 1 << (byte % 64);
    }
}
