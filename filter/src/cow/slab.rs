//! Values under small integers. The lowest free number is used first, and empty blocks are freed.

use std::sync::Arc;

const BLOCK: usize = 32;
const BLOCKS_PER_SHELF: usize = 128;
const SHELF: usize = BLOCK * BLOCKS_PER_SHELF;

#[derive(Clone, Debug)]
pub(crate) struct Slab<T> {
    /// Each with the number of values on it.
    shelves: Arc<Vec<(usize, Arc<Shelf<T>>)>>,
    len: usize,
}

#[derive(Clone, Debug)]
struct Shelf<T> {
    blocks: [Option<Arc<[Option<T>; BLOCK]>>; BLOCKS_PER_SHELF],
    /// A bit for each occupied place of each block.
    occupied: [u32; BLOCKS_PER_SHELF],
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self {
            shelves: Arc::default(),
            len: 0,
        }
    }
}

#[inline]
fn locate(id: u32) -> (usize, usize, usize) {
    let id = id as usize;
    (id / SHELF, id / BLOCK % BLOCKS_PER_SHELF, id % BLOCK)
}

impl<T: Clone> Slab<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    /// Every number in use is below this.
    pub fn bound(&self) -> usize {
        self.shelves.len() * SHELF
    }

    #[inline]
    pub fn get(&self, id: u32) -> Option<&T> {
        let (shelf, block, place) = locate(id);
        self.shelves.get(shelf)?.1.blocks[block].as_ref()?[place].as_ref()
    }

    pub fn get_mut(&mut self, id: u32) -> Option<&mut T> {
        let (shelf, block, place) = locate(id);
        let shelf = Arc::make_mut(&mut Arc::make_mut(&mut self.shelves).get_mut(shelf)?.1);
        Arc::make_mut(shelf.blocks[block].as_mut()?)[place].as_mut()
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        (0..self.bound() as u32).filter_map(|id| Some((id, self.get(id)?)))
    }

    pub fn insert(&mut self, value: T) -> u32 {
        let shelves = Arc::make_mut(&mut self.shelves);
        let number = shelves
            .iter()
            .position(|shelf| shelf.0 < SHELF)
            .unwrap_or_else(|| {
                let empty = Shelf {
                    blocks: std::array::from_fn(|_| None),
                    occupied: [0; BLOCKS_PER_SHELF],
                };
                shelves.push((0, Arc::new(empty)));
                shelves.len() - 1
            });
        shelves[number].0 += 1;
        let shelf = Arc::make_mut(&mut shelves[number].1);
        let block = shelf
            .occupied
            .iter()
            .take_while(|&&bits| bits == u32::MAX)
            .count();
        let place = shelf.occupied[block].trailing_ones() as usize;
        shelf.occupied[block] |= 1 << place;
        Arc::make_mut(
            shelf.blocks[block].get_or_insert_with(|| Arc::new(std::array::from_fn(|_| None))),
        )[place] = Some(value);
        self.len += 1;
        (number * SHELF + block * BLOCK + place) as u32
    }

    pub fn remove(&mut self, id: u32) -> Option<T> {
        self.get(id)?;
        let (number, block, place) = locate(id);
        let shelves = Arc::make_mut(&mut self.shelves);
        shelves[number].0 -= 1;
        let shelf = Arc::make_mut(&mut shelves[number].1);
        let value = Arc::make_mut(shelf.blocks[block].as_mut()?)[place].take();
        shelf.occupied[block] &= !(1 << place);
        if shelf.occupied[block] == 0 {
            shelf.blocks[block] = None;
        }
        while shelves.pop_if(|shelf| shelf.0 == 0).is_some() {}
        self.len -= 1;
        value
    }
}
