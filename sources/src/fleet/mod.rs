//! A source with many targets.
//!
//! Each target is a source of its own to the broker, with its scope, its lease and its place in the
//! broker's health. The fleet lists them, and is itself the source that publishes which are down.

mod labelled;
mod overview;

mod targets;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use labelled::Labelled;
use serde::{Deserialize, Serialize};
use targets::Target;
pub use targets::{Labelling, Labels, TargetGroup};
use xsieve_broker::{Checkpoint, Error, Fetched, Poll, PolledSource, Result, Sink, Source, Span};

use crate::off_thread;

/// Makes the source for the target of this name.
pub type SourceMaker = Box<dyn Fn(&str) -> Result<Arc<dyn Source>> + Send + Sync>;

pub enum TargetList {
    Fixed(Vec<TargetGroup>),
    /// It is Prometheus's file_sd, and is read again when it changes.
    File(PathBuf),
}

/// What the sources of all targets share.
pub struct FleetSettings {
    pub name: String,
    pub kind: String,
    pub view: String,
    pub sink: Option<Arc<dyn Sink>>,
    /// A target's scope is its name, after this and a slash if this is not empty.
    pub scope: String,
    pub every: Span,
    pub timeout: Span,
    pub labelling: Labelling,
    pub make_source: SourceMaker,
}

pub struct Fleet {
    settings: Arc<FleetSettings>,
    file: Option<PathBuf>,
    /// It is `None` until the file has been read without a fault.
    roster: Mutex<Option<Roster>>,
}

/// The targets, and a source for each.
#[derive(Clone)]
struct Roster {
    /// The file held this, if they came from it.
    file_content: Option<Arc<[u8]>>,
    targets: Arc<[Target]>,
    sources: Arc<[PolledSource]>,
}

/// A target as the checkpoint has it. So it outlasts a restart with a faulty file, and what it leaves
/// can be deleted once it is unlisted.
#[derive(PartialEq, Serialize, Deserialize)]
struct KnownTarget {
    name: String,
    labels: Labels,
    source: String,
    view: String,
    scope: String,
}

impl KnownTarget {
    fn as_group(&self) -> TargetGroup {
        let labels = self
            .labels
            .iter()
            .map(|(name, value)| (name.clone(), value.as_str().into()));
        TargetGroup {
            targets: vec![self.name.clone()],
            labels: Some(labels.collect()),
        }
    }

    fn place(&self) -> [&str; 3] {
        [&self.source, &self.view, &self.scope]
    }
}

impl Roster {
    fn known_targets(&self) -> Vec<KnownTarget> {
        let known = |(target, source): (&Target, &PolledSource)| KnownTarget {
            name: target.name.clone(),
            labels: target.labels.clone(),
            source: source.name.clone(),
            view: source.view.clone(),
            scope: source.scope.clone(),
        };
        self.targets
            .iter()
            .zip(self.sources.iter())
            .map(known)
            .collect()
    }
}

impl FleetSettings {
    fn roster_of(&self, groups: &[TargetGroup]) -> Result<Roster> {
        let targets = self.labelling.targets_of(groups);
        let targets = targets.map_err(|cause| Error::invalid_setting("targets", cause))?;

        let mut sources = Vec::new();
        for (index, target) in (0..).zip(&targets) {
            let phase = Span(self.every.millis() / targets.len() as i64 * index);
            let source = self.source_of(target, phase);
            sources.push(source.map_err(|cause| cause.with_context(&target.name))?);
        }
        Ok(Roster {
            file_content: None,
            targets: targets.into(),
            sources: sources.into(),
        })
    }

    fn source_of(&self, target: &Target, phase: Span) -> Result<PolledSource> {
        let source = (self.make_source)(&target.name)?;
        let scope = match self.scope.as_str() {
            "" => target.name.clone(),
            start => format!("{start}/{}", target.name),
        };
        Ok(PolledSource {
            name: format!("{}@{}", self.name, target.name),
            kind: self.kind.clone(),
            view: self.view.clone(),
            sink: self.sink.clone(),
            scope,
            every: self.every,
            schedule: None,
            phase: Some(phase),
            timeout: self.timeout,
            settings: self.every.to_string(),
            source: Arc::new(Labelled::new(source, target)),
        })
    }
}

impl Fleet {
    pub fn new(list: TargetList, settings: FleetSettings) -> Result<Self> {
        let checked = settings.labelling.check();
        checked.map_err(|cause| Error::invalid_setting("labels", cause))?;

        let (file, roster) = match list {
            TargetList::Fixed(groups) => (None, Some(settings.roster_of(&groups)?)),
            TargetList::File(path) => (Some(path), None),
        };
        Ok(Self {
            settings: Arc::new(settings),
            file,
            roster: Mutex::new(roster),
        })
    }

    fn roster(&self) -> MutexGuard<'_, Option<Roster>> {
        self.roster.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// After a fault, the targets stay as they were.
    async fn read_file(&self) -> Result {
        let Some(path) = &self.file else {
            return Ok(());
        };
        let content = tokio::fs::read(path).await;
        let content = content
            .map_err(|error| Error::failed(format!("cannot read {}", path.display()), error))?;
        if self
            .roster()
            .as_ref()
            .is_some_and(|roster| roster.file_content.as_deref() == Some(&content))
        {
            return Ok(());
        }

        let settings = self.settings.clone();
        let read = off_thread(move || {
            let groups = targets::read_file_sd(&content).map_err(Error::invalid)?;
            Ok(Roster {
                file_content: Some(content.into()),
                ..settings.roster_of(&groups)?
            })
        });
        let roster = read
            .await
            .map_err(|cause| cause.with_context(path.display().to_string()))?;
        *self.roster() = Some(roster);
        Ok(())
    }
}

#[async_trait]
impl Source for Fleet {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        let trouble = self.read_file().await.err().map(Fetched::Failed);
        let before: Vec<KnownTarget> = poll.checkpoint().unwrap_or_default();
        if self.roster().is_none() && !before.is_empty() {
            let groups: Vec<TargetGroup> = before.iter().map(KnownTarget::as_group).collect();
            let remembered = self.settings.roster_of(&groups)?;
            self.roster().get_or_insert(remembered);
        }
        let Some(roster) = self.roster().clone() else {
            return Ok(Vec::from_iter(trouble));
        };

        let listed = roster.known_targets();
        let places: HashSet<[&str; 3]> = listed.iter().map(KnownTarget::place).collect();
        for unlisted in before
            .iter()
            .filter(|target| !places.contains(&target.place()))
        {
            if let Some(sink) = &self.settings.sink {
                sink.retire(&unlisted.scope).await?;
            }
            poll.targets
                .forget(&unlisted.source, &unlisted.view, &unlisted.scope)
                .await?;
        }

        let states = poll.targets.states(&roster.sources).await?;
        let xml = overview::overview(&roster.targets, &states);
        let checkpoint = (listed != before).then(|| Checkpoint::of(&listed));
        let mut fetched = vec![poll.data(xml, checkpoint)];
        fetched.extend(trouble);
        Ok(fetched)
    }

    async fn targets(&self) -> Option<Arc<[PolledSource]>> {
        // The next poll reports a fault of the file.
        let _ = self.read_file().await;
        self.roster().as_ref().map(|roster| roster.sources.clone())
    }
}
