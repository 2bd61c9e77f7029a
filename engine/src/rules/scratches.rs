//! The filters' working memory, kept by matcher between two uses.
//!
//! A scratch caches one filter's automaton at a time. If each thread kept one, views would spoil
//! each other's caches, and every thread that ever matched would hold a copy.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use xsieve_filter::Scratch;

use crate::catalog::MatcherId;

const CACHE_BYTES: usize = 32 << 20;
const MOST_IDLE: usize = 32;

pub(super) static SCRATCHES: Scratches = Scratches::new();

/// Frees the caches, and the room that a storm has left in them.
pub fn forget_scratches() {
    SCRATCHES.idle().clear();
}

/// The one that was used last comes first.
pub(super) struct Scratches(Mutex<VecDeque<Box<OwnedScratch>>>);

struct OwnedScratch {
    matcher: Weak<()>,
    scratch: Scratch,
}

impl Scratches {
    const fn new() -> Self {
        Self(Mutex::new(VecDeque::new()))
    }

    /// Lends one of the matcher's own, or else a new one.
    pub fn lend(&self, matcher: &MatcherId, work: impl FnOnce(&mut Scratch)) {
        let mut lent = self.take(matcher).unwrap_or_else(|| self.make(matcher));
        work(&mut lent.scratch);

        let mut idle = self.idle();
        idle.push_front(lent);
        idle.truncate(MOST_IDLE);
    }

    fn take(&self, matcher: &MatcherId) -> Option<Box<OwnedScratch>> {
        let mut idle = self.idle();
        let place = idle
            .iter()
            .position(|owned| owned.matcher.as_ptr() == Arc::as_ptr(matcher))?;
        idle.remove(place)
    }

    fn make(&self, matcher: &MatcherId) -> Box<OwnedScratch> {
        // The matchers of previews and edits are soon gone, and must not push out those of views.
        self.idle().retain(|owned| owned.matcher.strong_count() > 0);
        Box::new(OwnedScratch {
            matcher: Arc::downgrade(matcher),
            scratch: Scratch::with_cache_limit(CACHE_BYTES),
        })
    }

    fn idle(&self) -> MutexGuard<'_, VecDeque<Box<OwnedScratch>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use xsieve_filter::{Document, Filter};

    use super::*;

    /// Matches a document, and says whether the cache was warm before.
    fn was_warm(scratches: &Scratches, matcher: &MatcherId) -> bool {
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
    fn a_matchers_cache_gives_way_only_to_many_others_that_are_still_there() {
        let scratches = Scratches::new();
        let matcher = MatcherId::default();
        assert!(!was_warm(&scratches, &matcher));

        for _ in 0..2 * MOST_IDLE {
            assert!(!was_warm(&scratches, &MatcherId::default()));
        }
        std::thread::scope(|scope| {
            scope.spawn(|| assert!(was_warm(&scratches, &matcher)));
        });

        let others: [MatcherId; MOST_IDLE] = Default::default();
        for other in &others {
            assert!(!was_warm(&scratches, other));
        }
        assert!(!was_warm(&scratches, &matcher));
    }
}
