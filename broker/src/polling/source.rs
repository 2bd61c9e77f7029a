//! What a source is to the broker, and what it is told at each poll.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use xsieve_engine::codec::to_json;
use xsieve_engine::{Conversion, Error, Limits, Result, Span, Time, ViewSpec};
use xsieve_filter::Reader;

use super::configured::ConfiguredSources;
use super::exports::Exports;
use super::heartbeats::Heartbeats;
use super::schedule::PollSchedule;
use super::sink::Sink;
use super::targets::Targets;
use crate::base::node::Node;
use crate::base::source_directory::SourceFacts;

/// Whatever fetches data for a view.
#[async_trait]
pub trait Source: Send + Sync {
    /// Fetches the current data, or what is new since the checkpoint.
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>>;

    /// This is called once all that was fetched is committed. A source that can tell when there is
    /// more waits for that, for a few seconds at most, and returns true to be fetched again at once.
    async fn follow(&self, _poll: &Poll) -> Result<bool> {
        Ok(false)
    }

    /// Every node runs it at once, with no lease and no checkpoint, as its server shares out the
    /// work.
    fn is_shared(&self) -> bool {
        false
    }

    /// If it is an export, the publications of its view, in the scopes of its glob, wait this long
    /// for it.
    fn exports_within(&self) -> Option<Span> {
        None
    }

    /// It holds something that a copy could not take over, such as a port, so a reload keeps it
    /// unless its settings have changed.
    fn outlasts_reload(&self) -> bool {
        false
    }

    /// If it is a fleet, these are the sources of its targets. Every node asks each second, and gets
    /// the same allocation for as long as they are the same.
    async fn targets(&self) -> Option<Arc<[PolledSource]>> {
        None
    }
}

/// A source, as the configuration has it.
#[derive(Clone)]
pub struct PolledSource {
    pub name: String,
    pub kind: String,
    /// It is empty if the source has a sink.
    pub view: String,
    pub sink: Option<Arc<dyn Sink>>,
    pub scope: String,
    pub every: Span,
    /// With a schedule, `every` does not apply.
    pub schedule: Option<PollSchedule>,
    /// A fleet's target is polled this long into each interval, which spreads the fleet's polls.
    pub phase: Option<Span>,
    pub timeout: Span,
    /// These are as they were written, to tell whether they have changed.
    pub settings: String,
    pub source: Arc<dyn Source>,
}

impl PolledSource {
    pub(super) fn facts(&self) -> SourceFacts {
        SourceFacts {
            name: self.name.clone(),
            kind: self.kind.clone(),
            view: self.view.clone(),
            scope: self.scope.clone(),
            exports_within: self.source.exports_within(),
            is_target: self.is_target(),
        }
    }

    pub(super) fn is_target(&self) -> bool {
        self.phase.is_some()
    }

    /// Gives `None` unless it is a target.
    pub(super) fn turn_after(&self, time: Time) -> Option<Time> {
        let since_last_turn =
            (time.millis() - self.phase?.millis()).rem_euclid(self.every.millis());
        Some(time + self.every - Span(since_last_turn))
    }
}

/// What a source is told at each poll.
#[derive(Clone)]
pub struct Poll {
    pub(super) node: Arc<Node>,
    pub exports: Arc<Exports>,
    pub heartbeats: Arc<Heartbeats>,
    pub targets: Arc<Targets>,
    pub(super) sources: Arc<ConfiguredSources>,
    pub scope: String,
    pub view_name: String,
    pub view: ViewSpec,
    /// This is as it was last committed.
    pub checkpoint: Option<Checkpoint>,
}

impl Poll {
    pub fn now(&self) -> Time {
        self.node.now()
    }

    pub fn limits(&self) -> &Limits {
        &self.node.settings.limits
    }

    /// The most bytes that a publication may have.
    pub fn limit(&self) -> usize {
        self.limits().publication_bytes
    }

    /// Reads documents as the broker will read them for the view.
    pub fn publication_reader(&self) -> Reader {
        self.limits()
            .publication_reader(self.view.replace_illegal_characters)
    }

    /// It changes when this node may have news, such as a publication to export.
    pub fn news(&self) -> watch::Receiver<()> {
        self.node.news()
    }

    /// Whether other nodes may write too. Their news does not show in [`Self::news`].
    pub fn is_store_shared(&self) -> bool {
        self.node.store.is_shared()
    }

    /// It is `None` also if another kind of source left it, under the same name.
    pub fn checkpoint<T: DeserializeOwned>(&self) -> Option<T> {
        let checkpoint = self.checkpoint.as_ref()?;
        serde_json::from_str(&checkpoint.0).ok()
    }

    /// It is false once a reload has replaced the source.
    pub fn is_for(&self, source: &dyn Source) -> bool {
        let configured = self.sources.all();
        configured
            .iter()
            .any(|current| std::ptr::addr_eq(Arc::as_ptr(&current.source), source))
    }

    /// One publication to the source's own scope.
    pub fn data(&self, xml: impl Into<Vec<u8>>, checkpoint: Option<Checkpoint>) -> Fetched {
        Fetched::Data(Publishable {
            scope: self.scope.clone(),
            xml: xml.into(),
            checkpoint,
            ..Publishable::default()
        })
    }
}

/// Where a source has got to.
#[derive(Clone, PartialEq)]
pub struct Checkpoint(pub(super) String);

impl Checkpoint {
    pub fn of(position: &impl Serialize) -> Self {
        Self(to_json(position))
    }
}

pub enum Fetched {
    Data(Publishable),
    /// There is progress, but nothing to publish.
    Passed(Checkpoint),
    /// A part could not be had, for this reason.
    Failed(Error),
}

#[derive(Clone, Default)]
pub struct Publishable {
    pub scope: String,
    pub xml: Vec<u8>,
    /// This is committed together with the publication. If that fails, whatever was fetched after
    /// it must wait.
    pub checkpoint: Option<Checkpoint>,
    pub conversion: Option<Box<Conversion>>,
    /// There is no news, but the scope is not stale. A snapshot cannot be quiet.
    pub is_quiet: bool,
    /// There is no data: the scope was deleted at the site that it comes from.
    pub deletes_scope: bool,
    /// It comes from a queue, so if its content is refused, it is reported and passed over.
    pub is_message: bool,
    /// It is not accepted twice under this key.
    pub idempotency_key: Option<String>,
    /// These are the sites that it came through.
    pub route: Vec<String>,
}
