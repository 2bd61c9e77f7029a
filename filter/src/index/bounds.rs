//! Subscriptions under up to two thresholds: a B-tree on the first bound that knows each subtree's
//! least second bound.
//!
//! A band is two thresholds on one value, so this is also the interval tree. A lookup costs about
//! the logarithm of the size plus the number found. Nodes are not rebalanced on removal; empty ones
//! go.
//!
//! # Invariant
//!
//! Entries are sorted from left to right. Each node holds a copy of its first entry and the least
//! second bound below it, so a lookup skips every subtree that the measures cannot reach.
//!
//! # Example
//!
//! `@v >= 2 and @v <= 5` is filed with the bounds `[2, -5]`, and its measures are `[v, -v]`. The
//! value 3 gives `[3, -3]`, which reaches both bounds. The value 6 gives `[6, -6]`, which misses
//! the second.

use std::sync::Arc;

use super::{Action, Operation, Target};
use crate::SubscriptionId;
use crate::cow::{inserted, without};

const MAX_WIDTH: usize = 32;

/// The bounds that a gauge lets pass: those up to one number, and those from another on. NaN stands
/// for none. Only margins ever have the second kind, as when a factor in the document is negative.
#[derive(Clone, Copy, Debug)]
pub(super) struct Passed {
    up_to: f64,
    from: f64,
}

impl Passed {
    pub const ALL: Self = Self::up_to(f64::INFINITY);
    pub const NONE: Self = Self::up_to(f64::NAN);

    pub const fn up_to(bound: f64) -> Self {
        Self {
            up_to: bound,
            from: f64::NAN,
        }
    }

    pub const fn starting_at(bound: f64) -> Self {
        Self {
            up_to: f64::NAN,
            from: bound,
        }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            up_to: self.up_to.max(other.up_to),
            from: self.from.min(other.from),
        }
    }

    /// Whether a bound of `least` or more could pass.
    #[inline]
    pub fn reaches(self, least: f64) -> bool {
        self.overlaps(least, f64::INFINITY)
    }

    #[inline]
    fn overlaps(self, least: f64, greatest: f64) -> bool {
        least <= self.up_to || greatest >= self.from
    }

    #[inline]
    fn contains(self, bound: f64) -> bool {
        self.overlaps(bound, bound)
    }
}

/// Bounds are never NaN.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) struct Entry {
    pub bounds: [f64; 2],
    pub target: Target,
}

impl Default for Entry {
    /// An empty tree has this as its first entry. No lookup ever finds it.
    fn default() -> Self {
        let target = Target {
            subscription: SubscriptionId(0),
            action: Action::default(),
        };
        Self {
            bounds: [0.0; 2],
            target,
        }
    }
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

impl Below {
    fn halves(&self) -> (Self, Self) {
        match self {
            Self::Entries(entries) => {
                let (lower, upper) = entries.split_at(entries.len() / 2);
                (Self::Entries(lower.into()), Self::Entries(upper.into()))
            }
            Self::Trees(trees) => {
                let (lower, upper) = trees.split_at(trees.len() / 2);
                (Self::Trees(lower.into()), Self::Trees(upper.into()))
            }
        }
    }
}

impl Bounds {
    /// Makes the node above `below`, with its summary.
    fn over(below: Below) -> Self {
        let first = match &below {
            Below::Entries(entries) => entries.first().copied(),
            Below::Trees(trees) => trees.first().map(|tree| tree.first),
        };
        let least_second = match &below {
            Below::Entries(entries) => least(entries.iter().map(|entry| entry.bounds[1])),
            Below::Trees(trees) => least(trees.iter().map(|tree| tree.least_second)),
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

    /// Whether any entry's first bound could pass.
    #[inline]
    pub fn is_reached_by(&self, first: Passed) -> bool {
        first.reaches(self.first.bounds[0])
    }

    /// Adds the targets whose bounds both pass.
    pub fn find(&self, passed: [Passed; 2], found: &mut Vec<Target>) {
        let [first, second] = passed;
        match &self.below {
            Below::Entries(entries) => {
                let reached = entries
                    .iter()
                    .take_while(|entry| first.reaches(entry.bounds[0]));
                for entry in reached {
                    if first.contains(entry.bounds[0]) && second.contains(entry.bounds[1]) {
                        found.push(entry.target);
                    }
                }
            }
            Below::Trees(trees) => {
                let reached = trees.iter().take_while(|tree| tree.is_reached_by(first));
                for (at, tree) in reached.enumerate() {
                    if !second.reaches(tree.least_second) {
                        continue;
                    }
                    let next = trees.get(at + 1);
                    let greatest = next.map_or(f64::INFINITY, |next| next.first.bounds[0]);
                    if first.overlaps(tree.first.bounds[0], greatest) {
                        tree.find(passed, found);
                    }
                }
            }
        }
    }

    pub fn update(&mut self, entry: Entry, operation: Operation) {
        match operation {
            Operation::Add => self.insert(entry),
            Operation::Remove => self.remove(entry),
        }
    }

    fn insert(&mut self, entry: Entry) {
        if let Some(upper) = self.insert_below(entry) {
            *self = Self::over(Below::Trees([self.clone(), upper].into()));
        }
    }

    /// Returns the upper half, if this node had to split.
    fn insert_below(&mut self, entry: Entry) -> Option<Self> {
        match &mut self.below {
            Below::Entries(entries) => {
                let at = entries.partition_point(|other| *other <= entry);
                *entries = inserted(entries, at, entry);
            }
            Below::Trees(trees) => {
                let at = holder(trees, &entry);
                if let Some(upper) = Arc::make_mut(trees)[at].insert_below(entry) {
                    *trees = inserted(trees, at + 1, upper);
                }
            }
        }

        if self.width() <= MAX_WIDTH {
            self.update_summary();
            return None;
        }
        let (lower, upper) = self.below.halves();
        *self = Self::over(lower);
        Some(Self::over(upper))
    }

    /// Removes one copy of the entry.
    fn remove(&mut self, entry: Entry) {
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
        self.update_summary();
    }

    fn update_summary(&mut self) {
        *self = Self::over(std::mem::take(&mut self.below));
    }
}

fn least(bounds: impl Iterator<Item = f64>) -> f64 {
    bounds.fold(f64::INFINITY, f64::min)
}

/// Returns the place of the subtree that `entry` belongs in.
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
        let mut tree = Bounds::default();
        let mut list = Vec::new();
        for round in 0..8000 {
            let pair = [random.u8(..50).into(), random.u8(..50).into()];
            let insertions_in_ten = if round < 4000 { 9 } else { 1 };
            if random.u8(..10) < insertions_in_ten {
                let subscription = SubscriptionId(random.u32(..3));
                let target = Target {
                    subscription,
                    action: Action::SELECT,
                };
                let entry = Entry {
                    bounds: pair,
                    target,
                };
                list.push(entry);
                tree.insert(entry);
            } else if !list.is_empty() {
                tree.remove(list.swap_remove(random.usize(..list.len())));
            }

            let mut found = Vec::new();
            tree.find(pair.map(Passed::up_to), &mut found);
            let is_reached =
                |entry: &&Entry| pair[0] >= entry.bounds[0] && pair[1] >= entry.bounds[1];
            assert_eq!(found.len(), list.iter().filter(is_reached).count());

            found.clear();
            let ends = Passed::up_to(pair[0] - 30.0).union(Passed::starting_at(pair[0]));
            let passed = [ends, Passed::starting_at(pair[1])];
            tree.find(passed, &mut found);
            let passes = |entry: &&Entry| {
                passed[0].contains(entry.bounds[0]) && passed[1].contains(entry.bounds[1])
            };
            assert_eq!(found.len(), list.iter().filter(passes).count());
        }

        for entry in list {
            tree.remove(entry);
        }
        assert!(tree.is_empty());
    }
}
