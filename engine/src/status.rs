//! The words in which a report speaks. They are part of the JSON that callbacks get.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Receivers must expect statuses that are not listed here.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// A subscription cannot see or cannot tell, or reports were missed. `message` says which.
    Warning,
    #[default]
    Matched,
    Changed,
    Flapping,
    Reminder,
    Ongoing,
    Stale,
    OverBudget,
    /// The alert is no longer watched, so whether it recovered is not known.
    Cancelled,
    Steady,
    Restored,
    Gone,
    Fresh,
    Test,
    /// This ends `over_budget`.
    // The order of the variants is stored, so new ones go at the end.
    WithinBudget,
    /// Somebody has taken the alert on. Only teams' channels and pagers are told.
    Acknowledged,
    /// The acknowledgement was taken back, or has expired.
    Unacknowledged,
    /// The reader has come to be on call. `message` says for which team, and until when.
    OnCall,
}

impl Status {
    /// Whether the item speaks of an alert that was open at the time.
    pub fn is_open(self) -> bool {
        matches!(
            self,
            Self::Matched | Self::Changed | Self::Reminder | Self::Ongoing
        )
    }

    /// Whether the item closes what an earlier one began.
    pub fn is_ending(self) -> bool {
        matches!(
            self,
            Self::Cancelled
                | Self::Steady
                | Self::Restored
                | Self::Gone
                | Self::Fresh
                | Self::WithinBudget
        )
    }

    /// Whether the item says who answers for an alert, and nothing of its state.
    pub(crate) fn is_about_people(self) -> bool {
        matches!(
            self,
            Self::Acknowledged | Self::Unacknowledged | Self::OnCall
        )
    }

    /// Whether the item says how well xsieve can watch, and nothing of what is watched.
    pub(crate) fn is_about_watching(self) -> bool {
        let is_about_sight = matches!(
            self,
            Self::Warning | Self::Stale | Self::Cancelled | Self::Fresh
        );
        is_about_sight || self.is_about_budget()
    }

    pub(crate) fn is_about_budget(self) -> bool {
        matches!(self, Self::OverBudget | Self::WithinBudget)
    }
}

/// What a `warning` is about. Receivers must expect more.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "snake_case")]
#[schema(as = Problem)]
pub enum WarningKind {
    /// The view was deleted, or may no longer be read.
    View,
    /// The view's source fails, or its publications are refused.
    Data,
    /// A team's subscription no longer tells this channel.
    Subscription,
    /// Another of the user's channels fails, or was disabled.
    Channel,
    /// Earlier reports on this channel were not delivered.
    Missed,
}

impl WarningKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::View => "view",
            Self::Data => "data",
            Self::Subscription => "subscription",
            Self::Channel => "channel",
            Self::Missed => "missed",
        }
    }
}

/// A subscription, as it stood when the report was made.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct SubscriptionState {
    pub id: String,
    pub name: String,
    /// `matched` while it has an open alert, otherwise `unmatched`.
    pub state: String,
    pub open: u64,
    /// A link to what should be done about its alerts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runbook: Option<String>,
    /// Why it cannot see all of its data. Only given to people, where no open alert would read as
    /// all clear.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// Having no open alert says nothing good, as jobs leave the data however they ended. Only
    /// given to people.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schema(ignore)]
    pub is_about_jobs: bool,
}

impl SubscriptionState {
    /// The `state` of a subscription with this many open alerts.
    pub fn name_for(open: u64) -> &'static str {
        if open > 0 { "matched" } else { "unmatched" }
    }
}

/// How a channel wants the items of a report arranged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// There is one item for each key, in its present state.
    ForPeople,
    /// Every transition is listed, in order.
    Transitions,
    /// Every transition is listed, with a message for each subscription and for each trouble in
    /// watching it.
    Groups,
}
