//! A hash table as a trie of sorted arrays. Callers hash and compare keys, so an entry can be its
//! own key.

use std::hint::black_box;
use std::sync::Arc;

use super::{inserted, without};

const FAN_BITS: u32 = 5;
const FAN: usize = 1 << FAN_BITS;

/// A leaf splits when it outgrows `LEAF` entries, so a small table is a single allocation. Branches
/// use a hash's low bits, and leaves are sorted by it, so its high bits say about where in a leaf
/// to look.
#[derive(Clone, Debug)]
pub(crate) enum Table<T, const LEAF: usize = 32> {
    Leaf(Leaf<T>),
    Branch(Arc<[Table<T, LEAF>; FAN]>),
}

#[derive(Clone, Debug)]
pub(crate) struct Hashed<T> {
    hash: u32,
    pub value: T,
}

impl<T, const LEAF: usize> Default for Table<T, LEAF> {
    fn default() -> Self {
        Self::Leaf(Leaf::new(Arc::default()))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Leaf<T> {
    entries: Arc<[Hashed<T>]>,
    /// Each entry sets the [`tag`] of its hash. This lies beside the pointer, so a search seldom
    /// reads an entry other than the one it wants.
    tags: u64,
}

/// One bit of 64, in the order of the hashes.
#[inline]
fn tag(hash: u32) -> u64 {
    1 << (hash >> 26)
}

impl<T> Leaf<T> {
    fn new(entries: Arc<[Hashed<T>]>) -> Self {
        let tags = entries.iter().fold(0, |tags, entry| tags | tag(entry.hash));
        Self { entries, tags }
    }

    /// The place of the first entry whose hash is not below `hash`.
    #[inline]
    fn seek(&self, hash: u32) -> usize {
        let entries = &*self.entries;
        if entries.len() > u64::BITS as usize {
            return entries.partition_point(|entry| entry.hash < hash);
        }

        // Each lower tag stands for at least one earlier entry, and seldom for more.
        let mut at = (self.tags & (tag(hash) - 1)).count_ones() as usize;
        while entries.get(at).is_some_and(|entry| entry.hash < hash) {
            at += 1;
        }
        at
    }
}

impl<T: Clone, const LEAF: usize> Table<T, LEAF> {
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Leaf(leaf) if leaf.tags == 0)
    }

    #[inline]
    pub fn find(&self, hash: u64, is_it: impl Fn(&T) -> bool) -> Option<&T> {
        let hash = hash as u32;
        let mut table = self;
        let mut unused_bits = hash;
        loop {
            match table {
                Self::Leaf(leaf) if leaf.tags & tag(hash) == 0 => return None,
                Self::Leaf(leaf) => {
                    let from_first = leaf.entries[leaf.seek(hash)..].iter();
                    let same_hash = from_first.take_while(|entry| entry.hash == hash);
                    return same_hash
                        .map(|entry| &entry.value)
                        .find(|value| is_it(value));
                }
                Self::Branch(tables) => {
                    table = &tables[unused_bits as usize % FAN];
                    unused_bits >>= FAN_BITS;
                }
            }
        }
    }

    #[inline]
    pub fn for_each<'a>(&'a self, visit: &mut impl FnMut(&'a T)) {
        match self {
            Self::Leaf(leaf) => {
                for entry in leaf.entries.iter() {
                    visit(&entry.value);
                }
            }
            Self::Branch(tables) => {
                for table in tables.iter() {
                    table.for_each(visit);
                }
            }
        }
    }

    /// Brings a small table into the processor's cache. Nothing here waits for what is read, so the
    /// misses overlap. `read` should read the parts of an entry that will be needed.
    #[inline(always)]
    pub fn preload(&self, read: impl Fn(&T) -> bool) {
        if let Self::Leaf(leaf) = self {
            let mut digest = 0;
            for entry in leaf.entries.iter() {
                digest ^= entry.hash ^ u32::from(read(&entry.value));
            }
            black_box(digest);
        }
    }

    /// Visits the entries a leaf at a time.
    pub fn for_each_leaf(&self, visit: &mut impl FnMut(&[Hashed<T>])) {
        match self {
            Self::Leaf(leaf) => visit(&leaf.entries),
            Self::Branch(tables) => {
                for table in tables.iter() {
                    table.for_each_leaf(visit);
                }
            }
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
            Self::Leaf(leaf) => {
                let first = leaf.seek(hash);
                let entries = &mut leaf.entries;
                let mut same_hash =
                    (first..entries.len()).take_while(|&at| entries[at].hash == hash);
                if let Some(at) = same_hash.find(|&at| is_it(&entries[at].value)) {
                    let stays = edit(&mut Arc::make_mut(entries)[at].value);
                    if !stays {
                        *leaf = Leaf::new(without(entries, at));
                    }
                    return;
                }

                let mut value = make();
                let stays = edit(&mut value);
                if stays {
                    let entries = inserted(entries, first, Hashed { hash, value });
                    *self = Self::holding(entries, shift);
                }
            }
        }
    }

    /// Makes a leaf of the entries, or a branch if they are too many and hash bits are left.
    fn holding(entries: Arc<[Hashed<T>]>, shift: u32) -> Self {
        if entries.len() <= LEAF || shift >= u32::BITS {
            return Self::Leaf(Leaf::new(entries));
        }

        let table_for = |digit| {
            let mut share = entries
                .iter()
                .filter(|entry| (entry.hash >> shift) as usize % FAN == digit)
                .peekable();
            if share.peek().is_none() {
                Self::default()
            } else {
                Self::holding(share.cloned().collect(), shift + FAN_BITS)
            }
        };
        Self::Branch(Arc::new(std::array::from_fn(table_for)))
    }
}
