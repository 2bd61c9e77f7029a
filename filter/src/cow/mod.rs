//! Collections that clone in constant time. A change copies only the few blocks that a clone still
//! shares, which is what lets one thread edit a filter while others match with an earlier copy of
//! it.

mod slab;
mod table;

use std::sync::Arc;

pub(crate) use slab::{Slab, SlabId};
pub(crate) use table::Table;

/// Returns a copy of `items` with `item` inserted at `at`.
pub(crate) fn inserted<T: Clone>(items: &[T], at: usize, item: T) -> Arc<[T]> {
    let before = items[..at].iter().cloned();
    let after = items[at..].iter().cloned();
    before.chain([item]).chain(after).collect()
}

/// Returns a copy of `items` without the one at `at`.
pub(crate) fn without<T: Clone>(items: &[T], at: usize) -> Arc<[T]> {
    let before = items[..at].iter();
    let after = items[at + 1..].iter();
    before.chain(after).cloned().collect()
}
