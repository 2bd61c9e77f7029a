//! The memory that each owner's compiled subscriptions keep.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use imbl::HashMap;
use xsieve_filter::Trend;

use super::Owner;

/// What a function of time remembers depends on the data, which the catalog does not know. This is
/// what it keeps for 500 records. `limits.series_per_user` bounds the rest.
const TRACK_BYTES: usize = 1 << 20;

/// One piece of a subscription's memory.
pub(super) struct MemoryShare {
    /// An owner's subscriptions that share a piece have the same number here, and it counts once.
    pub shared_as: Option<u64>,
    pub bytes: usize,
}

impl MemoryShare {
    pub fn of_call(call: &Trend) -> Self {
        Self {
            shared_as: Some(FixedState::default().hash_one(call.series())),
            bytes: TRACK_BYTES,
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Footprints {
    bytes: HashMap<Owner, usize>,
    shared: HashMap<(Owner, u64), Shared>,
}

#[derive(Clone)]
struct Shared {
    uses: usize,
    bytes: usize,
}

impl Footprints {
    pub fn bytes_of(&self, owner: Owner) -> usize {
        self.bytes.get(&owner).copied().unwrap_or(0)
    }

    pub fn add(&mut self, owner: Owner, MemoryShare { shared_as, bytes }: MemoryShare) {
        if let Some(number) = shared_as {
            let unused = Shared { uses: 0, bytes };
            let shared = self.shared.entry((owner, number)).or_insert(unused);
            shared.uses += 1;
            if shared.uses > 1 {
                return;
            }
        }
        *self.bytes.entry(owner).or_default() += bytes;
    }

    pub fn remove(&mut self, owner: Owner, piece: MemoryShare) {
        let freed = match piece.shared_as {
            Some(number) => self.release((owner, number)),
            None => piece.bytes,
        };
        match self.bytes_of(owner).saturating_sub(freed) {
            0 => self.bytes.remove(&owner),
            left => self.bytes.insert(owner, left),
        };
    }

    /// Gives the bytes that this frees.
    fn release(&mut self, key: (Owner, u64)) -> usize {
        let Some(shared) = self.shared.get_mut(&key) else {
            return 0;
        };
        shared.uses -= 1;
        if shared.uses > 0 {
            return 0;
        }
        self.shared.remove(&key).map_or(0, |shared| shared.bytes)
    }
}
