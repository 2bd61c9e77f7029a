//! What is stored of the reports that a channel did not hear, or heard out of order.

use serde::{Deserialize, Serialize};

use crate::Time;

/// Why a finished report leaves its channel with a wrong picture.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Debt {
    Missed,
    /// It was delivered out of order: again after newer ones, or ahead of the debts before it.
    Repeated,
}

impl Debt {
    pub fn name(self) -> &'static str {
        match self {
            Self::Missed => "missed",
            Self::Repeated => "repeated",
        }
    }

    pub fn named(name: &str) -> Self {
        match name {
            "repeated" => Self::Repeated,
            _ => Self::Missed,
        }
    }
}

/// How much a channel has missed.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub reports: u64,
    pub items: u64,
    pub since: Option<Time>,
}
