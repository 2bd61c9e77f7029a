//! A hash table as a trie of small arrays. Callers hash and compare keys, so an entry can be its own key.

use std::sync::Arc;

use super::{inserted, without};

const FAN_BITS: u32 = 4;
const FAN: usize = 1 << FAN_BITS;

/// A leaf splits when it outgrows `LEAF` entries. A table of a few entries is a single allocation.
#[derive(Clone, Debug, Default)]
pub(crate) enum Table<T, const LEAF: usize = 8> {
    #[default]
    Empty,
    Leaf(Arc<[(u32, T)]>),
    Branch(Arc<[Table<T, LEAF>; FAN]>),
}

impl<T: Clone, const LEAF: usize> Table<T, LEAF> {
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Empty)
    }

    #[inline]
    pub fn find(&self, hash: u64, is_it: impl Fn(&T) -> bool) -> Option<&T> {
        let (mut table, mut bits) = (self, hash as u32);
        loop {
            match table {
                Self::Empty => return None,
                Self::Leaf(entries) => {
                    return entries
                        .iter()
                        .find(|entry| entry.0 == hash as u32 && is_it(&entry.1))
                        .map(|entry| &entry.1);
                }
                Self::Branch(tables) => (table, bits) = (&tables[bits as usize % FAN], bits >> FAN_BITS),
            }
        }
    }

    #[inline]
    pub fn for_each<'a>(&'a self, visit: &mut impl FnMut(&'a T)) {
        match self {
            Self::Empty => {}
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
        let entries: &[(u32, T)] = match self {
            Self::Branch(tables) => {
                let tables = Arc::make_mut(tables);
                let below = &mut tables[(hash >> shift) as usize % FAN];
                below.edit_below(shift + FAN_BITS, hash, is_it, make, edit);
                if below.is_empty() && tables.iter().all(Self::is_empty) {
                    *self = Self::Empty;
                }
                return;
            }
            Self::Leaf(entries) => match entries.iter().position(|entry| entry.0 == hash && is_it(&entry.1)) {
                Some(at) => {
                    if !edit(&mut Arc::make_mut(entries)[at].1) {
                        *self = Self::holding(without(entries, at), shift);
                    }
                    return;
                }
                None => entries,
            },
            Self::Empty => &[],
        };
        let mut entry = make();
        if edit(&mut entry) {
            *self = Self::holding(inserted(entries, entries.len(), (hash, entry)), shift);
        }
    }

    fn holding(entries: Arc<[(u32, T)]>, shift: u32) -> Self {
        match entries.len() {
            0 => Self::Empty,
            len if len <= LEAF || shift == u32::BITS => Self::Leaf(entries),
            _ => Self::Branch(Arc::new(std::array::from_fn(|digit| {
                let share = entries.iter().filter(|entry| (entry.0 >> shift) as usize % FAN == digit);
                Self::holding(share.cloned().collect(), shift + FAN_BITS)
            }))),
        }
    }
}
