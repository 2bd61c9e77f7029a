//! `targets` and their labels, which make one `[[source]]` many.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use regex::Regex;
use serde::Deserialize;
use xsieve_broker::{Error, Source};
use xsieve_sources::{HttpSettings, Labelling, Labels, SourceMaker, TargetGroup, TargetList};

use super::kind::{Kind, SharedSettings, http_source, only_news, tcp_source};
use crate::config::place::invalid_key;

const PLACEHOLDER: &str = "{target}";

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = r#"targets must be a range such as "n[01-40]", a list, or { file = "nodes.json" }"#
)]
pub(super) enum Targets {
    Range(String),
    List(Vec<TargetEntry>),
    File { file: PathBuf },
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum TargetEntry {
    Range(String),
    Group(TargetGroup),
}

impl Targets {
    pub fn list(&self, folder: &Path) -> TargetList {
        let unlabelled = |range: &String| TargetGroup {
            targets: vec![range.clone()],
            labels: None,
        };
        let group_of = |entry: &TargetEntry| match entry {
            TargetEntry::Range(range) => unlabelled(range),
            TargetEntry::Group(group) => group.clone(),
        };
        match self {
            Self::Range(range) => TargetList::Fixed(vec![unlabelled(range)]),
            Self::List(entries) => TargetList::Fixed(entries.iter().map(group_of).collect()),
            Self::File { file } => TargetList::File(folder.join(file)),
        }
    }
}

pub(super) fn labelling(labels: &Labels, pattern: Option<&str>) -> Result<Labelling> {
    let pattern = pattern.map(Regex::new).transpose().map_err(|error| {
        let cause = error.to_string();
        let last_line = cause.lines().last().unwrap_or_default();
        invalid_key(
            "labels_from",
            format!("labels_from is no regular expression: {last_line}"),
        )
    })?;
    Ok(Labelling {
        labels: labels.clone(),
        pattern,
    })
}

impl Kind {
    /// Gives what builds this source for one target.
    pub(super) fn source_maker(
        &self,
        folder: &Path,
        shared: SharedSettings,
    ) -> Result<SourceMaker> {
        let input = shared.input;
        match self {
            Self::Http(section) => {
                let settings = section.settings(folder, input)?;
                check_placeholder("url", [&settings.url])?;
                Ok(maker(move |target| {
                    http_source(HttpSettings {
                        url: settings.url.replace(PLACEHOLDER, target),
                        ..settings.clone()
                    })
                }))
            }
            Self::Tcp { address } => {
                check_placeholder("address", [address])?;
                let address = address.clone();
                Ok(maker(move |target| {
                    tcp_source(&address.replace(PLACEHOLDER, target), input.clone())
                }))
            }
            Self::Command(section) => {
                check_placeholder("command", &section.command)?;
                let section = section.clone();
                Ok(maker(move |target| {
                    let mut section = section.clone();
                    fill_in(&mut section.command, target);
                    Ok(only_news(section.build(input.clone())?))
                }))
            }
            Self::Check(section) => {
                check_placeholder("command", &section.command)?;
                let name = shared.given_name.unwrap_or_else(|| section.usual_name());
                let section = section.clone();
                Ok(maker(move |target| {
                    let mut section = section.clone();
                    fill_in(&mut section.command, target);
                    Ok(Arc::new(section.build(Some(&name))?))
                }))
            }
            _ => Err(invalid_key(
                "targets",
                "targets applies to the kinds http, tcp, command and check",
            )),
        }
    }
}

fn maker(make: impl Fn(&str) -> Result<Arc<dyn Source>> + Send + Sync + 'static) -> SourceMaker {
    let as_own = |error: anyhow::Error| {
        error
            .downcast()
            .unwrap_or_else(|other| Error::invalid(other.to_string()))
    };
    Box::new(move |target| make(target).map_err(as_own))
}

fn fill_in(command: &mut [String], target: &str) {
    for word in command {
        *word = word.replace(PLACEHOLDER, target);
    }
}

fn check_placeholder<'t>(key: &str, texts: impl IntoIterator<Item = &'t String>) -> Result<()> {
    if texts.into_iter().any(|text| text.contains(PLACEHOLDER)) {
        return Ok(());
    }
    let message = format!("{key} must hold {PLACEHOLDER}, or every target would be asked the same");
    Err(invalid_key(key, message))
}
