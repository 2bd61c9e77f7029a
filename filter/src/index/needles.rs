//! Substrings, prefixes and suffixes, in a radix trie that is walked from each place where one
//! could start.
//!
//! Aho-Corasick would need a rebuild for every change. Here a change touches one path, and the cap
//! on a needle's length keeps a search linear in the text.
//!
//! For example, `storm` and `stop` share the node `sto`, which has the children `rm` and `p`.
//! Suffixes are stored reversed, and looked up as prefixes of the reversed text.

use std::hint::black_box;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Sieve;
use crate::cow::{inserted, without};

/// Longer needles are filed under this many bytes, and checked.
pub(super) const MAX_NEEDLE: usize = 48;
/// This many walks are under way at once.
const WALKS: usize = 128;

#[derive(Clone, Debug, Default)]
pub(super) struct Needles {
    /// These bytes follow the one that led here.
    label: SmallVec<[u8; 16]>,
    /// Each byte that leads on has a bit here, and `next` is in their order.
    bytes: [u64; 4],
    /// For each word of `bytes`, this counts the bits in those before it.
    in_lower_words: [u8; 4],
    next: Arc<[Needles]>,
    /// This holds the subscriptions whose needle ends here.
    here: Sieve,
}

/// A walk down the trie. It has yet to check the label of its node against the rest of its text.
#[derive(Clone, Copy)]
struct Walk<'a, 't> {
    node: &'a Needles,
    rest: &'t [u8],
}

impl<'a> Walk<'a, '_> {
    #[inline(always)]
    fn advance(self, found: &mut impl FnMut(&'a Sieve)) -> Option<Self> {
        let Self { node, rest } = self;
        let (head, rest) = rest.split_at_checked(node.label.len())?;
        if node.label.iter().zip(head).any(|(a, b)| a != b) {
            return None;
        }
        if !node.here.is_empty() {
            found(&node.here);
        }
        node.enter(rest)
    }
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
        let lower_bits = (1 << (byte % 64)) - 1;
        let in_this_word = (self.bytes[word] & lower_bits).count_ones();
        usize::from(self.in_lower_words[word]) + in_this_word as usize
    }

    /// Returns the node that the first byte of `text` leads to, without reading that node.
    #[inline(always)]
    fn enter<'a, 't>(&'a self, text: &'t [u8]) -> Option<Walk<'a, 't>> {
        let (&byte, rest) = text.split_first()?;
        if !self.leads_on(byte) {
            return None;
        }
        let node = &self.next[self.rank(byte)];
        Some(Walk { node, rest })
    }

    /// Finds the needles that `text` starts with.
    #[inline]
    pub fn prefixes<'a>(&'a self, text: &[u8], found: &mut impl FnMut(&'a Sieve)) {
        let mut walk = self.enter(text);
        while let Some(current) = walk {
            walk = current.advance(found);
        }
    }

    /// Finds the needles anywhere in `text`. Walks from many places take their steps in turn, so
    /// that their cache misses overlap.
    pub fn substrings<'a>(&'a self, text: &[u8], found: &mut impl FnMut(&'a Sieve)) {
        let idle = Walk {
            node: self,
            rest: &[],
        };
        let mut walks = [idle; WALKS];
        for first in (0..text.len()).step_by(WALKS) {
            let mut count = 0;
            for start in first..text.len().min(first + WALKS) {
                if let Some(walk) = self.enter(&text[start..]) {
                    walks[count] = walk;
                    count += 1;
                }
            }

            while count > 0 {
                // Nothing waits for these reads, which only bring the nodes into the cache.
                for walk in &walks[..count] {
                    black_box((
                        walk.node.label.len(),
                        walk.node.bytes[1],
                        walk.node.here.is_empty(),
                    ));
                }
                for at in 0..std::mem::take(&mut count) {
                    if let Some(walk) = walks[at].advance(found) {
                        walks[count] = walk;
                        count += 1;
                    }
                }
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
        for word in 1..self.bytes.len() {
            let in_previous = self.bytes[word - 1].count_ones() as u8;
            self.in_lower_words[word] = self.in_lower_words[word - 1] + in_previous;
        }
    }
}
