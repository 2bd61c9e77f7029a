//! A delivery's attempts, and when to make the next.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_notifiers::Outcome;

use crate::{Span, Time};

const KEPT_ATTEMPTS: usize = 50;
/// A receiver cannot put itself off for longer than this.
const LONGEST_RETRY_AFTER: Span = Span::hours(24);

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
    /// `delivered`, `retry` or `rejected`.
    pub outcome: String,
    /// The receiver's reply, or the cause.
    pub reply: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Log {
    pub attempts: Vec<Attempt>,
    /// Since it was made or replayed.
    pub retries: usize,
}

pub(crate) fn outcome_name(outcome: &Outcome) -> &'static str {
    match outcome {
        Outcome::Delivered(_) => "delivered",
        Outcome::Retry(..) => "retry",
        Outcome::Rejected(_) | Outcome::Gone(_) => "rejected",
    }
}

impl Log {
    /// Notes an attempt. Returns the delivery's new state, and if it is still pending, when to try again.
    pub fn note(&mut self, outcome: &Outcome, pauses: &[Span], now: Time) -> (DeliveryState, Option<Time>) {
        let (Outcome::Delivered(reply) | Outcome::Retry(reply, _) | Outcome::Rejected(reply) | Outcome::Gone(reply)) =
            outcome;
        self.attempts.push(Attempt { at: now, outcome: outcome_name(outcome).into(), reply: reply.replace('\0', "") });
        self.attempts.drain(..self.attempts.len().saturating_sub(KEPT_ATTEMPTS));
        match (outcome, pauses.get(self.retries)) {
            (Outcome::Delivered(_), _) => (DeliveryState::Delivered, None),
            (Outcome::Retry(_, asked), Some(pause)) => {
                self.retries += 1;
                // Jitter keeps the reports that failed together from all coming back together.
                let jittered = Span((pause.0 as f64 * rand::random_range(0.9..1.1)) as i64);
                let asked = asked.map_or(0, |asked| asked.as_millis().min(LONGEST_RETRY_AFTER.0 as u128) as i64);
                (DeliveryState::Pending, Some(now + jittered.max(Span(asked))))
            }
            _ => (DeliveryState::Failed, None),
        }
    }
}
