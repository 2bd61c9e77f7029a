//! A delivery's attempts, and when to make the next.

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_notifiers::Outcome;

use super::pieces::Progress;
use crate::store::codec::read_json;
use crate::{Span, Time};

const KEPT_ATTEMPTS: usize = 50;
/// A receiver cannot put itself off for longer than this.
const LONGEST_RETRY_AFTER: Span = Span::hours(24);
const POSTPONED: &str = "postponed";
/// The pause after a postponement doubles from the first to the longest.
const FIRST_POSTPONEMENT: Span = Span::seconds(1);
const LONGEST_POSTPONEMENT: Span = Span::minutes(1);
/// A program may refuse a report while it is being deployed, so it gets these pauses before the
/// report gives way.
const PAUSES_AFTER_REFUSALS: [Span; 2] = [Span::seconds(5), Span::seconds(15)];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DeliveryState {
    Pending,
    Delivered,
    /// Rejected, or out of retries. It can be replayed.
    Failed,
}

impl DeliveryState {
    pub(crate) const ALL: [Self; 3] = [Self::Pending, Self::Delivered, Self::Failed];

    pub(crate) fn name(self) -> &'static str {
        ["pending", "delivered", "failed"][self as usize]
    }
}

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
pub(crate) struct Log {
    pub attempts: Vec<Attempt>,
    /// Since it was made or replayed.
    retries: usize,
    postponements: u32,
    refusals: usize,
    pub progress: Progress,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<Replay>,
    /// It goes with its own news alone, though its channel has missed earlier reports.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub passes_debts: bool,
}

/// The last time that someone asked for a finished delivery to be sent again.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Replay {
    pub at: Time,
    /// It had failed, and no later report had made up for it.
    pub was_owed: bool,
}

/// What a delivery is allowed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Patience<'a> {
    /// Between attempts.
    pub pauses: &'a [Span],
    /// A refusal of its content is tried again, quickly.
    pub repeats_refusals: bool,
}

/// What becomes of a delivery after an attempt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Next {
    Delivered,
    AttemptAt(Time),
    Failed,
}

impl Next {
    pub fn state(self) -> DeliveryState {
        match self {
            Self::Delivered => DeliveryState::Delivered,
            Self::AttemptAt(_) => DeliveryState::Pending,
            Self::Failed => DeliveryState::Failed,
        }
    }
}

pub(crate) fn outcome_name(outcome: &Outcome) -> &'static str {
    match outcome {
        Outcome::Delivered(_) => "delivered",
        Outcome::Retry(..) | Outcome::TooLarge(_) => "retry",
        Outcome::Postponed(..) => POSTPONED,
        Outcome::Refused(_) | Outcome::Rejected(_) | Outcome::Gone(_) => "rejected",
    }
}

/// Jitter keeps the reports that failed together from all coming back together.
fn jittered(pause: Span, factors: Range<f64>) -> Span {
    Span((pause.0 as f64 * rand::random_range(factors)) as i64)
}

fn bounded(asked: Duration) -> Span {
    Span(asked.as_millis().min(LONGEST_RETRY_AFTER.0 as u128) as i64)
}

impl Log {
    /// A damaged log must not keep its delivery from being sent or shown.
    pub fn read(text: &str) -> Self {
        read_json(text).unwrap_or_default()
    }

    /// Notes an attempt, and nothing that follows from it.
    pub fn record(&mut self, outcome: &Outcome, now: Time) {
        let name = outcome_name(outcome);
        // A long outage of the relay shows as its last postponement, and pushes no real attempt out
        // of the log.
        self.attempts
            .pop_if(|last| last.outcome == POSTPONED && name == POSTPONED);
        self.attempts.push(Attempt {
            at: now,
            outcome: name.into(),
            reply: outcome.reply().replace('\0', ""),
        });
        self.attempts
            .drain(..self.attempts.len().saturating_sub(KEPT_ATTEMPTS));
    }

    /// Notes an attempt, and decides on the next.
    pub fn note(&mut self, outcome: &Outcome, patience: Patience<'_>, now: Time) -> Next {
        self.record(outcome, now);
        let pause = match outcome {
            Outcome::Delivered(_) => return Next::Delivered,
            Outcome::Postponed(_, asked) => Some(self.postpone().max(bounded(*asked))),
            Outcome::Retry(_, asked) => {
                let asked = asked.map(bounded).unwrap_or_default();
                self.spend_retry(patience).map(|pause| pause.max(asked))
            }
            Outcome::Refused(_) | Outcome::TooLarge(_) if patience.repeats_refusals => {
                let quick = PAUSES_AFTER_REFUSALS.get(self.refusals);
                self.refusals += 1;
                quick
                    .zip(self.spend_retry(patience))
                    .map(|(quick, usual)| usual.min(*quick))
            }
            Outcome::Refused(_)
            | Outcome::TooLarge(_)
            | Outcome::Rejected(_)
            | Outcome::Gone(_) => None,
        };
        pause.map_or(Next::Failed, |pause| Next::AttemptAt(now + pause))
    }

    fn postpone(&mut self) -> Span {
        let doubled = Span(FIRST_POSTPONEMENT.0 << self.postponements.min(16));
        self.postponements = self.postponements.saturating_add(1);
        jittered(doubled.min(LONGEST_POSTPONEMENT), 0.5..1.0)
    }

    fn spend_retry(&mut self, patience: Patience<'_>) -> Option<Span> {
        let pause = *patience.pauses.get(self.retries)?;
        self.retries += 1;
        Some(jittered(pause, 0.9..1.1))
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
    }
}
