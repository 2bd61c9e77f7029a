//! The kinds of source, and making each from its settings.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Deserializer};
use xsieve_broker::{Source, Span, ViewSpec};
use xsieve_sources::{Command, File, Heartbeat, Host, Input, Tail, Tcp};

use super::servers::{
    ChangesSection, HttpSection, LdapSection, NatsSection, RgmaSection, SqlSection,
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
    Command {
        #[serde(deserialize_with = "read_command")]
        command: Vec<String>,
    },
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
            Self::Command { .. } => "command",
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
                | Self::Command { .. }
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
            Self::Tail { .. } | Self::Nats(_) | Self::Changes(_) => true,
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
            Self::Heartbeat { .. } => Some(ViewSpec {
                recipe: Some("heartbeat".into()),
                ..ViewSpec::default()
            }),
            _ => None,
        }
    }

    pub(super) fn build(&self, config: &Config, shared: SharedSettings) -> Result<Arc<dyn Source>> {
        let folder = &config.folder;
        let input = shared.input;
        Ok(match self {
            Self::File { path, together } => Arc::new(File {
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
            Self::Http(section) => Arc::new(section.build(folder, input)?),
            Self::Tcp { address } => Arc::new(tcp_source(address, input)?),
            Self::Command { command } => Arc::new(command_source(command, input)?),
            Self::Host {} => Arc::new(Host::default()),
            Self::Nats(section) => Arc::new(section.build(config, shared.name_elsewhere, input)?),
            Self::Changes(section) => Arc::new(section.build(folder, shared.name_elsewhere)?),
            Self::Sql(section) => Arc::new(section.build(folder, shared.timeout)?),
            Self::Rgma(section) => Arc::new(section.build(config)?),
        })
    }
}

fn tcp_source(address: &str, input: Input) -> Result<Tcp> {
    match address.rsplit_once(':') {
        Some((_, port)) if port.parse::<u16>().is_ok() => Ok(Tcp {
            address: address.into(),
            input,
        }),
        _ => Err(invalid_key(
            "address",
            "address must be HOST:PORT, such as localhost:8649",
        )),
    }
}

fn command_source(command: &[String], input: Input) -> Result<Command> {
    let Some((program, arguments)) = command.split_first() else {
        return Err(invalid_key(
            "command",
            "command must list a program and its arguments",
        ));
    };
    Ok(Command {
        program: program.clone(),
        arguments: arguments.into(),
        input,
    })
}

/// Within a flattened section, serde's own error names no key.
fn read_command<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let advice = r#"command must be a list, such as ["qstat", "-xml"], as no shell reads it"#;
    Vec::deserialize(input).map_err(|_| serde::de::Error::custom(advice))
}
