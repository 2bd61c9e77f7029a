//! Subscriptions and their options.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;
use xsieve_filter::{Options, XPath};

use super::message::MessageTemplate;
use super::{Owner, View, ViewPath, compile, glob_matches, with_namespaces};
use crate::calendar::Schedule;
use crate::patterns::{Compiled, Pattern};
use crate::{ChannelId, Result, Same, Span, SubscriptionId, Time};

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

impl ConsumerTerms {
    pub(super) fn end(&self) -> i64 {
        self.ends_at.map_or(i64::MAX, |time| time.0)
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
    #[serde(default)]
    pub channels: Vec<ChannelId>,
    /// The team that owns it, instead of the user.
    pub team: Option<String>,
    #[serde(default)]
    pub namespaces: BTreeMap<String, String>,
    /// A name without a prefix matches only names in no namespace.
    #[serde(default)]
    pub strict: bool,
    /// A scope's name, or a glob.
    pub scopes: Option<String>,
    #[serde(default = "everything")]
    pub notify: Vec<Notify>,
    /// Evaluated on each selected node and added to the record's key.
    pub key: Option<String>,
    /// Evaluated on the record; a new value is told as `changed`.
    pub watch: Option<String>,
    /// Evaluated on the record; an alert that no longer matches stays open until this is true.
    pub clear: Option<String>,
    /// One line for people, with `{XPath}` evaluated on the record.
    pub message: Option<String>,
    /// Repeat an unacknowledged alert this often; null for never.
    #[serde(default = "four_hours")]
    pub remind_after: Option<Span>,
    /// Tell only of a match that has lasted this long.
    #[serde(rename = "for")]
    pub lasting: Option<Span>,
    /// `true` or `{}` for the defaults.
    #[serde(default, deserialize_with = "flapping")]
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
    /// broker reads only its `name`, to know an automatic name.
    #[schema(value_type = Option<Object>)]
    pub builder: Option<Box<serde_json::Value>>,
}

fn everything() -> Vec<Notify> {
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

fn flapping<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Flapping>, D::Error> {
    match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::Bool(on) => Ok(on.then(Flapping::default)),
        other => serde_json::from_value(other).map_err(serde::de::Error::custom),
    }
}

impl SubscriptionSpec {
    pub fn options(&self, base: &Options) -> Options {
        with_namespaces(base, &self.namespaces).strict_namespaces(self.strict)
    }

    pub fn covers(&self, view: &str, scope: &str) -> bool {
        glob_matches(&self.view, view) && self.covers_scope(scope)
    }

    pub fn covers_scope(&self, scope: &str) -> bool {
        self.scopes
            .as_deref()
            .is_none_or(|pattern| glob_matches(pattern, scope))
    }

    pub fn all_channels(&self) -> impl Iterator<Item = ChannelId> {
        self.channels
            .iter()
            .chain(self.escalate.iter().flat_map(|level| &level.channels))
            .copied()
    }

    /// At any level of escalation.
    pub fn has_channel(&self, channel: ChannelId) -> bool {
        self.all_channels().any(|id| id == channel)
    }

    /// The other subscriptions that it names.
    pub fn references(&self) -> impl Iterator<Item = SubscriptionId> {
        self.unless
            .iter()
            .map(|unless| unless.subscription)
            .chain(self.events())
    }

    /// The subscriptions that its pattern uses.
    pub fn events(&self) -> impl Iterator<Item = SubscriptionId> {
        self.pattern
            .iter()
            .flat_map(|pattern| pattern.events.values())
            .map(|event| event.subscription)
    }

    pub fn has_own_frequency(&self) -> bool {
        self.interval.is_some() || self.schedule.is_some()
    }

    /// Whether both open and close the same alerts.
    pub fn matches_like(&self, other: &Self) -> bool {
        let what = |spec: &Self| {
            serde_json::json!([
                spec.view,
                spec.scopes,
                spec.xpath,
                spec.namespaces,
                spec.strict,
                spec.key,
                spec.watch,
                spec.clear,
                spec.pattern
            ])
        };
        what(self) == what(other)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SubscriptionRecord {
    pub id: SubscriptionId,
    pub owner: Owner,
    pub spec: SubscriptionSpec,
    /// The version of the catalog that last changed what it matches.
    pub since: i64,
    pub created_at: Time,
}

/// The expressions are boxed, as most subscriptions have none of them and there may be a million.
#[derive(Debug)]
pub struct Subscription {
    pub record: SubscriptionRecord,
    pub key: Option<Box<XPath>>,
    pub watch: Option<Box<XPath>>,
    pub clear: Option<Box<XPath>>,
    pub message: Option<MessageTemplate>,
    view_selector: Option<Box<XPath>>,
    pattern: Option<Box<Compiled>>,
    /// Changes when keys would come to mean something else.
    pub rule: u32,
    plain: OnceLock<Option<Box<XPath>>>,
}

impl Subscription {
    /// Compiles all but `xpath`, which goes into a filter.
    pub fn new(record: SubscriptionRecord, options: &Options) -> Result<Self> {
        let spec = &record.spec;
        let options = spec.options(options);
        let optional = |field, text: &Option<String>| {
            text.as_deref()
                .map(|text| compile(field, text, &options).map(Box::new))
                .transpose()
        };
        let view_selector = spec
            .terms
            .as_ref()
            .and_then(|terms| terms.view_selector.clone());
        Ok(Self {
            view_selector: optional("topics", &view_selector)?,
            pattern: spec
                .pattern
                .as_ref()
                .map(|pattern| pattern.compile(&options).map(Box::new))
                .transpose()?,
            key: optional("key", &spec.key)?,
            watch: optional("watch", &spec.watch)?,
            clear: optional("clear", &spec.clear)?,
            message: spec
                .message
                .as_deref()
                .map(|text| MessageTemplate::new(text, &options))
                .transpose()?,
            rule: spec.key.as_ref().map_or(0, super::fingerprint),
            plain: OnceLock::new(),
            record,
        })
    }

    pub fn id(&self) -> SubscriptionId {
        self.record.id
    }

    pub fn spec(&self) -> &SubscriptionSpec {
        &self.record.spec
    }

    pub fn pattern(&self) -> Option<(&Pattern, &Compiled)> {
        self.spec().pattern.as_deref().zip(self.pattern.as_deref())
    }

    pub fn is_active(&self, now: Time) -> bool {
        self.spec()
            .terms
            .as_ref()
            .is_none_or(|terms| !terms.paused && terms.ends_at.is_none_or(|end| end > now))
    }

    /// Whether it is to hear of this view now.
    pub fn is_about(&self, view: &View, now: Time) -> bool {
        let is_selected = |view_selector: &XPath| {
            view_selector
                .on(&view.path().1)
                .boolean(xsieve_filter::Node::ROOT)
                == Ok(true)
        };
        (self.pattern.is_some() || glob_matches(&self.spec().view, view.name()))
            && self.is_active(now)
            && self.view_selector.as_deref().is_none_or(is_selected)
    }

    /// `xpath` alone, compiled when an alert first needs the values that it tested.
    pub fn plain(&self, options: &Options) -> Option<&XPath> {
        let compile = || {
            XPath::with_options(&self.spec().xpath, &self.spec().options(options))
                .ok()
                .map(Box::new)
        };
        self.plain.get_or_init(compile).as_deref()
    }
}
