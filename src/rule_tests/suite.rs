//! A file of tests, read and checked.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use xsieve_broker::{
    Error, Severity, SiteFile, Span, Time, TomlFile, from_json, require, stand_in_for_secret,
};
use xsieve_formats::Origin;
use xsieve_notifiers::Status;

use super::moments::Calendar;
use crate::config::Config;
use crate::site_paths::{self, CONFIGURATION};

const MOST_STEPS: usize = 100_000;
const LONGEST_TEST: Span = Span::days(400);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SuiteSection {
    apply: Option<Vec<PathBuf>>,
    config: Option<PathBuf>,
    #[serde(default)]
    test: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TestSection {
    name: String,
    timezone: Option<String>,
    start: Option<String>,
    until: String,
    #[serde(default)]
    ignore: Vec<Status>,
    channels: Option<Vec<String>>,
    #[serde(default)]
    step: Vec<Value>,
    #[serde(default)]
    expect: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StepSection {
    at: String,
    every: Option<Span>,
    until: Option<String>,
    publish: Option<String>,
    data: Option<String>,
    file: Option<PathBuf>,
    scope: Option<String>,
    ack: Option<String>,
    key: Option<String>,
    subscription: Option<String>,
    expire_after: Option<Span>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ExpectSection {
    at: String,
    to: Recipients,
    status: Status,
    key: Option<String>,
    scope: Option<String>,
    severity: Option<Severity>,
    subscription: Option<String>,
    message: Option<String>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected a channel as \"owner/name\", or a list of them"
)]
enum Recipients {
    One(String),
    Several(Vec<String>),
}

pub struct Suite {
    pub file: TomlFile,
    pub config: Config,
    pub site: Vec<SiteFile>,
    pub tests: Vec<Test>,
}

pub struct Test {
    /// This is its place in its file, as are the other fields of this name.
    pub path: String,
    pub name: String,
    pub calendar: Calendar,
    pub end: Time,
    pub ignored: Vec<Status>,
    /// Without these, every channel is checked.
    pub channels: Option<Vec<String>>,
    pub steps: Vec<Step>,
    pub expected: Vec<Expected>,
}

pub struct Step {
    pub path: String,
    pub times: Vec<Time>,
    pub scope: Option<String>,
    pub act: Act,
}

pub enum Act {
    Publish {
        view: String,
        data: Vec<u8>,
        origin: Origin,
    },
    Acknowledge {
        user: String,
        key: Option<String>,
        subscription: Option<String>,
        expire_after: Option<Span>,
    },
}

/// One notice on one channel. What it does not give may be anything.
pub struct Expected {
    pub path: String,
    pub at: Time,
    pub to: String,
    pub status: Status,
    pub key: Option<String>,
    pub scope: Option<String>,
    pub severity: Option<Severity>,
    pub subscription: Option<String>,
    /// The notice's message must hold this.
    pub message: Option<String>,
}

impl Suite {
    pub fn read(path: &Path) -> Result<Self> {
        let file = TomlFile::parse(&path.display().to_string(), &crate::text_file::read(path)?)?;
        let section: SuiteSection = read_section(&file, "", file.fields.clone().into())?;
        ensure!(!section.test.is_empty(), "{} has no [[test]]", file.name);
        let folder = site_paths::folder_of(path);

        let applied: Vec<PathBuf> = match section.apply {
            Some(paths) => paths.iter().map(|path| folder.join(path)).collect(),
            None => vec![folder.into()],
        };
        let mut site = Vec::new();
        for path in site_paths::site_files(&applied).with_context(|| file.place("apply"))? {
            site.push(site_paths::read(&path, |reference| {
                Ok(Some(stand_in_for_secret(&reference.key())))
            })?);
        }
        let mut beside_the_site = applied.iter().map(|path| path.join(CONFIGURATION));
        let config = match section.config {
            Some(path) => Some(folder.join(path)),
            None => beside_the_site.find(|path| path.is_file()),
        };
        let config = Config::load(config.as_deref())?;

        let mut tests = Vec::new();
        for (index, test) in section.test.into_iter().enumerate() {
            tests.push(Test::read(&file, folder, format!("test[{index}]"), test)?);
        }
        Ok(Self {
            file,
            config,
            site,
            tests,
        })
    }
}

fn read_section<T: DeserializeOwned>(
    file: &TomlFile,
    path: &str,
    value: Value,
) -> Result<T, Error> {
    from_json(value).map_err(|error| file.fault(path, error))
}

impl Test {
    fn read(file: &TomlFile, folder: &Path, path: String, value: Value) -> Result<Self, Error> {
        let section: TestSection = read_section(file, &path, value)?;
        let fault = |error| file.fault(&path, error);
        let calendar =
            Calendar::new(section.timezone.as_deref(), section.start.as_deref()).map_err(fault)?;
        let end = calendar.read("until", &section.until).map_err(fault)?;
        require(
            end - calendar.start <= LONGEST_TEST,
            "until is more than 400 days after the start",
        )
        .map_err(fault)?;

        section.require_something_to_check().map_err(fault)?;

        let mut test = Self {
            path: path.clone(),
            name: section.name,
            calendar,
            end,
            ignored: section.ignore,
            channels: section.channels,
            steps: Vec::new(),
            expected: Vec::new(),
        };
        for (index, step) in section.step.into_iter().enumerate() {
            let path = format!("{path}.step[{index}]");
            let step = read_section(file, &path, step)?;
            test.add_step(folder, &path, step)
                .map_err(|error| file.fault(&path, error))?;
        }
        for (index, expected) in section.expect.into_iter().enumerate() {
            let path = format!("{path}.expect[{index}]");
            let expected = read_section(file, &path, expected)?;
            test.add_expected(&path, expected)
                .map_err(|error| file.fault(&path, error))?;
        }
        Ok(test)
    }

    fn time(&self, field: &str, text: &str) -> Result<Time, Error> {
        let time = self.calendar.read(field, text)?;
        if time > self.end {
            let cause = format!(
                "{text} is after the test's end, which is {}",
                self.calendar.show(self.end)
            );
            return Err(Error::invalid_field(field, cause));
        }
        Ok(time)
    }

    fn times_of(&self, step: &StepSection) -> Result<Vec<Time>, Error> {
        let first = self.time("at", &step.at)?;
        let Some(every) = step.every else {
            require(step.until.is_none(), "until needs every")?;
            return Ok(vec![first]);
        };
        let last = match &step.until {
            Some(until) => self.time("until", until)?,
            None => self.end,
        };
        require(last >= first, "until is before at")?;
        let all = std::iter::successors(Some(first), |&time| Some(time + every));
        let times: Vec<Time> = all
            .take_while(|&time| time <= last)
            .take(MOST_STEPS + 1)
            .collect();
        require(
            times.len() <= MOST_STEPS,
            format!("every would repeat this more than {MOST_STEPS} times"),
        )?;
        Ok(times)
    }

    fn add_step(&mut self, folder: &Path, path: &str, step: StepSection) -> Result<(), Error> {
        self.steps.push(Step {
            path: path.into(),
            times: self.times_of(&step)?,
            scope: step.scope.clone(),
            act: step.into_act(folder)?,
        });
        Ok(())
    }

    fn add_expected(&mut self, path: &str, section: ExpectSection) -> Result<(), Error> {
        let at = self.time("at", &section.at)?;
        let recipients = match section.to {
            Recipients::One(channel) => vec![channel],
            Recipients::Several(channels) => channels,
        };
        require(!recipients.is_empty(), "to must name a channel")?;
        for to in recipients {
            require(
                self.checks(&to, section.status),
                "this can never be seen, as the test's ignore or channels leaves it out",
            )?;
            self.expected.push(Expected {
                path: path.into(),
                at,
                to,
                status: section.status,
                key: section.key.clone(),
                scope: section.scope.clone(),
                severity: section.severity,
                subscription: section.subscription.clone(),
                message: section.message.clone(),
            });
        }
        Ok(())
    }

    pub fn checks(&self, channel: &str, status: Status) -> bool {
        let is_listed = |channels: &Vec<String>| channels.iter().any(|listed| listed == channel);
        self.channels.as_ref().is_none_or(is_listed) && !self.ignored.contains(&status)
    }
}

impl TestSection {
    fn require_something_to_check(&self) -> Result<(), Error> {
        let checks_no_channel = self.channels.as_ref().is_some_and(Vec::is_empty);
        require(!checks_no_channel, "channels must name a channel")?;
        require(
            !self.step.is_empty() || !self.expect.is_empty(),
            "it has no step and expects nothing",
        )
    }
}

impl StepSection {
    fn into_act(self, folder: &Path) -> Result<Act, Error> {
        let view = match (self.publish, self.ack) {
            (Some(view), None) => view,
            (None, Some(user)) => {
                require(
                    self.data.is_none() && self.file.is_none(),
                    "data and file are for publish",
                )?;
                return Ok(Act::Acknowledge {
                    user,
                    key: self.key,
                    subscription: self.subscription,
                    expire_after: self.expire_after,
                });
            }
            _ => {
                return Err(Error::invalid(
                    "a step needs either publish = \"VIEW\" or ack = \"USER\"",
                ));
            }
        };
        require(
            self.key.is_none() && self.subscription.is_none() && self.expire_after.is_none(),
            "key, subscription and expire_after are for ack",
        )?;
        let (data, origin) = match (self.data, self.file) {
            (Some(data), None) => (data.into_bytes(), Origin::new(None, "")),
            (None, Some(file)) => {
                let path = folder.join(file);
                let data = std::fs::read(&path).map_err(|cause| {
                    Error::invalid_field("file", format!("cannot read {}: {cause}", path.display()))
                })?;
                (data, Origin::of_file(&path))
            }
            _ => return Err(Error::invalid("publish needs either data or file")),
        };
        Ok(Act::Publish { view, data, origin })
    }
}
