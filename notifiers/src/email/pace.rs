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
pub(super) struct Pace(Option<Trouble>);

/// A run of failures with no accepted message between them.
struct Trouble {
    since: Instant,
    resume_at: Instant,
    /// Why messages should go back to the outbox, instead of waiting here.
    outage: Option<String>,
}

impl Pace {
    pub fn accepted(&mut self) {
        self.0 = None;
    }

    pub fn pushed_back(&mut self, cause: &str, now: Instant) {
        let since = self.trouble_since(now);
        let outage = (now - since >= PATIENCE).then(|| cause.to_owned());
        self.0 = Some(Trouble {
            since,
            resume_at: now + pause_after(now - since),
            outage,
        });
    }

    pub fn failed(&mut self, cause: &str, now: Instant) {
        let since = self.trouble_since(now);
        let outage = Some(cause.to_owned());
        self.0 = Some(Trouble {
            since,
            resume_at: now + pause_after(now - since),
            outage,
        });
    }

    fn trouble_since(&self, now: Instant) -> Instant {
        match &self.0 {
            Some(trouble) if now < trouble.resume_at + LULL => trouble.since,
            _ => now,
        }
    }

    /// When the next message may test a relay that is in trouble.
    pub fn resume_at(&self) -> Option<Instant> {
        self.0.as_ref().map(|trouble| trouble.resume_at)
    }

    /// Why no message should be tried now, and for how much longer.
    pub fn outage(&self, now: Instant) -> Option<(String, Duration)> {
        let trouble = self.0.as_ref().filter(|trouble| now < trouble.resume_at)?;
        Some((trouble.outage.clone()?, trouble.resume_at - now))
    }
}

/// A quarter of the time so far, so that mail resumes at most a quarter later than it could have.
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
        assert_eq!(pace.outage(now), Some(("451".into(), (now - start) / 4)));
        pace.accepted();
        assert_eq!((pace.outage(now), pace.resume_at()), (None, None));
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
