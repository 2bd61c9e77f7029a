//! The kinds of source, and making each from its settings.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;
use xsieve_broker::{Source, Span, ViewSpec};
use xsieve_sources::{File, Heartbeat, Host, Http, HttpSettings, Input, OnlyNews, Tail, Tcp};

use super::programs::{CheckSection, CommandSection};
use super::servers::{
    ChangesSection, HttpSection, LdapSection, ListenSection, NatsSection, RgmaSection, SqlSection,
};
use crate::config::Config;
use crate::config::place::invalid_key;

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
    Ldap(LdapSection),
    Heartbeat {
        within: Span,
        #[serde(default)]
        expect: Vec<String>,
    },
    Http(HttpSection),
    Tcp {
        address: String,
    },
    Command(CommandSection),
    Check(CheckSection),
    Listen(ListenSection),
    Host {},
    Nats(NatsSection),
    Changes(ChangesSection),
    Sql(SqlSection),
    Rgma(RgmaSection),
}

/// What a kind may need of the settings that all kinds have.
pub(super) struct SharedSettings {
    pub input: Input,
    pub timeout: Span,
    pub given_name: Option<String>,
    pub name_elsewhere: String,
}

impl Kind {
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::File { .. } => "file",
            Self::Tail { .. } => "tail",
            Self::Ldap(_) => "ldap",
            Self::Heartbeat { .. } => "heartbeat",
            Self::Http(_) => "http",
            Self::Tcp { .. } => "tcp",
            Self::Command(_) => "command",
            Self::Check(_) => "check",
            Self::Listen(_) => "listen",
            Self::Host {} => "host",
            Self::Nats(_) => "nats",
            Self::Changes(_) => "changes",
            Self::Sql(_) => "sql",
            Self::Rgma(_) => "rgma",
        }
    }

    /// It fetches bytes, which `format` says how to read.
    pub(super) fn has_format(&self) -> bool {
        matches!(
            self,
            Self::File { .. }
                | Self::Tail { .. }
                | Self::Http(_)
                | Self::Tcp { .. }
                | Self::Command(_)
                | Self::Listen(_)
                | Self::Nats(_)
        )
    }

    /// Its data is not for everyone where it comes from.
    pub fn has_rules_of_access(&self) -> bool {
        matches!(self, Self::Rgma(_) | Self::Changes(_) | Self::Sql(_))
    }

    /// It says when there is news, so `every` is only the pause after a failure.
    pub fn brings_news(&self) -> bool {
        match self {
            Self::Tail { .. } | Self::Listen(_) | Self::Nats(_) | Self::Changes(_) => true,
            Self::Rgma(section) => section.is_continuous(),
            _ => false,
        }
    }

    /// It would miss something, or tell it late, if it were polled only now and then.
    pub(super) fn is_followed(&self) -> bool {
        self.brings_news() || matches!(self, Self::Heartbeat { .. })
    }

    /// It gives the whole current state each time that it is asked, and needs no view.
    pub fn is_fetched(&self) -> bool {
        !self.is_followed() && !matches!(self, Self::Rgma(_))
    }

    pub fn own_view(&self) -> Option<ViewSpec> {
        match self {
            Self::Host {} => Some(Host::view()),
            Self::Heartbeat { .. } | Self::Check(_) => Some(ViewSpec {
                recipe: Some(self.name().into()),
                ..ViewSpec::default()
            }),
            _ => None,
        }
    }

    pub(super) fn build(&self, config: &Config, shared: SharedSettings) -> Result<Arc<dyn Source>> {
        let folder = &config.folder;
        let input = shared.input;
        Ok(match self {
            Self::File { path, together } => only_news(File {
                folder: folder.clone(),
                path: path.clone(),
                together: *together,
                input,
            }),
            Self::Tail { path, from_start } => {
                Arc::new(Tail::new(folder.join(path), *from_start, input.reading))
            }
            Self::Ldap(section) => Arc::new(section.build(folder)?),
            Self::Heartbeat { within, expect } => Arc::new(Heartbeat {
                within: *within,
                expect: expect.clone(),
            }),
            Self::Http(section) => http_source(section.settings(folder, input)?)?,
            Self::Tcp { address } => tcp_source(address, input)?,
            Self::Command(section) => only_news(section.build(input)?),
            Self::Check(section) => Arc::new(section.build(shared.given_name.as_deref())?),
            Self::Listen(section) => Arc::new(section.build(input.reading)?),
            Self::Host {} => Arc::new(Host::default()),
            Self::Nats(section) => Arc::new(section.build(config, shared.name_elsewhere, input)?),
            Self::Changes(section) => Arc::new(section.build(folder, shared.name_elsewhere)?),
            Self::Sql(section) => Arc::new(section.build(folder, shared.timeout)?),
            Self::Rgma(section) => Arc::new(section.build(config)?),
        })
    }
}

/// Into a stream with a key, it passes on only the records that are new or revised.
pub(super) fn only_news(source: impl Source + 'static) -> Arc<dyn Source> {
    Arc::new(OnlyNews {
        source,
        needs_key: true,
    })
}

pub(super) fn http_source(settings: HttpSettings) -> Result<Arc<dyn Source>> {
    Ok(Arc::new(OnlyNews {
        source: Http::new(settings)?,
        needs_key: false,
    }))
}

pub(super) fn tcp_source(address: &str, input: Input) -> Result<Arc<dyn Source>> {
    match address.rsplit_once(':') {
        Some((_, port)) if port.parse::<u16>().is_ok() => Ok(only_news(Tcp {
            address: address.into(),
            input,
        })),
        _ => Err(invalid_key(
            "address",
            "address must be HOST:PORT, such as localhost:8649",
        )),
    }
}
