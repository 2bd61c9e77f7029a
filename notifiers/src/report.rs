//! What is sent. A report's JSON is the body of a webhook, and so part of the public interface.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_engine::reports::{Figures, Labels};
use xsieve_engine::{Severity, Status, SubscriptionState, WarningKind};

#[derive(Clone, Debug)]
pub enum Message {
    Report(Report),
    AccountEmail(AccountEmail),
}

/// A message about the account, with one link to follow. It is also the context of its templates.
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
    #[serde(rename = "sign_in")]
    SignIn,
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
    /// This breaks `omitted` down, with a count for each subscription and status.
    #[serde(skip)]
    pub omitted_by_subscription: Vec<(SubscriptionState, Status, u64)>,
    /// Someone asked for it to be sent again, so it may be long out of date.
    #[serde(skip)]
    pub is_replay: bool,
    /// Times are shown to people in this zone.
    #[serde(skip)]
    pub timezone: String,
    #[serde(skip)]
    pub acknowledge_url: Option<String>,
    #[serde(skip)]
    pub unsubscribe_url: Option<String>,
    #[serde(skip)]
    pub opt_outs: Vec<OptOut>,
}

/// A link by which the reader leaves a subscription that somebody else made for all owners.
#[derive(Clone, Debug, Serialize)]
pub struct OptOut {
    pub subscription: String,
    pub url: String,
}

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct Item {
    pub alert: Option<String>,
    pub status: Status,
    /// It is `warning` for an item that is about no alert.
    pub severity: Severity,
    /// For a `changed` that tells of a rise or a fall, the severity that was last told.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_severity: Option<Severity>,
    pub subscription: SubscriptionState,
    pub view: Option<String>,
    pub scope: Option<String>,
    pub key: Option<String>,
    /// What the view's `host` gives for the record, or else the scope unless that has no name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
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
    /// Who has taken the alert on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acknowledged_by: Option<String>,
    /// The alert's page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(skip)]
    pub acknowledge_url: Option<String>,
    /// The reader of a chat writes this after `ack`.
    #[serde(skip)]
    pub code: Option<String>,
    #[serde(skip)]
    pub labels: Labels,
    #[serde(skip)]
    pub figures: Arc<Figures>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Reading {
    pub name: String,
    pub value: String,
}
