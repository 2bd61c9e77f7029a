//! `[[source]]`: the settings that every kind has.

mod kind;
mod programs;
mod servers;
mod table;
mod targets;

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;
use xsieve_broker::{PollSchedule, PolledSource, Sink, Span, ViewSpec, view_of_targets};
use xsieve_formats::ReadOptions;
use xsieve_rgma::TableSink;
use xsieve_sources::{ChangeCapture, Fleet, FleetSettings, Input, Labels};

pub use kind::Kind;
pub use programs::program_of;

use super::Config;
use super::place::invalid_key;
use kind::SharedSettings;
use table::TableSection;
use targets::Targets;

const USUAL_INTERVAL: Span = Span::seconds(60);
/// A source that is followed all the time pauses this long, as after a failure.
const USUAL_PAUSE: Span = Span::seconds(5);
const USUAL_TIMEOUT: Span = Span::seconds(30);
/// A fleet publishes at least this often which of its targets are down.
const OVERVIEW_INTERVAL: Span = Span::seconds(5);

#[derive(Deserialize)]
pub struct SourceSection {
    /// A source that fills tables has none.
    #[serde(default)]
    pub view: String,
    /// By default it is the view's or table's name, the scope's, and a check's plug-in's.
    name: Option<String>,
    #[serde(default)]
    scope: String,
    every: Option<Span>,
    schedule: Option<String>,
    /// It is read only to tell those who write it that it is called `every` here.
    interval: Option<IgnoredAny>,
    timeout: Option<Span>,
    #[serde(default)]
    may_be_empty: bool,
    targets: Option<Targets>,
    #[serde(default)]
    labels: Labels,
    labels_from: Option<String>,
    #[serde(flatten)]
    pub tables: TableSection,
    #[serde(flatten)]
    reading: ReadOptions,
    #[serde(flatten)]
    pub kind: Kind,
}

impl SourceSection {
    pub fn this_machine() -> Self {
        Self {
            view: "host".into(),
            name: None,
            scope: String::new(),
            every: Some(Span::seconds(15)),
            schedule: None,
            interval: None,
            timeout: None,
            may_be_empty: false,
            targets: None,
            labels: Labels::new(),
            labels_from: None,
            tables: TableSection::default(),
            reading: ReadOptions::default(),
            kind: Kind::Host {},
        }
    }

    pub fn name(&self) -> String {
        if let Some(name) = &self.name {
            return name.clone();
        }
        let mut parts = vec![self.fed_name()];
        if !self.scope.is_empty() {
            parts.push(self.scope.clone());
        }
        if let Kind::Check(check) = &self.kind {
            parts.push(check.usual_name());
        }
        parts.join("/")
    }

    /// This is the name of its view, or of its table.
    fn fed_name(&self) -> String {
        self.tables
            .usual_name()
            .unwrap_or_else(|| self.view.clone())
    }

    pub fn has_name(&self) -> bool {
        self.name.is_some()
    }

    /// If it has targets, this view shows which of them are down.
    pub fn view_of_targets(&self) -> Option<String> {
        self.targets
            .as_ref()
            .map(|_| view_of_targets(&self.fed_name()))
    }

    /// What the source makes on another server has this name, unless one is given.
    fn name_elsewhere(&self) -> String {
        let name = self.name().to_lowercase();
        let plain = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        format!("xsieve_{plain}")
    }

    /// This is for the view of its targets.
    pub fn description_of_targets(&self) -> String {
        format!("Which targets of {} answer", self.fed_name())
    }

    pub fn destination(&self) -> (&str, &str) {
        (&self.view, &self.scope)
    }

    /// Gives `None` unless the source captures a database's changes.
    pub fn capture(&self, folder: &Path) -> Result<Option<ChangeCapture>> {
        match &self.kind {
            Kind::Changes(section) => section.build(folder, self.name_elsewhere()).map(Some),
            _ => Ok(None),
        }
    }

    pub fn build_for_view(&self, config: &Config, view: &ViewSpec) -> Result<PolledSource> {
        if let Some(setting) = self.tables.stray_setting() {
            let cause =
                format!("{setting} is a setting of a source with a table; this one has a view");
            return Err(invalid_key(setting, cause));
        }
        self.build(config, view, None)
    }

    pub fn build_for_tables(&self, config: &Config) -> Result<PolledSource> {
        if !self.view.is_empty() {
            return Err(invalid_key("view", "give either view or table"));
        }
        let has_interval = self.schedule.is_none() && !self.kind.is_followed();
        let every = has_interval.then_some(self.every()?);
        let settings = self.tables.sink_settings(self.name(), &self.kind, every)?;
        let sink = Arc::new(TableSink::new(settings, config.local_rgma.clone())?);
        sink.as_view().check(&config.limits)?;
        self.build(config, &ViewSpec::default(), Some(sink))
    }

    /// `view` says how its data is read.
    pub fn build(
        &self,
        config: &Config,
        view: &ViewSpec,
        sink: Option<Arc<dyn Sink>>,
    ) -> Result<PolledSource> {
        let every = self.every()?;
        let schedule = self.schedule()?;
        if !self.kind.has_format() && self.reading != ReadOptions::default() {
            let message = "format and its settings do not apply to this kind";
            return Err(invalid_key("format", message));
        }

        if self.targets.is_none() && (!self.labels.is_empty() || self.labels_from.is_some()) {
            return Err(invalid_key("labels", "labels and labels_from need targets"));
        }
        let checked = self.reading.check();
        checked.map_err(|cause| invalid_key("encoding", cause.to_string()))?;

        let timeout = self.timeout.unwrap_or(USUAL_TIMEOUT);
        let shared = SharedSettings {
            input: Input {
                reading: self.reading.clone().or(view.reading()),
                may_be_empty: self.may_be_empty,
            },
            timeout,
            given_name: self.name.clone(),
            name_elsewhere: self.name_elsewhere(),
        };
        if let Some(targets) = &self.targets {
            return self.build_fleet(targets, config, shared, sink);
        }
        Ok(PolledSource {
            name: self.name(),
            kind: self.kind.name().into(),
            view: self.view.clone(),
            sink,
            scope: self.scope.clone(),
            every,
            schedule,
            phase: None,
            timeout,
            settings: String::new(),
            source: self.kind.build(config, shared)?,
        })
    }

    /// Gives the source that lists the targets, and feeds the view of them.
    fn build_fleet(
        &self,
        targets: &Targets,
        config: &Config,
        shared: SharedSettings,
        sink: Option<Arc<dyn Sink>>,
    ) -> Result<PolledSource> {
        if self.schedule.is_some() {
            let cause = "the polls of targets are spread over every, so they take no schedule";
            return Err(invalid_key("schedule", cause));
        }
        let name = self.name();
        let every = self.every()?;
        let settings = FleetSettings {
            name: name.clone(),
            kind: self.kind.name().into(),
            view: self.view.clone(),
            sink,
            scope: self.scope.clone(),
            every,
            timeout: shared.timeout,
            labelling: targets::labelling(&self.labels, self.labels_from.as_deref())?,
            make_source: self.kind.source_maker(&config.folder, shared)?,
        };
        let fleet = Fleet::new(targets.list(&config.folder), settings)?;

        // Only where a view has several fleets do they need a scope each.
        let scope = if name == self.fed_name() {
            String::new()
        } else {
            name.clone()
        };
        Ok(PolledSource {
            name,
            kind: "targets".into(),
            view: view_of_targets(&self.fed_name()),
            sink: None,
            scope,
            every: every.min(OVERVIEW_INTERVAL),
            schedule: None,
            phase: None,
            timeout: USUAL_TIMEOUT,
            settings: String::new(),
            source: Arc::new(fleet),
        })
    }

    fn every(&self) -> Result<Span> {
        if self.interval.is_some() {
            return Err(invalid_key(
                "interval",
                "interval is a setting of reports; a source has every",
            ));
        }
        match self.every {
            Some(every) if every < Span::seconds(1) => {
                Err(invalid_key("every", "every must be at least 1s"))
            }
            Some(every) => Ok(every),
            None if self.kind.is_followed() => Ok(USUAL_PAUSE),
            None => Ok(USUAL_INTERVAL),
        }
    }

    fn schedule(&self) -> Result<Option<PollSchedule>> {
        let Some(schedule) = &self.schedule else {
            return Ok(None);
        };
        if self.every.is_some() {
            return Err(invalid_key("schedule", "give either every or schedule"));
        }
        if self.kind.is_followed() {
            let cause = "schedule does not apply to this kind, which is followed all the time";
            return Err(invalid_key("schedule", cause));
        }
        Ok(Some(PollSchedule::new(schedule)?))
    }
}
