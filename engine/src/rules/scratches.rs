//! The filters' working memory, kept by matcher between two uses.
//!
//! A scratch caches one filter's automaton at a time. If each thread kept one, views would spoil
//! each other's caches, and every thread that ever matched would hold a copy.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use xsieve_filter::Scratch;

use crate::catalog::MatcherId;

const CACHE_BYTES: usize = 32 << 20;
const MOST_IDLE: usize = 32;

pub(super) static SCRATCHES: Scratches = Scratches::new();

/// The one that was used last comes first.
pub(super) struct Scratches(Mutex<VecDeque<(MatcherId, Box<Scratch>)>>);

impl Scratches {
    const fn new() -> Self {
        Self(Mutex::new(VecDeque::new()))
    }

    /// Lends one of the matcher's own, or else a new one.
    pub fn lend(&self, matcher: MatcherId, work: impl FnOnce(&mut Scratch)) {
        let mut scratch = self
            .take(matcher)
            .unwrap_or_else(|| Box::new(Scratch::with_cache_limit(CACHE_BYTES)));
        work(&mut scratch);

        let mut idle = self.idle();
        idle.push_front((matcher, scratch));
        idle.truncate(MOST_IDLE);
    }

    fn take(&self, matcher: MatcherId) -> Option<Box<Scratch>> {
        let mut idle = self.idle();
        let place = idle.iter().position(|(owner, _)| *owner == matcher)?;
        let (_, scratch) = idle.remove(place)?;
        Some(scratch)
    }

    fn idle(&self) -> MutexGuard<'_, VecDeque<(MatcherId, Box<Scratch>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use xsieve_filter::{Document, Filter};

    use super::*;

    /// Matches a document, and says whether the cache was warm before.
    fn was_warm(scratches: &Scratches, matcher: MatcherId) -> bool {
        let mut filter = Filter::new();
        filter.add("/a/b").unwrap();
        let doc = Document::parse("<a><b/></a>").unwrap();

        let mut was_warm = false;
        scratches.lend(matcher, |scratch| {
            was_warm = scratch.cache_bytes() > Scratch::new().cache_bytes();
            filter.matches(&doc, scratch);
        });
        was_warm
    }

    #[test]
    fn a_matchers_cache_outlasts_a_few_others_and_a_change_of_thread() {
        let scratches = Scratches::new();
        let matcher = MatcherId::default();
        let use_others = |count| {
            for _ in 0..count {
                assert!(!was_warm(&scratches, MatcherId::default()));
            }
        };

        assert!(!was_warm(&scratches, matcher));
        use_others(MOST_IDLE - 1);
        std::thread::scope(|scope| {
            scope.spawn(|| assert!(was_warm(&scratches, matcher)));
        });
        use_others(MOST_IDLE);
        assert!(!was_warm(&scratches, matcher));
    }
}
