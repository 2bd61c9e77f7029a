//! Subscriptions under up to two thresholds: a B-tree on the first bound that knows each subtree's
//! least second bound.
//!
//! A band is two thresholds on one value, so this is also the interval tree. A lookup costs about
//! the logarithm of the size plus the number found. Nodes are not rebalanced on removal; empty ones
//! go.

use std::sync::Arc;

use super::Target;
use crate::cow::{inserted, without};

const MAX_WIDTH: usize = 32;

/// Bounds are never NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(super) struct Entry {
    pub bounds: [f64; 2],
    pub target: Target,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Bounds {
    first: Entry,
    least_second: f64,
    below: Below,
}

#[derive(Clone, Debug)]
enum Below {
    Entries(Arc<[Entry]>),
    Trees(Arc<[Bounds]>),
}

impl Default for Below {
    fn default() -> Self {
        Self::Entries(Arc::default())
    }
}

impl Bounds {
    fn over(below: Below) -> Self {
        let (first, least_second) = match &below {
            Below::Entries(entries) => (
                entries.first().copied(),
                least(entries.iter().map(|entry| entry.bounds[1])),
            ),
            Below::Trees(trees) => (
                trees.first().map(|tree| tree.first),
                least(trees.iter().map(|tree| tree.least_second)),
            ),
        };
        Self {
            first: first.unwrap_or_default(),
            least_second,
            below,
        }
    }

    fn width(&self) -> usize {
        match &self.below {
            Below::Entries(entries) => entries.len(),
            Below::Trees(trees) => trees.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.width() == 0
    }

    /// Whether a first measure reaches any entry's first bound.
    #[inline]
    pub fn is_reached_by(&self, measure: f64) -> bool {
        measure >= self.first.bounds[0]
    }

    /// Adds the targets whose bounds the measures both reach.
    pub fn find(&self, measures: [f64; 2], found: &mut Vec<Target>) {
        match &self.below {
            Below::Entries(entries) => {
                let reached = entries
                    .iter()
                    .take_while(|entry| measures[0] >= entry.bounds[0]);
                found.extend(
                    reached
                        .filter(|entry| measures[1] >= entry.bounds[1])
                        .map(|entry| entry.target),
                );
            }
            Below::Trees(trees) => {
                let reached = trees
                    .iter()
                    .take_while(|tree| tree.is_reached_by(measures[0]));
                reached
                    .filter(|tree| measures[1] >= tree.least_second)
                    .for_each(|tree| tree.find(measures, found));
            }
        }
    }

    pub fn insert(&mut self, entry: Entry) {
        if let Some(upper) = self.insert_below(entry) {
            *self = Self::over(Below::Trees([self.clone(), upper].into()));
        }
    }

    /// Returns the upper half, if this node had to split.
    fn insert_below(&mut self, entry: Entry) -> Option<Self> {
        match &mut self.below {
            Below::Entries(entries) => {
                *entries = inserted(
                    entries,
                    entries.partition_point(|other| *other <= entry),
                    entry,
                )
            }
            Below::Trees(trees) => {
                let at = holder(trees, &entry);
                if let Some(upper) = Arc::make_mut(trees)[at].insert_below(entry) {
                    *trees = inserted(trees, at + 1, upper);
                }
            }
        }
        let half = (self.width() > MAX_WIDTH).then_some(self.width() / 2);
        let (lower, upper) = match (std::mem::take(&mut self.below), half) {
            (whole, None) => (whole, None),
            (Below::Entries(all), Some(half)) => (
                Below::Entries(all[..half].into()),
                Some(Below::Entries(all[half..].into())),
            ),
            (Below::Trees(all), Some(half)) => (
                Below::Trees(all[..half].into()),
                Some(Below::Trees(all[half..].into())),
            ),
        };
        *self = Self::over(lower);
        upper.map(Self::over)
    }

    /// Removes one copy of the entry.
    pub fn remove(&mut self, entry: Entry) {
        match &mut self.below {
            Below::Entries(entries) => {
                if let Some(at) = entries.iter().position(|other| *other == entry) {
                    *entries = without(entries, at);
                }
            }
            Below::Trees(trees) => {
                let at = holder(trees, &entry);
                Arc::make_mut(trees)[at].remove(entry);
                if trees[at].is_empty() {
                    *trees = without(trees, at);
                }
                if let [only] = &**trees {
                    self.below = only.below.clone();
                }
            }
        }
        *self = Self::over(std::mem::take(&mut self.below));
    }
}

fn least(bounds: impl Iterator<Item = f64>) -> f64 {
    bounds.fold(f64::INFINITY, f64::min)
}

fn holder(trees: &[Bounds], entry: &Entry) -> usize {
    trees
        .partition_point(|tree| tree.first <= *entry)
        .saturating_sub(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_what_a_scan_finds_as_it_grows_and_shrinks() {
        let mut random = fastrand::Rng::with_seed(2);
        let (mut tree, mut list) = (Bounds::default(), Vec::new());
        for round in 0..8000 {
            let pair = [random.u8(..50).into(), random.u8(..50).into()];
            if random.u8(..10) < if round < 4000 { 9 } else { 1 } {
                list.push(Entry {
                    bounds: pair,
                    target: Target {
                        subscription: random.u32(..3),
                        ..Target::default()
                    },
                });
                tree.insert(list[list.len() - 1]);
            } else if !list.is_empty() {
                tree.remove(list.swap_remove(random.usize(..list.len())));
            }
            let mut found = Vec::new();
            tree.find(pair, &mut found);
            assert_eq!(
                found.len(),
                list.iter()
                    .filter(|e| pair[0] >= e.bounds[0] && pair[1] >= e.bounds[1])
                    .count()
            );
        }
        list.into_iter().for_each(|entry| tree.remove(entry));
        assert!(tree.is_empty());
    }
}
