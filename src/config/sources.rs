//! `[[source]]`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Error, Result, ensure};
use serde::Deserialize;
use xsieve_broker::{PollSchedule, PolledSource, Source, Span, ViewSpec};
use xsieve_federation::NatsSource;
use xsieve_formats::Reading;
use xsieve_rgma::{ConsumerSource, QueryType, Remote};
use xsieve_sources::{
    Changes, Command, File, Heartbeat, Host, Http, HttpSettings, Input, Ldap, Select, Tail, Tcp,
    WatchedDatabase,
};

use super::Config;
use super::secret::Secret;
use super::tls::client_tls;

#[derive(Deserialize)]
pub struct SourceSection {
    /// An on-demand producer has none.
    #[serde(default)]
    pub view: String,
    /// By default the view's name, and the scope's.
    name: Option<String>,
    #[serde(default)]
    scope: String,
    every: Option<Span>,
    schedule: Option<String>,
    /// Only to say what it is called here.
    interval: Option<serde::de::IgnoredAny>,
    timeout: Option<Span>,
    #[serde(default)]
    may_be_empty: bool,
    #[serde(flatten)]
    reading: Reading,
    #[serde(flatten)]
    pub kind: Kind,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
pub enum Kind {
    File {
        path: PathBuf,
        #[serde(default)]
        together: bool,
    },
    Tail {
        path: PathBuf,
        #[serde(default)]
        from_start: bool,
    },
    Ldap {
        url: String,
        base: String,
        filter: Option<String>,
        #[serde(default)]
        attributes: Vec<String>,
        username: Option<String>,
        password: Option<Secret>,
        #[serde(default)]
        starttls: bool,
        page_size: Option<std::num::NonZeroU16>,
    },
    Heartbeat {
        within: Span,
        #[serde(default)]
        expect: Vec<String>,
    },
    Http {
        url: Secret,
        username: Option<String>,
        password: Option<Secret>,
        #[serde(default)]
        headers: BTreeMap<String, Secret>,
        ca: Option<PathBuf>,
        certificate: Option<PathBuf>,
        key: Option<PathBuf>,
    },
    Tcp {
        address: String,
    },
    Command {
        #[serde(deserialize_with = "arguments")]
        command: Vec<String>,
    },
    Host {},
    Nats {
        subject: String,
        consumer: Option<String>,
        domain: Option<String>,
    },
    Changes {
        database: Secret,
        tables: Vec<String>,
        log: Option<String>,
        #[serde(default)]
        install: bool,
    },
    Sql {
        database: Secret,
        select: String,
        timezone: Option<String>,
    },
    Rgma {
        select: String,
        #[serde(default)]
        query: QueryType,
        since: Option<Span>,
        #[serde(default)]
        group_by: Vec<String>,
        url: Option<String>,
        token: Option<Secret>,
        ca: Option<PathBuf>,
        certificate: Option<PathBuf>,
        key: Option<PathBuf>,
    },
}

impl Kind {
    /// Its data is not for everyone where it comes from.
    pub fn has_rules_of_access(&self) -> bool {
        matches!(
            self,
            Self::Rgma { .. } | Self::Changes { .. } | Self::Sql { .. }
        )
    }

    /// It says when there is news, so `every` is only the pause after a failure.
    pub fn brings_news(&self) -> bool {
        matches!(
            self,
            Self::Tail { .. }
                | Self::Nats { .. }
                | Self::Changes { .. }
                | Self::Rgma {
                    query: QueryType::Continuous,
                    ..
                }
        )
    }

    /// It gives the whole current state each time that it is asked, and needs no view.
    pub fn is_fetched(&self) -> bool {
        !self.brings_news() && !matches!(self, Self::Rgma { .. } | Self::Heartbeat { .. })
    }

    pub fn own_view(&self) -> Option<ViewSpec> {
        match self {
            Self::Host {} => Some(Host::view()),
            Self::Heartbeat { .. } => Some(ViewSpec {
                recipe: Some("heartbeat".into()),
                ..ViewSpec::default()
            }),
            _ => None,
        }
    }
}

/// Within a flattened section, serde's own error names no key.
fn arguments<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let advice = r#"command must be a list, such as ["qstat", "-xml"], as no shell reads it"#;
    Vec::deserialize(input).map_err(|_| serde::de::Error::custom(advice))
}

fn open(url: &Secret, folder: &Path) -> Result<WatchedDatabase> {
    WatchedDatabase::new(&url.reveal(folder)?, folder).map_err(Error::msg)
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
            reading: Reading::default(),
            kind: Kind::Host {},
        }
    }

    pub fn name(&self) -> String {
        let usual = || {
            if self.scope.is_empty() {
                self.view.clone()
            } else {
                format!("{}/{}", self.view, self.scope)
            }
        };
        self.name.clone().unwrap_or_else(usual)
    }

    /// For what it makes on another server.
    fn name_elsewhere(&self) -> String {
        format!(
            "xsieve_{}",
            self.name()
                .to_lowercase()
                .replace(|c: char| !c.is_ascii_alphanumeric(), "_")
        )
    }

    pub fn target(&self) -> (&str, &str) {
        (&self.view, &self.scope)
    }

    /// `None` for any other kind.
    pub fn capture(&self, folder: &Path) -> Result<Option<Changes>> {
        let Kind::Changes {
            database,
            tables,
            log,
            install,
        } = &self.kind
        else {
            return Ok(None);
        };
        let (database, log) = (
            open(database, folder)?,
            log.clone().unwrap_or(self.name_elsewhere()),
        );
        Changes::new(database, tables.clone(), log, *install)
            .map(Some)
            .map_err(Error::msg)
    }

    fn schedule(&self) -> Result<Option<PollSchedule>> {
        let Some(schedule) = &self.schedule else {
            return Ok(None);
        };
        ensure!(self.every.is_none(), "give either every or schedule");
        ensure!(
            !self.kind.brings_news() && !matches!(self.kind, Kind::Heartbeat { .. }),
            "schedule does not apply to this kind, which is followed all the time"
        );
        Ok(Some(PollSchedule::new(schedule)?))
    }

    pub fn build(&self, config: &Config) -> Result<PolledSource> {
        let (folder, every) = (
            &config.folder,
            self.every.unwrap_or(Span::seconds(
                if self.kind.brings_news() || matches!(self.kind, Kind::Heartbeat { .. }) {
                    5
                } else {
                    60
                },
            )),
        );
        ensure!(
            self.interval.is_none(),
            "interval is a setting of reports; a source has every"
        );
        ensure!(every >= Span::seconds(1), "every must be at least 1s");
        let input = Input {
            reading: self.reading.clone(),
            may_be_empty: self.may_be_empty,
        };
        let has_format = matches!(
            self.kind,
            Kind::File { .. }
                | Kind::Tail { .. }
                | Kind::Http { .. }
                | Kind::Tcp { .. }
                | Kind::Command { .. }
                | Kind::Nats { .. }
        );
        ensure!(
            has_format || self.reading == Reading::default(),
            "format and its settings do not apply to this kind"
        );
        let reveal = |secret: &Option<Secret>| {
            secret
                .as_ref()
                .map(|secret| secret.reveal(folder))
                .transpose()
        };
        let timeout = self.timeout.unwrap_or(Span::seconds(30));
        let (kind, source): (_, Arc<dyn Source>) = match &self.kind {
            Kind::File { path, together } => (
                "file",
                Arc::new(File {
                    folder: folder.clone(),
                    path: path.clone(),
                    together: *together,
                    input,
                }),
            ),
            Kind::Tail { path, from_start } => (
                "tail",
                Arc::new(Tail::new(folder.join(path), *from_start, input.reading)),
            ),
            Kind::Heartbeat { within, expect } => (
                "heartbeat",
                Arc::new(Heartbeat {
                    within: *within,
                    expect: expect.clone(),
                }),
            ),
            Kind::Ldap {
                url,
                base,
                filter,
                attributes,
                username,
                password,
                starttls,
                page_size,
            } => {
                ensure!(
                    username.is_some() == password.is_some(),
                    "it needs both username and password, or neither"
                );
                let ldap = Ldap {
                    url: url.clone(),
                    starttls: *starttls,
                    login: username.clone().zip(reveal(password)?),
                    base: base.clone(),
                    filter: filter.clone().unwrap_or("(objectClass=*)".into()),
                    attributes: attributes.clone(),
                    page_size: page_size.map_or(500, |size| size.get().into()),
                };
                (
                    "ldap",
                    Arc::new(ldap.check().map(|()| ldap).map_err(Error::msg)?),
                )
            }
            Kind::Tcp { address } => {
                let has_port = address
                    .rsplit_once(':')
                    .is_some_and(|own| own.1.parse::<u16>().is_ok());
                ensure!(
                    has_port,
                    "address must be HOST:PORT, such as localhost:8649"
                );
                (
                    "tcp",
                    Arc::new(Tcp {
                        address: address.clone(),
                        input,
                    }),
                )
            }
            Kind::Changes { .. } => (
                "changes",
                Arc::new(self.capture(folder)?.context("it captures no changes")?),
            ),
            Kind::Sql {
                database,
                select,
                timezone,
            } => {
                let source = Select::new(
                    open(database, folder)?,
                    select.clone(),
                    timezone.clone(),
                    timeout.into(),
                );
                ("sql", Arc::new(source.map_err(Error::msg)?))
            }
            Kind::Nats {
                subject,
                consumer,
                domain,
            } => {
                let consumer = consumer.clone().unwrap_or(self.name_elsewhere());
                let source = NatsSource::new(
                    config.nats()?,
                    subject.clone(),
                    consumer,
                    domain.clone(),
                    input,
                );
                ("nats", Arc::new(source.map_err(Error::msg)?))
            }
            Kind::Host {} => ("host", Arc::new(Host::default())),
            Kind::Command { command } => {
                let (program, arguments) = command
                    .split_first()
                    .context("command must list a program and its arguments")?;
                (
                    "command",
                    Arc::new(Command {
                        program: program.clone(),
                        arguments: arguments.into(),
                        input,
                    }),
                )
            }
            Kind::Http {
                url,
                username,
                password,
                headers,
                ca,
                certificate,
                key,
            } => {
                let password = reveal(password)?;
                let headers = headers
                    .iter()
                    .map(|(name, value)| Ok((name.clone(), value.reveal(folder)?)))
                    .collect::<Result<_>>()?;
                let login = username.clone().map(|username| (username, password));
                let settings = HttpSettings {
                    url: url.reveal(folder)?,
                    login,
                    headers,
                    tls: client_tls(folder, [ca, certificate, key])?,
                    input,
                };
                ("http", Arc::new(Http::new(settings).map_err(Error::msg)?))
            }
            Kind::Rgma {
                select,
                query,
                since,
                group_by,
                url,
                token,
                ca,
                certificate,
                key,
            } => {
                let (token, tls) = (reveal(token)?, client_tls(folder, [ca, certificate, key])?);
                let remote = url
                    .as_ref()
                    .map(|url| Remote::new(url, token, &tls))
                    .transpose()
                    .map_err(Error::msg)?;
                let source = ConsumerSource::new(
                    select,
                    *query,
                    *since,
                    group_by.clone(),
                    remote.ok_or(config.local_rgma.clone()),
                );
                ("rgma", Arc::new(source.map_err(Error::msg)?))
            }
        };
        Ok(PolledSource {
            name: self.name(),
            kind: kind.into(),
            view: self.view.clone(),
            scope: self.scope.clone(),
            every,
            schedule: self.schedule()?,
            timeout,
            settings: String::new(),
            source,
        })
    }
}
