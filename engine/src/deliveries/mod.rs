//! A delivery: one report or account email on its way to one channel, and when to try it again.

mod log;
mod outcome;
mod pieces;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use log::{Attempt, DeliveryLog, LONGEST_URGENT_PAUSE, NextStep, Patience, Replay};
pub use outcome::Outcome;
pub use pieces::{Progress, ReportPiece};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DeliveryState {
    Pending,
    Delivered,
    /// Rejected, or out of retries. It can be replayed.
    Failed,
}

impl DeliveryState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Delivered => "delivered",
            Self::Failed => "failed",
        }
    }

    /// A damaged name reads as failed, so that the delivery shows and can be replayed.
    pub fn named(name: &str) -> Self {
        match name {
            "pending" => Self::Pending,
            "delivered" => Self::Delivered,
            _ => Self::Failed,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeliveryKind {
    Report,
    Test,
    /// It asks a person to confirm their address.
    Confirmation,
    /// It lets a person choose a new password.
    Reset,
    /// It signs a person in.
    SignIn,
}

impl DeliveryKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Report => "report",
            Self::Test => "test",
            Self::Confirmation => "confirmation",
            Self::Reset => "reset",
            Self::SignIn => "sign_in",
        }
    }

    pub fn named(name: &str) -> Self {
        match name {
            "test" => Self::Test,
            "confirmation" => Self::Confirmation,
            "reset" => Self::Reset,
            "sign_in" => Self::SignIn,
            _ => Self::Report,
        }
    }

    /// Whether it is an account email, which holds a link and no report.
    pub fn carries_link(self) -> bool {
        matches!(self, Self::Confirmation | Self::Reset | Self::SignIn)
    }
}
