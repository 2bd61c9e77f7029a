//! A subscription's policy: all of it but its name and its expression.
//!
//! An owner's subscriptions mostly differ in nothing else, so they share one policy. That is what
//! lets a broker hold a million of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use sha2::{Digest, Sha256};
use xsieve_filter::{Node, Options, Trend, XPath};

use super::footprints::MemoryShare;
use super::glob::glob_allows;
use super::subscription_spec::{VIEW_SELECTOR_FIELD, channels_of_all_levels};
use super::{
    ConsumerTerms, Escalation, Flapping, MessageTemplate, Notify, SeverityRule,
    SubscriptionAudience, SubscriptionKind, SubscriptionSpec, Unless, View, glob_matches,
};
use crate::calendar::Schedule;
use crate::codec::{fingerprint, to_json};
use crate::patterns::{CompiledPattern, Pattern};
use crate::xpaths::compile_optional;
use crate::{ChannelId, Result, Severity, Span, SubscriptionId, Time};

/// [`SubscriptionSpec`] explains the fields.
#[derive(Debug)]
pub struct Policy {
    pub kind: SubscriptionKind,
    pub view: String,
    pub pattern: Option<Box<Pattern>>,
    pub channels: Vec<ChannelId>,
    team: Option<String>,
    pub(super) audience: Option<SubscriptionAudience>,
    namespaces: BTreeMap<String, String>,
    strict: bool,
    pub scopes: Option<String>,
    pub notify: Vec<Notify>,
    pub remind_after: Option<Span>,
    pub lasting: Option<Span>,
    pub flapping: Option<Flapping>,
    pub escalate: Vec<Escalation>,
    pub unless: Option<Unless>,
    pub interval: Option<Span>,
    pub schedule: Option<Schedule>,
    pub list_open: bool,
    pub terms: Option<Box<ConsumerTerms>>,
    pub runbook: Option<String>,
    pub(crate) key: Option<Box<XPath>>,
    pub(crate) watch: Option<Box<XPath>>,
    pub(crate) clear: Option<Box<XPath>>,
    pub(crate) message: Option<MessageTemplate>,
    pub(crate) severity: Option<SeverityRule>,
    pub(crate) critical_when: Option<Box<XPath>>,
    message_text: Option<String>,
    view_selector: Option<Box<XPath>>,
    pub(super) compiled_pattern: Option<Box<CompiledPattern>>,
    /// This fingerprint changes when keys would come to mean something else.
    pub(crate) rule: u32,
    pub(super) digest: PolicyDigest,
    /// It keeps about this much memory.
    bytes: usize,
}

type PolicyDigest = [u8; 32];

impl Policy {
    fn new(spec: SubscriptionSpec, digest: PolicyDigest, options: &Options) -> Result<Self> {
        let options = spec.options(options);
        let compile = |field, text: Option<&str>| -> Result<_> {
            Ok(compile_optional(field, text, &options)?.map(Box::new))
        };
        let terms = spec.terms.as_ref();
        let selector = terms.and_then(|terms| terms.view_selector.as_deref());
        let view_selector = compile(VIEW_SELECTOR_FIELD, selector)?;
        let compiled_pattern = match &spec.pattern {
            Some(pattern) => Some(Box::new(pattern.compile(&options)?)),
            None => None,
        };
        let key = compile("key", spec.key.as_deref())?;
        // A pattern has no records to follow.
        let over_time = options.clone().functions_of_time(spec.pattern.is_none());
        let watch = compile_optional("watch", spec.watch.as_deref(), &over_time)?.map(Box::new);
        let clear = compile_optional("clear", spec.clear.as_deref(), &over_time)?.map(Box::new);
        let message = match &spec.message {
            Some(text) => Some(MessageTemplate::new("message", text, &over_time)?),
            None => None,
        };

        let severity = spec
            .severity
            .as_deref()
            .map(|text| SeverityRule::new(text, &over_time))
            .transpose()?;
        let critical_when =
            compile_optional("critical_when", spec.critical_when.as_deref(), &over_time)?;

        let mut policy = Self {
            rule: spec.key.as_ref().map_or(0, fingerprint),
            kind: spec.kind,
            view: spec.view,
            pattern: spec.pattern,
            channels: spec.channels,
            team: spec.team,
            audience: spec.audience,
            namespaces: spec.namespaces,
            strict: spec.strict,
            scopes: spec.scopes,
            notify: spec.notify,
            remind_after: spec.remind_after,
            lasting: spec.lasting,
            flapping: spec.flapping,
            escalate: spec.escalate,
            unless: spec.unless,
            interval: spec.interval,
            schedule: spec.schedule,
            list_open: spec.list_open,
            terms: spec.terms,
            message_text: spec.message,
            runbook: spec.runbook,
            severity,
            critical_when: critical_when.map(Box::new),
            key,
            watch,
            clear,
            message,
            view_selector,
            compiled_pattern,
            digest,
            bytes: size_of::<Self>(),
        };
        policy.bytes += policy
            .expressions()
            .map(XPath::compiled_bytes)
            .sum::<usize>();
        Ok(policy)
    }

    fn expressions(&self) -> impl Iterator<Item = &XPath> {
        let single = [
            &self.key,
            &self.watch,
            &self.clear,
            &self.critical_when,
            &self.view_selector,
        ];
        let severity = self.severity.as_ref().and_then(SeverityRule::expression);
        let placeholders = self.message.iter().flat_map(MessageTemplate::placeholders);
        let pattern_keys = self
            .compiled_pattern
            .iter()
            .flat_map(|pattern| pattern.keys.values());
        single
            .into_iter()
            .filter_map(Option::as_deref)
            .chain(severity)
            .chain(placeholders)
            .chain(pattern_keys)
    }

    /// The calls of functions of time in its expressions.
    pub(super) fn calls(&self) -> impl Iterator<Item = Arc<Trend>> {
        self.expressions().flat_map(XPath::trends)
    }

    pub(super) fn memory(&self) -> MemoryShare {
        MemoryShare {
            shared_as: self.digest.first_chunk().copied().map(u64::from_le_bytes),
            bytes: self.bytes,
        }
    }

    /// The options of a subscription that has this policy, and as yet no name or expression.
    pub(super) fn to_spec(&self) -> SubscriptionSpec {
        let text_of = |xpath: &Option<Box<XPath>>| xpath.as_ref().map(ToString::to_string);
        SubscriptionSpec {
            name: String::new(),
            xpath: String::new(),
            builder: None,
            kind: self.kind,
            view: self.view.clone(),
            pattern: self.pattern.clone(),
            channels: self.channels.clone(),
            team: self.team.clone(),
            audience: self.audience,
            namespaces: self.namespaces.clone(),
            strict: self.strict,
            scopes: self.scopes.clone(),
            notify: self.notify.clone(),
            key: text_of(&self.key),
            watch: text_of(&self.watch),
            clear: text_of(&self.clear),
            message: self.message_text.clone(),
            severity: self.severity.as_ref().map(SeverityRule::to_text),
            critical_when: text_of(&self.critical_when),
            runbook: self.runbook.clone(),
            remind_after: self.remind_after,
            lasting: self.lasting,
            flapping: self.flapping,
            escalate: self.escalate.clone(),
            unless: self.unless.clone(),
            interval: self.interval,
            schedule: self.schedule.clone(),
            list_open: self.list_open,
            terms: self.terms.clone(),
        }
    }

    /// The options for its `xpath`.
    pub(super) fn options(&self, base: &Options) -> Options {
        crate::with_namespaces(base, &self.namespaces)
            .strict_namespaces(self.strict)
            .functions_of_time(true)
    }

    pub fn covers(&self, view: &str, scope: &str) -> bool {
        glob_matches(&self.view, view) && self.covers_scope(scope)
    }

    pub fn covers_scope(&self, scope: &str) -> bool {
        glob_allows(self.scopes.as_deref(), scope)
    }

    /// Only a consumer's subscription can be paused, or end.
    pub fn is_active(&self, now: Time) -> bool {
        let Some(terms) = &self.terms else {
            return true;
        };
        !terms.paused && terms.ends_at.is_none_or(|end| end > now)
    }

    /// Whether it is to hear of this view now.
    pub fn is_about(&self, view: &View, now: Time) -> bool {
        let covers_view = self.pattern.is_some() || glob_matches(&self.view, view.name());
        covers_view && self.is_active(now) && self.selector_allows(view)
    }

    fn selector_allows(&self, view: &View) -> bool {
        let Some(selector) = &self.view_selector else {
            return true;
        };
        let path_document = view.path_document();
        selector.on(path_document).boolean(Node::ROOT) == Ok(true)
    }

    /// Its own channels, and those of every level of escalation.
    pub fn all_channels(&self) -> impl Iterator<Item = ChannelId> {
        channels_of_all_levels(&self.channels, &self.escalate)
    }

    /// Whether it tells the channel, at any level of escalation.
    pub fn has_channel(&self, channel: ChannelId) -> bool {
        self.all_channels().any(|id| id == channel)
    }

    /// Whether it tells whoever is on call, or the next one.
    pub fn names_a_duty(&self) -> bool {
        self.all_channels().any(ChannelId::is_duty)
    }

    /// The other subscriptions that it names.
    pub fn references(&self) -> impl Iterator<Item = SubscriptionId> {
        let inhibitor = self.unless.iter().map(|unless| unless.subscription);
        inhibitor.chain(self.events())
    }

    /// The subscriptions that its pattern uses.
    pub fn events(&self) -> impl Iterator<Item = SubscriptionId> {
        self.pattern.iter().flat_map(|pattern| pattern.used())
    }

    pub fn critical_when(&self) -> Option<&XPath> {
        self.critical_when.as_deref()
    }

    /// The severity of all its alerts, unless that depends on their records.
    pub fn constant_severity(&self) -> Option<Severity> {
        if self.critical_when.is_some() {
            return None;
        }
        match self.severity {
            None => Some(Severity::default()),
            Some(SeverityRule::Fixed(severity)) => Some(severity),
            Some(SeverityRule::OfRecord(_)) => None,
        }
    }

    pub fn highest_severity(&self) -> Severity {
        self.constant_severity().unwrap_or(Severity::Critical)
    }

    pub fn has_own_key(&self) -> bool {
        self.key.is_some()
    }

    pub(crate) fn has_own_frequency(&self) -> bool {
        self.interval.is_some() || self.schedule.is_some()
    }
}

/// One copy of each policy that is in use.
#[derive(Clone, Default)]
pub(super) struct Policies(imbl::HashMap<PolicyDigest, SharedPolicy>);

#[derive(Clone)]
struct SharedPolicy {
    policy: Arc<Policy>,
    uses: usize,
}

impl Policies {
    /// `spec` must have lost its name, its expression and its `builder`.
    pub fn share(&mut self, spec: SubscriptionSpec, options: &Options) -> Result<Arc<Policy>> {
        let digest = Sha256::digest(to_json(&spec)).into();
        if let Some(shared) = self.0.get_mut(&digest) {
            shared.uses += 1;
            return Ok(shared.policy.clone());
        }

        let policy = Arc::new(Policy::new(spec, digest, options)?);
        let shared = SharedPolicy {
            policy: policy.clone(),
            uses: 1,
        };
        self.0.insert(digest, shared);
        Ok(policy)
    }

    pub fn release(&mut self, policy: &Policy) {
        let Some(shared) = self.0.get_mut(&policy.digest) else {
            return;
        };
        shared.uses -= 1;
        if shared.uses == 0 {
            self.0.remove(&policy.digest);
        }
    }
}
