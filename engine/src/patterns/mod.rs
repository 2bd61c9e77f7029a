//! Composite events, with Snoop's operators and contexts.
//!
//! A turn commits the events that patterns wait for to a queue, together with the publication that
//! caused them. The broker takes them from there through the [`detector`], and commits its state and
//! its alerts together.

pub mod detector;
mod expression;

use std::collections::{BTreeMap, BTreeSet};

pub use CompiledPattern as Compiled;
pub use detector::{Occurrence, Origin};
pub use expression::Expression;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use xsieve_filter::{Options, XPath};

use crate::keys::Key;
use crate::xpaths::compile;
use crate::{Error, Result, Same, Span, SubscriptionId, Time, require};

/// Which initiators a terminator pairs with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = PatternContext)]
pub enum Context {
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
    pub context: Context,
    /// What all the events of a detection must have in common.
    #[serde(default)]
    pub same: Vec<Same>,
    /// The longest time from a detection's first event to its last.
    pub within: Option<Span>,
}

#[derive(Debug)]
pub struct CompiledPattern {
    pub expression: Expression,
    pub keys: BTreeMap<String, XPath>,
}

impl Pattern {
    pub fn compile(&self, options: &Options) -> Result<CompiledPattern> {
        let (expression, names) = Expression::parse(&self.detect)
            .map_err(|cause| Error::invalid_field("pattern.detect", cause))?;
        for name in &names {
            require(
                self.events.contains_key(name),
                format!("pattern.events does not say what {name:?} is"),
            )?;
        }
        require(
            self.within != Some(Span(0)),
            "pattern.within must be longer than 0s; leave it out for no limit",
        )?;
        let wait = expression.longest_wait();
        require(
            self.within.is_none_or(|within| within >= wait),
            format!("pattern.within is shorter than the {wait} that it waits"),
        )?;
        let mut keys = BTreeMap::new();
        for (name, event) in &self.events {
            require(
                names.contains(name),
                format!("pattern.detect does not use the event {name:?}"),
            )?;
            if let Some(key) = &event.key {
                require(
                    self.same.contains(&Same::Key),
                    "an event's key applies only if pattern.same has \"key\"",
                )?;
                keys.insert(name.clone(), compile("an event's key", key, options)?);
            }
        }
        Ok(CompiledPattern { expression, keys })
    }

    /// Its names for what happened to an alert of that subscription.
    pub fn names_for(
        &self,
        subscription: SubscriptionId,
        happened: Happening,
    ) -> impl Iterator<Item = &String> {
        let is_meant =
            move |on| on == happened || on == Happening::Ended && happened != Happening::Matched;
        self.events
            .iter()
            .filter(move |(_, own)| own.subscription == subscription && is_meant(own.on))
            .map(|own| own.0)
    }
}

/// What happened to an alert that a pattern waits for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signal {
    pub subscription: SubscriptionId,
    pub happened: Happening,
    pub at: Time,
    /// The signals of one turn are simultaneous if they agree in this.
    pub instant: u64,
    pub view: String,
    /// Of a detection: the views of all that it carries.
    pub other_views: BTreeSet<String>,
    pub scope: String,
    pub key: Key,
    /// A row of `events`.
    pub event: Option<i64>,
}

impl Signal {
    pub fn views(&self) -> impl Iterator<Item = &String> {
        self.other_views.iter().chain([&self.view])
    }
}
