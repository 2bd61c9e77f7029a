//! The settings of the sources that run a program.

use std::path::Path;

use anyhow::Result;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use xsieve_sources::{Check, Command, Input, Program};

use crate::config::place::invalid_key;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CommandSection {
    #[serde(deserialize_with = "read_command")]
    pub(super) command: Vec<String>,
    exit_codes: Option<ExitCodes>,
}

#[derive(Clone, Deserialize)]
#[serde(
    untagged,
    expecting = r#"exit_codes must be a list, such as [0, 8], or "any""#
)]
enum ExitCodes {
    Listed(Vec<u8>),
    Any(Any),
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Any {
    Any,
}

impl CommandSection {
    pub(super) fn build(&self, input: Input) -> Result<Command> {
        let exit_codes = match &self.exit_codes {
            None => Some(vec![0]),
            Some(ExitCodes::Listed(codes)) => Some(codes.iter().copied().map(i32::from).collect()),
            Some(ExitCodes::Any(Any::Any)) => None,
        };
        Ok(Command {
            program: program_of(&self.command)?,
            exit_codes,
            input,
        })
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CheckSection {
    #[serde(deserialize_with = "read_command")]
    pub(super) command: Vec<String>,
}

impl CheckSection {
    /// A check that has no name is called as its plug-in is.
    pub(super) fn usual_name(&self) -> String {
        let program = self.command.first().map_or("", String::as_str);
        let file_name = Path::new(program).file_name().unwrap_or_default();
        file_name.to_string_lossy().into_owned()
    }

    pub(super) fn build(&self, name: Option<&str>) -> Result<Check> {
        Ok(Check {
            name: name.map_or_else(|| self.usual_name(), String::from),
            program: program_of(&self.command)?,
        })
    }
}

pub fn program_of(command: &[String]) -> Result<Program> {
    let Some((path, arguments)) = command.split_first() else {
        return Err(invalid_key(
            "command",
            "command must list a program and its arguments",
        ));
    };
    Ok(Program {
        path: path.clone(),
        arguments: arguments.into(),
    })
}

/// Within a flattened section, serde's own error names no key.
fn read_command<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let advice = r#"command must be a list, such as ["qstat", "-xml"], as no shell reads it"#;
    Vec::deserialize(input).map_err(|_| D::Error::custom(advice))
}
