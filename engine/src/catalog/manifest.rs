//! What a site file defined when it was last applied, and so what pruning it may delete.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub id: i64,
    /// A file gives itself this name, so that it may move or be pasted into a page.
    pub label: String,
    /// Others may have chosen the same label, and an administrator's pruning must spare their things.
    pub is_of_administrators: bool,
    /// These are ids of entities. Some may have been deleted by hand since.
    pub things: BTreeSet<i64>,
}
