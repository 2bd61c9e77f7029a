//! Substrings, prefixes and suffixes, in a radix trie that is walked from each place where one
//! could start.
//!
//! Aho-Corasick would need a rebuild for every change. Here a change touches one path, and the cap
//! on a needle's length keeps a search linear in the text.
//!
//! For example, `storm` and `stop` share the node `sto`, which has the children `rm` and `p`.
//! Suffixes are stored reversed, and looked up as prefixes of the reversed text.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Sieve;
use crate::cow::{inserted, without};

/// Longer needles are filed under this many bytes, and checked.
pub(super) const MAX_NEEDLE: usize = 48;

#[derive(Clone, Debug, Default)]
pub(super) struct Needles {
    /// These bytes follow the one that led here.
    label: SmallVec<[u8; 16]>,
    /// Each byte that leads on has a bit here, and `next` is in their order.
    bytes: [u64; 4],
    next: Arc<[Needles]>,
    /// This holds the subscriptions whose needle ends here.
    here: Sieve,
}

impl Needles {
    pub fn is_empty(&self) -> bool {
        self.next.is_empty() && self.here.is_empty()
    }

    #[inline]
    fn leads_on(&self, byte: u8) -> bool {
        let word = self.bytes[usize::from(byte / 64)];
        (word >> (byte % 64)) & 1 == 1
    }

    /// Returns the place in `next` for `byte`, which is the number of lower bytes that lead on.
    #[inline]
    fn rank(&self, byte: u8) -> usize {
        let word = usize::from(byte / 64);
        let in_lower_words: u32 = self.bytes[..word]
            .iter()
            .map(|bits| bits.count_ones())
            .sum();
        let lower_bits = (1 << (byte % 64)) - 1;
        let in_this_word = (self.bytes[word] & lower_bits).count_ones();
        (in_lower_words + in_this_word) as usize
    }

    /// Finds the needles that `text` starts with.
    #[inline]
    pub fn prefixes<'a>(&'a self, mut text: &[u8], found: &mut impl FnMut(&'a Sieve)) {
        let mut node = self;
        while let Some((&byte, rest)) = text.split_first()
            && node.leads_on(byte)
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

    /// Edits the sieve of a needle. Nodes are made on the way, and removed once empty.
    pub fn edit(&mut self, needle: &[u8], edit: &mut dyn FnMut(&mut Sieve)) {
        let Some((&byte, rest)) = needle.split_first() else {
            return edit(&mut self.here);
        };

        let at = self.rank(byte);
        if !self.leads_on(byte) {
            let leaf = Self {
                label: rest.into(),
                ..Self::default()
            };
            self.next = inserted(&self.next, at, leaf);
            self.flip(byte);
        }

        let child = &mut Arc::make_mut(&mut self.next)[at];
        let shared = child
            .label
            .iter()
            .zip(rest)
            .take_while(|(a, b)| a == b)
            .count();
        child.split_label(shared);
        child.edit(&rest[shared..], edit);

        if child.is_empty() {
            self.next = without(&self.next, at);
            self.flip(byte);
        }
    }

    /// Ends the label after `len` bytes. Any more of it moves to a new node below.
    fn split_label(&mut self, len: usize) {
        let Some(&fork) = self.label.get(len) else {
            return;
        };
        let mut lower = std::mem::take(self);
        self.label = lower.label[..len].into();
        lower.label = lower.label[len + 1..].into();
        self.next = [lower].into();
        self.flip(fork);
    }

    fn flip(&mut self, byte: u8) {
        self.bytes[usize::from(byte / 64)] ^= 1 << (byte % 64);
    }
}
