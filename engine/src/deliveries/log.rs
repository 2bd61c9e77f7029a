//! A delivery's attempts, and when to make the next.

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::outcome::{Outcome, POSTPONED};
use super::pieces::Progress;
use crate::{Span, Time};

const KEPT_ATTEMPTS: usize = 50;
/// A receiver cannot put itself off for longer than this.
const LONGEST_RETRY_AFTER: Span = Span::hours(24);
/// The pause after a postponement doubles from the first to the longest.
const FIRST_POSTPONEMENT: Span = Span::seconds(1);
const LONGEST_POSTPONEMENT: Span = Span::minutes(1);
const MOST_DOUBLINGS: u32 = 16;
/// A receiver that is back must not be kept waiting for critical news by a long pause.
pub const LONGEST_URGENT_PAUSE: Span = Span::minutes(1);
/// A program may refuse a report while it is being deployed, so it gets these pauses before the
/// report gives way.
const PAUSES_AFTER_REFUSALS: [Span; 2] = [Span::seconds(5), Span::seconds(15)];

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Attempt {
    pub at: Time,
    /// `delivered`, `retry` or `rejected`; or `postponed`, for trouble at the relay, which spends
    /// no retry.
    pub outcome: String,
    /// The receiver's reply, or the cause.
    pub reply: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DeliveryLog {
    pub attempts: Vec<Attempt>,
    /// These three count from when the delivery was made or replayed.
    retries: usize,
    postponements: u32,
    refusals: usize,
    /// Attempts that urgent news calls for before this time spend no retry.
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_at: Option<Time>,
    pub progress: Progress,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<Replay>,
    /// It goes with its own news alone, though its channel has missed earlier reports.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub passes_debts: bool,
}

/// The last time that someone asked for a finished delivery to be sent again.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Replay {
    pub at: Time,
    /// It had failed, and no later report had made up for it.
    pub was_owed: bool,
}

/// How many attempts a delivery is allowed.
#[derive(Clone, Copy, Default)]
pub struct Patience<'a> {
    /// There is one retry after each of these.
    pub pauses: &'a [Span],
    /// A refusal of its content is tried again, quickly.
    pub repeats_refusals: bool,
    /// Its queue has critical news, so it is also tried between its retries.
    pub is_urgent: bool,
}

/// What becomes of a delivery after an attempt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NextStep {
    Delivered,
    AttemptAt(Time),
    Failed,
}

impl DeliveryLog {
    /// Notes an attempt, and nothing that follows from it.
    pub fn record(&mut self, outcome: &Outcome, now: Time) {
        // A long outage of the relay shows as its last postponement, and pushes no real attempt out
        // of the log.
        if outcome.name() == POSTPONED {
            self.attempts.pop_if(|last| last.outcome == POSTPONED);
        }
        self.attempts.push(Attempt {
            at: now,
            outcome: outcome.name().into(),
            reply: outcome.reply().replace('\0', ""),
        });
        let excess = self.attempts.len().saturating_sub(KEPT_ATTEMPTS);
        self.attempts.drain(..excess);
    }

    /// Notes an attempt, and decides on the next.
    pub fn note(&mut self, outcome: &Outcome, patience: Patience<'_>, now: Time) -> NextStep {
        self.record(outcome, now);
        let pause = match outcome {
            Outcome::Delivered(_) => return NextStep::Delivered,
            Outcome::Postponed(_, asked) => Some(self.postpone().max(bounded(*asked))),
            Outcome::Retry(_, asked) => {
                let asked = asked.map(bounded).unwrap_or_default();
                self.pause_after_failure(patience, now)
                    .map(|pause| pause.max(asked))
            }
            Outcome::Refused(_) | Outcome::TooLarge(_) if patience.repeats_refusals => {
                self.spend_refusal(patience)
            }
            Outcome::Refused(_)
            | Outcome::TooLarge(_)
            | Outcome::Rejected(_)
            | Outcome::Gone(_) => None,
        };
        match pause {
            Some(pause) => NextStep::AttemptAt(now + pause),
            None => NextStep::Failed,
        }
    }

    fn postpone(&mut self) -> Span {
        let doubled = Span(FIRST_POSTPONEMENT.0 << self.postponements.min(MOST_DOUBLINGS));
        self.postponements = self.postponements.saturating_add(1);
        jittered(doubled.min(LONGEST_POSTPONEMENT), 0.5..1.0)
    }

    fn pause_after_failure(&mut self, patience: Patience<'_>, now: Time) -> Option<Span> {
        let retry_at = match self.retry_at {
            Some(planned) if patience.is_urgent && planned > now => planned,
            _ => now + self.spend_retry(patience)?,
        };
        self.retry_at = Some(retry_at);
        let pause = retry_at - now;
        if patience.is_urgent {
            return Some(pause.min(LONGEST_URGENT_PAUSE));
        }
        Some(pause)
    }

    fn spend_retry(&mut self, patience: Patience<'_>) -> Option<Span> {
        let pause = *patience.pauses.get(self.retries)?;
        self.retries += 1;
        Some(jittered(pause, 0.9..1.1))
    }

    fn spend_refusal(&mut self, patience: Patience<'_>) -> Option<Span> {
        let quick_pause = PAUSES_AFTER_REFUSALS.get(self.refusals);
        self.refusals += 1;
        let usual_pause = self.spend_retry(patience)?;
        Some(usual_pause.min(*quick_pause?))
    }

    /// Once a delivery has been tried, its id stands for what it says, which must not change.
    pub fn is_untried(&self) -> bool {
        self.attempts.is_empty() && self.replay.is_none()
    }

    /// A replay that fails leaves its channel as it was before.
    pub fn is_owed_on_failure(&self) -> bool {
        self.replay.is_none_or(|replay| replay.was_owed)
    }

    /// Gives back all of its retries.
    pub fn renew(&mut self) {
        self.retries = 0;
        self.postponements = 0;
        self.refusals = 0;
        self.retry_at = None;
    }
}

/// Jitter keeps the reports that failed together from all coming back together.
fn jittered(pause: Span, factors: Range<f64>) -> Span {
    let factor = rand::random_range(factors);
    Span((pause.millis() as f64 * factor) as i64)
}

fn bounded(asked: Duration) -> Span {
    let millis = i64::try_from(asked.as_millis()).unwrap_or(i64::MAX);
    Span(millis).min(LONGEST_RETRY_AFTER)
}
