//! How the settings of views, subscriptions, channels and users are written in the store.
//!
//! Each of those has three forms, so that each can change alone:
//!
//! | Form | For a view | It may change |
//! |---|---|---|
//! | The body of a request | the attributes on [`ViewSpec`] | only by growing |
//! | Stored | [`StoredView`], inside a `ViewRecord` | only by a field that has a default |
//! | In memory, compiled | `View` | freely |
//!
//! serde's `remote` makes the compiler check that a form here has every field. The small values
//! inside, such as a pattern or a duration, are written alike in a request and in the store.
//!
//! A field that a newer node has stored is refused, so that this one cannot write the entity back
//! without it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use xsieve_formats::{Columns, Decimal, Dialect, Format, Mode, Quote};

use super::{
    ChannelSpec, ConsumerTerms, Escalation, Flapping, Notify, Profile, SubscriptionAudience,
    SubscriptionKind, SubscriptionSpec, Unless, ViewSpec,
};
use crate::calendar::{QuietHours, Schedule, Zone};
use crate::patterns::Pattern;
use crate::{ChannelId, Severity, Span};

#[derive(Serialize, Deserialize)]
#[serde(
    remote = "ViewSpec",
    default = "ViewSpec::default",
    deny_unknown_fields
)]
pub(super) struct StoredView {
    description: Option<String>,
    recipe: Option<String>,
    mode: Mode,
    split: Option<String>,
    key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    host: Option<String>,
    remove: Option<String>,
    resolved: Option<String>,
    replaces: Option<String>,
    expires: Option<String>,
    refuse: Option<String>,
    unknown: Option<String>,
    message: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    fields: BTreeMap<String, String>,
    namespaces: BTreeMap<String, String>,
    format: Option<Format>,
    encoding: Option<String>,
    delimiter: Option<char>,
    decimal: Option<Decimal>,
    header: Option<usize>,
    columns: Option<Columns>,
    quote: Option<Quote>,
    dialect: Option<Dialect>,
    stale_after: Option<Span>,
    expire_after: Option<Span>,
    keep_missing: Option<Span>,
    cancel_when_gone: bool,
    require_scope: bool,
    replace_illegal_characters: bool,
    #[serde(rename = "topic_namespace")]
    path_namespace: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    belongs_to: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    good_outcome: Option<String>,
    readers: Option<Vec<String>>,
    writers: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "SubscriptionSpec", deny_unknown_fields)]
pub(super) struct StoredSubscription {
    #[serde(default)]
    kind: SubscriptionKind,
    name: String,
    view: String,
    xpath: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pattern: Option<Box<Pattern>>,
    channels: Vec<ChannelId>,
    team: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    audience: Option<SubscriptionAudience>,
    #[serde(default)]
    namespaces: BTreeMap<String, String>,
    #[serde(default)]
    strict: bool,
    scopes: Option<String>,
    notify: Vec<Notify>,
    key: Option<String>,
    watch: Option<String>,
    clear: Option<String>,
    message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    severity: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    critical_when: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    runbook: Option<String>,
    remind_after: Option<Span>,
    #[serde(rename = "for")]
    lasting: Option<Span>,
    flapping: Option<Flapping>,
    #[serde(default)]
    escalate: Vec<Escalation>,
    unless: Option<Unless>,
    interval: Option<Span>,
    schedule: Option<Schedule>,
    #[serde(default)]
    list_open: bool,
    #[serde(rename = "soap", skip_serializing_if = "Option::is_none")]
    terms: Option<Box<ConsumerTerms>>,
    builder: Option<Box<serde_json::Value>>,
}

#[derive(Serialize, Deserialize)]
#[serde(
    remote = "ChannelSpec",
    default = "ChannelSpec::default",
    deny_unknown_fields
)]
pub(super) struct StoredChannel {
    kind: String,
    address: String,
    name: Option<String>,
    team: Option<String>,
    format: Option<String>,
    token: Option<String>,
    headers: BTreeMap<String, String>,
    body: Option<String>,
    content_type: Option<String>,
    max_items: Option<u32>,
    events: Option<bool>,
    min_severity: Option<Severity>,
    on_call: bool,
    disabled: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Profile", default = "Profile::default", deny_unknown_fields)]
pub(super) struct StoredProfile {
    interval: Span,
    schedule: Option<Schedule>,
    timezone: Zone,
    quiet_hours: Option<QuietHours>,
    list_open: bool,
    critical_waits: bool,
}
