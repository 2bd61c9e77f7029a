//! A subscription's options, as its owner gives them.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;
use xsieve_filter::Options;

use super::ViewPath;
use crate::calendar::Schedule;
use crate::patterns::Pattern;
use crate::xpaths::with_namespaces;
use crate::{ChannelId, Result, Same, Severity, Span, SubscriptionId, Time, from_json};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum SubscriptionKind {
    #[default]
    Xpath,
    /// Combines other subscriptions' events.
    Pattern,
    /// A program made it through a protocol, and is sent each record by itself.
    #[serde(rename = "wsn")]
    Consumer,
}

/// Who is told, if not whoever made the subscription.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = Audience)]
pub enum SubscriptionAudience {
    /// Whoever the record belongs to, by the view's `belongs_to`.
    Owners,
}

/// What a consumer can ask for beside the usual options: which views it hears of, a pause, and an
/// end. A subscription with terms is told record by record, and not in reports.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Soap)]
pub struct ConsumerTerms {
    /// The path of its view, if it has just one.
    #[serde(rename = "topic")]
    pub view_path: Option<ViewPath>,
    /// Otherwise an XPath that is true of its views' paths. With neither, it has all views.
    #[serde(rename = "topics")]
    pub view_selector: Option<String>,
    pub paused: bool,
    pub ends_at: Option<Time>,
}

/// The serde name of [`ConsumerTerms::view_selector`], by which an error calls it.
pub(super) const VIEW_SELECTOR_FIELD: &str = "topics";

impl ConsumerTerms {
    /// Terms without an end sort after all others.
    pub(super) fn end(&self) -> Time {
        self.ends_at.unwrap_or(Time(i64::MAX))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Notify {
    Matched,
    Restored,
    Gone,
    Changed,
    /// And `fresh`.
    Stale,
}

/// Tell once that an alert keeps coming and going, instead of each time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Flapping {
    /// It is flapping at this many openings and endings…
    pub changes: u8,
    /// …within this time…
    pub within: Span,
    /// …and steady again after this long without one.
    pub steady_after: Span,
}

impl Default for Flapping {
    fn default() -> Self {
        Self {
            changes: 6,
            within: Span::minutes(30),
            steady_after: Span::minutes(15),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Escalation {
    /// From when the alert was first told.
    pub after: Span,
    pub channels: Vec<ChannelId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Unless {
    pub subscription: SubscriptionId,
    /// What its alert must have in common with ours.
    #[serde(default)]
    pub same: Vec<Same>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SubscriptionSpec {
    #[serde(default)]
    pub kind: SubscriptionKind,
    pub name: String,
    /// A view's name, or a glob, which also covers views made later.
    #[serde(default)]
    pub view: String,
    #[serde(default)]
    pub xpath: String,
    /// Instead of `view` and `xpath`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<Box<Pattern>>,
    /// For a team with a rotation, `@on-call` and `@next-on-call` can stand here and in `escalate`.
    #[serde(default)]
    pub channels: Vec<ChannelId>,
    /// The team that owns it, instead of the user.
    pub team: Option<String>,
    /// With `owners`, each alert is told to whoever its record belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audience: Option<SubscriptionAudience>,
    #[serde(default)]
    pub namespaces: BTreeMap<String, String>,
    /// A name without a prefix matches only names in no namespace.
    #[serde(default)]
    pub strict: bool,
    /// A scope's name, or a glob.
    pub scopes: Option<String>,
    #[serde(default = "every_notification")]
    pub notify: Vec<Notify>,
    /// Evaluated on each selected node and added to the record's key.
    pub key: Option<String>,
    /// Evaluated on the record; a new value is told as `changed`.
    pub watch: Option<String>,
    /// Evaluated on the record; an alert that no longer matches stays open until this is true.
    pub clear: Option<String>,
    /// One line for people, with `{XPath}` evaluated on the record.
    pub message: Option<String>,
    /// `info`, `warning` or `critical`, or an XPath on the record that gives one. It is `warning` by
    /// default.
    pub severity: Option<String>,
    /// Evaluated on the record; an alert is critical while this is true.
    pub critical_when: Option<String>,
    /// A link to what should be done, which every report gives.
    pub runbook: Option<String>,
    /// Repeat an unacknowledged alert this often; null for never.
    #[serde(default = "four_hours", deserialize_with = "Span::or_never")]
    pub remind_after: Option<Span>,
    /// Tell only of a match that has lasted this long.
    #[serde(rename = "for", default, deserialize_with = "Span::or_at_once")]
    pub lasting: Option<Span>,
    /// `true` or `{}` for the defaults.
    #[serde(default, deserialize_with = "read_flapping")]
    pub flapping: Option<Flapping>,
    /// Further channels, while the alert stays unacknowledged.
    #[serde(default)]
    pub escalate: Vec<Escalation>,
    /// Hold back while another subscription is matched.
    pub unless: Option<Unless>,
    /// With this or `schedule`, the subscription has reports of its own.
    pub interval: Option<Span>,
    pub schedule: Option<Schedule>,
    /// A scheduled report also lists every alert that is still open.
    #[serde(default)]
    pub list_open: bool,
    /// Only a consumer's subscription has this, and it can only be read.
    #[serde(rename = "soap", skip_serializing_if = "Option::is_none")]
    pub terms: Option<Box<ConsumerTerms>>,
    /// Kept for the editor that wrote `xpath` and `clear`, so that it can show them again. The
    /// broker reads only its `name` and `message`, to know those that are automatic.
    #[schema(value_type = Option<Object>)]
    pub builder: Option<Box<serde_json::Value>>,
}

fn every_notification() -> Vec<Notify> {
    vec![
        Notify::Matched,
        Notify::Restored,
        Notify::Gone,
        Notify::Changed,
        Notify::Stale,
    ]
}

fn four_hours() -> Option<Span> {
    Some(Span::hours(4))
}

fn read_flapping<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Flapping>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Bool(true) => Ok(Some(Flapping::default())),
        Value::Bool(false) => Ok(None),
        other => serde_json::from_value(other).map_err(serde::de::Error::custom),
    }
}

impl SubscriptionSpec {
    /// It has no channel yet. A consumer is told of each record at once, and of nothing else.
    pub fn for_consumer(
        name: String,
        xpath: String,
        namespaces: BTreeMap<String, String>,
        terms: ConsumerTerms,
    ) -> Result<Self> {
        let view = match &terms.view_path {
            Some(path) => path.view_name(),
            None => "*".into(),
        };
        // `watch` has a record that goes on matching sent again when its text changes.
        let mut spec: Self = from_json(json!({
            "name": name,
            "view": view,
            "xpath": xpath,
            "namespaces": namespaces,
            "strict": true,
            "notify": ["matched", "changed"],
            "watch": ".",
            "remind_after": null,
            "interval": "0s",
        }))?;
        spec.kind = SubscriptionKind::Consumer;
        spec.terms = Some(Box::new(terms));
        Ok(spec)
    }

    pub fn options(&self, base: &Options) -> Options {
        with_namespaces(base, &self.namespaces).strict_namespaces(self.strict)
    }

    /// Its own channels, and those of every level of escalation.
    pub fn all_channels(&self) -> impl Iterator<Item = ChannelId> {
        channels_of_all_levels(&self.channels, &self.escalate)
    }

    /// Whether both open and close the same alerts.
    pub fn matches_like(&self, other: &Self) -> bool {
        self.view == other.view
            && self.scopes == other.scopes
            && self.xpath == other.xpath
            && self.namespaces == other.namespaces
            && self.strict == other.strict
            && self.key == other.key
            && self.watch == other.watch
            && self.clear == other.clear
            && self.pattern == other.pattern
            && self.critical_when == other.critical_when
            && self.severity_expression() == other.severity_expression()
    }

    /// Its `severity`, if that must be read from the records.
    fn severity_expression(&self) -> Option<&str> {
        let text = self.severity.as_deref()?;
        let is_constant = Severity::named(text).is_some() && self.critical_when.is_none();
        (!is_constant).then_some(text)
    }
}

pub(super) fn channels_of_all_levels<'a>(
    first: &'a [ChannelId],
    escalations: &'a [Escalation],
) -> impl Iterator<Item = ChannelId> {
    let of_escalations = escalations.iter().flat_map(|level| &level.channels);
    first.iter().chain(of_escalations).copied()
}
