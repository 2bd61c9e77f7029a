//! `[[source]]`: the settings that every kind has.

mod kind;
mod servers;

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;
use xsieve_broker::{PollSchedule, PolledSource, Span};
use xsieve_formats::ReadOptions;
use xsieve_sources::{ChangeCapture, Input};

pub use kind::Kind;

use super::Config;
use super::place::invalid_key;
use kind::SharedSettings;

const USUAL_INTERVAL: Span = Span::seconds(60);
/// A source that is followed all the time pauses this long, as after a failure.
const USUAL_PAUSE: Span = Span::seconds(5);
const USUAL_TIMEOUT: Span = Span::seconds(30);

#[derive(Deserialize)]
pub struct SourceSection {
    /// An on-demand producer has none.
    #[serde(default)]
    pub view: String,
    /// By default it is the view's name, and the scope's.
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
            reading: ReadOptions::default(),
            kind: Kind::Host {},
        }
    }

    pub fn name(&self) -> String {
        match &self.name {
            Some(name) => name.clone(),
            None if self.scope.is_empty() => self.view.clone(),
            None => format!("{}/{}", self.view, self.scope),
        }
    }

    /// What the source makes on another server has this name, unless one is given.
    fn name_elsewhere(&self) -> String {
        let name = self.name().to_lowercase();
        let plain = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        format!("xsieve_{plain}")
    }

    pub fn target(&self) -> (&str, &str) {
        (&self.view, &self.scope)
    }

    /// Gives `None` unless the source captures a database's changes.
    pub fn capture(&self, folder: &Path) -> Result<Option<ChangeCapture>> {
        match &self.kind {
            Kind::Changes(section) => section.build(folder, self.name_elsewhere()).map(Some),
            _ => Ok(None),
        }
    }

    pub fn build(&self, config: &Config) -> Result<PolledSource> {
        let every = self.every()?;
        let schedule = self.schedule()?;
        if !self.kind.has_format() && self.reading != ReadOptions::default() {
            let message = "format and its settings do not apply to this kind";
            return Err(invalid_key("format", message));
        }

        let timeout = self.timeout.unwrap_or(USUAL_TIMEOUT);
        let shared = SharedSettings {
            input: Input {
                reading: self.reading.clone(),
                may_be_empty: self.may_be_empty,
            },
            timeout,
            name_elsewhere: self.name_elsewhere(),
        };
        Ok(PolledSource {
            name: self.name(),
            kind: self.kind.name().into(),
            view: self.view.clone(),
            scope: self.scope.clone(),
            every,
            schedule,
            phase: None,
            timeout,
            settings: String::new(),
            source: self.kind.build(config, shared)?,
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
