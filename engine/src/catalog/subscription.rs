//! A subscription as it is stored, and with its expressions compiled.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use xsieve_filter::{Node, Options, XPath};

use super::stored_forms::StoredSubscription;
use super::subscription_spec::VIEW_SELECTOR_FIELD;
use super::{CatalogVersion, MessageTemplate, Owner, SubscriptionSpec, View, glob_matches};
use crate::codec::fingerprint;
use crate::patterns::{CompiledPattern, Pattern};
use crate::xpaths::compile_optional;
use crate::{Result, SubscriptionId, Time};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SubscriptionRecord {
    pub id: SubscriptionId,
    pub owner: Owner,
    #[serde(with = "StoredSubscription")]
    pub spec: SubscriptionSpec,
    /// The version of the catalog that last changed what it matches.
    pub since: CatalogVersion,
    pub created_at: Time,
}

/// The expressions are boxed, as most subscriptions have none of them and there may be a million.
#[derive(Debug)]
pub struct Subscription {
    pub record: SubscriptionRecord,
    pub(crate) key: Option<Box<XPath>>,
    pub(crate) watch: Option<Box<XPath>>,
    pub(crate) clear: Option<Box<XPath>>,
    pub(crate) message: Option<MessageTemplate>,
    view_selector: Option<Box<XPath>>,
    pattern: Option<Box<CompiledPattern>>,
    /// This fingerprint changes when keys would come to mean something else.
    pub(crate) rule: u32,
    plain: OnceLock<Option<Box<XPath>>>,
}

impl Subscription {
    /// Compiles all but `xpath`, which goes into a filter.
    pub fn new(record: SubscriptionRecord, options: &Options) -> Result<Self> {
        let spec = &record.spec;
        let options = spec.options(options);

        let selector = spec
            .terms
            .as_ref()
            .and_then(|terms| terms.view_selector.as_deref());
        let view_selector = compile_optional(VIEW_SELECTOR_FIELD, selector, &options)?;
        let pattern = match &spec.pattern {
            Some(pattern) => Some(pattern.compile(&options)?),
            None => None,
        };
        let key = compile_optional("key", spec.key.as_deref(), &options)?;
        let watch = compile_optional("watch", spec.watch.as_deref(), &options)?;
        let clear = compile_optional("clear", spec.clear.as_deref(), &options)?;
        let message = match &spec.message {
            Some(text) => Some(MessageTemplate::new(text, &options)?),
            None => None,
        };

        Ok(Self {
            key: key.map(Box::new),
            watch: watch.map(Box::new),
            clear: clear.map(Box::new),
            message,
            view_selector: view_selector.map(Box::new),
            pattern: pattern.map(Box::new),
            rule: spec.key.as_ref().map_or(0, fingerprint),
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

    pub fn pattern(&self) -> Option<(&Pattern, &CompiledPattern)> {
        self.spec().pattern.as_deref().zip(self.pattern.as_deref())
    }

    pub fn is_for_consumer(&self) -> bool {
        self.spec().terms.is_some()
    }

    /// Only a consumer's subscription can be paused, or end.
    pub fn is_active(&self, now: Time) -> bool {
        let Some(terms) = &self.spec().terms else {
            return true;
        };
        !terms.paused && terms.ends_at.is_none_or(|end| end > now)
    }

    /// Whether it is to hear of this view now.
    pub fn is_about(&self, view: &View, now: Time) -> bool {
        let covers_view = self.pattern.is_some() || glob_matches(&self.spec().view, view.name());
        covers_view && self.is_active(now) && self.selector_allows(view)
    }

    fn selector_allows(&self, view: &View) -> bool {
        let Some(selector) = &self.view_selector else {
            return true;
        };
        let path_document = view.path_document();
        selector.on(path_document).boolean(Node::ROOT) == Ok(true)
    }

    /// The subscription's `xpath` by itself, outside any filter. It is compiled when an alert first
    /// needs the values that it tested.
    pub fn plain(&self, options: &Options) -> Option<&XPath> {
        let compile = || {
            let spec = self.spec();
            let xpath = XPath::with_options(&spec.xpath, &spec.options(options)).ok()?;
            Some(Box::new(xpath))
        };
        self.plain.get_or_init(compile).as_deref()
    }
}
