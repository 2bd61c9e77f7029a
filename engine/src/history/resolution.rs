//! What thinning has left of a history.

use serde::{Deserialize, Serialize};

use crate::catalog::Mode;
use crate::{Span, Time};

/// Up to a time, publications were thinned to a spacing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thinned {
    pub until: Time,
    pub spacing: Span,
}

/// The coarsest spacing at each time. Its steps come oldest first, and each is finer than the one
/// before. After the last, nothing was thinned.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Resolutions(Vec<Thinned>);

impl Resolutions {
    pub fn add(&mut self, new: Thinned) {
        let covers = |a: &Thinned, b: &Thinned| a.until >= b.until && a.spacing >= b.spacing;
        if self.0.iter().any(|step| covers(step, &new)) {
            return;
        }
        self.0.retain(|step| !covers(&new, step));
        self.0.push(new);
        self.0.sort_by_key(|step| step.until);
    }

    pub fn add_all(&mut self, other: &Self) {
        for &step in &other.0 {
            self.add(step);
        }
    }

    /// The steps that reach to a time or beyond it. The first is the coarsest.
    pub fn since(&self, time: Time) -> &[Thinned] {
        &self.0[self.0.partition_point(|step| step.until < time)..]
    }
}

/// Says what is lost where a view of this mode was thinned.
pub fn loss_by_thinning(mode: Mode) -> &'static str {
    match mode {
        Mode::Snapshot => "what came and went between the snapshots that are left is not seen",
        Mode::Update => "only each key's last update in each such interval is sure to be left",
        Mode::Stream => {
            "only a sample of the stream's records is left, so counts of them are too low"
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_coarsest_spacing_counts_at_each_time() {
        let step = |until, spacing| Thinned {
            until: Time(until),
            spacing: Span(spacing),
        };
        let mut resolutions = Resolutions::default();
        for added in [
            step(20, 1),
            step(5, 5),
            step(10, 15),
            step(8, 5),
            step(30, 1),
        ] {
            resolutions.add(added);
        }
        assert_eq!(resolutions.since(Time(0)), [step(10, 15), step(30, 1)]);
        assert_eq!(resolutions.since(Time(11)), [step(30, 1)]);
        assert_eq!(resolutions.since(Time(31)), []);
    }
}
