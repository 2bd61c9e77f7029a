//! Composite events, with Snoop's operators and contexts.
//!
//! A scope update commits the [`Signal`]s that patterns wait for to a queue, together with the
//! publication that caused them. The broker takes them from there through the [`detector`], and
//! commits its state and its alerts together.

pub mod detector;
mod expression;
mod signal;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_filter::{Options, XPath};

pub use expression::Expression;
pub use signal::{Signal, TitledSignal};

use crate::xpaths::compile;
use crate::{Error, Result, Same, Span, SubscriptionId, require};

/// Which initiators a terminator pairs with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum PatternContext {
    /// The newest, which stays until it is replaced.
    Recent,
    /// The oldest unused one.
    #[default]
    Chronicle,
    /// Every open one, in a detection each.
    Continuous,
    /// All of them, in one detection.
    Cumulative,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Happening {
    #[default]
    Matched,
    Restored,
    Gone,
    /// Restored or gone.
    Ended,
}

impl Happening {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Matched => "matched",
            Self::Restored => "restored",
            Self::Gone => "gone",
            Self::Ended => "ended",
        }
    }

    /// Whether a pattern that waits for this is served by what `happened`.
    fn includes(self, happened: Self) -> bool {
        self == happened || (self == Self::Ended && happened != Self::Matched)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PatternEvent {
    pub subscription: SubscriptionId,
    #[serde(default)]
    pub on: Happening,
    /// Evaluated on the event's root element, and compared instead of the record's key.
    pub key: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Pattern {
    /// Such as `SEQ(full, down)`.
    pub detect: String,
    /// What each name in `detect` stands for.
    pub events: BTreeMap<String, PatternEvent>,
    #[serde(default)]
    pub context: PatternContext,
    /// What all the events of a detection must have in common.
    #[serde(default)]
    pub same: Vec<Same>,
    /// The longest time from a detection's first event to its last.
    #[serde(default, deserialize_with = "Span::or_never")]
    pub within: Option<Span>,
}

#[derive(Debug)]
pub struct CompiledPattern {
    pub expression: Expression,
    /// The `key` of each event that has one, by the name of the event.
    pub keys: BTreeMap<String, XPath>,
}

fn field_of_event(name: &str) -> String {
    format!("pattern.events.{name}")
}

impl Pattern {
    /// The subscriptions whose events it combines.
    pub fn used(&self) -> impl Iterator<Item = SubscriptionId> {
        self.events.values().map(|event| event.subscription)
    }

    pub fn compile(&self, options: &Options) -> Result<CompiledPattern> {
        let (expression, names) = Expression::parse(&self.detect)
            .map_err(|cause| Error::invalid_field("pattern.detect", cause))?;
        if let Some(name) = names.iter().find(|name| !self.events.contains_key(*name)) {
            let cause = "the pattern uses this event, so it needs a subscription";
            return Err(Error::invalid_field(&field_of_event(name), cause));
        }
        self.check_within(&expression)?;
        require(
            !self.same.contains(&Same::Host),
            "pattern.same takes key and scope, and not host",
        )?;

        let mut keys = BTreeMap::new();
        for (name, event) in &self.events {
            let field = field_of_event(name);
            if !names.contains(name) {
                let cause = "the pattern does not use this event, so leave it out";
                return Err(Error::invalid_field(&field, cause));
            }
            let Some(key) = &event.key else { continue };
            let field = format!("{field}.key");
            if !self.same.contains(&Same::Key) {
                let cause = "it applies only if the events must share their key";
                return Err(Error::invalid_field(&field, cause));
            }
            keys.insert(name.clone(), compile(&field, key, options)?);
        }
        Ok(CompiledPattern { expression, keys })
    }

    fn check_within(&self, expression: &Expression) -> Result {
        let Some(within) = self.within else {
            return Ok(());
        };
        let wait = expression.longest_wait();
        let cause = if within == Span(0) {
            "it must be longer than 0s; leave it out for no limit".into()
        } else if within < wait {
            format!("it is shorter than the {wait} that the pattern waits")
        } else {
            return Ok(());
        };
        Err(Error::invalid_field("pattern.within", cause))
    }

    /// Its names for what happened to an alert of that subscription.
    pub fn names_for(
        &self,
        subscription: SubscriptionId,
        happened: Happening,
    ) -> impl Iterator<Item = &String> {
        self.events
            .iter()
            .filter(move |(_, event)| {
                event.subscription == subscription && event.on.includes(happened)
            })
            .map(|(name, _)| name)
    }
}
