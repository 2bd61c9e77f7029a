//! `[[source]]`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Error, Result, ensure};
use serde::Deserialize;
use xsieve_broker::{PolledSource, Source, Span};
use xsieve_sources::{Command, File, Host, Http, HttpSettings, Tcp};

use super::secret::Secret;

#[derive(Deserialize)]
pub struct SourceSection {
    pub view: String,
    /// By default the view's name, and the scope's.
    name: Option<String>,
    #[serde(default)]
    scope: String,
    every: Option<Span>,
    timeout: Option<Span>,
    #[serde(flatten)]
    pub kind: Kind,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
pub enum Kind {
    File {
        path: PathBuf,
    },
    Http {
        url: Secret,
        username: Option<String>,
        password: Option<Secret>,
        #[serde(default)]
        headers: BTreeMap<String, Secret>,
    },
    Tcp {
        address: String,
    },
    Command {
        command: Vec<String>,
    },
    Host {},
}

impl SourceSection {
    pub fn this_machine() -> Self {
        Self {
            view: "host".into(),
            name: None,
            scope: String::new(),
            every: Some(Span::seconds(15)),
            timeout: None,
            kind: Kind::Host {},
        }
    }

    pub fn name(&self) -> String {
        let usual = || if self.scope.is_empty() { self.view.clone() } else { format!("{}/{}", self.view, self.scope) };
        self.name.clone().unwrap_or_else(usual)
    }

    pub fn target(&self) -> (&str, &str) {
        (&self.view, &self.scope)
    }

    pub fn build(&self, folder: &Path, limit: usize) -> Result<PolledSource> {
        let (scope, every) = (self.scope.clone(), self.every.unwrap_or(Span::seconds(60)));
        ensure!(every >= Span::seconds(1), "every must be at least 1s");
        let (kind, source): (_, Arc<dyn Source>) = match &self.kind {
            Kind::File { path } => ("file", Arc::new(File { path: folder.join(path), scope, limit })),
            Kind::Tcp { address } => ("tcp", Arc::new(Tcp { address: address.clone(), scope, limit })),
            Kind::Host {} => ("host", Arc::new(Host::new(scope))),
            Kind::Command { command } => {
                let (program, arguments) =
                    command.split_first().context("command must list a program and its arguments")?;
                ("command", Arc::new(Command { program: program.clone(), arguments: arguments.into(), scope, limit }))
            }
            Kind::Http { url, username, password, headers } => {
                let password = password.as_ref().map(|password| password.reveal(folder)).transpose()?;
                let headers = headers
                    .iter()
                    .map(|(name, value)| Ok((name.clone(), value.reveal(folder)?)))
                    .collect::<Result<_>>()?;
                let login = username.clone().map(|username| (username, password));
                let settings = HttpSettings { url: url.reveal(folder)?, login, headers, scope, limit };
                ("http", Arc::new(Http::new(settings).map_err(Error::msg)?))
            }
        };
        let timeout = self.timeout.unwrap_or(Span::seconds(30));
        Ok(PolledSource { name: self.name(), kind: kind.into(), view: self.view.clone(), every, timeout, source })
    }
}
