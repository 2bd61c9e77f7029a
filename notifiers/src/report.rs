//! What is sent. A report's JSON is the body of a webhook, and so part of the public interface.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug)]
pub enum Message {
    Report(Report),
    AccountEmail(AccountEmail),
}

/// A message about the account, with one link to follow.
#[derive(Clone, Debug, Serialize)]
pub struct AccountEmail {
    pub id: String,
    pub purpose: Purpose,
    pub user: String,
    pub link: String,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    Confirm,
    Reset,
}

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct Report {
    /// The same in every attempt.
    pub id: String,
    pub user: String,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    pub items: Vec<Item>,
    /// How many items of each status were left out, beyond the channel's `max_items`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub omitted: BTreeMap<Status, u64>,
    /// The page that lists the user's alerts.
    pub link: String,
    /// From 1.
    pub part: u32,
    pub parts: u32,
    #[serde(skip)]
    pub omitted_by_subscription: Vec<(SubscriptionState, Status, u64)>,
    /// Someone asked for it to be sent again, so it may be long out of date.
    #[serde(skip)]
    pub is_replay: bool,
    #[serde(skip)]
    pub timezone: String,
    #[serde(skip)]
    pub acknowledge_url: Option<String>,
    #[serde(skip)]
    pub unsubscribe_url: Option<String>,
}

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
            Self::Cancelled | Self::Steady | Self::Restored | Self::Gone | Self::Fresh
        )
    }

    /// Whether the item says how well xsieve can watch, and nothing of what is watched.
    pub fn is_about_watching(self) -> bool {
        matches!(
            self,
            Self::Warning | Self::Stale | Self::OverBudget | Self::Cancelled | Self::Fresh
        )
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

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct Item {
    pub alert: Option<String>,
    pub status: Status,
    pub subscription: SubscriptionState,
    pub view: Option<String>,
    pub scope: Option<String>,
    pub key: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    /// The record inside its ancestors, as XML.
    #[schema(value_type = Option<String>)]
    pub event: Option<Arc<str>>,
    /// The values that the subscription tested.
    pub values: Vec<Reading>,
    /// What `values` were when the alert opened, if they have changed since.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub opening_values: Vec<Reading>,
    /// For `warning`, and for the `fresh` that ends one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<WarningKind>,
    /// The item stands for several, as the key both matched and stopped matching since the last
    /// report.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub came_and_went: bool,
    /// The alert had ended by then, which `steady` and a match in a stream do not show.
    #[serde(skip)]
    pub is_over: bool,
    /// The subscription's `message`, filled in; or xsieve's own words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The value of the subscription's `watch`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// For `changed`, the value that was last told.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub opened_at: Option<Timestamp>,
    /// Told on this channel because nobody acknowledged it in time.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub escalated: bool,
    /// The alert's page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(skip)]
    pub acknowledge_url: Option<String>,
    /// What to write after `ack` in a chat.
    #[serde(skip)]
    pub code: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Reading {
    pub name: String,
    pub value: String,
}

/// A subscription, as it stood when the report was made.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct SubscriptionState {
    pub id: String,
    pub name: String,
    /// `matched` while it has an open alert, otherwise `unmatched`.
    pub state: String,
    pub open: u64,
    /// Why it cannot see all of its data. Only given to people, where no open alert would read as
    /// all clear.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}
