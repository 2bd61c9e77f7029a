//! How long all mail waits after the relay has failed or pushed back.

use std::time::Duration;

use tokio::time::Instant;

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A relay that has pushed back for this long is treated as one that is down.
const PATIENCE: Duration = Duration::from_secs(10);
/// Refusals that are further apart than the pause and this are unrelated.
const LULL: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Pace {
    trouble: Option<RelayTrouble>,
}

/// A run of failures with no accepted message between them.
struct RelayTrouble {
    since: Instant,
    resume_at: Instant,
    /// If this is set, messages go back to the outbox instead of waiting here.
    outage_cause: Option<String>,
}

/// Says why no message should be tried now, and for how much longer.
#[derive(Debug, PartialEq)]
pub(super) struct Outage {
    pub cause: String,
    pub remaining: Duration,
}

impl Pace {
    pub fn accepted(&mut self) {
        self.trouble = None;
    }

    pub fn pushed_back(&mut self, cause: &str, now: Instant) {
        let trouble = self.prolong_trouble(now);
        if now - trouble.since >= PATIENCE {
            trouble.outage_cause = Some(cause.into());
        }
    }

    pub fn failed(&mut self, cause: &str, now: Instant) {
        let trouble = self.prolong_trouble(now);
        trouble.outage_cause = Some(cause.into());
    }

    fn prolong_trouble(&mut self, now: Instant) -> &mut RelayTrouble {
        let since = match &self.trouble {
            Some(trouble) if now < trouble.resume_at + LULL => trouble.since,
            _ => now,
        };
        self.trouble.insert(RelayTrouble {
            since,
            resume_at: now + pause_after(now - since),
            outage_cause: None,
        })
    }

    /// Says when the next message may test a relay that is in trouble.
    pub fn resume_at(&self) -> Option<Instant> {
        self.trouble.as_ref().map(|trouble| trouble.resume_at)
    }

    pub fn outage(&self, now: Instant) -> Option<Outage> {
        let trouble = self.trouble.as_ref()?;
        if now >= trouble.resume_at {
            return None;
        }
        Some(Outage {
            cause: trouble.outage_cause.clone()?,
            remaining: trouble.resume_at - now,
        })
    }
}

/// The pause is a quarter of the trouble so far, so that mail resumes at most a quarter later than
/// it could have.
fn pause_after(trouble: Duration) -> Duration {
    (trouble / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pushing_back_is_waited_out_until_it_lasts_and_one_accepted_message_ends_it() {
        let start = Instant::now();
        let mut pace = Pace::default();
        let mut now = start;
        while now - start < PATIENCE {
            pace.pushed_back("451", now);
            assert_eq!(pace.outage(now), None);
            now = pace.resume_at().unwrap();
        }
        assert!(now - start <= PATIENCE * 5 / 4);

        pace.pushed_back("451", now);
        let outage = pace.outage(now).unwrap();
        assert_eq!(outage.cause, "451");
        assert_eq!(outage.remaining, (now - start) / 4);

        pace.accepted();
        assert_eq!(pace.outage(now), None);
        assert_eq!(pace.resume_at(), None);
    }

    #[test]
    fn refusals_that_are_far_apart_do_not_add_up() {
        let start = Instant::now();
        let later = start + Duration::from_secs(60);
        let mut pace = Pace::default();
        pace.pushed_back("451", start);
        pace.pushed_back("451", later);
        assert_eq!(pace.resume_at(), Some(later + SHORTEST_PAUSE));
    }
}
