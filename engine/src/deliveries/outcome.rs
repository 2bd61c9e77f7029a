//! What came of one attempt to deliver.

use std::time::Duration;

pub(super) const POSTPONED: &str = "postponed";

/// Each has the receiver's reply or the cause, in words that the channel's owner may see.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Delivered(String),
    /// Another attempt may help; the receiver may have said when.
    Retry(String, Option<Duration>),
    /// What carries all reports of this kind is in trouble, for at least this long. It spends none
    /// of the attempts.
    Postponed(String, Duration),
    /// The receiver refuses what this report says, and may take others.
    Refused(String),
    /// The receiver refuses this report for its size.
    TooLarge(String),
    /// No report can reach this address.
    Rejected(String),
    /// The receiver wants nothing more, ever.
    Gone(String),
}

impl Outcome {
    /// The receiver's reply, or the cause.
    pub fn reply(&self) -> &str {
        match self {
            Self::Delivered(reply)
            | Self::Retry(reply, _)
            | Self::Postponed(reply, _)
            | Self::Refused(reply)
            | Self::TooLarge(reply)
            | Self::Rejected(reply)
            | Self::Gone(reply) => reply,
        }
    }

    /// What the log and the metrics call it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Delivered(_) => "delivered",
            Self::Retry(..) | Self::TooLarge(_) => "retry",
            Self::Postponed(..) => POSTPONED,
            Self::Refused(_) | Self::Rejected(_) | Self::Gone(_) => "rejected",
        }
    }

    pub fn is_delivered(&self) -> bool {
        matches!(self, Self::Delivered(_))
    }
}
