//! A hash table as a trie of sorted arrays. Callers hash and compare keys, so an entry can be its
//! own key.

use std::sync::Arc;

use super::{inserted, without};

const FAN_BITS: u32 = 5;
const FAN: usize = 1 << FAN_BITS;

/// A leaf splits when it outgrows `LEAF` entries, so a small table is a single allocation. Branches
/// use a hash's low bits, and leaves are sorted by it, so its high bits say about where in a leaf
/// to look.
#[derive(Clone, Debug)]
pub(crate) enum Table<T, const LEAF: usize = 32> {
    Leaf(Arc<[(u32, T)]>),
    Branch(Arc<[Table<T, LEAF>; FAN]>),
}

impl<T, const LEAF: usize> Default for Table<T, LEAF> {
    fn default() -> Self {
        Self::Leaf(Arc::default())
    }
}

/// The place of the first entry whose hash is not below `hash`.
#[inline]
fn seek<T>(entries: &[(u32, T)], hash: u32) -> usize {
    let mut at = ((u64::from(hash) * entries.len() as u64) >> 32) as usize;
    while entries.get(at).is_some_and(|entry| entry.0 < hash) {
        at += 1;
    }
    while at > 0 && entries[at - 1].0 >= hash {
        at -= 1;
    }
    at
}

impl<T: Clone, const LEAF: usize> Table<T, LEAF> {
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Leaf(entries) if entries.is_empty())
    }

    #[inline]
    pub fn find(&self, hash: u64, is_it: impl Fn(&T) -> bool) -> Option<&T> {
        let hash = hash as u32;
        let (mut table, mut bits) = (self, hash);
        loop {
            match table {
                Self::Leaf(entries) => {
                    let same = entries[seek(entries, hash)..]
                        .iter()
                        .take_while(|entry| entry.0 == hash);
                    return same.map(|entry| &entry.1).find(|entry| is_it(entry));
                }
                Self::Branch(tables) => {
                    (table, bits) = (&tables[bits as usize % FAN], bits >> FAN_BITS)
                }
            }
        }
    }

    #[inline]
    pub fn for_each<'a>(&'a self, visit: &mut impl FnMut(&'a T)) {
        match self {
            Self::Leaf(entries) => entries.iter().for_each(|entry| visit(&entry.1)),
            Self::Branch(tables) => tables.iter().for_each(|table| table.for_each(visit)),
        }
    }

    /// Edits an entry, which is made first if there is none. It stays only if `edit` returns true.
    pub fn edit(
        &mut self,
        hash: u64,
        is_it: impl Fn(&T) -> bool,
        make: impl FnOnce() -> T,
        edit: impl FnOnce(&mut T) -> bool,
    ) {
        self.edit_below(0, hash as u32, is_it, make, edit);
    }

    fn edit_below(
        &mut self,
        shift: u32,
        hash: u32,
        is_it: impl Fn(&T) -> bool,
        make: impl FnOnce() -> T,
        edit: impl FnOnce(&mut T) -> bool,
    ) {
        match self {
            Self::Branch(tables) => {
                let tables = Arc::make_mut(tables);
                let below = &mut tables[(hash >> shift) as usize % FAN];
                below.edit_below(shift + FAN_BITS, hash, is_it, make, edit);
                if below.is_empty() && tables.iter().all(Self::is_empty) {
                    *self = Self::default();
                }
            }
            Self::Leaf(entries) => {
                let first = seek(entries, hash);
                let mut same = (first..entries.len()).take_while(|&at| entries[at].0 == hash);
                if let Some(at) = same.find(|&at| is_it(&entries[at].1)) {
                    if !edit(&mut Arc::make_mut(entries)[at].1) {
                        *entries = without(entries, at);
                    }
                    return;
                }
                let mut entry = make();
                if edit(&mut entry) {
                    *self = Self::holding(inserted(entries, first, (hash, entry)), shift);
                }
            }
        }
    }

    fn holding(entries: Arc<[(u32, T)]>, shift: u32) -> Self {
        if entries.len() <= LEAF || shift >= u32::BITS {
            return Self::Leaf(entries);
        }
        Self::Branch(Arc::new(std::array::from_fn(|digit| {
            let mut share = entries
                .iter()
                .filter(|entry| (entry.0 >> shift) as usize % FAN == digit)
                .peekable();
            if share.peek().is_none() {
                Self::default()
            } else {
                Self::holding(share.cloned().collect(), shift + FAN_BITS)
            }
        })))
    }
}
