//! Collections that clone in constant time. A change copies only the few blocks that a clone still
//! shares, which is what lets one thread edit a filter while others match with an earlier copy of
//! it.

mod slab;
mod table;

use std::sync::Arc;

pub(crate) use slab::Slab;
pub(crate) use table::Table;

pub(crate) fn inserted<T: Clone>(items: &[T], at: usize, item: T) -> Arc<[T]> {
    items[..at]
        .iter()
        .cloned()
        .chain([item])
        .chain(items[at..].iter().cloned())
        .collect()
}

pub(crate) fn without<T: Clone>(items: &[T], at: usize) -> Arc<[T]> {
    items[..at]
        .iter()
        .chain(&items[at + 1..])
        .cloned()
        .collect()
}
