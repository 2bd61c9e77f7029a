//! Values under small integers. The lowest free number is used first, and empty blocks are freed.

use std::marker::PhantomData;
use std::sync::Arc;

const BLOCK: usize = 32;
const BLOCKS_PER_SHELF: usize = 128;
const SHELF: usize = BLOCK * BLOCKS_PER_SHELF;

/// An id that a [`Slab`] gives out.
pub(crate) trait SlabId: Copy {
    fn from_number(number: u32) -> Self;
    fn number(self) -> u32;
}

/// A slab holds shelves, a shelf holds blocks, and a block holds values.
#[derive(Clone, Debug)]
pub(crate) struct Slab<Id, T> {
    shelves: Arc<Vec<CountedShelf<T>>>,
    len: usize,
    id: PhantomData<Id>,
}

/// The count lies outside the shelf, so that a search for room reads one array.
#[derive(Clone, Debug)]
struct CountedShelf<T> {
    len: usize,
    shelf: Arc<Shelf<T>>,
}

type Block<T> = [Option<T>; BLOCK];

#[derive(Clone, Debug)]
struct Shelf<T> {
    blocks: [Option<Arc<Block<T>>>; BLOCKS_PER_SHELF],
    /// Each occupied place of each block has a bit here.
    occupied: [u32; BLOCKS_PER_SHELF],
}

impl<T> CountedShelf<T> {
    fn empty() -> Self {
        let shelf = Shelf {
            blocks: std::array::from_fn(|_| None),
            occupied: [0; BLOCKS_PER_SHELF],
        };
        Self {
            len: 0,
            shelf: Arc::new(shelf),
        }
    }
}

impl<Id, T> Default for Slab<Id, T> {
    fn default() -> Self {
        Self {
            shelves: Arc::default(),
            len: 0,
            id: PhantomData,
        }
    }
}

/// Where the value of an id lies.
struct Location {
    shelf: usize,
    block: usize,
    place: usize,
}

#[inline]
fn locate(id: impl SlabId) -> Location {
    let number = id.number() as usize;
    Location {
        shelf: number / SHELF,
        block: number / BLOCK % BLOCKS_PER_SHELF,
        place: number % BLOCK,
    }
}

impl<Id: SlabId, T: Clone> Slab<Id, T> {
    pub fn len(&self) -> usize {
        self.len
    }

    /// Every number in use is below this.
    pub fn bound(&self) -> usize {
        self.shelves.len() * SHELF
    }

    #[inline]
    pub fn get(&self, id: Id) -> Option<&T> {
        let at = locate(id);
        let shelf = &self.shelves.get(at.shelf)?.shelf;
        let block = shelf.blocks[at.block].as_ref()?;
        block[at.place].as_ref()
    }

    pub fn get_mut(&mut self, id: Id) -> Option<&mut T> {
        let at = locate(id);
        let shelves = Arc::make_mut(&mut self.shelves);
        let shelf = Arc::make_mut(&mut shelves.get_mut(at.shelf)?.shelf);
        let block = Arc::make_mut(shelf.blocks[at.block].as_mut()?);
        block[at.place].as_mut()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Id, &T)> {
        let ids = (0..self.bound() as u32).map(Id::from_number);
        ids.filter_map(|id| Some((id, self.get(id)?)))
    }

    pub fn insert(&mut self, value: T) -> Id {
        let shelves = Arc::make_mut(&mut self.shelves);
        let shelf_number = shelves
            .iter()
            .take_while(|shelf| shelf.len == SHELF)
            .count();
        if shelf_number == shelves.len() {
            shelves.push(CountedShelf::empty());
        }
        shelves[shelf_number].len += 1;

        let shelf = Arc::make_mut(&mut shelves[shelf_number].shelf);
        let block_number = shelf
            .occupied
            .iter()
            .take_while(|&&bits| bits == u32::MAX)
            .count();
        let place = shelf.occupied[block_number].trailing_ones() as usize;
        shelf.occupied[block_number] |= 1 << place;

        let empty_block = || Arc::new(std::array::from_fn(|_| None));
        let block = shelf.blocks[block_number].get_or_insert_with(empty_block);
        Arc::make_mut(block)[place] = Some(value);
        self.len += 1;
        Id::from_number((shelf_number * SHELF + block_number * BLOCK + place) as u32)
    }

    pub fn remove(&mut self, id: Id) -> Option<T> {
        // Nothing is copied for an id that is not in use.
        self.get(id)?;

        let at = locate(id);
        let shelves = Arc::make_mut(&mut self.shelves);
        shelves[at.shelf].len -= 1;
        let shelf = Arc::make_mut(&mut shelves[at.shelf].shelf);
        let block = Arc::make_mut(shelf.blocks[at.block].as_mut()?);
        let value = block[at.place].take();
        self.len -= 1;

        shelf.occupied[at.block] &= !(1 << at.place);
        if shelf.occupied[at.block] == 0 {
            shelf.blocks[at.block] = None;
        }
        while shelves.last().is_some_and(|shelf| shelf.len == 0) {
            shelves.pop();
        }
        value
    }
}
